"""Detection of a distance matrix that was given in place of an adjacency matrix."""

import numpy as np

MIN_NODE_COUNT = 6
MAX_SAMPLE_COUNT = 128


def is_distance_matrix(matrix: np.ndarray) -> bool:
    """Test a principal submatrix for the spectrum of distances.

    After double centering, distances have large negative eigenvalues and almost no positive
    ones, and affinities have large positive ones. A constant matrix with a zero diagonal is both,
    so the second test is relative to the mean entry.
    """
    size = min(len(matrix), MAX_SAMPLE_COUNT)
    indices = np.linspace(0, len(matrix) - 1, size).astype(int)
    sample = matrix[np.ix_(indices, indices)].astype(np.float64)
    is_filled = size >= MIN_NODE_COUNT and np.count_nonzero(sample) >= 0.75 * size * (size - 1)
    if not (is_filled and np.isfinite(sample).all() and len(np.unique(sample)) > 2):
        return False
    sample /= np.abs(sample).max()
    if sample.diagonal().max() > 1e-6 or not np.allclose(sample, sample.T, atol=1e-6):
        return False
    mean = sample.sum() / (size * (size - 1))
    np.fill_diagonal(sample, mean)
    sample -= sample.mean(axis=0)
    sample -= sample.mean(axis=1, keepdims=True)
    smallest, largest = np.linalg.eigvalsh(sample)[[0, -1]]
    return bool(largest - mean < -0.1 * smallest and -smallest > 2.5 * largest)

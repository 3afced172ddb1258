"""The neighbor graph of a precomputed distance matrix."""

from typing import Any

import numpy as np
from scipy import sparse

from faircut.affinity.neighbors import DEFAULT_NEIGHBOR_COUNT
from faircut.core.errors import InputError


def select_nearest(distances: Any, n_neighbors: int | None) -> sparse.csr_array:
    """Return a 0/1 matrix that marks each row's ``n_neighbors`` smallest distances.

    In a sparse matrix only the stored entries, including explicit zeros, are distances.
    """
    count = n_neighbors or DEFAULT_NEIGHBOR_COUNT
    matrix = sparse.csr_array(distances) if sparse.issparse(distances) else np.asarray(distances)
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    if matrix.ndim != 2 or values.dtype.kind not in "iuf" or not (values >= 0).all():
        raise InputError(
            "affinity='precomputed_nearest_neighbors' needs a matrix of non-negative distances."
        )
    if isinstance(matrix, np.ndarray):
        count = min(count, matrix.shape[1])
        rows = np.arange(len(matrix)).repeat(count)
        columns = np.concatenate([np.argpartition(row, count - 1)[:count].copy() for row in matrix])
    else:
        entry_rows = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
        is_near = np.arange(matrix.nnz) - matrix.indptr[entry_rows] < count
        rows, columns = (
            entry_rows[is_near],
            matrix.indices[np.lexsort((values, entry_rows))[is_near]],
        )
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=matrix.shape)


def build_neighbor_adjacency(distances: Any, n_neighbors: int | None) -> sparse.csr_array:
    """Return scikit-learn's affinity: 1 for mutual neighbors, and 0.5 for one direction."""
    nearest = select_nearest(distances, n_neighbors)
    if nearest.shape[0] != nearest.shape[1]:
        raise InputError(f"A distance matrix must be square; got shape {nearest.shape}.")
    return 0.5 * (nearest + nearest.T)

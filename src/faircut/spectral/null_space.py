"""The eigenvectors of eigenvalue 0, which follow from the connected components."""

import numpy as np
from scipy import linalg

from faircut.spectral.operator import Operator


def compute_null_vectors(operator: Operator, max_count: int) -> np.ndarray:
    """Return at most ``max_count`` orthonormal null vectors, as columns.

    If the null space is larger, return the vectors that separate the largest components.
    """
    components, constraint = operator.backend.components, operator.constraint
    is_regularized = operator.diagonal > operator.graph.degrees
    if components.count == 1:
        count = int(not is_regularized.any())
        return np.full((operator.node_count, count), operator.mass.sum() ** -0.5)
    sizes = np.bincount(components.labels)
    sizes[components.labels[is_regularized]] = 0  # such a component is not singular
    part_count = min(int(np.count_nonzero(sizes)), max_count + constraint.rank)
    if part_count == 0:
        return np.empty((operator.node_count, 0))
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    parts = np.where(sizes > 0, np.minimum(ranks, part_count - 1), part_count)[components.labels]
    root_mass = np.sqrt(np.bincount(parts, operator.mass)[:part_count])
    # Both sides are in orthonormal coordinates, so the singular values are cosines.
    violations = constraint.multiply_indicators(parts, part_count + 1)[:, :-1] / root_mass
    _, cosines, directions = linalg.svd(violations)
    basis = directions[np.count_nonzero(cosines > 1e-10) :]
    # Rotate the basis so that the constant vector, which satisfies any constraint, is first.
    basis = np.linalg.qr(np.column_stack([basis @ root_mass, np.eye(len(basis))]))[0].T @ basis
    return np.pad(basis[:max_count] / root_mass, [(0, 0), (0, 1)]).T[parts]

"""The LAPACK eigensolver, which is exact and the fastest for a small graph."""

import numpy as np
from scipy import linalg

from faircut.spectral.operator import Operator
from faircut.spectral.ritz import Solution


def compute_eigenpairs(operator: Operator, target_count: int) -> Solution:
    """Return ``target_count`` eigenpairs and the next eigenvalue, in host arrays."""
    # The drivers that compute a subset can fail on an eigenvalue of high multiplicity.
    values, vectors = linalg.eigh(_build_matrix(operator), driver="evd", overwrite_a=True)
    block = vectors[:, :target_count] / operator.root_mass[:, None]
    return Solution(values[: min(target_count + 1, operator.dimension)], block, True, 0)


def _build_matrix(operator: Operator) -> np.ndarray:
    """Return M^½ A M^-½, with the constraint's normal directions shifted above the spectrum."""
    matrix = -operator.graph.to_scipy().toarray()
    np.fill_diagonal(matrix, operator.diagonal)
    matrix /= operator.root_mass
    matrix /= operator.root_mass[:, None]
    constraint = operator.constraint
    normals = constraint.basis[constraint.cell_indices] / operator.root_mass[:, None]
    matrix -= normals @ (normals.T @ matrix)
    matrix -= (matrix @ normals - 2 * operator.upper_bound * normals) @ normals.T
    return matrix

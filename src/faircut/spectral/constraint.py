"""The fairness constraint FᵀH = 0, represented without the n × (h − 1) matrix F.

Nodes with the same group in every attribute form a cell and have the same row of F. So F = EC,
where E is the indicator matrix of the cells and C has one row per cell, and the constraint depends
only on a block's sums over the cells. Its cost per node is independent of the number of groups.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from faircut.constraints.groups import Attribute, find_cells


class Constraint:
    """The vectors whose sums over each attribute's groups are proportional to the group sizes.

    Attributes
    ----------
    cell_indices : ndarray of shape (node_count,)
    basis : ndarray of shape (cell_count, rank)
        ``basis[cell_indices]`` spans the columns of F, and is orthonormal under the inverse mass.
    """

    def __init__(self, attributes: Sequence[Attribute], inverse_mass: np.ndarray) -> None:
        self.cell_indices, cell_codes = find_cells(attributes, len(inverse_mass))
        self.basis = np.empty((len(cell_codes), 0))
        if not attributes:
            return
        columns = []
        for attribute, codes in zip(attributes, cell_codes.T, strict=True):
            is_member = codes[:, None] == np.arange(len(attribute.values) - 1)
            proportions = attribute.counts[:-1] / attribute.counts.sum()
            columns.append(is_member - np.outer(codes >= 0, proportions))
        # Attributes may be linearly dependent. The rank is determined without the masses.
        independent = linalg.orth(np.hstack(columns), rcond=1e-10)
        root_weights = np.sqrt(np.bincount(self.cell_indices, inverse_mass))[:, None]
        self.basis = np.linalg.qr(independent * root_weights)[0] / root_weights

    @property
    def rank(self) -> int:
        return self.basis.shape[1]

    def compute_corrections(self, cell_sums: np.ndarray) -> np.ndarray:
        """Return the row that the projection subtracts in each cell, times the inverse mass."""
        return self.basis @ (self.basis.T @ cell_sums)

    def multiply_indicators(self, labels: np.ndarray, label_count: int) -> np.ndarray:
        """Return Fᵀ times the indicator vectors of ``labels``, of shape (rank, label_count)."""
        shape = (label_count, len(self.basis))
        counts = sparse.coo_array((np.ones(len(labels)), (labels, self.cell_indices)), shape=shape)
        return (counts @ self.basis).T

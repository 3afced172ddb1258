"""The constrained Laplacian, through which the eigensolvers access a graph.

For a variant's diagonal and mass M, the operator is A = P M⁻¹(diagonal − W), where P projects onto
the constraint. Both factors are self-adjoint in the inner product xᵀMy. Iterating on h instead of
M^½ h reduces the sparse product of an unweighted graph to one addition per entry.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from faircut.backends.algebra import Cells, Laplacian, NodeArray
from faircut.backends.base import Backend
from faircut.constraints.groups import Attribute
from faircut.spectral.constraint import Constraint
from faircut.spectral.laplacian import LaplacianVariant


class Operator:
    """A variant of a graph's Laplacian, restricted to the vectors that satisfy the constraint.

    Blocks are node arrays of ``backend.algebra``. ``diagonal``, ``mass`` and ``root_mass`` are host
    arrays.
    """

    def __init__(
        self, backend: Backend, attributes: Sequence[Attribute], variant: LaplacianVariant
    ) -> None:
        self.backend, self.algebra, self.graph = backend, backend.algebra, backend.graph
        self.attributes, self.variant = tuple(attributes), variant
        self.diagonal, self.mass = variant.diagonal, variant.mass
        self.root_mass, self._inverse_mass = np.sqrt(self.mass), 1 / self.mass
        self.constraint = Constraint(attributes, self._inverse_mass)

    @property
    def node_count(self) -> int:
        return self.graph.node_count

    @property
    def dimension(self) -> int:
        """The dimension of the subspace that satisfies the constraint."""
        return self.node_count - self.constraint.rank

    @cached_property
    def upper_bound(self) -> float:
        """The Gershgorin bound on the eigenvalues."""
        row_sums = self.diagonal + self.graph.degrees
        row_sums /= self.mass
        return float(row_sums.max())

    @cached_property
    def laplacian(self) -> Laplacian:
        vectors = map(self.algebra.load_vector, (self.diagonal, self._inverse_mass))
        return Laplacian(self.backend.adjacency, *vectors)

    @cached_property
    def cells(self) -> Cells | None:
        """The cells of the constraint, or None if there is no constraint."""
        if self.constraint.rank == 0:
            return None
        return self.algebra.load_cells(self.constraint.cell_indices, len(self.constraint.basis))

    @cached_property
    def _loaded_root_mass(self) -> NodeArray:
        return self.algebra.load_vector(self.root_mass)

    def create_block(self, width: int, dtype: DTypeLike) -> NodeArray:
        return self.algebra.create_block(self.node_count, width, dtype)

    def fill_random(self, block: NodeArray, first_column: int, rng: np.random.Generator) -> None:
        """Fill the columns from ``first_column`` with noise that is isotropic under the mass."""
        seed = int(rng.integers(2**31))
        self.algebra.fill_random(block, self._loaded_root_mass, first_column, seed)

    def apply(
        self, block: NodeArray, out: NodeArray, factors: tuple[float, float, float] = (1, 0, 0)
    ) -> None:
        """Set ``out = P(α A block + β block + γ out)``, where ``factors`` is (α, β, γ)."""
        self.backend.context.raise_if_cancelled()
        cell_sums = self.algebra.apply_laplacian(self.laplacian, block, out, factors, self.cells)
        if self.cells is not None:
            self._subtract_violation(out, cell_sums)

    def project(self, block: NodeArray) -> None:
        """Project ``block`` onto the constraint, in place."""
        if self.cells is not None:
            self._subtract_violation(block, self.algebra.sum_by_cell(block, self.cells))

    def _subtract_violation(self, block: NodeArray, cell_sums: np.ndarray) -> None:
        corrections = self.constraint.compute_corrections(cell_sums)
        self.algebra.subtract_by_cell(block, self.cells, corrections, self.laplacian.inverse_mass)

    def compute_gram_matrix(
        self, lefts: Sequence[NodeArray], rights: Sequence[NodeArray]
    ) -> np.ndarray:
        """Return the inner products of the columns of ``lefts`` with those of ``rights``."""
        return self.algebra.compute_gram_matrix(lefts, rights, self._loaded_root_mass)

    def compute_norms(self, block: NodeArray) -> np.ndarray:
        """Return the norm of each column."""
        return np.sqrt(self.algebra.compute_squared_norms(block, self._loaded_root_mass))

"""A smoothed-aggregation multigrid preconditioner that preserves the fairness constraint.

The V-cycle is implemented here, because PyAMG's processes one vector at a time on one thread.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from faircut.backends.algebra import (
    DeviceAlgebra,
    Laplacian,
    NodeArray,
    SparseMatrix,
    round_block_width,
)
from faircut.spectral.aggregation import LevelMatrix, coarsen_level, get_rows
from faircut.spectral.operator import Operator

MAX_COARSEST_SIZE = 300
# Two Jacobi steps with these weights (inverse Chebyshev roots) damp the spectrum in [0.5, 2].
JACOBI_WEIGHTS = (1.39, 0.56)


@dataclass(frozen=True)
class _Level:
    matrix: Laplacian
    restriction: SparseMatrix
    prolongation: SparseMatrix
    coarse_size: int


class Hierarchy:
    """Solves the unconstrained system (A + shift) x = r approximately."""

    def __init__(self, operator: Operator, dtype: np.dtype) -> None:
        backend, graph, algebra = operator.backend, operator.graph, operator.algebra
        assert isinstance(algebra, DeviceAlgebra)
        self.algebra, self.dtype = algebra, dtype
        # The Laplacian is singular. A shift of the order of its first eigengap bounds the result.
        scale = float(np.mean(operator.diagonal / operator.mass))
        shift = scale * min(1e-4, 0.1 / (1 + backend.components.depth) ** 2)
        diagonal = operator.diagonal + shift * operator.mass
        self._input_scales = algebra.load_vector(operator.mass / diagonal)

        rows = get_rows(graph.to_scipy(dtype)) if graph.rows[1] is None else graph.rows
        matrix = LevelMatrix(rows, diagonal, 1 / diagonal)
        self._levels: list[_Level] = []
        while len(matrix.diagonal) > MAX_COARSEST_SIZE:
            coarse, *transfers = coarsen_level(matrix, dtype, backend.context)
            adjacency = algebra.load_matrix(matrix.rows) if self._levels else backend.adjacency
            vectors = map(algebra.load_vector, (matrix.diagonal, matrix.row_scales))
            restriction, prolongation = map(algebra.load_matrix, transfers)
            laplacian = Laplacian(adjacency, *vectors)
            self._levels.append(_Level(laplacian, restriction, prolongation, len(coarse.diagonal)))
            matrix = coarse
        roots = np.sqrt(matrix.row_scales)
        rank_tolerance = 1e-14 if dtype == np.float64 else 1e-7
        inverse = linalg.pinvh(matrix.to_dense() * np.outer(roots, roots), rtol=rank_tolerance)
        self._coarsest_inverse = inverse * np.outer(roots, 1 / roots)

    def solve_system(self, right_side: NodeArray, out: NodeArray) -> None:
        """Write the result of one V-cycle to ``out``. ``right_side`` is overwritten."""
        self.algebra.scale_rows(right_side, self._input_scales)
        self._run_cycle(0, right_side, out)

    def _run_cycle(self, depth: int, right_side: NodeArray, out: NodeArray) -> None:
        algebra, width = self.algebra, out.shape[1]
        if depth == len(self._levels):
            solution = self._coarsest_inverse @ algebra.read_columns(right_side, width)
            algebra.write_columns(out, solution)
            return
        level = self._levels[depth]
        first, second = JACOBI_WEIGHTS
        coarse_right_side, coarse_out = (
            algebra.create_block(level.coarse_size, width, out.dtype) for _ in range(2)
        )
        # `right_side` temporarily holds the residual, which saves a block.
        algebra.apply_laplacian(level.matrix, right_side, out, (-first * second, first + second, 0))
        algebra.apply_laplacian(level.matrix, out, right_side, (-1, 0, 1))
        algebra.add_product(level.restriction, right_side, coarse_right_side)
        algebra.apply_laplacian(level.matrix, out, right_side, (1, 0, 1))
        self._run_cycle(depth + 1, coarse_right_side, coarse_out)
        algebra.add_product(level.prolongation, coarse_out, out)
        algebra.apply_laplacian(level.matrix, out, right_side, (-1, 0, 1))
        algebra.apply_laplacian(level.matrix, right_side, out, (-first * second, first + second, 1))


class ConstrainedPreconditioner:
    """Applies T − TF(FᵀTF)⁻¹FᵀT, where T is a V-cycle and F the constraint matrix.

    Projecting the result of T would instead add high-frequency components to it, and cancel the
    effect of the preconditioner.
    """

    def __init__(self, operator: Operator, hierarchy: Hierarchy) -> None:
        self._operator, self._hierarchy, algebra = operator, hierarchy, hierarchy.algebra
        if rank := operator.constraint.rank:
            width = round_block_width(rank)
            normals, images = (operator.create_block(width, hierarchy.dtype) for _ in range(2))
            basis = np.pad(operator.constraint.basis, [(0, 0), (0, width - rank)])
            inverse_mass = operator.laplacian.inverse_mass
            algebra.subtract_by_cell(normals, operator.cells, -basis, inverse_mass)
            hierarchy.solve_system(normals, images)
            self._inverse_schur = np.linalg.pinv(self._compute_violations(images)[:, :rank])
            self._images = algebra.load_vector(algebra.read_columns(images, rank))

    def __call__(self, residuals: NodeArray, out: NodeArray) -> None:
        self._hierarchy.solve_system(residuals, out)
        if self._operator.constraint.rank:
            multipliers = self._inverse_schur @ self._compute_violations(out)
            update = np.vstack([np.eye(out.shape[1]), -multipliers])
            self._operator.algebra.combine_blocks([out, self._images], update, [out])

    def _compute_violations(self, block: NodeArray) -> np.ndarray:
        operator = self._operator
        return operator.constraint.basis.T @ operator.algebra.sum_by_cell(block, operator.cells)

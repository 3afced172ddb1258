"""Computation of embeddings: solver dispatch, fallbacks and warm starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from faircut.backends.algebra import NodeArray
from faircut.backends.base import Backend
from faircut.constraints.groups import Attribute
from faircut.core.errors import InputError
from faircut.runtime.memory import require_memory
from faircut.spectral import chebyshev, dense, lobpcg, selection
from faircut.spectral.laplacian import LaplacianVariant
from faircut.spectral.null_space import compute_null_vectors
from faircut.spectral.operator import Operator
from faircut.spectral.ordering import Ordering
from faircut.spectral.ritz import Solution

if TYPE_CHECKING:
    from faircut.spectral.multigrid import Hierarchy

# Up to this entry count, the tight tolerance costs only milliseconds and is the default.
MAX_TIGHT_ENTRIES = 100_000
TIGHT_TOLERANCE, LOOSE_TOLERANCE = 1e-5, 0.03
MAX_PRODUCTS = {"chebyshev": 20_000, "multigrid": 1000}
# Under "auto", the filter is replaced by the fallback solver after this many products.
MAX_PRODUCTS_BEFORE_FALLBACK = 600
# Multigrid continues in float64 after this many products.
MAX_FLOAT32_PRODUCTS = 100


@dataclass(frozen=True)
class Embedding:
    """The lowest eigenpairs of a graph's Laplacian under the fairness constraint.

    Attributes
    ----------
    vectors : ndarray of shape (node_count, n_components)
        The matrix H. Its columns are orthonormal in the unnormalized variant. In the others they
        are orthonormal under the degrees, with weights divided by the largest.
    eigenvalues : ndarray of shape (n_components,)
        In ascending order.
    next_eigenvalue : float
        An upper estimate of the following eigenvalue.
    converged : bool
    constrained : bool
        Whether the fairness constraint was applied.
    solver, laplacian : str
        The solver and the variant that were used.
    product_count : int
        The number of products of the Laplacian with a block, excluding the preconditioner's.
    """

    vectors: np.ndarray
    eigenvalues: np.ndarray
    next_eigenvalue: float
    converged: bool
    constrained: bool
    solver: str
    laplacian: str
    product_count: int


class Embedder:
    """Computes embeddings of one graph, reusing the last block and hierarchy of a variant."""

    def __init__(
        self,
        backend: Backend,
        target_component_count: int,
        solver: str,
        tolerance: float | None,
        rng: np.random.Generator,
    ) -> None:
        self.backend, self.graph = backend, backend.graph
        if solver == "dense" and self.graph.node_count > selection.MAX_DENSE_NODES:
            raise InputError(
                f"eigen_solver='dense' supports at most {selection.MAX_DENSE_NODES:,} nodes; got "
                f"{self.graph.node_count:,}. Use eigen_solver='auto'."
            )
        if solver not in backend.eigen_solvers:
            raise InputError(
                f"eigen_solver must be one of {backend.eigen_solvers} for a graph on Dask workers; "
                f"got {solver!r}."
            )
        if tolerance is None:
            is_small = self.graph.entry_count <= MAX_TIGHT_ENTRIES
            tolerance = TIGHT_TOLERANCE if is_small else LOOSE_TOLERANCE
        self.target_component_count, self.rng = target_component_count, rng
        self._solver, self._tolerance = solver, tolerance
        self._ordering = Ordering(backend, solver not in ("dense", "fixed-point"))
        self._variant: LaplacianVariant | None = None
        self._block: NodeArray | None = None
        self._hierarchy: Hierarchy | None = None

    def __call__(self, attributes: Sequence[Attribute], variant: LaplacianVariant) -> Embedding:
        if variant is not self._variant:
            self._variant, self._block, self._hierarchy = variant, None, None
        count = self.target_component_count
        self.backend.context.report_progress(f"Computing {count:,} eigenvectors")
        operator = self._ordering.create_operator(attributes, variant)
        if count > operator.dimension:
            raise InputError(
                f"Cannot compute {count:,} eigenvectors, one per cluster: the fairness constraint "
                f"on {operator.node_count:,} nodes leaves dimension {operator.dimension:,}."
            )
        solution, solver = self._compute_solution(operator)
        unit = self.graph.weight_unit if variant.name == "unnormalized" else 1.0
        values = np.r_[np.maximum(solution.values, 0) * unit, np.inf]
        return Embedding(
            vectors=self._ordering.restore_order(np.ascontiguousarray(solution.block[:, :count])),
            eigenvalues=values[:count],
            next_eigenvalue=float(values[count]),
            converged=solution.converged,
            constrained=operator.constraint.rank > 0,
            solver=solver,
            laplacian=variant.name,
            product_count=solution.product_count,
        )

    def _compute_solution(self, operator: Operator) -> tuple[Solution, str]:
        """Return a solution whose block is a host array, and the name of its solver."""
        count, solver = self.target_component_count, self._solver
        if solver == "fixed-point":
            from faircut.spectral import fixed_point

            return fixed_point.compute_eigenpairs(operator, count, self.rng), solver
        if solver == "auto":
            solver = selection.select_solver(operator, count, self._hierarchy is not None)
        dtype = selection.select_dtype(operator, solver, self._tolerance)
        self._require_memory(operator, solver, dtype)
        null_vectors = compute_null_vectors(operator, count + 1)
        null_count = null_vectors.shape[1]
        if null_count >= count:
            return Solution(np.zeros(null_count), null_vectors, True, 0), "components"
        if solver == "dense":
            return dense.compute_eigenpairs(operator, count), solver

        block, self._block = self._block, None
        if block is None:
            block = operator.create_block(selection.select_block_width(count), dtype)
            operator.fill_random(block, null_count, self.rng)
        operator.algebra.write_columns(block, null_vectors)
        del null_vectors
        fallback = selection.select_fallback_solver(operator) if self._solver == "auto" else None
        filter_limit = MAX_PRODUCTS_BEFORE_FALLBACK if fallback else MAX_PRODUCTS["chebyshev"]
        product_count = 0
        while True:
            operator.project(block)
            if solver == "chebyshev":
                solution = chebyshev.compute_eigenpairs(
                    operator, block, count, self._tolerance, filter_limit, self.rng
                )
            else:
                solution = self._solve_with_multigrid(operator, block)
            block, product_count = solution.block, product_count + solution.product_count
            if solution.converged:
                break
            if fallback and solver == "chebyshev" and solution.product_count >= filter_limit:
                solver = fallback
                self._require_memory(operator, solver, np.dtype(np.float64))
                if solver == "dense":
                    return dense.compute_eigenpairs(operator, count), solver
            elif block.dtype == np.float64:
                break
            block = operator.algebra.convert_block(block, np.float64)
        solution.values[:null_count] = 0
        self._block = block
        vectors = operator.algebra.read_columns(block, count)
        return replace(solution, block=vectors, product_count=product_count), solver

    def _solve_with_multigrid(self, operator: Operator, block: NodeArray) -> Solution:
        from faircut.spectral import multigrid  # deferred: PyAMG is slow to import

        if self._hierarchy is None or self._hierarchy.dtype != block.dtype:
            self._hierarchy = multigrid.Hierarchy(operator, block.dtype)
        preconditioner = multigrid.ConstrainedPreconditioner(operator, self._hierarchy)
        limit = MAX_FLOAT32_PRODUCTS if block.dtype == np.float32 else MAX_PRODUCTS["multigrid"]
        count = self.target_component_count
        return lobpcg.compute_eigenpairs(
            operator, block, count, self._tolerance, limit, preconditioner
        )

    def _require_memory(self, operator: Operator, solver: str, dtype: np.dtype) -> None:
        """Check the memory for the solver, and for the later stages that hold the embedding."""
        node_count, count = operator.node_count, self.target_component_count
        operation = f"Computing {count:,} eigenvectors of {node_count:,} nodes ({solver} solver)"
        remedy = "Reduce n_clusters, or use a machine with more memory."
        block_count = (6 if solver == "multigrid" else 2) - (self._block is not None)
        block_bytes = block_count * selection.select_block_width(count) * dtype.itemsize
        matrix_bytes = {"dense": 32 * node_count**2, "multigrid": 40 * self.graph.entry_count}
        host_bytes = node_count * (2 * count * dtype.itemsize + 60) + matrix_bytes.get(solver, 0)
        require_memory(host_bytes, operation, remedy)
        self.backend.require_block_memory(node_count * block_bytes + host_bytes, operation, remedy)

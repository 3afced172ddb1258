"""Complete graphs weighted by a kernel. The kernels are those of scikit-learn."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from faircut.affinity.distances import compute_squared_distances, compute_squared_norms
from faircut.affinity.parameters import AffinityParameters
from faircut.affinity.points import Points
from faircut.affinity.space import SAMPLE_ROW_COUNT, Matrix, normalize_rows
from faircut.core.errors import FaircutWarning, InputError
from faircut.graph.adjacency import as_graph
from faircut.graph.structure import Graph
from faircut.runtime.context import RunContext
from faircut.runtime.memory import require_memory

MAX_ROW_COUNT = 10_000
# Exponents are clipped here, so that an outlier keeps its edges in float32.
MIN_EXPONENT = -60.0
_BLOCK_ROW_COUNT = 32

type BlockKernel = Callable[[slice], np.ndarray]


def validate_row_count(row_count: int, affinity: str) -> None:
    if row_count > MAX_ROW_COUNT:
        raise InputError(
            f"affinity={affinity!r} connects every pair of rows, so it accepts at most "
            f"{MAX_ROW_COUNT:,} rows; got {row_count:,}. Use affinity='nearest_neighbors', whose "
            "memory is linear in the rows."
        )


def build_kernel_graph(
    matrix: Matrix, points: Points, parameters: AffinityParameters, context: RunContext
) -> Graph:
    """Return the complete graph whose weights are the kernel's values."""
    if parameters.name == "rbf":
        kernel = _create_gaussian_kernel(points, parameters.gamma, context)
    else:
        is_normalized = "cosine" in (parameters.name, parameters.metric)
        kernel = _create_kernel(normalize_rows(matrix) if is_normalized else matrix, parameters)
    weights = np.empty((points.row_count, points.row_count), dtype=np.float32)

    def fill_block(block: slice) -> None:
        with np.errstate(over="ignore"):
            weights[block] = kernel(block)

    # A Python callable takes long enough per row to delay cancellation.
    step = 1 if callable(parameters.affinity) else _BLOCK_ROW_COUNT
    blocks = [(slice(start, start + step),) for start in range(0, len(weights), step)]
    context.run_chunks(fill_block, blocks)
    if weights.min() < 0:
        message = f"affinity={parameters.affinity!r} gave negative similarities. They count as 0."
        context.emit_warning(FaircutWarning(message))
        np.maximum(weights, 0, out=weights)
    return as_graph(weights, context)


def _create_gaussian_kernel(
    points: Points, gamma: float | None, context: RunContext
) -> BlockKernel:
    """Return exp(−gamma·d²), or by default exp(−d²/2st) for the two rows' bandwidths s and t.

    Under one bandwidth the rows of a diffuse cluster have small degrees, and the normalized cut
    adds rows of a compact cluster to it to raise its volume.
    """
    rows = points.get_rows()
    squared_norms = compute_squared_norms(rows)
    if gamma is None:
        scales = np.sqrt(0.5) / _compute_bandwidths(points, context)[points.point_indices]
    else:
        scales = np.full(len(rows), np.sqrt(gamma) * points.space.unit)

    def compute_block(block: slice) -> np.ndarray:
        distances = compute_squared_distances(rows[block], rows, squared_norms)
        return _exponentiate(distances * np.outer(-scales[block], scales))

    return compute_block


def _compute_bandwidths(points: Points, context: RunContext) -> np.ndarray:
    """Return each point's median distance to a sample of the points."""
    sample = np.random.default_rng(0).permutation(points.coordinates)[:SAMPLE_ROW_COUNT]

    def compute_medians(start: int) -> np.ndarray:
        block = points.coordinates[start : start + SAMPLE_ROW_COUNT]
        return np.median(compute_squared_distances(block, sample), axis=1)

    starts = [(start,) for start in range(0, len(points), SAMPLE_ROW_COUNT)]
    return np.sqrt(np.concatenate(context.run_chunks(compute_medians, starts))).clip(1e-15)


def _create_kernel(matrix: Matrix, parameters: AffinityParameters) -> BlockKernel:
    from scipy.spatial.distance import cdist

    gamma, coef0 = parameters.gamma or 1.0, parameters.coef0

    def multiply_block(block: slice) -> np.ndarray:
        return _to_dense(matrix[block] @ matrix.T)

    match parameters.affinity:
        case "linear" | "cosine":
            return multiply_block
        case "poly" | "polynomial":
            return lambda block: (gamma * multiply_block(block) + coef0) ** parameters.degree
        case "sigmoid":
            return lambda block: np.tanh(gamma * multiply_block(block) + coef0)
    rows = _to_dense(matrix)
    match parameters.affinity:
        case "laplacian":
            return lambda block: _exponentiate(-gamma * cdist(rows[block], rows, "cityblock"))
        case "chi2":
            if rows.min() < 0:
                raise InputError(f"affinity='chi2' needs non-negative X; got {rows.min():g}.")
            return lambda block: _exponentiate(-gamma * _compute_chi2(rows[block], rows))
    keywords = parameters.kernel_params or {}
    return lambda block: cdist(rows[block], rows, parameters.affinity, **keywords)


def _compute_chi2(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    distances = np.zeros((len(queries), len(rows)))
    for query_values, values in zip(queries.T[:, :, None], rows.T, strict=True):
        sums = query_values + values
        distances += (query_values - values) ** 2 / np.where(sums > 0, sums, 1)
    return distances


def _exponentiate(exponents: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(exponents, MIN_EXPONENT, dtype=np.float32))


def _to_dense(matrix: Matrix) -> np.ndarray:
    if not sparse.issparse(matrix):
        return matrix
    remedy = "Use affinity='nearest_neighbors', which keeps X sparse."
    require_memory(8 * matrix.shape[0] * matrix.shape[1], "This kernel", remedy)
    return sparse.csr_array(matrix).toarray()

"""Validation of a caller's graph, without modifying it and with as few copies as possible.

Self-loops are dropped. Where the two directions of an edge differ, the larger weight is kept.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from faircut.core.errors import InputError
from faircut.graph.conversion import as_edge_list, as_weights, validate_weights
from faircut.graph.distances import is_distance_matrix
from faircut.graph.edges import (
    MAX_NODE_COUNT,
    NO_EDGES,
    EdgeList,
    build_empty_graph,
    build_graph_from_edges,
)
from faircut.graph.scan import (
    Scanner,
    compute_range,
    divide_weights,
    has_canonical_format,
    scan_matrix,
)
from faircut.graph.structure import Graph, as_rows
from faircut.runtime.context import RunContext
from faircut.runtime.memory import require_memory

# A dense matrix is converted to CSR if it is this small, or if that needs less memory than a copy.
MAX_CONVERTED_NODE_COUNT = 2000
CONVERSION_BYTES_PER_ENTRY = 48
TILE_SIZE = 512


def as_graph(
    adjacency: Any,
    context: RunContext,
    *,
    allow_empty: bool = False,
    scanner: Scanner | None = None,
) -> Graph:
    """Validate a sparse or dense matrix, a networkx graph or a frame of edges."""
    if isinstance(adjacency, Graph):
        return adjacency
    if edges := as_edge_list(adjacency):
        arrays = edges.sources, edges.targets, edges.weights
        graph, _ = build_graph_from_edges(
            *arrays, len(edges.names or ()), context, allow_empty=True
        )
        graph = replace(graph, names=edges.names)
    elif sparse.issparse(matrix := _as_matrix(adjacency)):
        node_count = matrix.shape[0]
        require_memory(40 * node_count, f"A graph of {node_count:,} nodes", "Remove unused rows.")
        graph = _convert_sparse(sparse.csr_array(matrix), context, scanner)
    elif is_distance_matrix(matrix):
        raise InputError(
            "The matrix looks like a distance matrix, but larger weights must mean more similar "
            "nodes. Convert it, for example with np.exp(-(distances / distances.mean()) ** 2). "
            "If it does hold affinities, pass it as a scipy.sparse matrix."
        )
    else:
        graph = _convert_dense(matrix, context, scanner)
        if hasattr(adjacency, "columns"):
            graph = replace(graph, names=_get_frame_names(adjacency))
    if graph.entry_count == 0 and not (allow_empty and graph.node_count):
        raise InputError(NO_EDGES)
    return graph


def extract_choices(adjacency: Any) -> sparse.csr_array:
    """Return the directed edges of an input that :func:`as_graph` accepts, as a 0/1 matrix."""
    if edges := as_edge_list(adjacency):
        return edges.build_choices(len(edges.names or ()))
    matrix = _as_matrix(adjacency)
    return EdgeList(*matrix.nonzero()).build_choices(matrix.shape[0])


def _as_matrix(adjacency: Any) -> Any:
    matrix = adjacency if sparse.issparse(adjacency) else np.asarray(adjacency)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        hint = " A frame of edges needs the columns source and target."
        raise InputError(
            f"An adjacency matrix must be square; got shape {matrix.shape}."
            + hint * hasattr(adjacency, "columns")
        )
    if matrix.dtype == object:
        matrix = as_weights(matrix)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"Edge weights must be real numbers; got {matrix.dtype}.")
    if (node_count := matrix.shape[0]) > MAX_NODE_COUNT:
        raise InputError(f"The graph has {node_count:,} nodes; the limit is {MAX_NODE_COUNT:,}.")
    return matrix


def _get_frame_names(frame: Any) -> list[Any]:
    """Return the node names. The axes are compared as text, since a file's header is text."""
    columns = list(frame.columns)
    index = list(getattr(frame, "index", columns))
    row_names, column_names, default_names = (
        [str(name) for name in names] for names in (index, columns, range(len(index)))
    )
    if row_names == column_names:
        return index
    if set(row_names) == set(column_names):
        raise InputError(
            "The index and the columns of the adjacency frame list the nodes in different orders. "
            "Put the columns in the order of the index."
        )
    if default_names not in (row_names, column_names):
        raise InputError(
            f"The index ({index[:3]}…) and the columns ({columns[:3]}…) of the adjacency frame "
            "name different nodes. Use the same names, or pass frame.to_numpy()."
        )
    return columns if row_names == default_names else index


def _convert_sparse(
    matrix: sparse.csr_array, context: RunContext, scanner: Scanner | None
) -> Graph:
    if not has_canonical_format(matrix, context):
        matrix = matrix.copy()
        matrix.sum_duplicates()

    def locate_entry(entry: int) -> tuple[int, int]:
        return int(np.searchsorted(matrix.indptr, entry, "right")) - 1, int(matrix.indices[entry])

    def build_scaled_graph() -> tuple[Graph, bool]:
        smallest, unit = compute_range(matrix.data, context)
        if not (smallest >= 0 and unit < np.inf):
            validate_weights(matrix.data, locate_entry)
        if unit == 0:
            return build_empty_graph(matrix.shape[0]), True
        weights = None if smallest == unit else divide_weights(matrix.data, unit, context)
        rows = as_rows(matrix.indptr, matrix.indices, weights)
        degrees, is_valid = scan_matrix(rows, context, scanner)
        return Graph(rows, degrees, unit), is_valid and smallest > 0

    graph, is_valid = build_scaled_graph()
    if is_valid:
        return graph
    del graph
    if matrix.diagonal().any():
        matrix = matrix - sparse.diags_array(matrix.diagonal(), dtype=matrix.dtype)
    matrix = matrix.maximum(matrix.T)
    matrix.eliminate_zeros()
    return build_scaled_graph()[0]


def _convert_dense(matrix: np.ndarray, context: RunContext, scanner: Scanner | None) -> Graph:
    node_count = len(matrix)
    dtype = np.float64 if matrix.itemsize >= 8 else np.float32
    copy_bytes = matrix.size * np.dtype(dtype).itemsize
    if matrix.dtype == np.float16:  # not supported by scipy.sparse
        matrix = matrix.astype(dtype)
    if (
        node_count <= MAX_CONVERTED_NODE_COUNT
        or np.count_nonzero(matrix) * CONVERSION_BYTES_PER_ENTRY <= copy_bytes
    ):
        return _convert_sparse(sparse.csr_array(matrix), context, scanner)

    require_memory(
        copy_bytes,
        f"A dense matrix of {node_count:,} nodes",
        "Keep only the largest weights, as a sparse matrix.",
    )
    validate_weights(matrix, lambda index: divmod(index, node_count))
    weights: np.ndarray = np.array(matrix, dtype=dtype, order="C")
    np.fill_diagonal(weights, 0)
    unit = float(weights.max())
    weights /= unit
    rows = as_rows(np.arange(node_count + 1) * node_count, None, weights.reshape(-1))
    degrees, is_symmetric = scan_matrix(rows, context, scanner)
    if not is_symmetric:
        for row in range(0, node_count, TILE_SIZE):
            context.raise_if_cancelled()
            for column in range(row, node_count, TILE_SIZE):
                upper = weights[row : row + TILE_SIZE, column : column + TILE_SIZE]
                lower = weights[column : column + TILE_SIZE, row : row + TILE_SIZE]
                np.maximum(upper, lower.T, out=upper)
                lower[:] = upper.T
        degrees = scan_matrix(rows, context, scanner)[0]
    return Graph(rows, degrees, unit)

"""Formats whose nodes are row numbers: Matrix Market, SciPy's .npz and METIS."""

import re
import zipfile
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np
import polars as pl
from scipy import sparse

from faircut.graph.edges import EdgeList
from faircut.io.graphs.content import GraphContent, number_nodes
from faircut.io.streams import validate_archive
from faircut.io.tabular import delimited
from faircut.runtime.context import RunContext

_BANNER = (
    r"%%matrixmarket matrix (coordinate|array) (real|double|integer|pattern) (general|symmetric)"
)


def parse_npz(file: BinaryIO, _: RunContext) -> GraphContent:
    with zipfile.ZipFile(file) as archive:
        validate_archive(Path(file.name), archive)
    file.seek(0)
    matrix = sparse.load_npz(file)
    if hasattr(matrix, "check_format"):
        matrix.check_format()
    matrix = sparse.coo_array(matrix)
    return _create_content(matrix.shape, EdgeList(matrix.row, matrix.col, matrix.data), 0)


def parse_matrix_market(file: TextIO, context: RunContext) -> GraphContent:
    lines = filter(str.strip, file)
    if not (banner := re.fullmatch(_BANNER, " ".join(next(lines, "").lower().split()))):
        raise ValueError(f"the first line of a Matrix Market file must match {_BANNER!r}")
    is_sparse, is_symmetric = banner[1] == "coordinate", banner[3] == "symmetric"
    sizes = tuple(map(int, next((line for line in lines if line[0] != "%"), "").split()))
    if len(sizes) != 2 + is_sparse:
        raise ValueError(f"the size line must have {2 + is_sparse} integers")
    schema: dict[str, type[pl.DataType]] = (
        {"row": pl.Int32, "column": pl.Int32} if is_sparse else {}
    )
    schema |= {} if is_sparse and banner[2] == "pattern" else {"weight": pl.Float64}
    batches = [pl.DataFrame(schema=schema)]
    while text := delimited.read_block(file, file.read(delimited.BLOCK_LENGTH)):
        context.raise_if_cancelled()
        # Fortran writes the exponent with D.
        text = delimited.collapse_whitespace(text).replace("D", "e").replace("d", "e")
        batch = delimited.parse_columns(text, " ", schema)
        batches.append(batch.filter(pl.first().is_not_null()))
    entries, size = pl.concat(batches), sizes[0]
    count = sizes[2] if is_sparse else size * (size + 1) // 2 if is_symmetric else size * sizes[1]
    if len(entries) != count or any(entries.null_count().row(0)):
        raise ValueError(
            f"it declares {count:,} entries, and has {len(entries.drop_nulls()):,} complete ones"
        )
    weights = entries["weight"].to_numpy() if "weight" in schema else None
    if is_sparse:
        rows, columns = entries["row"].to_numpy() - 1, entries["column"].to_numpy() - 1
    else:
        columns, rows = np.triu_indices(size) if is_symmetric else np.divmod(np.arange(count), size)
    return _create_content(sizes[:2], EdgeList(rows, columns, weights, is_symmetric), 1)


def parse_metis(file: TextIO, context: RunContext) -> GraphContent:
    """Read the header "nodes edges [format [constraints]]" and one adjacency line per node."""
    lines = (line for line in file if not line.startswith("%"))
    line = " ".join(next(filter(str.strip, lines), "").split())
    if not (header := re.fullmatch(r"(\d+) (\d+)(?: ([01]{1,3})(?: (\d{1,2}))?)?", line)):
        raise ValueError("a METIS file must start with the numbers of nodes and edges")
    node_count, edge_count = int(header[1]), int(header[2])
    has_size, has_node_weights, has_weights = map(int, (header[3] or "").zfill(3))
    weight_names = ["weight", *(f"weight {i + 1}" for i in range(1, int(header[4] or 1)))]
    names = ["size"] * has_size + weight_names * has_node_weights
    tokens = pl.Series(list(lines), dtype=pl.String).str.extract_all(r"\S+")
    context.raise_if_cancelled()
    counts = tokens.list.len().cast(pl.Int64).to_numpy()
    degrees, remainders = np.divmod(counts[:node_count] - len(names), 1 + has_weights)
    is_valid = len(counts) >= node_count > 0 and degrees.min() >= 0
    if (
        not is_valid
        or degrees.sum() != 2 * edge_count
        or remainders.any()
        or counts[node_count:].any()
    ):
        raise ValueError(f"it does not match its METIS header {line!r}. Name an edge list .txt")
    values = tokens.list.slice(len(names)).explode().drop_nulls()
    targets = values[:: 1 + has_weights].cast(pl.Int32).to_numpy() - 1
    weights = values[1::2].cast(pl.Float64).to_numpy() if has_weights else None
    sources = np.repeat(np.arange(node_count, dtype=np.int32), degrees)
    content = _create_content((node_count,) * 2, EdgeList(sources, targets, weights), 1)
    if not np.array_equal(np.bincount(targets, minlength=node_count), degrees):
        raise ValueError("a METIS file must list each edge at both of its nodes")
    for index, name in enumerate(names):
        content.nodes.insert_column(index + 1, tokens[:node_count].list.get(index).alias(name))  # type: ignore[union-attr]
    return content


def _create_content(shape: tuple[int, ...], edges: EdgeList, first_id: int) -> GraphContent:
    weights = np.ones(0) if edges.weights is None else edges.weights
    if shape != (shape[0],) * 2 or weights.dtype.kind not in "biuf":
        raise ValueError(
            f"an adjacency matrix must be square and real; got shape {shape} and {weights.dtype}"
        )
    nodes = number_nodes(shape[0], len(edges.sources), first_id)
    for indices in (edges.sources, edges.targets):
        if indices.min(initial=0) < 0 or indices.max(initial=0) >= shape[0]:
            raise ValueError(f"it has a node number outside the range 1 to {shape[0]:,}")
    name = "the matrix" if ((weights != 0) & (weights != 1)).any() else None
    return GraphContent(edges, name, nodes=nodes, is_numbered=True)

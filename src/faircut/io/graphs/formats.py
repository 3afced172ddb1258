"""Selection of a graph file's parser, and conversion of its records to arrays."""

from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from faircut.graph.conversion import normalize_name
from faircut.graph.edges import EdgeList
from faircut.io.errors import format_examples, translate_errors
from faircut.io.graphs import attributed_formats as attributed
from faircut.io.graphs import numeric_formats as numeric
from faircut.io.graphs.content import GraphContent, warn_of_unused_weights
from faircut.io.ids import find_indices, normalize_ids
from faircut.io.sources import WORKBOOK_SUFFIXES, EdgeColumns, get_format_suffix
from faircut.io.streams import detect_encoding, open_binary, open_text
from faircut.io.tabular.grid import PARQUET_SUFFIXES
from faircut.runtime.context import RunContext

_PARSERS = {
    ".mtx": numeric.parse_matrix_market,
    ".npz": numeric.parse_npz,
    ".graph": numeric.parse_metis,
    ".metis": numeric.parse_metis,
    ".graphml": attributed.parse_xml,
    ".gexf": attributed.parse_xml,
    ".gml": attributed.parse_gml,
    ".net": attributed.parse_pajek,
    ".adjlist": attributed.parse_adjacency_list,
    "networkx": attributed.parse_attribute_dicts,
}
_BINARY_SUFFIXES = (".npz", ".graphml", ".gexf")
GRAPH_INPUT_SUFFIXES = tuple(name for name in _PARSERS if name.startswith("."))
MAX_ATTRIBUTE_COUNT = 1000


def detect_graph_format(path: str) -> str | None:
    """Return the name of the format, or None for a table."""
    if (suffix := get_format_suffix(path)) in GRAPH_INPUT_SUFFIXES:
        return suffix
    if suffix in (*WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES, ".npy"):
        return None
    with open_text(path, "latin-1") as file:
        line = next((each for each in islice(file, 20) if each.strip()[:1] not in "#"), "")
    for start, name in (("%%matrixmarket", ".mtx"), ("*vertices", ".net"), ("*network", ".net")):
        if line.lower().startswith(start):
            return name
    return "networkx" if attributed.ATTRIBUTE_DICT_LINE.fullmatch(line.strip()) else None


def read_graph_file(
    path: str, name: str, columns: EdgeColumns, encoding: str | None, context: RunContext
) -> GraphContent:
    """Read a file in the format ``name``."""
    context.report_progress(f"Reading {path}")
    is_binary = name in _BINARY_SUFFIXES
    with (
        open_binary(path) if is_binary else open_text(path, detect_encoding(path, encoding)) as file
    ):
        content = _PARSERS[name](file, context)  # type: ignore[operator]
    with translate_errors(path):
        is_numeric = isinstance(content, GraphContent)
        if (
            columns.source
            or columns.choices
            or columns.header is not None
            or (columns.weight and is_numeric)
        ):
            raise ValueError("it is not an edge list, so it has no columns or header to choose")
        if not is_numeric:
            content = _convert_records(path, content, columns, context)
        edges, weights = content.edges, content.edges.weights
        if weights is not None and columns.unweighted:
            return replace(content, edges=replace(edges, weights=weights != 0), weight_column=None)
        if weights is not None and len(
            invalid := np.flatnonzero(~np.isfinite(weights) | (weights < 0))
        ):
            source, target = content.nodes["id"].gather(
                [edges.sources[invalid[0]], edges.targets[invalid[0]]]
            )
            raise ValueError(
                f"the weight between {source!r} and {target!r} is not a finite, non-negative "
                "number. Correct it, or ignore all weights with --unweighted"
            )
        return content


def _convert_records(
    path: str, records: attributed.Records, columns: EdgeColumns, context: RunContext
) -> GraphContent:
    nodes, edges = (
        _build_frame(records.nodes, "id"),
        _build_frame(records.edges, "source", "target"),
    )
    ids, endpoints = nodes["id"], pl.concat([edges["source"], edges["target"]])
    if len(repeated := ids.filter(normalize_ids(ids).is_duplicated())):
        raise ValueError(f"several nodes have the id {repeated[0]!r}")
    indices = find_indices(endpoints, ids)
    if len(unknown := endpoints.filter(indices.is_null())):
        raise ValueError(f"its edges refer to the undeclared nodes {format_examples(unknown)}")

    names = {normalize_name(name): name for name in edges.columns[2:] if name != "id"}
    name = names.get(normalize_name(columns.weight or "weight"))
    if columns.weight and not name:
        raise ValueError(f"its edges have no {columns.weight!r}, only {list(names.values())}")
    name = None if columns.unweighted else name or names.get("value")
    if not (name or columns.unweighted):
        warn_of_unused_weights(path, list(names.values()), context)
    weights = edges[name].fill_null("1").cast(pl.Float64, strict=False).to_numpy() if name else None

    # igraph numbers its nodes from 0, and stores their names as an attribute.
    is_numbered = ids.str.strip_prefix("n").to_list() == list(map(str, range(len(ids))))
    for key, is_used in (("label", records.has_labels), ("name", is_numbered)):
        if is_used and key in nodes and has_unique_ids(nodes[key]):
            nodes = nodes.with_columns(number=ids, id=nodes[key])
            break
    sources, targets = indices.to_numpy().reshape(2, len(edges))
    return GraphContent(
        EdgeList(sources, targets, weights, records.is_undirected), name, nodes=nodes
    )


def has_unique_ids(column: pl.Series) -> bool:
    return not column.has_nulls() and normalize_ids(column).is_unique().all()


def _build_frame(records: list[attributed.Record], *required: str) -> pl.DataFrame:
    names = dict.fromkeys([*required, *(name for record in records for name in record)])
    if len(names) > MAX_ATTRIBUTE_COUNT:
        raise ValueError(f"it has {len(names):,} attributes; the limit is {MAX_ATTRIBUTE_COUNT:,}")
    cells = {name: [record.get(name, "").strip() or None for record in records] for name in names}
    if missing := [name for name in required if None in cells[name]]:
        raise ValueError(f"a node or an edge has no {missing[0]!r}")
    return pl.DataFrame(cells, dict.fromkeys(names, pl.String))

"""The node data that the page uses for name selection and board rendering."""

from collections import Counter

import numpy as np
import polars as pl
from msgspec import Struct

from faircut import io
from faircut.core.formatting import format_count
from faircut.service.project.document import Pair, Settings
from faircut.service.project.overrides import list_pairs

MAX_ROSTER_SIZE = 20_000
MAX_BOARD_SIZE = 5000
MAX_BOARD_EDGE_COUNT = 200_000


class Roster(Struct):
    """The parsed nodes. Above `MAX_ROSTER_SIZE` nodes, ``ids`` and ``names`` are empty."""

    node_count: int
    ids: list[str]
    names: list[str]
    together: list[Pair]
    apart: list[Pair]
    pins: dict[str, str]
    edge_count: int
    is_directed: bool
    notes: list[str]
    warnings: list[str]


class NodeAttribute(Struct):
    name: str
    values: list[str | None] | list[float]


class Board(Struct):
    """``neighbors`` lists each node's choices, or in an undirected graph its neighbors."""

    ids: list[str]
    names: list[str]
    labels: list[int]
    pins: dict[str, str]
    attributes: list[NodeAttribute]
    neighbors: list[list[int]] | None
    is_directed: bool


def create_roster(dataset: io.Dataset, settings: Settings, warnings: list[str]) -> Roster:
    nodes, is_listed = dataset.nodes, len(dataset.ids) <= MAX_ROSTER_SIZE
    if repeat_count := dataset.input_summary.get("repeated_node_rows"):
        warnings = [
            *warnings,
            f"{format_count(repeat_count, 'row')} had the id of an earlier row, and did not count "
            "as another person. If two people share a name, make their names differ.",
        ]
    edge_count = int(dataset.graph.edge_count) if dataset.graph else 0
    return Roster(
        node_count=len(dataset.ids),
        ids=dataset.ids.to_list() if is_listed else [],
        names=list_display_names(dataset, settings) if is_listed else [],
        together=list_pairs(dataset, nodes.must_link),
        apart=list_pairs(dataset, nodes.cannot_link),
        pins=_get_pins(dataset),
        edge_count=edge_count if nodes.choices is None else int(nodes.choices.nnz),
        is_directed=nodes.choices is not None,
        notes=dataset.summary_lines,
        warnings=warnings,
    )


def has_board(dataset: io.Dataset) -> bool:
    """Locks refer to ids, so a table whose ids repeat has no board."""
    return len(dataset.ids) <= MAX_BOARD_SIZE and dataset.ids.is_unique().all()


def create_board(dataset: io.Dataset, settings: Settings, labels: list[int]) -> Board:
    nodes, graph, neighbors = dataset.nodes, dataset.graph, None
    if graph and 0 < graph.edge_count <= MAX_BOARD_EDGE_COUNT:
        matrix = graph.to_scipy() if nodes.choices is None else nodes.choices
        neighbors = [row.tolist() for row in np.split(matrix.indices, matrix.indptr[1:-1])]
    attributes = [
        NodeAttribute(
            each.name, [str(each.values[code]) if code >= 0 else None for code in each.codes]
        )
        for each in nodes.attributes
    ]
    attributes += [
        NodeAttribute(name, values.tolist()) for name, values in nodes.covariates.items()
    ]
    return Board(
        ids=dataset.ids.to_list(),
        names=list_display_names(dataset, settings),
        labels=labels,
        pins=_get_pins(dataset),
        attributes=attributes,
        neighbors=neighbors,
        is_directed=nodes.choices is not None,
    )


def find_name_columns(dataset: io.Dataset, settings: Settings) -> list[str]:
    names = {name for table in settings.tables for name in table.find_columns("name")}
    return [name for name in dataset.records.columns if name in names]


def list_display_names(dataset: io.Dataset, settings: Settings) -> list[str]:
    """Join each node's name columns. A name that is empty or ambiguous gets the id."""
    columns = find_name_columns(dataset, settings)
    if not columns:
        return dataset.ids.to_list()
    joined = dataset.records.select(pl.concat_str(columns, separator=" ", ignore_nulls=True))
    names = joined.to_series().to_list()
    counts = Counter(names)
    return [
        id if not name else name if counts[name] == 1 else f"{name} ({id})"
        for name, id in zip(names, dataset.ids, strict=True)
    ]


def _get_pins(dataset: io.Dataset) -> dict[str, str]:
    pins = zip(dataset.ids, dataset.nodes.pinned_labels or (), strict=False)
    return {id: str(pin) for id, pin in pins if pin not in (None, "-1")}

"""The result of reading a graph or a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from faircut.constraints.node_data import NodeData
from faircut.graph.structure import Graph


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """All columns of a table, before preprocessing.

    Attributes
    ----------
    cells : polars.DataFrame
        Text with null for empty cells. Parquet and .npy columns keep their types, vectors too.
    excluded : dict of str to str
        The columns that are not features, each with the reason.
    decimal : {".", ",", None}
        The file's decimal separator. None if no cell determines it.
    """

    path: str
    cells: pl.DataFrame
    row_numbers: pl.Series
    id_column: str | None
    excluded: dict[str, str]
    categorical: list[str]
    decimal: str | None

    def describe_row(self, index: int) -> str:
        return f"Row {self.row_numbers[index]} of {self.path}"


@dataclass(frozen=True, eq=False)
class Dataset:
    """The nodes or rows to cluster or to audit.

    Attributes
    ----------
    name : str
        The name of the main input file.
    ids : polars.Series of str
    graph : Graph or None
        None for a table. A node file without an edge list gives a graph without edges.
    records : polars.DataFrame
        The user's own columns, with one row per node.
    input_summary : dict
        The "input" object of the JSON output.
    summary_lines : list of str
        The same as text: one sentence, then details.
    """

    name: str
    ids: pl.Series
    nodes: NodeData
    records: pl.DataFrame
    input_summary: dict[str, Any]
    summary_lines: list[str]
    graph: Graph | None = None
    table: FeatureTable | None = None

    @property
    def unit(self) -> str:
        return "row" if self.table else "node"


class IdSequence(Sequence[str]):
    """A view of ids for ``NodeData.names`` that creates Python strings on demand."""

    def __init__(self, ids: pl.Series) -> None:
        self._ids = ids

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, index: Any) -> Any:
        return self._ids[index].to_list() if isinstance(index, slice) else self._ids[int(index)]

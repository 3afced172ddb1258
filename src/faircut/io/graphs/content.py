"""What every reader of edges returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from faircut.core.errors import FaircutWarning
from faircut.graph.edges import MAX_NODE_COUNT, EdgeList, MergeCounts
from faircut.graph.structure import Graph
from faircut.io.errors import format_examples
from faircut.io.tabular.table import Table
from faircut.runtime.context import RunContext


@dataclass(frozen=True, eq=False)
class GraphContent:
    """The edges of a file, and what it says about the nodes.

    Attributes
    ----------
    nodes : polars.DataFrame or None
        For a format that lists its nodes, the column "id" and their attributes. The edges index
        its rows. If None, the edges index the IdIndex that the reader was given.
    is_numbered : bool
        Whether the ids are only row numbers.
    chooser_index : int or None
        For a survey, the column of ids in ``table``.
    build_remote : callable or None
        Builds the graph on Dask workers. ``edges`` then lists each node that has an edge once.
    """

    edges: EdgeList
    weight_column: str | None = None
    table: Table | None = None
    nodes: pl.DataFrame | None = None
    is_numbered: bool = False
    chooser_index: int | None = None
    build_remote: Callable[[int, RunContext], tuple[Graph, MergeCounts]] | None = None


def number_nodes(node_count: int, entry_count: int, first_id: int = 1) -> pl.DataFrame:
    """Return consecutive ids. A few bytes can declare any count, so the entries must justify it."""
    limit = min(MAX_NODE_COUNT, max(1_000_000, 100 * entry_count))
    if not 0 < node_count <= limit:
        raise ValueError(
            f"it declares {node_count:,} nodes, and {entry_count:,} entries allow 1 to {limit:,}"
        )
    return pl.select(id=pl.int_range(first_id, first_id + node_count).cast(pl.String))


def warn_of_unused_weights(path: str, names: Sequence[str], context: RunContext) -> None:
    if names:
        message = (
            f"Every edge has weight 1, since {path} has no 'weight'. Choose one of "
            f"{format_examples(names, 10)} with --weight, or confirm with --unweighted."
        )
        context.emit_warning(FaircutWarning(message))

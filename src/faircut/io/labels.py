"""Files of labels: those to audit, and initial or pinned labels."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from faircut.core.formatting import format_count
from faircut.io.datasets import Dataset
from faircut.io.errors import format_examples
from faircut.io.graphs.formats import detect_graph_format
from faircut.io.graphs.network import read_graph
from faircut.io.ids import find_indices, is_among, strip_float_suffix
from faircut.io.nodes import ID_NAMES, NodeTable, find_id_column, open_node_table, parse_nodes
from faircut.io.sources import GraphSource, NodeColumns, ReadOptions, split_sheet_path
from faircut.io.tabular.names import ExpectedColumns
from faircut.io.tabular.table import Table, open_table
from faircut.io.writers import FORMULA_PATTERN
from faircut.runtime.context import RunContext

CLUSTER_NAMES = ("cluster", "cluster id", "modularity class", "community", "segment", "label")
_MISSING_NUMBER = r"(?i)^(nan|n/?a|null|none|inf(inity)?)$"


@dataclass(frozen=True, eq=False)
class LabeledDataset:
    """The input of an audit. ``labels`` holds an index into ``cluster_names`` for each node."""

    dataset: Dataset
    labels: np.ndarray
    cluster_names: tuple[str, ...]


class _LabelFile:
    def __init__(
        self,
        path: str,
        column: str | None,
        id_column: str | None,
        options: ReadOptions,
        context: RunContext,
    ) -> None:
        def find_cluster_column(table: Table) -> int | None:
            # --append-columns adds "cluster 2" to a table that has a column "cluster".
            return (
                table.get_column(column)
                if column
                else table.find_column("cluster 2", *CLUSTER_NAMES)
            )

        expected = ExpectedColumns([column] if column else [], [*CLUSTER_NAMES, *ID_NAMES])
        table = open_table(
            path, options, expected, context, lambda each: find_cluster_column(each) is not None
        )
        if (index := find_cluster_column(table)) is None:
            if len(table.names) != 2:
                table.reject(f"needs a column 'cluster', or --cluster. {table.list_columns()}")
            index, (first, second) = 1, table.names
            is_label = second.lstrip("-").isdecimal() or second in table.get_text(table.head, 1)
            if is_label and first and table.find_column(*ID_NAMES) is None:
                table = replace(table.drop_header(), names=["id", "cluster"])
        clusters = strip_float_suffix(table.get_text(table.rows, index), pl.Series([""]))
        if clusters.str.contains(r"^\d").any():
            clusters = clusters.set(clusters.str.contains(_MISSING_NUMBER).fill_null(False), None)
        table.rows = table.rows.with_columns(clusters)
        id_column = id_column if id_column and table.find_column(id_column) is not None else None
        self.table, self._columns = table, NodeColumns(id=id_column, groups=(table.names[index],))
        self.id_index = find_id_column(table, self._columns)
        self._labels = self._parse_labels(merges_repeats=False)
        self.ids, self.names = self._labels.ids, self._labels.data.attributes[0].values

    def _parse_labels(self, merges_repeats: bool) -> NodeTable:
        return parse_nodes(
            self.table,
            self.id_index,
            self._columns,
            merges_repeats=merges_repeats,
            is_complete=False,
        )

    def match_ids(self, ids: pl.Series) -> tuple[np.ndarray, pl.Series]:
        """Return each id's index into ``names`` or -1, and the ids that only this file has."""
        if ids.equals(self.ids):  # the rows of a table may share ids, and then match in order
            return self._labels.data.attributes[0].codes, ids.clear()
        labels = self._parse_labels(merges_repeats=True)
        # The writer of CSV files puts an apostrophe before a formula.
        formulas = ids.filter(ids.str.contains(FORMULA_PATTERN) & ~is_among(ids, self.ids)).unique()
        own_ids = labels.ids.replace("'" + formulas, formulas)
        codes = pl.Series(labels.data.attributes[0].codes).gather(find_indices(ids, own_ids))
        return codes.fill_null(-1).to_numpy(), own_ids.filter(~is_among(own_ids, ids))

    def reject_unlabeled(self, ids: pl.Series, codes: np.ndarray) -> None:
        unlabeled = ids.filter(codes < 0)
        if len(unlabeled) and is_among(unlabeled, self.ids).all():
            self.table.reject(f"has an empty cluster for {format_examples(unlabeled)}")
        if len(unlabeled):
            self.table.reject(
                f"has no label for {len(unlabeled):,} of the {len(ids):,} nodes: "
                f"{format_examples(unlabeled)}. Its ids are {format_examples(self.ids)}. Label "
                "every node, or choose the column of ids with --id"
            )


def read_initial_labels(
    path: str,
    ids: pl.Series,
    options: ReadOptions,
    context: RunContext,
    notes: list[str] | None = None,
) -> tuple[list[str | None], list[str]]:
    """Return each id's earlier cluster or None, and the ids that only the file has."""
    file = _LabelFile(path, None, None, options, context)
    codes, extra_ids = file.match_ids(ids)
    if (codes < 0).all():
        file.reject_unlabeled(ids, codes)
    ([] if notes is None else notes).extend(file.table.report_skipped_rows())
    return np.array([*file.names, None], dtype=object)[codes].tolist(), extra_ids.to_list()


def read_labeled_dataset(
    path: str, source: GraphSource, cluster_column: str | None, context: RunContext
) -> LabeledDataset:
    """Read labels to audit. Without edges, ``dataset.graph`` is None.

    Without a node file, ``source.columns`` are those of a graph file, or else of the labels file.
    """
    file = _LabelFile(path, cluster_column, source.columns.id, source.options, context)

    def find_more_ids(ids: pl.Series) -> pl.Series:
        codes, extra_ids = file.match_ids(ids)
        file.reject_unlabeled(ids, codes)
        if len(extra_ids) and source.columns.groups:
            message = f"No group is known for {len(extra_ids):,} of the ids in {path}"
            file.table.emit_warning(f"{message}: {format_examples(extra_ids)}.")
        return extra_ids

    if not source.nodes and not (source.edges and detect_graph_format(source.edges)):
        has_roles = set(source.columns.names) - {source.columns.id}
        source = (
            replace(source, nodes=path) if has_roles else replace(source, columns=NodeColumns())
        )
    if source.edges or source.edge_columns.choices:
        dataset = read_graph(source, context, find_more_ids=find_more_ids)
    else:
        nodes = _read_audited_nodes(source, file, context)
        nodes = nodes.append_ids(find_more_ids(nodes.ids))
        counts = format_count(len(nodes.ids), "label"), format_count(len(file.names), "cluster")
        dataset = nodes.build_dataset(
            path, {"nodes": len(nodes.ids)}, ["Read {} in {}.".format(*counts)]
        )
    codes = file.match_ids(dataset.ids)[0]
    file.reject_unlabeled(dataset.ids, codes)
    lines = list(dict.fromkeys([*dataset.summary_lines, *file.table.report_skipped_rows()]))
    return LabeledDataset(
        replace(dataset, name=split_sheet_path(path)[0].name, summary_lines=lines),
        codes,
        file.names,
    )


def _read_audited_nodes(source: GraphSource, file: _LabelFile, context: RunContext) -> NodeTable:
    """Read a node file, or a table whose labels refer to its row numbers."""
    if not source.nodes:
        return parse_nodes(file.table, file.id_index, source.columns, merges_repeats=False)
    table = open_node_table(source.nodes, source.columns, source.options, context)
    first = table.get_text(table.rows, 0)
    has_ids = source.columns.id or table.find_column(*ID_NAMES) is not None
    has_ids = has_ids or (first.is_unique().all() and is_among(first, file.ids).any())
    numbers = pl.int_range(1, len(first) + 1, eager=True).cast(pl.String)
    if not has_ids and numbers.sort().equals(file.ids.sort()):
        return parse_nodes(table, None, source.columns)
    index = find_id_column(table, source.columns)
    is_aligned = table.get_text(table.rows, index).equals(file.ids)
    return parse_nodes(table, index, source.columns, merges_repeats=not is_aligned)

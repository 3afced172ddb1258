"""The worksheets that follow the labels in a workbook."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from faircut.constraints.checks import Check
from faircut.core.errors import FaircutWarning
from faircut.core.formatting import format_ratio
from faircut.io import Sheet, convert_sheet_cells
from faircut.report.formatting import tabulate_moves
from faircut.report.summary import ClusterSummary, Summary
from faircut.runtime.context import RunContext

MAX_CLUSTER_COUNT = 1000
# The cluster sheets repeat every row, which doubles the time and memory of writing.
MAX_MEMBER_COUNT = 100_000
# What a check's value for each cluster is. For other checks, it counts the members concerned.
_FIGURE_NAMES = {
    "min_balance": "balance",
    "mean": "mean",
    "max_moves": "members who moved",
    **dict.fromkeys(("min_size", "max_size", "equal_sizes", "cluster_sizes"), "size"),
}


def create_sheets(
    summary: Summary,
    checks: Sequence[Check],
    members: pl.DataFrame,
    labels: np.ndarray,
    context: RunContext,
) -> list[Sheet]:
    """Return a sheet of each cluster's ``members``, then the rules and the ids to review."""
    clusters = summary.clusters
    sheets, names = [], clusters.names
    if len(names) <= MAX_CLUSTER_COUNT and len(labels) <= MAX_MEMBER_COUNT:
        members = convert_sheet_cells(members)[np.argsort(labels, kind="stable")]
        starts = np.cumsum([0, *clusters.sizes]).tolist()
        for name, start, size in zip(names, starts, clusters.sizes, strict=False):
            title = f"cluster {name}" if name.isdecimal() else name
            sheets.append(Sheet(title, members.columns, members.slice(start, size).iter_rows()))
    else:
        message = (
            f"The workbook has a sheet for each cluster only up to {MAX_CLUSTER_COUNT:,} clusters "
            f"and {MAX_MEMBER_COUNT:,} rows. Its first sheet lists every label."
        )
        context.emit_warning(FaircutWarning(message))
    header = ["rule", "verdict", "found"]
    if len(names) <= MAX_CLUSTER_COUNT:
        header += ["figure", *names]
    rows = [*_tabulate_checks(checks), [], *_tabulate_counts(clusters)]
    sheets.append(Sheet("rules", header, [row[: len(header)] for row in rows]))
    if summary.choices and summary.choices.unmatched:
        sheets.append(Sheet("none of their choices", ["id"], zip(summary.choices.unmatched)))
    if summary.changes and summary.changes.moves:
        header, *moves = tabulate_moves(summary.changes.moves)
        sheets.append(Sheet("moved", header, moves))
    return sheets


def _tabulate_checks(checks: Sequence[Check]) -> Iterator[list[Any]]:
    def format_verdict(is_met: bool) -> str:
        return "met" if is_met else "NOT MET"

    if checks:
        met_count = sum(check.met for check in checks)
        found = f"{met_count} of {len(checks)} met"
        yield ["all rules", format_verdict(met_count == len(checks)), found]
    for check in checks:
        figure_name = _FIGURE_NAMES.get(check.limit, "members who break it")
        figures = [_round_figure(check, value) for value in check.cluster_values.tolist()]
        yield [check.rule, format_verdict(check.met), check.found, figure_name, *figures]


def _round_figure(check: Check, value: float) -> float | None:
    if np.isnan(value):
        return None
    return float(format_ratio(value) if check.limit == "min_balance" else f"{value:.6g}")


def _tabulate_counts(clusters: ClusterSummary) -> Iterator[list[Any]]:
    yield ["everyone", None, sum(clusters.sizes), "members", *clusters.sizes]
    figure_name = "weight" if clusters.weights else "members"
    for attribute in clusters.attributes:
        columns = zip(attribute.groups, attribute.totals, *attribute.counts, strict=True)
        for group, total, *counts in columns:
            yield [f"{attribute.name}: {group}", None, total, figure_name, *counts]

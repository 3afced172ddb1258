"""Sentences and tables of text that the terminal and the HTML report share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from faircut.core.formatting import format_count, format_number, format_ratio
from faircut.report.summary import (
    AttributeSummary,
    ChangeSummary,
    ChoiceSummary,
    ClusterCountSummary,
    ClusterSummary,
    CutSummary,
    MethodSummary,
    Move,
)

if TYPE_CHECKING:
    from faircut.pipeline.sweep import SweepPoint

MAX_LISTED_CLUSTER_COUNT = 30
CANDIDATES_CAPTION = (
    "Clear clusters have a wide gap after the k-th eigenvalue, and crispness near 1:"
)
NOT_CONVERGED_MESSAGE = "The solver did not converge, so these clusters may be poor."
_EXTREME_CLUSTER_COUNT = 5

type Rows = list[list[str]]


def format_method(method: MethodSummary) -> str:
    parts = [f"objective {method.objective}"]
    if method.preset != "default":
        parts.append(f"preset {method.preset}")
    if method.laplacian:
        parts += [f"{method.laplacian} Laplacian", f"{method.solver} solver"]
    return ", ".join([*parts, f"seed {method.seed}"])


def format_cluster_count(choice: ClusterCountSummary) -> str:
    if choice.is_clear:
        return f"The data shows {choice.n_clusters:,} clear clusters."
    return f"Found no clear structure, so {choice.n_clusters:,} clusters is only an estimate."


def tabulate_candidates(method: MethodSummary) -> Rows:
    """Return the spectrum's evidence for the number of clusters, or no rows if it was not used."""
    if not (choice := method.choice) or method.objective == "modularity":
        return []
    rows = [["k", "gap", "crispness"]]
    for each in choice.candidates:
        suffix = " (chosen)" if each.n_clusters == choice.n_clusters else ""
        rows.append([f"{each.n_clusters}{suffix}", f"{each.gap:z.3g}", f"{each.crispness:z.3f}"])
    return rows


def format_components(cut: CutSummary) -> str:
    counts = cut.components_by_cluster
    if max(counts) <= 1:
        return "Every cluster is connected."
    return (
        f"The clusters consist of {sum(counts):,} connected components; "
        f"{sum(count > 1 for count in counts):,} of {len(counts):,} have more than one."
    )


def format_choices(choices: ChoiceSummary) -> str:
    share = choices.met / (choices.total or 1)
    return f"Choices met: {choices.met:,} of {choices.total:,} ({share:.1%})."


def format_changes(changes: ChangeSummary) -> str:
    return (
        f"Since the initial labels: {len(changes.moves):,} moved, {len(changes.joined):,} joined, "
        f"{len(changes.left):,} left."
    )


def tabulate_moves(moves: Sequence[Move]) -> Rows:
    return [["id", "from", "to"], *([move.id, move.initial, move.cluster] for move in moves)]


def format_list(items: Sequence[str], max_count: int) -> str:
    """Join the first ``max_count`` items, and count the others."""
    omitted = f" and {len(items) - max_count:,} more" if len(items) > max_count else ""
    return ", ".join(items[:max_count]) + omitted


def format_worst_share(clusters: ClusterSummary, attribute: AttributeSummary) -> str:
    """Name the group and the cluster that determine an attribute's balance."""
    balances = attribute.balance_by_cluster
    cluster = balances.index(min(balances))
    name, counts = clusters.names[cluster], attribute.counts[cluster]
    if not any(counts):
        return f"Cluster {name} has no member whose group is known."
    if min(balances) == 1:
        return "Every cluster has exactly the overall shares."
    shares = [
        (count / sum(counts), total / sum(attribute.totals), group)
        for count, total, group in zip(counts, attribute.totals, attribute.groups, strict=True)
        if total
    ]
    share, overall, group = min(shares, key=lambda each: min(each[:2]) / max(each[:2]))
    decimals = 1 if overall >= 0.05 else 2
    return (
        f"The largest deviation is in cluster {name}, where “{group}” makes up "
        f"{share:.{decimals}%}, against {overall:.{decimals}%} overall."
    )


def tabulate_sizes(clusters: ClusterSummary) -> Rows:
    """Return a header, then the size and the covariate means of each cluster and of all nodes."""

    def format_row(index: int | None) -> list[str]:
        cells = _format_row_header(clusters, index)
        for mean in clusters.means:
            value = mean.overall if index is None else mean.mean_by_cluster[index]
            cells.append(
                "-" if value is None else format_number(value, mean.standard_deviation / 10 or 1)
            )
        return cells

    header = [*_get_header(clusters), *(f"mean {mean.name}" for mean in clusters.means)]
    rows = list(map(format_row, _select_clusters(clusters.weights or clusters.sizes)))
    return _assemble_table(header, rows, format_row(None), clusters)


def tabulate_shares(clusters: ClusterSummary, attribute: AttributeSummary) -> Rows:
    """Return a header, then the group shares of each cluster and of all nodes."""

    def format_shares(counts: Sequence[float]) -> list[str]:
        total = sum(counts)
        return [f"{count / total:.1%}" if total else "-" for count in counts]

    rows = [
        [
            *_format_row_header(clusters, index),
            *format_shares(attribute.counts[index]),
            format_ratio(attribute.balance_by_cluster[index]),
            format_ratio(attribute.selection_rate_ratio_by_cluster[index]),
        ]
        for index in _select_clusters(attribute.balance_by_cluster)
    ]
    header = [*_get_header(clusters), *attribute.groups, "balance", "rate ratio"]
    footer = [*_format_row_header(clusters, None), *format_shares(attribute.totals), "", ""]
    return _assemble_table(header, rows, footer, clusters)


def _select_clusters(scores: Sequence[float]) -> list[int]:
    """Return all clusters, or of too many those with the lowest and the highest scores."""
    if len(scores) <= MAX_LISTED_CLUSTER_COUNT:
        return list(range(len(scores)))
    order = sorted(range(len(scores)), key=scores.__getitem__)
    return order[:_EXTREME_CLUSTER_COUNT] + order[-_EXTREME_CLUSTER_COUNT:]


def _assemble_table(
    header: list[str], rows: Rows, footer: list[str], clusters: ClusterSummary
) -> Rows:
    if omitted_count := len(clusters.sizes) - len(rows):
        rows.insert(len(rows) // 2, [f"({omitted_count:,} between)", *[""] * (len(header) - 1)])
    return [header, *rows, footer]


def _get_header(clusters: ClusterSummary) -> list[str]:
    return ["cluster", "size", *(["weight"] if clusters.weights else [])]


def _format_row_header(clusters: ClusterSummary, index: int | None) -> list[str]:
    """Return the name, size and weight of a cluster, or with None those of all nodes."""
    selection = slice(None) if index is None else slice(index, index + 1)
    cells = [
        "all" if index is None else clusters.names[index],
        f"{sum(clusters.sizes[selection]):,}",
    ]
    if weights := clusters.weights:
        cells.append(format_number(sum(weights[selection]), weights[0] / 100 or 1))
    return cells


def tabulate_measures(clusterings: Sequence[ClusterSummary], unit: str) -> Rows:
    """Return a row for each measure: its name, then its value in each clustering."""
    columns = [_format_measures(clusters, unit) for clusters in clusterings]
    return [[name, *(column.get(name, "-") for column in columns)] for name in columns[-1]]


def _format_measures(clusters: ClusterSummary, unit: str) -> dict[str, str]:
    measures = {}
    for attribute in clusters.attributes:
        measures[f"balance of {attribute.name}"] = format_ratio(attribute.balance)
        ratio = attribute.selection_rate_ratio
        measures[f"selection-rate ratio of {attribute.name}"] = format_ratio(ratio)
    if dispersion := clusters.dispersion:
        measures["explained variance"] = f"{dispersion.explained_variance:.1%}"
        if dispersion.silhouette is not None:
            measures["silhouette"] = f"{dispersion.silhouette:z.3f}"
    if cut := clusters.cut:
        measures["edges inside clusters"] = f"{cut.share_inside:.1%}"
        measures[f"{unit}s without a neighbour"] = f"{cut.without_neighbour:,}"
        measures["normalized cut"] = f"{cut.normalized_cut:,.4g}"
        measures["modularity"] = f"{cut.modularity:z.3f}"
        measures["connected components"] = f"{sum(cut.components_by_cluster):,}"
    measures["smallest cluster"] = f"{min(clusters.sizes):,}"
    measures["largest cluster"] = f"{max(clusters.sizes):,}"
    return measures


def format_unknown_count(attribute: AttributeSummary, unit: str) -> str:
    return f"Shares exclude {format_count(attribute.unknown, unit)} of unknown group."


def tabulate_sweep(points: Sequence[SweepPoint], measure: str) -> Rows:
    """Return a header and a row for each point. ``measure`` names their ``quality``."""

    def format_cells(point: SweepPoint) -> dict[str, str]:
        cells = {"k": f"{point.n_clusters:,}"}
        if point.balance is not None:
            cells["bound"] = "none" if point.min_balance is None else f"{point.min_balance:g}"
            cells["balance"] = ("" if point.met else "NOT MET ") + format_ratio(point.balance)
        cells[measure] = f"{point.quality:z.3f}"
        for name, value in [
            ("silhouette", point.silhouette),
            ("edges inside", point.share_inside),
            ("stability", point.stability),
        ]:
            if value is not None:
                cells[name] = f"{value:z.3f}"
        sizes = f"{point.min_size:,}-{point.max_size:,}"
        return cells | {"sizes": sizes, "objective": point.objective}

    rows = list(map(format_cells, points))
    header = [*max(rows, key=len)]
    return [header, *([row.get(name, "-") for name in header] for row in rows)]

"""The summary as text for a terminal."""

from collections.abc import Iterator

from faircut.cli.terminal import escape_text, format_table
from faircut.core.formatting import format_count, format_ratio
from faircut.io import Dataset
from faircut.report import formatting
from faircut.report.formatting import format_list
from faircut.report.summary import ClusterSummary, MethodSummary, Summary

MAX_LISTED_ID_COUNT = 30
MAX_INPUT_LINE_COUNT = 60


def format_summary(summary: Summary, dataset: Dataset, *, is_audit: bool = False) -> str:
    """Describe the input, the clusters, the checks and the files written."""
    lines = dataset.summary_lines[:MAX_INPUT_LINE_COUNT]
    if omitted_count := len(dataset.summary_lines) - len(lines):
        lines.append(f"and {omitted_count:,} more, which --json lists")
    checks = [
        f"{'Met' if check.met else 'NOT MET'}: {check.rule} ({check.found})."
        for check in summary.checks
    ]
    sections = [
        "\n  ".join(map(escape_text, lines)),
        *(_format_method(summary.method, summary.clusters) if summary.method else ()),
        *_format_composition(summary.clusters, dataset.unit),
        _format_segments(summary),
        _format_measures(summary, dataset.unit),
        *_format_ids(summary),
        "\n".join(map(escape_text, checks)),
        _format_outputs(summary, is_audit),
    ]
    return "\n\n".join(filter(None, sections))


def _format_method(method: MethodSummary, clusters: ClusterSummary) -> Iterator[str]:
    if choice := method.choice:
        lines = [formatting.format_cluster_count(choice)]
        if candidates := formatting.tabulate_candidates(method):
            lines += [formatting.CANDIDATES_CAPTION, format_table(candidates)]
        yield "\n".join(lines)
    kind = "fair" if clusters.attributes else "plain, since no --group was given"
    count = format_count(len(clusters.sizes), "cluster")
    lines = [f"{count} ({kind}; {formatting.format_method(method)})"]
    if method.objective_reason:
        lines.append(method.objective_reason)
    if not method.converged:
        lines.append(formatting.NOT_CONVERGED_MESSAGE)
    yield "\n".join(lines)


def _format_composition(clusters: ClusterSummary, unit: str) -> Iterator[str]:
    if clusters.means or not clusters.attributes:
        yield format_table(formatting.tabulate_sizes(clusters))
    for attribute in clusters.attributes:
        title = (
            f"{escape_text(attribute.name)}: balance {format_ratio(attribute.balance)}, "
            f"selection-rate ratio {format_ratio(attribute.selection_rate_ratio)} (1 is perfect)"
        )
        if attribute.unknown:
            title += f"\n  {formatting.format_unknown_count(attribute, unit)}"
        yield f"{title}\n{format_table(formatting.tabulate_shares(clusters, attribute))}"


def _format_segments(summary: Summary) -> str:
    segments, clusters = summary.segments or [], summary.clusters
    if not any(segments) or len(segments) > formatting.MAX_LISTED_CLUSTER_COUNT:
        return ""
    lines = ["What distinguishes each cluster"]
    for name, size, traits in zip(clusters.names, clusters.sizes, segments, strict=True):
        lines.append(f"  {name} ({format_count(size, 'row')})")
        texts = [f"{trait.column}: {trait.text}" for trait in traits]
        lines += [f"    {text}" for text in texts or ["no single column differs much"]]
    return "\n".join(map(escape_text, lines))


def _format_measures(summary: Summary, unit: str) -> str:
    clusters, lines = summary.clusters, []
    if summary.plain:
        header = ["", "plain", "fair" if clusters.attributes else "constrained"]
        table = format_table(
            [header, *formatting.tabulate_measures([summary.plain, clusters], unit)]
        )
        return f"Beside clustering without groups or other rules\n{table}"
    if dispersion := clusters.dispersion:
        silhouette = dispersion.silhouette
        lines.append(
            f"Explained variance: {dispersion.explained_variance:.1%}."
            + ("" if silhouette is None else f" Silhouette: {silhouette:z.3f}.")
        )
    if cut := clusters.cut:
        lines += [
            f"Edges inside clusters: {cut.share_inside:.1%}. Normalized cut "
            f"{cut.normalized_cut:,.4g}, ratio cut {cut.ratio_cut:,.4g}, "
            f"modularity {cut.modularity:z.3f}.",
            formatting.format_components(cut),
        ]
        if not summary.choices:
            count = format_count(cut.without_neighbour, unit)
            lines.append(f"Without a neighbour in their cluster: {count}.")
    return "\n".join(lines)


def _format_ids(summary: Summary) -> Iterator[str]:
    def format_ids(ids: list[str]) -> str:
        return escape_text(format_list(ids, MAX_LISTED_ID_COUNT)) or "nobody"

    if choices := summary.choices:
        unmatched = f"With none of their choices: {format_ids(choices.unmatched)}."
        yield f"{formatting.format_choices(choices)}\n{unmatched}"
    if changes := summary.changes:
        moves = [f"{move.id} ({move.initial} to {move.cluster})" for move in changes.moves]
        lists = {"Moved": moves, "Joined": changes.joined, "Left": changes.left}
        lines = [f"  {title}: {format_ids(ids)}." for title, ids in lists.items() if ids]
        yield "\n".join([formatting.format_changes(changes), *lines])


def _format_outputs(summary: Summary, is_audit: bool) -> str:
    paths = [path for path in (summary.output, summary.report, summary.model) if path]
    sentences = [f"Wrote {escape_text(' and '.join(paths))}."] if paths else []
    if not (is_audit or summary.output):
        sentences.append("The labels were not saved. Add -o labels.csv to keep them.")
    return " ".join(sentences)

"""The job behind ``faircut sweep``."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from faircut import io
from faircut.core.errors import InputError
from faircut.core.validation import validate_positive_integer
from faircut.io.sources import get_format_suffix
from faircut.pipeline.sweep import Sweep, SweepPoint
from faircut.runtime.context import RunContext
from faircut.service.clustering import create_fitter
from faircut.service.loading import Problem, open_problem
from faircut.service.requests import SweepRequest

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@dataclass(frozen=True, kw_only=True)
class SweepSummary:
    """The result of a sweep. Field names are JSON keys; ``measure`` names the points' quality."""

    input: dict[str, Any]
    description: str
    measure: str
    seeds: list[int]
    points: list[SweepPoint]
    output: str | None
    plot: str | None


def run_sweep(sweep: SweepRequest, context: RunContext) -> SweepSummary:
    """Fit every combination, and write both the table and the plot or neither."""
    request = sweep.request
    validate_positive_integer("seed_count", sweep.seed_count)
    if not (sweep.cluster_counts and sweep.min_balances):
        raise InputError("A sweep needs at least one cluster count and one bound.")
    if len(sweep.min_balances) > 1 and not request.source.columns.groups:
        raise InputError("--min-balance needs a protected attribute. Name one with --group.")
    inputs = [*request.source.paths, *request.constraint_files.paths]
    for name, suffixes in [(sweep.table, io.TABLE_SUFFIXES), (sweep.plot, PLOT_SUFFIXES)]:
        if name:
            io.validate_output_path(Path(name), inputs, suffixes)
    with open_problem(request, context) as problem:
        summary = _sweep_problem(problem, sweep, context)
    with ExitStack() as stack:
        if sweep.plot:
            from faircut.report.pictures import create_sweep_picture

            picture, path = create_sweep_picture(summary.points, summary.measure), Path(sweep.plot)
            file = stack.enter_context(io.open_atomic_writer(path))
            file.write(picture.render(path.suffix[1:].lower()))
            file.flush()
        if sweep.table:
            frame = pl.DataFrame(summary.points, infer_schema_length=None)
            frame = frame.select(column for column in frame if column.dtype != pl.Null)
            frame = frame.rename({"quality": summary.measure.replace(" ", "_")})
            io.write_frames({Path(sweep.table): frame}, context, force=True)
    return summary


def is_graph_input(
    path: str, node_file: str | None, options: io.ReadOptions, context: RunContext
) -> bool:
    """Return whether ``path`` holds edges. Among tables, only a .npy array has a node file."""
    if node_file:
        return get_format_suffix(path) != ".npy"
    return io.is_graph_input(path, options, context)


def _sweep_problem(problem: Problem, request: SweepRequest, context: RunContext) -> SweepSummary:
    dataset, first_seed = problem.dataset, problem.parameters.random_state
    seeds = list(range(first_seed, first_seed + request.seed_count))
    counts = sorted(set(request.cluster_counts))
    sweep = Sweep(
        partial(create_fitter(problem, context, counts[-1]), dataset.nodes),
        problem.table.points if problem.table else None,
        dataset.nodes.sample_weight,
        context,
    )
    return SweepSummary(
        input=dataset.input_summary,
        description=dataset.summary_lines[0],
        measure="explained variance" if problem.table else "modularity",
        seeds=seeds,
        points=sweep.evaluate_grid(problem.parameters, counts, request.min_balances, seeds),
        output=request.table,
        plot=request.plot,
    )

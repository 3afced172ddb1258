"""Writing the labels, the report and the model of a result."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from faircut import io
from faircut.core.errors import InputError
from faircut.runtime.context import RunContext
from faircut.service.evaluation import ClusterResult
from faircut.service.requests import Outputs


def validate_outputs(outputs: Outputs, inputs: Sequence[str], *, is_graph: bool = False) -> None:
    """Reject a path that cannot or must not be written, before any work is done."""
    if outputs.append_columns and not outputs.labels:
        raise InputError("--append-columns has no effect without -o.")
    if outputs.model and is_graph:
        raise InputError("Only the model of a table can be saved.")
    paths_and_suffixes = [
        (outputs.labels, io.TABLE_SUFFIXES + io.GRAPH_SUFFIXES * is_graph),
        (outputs.report, (".html",)),
        (outputs.model, (Path(outputs.model or "").suffix.lower(),)),
    ]
    files = set()
    for name, suffixes in paths_and_suffixes:
        if name:
            io.validate_output_path(Path(name), inputs, suffixes)
            if (file := Path(name).resolve()) in files:
                raise InputError(f"Two outputs have the path {name}. Give each its own file.")
            files.add(file)


def write_outputs(result: ClusterResult, outputs: Outputs, context: RunContext) -> ClusterResult:
    """Write all of ``outputs`` or none. Return ``result`` with their paths in its summary."""
    summary = replace(
        result.summary, output=outputs.labels, report=outputs.report, model=outputs.model
    )
    result, contents = replace(result, summary=summary), {}
    if outputs.model:
        contents[outputs.model] = _encode_model(result)
    if outputs.report:
        from faircut.service.reporting import render_report

        contents[outputs.report] = render_report(result, context).encode(errors="replace")
    with ExitStack() as stack:
        for name, content in contents.items():
            file = stack.enter_context(io.open_atomic_writer(Path(name)))
            file.write(content)
            file.flush()
        if outputs.labels:
            _write_labels(result, Path(outputs.labels), outputs.append_columns, context)
    return result


def _write_labels(
    result: ClusterResult, path: Path, append_columns: bool, context: RunContext
) -> None:
    context.report_progress(f"Writing {path}")
    dataset, names, sheets = result.problem.dataset, result.cluster_names, []
    if path.suffix.lower() == ".xlsx":
        from faircut.report.workbook import create_sheets

        members = dataset.records if append_columns else dataset.ids.to_frame("id")
        sheets = create_sheets(result.summary, result.checks, members, result.labels, context)
    is_numbered = all(re.fullmatch("0|[1-9][0-9]{0,8}", name) for name in names)
    io.write_clusters(
        path,
        dataset,
        np.array(names, dtype=np.int32)[result.labels] if is_numbered else result.labels,
        context,
        cluster_names=None if is_numbered else names,
        append_columns=append_columns,
        sheets=sheets,
    )


def _encode_model(result: ClusterResult) -> bytes:
    from faircut.io.model_file import encode_model
    from faircut.pipeline.model import build_model

    problem = result.problem
    if result.clustering is None or problem.table is None:
        raise InputError("Only the fitted clusters of a table can be saved as a model.")
    nodes, plan, affinity = problem.dataset.nodes, problem.table.plan, problem.table.affinity
    return encode_model(build_model(result.clustering, nodes, problem.parameters, plan, affinity))

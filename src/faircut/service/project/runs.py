"""Run a project's request, store the result, and load it again."""

import secrets
import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import structs

from faircut import io
from faircut.constraints.conflicts import RuleConflictError
from faircut.core.errors import InputError
from faircut.runtime.context import RunContext
from faircut.service.clustering import run_clustering
from faircut.service.loading import Problem, load_problem
from faircut.service.project import overrides
from faircut.service.project.directory import RESULT_FILE_NAME, ProjectDirectory, write_json
from faircut.service.project.document import Project, Result, Settings, SweepJob
from faircut.service.project.failures import ConflictingRule, Failure, FailureError
from faircut.service.project.request import RequestBuilder, format_table_path, remove_pin_column
from faircut.service.project.review import LoadedResult, apply_moves
from faircut.service.project.roster import list_display_names
from faircut.service.requests import ClusterRequest, Outputs, SweepRequest
from faircut.service.sweep import run_sweep

MODEL_FILE_NAME = "model"
SWEEP_FILE_NAME = "sweep.json"


def load_inputs(directory: ProjectDirectory, settings: Settings, context: RunContext) -> Problem:
    """Read the user's files. An error in one of them is located by table, row and column."""
    request = RequestBuilder(settings, directory.get_file_path).build_input_request()
    try:
        return load_problem(request, context)
    except io.ReadError as error:
        paths = [format_table_path(table, directory.get_file_path) for table in settings.tables]
        index = paths.index(error.path) if error.path in paths else None
        raise FailureError(Failure(str(error), index, error.row, error.column)) from None


def compute_result(
    directory: ProjectDirectory, project: Project, replan: bool, context: RunContext
) -> str:
    """Store a new result, and return its id. ``replan`` starts from the current placement."""
    result_id = secrets.token_hex(8)
    path = directory.get_result_directory(result_id)
    path.mkdir(parents=True)
    try:
        write_json(path / RESULT_FILE_NAME, _run_project(directory, path, project, replan, context))
    except BaseException:
        shutil.rmtree(path)
        raise
    return result_id


def _run_project(
    directory: ProjectDirectory, path: Path, project: Project, replan: bool, context: RunContext
) -> Result:
    settings, rules = project.settings, project.settings.rules
    if project.locks or any(
        edits.added or edits.removed for edits in (rules.together, rules.apart)
    ):
        overrides.write_overrides(path, project, load_inputs(directory, settings, context).dataset)
    cluster_count = 0
    if replan or (project.locks and project.result_id):
        previous = directory.read_result(project.result_id)
        cluster_count = len(previous.cluster_names)
        if replan:
            overrides.write_initial_labels(
                path, previous, apply_moves(previous, project.moves), rules
            )
    builder = RequestBuilder(settings, directory.get_file_path)
    request = builder.build_request(overrides.find_generated_files(path, str), cluster_count)
    if settings.kind == "table":
        request = replace(request, outputs=Outputs(model=str(path / MODEL_FILE_NAME)))
    try:
        result = run_clustering(request, context)
    except RuleConflictError as error:
        dataset = load_inputs(directory, settings, context).dataset
        raise FailureError(_describe_conflict(error, dataset, settings)) from None
    return Result(
        settings=settings,
        ids=result.problem.dataset.ids.to_list(),
        cluster_names=list(result.cluster_names),
        labels=result.labels.tolist(),
        plain_labels=None if result.plain_labels is None else result.plain_labels.tolist(),
        method=msgspec.to_builtins(result.summary.method),
        warnings=list(
            dict.fromkeys(directory.shorten_paths(str(each)) for each in context.warnings)
        ),
    )


def _describe_conflict(
    error: RuleConflictError, dataset: io.Dataset, settings: Settings
) -> Failure:
    ids, names = dataset.ids, list_display_names(dataset, settings)
    conflicts = [
        ConflictingRule(
            rule.kind,
            rule.subject,
            [ids[node] for node in rule.nodes],
            [names[node] for node in rule.nodes],
        )
        for rule in error.rules
    ]
    return Failure(str(error), conflicts=conflicts, node_count=len(ids))


def load_result(
    directory: ProjectDirectory, result_id: str | None, context: RunContext
) -> LoadedResult:
    result = directory.read_result(result_id)
    request = _build_unlocked_request(directory, result_id, result.settings)
    return LoadedResult(result, load_problem(request, context), context)


def compute_sweep(
    directory: ProjectDirectory, project: Project, job: SweepJob, context: RunContext
) -> None:
    """Sweep the settings of the current result, without the rules that name its clusters."""
    if job.min_cluster_count > job.max_cluster_count:
        raise InputError("The fewest groups must not be more than the most groups.")
    settings = directory.read_result(project.result_id).settings
    rules = settings.rules
    if rules.named_clusters:
        rules = structs.replace(
            rules, named_clusters=(), equal_sizes=True, min_size=None, max_size=None
        )
    request = _build_unlocked_request(
        directory, project.result_id, structs.replace(settings, rules=rules)
    )
    request = replace(
        remove_pin_column(request),
        parameters=replace(request.parameters, max_moves=None),
        constraint_files=replace(request.constraint_files, initial_labels=None),
    )
    cluster_counts = tuple(range(job.min_cluster_count, job.max_cluster_count + 1))
    sweep = SweepRequest(
        request=request, cluster_counts=cluster_counts, min_balances=job.min_balances or (None,)
    )
    summary = run_sweep(sweep, context)
    write_json(
        directory.get_result_directory(project.result_id) / SWEEP_FILE_NAME,
        {"measure": summary.measure, "points": summary.points},
    )


def _build_unlocked_request(
    directory: ProjectDirectory, result_id: str | None, settings: Settings
) -> ClusterRequest:
    generated = overrides.find_generated_files(directory.get_result_directory(result_id), str)
    generated.pop("pins", None)
    return RequestBuilder(settings, directory.get_file_path).build_request(generated)

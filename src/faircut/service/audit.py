"""The job behind ``faircut audit``."""

from dataclasses import replace

from faircut import io
from faircut.core.errors import InputError
from faircut.runtime.context import RunContext
from faircut.service.evaluation import ClusterResult, evaluate_labels
from faircut.service.loading import create_problem, validate_constraint_inputs
from faircut.service.outputs import validate_outputs, write_outputs
from faircut.service.requests import AuditRequest, Outputs


def run_audit(request: AuditRequest, context: RunContext) -> ClusterResult:
    """Check labels from any source against the constraints that the request states."""
    source, parameters, files = request.source, request.parameters, request.constraint_files
    if parameters.min_balance and not source.columns.groups:
        raise InputError("--min-balance needs a protected attribute. Name one with --group.")
    validate_constraint_inputs(parameters, source, files)
    outputs = Outputs(report=request.report)
    validate_outputs(outputs, [request.labels, *source.paths, *files.paths])
    source = replace(source, directed=source.directed or parameters.directed)
    labeled = io.read_labeled_dataset(request.labels, source, request.cluster_column, context)
    problem = create_problem(labeled.dataset, parameters, files, source.options, context)
    result = evaluate_labels(problem, labeled.labels, labeled.cluster_names, context)
    return write_outputs(result, outputs, context)

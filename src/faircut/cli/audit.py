"""``faircut audit``."""

from functools import partial
from typing import Annotated

import typer

from faircut.cli import options
from faircut.cli.cluster_options import ConstraintFileOptions, ConstraintParameters
from faircut.cli.flattening import flatten_options
from faircut.cli.input_options import DialectOptions, GraphOptions, NodeOptions
from faircut.cli.invocation import ExitStatus, open_invocation
from faircut.core.parameters import ClusterParameters
from faircut.service.requests import AuditRequest


@flatten_options
def run_audit_command(
    labels: Annotated[
        str, typer.Argument(metavar="LABELS", help="A table with each node's id and cluster.")
    ],
    *,
    cluster_column: Annotated[
        str | None, options.define_column("--cluster", "The labels, if not in 'cluster'.")
    ] = None,
    edges: Annotated[
        str | None, options.define_file("--edges", help="The network, to evaluate the cut.")
    ] = None,
    nodes: NodeOptions,
    min_balance: Annotated[
        float | None, options.define_balance("The required balance, such as 0.8.")
    ] = None,
    constraints: ConstraintParameters,
    files: ConstraintFileOptions,
    report: options.Report = None,
    graph: GraphOptions,
    dialect: DialectOptions,
    as_json: options.Json = False,
) -> None:
    """Check any clustering against the rules that you state.

    Exits with status 3 if one is not met.

    \b
    Example:
      faircut audit labels.csv --nodes nodes.csv --group gender --min-balance 0.8
    """
    with open_invocation(as_json) as invocation:
        from faircut.cli.summary import format_summary
        from faircut.service.audit import run_audit

        request = AuditRequest(
            labels=labels,
            cluster_column=cluster_column,
            source=graph.create_source(edges, nodes, dialect),
            parameters=ClusterParameters("auto", min_balance=min_balance, **vars(constraints)),
            constraint_files=files.create_files(),
            report=report,
        )
        result = run_audit(request, invocation.context)
        format_text = partial(format_summary, dataset=result.problem.dataset, is_audit=True)
        invocation.print_result(result.summary, format_text)
    if not result.summary.is_met:
        raise typer.Exit(ExitStatus.CONSTRAINT_NOT_MET)

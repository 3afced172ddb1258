"""``faircut graph`` and ``faircut table``."""

from typing import Annotated

import typer

from faircut.cli import options
from faircut.cli.cluster_options import ClusterOptions
from faircut.cli.flattening import flatten_options
from faircut.cli.input_options import (
    DialectOptions,
    FeatureOptions,
    GraphOptions,
    NodeOptions,
    SimilarityOptions,
)
from faircut.cli.invocation import ExitStatus, Invocation, open_invocation
from faircut.service.requests import ClusterRequest, GraphRequest, TableRequest


@flatten_options
def run_graph_command(
    edges: Annotated[
        str | None,
        typer.Argument(
            metavar="EDGES",
            help="An edge list, a survey, a matrix or a graph file. Omit it for a roster.",
        ),
    ] = None,
    *,
    nodes: NodeOptions,
    clustering: ClusterOptions,
    graph: GraphOptions,
    dialect: DialectOptions,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Keep Parquet edges on this Dask cluster's workers."),
    ] = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Cluster a network, or form classes and teams.

    \b
    Examples:
      faircut graph edges.csv --nodes nodes.csv --group gender -k 5 -o labels.csv
      faircut graph --nodes roster.xlsx --group gender --sizes A=30,B=28-30 -o teams.xlsx
    """
    with open_invocation(as_json, jobs) as invocation:
        source = graph.create_source(edges, nodes, dialect)
        fields = clustering.create_request_fields()
        _run_request(GraphRequest(source=source, scheduler=scheduler, **fields), invocation)


@flatten_options
def run_table_command(
    path: Annotated[
        str, typer.Argument(metavar="TABLE", help="A CSV, Excel, Parquet or .npy file.")
    ],
    *,
    nodes: NodeOptions,
    clustering: ClusterOptions,
    model: Annotated[
        str | None, options.define_file("--save-model", help="Save a model for faircut predict.")
    ] = None,
    features: FeatureOptions,
    similarity: SimilarityOptions,
    header: options.Header = None,
    dialect: DialectOptions,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Cluster the rows of a table.

    \b
    Example:
      faircut table people.xlsx --group sex --id name -k 5 -o labels.csv
    """
    with open_invocation(as_json, jobs) as invocation:
        source = features.create_source(path, header, nodes, dialect)
        fields = clustering.create_request_fields(model)
        _run_request(TableRequest(source=source, **vars(similarity), **fields), invocation)


def _run_request(request: ClusterRequest, invocation: Invocation) -> None:
    from faircut.cli.summary import format_summary
    from faircut.service.clustering import run_clustering

    result = run_clustering(request, invocation.context)
    summary, problem = result.summary, result.problem
    invocation.print_result(summary, lambda _: format_summary(summary, problem.dataset))
    # In an undirected graph, --keep-a-neighbour is an objective and not a constraint.
    soft_limits = () if problem.parameters.directed else ("choice",)
    if any(not check.met and check.limit not in soft_limits for check in summary.checks):
        raise typer.Exit(ExitStatus.CONSTRAINT_NOT_MET)
    if summary.method and not summary.method.converged:
        raise typer.Exit(ExitStatus.NOT_CONVERGED)

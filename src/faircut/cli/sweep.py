"""``faircut sweep``."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from faircut.cli import options
from faircut.cli.cluster_options import (
    ConstraintFileOptions,
    ConstraintParameters,
    MethodParameters,
)
from faircut.cli.flattening import flatten_options
from faircut.cli.input_options import (
    DialectOptions,
    FeatureOptions,
    GraphOptions,
    NodeOptions,
    SimilarityOptions,
)
from faircut.cli.invocation import open_invocation
from faircut.cli.options import EdgeOptions, define_choice, define_count, define_file
from faircut.cli.parsers import parse_balances, parse_cluster_counts
from faircut.cli.terminal import escape_text, format_table
from faircut.core.errors import InputError
from faircut.core.formatting import format_count
from faircut.core.parameters import ClusterParameters
from faircut.core.validation import validate_choice
from faircut.service.requests import DEFAULT_SEED_COUNT, GraphRequest, SweepRequest, TableRequest

if TYPE_CHECKING:
    from faircut.service.sweep import SweepSummary

INPUT_TYPES = ("graph", "table")


@flatten_options
def run_sweep_command(
    path: Annotated[str, Argument(metavar="FILE", help="A table, or the edges of a network.")],
    *,
    cluster_counts: Annotated[
        Any,
        Option(
            "-k",
            "--clusters",
            parser=parse_cluster_counts,
            metavar="LIST",
            help="The numbers of clusters, such as 3-10 or 4,6,8.",
        ),
    ],
    min_balances: Annotated[
        Any,
        Option(
            "--min-balance",
            parser=parse_balances,
            metavar="LIST",
            help="The bounds, such as 0.7,0.8,0.9. 'none' means no bound.",
        ),
    ] = str(ClusterParameters.min_balance),
    seed_count: Annotated[
        int, define_count("--seeds", "The number of seeds for the stability, from --seed up.")
    ] = DEFAULT_SEED_COUNT,
    table: Annotated[
        str | None, define_file("-o", "--output", help="The table: .csv, .tsv, .xlsx or .parquet.")
    ] = None,
    plot: Annotated[
        str | None, define_file("--plot", help="Quality against balance: .png, .svg or .pdf.")
    ] = None,
    input_type: Annotated[
        str | None, define_choice("--input-type", INPUT_TYPES, "What FILE is, if unclear")
    ] = None,
    nodes: NodeOptions,
    constraints: ConstraintParameters,
    files: ConstraintFileOptions,
    method: MethodParameters,
    features: FeatureOptions,
    similarity: SimilarityOptions,
    graph: GraphOptions,
    dialect: DialectOptions,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Compare numbers of clusters and bounds on the balance, in one run.

    \b
    Example:
      faircut sweep people.csv --group sex -k 3-10 --min-balance 0.7,0.8,0.9 --plot sweep.png
    """
    with open_invocation(as_json, jobs) as invocation:
        from faircut.service.sweep import is_graph_input, run_sweep

        header = graph.edge_options.header
        has_graph_options = graph != GraphOptions(edge_options=EdgeOptions(header=header))
        has_table_options = (features, similarity) != (FeatureOptions(), SimilarityOptions())
        if input_type:
            validate_choice("--input-type", input_type, INPUT_TYPES)
            is_graph = input_type == "graph"
        elif has_graph_options or has_table_options:
            is_graph = has_graph_options
        else:
            is_graph = is_graph_input(
                path, nodes.nodes, dialect.create_options(), invocation.context
            )
        if has_table_options if is_graph else has_graph_options:
            raise InputError("Options for a table cannot be combined with options for a graph.")

        parameters = ClusterParameters(cluster_counts[0], **vars(constraints), **vars(method))
        fields: dict[str, Any] = {
            "parameters": parameters,
            "constraint_files": files.create_files(),
        }
        request = SweepRequest(
            request=GraphRequest(source=graph.create_source(path, nodes, dialect), **fields)
            if is_graph
            else TableRequest(
                source=features.create_source(path, header, nodes, dialect),
                **vars(similarity),
                **fields,
            ),
            cluster_counts=cluster_counts,
            min_balances=min_balances,
            seed_count=seed_count,
            table=table,
            plot=plot,
        )
        invocation.print_result(run_sweep(request, invocation.context), _format_sweep)


def _format_sweep(summary: SweepSummary) -> str:
    from faircut.report.formatting import tabulate_sweep

    sections = [
        escape_text(summary.description),
        format_table(tabulate_sweep(summary.points, summary.measure)),
    ]
    if len(summary.seeds) > 1:
        sections.append(
            f"Figures are for seed {summary.seeds[0]}.\nStability is the mean adjusted Rand index "
            f"between {format_count(len(summary.seeds), 'seed')}; 1 means identical clusters."
        )
    if paths := [path for path in (summary.output, summary.plot) if path]:
        sections.append(f"Wrote {escape_text(' and '.join(paths))}.")
    return "\n\n".join(sections)

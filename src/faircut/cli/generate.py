"""``faircut generate``."""

import shlex
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from faircut.cli import options
from faircut.cli.invocation import open_invocation
from faircut.cli.parsers import parse_numbers
from faircut.service.requests import DEFAULT_SEED, GenerateRequest

if TYPE_CHECKING:
    from faircut.service.generation import GenerateSummary


def _define_numbers(help: str, metavar: str = "LIST") -> Any:
    return Option(parser=parse_numbers, metavar=metavar, help=help)


def run_generate_command(
    edges: Annotated[
        str, Argument(metavar="EDGES", help="Where to write the edges: .csv, .tsv or .parquet.")
    ],
    nodes: Annotated[
        str,
        options.define_file("--nodes", help="Where to write each node's id, group and cluster."),
    ],
    cluster_count: options.Clusters,
    node_count: Annotated[
        int, Option("-n", "--size", min=1, metavar="N", help="The number of nodes.")
    ] = 1000,
    group_count: Annotated[int, options.define_count("--groups", "The number of groups.")] = 2,
    probabilities: Annotated[
        Any,
        _define_numbers(
            "The probability of an edge between nodes that share cluster and group, only the "
            "group, only the cluster, or neither.",
            "A,B,C,D",
        ),
    ] = "0.4,0.3,0.2,0.1",
    mean_degree: Annotated[
        float | None,
        Option("--degree", metavar="X", help="Scale the probabilities to this mean degree."),
    ] = None,
    cluster_shares: Annotated[Any, _define_numbers("Relative sizes, such as 70,15,15.")] = None,
    group_shares: Annotated[Any, _define_numbers("Relative sizes, such as 60,40.")] = None,
    seed: options.Seed = DEFAULT_SEED,
    force: Annotated[
        bool, Option("--force", help="Replace existing files whose content differs.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Write a random network with planted fair clusters.

    \b
    Example:
      faircut generate edges.csv --nodes nodes.csv -n 2000 -k 4 --groups 2
    """
    with open_invocation(as_json) as invocation:
        from faircut.service.generation import run_generation

        request = GenerateRequest(
            edges=edges,
            nodes=nodes,
            node_count=node_count,
            cluster_count=cluster_count,
            group_count=group_count,
            probabilities=probabilities,
            mean_degree=mean_degree,
            cluster_shares=cluster_shares,
            group_shares=group_shares,
            seed=seed,
            force=force,
        )
        invocation.print_result(run_generation(request, invocation.context), _format_generation)


def _format_generation(summary: GenerateSummary) -> str:
    edge_file, node_file = summary.edge_file, summary.node_file
    return (
        f"Wrote {summary.edges:,} edges to {edge_file} and {summary.nodes:,} nodes to {node_file}."
        "\nThe planted clusters are in the column 'cluster'. To recover them:\n"
        f"  faircut graph {shlex.quote(edge_file)} --nodes {shlex.quote(node_file)} "
        f"--group group -k {summary.clusters} -o labels.csv"
    )

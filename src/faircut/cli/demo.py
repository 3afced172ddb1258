"""``faircut demo``."""

from typing import TYPE_CHECKING

from faircut.cli import options
from faircut.cli.invocation import open_invocation
from faircut.cli.terminal import format_table
from faircut.service.requests import DEFAULT_SEED

if TYPE_CHECKING:
    from faircut.service.demo import DemoSummary


def run_demo_command(
    seed: options.Seed = DEFAULT_SEED, jobs: options.Jobs = None, as_json: options.Json = False
) -> None:
    """Show plain beside fair clustering on a random network."""
    with open_invocation(as_json, jobs) as invocation:
        from faircut.service.demo import run_demo

        invocation.print_result(run_demo(seed, invocation.context), _format_demo)


def _format_demo(demo: DemoSummary) -> str:
    from faircut.report.formatting import tabulate_shares

    results, clusters = {"Plain": demo.plain, "Fair": demo.fair}, demo.fair.clusters
    sections = [
        f"A random network of {demo.nodes:,} people and {demo.edges:,} edges, with "
        f"{len(clusters.names)} planted communities.\nEach community has the same shares of "
        f"{len(clusters.attributes[0].groups)} groups, but edges within a group are likelier."
    ]
    for name, result in results.items():
        shares = format_table(tabulate_shares(result.clusters, result.clusters.attributes[0]))
        sections.append(f"{name} spectral clustering\n{shares}")
    measures = [
        ["", *results],
        ["balance (1 is perfect)", *(f"{each.clusters.balance:.3f}" for each in results.values())],
        ["outside their community", *(f"{each.misplaced:.1%}" for each in results.values())],
    ]
    example = "faircut graph edges.csv --nodes nodes.csv --group COLUMN -k 5 -o labels.csv"
    return "\n\n".join([*sections, format_table(measures), f"On your own data:\n  {example}"])

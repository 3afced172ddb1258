"""Groups of options that describe the constraints and the method."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from faircut.cli import options
from faircut.cli.options import define_balance, define_choice, define_count, define_file
from faircut.cli.parsers import parse_cluster_count, parse_sizes
from faircut.core import parameters
from faircut.core.errors import InputError
from faircut.core.parameters import ClusterParameters
from faircut.service.requests import DEFAULT_SEED, ConstraintFiles, Outputs


@dataclass(frozen=True, kw_only=True)
class ConstraintParameters:
    """The fields of ``ClusterParameters`` that an audit can check, except ``min_balance``."""

    balance_combinations: Annotated[
        bool, Option("--combine-groups", help="Also balance the attributes' combinations.")
    ] = False
    max_mean_difference: Annotated[
        float,
        Option(metavar="X", help="The tolerance of --balance-mean, in standard deviations."),
    ] = ClusterParameters.max_mean_difference
    cluster_sizes: Annotated[
        Any,
        Option(
            "--sizes",
            parser=parse_sizes,
            metavar="LIST",
            help="Each cluster's name and size, such as 7A=32,7B=28-30.",
        ),
    ] = None
    min_cluster_size: Annotated[
        int | None, define_count("--min-size", "The minimum size of a cluster.")
    ] = None
    max_cluster_size: Annotated[
        int | None, define_count("--max-size", "The maximum size of a cluster.")
    ] = None
    equal_sizes: Annotated[bool, Option("--equal-sizes", help="Sizes differ by at most one.")] = (
        False
    )
    keep_a_neighbour: Annotated[
        bool,
        Option(
            "--keep-a-neighbour", help="Keep everyone with a neighbour, or one of their choices."
        ),
    ] = False
    max_moves: Annotated[
        int | None,
        define_count("--max-moves", "The maximum number of changed initial labels.", minimum=0),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ConstraintFileOptions:
    """The fields of ``ConstraintFiles``."""

    initial_labels: Annotated[
        str | None, define_file("--initial-labels", help="Earlier labels, to change few of.")
    ] = None
    pins: Annotated[
        str | None, define_file("--pin-file", help="Ids with their required clusters.")
    ] = None
    together: Annotated[
        str | None, define_file("--together", help="Pairs of ids that must share a cluster.")
    ] = None
    apart: Annotated[
        str | None, define_file("--apart", help="Pairs of ids that must not share a cluster.")
    ] = None

    def create_files(self) -> ConstraintFiles:
        return ConstraintFiles(**vars(self))


@dataclass(frozen=True, kw_only=True)
class MethodParameters:
    """The fields of ``ClusterParameters`` that select the method."""

    objective: Annotated[
        str, define_choice("--objective", parameters.OBJECTIVES, "What to optimize")
    ] = ClusterParameters.objective
    resolution: Annotated[
        float, Option(metavar="X", help="For modularity: above 1 gives smaller clusters.")
    ] = ClusterParameters.resolution
    preset: Annotated[str, define_choice("--preset", parameters.PRESETS, "Speed or quality")] = (
        ClusterParameters.preset
    )
    laplacian: Annotated[
        str, define_choice("--laplacian", parameters.LAPLACIANS, "The Laplacian")
    ] = ClusterParameters.laplacian
    eigen_solver: Annotated[
        str, define_choice("--solver", parameters.SOLVERS, "The eigensolver")
    ] = ClusterParameters.eigen_solver
    device: Annotated[str, define_choice("--device", parameters.DEVICES, "Where to compute")] = (
        ClusterParameters.device
    )
    random_state: options.Seed = DEFAULT_SEED


@dataclass(frozen=True, kw_only=True)
class ClusterOptions:
    """The options that ``faircut graph`` and ``faircut table`` share, other than the input's."""

    n_clusters: Annotated[
        Any,
        Option(
            "-k",
            "--clusters",
            parser=parse_cluster_count,
            metavar="K",
            help="The number of clusters, or 'auto'. Optional with --sizes or --initial-labels.",
        ),
    ] = None
    output: Annotated[
        str | None,
        define_file(
            "-o",
            "--output",
            help="The labels: .csv, .tsv, .xlsx, .parquet; for a graph also .graphml or .gexf.",
        ),
    ] = None
    append_columns: options.AppendColumns = False
    report: options.Report = None
    compare: Annotated[
        bool, Option("--compare", help="Show the price of fairness: plain beside fair.")
    ] = False
    min_balance: Annotated[
        float | None, define_balance("The balance to guarantee, up to 1, or 'none'.")
    ] = ClusterParameters.min_balance
    constraints: ConstraintParameters
    files: ConstraintFileOptions
    method: MethodParameters

    def create_request_fields(self, model: str | None = None) -> dict[str, Any]:
        """Return the fields that ``GraphRequest`` and ``TableRequest`` share."""
        is_implied = self.constraints.cluster_sizes is not None or self.files.initial_labels
        if self.n_clusters is None and not is_implied:
            raise InputError("Give the number of clusters with -k, or their sizes with --sizes.")
        return {
            "parameters": ClusterParameters(
                n_clusters=self.n_clusters or "auto",
                min_balance=self.min_balance,
                **vars(self.constraints),
                **vars(self.method),
            ),
            "constraint_files": self.files.create_files(),
            "compare": self.compare,
            "outputs": Outputs(
                labels=self.output,
                append_columns=self.append_columns,
                report=self.report,
                model=model,
            ),
        }

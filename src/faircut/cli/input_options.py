"""Groups of options that describe the input files."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from faircut.cli import options
from faircut.cli.options import define_choice, define_column, define_count, define_file
from faircut.io.sources import EdgeColumns, GraphSource, NodeColumns, ReadOptions, TableSource
from faircut.service.requests import TABLE_AFFINITIES, TableRequest


@dataclass(frozen=True, kw_only=True)
class DialectOptions:
    """The fields of ``io.ReadOptions``."""

    encoding: Annotated[
        str | None, Option("--encoding", metavar="NAME", help="The text encoding, such as cp1250.")
    ] = None
    delimiter: Annotated[
        str | None, Option("--delimiter", metavar="CHAR", help="The cell delimiter, or 'tab'.")
    ] = None
    decimal: Annotated[
        str | None, Option("--decimal", metavar="CHAR", help="The decimal separator: '.' or ','.")
    ] = None
    skip_rows: Annotated[
        int | None, define_count("--skip-rows", "The number of rows above the header.", minimum=0)
    ] = None

    def create_options(self) -> ReadOptions:
        return ReadOptions(**vars(self))


@dataclass(frozen=True, kw_only=True)
class NodeOptions:
    """The node file and its columns."""

    nodes: Annotated[
        str | None, define_file("--nodes", help="A table with each node's id and attributes.")
    ] = None
    groups: options.Groups = None
    id_column: options.IdColumn = None
    covariates: Annotated[
        list[str] | None,
        define_column(
            "--balance-mean", "A number whose mean every cluster must share. Repeatable."
        ),
    ] = None
    pin: Annotated[
        str | None, define_column("--pin", "The required cluster, or empty for any.")
    ] = None
    sample_weight: Annotated[
        str | None, define_column("--sample-weight", "Weights that sizes and balance count.")
    ] = None

    def create_columns(self) -> NodeColumns:
        return NodeColumns(
            id=self.id_column,
            groups=tuple(self.groups or ()),
            pin=self.pin,
            covariates=tuple(self.covariates or ()),
            sample_weight=self.sample_weight,
        )


@dataclass(frozen=True, kw_only=True)
class GraphOptions:
    """How to read the edges."""

    directed: Annotated[
        bool, Option("--directed", help="Each edge is a choice that its source made.")
    ] = False
    choices: Annotated[
        list[str] | None,
        define_column("--choice", "A column that names another person. Repeat for several."),
    ] = None
    edge_options: options.EdgeOptions

    def create_source(
        self, edges: str | None, nodes: NodeOptions, dialect: DialectOptions
    ) -> GraphSource:
        node_file = nodes.nodes
        if edges is None and self.choices:  # a roster that holds its own choices
            edges, node_file = node_file, None
        return GraphSource(
            edges=edges,
            nodes=node_file,
            columns=nodes.create_columns(),
            edge_columns=EdgeColumns(**vars(self.edge_options), choices=tuple(self.choices or ())),
            directed=self.directed,
            options=dialect.create_options(),
        )


@dataclass(frozen=True, kw_only=True)
class FeatureOptions:
    """How to read the columns of a table."""

    ignore: Annotated[
        list[str] | None, define_column("--ignore", "A column that is not a feature. Repeatable.")
    ] = None
    categorical: Annotated[
        list[str] | None, define_column("--categorical", "A column of category codes. Repeatable.")
    ] = None
    missing: Annotated[
        list[str] | None,
        Option("--missing", metavar="TEXT", help="Another marker of a missing number."),
    ] = None

    def create_source(
        self, path: str, header: bool | None, nodes: NodeOptions, dialect: DialectOptions
    ) -> TableSource:
        return TableSource(
            path=path,
            nodes=nodes.nodes,
            columns=nodes.create_columns(),
            ignore=tuple(self.ignore or ()),
            categorical=tuple(self.categorical or ()),
            missing=tuple(self.missing or ()),
            header=header,
            options=dialect.create_options(),
        )


@dataclass(frozen=True, kw_only=True)
class SimilarityOptions:
    """The fields of ``TableRequest`` that define the similarity of rows."""

    scale: Annotated[
        str | None,
        define_choice("--scale", ("standard", "none"), "The scaling of numeric columns"),
    ] = None
    metric: Annotated[
        str, define_choice("--metric", ("euclidean", "cosine"), "The distance of rows")
    ] = TableRequest.metric
    affinity: Annotated[
        str, define_choice("--affinity", TABLE_AFFINITIES, "How rows are connected")
    ] = TableRequest.affinity
    n_neighbors: Annotated[
        int | None, define_count("--neighbors", "The number of neighbors of each row.")
    ] = None

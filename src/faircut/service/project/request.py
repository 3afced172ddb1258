"""Translate a project's settings into the request that the command would build."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from faircut import io
from faircut.core.errors import InputError
from faircut.core.parameters import ClusterParameters
from faircut.service.project.document import FileReference, Settings, Table, TableRole
from faircut.service.project.preview import create_read_options
from faircut.service.requests import ClusterRequest, ConstraintFiles, GraphRequest, TableRequest

type FileLocator = Callable[[FileReference], object]


def format_table_path(table: Table, locate_file: FileLocator) -> str:
    return (
        f"{locate_file(table.file)}::{table.sheet}" if table.sheet else str(locate_file(table.file))
    )


def remove_pin_column(request: ClusterRequest) -> ClusterRequest:
    source: Any = replace(request.source, columns=replace(request.source.columns, pin=None))
    return replace(request, source=source)


@dataclass(frozen=True)
class RequestBuilder:
    """``locate_file`` returns a stored file's path: absolute for a run, its name for display."""

    settings: Settings
    locate_file: FileLocator

    def build_input_request(self) -> ClusterRequest:
        """Return a request for the files alone, which no invalid rule can fail."""
        parameters = ClusterParameters(1, equal_sizes=True)  # a roster needs at least one rule
        return self._build_cluster_request(parameters, self._find_constraint_files())

    def build_request(self, generated: dict[str, str], cluster_count: int = 0) -> ClusterRequest:
        """Return the request for a run.

        ``generated`` has paths for fields of `ConstraintFiles`, which replace the user's files.
        ``cluster_count`` is that of the board. With locks, it replaces an automatic count.
        """
        files = replace(self._find_constraint_files(), **generated)
        parameters = self._create_parameters(files)
        if files.pins and cluster_count and parameters.has_free_cluster_count:
            parameters = replace(parameters, n_clusters=cluster_count)
        request = replace(
            self._build_cluster_request(parameters, files), compare=self.settings.method.compare
        )
        # The generated file includes the pins of the column that the user has not released.
        return remove_pin_column(request) if files.pins else request

    def _build_cluster_request(
        self, parameters: ClusterParameters, files: ConstraintFiles
    ) -> ClusterRequest:
        method = self.settings.method
        if self.settings.kind != "table":
            source = self._create_graph_source()
            return GraphRequest(source=source, parameters=parameters, constraint_files=files)
        return TableRequest(
            source=self._create_table_source(),
            parameters=parameters,
            constraint_files=files,
            affinity=method.affinity,
            n_neighbors=method.neighbor_count,
            metric=method.metric,
            scale=method.scale,
        )

    def _find_path(self, role: TableRole) -> str | None:
        table = self.settings.find_table(role)
        return format_table_path(table, self.locate_file) if table else None

    def _find_constraint_files(self) -> ConstraintFiles:
        return ConstraintFiles(
            together=self._find_path("together"),
            apart=self._find_path("apart"),
            initial_labels=self._find_path("initial_labels"),
        )

    def _create_node_columns(self) -> io.NodeColumns:
        table = self.settings.find_table("nodes") or self.settings.find_table("edges")
        if table is None:
            return io.NodeColumns()
        return io.NodeColumns(
            id=table.find_column("id"),
            groups=table.find_columns("group"),
            pin=table.find_column("pin"),
            covariates=table.find_columns("covariate"),
            sample_weight=table.find_column("sample_weight"),
        )

    def _create_table_source(self) -> io.TableSource:
        table, vectors = self.settings.find_table("nodes"), self._find_path("vectors")
        path = vectors or self._find_path("nodes")
        if self.settings.find_table("edges"):
            raise InputError("Segments use no links. Set the sheet of links to “Not used”.")
        if path is None:
            raise InputError("Choose the file or sheet that has the rows to group.")
        source = io.TableSource(
            path=path,
            columns=self._create_node_columns(),
            missing=self.settings.reading.missing,
            options=create_read_options(self.settings.reading),
        )
        if vectors or table is None:
            return replace(source, nodes=self._find_path("nodes"))
        return replace(
            source,
            ignore=table.find_columns("ignore", "name"),
            categorical=table.find_columns("category"),
            header=table.header,
        )

    def _create_graph_source(self) -> io.GraphSource:
        nodes, edges = self.settings.find_table("nodes"), self.settings.find_table("edges")
        reading = self.settings.reading
        if self.settings.find_table("vectors"):
            raise InputError("Only segments use vectors. Set that file to “Not used”.")
        if not (nodes or edges):
            raise InputError("Choose the file or sheet that lists the people or their links.")
        source = io.GraphSource(
            edges=self._find_path("edges"),
            nodes=self._find_path("nodes"),
            columns=self._create_node_columns(),
            options=create_read_options(reading),
        )
        if nodes and (choices := nodes.find_columns("choice")):
            if edges:
                raise InputError("Use either the columns of choices or the sheet of links.")
            edge_columns = io.EdgeColumns(choices=choices)
            return replace(source, edges=source.nodes, nodes=None, edge_columns=edge_columns)
        if edges is None:
            return source
        weight = edges.find_column("weight")
        edge_columns = io.EdgeColumns(
            source=edges.find_column("source"),
            target=edges.find_column("target"),
            weight=None if reading.unweighted else weight,
            # The reader would use a column called "weight" even though the user has ignored it.
            unweighted=reading.unweighted
            or (not weight and "weight" in map(io.normalize_name, edges.columns)),
            header=edges.header,
            choices=edges.find_columns("choice"),
        )
        return replace(source, edge_columns=edge_columns, directed=reading.directed)

    def _create_parameters(self, files: ConstraintFiles) -> ClusterParameters:
        """Omit the rules that the page hides, because the service rejects unused parameters."""
        rules, method, columns = (
            self.settings.rules,
            self.settings.method,
            self._create_node_columns(),
        )
        has_edges = self.settings.kind == "table" or self._create_graph_source().edges is not None
        parameters = ClusterParameters(
            n_clusters=rules.cluster_count,
            objective=method.objective,
            resolution=method.resolution,
            preset=method.preset,
            laplacian=method.laplacian,
            min_balance=rules.min_balance,
            balance_combinations=rules.combine_groups and len(columns.groups) > 1,
            keep_a_neighbour=rules.keep_a_neighbour and has_edges,
            max_moves=rules.max_moves if files.initial_labels else None,
            eigen_solver=method.solver,
            device=method.device,
            random_state=method.seed,
        )
        if columns.covariates:
            parameters = replace(parameters, max_mean_difference=rules.max_mean_difference)
        if not rules.named_clusters:
            return replace(
                parameters,
                equal_sizes=rules.equal_sizes,
                min_cluster_size=rules.min_size,
                max_cluster_size=rules.max_size,
            )
        sizes = {each.name: (each.min_size, each.max_size) for each in rules.named_clusters}
        if len(sizes) < len(rules.named_clusters):
            raise InputError("Two groups have the same name.")
        return replace(parameters, n_clusters=len(sizes), cluster_sizes=dict(sizes))

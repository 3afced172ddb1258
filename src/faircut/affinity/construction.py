"""Construction of a table's affinity graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from faircut.affinity.disconnecting_columns import classify_columns
from faircut.affinity.neighbors import (
    NeighborConnector,
    SearchCache,
    build_neighbor_graph,
    get_neighbor_count,
)
from faircut.affinity.pairwise import build_kernel_graph, validate_row_count
from faircut.affinity.parameters import AffinityParameters
from faircut.affinity.points import Points
from faircut.affinity.search import is_search_exact
from faircut.affinity.space import SAMPLE_ROW_COUNT, FeatureSpace, Matrix
from faircut.backends.selection import create_device
from faircut.core.errors import InputError
from faircut.graph.structure import Graph
from faircut.runtime.context import RunContext
from faircut.runtime.memory import require_memory

# Per coordinate: the points and their index. Per edge: search results and both directions.
BYTES_PER_COORDINATE, BYTES_PER_EDGE = 8, 32


@dataclass(frozen=True)
class AffinityState:
    """How the rows of a table were connected.

    Attributes
    ----------
    affinity : str
    points : Points
    neighbor_count : int
        The number of neighbors of each row in the graph, and of a new row in prediction.
    gamma : float or None
    search_method : {"exact", "approximate"}
    """

    affinity: str
    points: Points
    neighbor_count: int
    gamma: float | None
    search_method: str

    def to_dict(self) -> dict[str, Any]:
        fields = {"distinct_rows": len(self.points), "affinity": self.affinity}
        if self.affinity != "nearest_neighbors":
            return fields | {"gamma": self.gamma}
        return fields | {"neighbors": self.neighbor_count, "search": self.search_method}

    def describe(self) -> str:
        if self.affinity != "nearest_neighbors":
            gamma = f", with gamma {self.gamma:.3g}" if self.gamma else ""
            return f"Connected every pair of rows by the {self.affinity} kernel{gamma}."
        duplicate_count = self.points.row_count - len(self.points)
        duplicates = f" Rows with duplicate features: {duplicate_count:,}." * (duplicate_count > 0)
        return (
            f"Connected each row to up to {self.neighbor_count} neighbors, by an "
            f"{self.search_method} search.{duplicates}"
        )


class AffinityBuilder:
    """Builds graphs of a finite matrix's rows, and keeps the work that they share.

    No graph depends on a seed or on the thread count.
    """

    def __init__(self, matrix: Matrix, parameters: AffinityParameters, context: RunContext) -> None:
        if parameters.name != "nearest_neighbors":
            validate_row_count(matrix.shape[0], parameters.name)
        self.matrix, self.parameters, self.context = matrix, parameters, context
        self.space = FeatureSpace.from_matrix(matrix, parameters.metric, context)
        self.coordinates = self.space.transform(matrix)
        self._searches: SearchCache = {}

    @cached_property
    def points(self) -> Points:
        return Points.from_rows(self.space, self.coordinates)

    def validate_variation(self) -> None:
        head = self.coordinates[:100]
        if (head == head[0]).all() and len(self.points) == 1:
            raise InputError("All rows are the same, so there is nothing to cluster by.")

    def supports_density_weighting(self) -> bool:
        """Return whether the graph is the default one, and no column is discrete."""
        sample = self.coordinates[:: 1 + len(self.coordinates) // SAMPLE_ROW_COUNT]
        is_default = (self.parameters.name, self.parameters.n_neighbors) == (
            "nearest_neighbors",
            None,
        )
        return is_default and not classify_columns(sample)[1].any()

    def build_graph(
        self, n_clusters: int | str, is_density_weighted: bool = False, device: str = "cpu"
    ) -> tuple[Graph, AffinityState]:
        self.validate_variation()
        parameters, points, context = self.parameters, self.points, self.context
        neighbor_count = get_neighbor_count(len(points), parameters.n_neighbors)
        edge_count = points.row_count * neighbor_count
        require_memory(
            BYTES_PER_COORDINATE * points.coordinates.size + BYTES_PER_EDGE * edge_count,
            f"Building the affinity graph of {points.row_count:,} rows",
            "Use a machine with more memory, objective='inertia', or a smaller n_neighbors.",
        )
        context.report_progress("Building the affinity graph")
        if parameters.name == "nearest_neighbors":
            cluster_count = None if isinstance(n_clusters, str) else n_clusters
            connector = NeighborConnector(
                cluster_count,
                create_device(device, context),
                parameters.n_neighbors,
                self._searches,
            )
            graph = build_neighbor_graph(points, connector, is_density_weighted)
        else:
            graph = build_kernel_graph(self.matrix, points, parameters, context)
        method = "exact" if is_search_exact(points.coordinates, device) else "approximate"
        return graph, AffinityState(
            parameters.name, points, neighbor_count, parameters.gamma, method
        )

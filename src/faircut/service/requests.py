"""JSON-serializable descriptions of jobs. The command and the web page build the same ones."""

from dataclasses import dataclass

from faircut.core.parameters import ClusterParameters
from faircut.io.sources import GraphSource, TableSource

DEFAULT_SEED = 0
DEFAULT_SEED_COUNT = 3
TABLE_AFFINITIES = ("nearest_neighbors", "rbf")


@dataclass(frozen=True, kw_only=True)
class ConstraintFiles:
    """Paths of tables of id pairs (``together``, ``apart``), or of ids and clusters.

    ``pins`` overrides the source's pin column for the ids that it lists.
    """

    together: str | None = None
    apart: str | None = None
    pins: str | None = None
    initial_labels: str | None = None

    @property
    def paths(self) -> list[str]:
        return [path for path in vars(self).values() if path]


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """Paths to write. ``append_columns`` adds the input's own columns to ``labels``."""

    labels: str | None = None
    append_columns: bool = False
    report: str | None = None
    model: str | None = None


@dataclass(frozen=True, kw_only=True)
class _ClusterRequest:
    parameters: ClusterParameters
    constraint_files: ConstraintFiles = ConstraintFiles()
    compare: bool = False
    outputs: Outputs = Outputs()


@dataclass(frozen=True, kw_only=True)
class GraphRequest(_ClusterRequest):
    """Cluster a graph or a roster. ``compare`` also clusters it without constraints.

    ``scheduler`` is the address of a Dask cluster whose workers hold the edges.
    """

    source: GraphSource
    scheduler: str | None = None


@dataclass(frozen=True, kw_only=True)
class TableRequest(_ClusterRequest):
    """Cluster the rows of a table. ``compare`` also clusters it without constraints.

    ``scale`` defaults to "none" for the cosine metric and for .npy files, else to "standard".
    """

    source: TableSource
    affinity: str = "nearest_neighbors"
    n_neighbors: int | None = None
    metric: str = "euclidean"
    scale: str | None = None


type ClusterRequest = GraphRequest | TableRequest


@dataclass(frozen=True, kw_only=True)
class SweepRequest[Request: ClusterRequest]:
    """Repeat ``request`` for each cluster count, bound and seed. Its outputs are not written.

    ``table`` and ``plot`` are paths to write.
    """

    request: Request
    cluster_counts: tuple[int, ...]
    min_balances: tuple[float | None, ...]
    seed_count: int = DEFAULT_SEED_COUNT
    table: str | None = None
    plot: str | None = None


@dataclass(frozen=True, kw_only=True)
class AuditRequest:
    """Check the file ``labels`` against the constraints in ``parameters``."""

    labels: str
    cluster_column: str | None = None
    source: GraphSource
    parameters: ClusterParameters
    constraint_files: ConstraintFiles = ConstraintFiles()
    report: str | None = None


@dataclass(frozen=True, kw_only=True)
class PredictRequest:
    """Assign the rows of a table to the clusters of the saved ``model``."""

    model: str
    source: TableSource
    outputs: Outputs = Outputs()


@dataclass(frozen=True, kw_only=True)
class GenerateRequest:
    """Write a graph of the fair block model. ``force`` replaces files of different content."""

    edges: str
    nodes: str
    node_count: int
    cluster_count: int
    group_count: int
    probabilities: tuple[float, ...]
    mean_degree: float | None = None
    cluster_shares: tuple[float, ...] | None = None
    group_shares: tuple[float, ...] | None = None
    seed: int = DEFAULT_SEED
    force: bool = False

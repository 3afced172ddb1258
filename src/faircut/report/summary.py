"""The result of a job as plain data. Field names are the keys of the ``--json`` output."""

from dataclasses import dataclass
from typing import Any

from faircut.metrics.features import Trait


@dataclass(frozen=True)
class CandidateSummary:
    """The evidence for one number of clusters."""

    n_clusters: int
    gap: float
    crispness: float


@dataclass(frozen=True)
class ClusterCountSummary:
    """The automatic selection of the number of clusters."""

    n_clusters: int
    is_clear: bool
    eigenvalues: list[float]
    candidates: list[CandidateSummary]


@dataclass(frozen=True, kw_only=True)
class MethodSummary:
    """How the clusters were computed. Without an embedding, ``laplacian`` is None."""

    objective: str
    objective_reason: str | None
    preset: str
    laplacian: str | None
    solver: str | None
    converged: bool
    eigenvalues: list[float]
    seed: int
    constrained: bool
    choice: ClusterCountSummary | None


@dataclass(frozen=True, kw_only=True)
class AttributeSummary:
    """The distribution of one attribute. ``counts`` has a row per cluster and a column per group.

    With sample weights, ``counts`` and ``totals`` are sums of weights.
    """

    name: str
    groups: list[str]
    totals: list[float]
    unknown: int
    counts: list[list[float]]
    balance: float
    selection_rate_ratio: float
    average_count_ratio: float
    balance_by_cluster: list[float]
    selection_rate_ratio_by_cluster: list[float]


@dataclass(frozen=True)
class MeanSummary:
    """The means of one covariate. A cluster without values has None."""

    name: str
    overall: float
    standard_deviation: float
    mean_by_cluster: list[float | None]


@dataclass(frozen=True, kw_only=True)
class CutSummary:
    """How well the clusters follow the edges.

    ``without_neighbour`` counts the nodes that have edges (in a directed graph: outgoing edges),
    but none within their cluster.
    """

    ratio_cut: float
    normalized_cut: float
    modularity: float
    share_inside: float
    without_neighbour: int
    components_by_cluster: list[int]


@dataclass(frozen=True)
class DispersionSummary:
    """How well the clusters follow a table's features. One cluster has no silhouette."""

    explained_variance: float
    silhouette: float | None


@dataclass(frozen=True, kw_only=True)
class ClusterSummary:
    """The statistics of one labeling. ``balance`` is the minimum over the attributes."""

    names: list[str]
    sizes: list[int]
    weights: list[float] | None
    balance: float | None
    attributes: list[AttributeSummary]
    means: list[MeanSummary]
    cut: CutSummary | None
    dispersion: DispersionSummary | None


@dataclass(frozen=True)
class CheckSummary:
    """One constraint: its parameter, whether it is met, and as text the rule and the result."""

    limit: str
    met: bool
    rule: str
    found: str


@dataclass(frozen=True)
class ChoiceSummary:
    """The directed edges, how many lie within a cluster, and the ids with no such edge."""

    total: int
    met: int
    unmatched: list[str]


@dataclass(frozen=True)
class Move:
    id: str
    initial: str
    cluster: str


@dataclass(frozen=True)
class ChangeSummary:
    """The differences from the initial labels. ``joined`` and ``left`` hold ids."""

    moves: list[Move]
    joined: list[str]
    left: list[str]


@dataclass(frozen=True, kw_only=True)
class Summary:
    """One job. Parts that do not apply are None; ``method`` is None if nothing was fitted."""

    input: dict[str, Any]
    method: MethodSummary | None = None
    clusters: ClusterSummary
    checks: list[CheckSummary]
    choices: ChoiceSummary | None = None
    changes: ChangeSummary | None = None
    segments: list[list[Trait]] | None = None
    plain: ClusterSummary | None = None
    output: str | None = None
    report: str | None = None
    model: str | None = None

    @property
    def is_met(self) -> bool:
        return all(check.met for check in self.checks)

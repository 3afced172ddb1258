"""Parameters of a clustering, validated once for the estimator, the command and the web page."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from faircut.core.errors import InputError
from faircut.core.validation import (
    is_integer,
    validate_choice,
    validate_fraction,
    validate_non_negative_integer,
    validate_positive_integer,
    validate_positive_number,
)

if TYPE_CHECKING:
    import numpy as np

GRAPH_OBJECTIVES = ("auto", "normalized_cut", "modularity", "edge_cut")
OBJECTIVES = (*GRAPH_OBJECTIVES, "inertia", "mixture")
PRESETS = ("fast", "default", "strong")
LAPLACIAN_VARIANTS = ("normalized", "unnormalized", "regularized")
LAPLACIANS = ("auto", *LAPLACIAN_VARIANTS)
SOLVERS = ("auto", "dense", "chebyshev", "multigrid", "fixed-point")
DEVICES = ("cpu", "cuda")

type SizeRange = int | float | tuple[int | float, int | float]
type ClusterSizes = list[SizeRange] | dict[str, SizeRange]


@dataclass(frozen=True)
class ClusterParameters:
    """The data-independent parameters that :class:`faircut.FairSpectralClustering` documents."""

    n_clusters: int | str
    objective: str = "auto"
    resolution: float = 1.0
    preset: str = "default"
    laplacian: str = "auto"
    min_balance: float | None = 0.8
    min_cluster_size: int | None = None
    max_cluster_size: int | None = None
    equal_sizes: bool = False
    cluster_sizes: ClusterSizes | None = None
    balance_combinations: bool = False
    max_mean_difference: float = 0.1
    directed: bool = False
    keep_a_neighbour: bool = False
    max_moves: int | None = None
    eigen_solver: str = "auto"
    eigen_tol: float | None = None
    n_init: int = 10
    n_components: int | None = None
    device: str = "cpu"
    random_state: Any = None

    def __post_init__(self) -> None:
        if not self.has_free_cluster_count:
            validate_positive_integer("n_clusters", self.n_clusters)
        validate_choice("objective", self.objective, OBJECTIVES)
        validate_positive_number("resolution", self.resolution)
        validate_choice("preset", self.preset, PRESETS)
        validate_choice("laplacian", self.laplacian, LAPLACIANS)
        validate_fraction("min_balance", self.min_balance)
        for name in ("min_cluster_size", "max_cluster_size", "n_components"):
            if (value := getattr(self, name)) is not None:
                validate_positive_integer(name, value)
        validate_positive_number("max_mean_difference", self.max_mean_difference)
        if self.max_moves is not None:
            validate_non_negative_integer("max_moves", self.max_moves)
        validate_choice("eigen_solver", self.eigen_solver, SOLVERS)
        validate_fraction("eigen_tol", self.eigen_tol)
        validate_positive_integer("n_init", self.n_init)
        validate_choice("device", self.device, DEVICES)
        if self.resolution != 1 and self.objective not in ("auto", "modularity"):
            raise InputError(
                f"resolution={self.resolution!r} has no effect with objective={self.objective!r}. "
                "Set objective='modularity', or omit resolution."
            )

    @property
    def has_free_cluster_count(self) -> bool:
        return isinstance(self.n_clusters, str) and self.n_clusters == "auto"

    @property
    def has_size_limits(self) -> bool:
        bounds = (self.min_cluster_size, self.max_cluster_size, self.cluster_sizes)
        return self.equal_sizes or any(bound is not None for bound in bounds)

    def create_generator(self) -> np.random.Generator:
        """Return a random generator that no other fit shares."""
        import numpy as np  # deferred: `faircut --help` imports this module

        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        elif isinstance(seed, np.random.Generator):
            seed = seed.integers(2**63)
        elif seed is not None and not (is_integer(seed) and seed >= 0):
            raise InputError(f"random_state must be a non-negative integer; got {seed!r}.")
        return np.random.default_rng(seed)

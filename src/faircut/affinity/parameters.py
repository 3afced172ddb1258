"""Parameters that define the similarity of rows."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from faircut.core.errors import InputError
from faircut.core.validation import (
    validate_choice,
    validate_positive_integer,
    validate_positive_number,
)

KERNELS = ("rbf", "laplacian", "chi2", "cosine", "linear", "poly", "polynomial", "sigmoid")
TABLE_AFFINITIES = ("nearest_neighbors", *KERNELS)
PRECOMPUTED_AFFINITIES = ("precomputed", "precomputed_nearest_neighbors")
METRICS = ("euclidean", "cosine")

_AFFINITIES_BY_PARAMETER = {
    "n_neighbors": (*TABLE_AFFINITIES, "precomputed_nearest_neighbors", "callable"),
    "gamma": ("rbf", "laplacian", "chi2", "poly", "polynomial", "sigmoid"),
    "degree": ("poly", "polynomial"),
    "coef0": ("poly", "polynomial", "sigmoid"),
    "kernel_params": ("callable",),
    "metric": (*TABLE_AFFINITIES, "callable"),
}


@dataclass(frozen=True)
class AffinityParameters:
    """The parameters of :class:`faircut.FairSpectralClustering` that turn ``X`` into a graph.

    A parameter that ``affinity`` would ignore raises InputError.
    """

    affinity: str | Callable[..., float] = "nearest_neighbors"
    n_neighbors: int | None = None
    gamma: float | None = None
    degree: float = 3
    coef0: float = 1
    kernel_params: Mapping[str, Any] | None = None
    metric: str = "euclidean"

    def __post_init__(self) -> None:
        if not callable(self.affinity):
            validate_choice("affinity", self.affinity, TABLE_AFFINITIES + PRECOMPUTED_AFFINITIES)
        validate_choice("metric", self.metric, METRICS)
        if self.n_neighbors is not None:
            validate_positive_integer("n_neighbors", self.n_neighbors)
        if self.gamma is not None:
            validate_positive_number("gamma", self.gamma)
        validate_positive_number("degree", self.degree)
        if not (isinstance(self.coef0, Real) and math.isfinite(self.coef0)):
            raise InputError(f"coef0 must be a finite number; got {self.coef0!r}.")
        if not isinstance(self.kernel_params, Mapping | None):
            raise InputError(f"kernel_params must be a dict or None; got {self.kernel_params!r}.")
        self._reject_ignored_parameters()

    @property
    def name(self) -> str:
        """The value of ``affinity``, or "callable"."""
        return self.affinity if isinstance(self.affinity, str) else "callable"

    @property
    def is_precomputed(self) -> bool:
        return self.name in PRECOMPUTED_AFFINITIES

    def _reject_ignored_parameters(self) -> None:
        # SpectralClustering.get_params() reports both defaults whatever its affinity is.
        has_sklearn_defaults = self.gamma == 1 and self.n_neighbors is not None
        for name, affinities in _AFFINITIES_BY_PARAMETER.items():
            value = getattr(self, name)
            if self.name in affinities or value in (getattr(AffinityParameters, name), {}):
                continue
            if not (has_sklearn_defaults and name in ("gamma", "n_neighbors")):
                remedy = "a callable" if affinities[0] == "callable" else repr(affinities[0])
                raise InputError(
                    f"{name}={value!r} has no effect with affinity={self.affinity!r}. "
                    f"Set affinity to {remedy}, or omit {name}."
                )

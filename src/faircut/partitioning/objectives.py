"""The objectives of graph partitioning, as one family of per-cluster costs."""

from typing import NamedTuple, Self

import numpy as np

from faircut.runtime.compilation import inner_kernel


class Objective(NamedTuple):
    """A cluster costs ``cut_cost × cut + mass_cost × mass² + ratio_cost × cut / mass``.

    A node's mass is its degree, or 1 for the ratio cut. Every objective is scaled so that cutting
    an edge costs about its weight, which lets all of them share temperatures and prices.
    """

    cut_cost: float
    mass_cost: float
    ratio_cost: float

    @classmethod
    def from_name(
        cls, name: str, total_mass: float, cluster_count: int, resolution: float = 1.0
    ) -> Self:
        if name == "normalized_cut":
            return cls(0.0, 0.0, float(total_mass / (2 * cluster_count)))
        return cls(0.5, float(resolution / (2 * total_mass)) if name == "modularity" else 0.0, 0.0)

    def compute_cost(self, cuts: np.ndarray, masses: np.ndarray) -> float:
        cost = self.cut_cost * cuts.sum() + self.mass_cost * (masses @ masses)
        return float(cost + self.ratio_cost * (cuts / masses).sum() if self.ratio_cost else cost)


EDGE_CUT = Objective.from_name("edge_cut", 1, 1)


@inner_kernel
def compute_cost_change(
    objective: Objective, cut: float, mass: float, cut_change: float, mass_change: float
) -> float:
    """Return the change in one cluster's cost."""
    change = objective.cut_cost * cut_change
    change += objective.mass_cost * mass_change * (2 * mass + mass_change)
    if objective.ratio_cost > 0:
        change += objective.ratio_cost * ((cut + cut_change) / (mass + mass_change) - cut / mass)
    return change

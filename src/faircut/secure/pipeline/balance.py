"""Assign nodes to clusters so that secret quotas are met exactly.

Clusters select in turn. From each stratum, a cluster takes the nodes with the lowest regret
relative to their cheapest later cluster.
"""

from dataclasses import replace

import numpy as np

from faircut.secure.arithmetic.values import Secret, concatenate
from faircut.secure.linalg.functions import compute_minimum
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.quotas import QuotaSolver
from faircut.secure.pipeline.selection import Costs, select_nodes

# One level ends at 0, so that no node moves if the cheapest assignment meets the quotas.
_REGRET_LEVELS = np.array([-32, -13, -5, -2, -1, 0, 1, 2, 5, 13, 32]) / 32


class Balancer:
    """Enforces `min_size` and, with `groups`, the balance bound, for the nodes in `mask`."""

    def __init__(
        self, mask: Secret, groups: Secret | None, min_size: Secret, parameters: ProtocolParameters
    ) -> None:
        if groups is None or parameters.min_balance is None:
            groups, parameters = mask, replace(parameters, group_counts=(1,), min_balance=None)
        self._strata = _compute_strata(mask, groups, parameters.group_counts)
        self._solver = QuotaSolver(self._strata.sum(1).T, min_size, parameters)

    def check_bounds(self, assignment: Secret) -> Secret:
        """Return whether `assignment` meets the bounds, from a recount."""
        table = (assignment @ self._strata.T).reshare()
        return (self._solver.count_violations(table) - 1).is_negative(5 * table.parts[0].size)

    def assign_nodes(self, costs: Costs) -> Secret:
        order = costs.values.arithmetic.draw_order(costs.values.shape[1])
        shuffled = concatenate([costs.values.ldexp(costs.values.frac_bits), self._strata])
        shuffled, cluster_count = shuffled.shuffle(order), len(costs.values)
        values, available = shuffled[:cluster_count], shuffled[cluster_count:]
        costs = replace(costs, values=values.ldexp(-costs.values.frac_bits))
        quotas = self._solver.select_quotas((costs.mark_min_cost() @ available.T).reshare())
        regrets = costs.values[:-1] - _compute_suffix_minima(costs.values[1:], costs.bound)
        is_within, rows = costs.quantize_regrets(regrets, _REGRET_LEVELS), []
        for cluster in range(cluster_count - 1):
            quota = quotas[cluster, :, None]
            rows.append(select_nodes(available, is_within[cluster], quota, self._solver.bound))
            available = (available - available * rows[-1]).reshare()
        return concatenate([*rows, available.sum(0)]).shuffle(order, inverse=True)


def _compute_strata(mask: Secret, groups: Secret, group_counts: tuple[int, ...]) -> Secret:
    """Return a 0/1 row per combination of groups, with "unknown" last in each attribute."""
    strata, stops = mask, np.cumsum(group_counts)
    for start, stop in zip(stops - group_counts, stops, strict=True):
        rows = concatenate([groups[start:stop], mask - groups[start:stop].sum(0)])
        strata = (strata[:, None] * rows).reshare().reshape(-1, mask.shape[1]) if start else rows
    return strata


def _compute_suffix_minima(costs: Secret, bound: float) -> Secret:
    distance = 1
    while distance < len(costs):
        minima = compute_minimum(costs[:-distance], costs[distance:], bound)
        costs, distance = concatenate([minima, costs[-distance:]]), 2 * distance
    return costs

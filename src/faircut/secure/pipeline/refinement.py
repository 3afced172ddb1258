"""Increase the modularity on the graph itself, with Lagrange multipliers for the bounds.

In each step all nodes move simultaneously to their cheapest cluster. Each bound has a secret
multiplier that grows while the bound is violated. A step takes a fraction of the rounds of an
exact assignment, which is needed only once, afterwards.
"""

from dataclasses import replace

import numpy as np

from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.values import Secret, compute_signed_width, concatenate
from faircut.secure.linalg.functions import clip_negative, compute_reciprocal
from faircut.secure.linalg.sparse import SharedGraph
from faircut.secure.pipeline.degrees import Degrees
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.population import Population

# A violation of one cluster's size increases its multiplier by this many mean degrees.
_STEP_SIZE = 0.1
_FRAC_BITS = 16
_MIN_COST_FRAC_BITS = 4


class _Multipliers:
    """Per cluster, a multiplier for each group's lower and upper bound, and one for the size."""

    def __init__(
        self,
        assignment: Secret,
        groups: Secret,
        population: Population,
        parameters: ProtocolParameters,
        step_count: int,
    ) -> None:
        arithmetic, rate = assignment.arithmetic, _STEP_SIZE * parameters.cluster_count
        self._parameters, self.bound = parameters, 1.1 * step_count * rate
        totals = groups.sum(1).T
        denominators = [totals, totals.dot(parameters.same_attribute), population.size]
        inverses = compute_reciprocal(concatenate(denominators, 1), 2 * parameters.node_count)
        self._proportions = (totals * inverses[:, len(groups) : -1]).reshare(_FRAC_BITS)
        self._rates = inverses.scale(rate, 12).round_to(36)
        # Modularity alone would merge clusters, so each must keep half of its initial size.
        self._initial_sizes = assignment.sum(1)
        self._values = arithmetic.create_constant(np.zeros((len(assignment), 2 * len(groups) + 1)))

    def update_penalties(self, table: Secret, sizes: Secret) -> Secret:
        """Take a subgradient step. Return per cluster the penalty of each group and of any node."""
        count, same_attribute = table.shape[1], self._parameters.same_attribute
        balance = self._parameters.target_balance
        loads = [table, table.dot(same_attribute), self._initial_sizes - sizes.scale(2)]
        scaled = concatenate(loads, 1) * self._rates
        actual, expected = scaled[:, :count], scaled[:, count:-1]
        gradients = table.arithmetic.reshare_all(
            (expected.scale(balance, 12) - actual, _FRAC_BITS),
            (actual.scale(balance, 12) - expected, _FRAC_BITS),
            (scaled[:, -1:], _FRAC_BITS),
        )
        self._values = clip_negative(self._values + concatenate(gradients, 1), 4 * self.bound)
        lower, upper = self._values[:, :count], self._values[:, count:-1]
        coupling = ((lower.scale(balance, 8) - upper) * self._proportions).dot(same_attribute)
        penalties = (upper.scale(balance, 8) - lower + coupling).reshare(_FRAC_BITS)
        return concatenate([penalties, -self._values[:, -1:]], 1)


def compute_refined_costs(
    assignment: Secret,
    groups: Secret | None,
    graph: SharedGraph,
    degrees: Degrees,
    population: Population,
    parameters: ProtocolParameters,
    step_count: int,
    context: RunContext,
) -> tuple[Secret, float]:
    """Return costs whose minima nearly meet the bounds, and a bound on their differences."""
    arithmetic, node_count = assignment.arithmetic, parameters.node_count
    if groups is None:
        groups = arithmetic.create_constant(np.zeros((0, node_count)))
        parameters = replace(parameters, group_counts=())
    initial = population.apply_mask(assignment)
    multipliers = _Multipliers(initial, groups, population, parameters, step_count)
    features = concatenate([groups, population.mask])
    max_mean = min(
        parameters.max_degree, len(graph.routes) * (2 * sum(parameters.edge_caps)) ** 0.5
    )
    max_penalty = 8 * multipliers.bound * max(1, len(parameters.group_counts))
    bound = 2.1 * parameters.max_degree + max_penalty * max_mean
    frac_bits = max(graph.weight_frac_bits, _MIN_COST_FRAC_BITS)
    width = compute_signed_width(2 * bound, frac_bits)
    route_width = width - frac_bits + graph.weight_frac_bits
    zeros = arithmetic.create_constant(np.zeros((1, node_count)))

    for step in range(step_count):
        context.report_progress("Refining on the graph", step / step_count)
        counts, volumes = arithmetic.reshare_all(
            (assignment @ features.T, 0), (assignment @ degrees.fractions.T, _FRAC_BITS)
        )
        penalties = multipliers.update_penalties(counts[:, :-1], counts[:, -1:])
        penalties = (penalties * degrees.mean).reshare(degrees.mean.frac_bits)
        # Costs are relative to the last cluster, which saves one row of the sparse product.
        members, volumes, penalties = (x[:-1] - x[-1:] for x in (assignment, volumes, penalties))
        losses = volumes * degrees.values - graph.multiply_modulo(members, route_width)
        # A small penalty for moving prevents adjacent nodes from oscillating.
        losses += penalties @ features - members * degrees.mean.ldexp(-4)
        losses = losses.drop_bits(frac_bits)
        if step < step_count - 1:
            assignment = concatenate([losses.reshare_modulo(width), zeros]).mark_minimum(bound)
    return concatenate([losses.reshare(width=width), zeros]), bound

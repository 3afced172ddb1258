"""Balance clusters from noisy counts, by exchanging nodes without regard to their groups.

A node that leaves a cluster carries, in expectation, that cluster's slack per node. Greedy
coordinate descent on the squared deficits selects one pair of clusters at a time, which
concentrates the exchange on few pairs and so cuts fewer edges than mixing all clusters.
"""

import numpy as np

from faircut.secure.arithmetic.values import Secret, concatenate
from faircut.secure.linalg.functions import (
    clip_negative,
    compare_with_thresholds,
    compute_floor,
    compute_minimum,
    compute_power,
    compute_reciprocal,
    read_table,
    reduce_minimum,
)
from faircut.secure.pipeline.noise import CLUSTER_FRACTION
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.selection import Costs, select_nodes

_COUNT_FRAC_BITS, _RATE_FRAC_BITS = 4, 16
# The safety margin above the gate's offset, in standard deviations of a slack's estimate.
_DEVIATION_COUNT = 2.5
# A cluster's target is at most this fraction of the slack that exact proportions would give it.
_MAX_TARGET_FRACTION = 0.75
# Damps the step between clusters whose proportions differ by less than about 1%.
_RIDGE = 2.0**-13
# Beyond this, the labels would pass the gate but be close to random.
_MAX_MOVED_FRACTION = 1 / 3
_REGRET_LEVELS = np.r_[-1 / 4, 0, 1 / 32, 1 / 16, np.arange(1, 9) / 8, 1.25, 1.5, 2]


def plan_exchange(noisy_table: Secret, sizes: Secret, parameters: ProtocolParameters) -> Secret:
    """Return the symmetric matrix of how many nodes each pair of clusters exchanges."""
    arithmetic, cluster_count = sizes.arithmetic, len(sizes)
    bound = 4 * parameters.node_count + 2**20  # on any count, with its noise
    slacks, proportional_slacks = _estimate_slacks(noisy_table, parameters, bound)
    max_targets = proportional_slacks.scale(_MAX_TARGET_FRACTION, 2)
    # Noise can exceed the size of a tiny cluster. The maximum keeps every rate within ±1.
    known_counts = noisy_table.dot(parameters.same_attribute)
    divisors = -compute_minimum(-known_counts, -sizes, bound)
    inverses = compute_reciprocal(concatenate([divisors, divisors], 1), bound)
    rates = (slacks * inverses).reshare(_RATE_FRAC_BITS)

    first, second = np.triu_indices(cluster_count, 1)
    identity = np.eye(cluster_count, dtype=np.int64)
    incidence, orientation = identity[first] + identity[second], identity[first] - identity[second]
    directions = rates[second] - rates[first]  # the change of the first cluster's slacks per node
    amounts = arithmetic.create_constant(np.zeros((1, len(first))), _COUNT_FRAC_BITS)
    for _ in range(2 * cluster_count + 4):
        moved_counts = amounts.dot(incidence).T
        targets = compute_minimum(_compute_margins(moved_counts, parameters), max_targets, bound)
        is_active = (slacks - targets).is_negative(2 * bound)
        deficits = (is_active * (targets - slacks)).reshare()
        gains = ((deficits[first] - deficits[second]) * directions).sum(1).reshare(8)
        max_gain = 8 * bound * slacks.shape[1]
        best = _mark_maximum(gains, max_gain).T
        direction, gain, active_counts, remaining = arithmetic.reshare_all(
            (best @ directions, _RATE_FRAC_BITS),
            (best @ gains, 8),
            (best.dot(incidence) @ is_active, 0),
            (best @ concatenate([(sizes - moved_counts)[x] for x in (first, second)], 1), 4),
        )
        curvature = ((direction * direction).reshare(24) * active_counts).sum(1).reshare() + _RIDGE
        inverse = compute_power(curvature, -1, _RIDGE / 2, 8 * slacks.shape[1] + 1, 16)
        step = (clip_negative(gain, max_gain) * inverse).reshare(_COUNT_FRAC_BITS)
        step = reduce_minimum(concatenate([step, remaining.T.ldexp(-1)]), 2 * max_gain / _RIDGE)
        update = (best * step).reshare(_COUNT_FRAC_BITS)
        amounts += update
        slacks += (update.dot(orientation).T * direction).reshare(_COUNT_FRAC_BITS)

    amounts = compute_floor(amounts)
    excess = amounts.sum(1).scale(2) - sizes.sum(0).scale(_MAX_MOVED_FRACTION, 8)
    amounts = (excess.is_negative(bound) * amounts).reshare()
    # One row per pair, with a 1 at (first, second) and at (second, first).
    entries = identity[first, :, None] * identity[second, None, :]
    return amounts.dot((entries + entries.mT).reshape(len(first), -1)).reshape(*identity.shape)


def apply_exchange(assignment: Secret, costs: Costs, amounts: Secret) -> Secret:
    """Move `amounts[c, d]` nodes from cluster c to cluster d, lowest regret first."""
    node_count = assignment.shape[1]
    order = assignment.arithmetic.draw_order(node_count)
    available, values = assignment.shuffle(order), costs.values.shuffle(order)
    regrets = values - (available * values).sum(0).reshare()
    is_within, arrivals = costs.quantize_regrets(regrets, _REGRET_LEVELS), []
    for target in range(len(assignment)):
        quotas = amounts[:, target, None]
        arrivals.append(select_nodes(available, is_within[target], quotas, 2 * node_count + 1))
        available = (available - available * arrivals[-1]).reshare()
    return (available + concatenate(arrivals)).shuffle(order, inverse=True)


def _estimate_slacks(
    table: Secret, parameters: ProtocolParameters, bound: float
) -> tuple[Secret, Secret]:
    """Return x − βE and E − βx side by side, and their values for x = E."""
    assert parameters.min_balance is not None
    balance, known_counts = parameters.min_balance, table.dot(parameters.same_attribute)
    inverses = compute_reciprocal(known_counts.sum(0), 32 * bound)
    expected = (known_counts * (table.sum(0) * inverses).reshare(24)).reshare(_COUNT_FRAC_BITS)
    counts, expected = concatenate([table, expected], 1), concatenate([expected, expected], 1)
    swapped = counts[:, np.roll(np.arange(counts.shape[1]), table.shape[1])]
    slacks = concatenate([counts - swapped.scale(balance, 16), expected.scale(1 - balance, 16)])
    slacks = slacks.round_to(_COUNT_FRAC_BITS)
    return slacks[: len(table)], slacks[len(table) :]


def _compute_margins(moved_counts: Secret, parameters: ProtocolParameters) -> Secret:
    """Return each cluster's target slack, which covers the noise and the moved nodes' variance."""
    assert parameters.privacy is not None
    privacy, attribute_count = parameters.privacy, len(parameters.group_counts)
    noise = privacy.compute_table_deviation(CLUSTER_FRACTION, attribute_count)
    grid = np.ldexp([[1.0, 1.5]], np.arange(4, 20)[:, None]).ravel()
    grid = grid[grid <= max(parameters.node_count, 16)]
    # A node's indicator has variance at most 1/4, and as many nodes arrive as leave.
    deviations = np.sqrt(noise**2 / 2 + np.r_[0, grid] / 2)
    bracket = compare_with_thresholds(moved_counts, grid, 2 * parameters.node_count + 16)
    margins = privacy.gate_offset + _DEVIATION_COUNT * deviations
    return read_table(bracket, margins, _COUNT_FRAC_BITS)


def _mark_maximum(x: Secret, bound: float) -> Secret:
    """Return the one-hot first argmax along axis 0, with a linear number of comparisons."""
    is_maximal = 1 - (x + reduce_minimum(-x, bound)).is_negative(bound)
    return (-is_maximal.cumsum(0)).is_negative(len(x)).diff(0)

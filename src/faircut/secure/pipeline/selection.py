"""Select an exact, secret number of the nodes with the lowest regret.

Regrets are quantized into levels. Entire levels are taken while they fit, and the next one in
column order. Callers shuffle the columns secretly, or the labels would reveal that order.
"""

from dataclasses import dataclass

import numpy as np

from faircut.secure.arithmetic.values import Secret, concatenate
from faircut.secure.linalg.functions import compute_floor


@dataclass(frozen=True)
class Costs:
    """The cost of each node in each cluster, of shape (cluster_count, node_count).

    `unit` is a typical regret (a difference of two costs), and `bound` an upper bound on both.
    """

    values: Secret
    bound: float
    unit: Secret

    def mark_min_cost(self) -> Secret:
        return self.values.mark_minimum(self.bound)

    def quantize_regrets(self, regrets: Secret, levels: np.ndarray) -> Secret:
        """Return regrets ≤ level·unit, of shape (rows, levels + 1, nodes). The last level is ∞."""
        # Stochastic rounding could reorder close thresholds, unlike the floor.
        thresholds = self.unit.scale(levels[:, None], 5).ldexp(regrets.frac_bits)
        thresholds = compute_floor(thresholds).ldexp(-regrets.frac_bits)
        bound = (1 + np.abs(levels).max()) * self.bound
        is_above = (thresholds - regrets[:, None]).is_negative(bound)
        zeros = np.zeros((len(regrets), 1, regrets.shape[1]))
        return 1 - concatenate([is_above, regrets.arithmetic.create_constant(zeros)], 1)


def select_nodes(available: Secret, is_within: Secret, quotas: Secret, bound: float) -> Secret:
    """Return a 0/1 row that marks `quotas[i]` of the nodes in row i of `available`.

    `is_within` is one row of `Costs.quantize_regrets`. `bound` limits quotas and node counts.
    """
    cumulative_counts, levels = (available @ is_within.T).reshare(), is_within.diff(0)
    overflows = (quotas - cumulative_counts).is_negative(bound)
    is_taken, is_boundary, taken_counts = available.arithmetic.reshare_all(
        ((1 - overflows) @ levels, 0),
        (overflows.diff(1) @ levels, 0),
        (((1 - overflows) * cumulative_counts.diff(1)).sum(1), 0),
    )
    tied = (available * is_boundary).reshare()
    excess_rank = tied.cumsum(1) - (quotas - taken_counts) - 1
    return (tied * excess_rank - available * is_taken).sum(0).reshare().is_negative(bound)

"""How many nodes of each stratum go to each cluster.

A stratum is one combination of groups, where "unknown" counts as a last group of each attribute.
A table has one row per cluster and one column per stratum; its last column holds the nodes without
any known group. Entries are integers and stay secret.
"""

import itertools

import numpy as np

from faircut.secure.arithmetic.values import Secret, concatenate
from faircut.secure.linalg.functions import clip_negative, compute_floor, compute_reciprocal
from faircut.secure.pipeline.bounds import mark_balance_violations
from faircut.secure.pipeline.parameters import ProtocolParameters

_FRAC_BITS = 8
_PROPORTION_FRAC_BITS = 26
_CLIP_STEP_COUNT = 2
# The weights with which candidates are interpolated towards exact proportions and equal sizes.
_INTERPOLATIONS = sorted(
    itertools.product(
        (0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1), (0, 1 / 64, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)
    ),
    key=lambda weights: weights[0] / 8 + weights[1],
)
# The repair balances every stratum. With several attributes, a fraction of it often suffices.
_PARTIAL_REPAIRS = np.array([1, 2, 3, 4, 6, 8, 10, 12, 14]) / 16


class QuotaSolver:
    """Selects tables whose column sums are `totals`, of shape (1, stratum_count)."""

    def __init__(self, totals: Secret, min_size: Secret, parameters: ProtocolParameters) -> None:
        self._totals, self._min_size, self._parameters = totals, min_size, parameters
        # Candidates can have negative entries. This bounds any sum of entries and node counts.
        self.bound = 9 * (parameters.node_count + parameters.cluster_count * totals.shape[1])
        self._inverse = compute_reciprocal(totals[:, :-1].sum(1), parameters.node_count)
        self._proportions = (totals[:, :-1] * self._inverse).reshare(_PROPORTION_FRAC_BITS)

    def count_violations(self, tables: Secret) -> Secret:
        """Return the number of violated bounds of each table of shape (…, clusters, strata)."""
        parameters = self._parameters
        violations = concatenate([tables, tables.sum(-1) - self._min_size], -1)
        violations = violations.is_negative(self.bound)
        if parameters.min_balance is not None:
            codes = np.indices([count + 1 for count in parameters.group_counts])
            incidence = [np.eye(x.max() + 1)[x.ravel(), :-1] for x in codes]
            marginals = tables.dot(np.hstack(incidence))
            unbalanced = mark_balance_violations(
                marginals, parameters, parameters.min_balance, self.bound
            )
            violations = concatenate([violations, unbalanced], -1)
        return violations.reshape(*tables.shape[:-2], -1).sum(-1)

    def select_quotas(self, table: Secret) -> Secret:
        """Return the first candidate that meets the bounds, or else one with fewest violations.

        The first candidate is `table` itself, and the last spreads every stratum evenly.
        """
        totals, cluster_count = self._totals, len(table)
        repaired = self._repair_table(table)
        proportional = concatenate([self._compute_expected(repaired[:, :-1]), repaired[:, -1:]], 1)
        # Rounding prefix sums preserves each column's total. Fractions that are rounded up give
        # exactly ⌊c·total / k⌋.
        fractions = np.arange(1, cluster_count + 1)[:, None] / cluster_count
        even = totals.scale(np.ceil(np.ldexp(fractions, _PROPORTION_FRAC_BITS)))
        even = even.ldexp(-_PROPORTION_FRAC_BITS)
        fairness, evenness = np.array(_INTERPOLATIONS).T[..., None, None]
        mixed = repaired.scale(1 - fairness, 4) + proportional.scale(fairness, 4)
        mixed = mixed.cumsum(1).scale(1 - evenness, 6) + even.scale(evenness, 6)
        if len(self._parameters.group_counts) > 1:
            partial = (repaired - table).scale(_PARTIAL_REPAIRS[:, None, None], 4) + table
            mixed = concatenate([partial.cumsum(1), mixed])
        prefix_sums = compute_floor(concatenate([mixed + 0.5, even[None]])[:, :-1])
        last_rows = totals[None].scale(np.ones((len(prefix_sums), 1, 1)))
        candidates = concatenate([table[None], concatenate([prefix_sums, last_rows], 1).diff(1)])
        selected = self.count_violations(candidates).mark_minimum(5 * table.parts[0].size)
        return (selected[..., None] * candidates).sum(0, keepdims=False).reshare()

    def _compute_expected(self, known: Secret) -> Secret:
        return (known.sum(1) * self._proportions).reshare(_FRAC_BITS)

    def _repair_table(self, table: Secret) -> Secret:
        """Grow small clusters, clip each entry to its bounds, and restore the column sums."""
        has_balance = self._parameters.min_balance is not None
        target_size = self._min_size.scale(17 / 16, 4) + table.shape[1]
        deficits = clip_negative(target_size - table.sum(1), self.bound)
        known, weights = table.arithmetic.reshare_all(
            (table[:, :-1] + deficits * self._proportions, _FRAC_BITS),
            (table[:, :-1].sum(1) * self._inverse, _PROPORTION_FRAC_BITS),
        )
        for _ in range(_CLIP_STEP_COUNT if has_balance else 1):
            if has_balance:
                known = self._clip_entries(known, self._parameters.target_balance)
            known = (known + weights * (self._totals[:, :-1] - known.sum(0))).reshare(_FRAC_BITS)
        return concatenate([known, table[:, -1:]], 1)

    def _clip_entries(self, known: Secret, balance: float) -> Secret:
        expected = self._compute_expected(known)
        excess = [expected.scale(balance, 10) - known, known - expected.scale(1 / balance, 10)]
        clipped = clip_negative(concatenate(excess), 2 * self.bound / balance)
        return (known + clipped[: len(known)] - clipped[len(known) :]).round_to(_FRAC_BITS)

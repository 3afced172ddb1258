"""The only code that reads the true groups in a run with differential privacy.

Neighboring inputs differ in one person's groups, in any number of attributes, possibly to or from
"unknown". All arithmetic on the groups is exact. docs/threat-model.md has the argument.
"""

from decimal import Decimal

from faircut.secure.arithmetic.values import Secret, concatenate
from faircut.secure.linalg.functions import clip_negative
from faircut.secure.pipeline.bounds import mark_balance_violations
from faircut.secure.pipeline.noise import (
    GATE_FRACTION,
    compute_noise_bound,
    sample_discrete_laplace,
)
from faircut.secure.pipeline.parameters import ProtocolParameters


class PrivateGroups:
    """Answers queries about `groups` with noise, and refuses to exceed the budget."""

    def __init__(self, groups: Secret, parameters: ProtocolParameters) -> None:
        assert parameters.privacy is not None and parameters.min_balance is not None  # noqa: PT018
        self._groups, self._parameters = groups, parameters
        self._privacy, self._min_balance = parameters.privacy, parameters.min_balance
        self._spent_fraction = Decimal(0)

    def count_with_noise(self, assignment: Secret, fraction: Decimal) -> Secret:
        """Return noisy counts of shape (rows, groups), clipped at 0. The rows must be disjoint."""
        # Per attribute, one person decreases at most one count and increases at most one.
        decay = self._spend_budget(fraction, sensitivity=2 * len(self._parameters.group_counts))
        table = (assignment @ self._groups.T).reshare()
        noise = sample_discrete_laplace(table.arithmetic, table.shape, decay)
        bound = self._parameters.node_count + compute_noise_bound(decay)
        return clip_negative(table + noise, bound)

    def evaluate_gate(self, assignment: Secret) -> Secret:
        """Return whether the sizes hold and every slack is at least one noisy threshold.

        The threshold is never negative, so passing implies the bound. One person changes each
        slack by at most 1, hence also the minimum over all attributes.
        """
        decay, offset = self._spend_budget(GATE_FRACTION, sensitivity=1), self._privacy.gate_offset
        max_threshold = offset + compute_noise_bound(decay)
        noise = sample_discrete_laplace(assignment.arithmetic, (1, 1), decay)
        threshold = clip_negative(noise + offset, max_threshold)
        table, parameters = (assignment @ self._groups.T).reshare(), self._parameters
        unbalanced = mark_balance_violations(
            table, parameters, self._min_balance, parameters.node_count + max_threshold, threshold
        )
        undersized = (assignment.sum(1) - parameters.min_size).is_negative(parameters.node_count)
        violations = concatenate([unbalanced, undersized], 1)
        return (violations.sum(None) - 1).is_negative(violations.parts[0].size)

    def _spend_budget(self, fraction: Decimal, sensitivity: int) -> Decimal:
        self._spent_fraction += fraction
        if self._spent_fraction > 1:
            raise RuntimeError(f"The queries would spend {self._spent_fraction} of epsilon.")
        return self._privacy.compute_decay(fraction, sensitivity)

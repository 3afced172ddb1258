"""Estimate each node's groups from the noisy group counts of its cell in the embedding.

Everything here is post-processing of one noisy table.
"""

import math

import numpy as np

from faircut.secure.arithmetic.values import Secret
from faircut.secure.linalg.functions import (
    compute_minimum,
    compute_reciprocal,
    reduce_minimum,
)
from faircut.secure.pipeline.bounds import mark_balance_violations
from faircut.secure.pipeline.noise import CELL_FRACTION
from faircut.secure.pipeline.parameters import ProtocolParameters

_MAX_CELL_COUNT = 32
_PROPORTION_FRAC_BITS = 8
# Below this fraction of min_balance, an exchange would have to move too many nodes.
_SKEW_FRACTION = 0.625
# The tolerance of the skew test, in standard deviations of the noise on one count.
_DEVIATION_COUNT = 1.5
# A cluster must be large enough for this multiple of the required slack.
_SLACK_FACTOR = 1.5
_MAX_SIZE_FRACTION = 0.9


def get_cell_count(parameters: ProtocolParameters) -> int:
    return min(parameters.cluster_count * math.prod(parameters.group_counts), _MAX_CELL_COUNT)


class CellProportions:
    """The noisy group proportions of the disjoint 0/1 rows `cells`."""

    def __init__(self, cells: Secret, noisy_table: Secret, parameters: ProtocolParameters) -> None:
        assert parameters.privacy is not None and parameters.min_balance is not None  # noqa: PT018
        self._cells, self._parameters, self._totals = cells, parameters, noisy_table.sum(0).T
        self._privacy, self._min_balance = parameters.privacy, parameters.min_balance
        self._bound = parameters.node_count + 2**24  # on any sum of noisy counts
        known_counts = noisy_table.dot(parameters.same_attribute)
        divisors = -compute_minimum(-known_counts, -cells.sum(1), self._bound)
        inverses = compute_reciprocal(divisors, self._bound)
        self._proportions = (noisy_table * inverses).reshare(_PROPORTION_FRAC_BITS)

    def estimate_groups(self) -> Secret:
        """Return fractional indicators of shape (groups, nodes)."""
        return (self._proportions.T @ self._cells).reshare()

    def detect_skew(self, assignment: Secret) -> Secret:
        """Return whether the estimated balance of `assignment` is far below the bound."""
        parameters, arithmetic = self._parameters, assignment.arithmetic
        table = ((assignment @ self._cells.T).reshare() @ self._proportions).reshare(0)
        noise = self._privacy.compute_table_deviation(CELL_FRACTION, len(parameters.group_counts))
        tolerance = math.ceil(_DEVIATION_COUNT * noise)
        violations = mark_balance_violations(
            table,
            parameters,
            _SKEW_FRACTION * self._min_balance,
            2 * parameters.node_count + tolerance,
            arithmetic.create_constant(np.array([[-tolerance]])),
        )
        return (-violations.sum(None)).is_negative(violations.parts[0].size)

    def compute_min_size(self) -> Secret:
        """Return the cluster size at which the smallest group can pass the gate, if feasible."""
        parameters, size = self._parameters, self._cells.sum(None)
        slack = self._privacy.compute_required_slack(len(parameters.group_counts))
        inverse = compute_reciprocal(reduce_minimum(self._totals, self._bound) + 1, self._bound)
        factor = _SLACK_FACTOR * slack / (1 - self._min_balance)
        required = (size * inverse).reshare(8).scale(math.ceil(factor))
        feasible = size.scale(_MAX_SIZE_FRACTION / parameters.cluster_count, 12)
        bound = 2 * (factor + 1) * parameters.node_count
        min_size = compute_minimum(required, feasible, bound).round_to(0)
        declared = size.arithmetic.create_constant(parameters.min_size)
        return -compute_minimum(-min_size, -declared, parameters.node_count)

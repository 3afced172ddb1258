"""Discrete Laplace noise drawn jointly on shares, and the privacy budget that calibrates it.

Constants are computed with `decimal`, whose results are identical on every platform.
"""

import math
from decimal import Context, Decimal, localcontext

import msgspec
import numpy as np

from faircut.secure.arithmetic.values import UNIFORM_BITS, Arithmetic, Secret

# The fractions of epsilon for the cell table, the cluster table and the gate.
CELL_FRACTION, CLUSTER_FRACTION, GATE_FRACTION = Decimal("0.1"), Decimal("0.3"), Decimal("0.6")
# The gate's fraction of delta. The rest covers the sampler's finite precision.
_GATE_DELTA_FRACTION = Decimal("0.9")
# A geometric variable is truncated where its tail probability is below exp(−_TAIL_EXPONENT).
_TAIL_EXPONENT = 45
_DECIMAL_CONTEXT = Context(prec=40)


class PrivacyBudget(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The parameters of (ε, δ)-differential privacy for one person's groups."""

    epsilon: float = 1.0
    delta: float = 1e-6

    def compute_decay(self, fraction: Decimal, sensitivity: int) -> Decimal:
        """Return t for noise with P(z) ∝ exp(−t·|z|), given a query's L1 sensitivity."""
        with localcontext(_DECIMAL_CONTEXT):
            return Decimal(self.epsilon) * fraction / sensitivity

    def compute_table_deviation(self, fraction: Decimal, attribute_count: int) -> float:
        """Return the approximate standard deviation of the noise on one count."""
        return math.sqrt(2) / float(self.compute_decay(fraction, 2 * attribute_count))

    @property
    def gate_offset(self) -> int:
        """The smallest c for which P(c + noise ≤ 0) is within the gate's fraction of delta."""
        decay = self.compute_decay(GATE_FRACTION, 1)
        with localcontext(_DECIMAL_CONTEXT):
            tail = _GATE_DELTA_FRACTION * Decimal(self.delta) * (1 + (-decay).exp())
            return math.ceil(-tail.ln() / decay)

    def compute_required_slack(self, attribute_count: int) -> int:
        """Return the slack, in nodes, with which a balanced cluster reliably passes the gate."""
        deviation = self.compute_table_deviation(CLUSTER_FRACTION, attribute_count)
        return self.gate_offset + math.ceil(1.8 * deviation)


def compute_noise_bound(decay: Decimal) -> int:
    """Return a power of two that exceeds the magnitude of every sample."""
    return 1 << math.ceil(_TAIL_EXPONENT / float(decay)).bit_length()


def sample_discrete_laplace(
    arithmetic: Arithmetic, shape: tuple[int, ...], decay: Decimal
) -> Secret:
    """Return integers with P(z) ∝ exp(−decay·|z|) that no party knows.

    Each is the difference of two geometric variables. The binary digits of a geometric variable
    are independent, and digit j is set with probability 1 / (1 + exp(2^j·decay)).
    """
    powers = [1 << digit for digit in range(compute_noise_bound(decay).bit_length() - 1)]
    with localcontext(_DECIMAL_CONTEXT):
        thresholds = [int(2**UNIFORM_BITS / (1 + (power * decay).exp())) for power in powers]
    uniform = arithmetic.draw_uniform((2, *shape, len(powers)))
    digits = (uniform - np.array(thresholds)).is_negative(2 ** (UNIFORM_BITS - 1) * 1.5)
    geometric = digits.scale(np.array(powers)).sum(-1, keepdims=False)
    return geometric[0] - geometric[1]

"""Elementwise functions of secrets: table lookup, powers, minima and the floor."""

from functools import cache

import numpy as np

from faircut.secure.arithmetic.values import (
    Secret,
    concatenate,
    count_bits,
    encode_fixed_point,
    matmul,
)

_OFFSET_FRAC_BITS = 22
_MAX_SMALL_ARRAY_SIZE = 512


def read_table(unary_index: Secret, table: np.ndarray, frac_bits: int) -> Secret:
    """Return `table[..., j]`, where the first j bits along axis 0 of `unary_index` are set."""
    entries = encode_fixed_point(table, frac_bits).reshape(-1, len(unary_index) + 1)
    increments, flat = np.diff(entries), unary_index.reshape(len(unary_index), -1)
    values = flat.apply_linear(lambda part: matmul(increments.astype(part.dtype), part))
    values += entries[:, :1]
    return values.reshape(*table.shape[:-1], *unary_index.shape[1:]).ldexp(-frac_bits)


def compare_with_thresholds(x: Secret, thresholds: np.ndarray, bound: float) -> Secret:
    """Return x ≥ threshold along a new axis 0, given that both lie in [0, bound]."""
    return 1 - (x[None] - thresholds.reshape(-1, *[1] * len(x.shape))).is_negative(bound)


def compute_power(
    x: Secret,
    exponent: float,
    low: float,
    high: float,
    frac_bits: int,
    default: float = 0.0,
    is_approximate: bool = False,
) -> Secret:
    """Return x^exponent for low ≤ x ≤ high, and `default` for 0 ≤ x < low.

    Comparisons select an interval, on which a polynomial is evaluated. The relative error is below
    1e-4 for the exponent −½ and 4e-4 for −1, plus a few units in the last place. Small arrays get
    narrower intervals and an error below 4e-5. For large ones, `is_approximate` halves the traffic
    and allows 3e-3 for −½. The result must be below 2^(39 − frac_bits).
    """
    intervals_per_octave, degree = 0.5 if is_approximate else 1.0, 4
    if x.parts[0].size <= _MAX_SMALL_ARRAY_SIZE:
        intervals_per_octave, degree = 8, 2
    interval_count = int(np.log2(high / low) * intervals_per_octave) + 1
    starts = low * 2.0 ** (np.arange(interval_count) / intervals_per_octave)
    # Rounding the thresholds up keeps every x inside the interval that is selected for it.
    thresholds = np.ldexp(np.ceil(np.ldexp(starts, x.frac_bits)), -x.frac_bits)
    interval = compare_with_thresholds(x, thresholds, high)

    ratio, scale_bits = 2 ** (1 / intervals_per_octave), 60 - x.frac_bits
    scales = np.ldexp(encode_fixed_point(2 / (starts * (1 + ratio)), scale_bits), -scale_bits)
    scale = read_table(interval, np.r_[0, scales], scale_bits)
    offset = (x * scale - interval[0]).reshare(_OFFSET_FRAC_BITS)  # 0 where x < low
    terms = [offset, (offset * offset).reshare(_OFFSET_FRAC_BITS)]
    if degree == 4:
        terms += x.arithmetic.reshare_all(*((term * terms[1], _OFFSET_FRAC_BITS) for term in terms))

    table = np.outer(_fit_polynomial(exponent, ratio, degree), np.r_[0, scales**-exponent])
    table[0, 0] = default
    coefficients = read_table(interval, table, frac_bits)
    series = (coefficients[1:] * concatenate([term[None] for term in terms])).sum(0, keepdims=False)
    return (series + coefficients[0]).reshare(frac_bits)


@cache
def _fit_polynomial(exponent: float, ratio: float, degree: int) -> np.ndarray:
    """Return the coefficients of a near-minimax polynomial for (1 + t)^exponent on one interval."""
    nodes = (ratio - 1) / (ratio + 1) * np.cos(np.pi * (np.arange(64) + 0.5) / 64)
    values = (1 + nodes) ** exponent
    return np.polynomial.polynomial.polyfit(nodes, values, degree, w=1 / values)


def compute_reciprocal(counts: Secret, max_count: float) -> Secret:
    """Return 1 / counts with 36 fractional bits, or 0 for a count below 1."""
    return compute_power(counts, -1, 1, max_count, 36)


def normalize_length(
    x: Secret, axis: int | None, low: float, high: float, frac_bits: int
) -> Secret:
    """Scale `x` to norm 1 along `axis`, or to 0 if its norm is below `low`.

    No norm may exceed `high`, and high·2^x.frac_bits must be below 2^31. With more than 512
    vectors, the norms are only accurate to 0.3%.
    """
    square_bits = min(2 * x.frac_bits, 16 - 2 * count_bits(low), 52 - 2 * count_bits(high))
    squares = (x * x).sum(axis).reshare(square_bits)
    low = max(low, 2.0 ** (4 - square_bits / 2))
    scale_bits = min(37 + count_bits(low), 60 - x.frac_bits)
    scale = compute_power(squares, -0.5, low**2, 1.01 * high**2, scale_bits, is_approximate=True)
    return (x * scale).reshare(frac_bits)


def compute_minimum(x: Secret, y: Secret, bound: float) -> Secret:
    """Return the elementwise minimum, given |x − y| ≤ bound."""
    return (y + (x - y).is_negative(bound) * (x - y)).reshare()


def clip_negative(x: Secret, bound: float) -> Secret:
    """Return max(x, 0), given |x| ≤ bound."""
    return (x - x.is_negative(bound) * x).reshare()


def reduce_minimum(x: Secret, bound: float) -> Secret:
    """Return the minimum along axis 0, with a linear number of comparisons."""
    while half := len(x) // 2:
        x = concatenate([compute_minimum(x[:half], x[half : 2 * half], bound), x[2 * half :]])
    return x


def compute_floor(x: Secret) -> Secret:
    rounded = x.round_to(0)
    return rounded - (x - rounded).is_negative(1)

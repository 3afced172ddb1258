"""Orthonormalization and spectral projectors by Newton–Schulz iteration.

A step maps each singular value σ ≤ 1 to σ(a − bσ²), which increases the small ones and keeps all
at most 1. It needs only matrix products, so its rounds do not grow with the matrix. A
rank-deficient block keeps a singular value near 0, where a Cholesky factorization would fail.
"""

from functools import cache

import numpy as np

from faircut.secure.arithmetic.values import Secret, count_bits

MATRIX_FRAC_BITS = 28
_COEFFICIENT_FRAC_BITS = 4


@cache
def _select_coefficients(low: float, target: float) -> tuple[tuple[float, float], ...]:
    """Return the pairs (a, b) that map singular values from [low, 1] into [target, 1]."""
    a, b = np.mgrid[24:42, 8:42].reshape(2, -1) / 2**_COEFFICIENT_FRAC_BITS
    is_bounded = 4 * a**3 <= 27 * b  # the maximum of the cubic is at most 1
    a, b, steps = a[is_bounded], b[is_bounded], []
    while low < target:
        # Rounding can leave a value slightly above 1. Near 1, only (3/2, 1/2) converges.
        minima = np.minimum(low * (a - b * low**2), 1.01 * (a - b * 1.01**2))
        best = int(minima.argmax()) if low < 0.8 else 0
        steps.append((a[best], b[best]))
        low = minima[best] if low < 0.8 else low * (1.5 - 0.5 * low**2)
    return tuple(steps)


def _build_step_factor(gram: Secret, a: float, b: float) -> Secret:
    return a * np.eye(gram.shape[-1]) - gram.scale(b, _COEFFICIENT_FRAC_BITS)


def compute_whitening(block: Secret, low: float, target: float = 1 - 1e-6) -> Secret:
    """Return T such that singular values of `block` in [low, 1] lie in [target, 1] in T·block.

    Rounding adds an error of about 2^-28 / σ², so `low` must be at least 2^-11.
    """
    arithmetic, gain = block.arithmetic, 1.0
    gram = (block @ block.T).reshare(MATRIX_FRAC_BITS)
    transform = arithmetic.create_constant(np.eye(len(block)))
    steps = _select_coefficients(low, target)
    for index, (a, b) in enumerate(steps):
        factor, gain = _build_step_factor(gram, a, b), gain * a
        left_product, transform = arithmetic.reshare_all(
            (factor @ gram, MATRIX_FRAC_BITS),
            (factor @ transform, MATRIX_FRAC_BITS - count_bits(gain)),
        )
        if index < len(steps) - 1:
            gram = (left_product @ factor.T).reshare(MATRIX_FRAC_BITS)
    return transform


def compute_projectors(matrix: Secret, shifts: Secret, resolution: float) -> Secret:
    """Return, for each shift, the projector onto the eigenvectors with smaller eigenvalues.

    Eigenvalues and shifts lie in [0, 1]. An eigenvalue within `resolution` of a shift can get a
    fractional weight.
    """
    identity = np.eye(len(matrix))
    sign = shifts[..., None, None].scale(identity) - matrix
    for a, b in _select_coefficients(resolution, 0.998):
        factor = _build_step_factor((sign @ sign.T).reshare(MATRIX_FRAC_BITS), a, b)
        sign = (factor @ sign).reshare(MATRIX_FRAC_BITS)
    return (sign + identity).ldexp(-1)

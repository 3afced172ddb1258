"""The leading eigenvectors of a secret operator B with eigenvalues in [0, 1].

This is Chebyshev-filtered subspace iteration (Zhou, Saad, Tiago and Chelikowsky, 2006), with two
changes for fixed-point numbers. The recurrence is scaled to have gain 1 at the eigenvalue 1:

    x ← (1 + q)²·Bx − 2q·x − q²·previous,

which damps everything below the cutoff 4q/(1 + q)² by q per step. And every few steps, before the
guard vectors underflow, x and its predecessor are whitened by the same matrix, so the recurrence
continues without a restart for any secret q. Only the bit "converged" is opened, at CHECKPOINTS.

Shifts and cutoffs are eigenvalues of the Laplacian I − B.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np

from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.values import Arithmetic, Product, Secret, concatenate
from faircut.secure.linalg.functions import read_table
from faircut.secure.linalg.polar import MATRIX_FRAC_BITS, compute_projectors, compute_whitening

VECTOR_FRAC_BITS = 29
CHECKPOINTS = (25, 42, 67, 100, 149, 222, 331, 492, 733, 1094)
_GUARD_COUNT = 2
# After this many products the cutoff is updated without a convergence test.
_CUTOFF_UPDATES = (5, 14)
_WHITENING_INTERVAL = 4
# Rounding noise matters only with a small gap, which cannot converge at the first checkpoint.
# Earlier noise decays like any other error during the last steps before the second.
_FIRST_PRECISE_PRODUCT = CHECKPOINTS[1] - 6
# The maximum residual, relative to the gap between the k-th and the last Ritz value.
_TOLERANCE = 1 / 32
# With a larger cutoff, the guard vectors would decay faster than whitening restores them.
_MAX_CUTOFF = 0.52
# The public grid that brackets the Ritz values. The filter's rate depends on their square roots.
_SHIFTS = np.r_[np.geomspace(0.005, 0.1, 18)[:-1], np.arange(0.1, 0.73, 0.014), 0.8, 0.9, 1] ** 2
_SUBDIVISION_COUNT = 16
# Eigenvalues below this shift are within rounding error, so more than k of them are ambiguous.
_RESOLUTION_INDEX = int(np.searchsorted(_SHIFTS, 2.0**-12))


class Operator(Protocol):
    @property
    def size(self) -> int: ...

    def multiply_block(self, block: Secret, is_precise: bool) -> Product:
        """Apply the operator to a block of norm at most 1. The result is correct modulo 8."""

    def scale_by(self, factor: Secret) -> Operator:
        """Return this operator times a factor of at most 4."""


@dataclass(frozen=True)
class Eigenspace:
    """The rows of `block` span the k leading eigenvectors, and any that are tied with the k-th.

    Distances between its columns equal those in an orthonormal basis.
    """

    block: Secret
    converged: bool
    product_count: int


def compute_eigenspace(
    arithmetic: Arithmetic,
    operator: Operator,
    dimension: int,
    max_products: int,
    rng: np.random.Generator,
    context: RunContext,
    find_exclusions: Callable[[Secret], tuple[Secret, Secret]] | None = None,
) -> Eigenspace:
    """Iterate from a public random block until convergence or `max_products`.

    At each checkpoint, `find_exclusions` maps the leading vectors to a mask of the coordinates to
    keep, and a bit that is set if the vectors need no exclusion. Convergence requires that bit.
    """
    row_count = min(dimension + _GUARD_COUNT, operator.size)
    start = np.linalg.qr(rng.normal(size=(operator.size, row_count)))[0]
    block = arithmetic.create_constant(np.ascontiguousarray(start.T), VECTOR_FRAC_BITS)
    (image,) = reshare_blocks(operator.multiply_block(block, False))
    cutoff = arithmetic.create_constant(np.ones((len(_SHIFTS) - 1, 1)))
    stops = [stop for stop in (*_CUTOFF_UPDATES, *CHECKPOINTS) if stop < max_products]
    ranks, product_count, mask = np.array([dimension - 0.02, row_count - 0.5]), 0, None
    for stop in [*stops, max_products]:
        context.report_progress(f"Finding eigenvectors: products {product_count + 1} to {stop}")
        if mask is not None:
            operator = operator.scale_by(mask)
            block, image = arithmetic.reshare_all(
                (block * mask, VECTOR_FRAC_BITS), (image * mask, VECTOR_FRAC_BITS)
            )
        block = _apply_filter(operator, block, image, cutoff, range(product_count + 1, stop))
        (block,) = reshare_blocks(compute_whitening(block, 2.0**-6) @ block)
        (image,) = reshare_blocks(operator.multiply_block(block, stop >= _FIRST_PRECISE_PRODUCT))
        product_count = stop
        ritz = (block @ image.T).reshare(MATRIX_FRAC_BITS - 1)
        ritz = (ritz + ritz.T).ldexp(-1)
        is_checkpoint = stop not in _CUTOFF_UPDATES or stop == max_products
        projectors = compute_projectors(
            np.eye(row_count) - ritz,
            arithmetic.create_constant(_SHIFTS[:-1], MATRIX_FRAC_BITS),
            2.0**-12 if is_checkpoint else 2.0**-6,
        )
        brackets = (projectors.trace() - ranks).is_negative(row_count + 1)
        cutoff = brackets[:, 1:]
        if is_checkpoint:
            projector, eigenvalues = _refine_brackets(ritz, brackets, ranks)
            excess_rank = projectors[_RESOLUTION_INDEX].trace() - (dimension + 0.5)
            bit = _check_convergence(block, image, ritz, projector, eigenvalues, excess_rank)
            (leading,) = reshare_blocks(projector @ block)
            if find_exclusions:
                mask, is_complete = find_exclusions(leading)
                bit = (bit * is_complete).reshare()
            if converged := arithmetic.open_bit(bit, "converged"):
                break
    return Eigenspace(leading, converged, product_count)


def reshare_blocks(*products: Product) -> list[Secret]:
    """Truncate entries below 2 in magnitude. Rounding locally first saves a fifth of the bytes."""
    return products[0].arithmetic.reshare_all(
        *((x.drop_bits(VECTOR_FRAC_BITS), VECTOR_FRAC_BITS, VECTOR_FRAC_BITS + 3) for x in products)
    )


def _apply_filter(
    operator: Operator, block: Secret, image: Secret, cutoff: Secret, products: range
) -> Secret:
    """Filter an orthonormal `block` with known product `image`. The result has norm at most 1."""
    degree = len(products)
    weights = read_table(cutoff, _build_filter_table(degree), VECTOR_FRAC_BITS)
    alpha, beta, gamma, headroom, first_alpha, first_beta, first_gamma = (
        weights[index] for index in range(len(weights))
    )
    scaled = operator.scale_by(alpha)
    (block,), previous = reshare_blocks(first_alpha * image - first_beta * block), block
    for step, product_index in enumerate(products, 1):
        update = scaled.multiply_block(block, product_index >= _FIRST_PRECISE_PRODUCT)
        update -= beta * block + (gamma if step > 1 else first_gamma) * previous
        (block,), previous = reshare_blocks(update), block
        if step % _WHITENING_INTERVAL == 0 or step == degree:
            transform = compute_whitening(concatenate([block, previous], axis=1), 2.0**-10, 0.5)
            if step == degree:
                transform = transform.scale(0.98, 8).round_to(transform.frac_bits)
                return reshare_blocks(transform @ block)[0]
            transform = (transform * headroom).reshare(transform.frac_bits)
            block, previous = reshare_blocks(transform @ block, transform @ previous)
    return block


@cache
def _build_filter_table(degree: int) -> np.ndarray:
    """Return, per cutoff, the recurrence's weights and a scale that keeps the norms below 1."""
    min_cutoff = min((1.5 / max(degree, 1)) ** 2, _MAX_CUTOFF)  # a smaller one gains nothing
    root = np.sqrt(np.clip(_SHIFTS, min_cutoff, _MAX_CUTOFF))
    q = (1 - root) / (1 + root)
    slope = np.outer((1 + q) ** 2, np.linspace(-0.001, 1.001, 65)) - 2 * q[:, None]
    step = np.zeros((*slope.shape, 2, 2))
    step[..., 0, 0], step[..., 0, 1], step[..., 1, 0] = slope, -(q[:, None] ** 2), 1
    cycle = np.linalg.matrix_power(step, _WHITENING_INTERVAL)
    # This norm bounds both a whitened pair and the first pair, (slope / 2, 1).
    headroom = 0.95 / np.sqrt(np.square(cycle).sum((-1, -2)).max(axis=1).clip(2))
    weights = np.array([(1 + q) ** 2, 2 * q, q**2])
    return np.vstack([weights, headroom, headroom * weights * [[0.5], [0.5], [1]]])


def _refine_brackets(ritz: Secret, brackets: Secret, ranks: np.ndarray) -> list[Secret]:
    """Return the projector onto the k leading Ritz vectors, and the k-th and last Ritz values."""
    table = np.linspace(np.r_[0, _SHIFTS[:-1]], _SHIFTS, _SUBDIVISION_COUNT + 1)[1:]
    shifts = read_table(brackets, table, MATRIX_FRAC_BITS)
    projectors = compute_projectors(np.eye(len(ritz)) - ritz, shifts, 2.0**-14)
    is_below = (projectors[:-1].trace()[..., 0] - ranks).is_negative(len(ritz) + 1)
    increments = projectors[1:, 0] - projectors[:-1, 0]
    projector = (is_below[:, 0, None, None] * increments).sum(0, False) + projectors[0, 0]
    eigenvalues = (is_below * (shifts[1:] - shifts[:-1])).sum(0, False) + shifts[0]
    return ritz.arithmetic.reshare_all(
        (projector, projectors.frac_bits), (eigenvalues, MATRIX_FRAC_BITS)
    )


def _check_convergence(
    block: Secret,
    image: Secret,
    ritz: Secret,
    projector: Secret,
    eigenvalues: Secret,
    excess_rank: Secret,
) -> Secret:
    """Check residual / gap, which bounds the sine of the error (Davis and Kahan)."""
    arithmetic, row_count = block.arithmetic, len(block)
    # Where the gap is tiny relative to the k-th eigenvalue, either vector gives an equal cut.
    gap = (eigenvalues[1:] - eigenvalues[:1] + eigenvalues[:1].ldexp(-6)).round_to(MATRIX_FRAC_BITS)
    residual, squared_gap = arithmetic.reshare_all(
        (image - ritz @ block, VECTOR_FRAC_BITS), (gap * gap, 36)
    )
    residual_gram, squared_norms = arithmetic.reshare_all(
        (residual @ residual.T, 36), ((block * block).sum(1), MATRIX_FRAC_BITS)
    )
    squared_residual = (residual_gram * projector.round_to(16)).sum(None).reshare(36)[0]
    conditions = [
        squared_residual - squared_gap.scale(_TOLERANCE**2, 12),
        (row_count - 0.01) - squared_norms.sum(0)[0],
        excess_rank,
    ]
    passed = concatenate(conditions).is_negative(row_count + 1)
    return ((passed[:1] * passed[1:2]).reshare() * passed[2:]).reshare()

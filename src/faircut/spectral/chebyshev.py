"""Subspace iteration with a Chebyshev filter.

Each iteration multiplies the block by a polynomial that is bounded by 1 above a cutoff and grows at
the optimal rate below it, then computes the block's Ritz pairs. Almost all of the work is in the
sparse product, and unlike Lanczos, a block method finds multiple eigenvalues.
"""

import math

import numpy as np

from faircut.backends.algebra import NodeArray
from faircut.spectral import ritz
from faircut.spectral.operator import Operator

INITIAL_DEGREE = 8
# The minimum amplification of the last target vector in one iteration.
MIN_AMPLIFICATION = 4.0
# By item size: the smallest relative squared singular value that retains two significant digits.
RANK_TOLERANCES = {4: 1e-10, 8: 1e-13}


def compute_eigenpairs(
    operator: Operator,
    block: NodeArray,
    target_count: int,
    tolerance: float,
    max_products: int,
    rng: np.random.Generator,
) -> ritz.Solution:
    """Iterate on a projected ``block`` until its first ``target_count`` columns are eigenvectors.

    ``block`` is overwritten.
    """
    width, dtype = block.shape[1], block.dtype
    image = operator.create_block(width, dtype)
    noise_floor = ritz.estimate_noise_floor(operator.upper_bound, dtype, 10)
    product_count = 0
    while True:
        values = _rotate_to_ritz_vectors(operator, block, image)
        product_count += 1
        if len(values) < min(width, operator.dimension):
            operator.fill_random(block, len(values), rng)
            operator.project(block)
            continue
        residuals = operator.compute_norms(image)[:target_count]
        ratio = ritz.compute_residual_ratio(values, residuals, tolerance, noise_floor)
        if ratio <= 1 or product_count >= max_products:
            is_precise = ritz.has_sufficient_precision(values, residuals, tolerance, dtype)
            return ritz.Solution(values, block, ratio <= 1 and is_precise, product_count)
        cutoff, degree = _select_polynomial(
            values, target_count, ratio, operator.upper_bound, product_count, dtype
        )
        degree = min(degree, max_products - product_count)
        block, image = _apply_filter(operator, block, image, values, cutoff, degree)
        product_count += degree - 1


def _rotate_to_ritz_vectors(operator: Operator, block: NodeArray, image: NodeArray) -> np.ndarray:
    """Set ``block`` to its Ritz vectors and ``image`` to their residuals; return the values."""
    width = block.shape[1]
    operator.apply(block, image)
    gram, stiffness = np.hsplit(operator.compute_gram_matrix([block], [block, image]), 2)
    rank_tolerance = RANK_TOLERANCES[block.dtype.itemsize]
    values, rotation = ritz.compute_ritz_pairs(gram, stiffness, rank_tolerance)
    update = np.zeros((2, width, 2, width))
    update[0, :, 0, : len(values)] = update[1, :, 1, : len(values)] = rotation
    update[0, :, 1, : len(values)] = -rotation * values
    operator.algebra.combine_blocks([block, image], update.reshape(2 * width, -1), [block, image])
    return values


def _select_polynomial(
    values: np.ndarray,
    target_count: int,
    residual_ratio: float,
    upper_bound: float,
    product_count: int,
    dtype: np.dtype,
) -> tuple[float, int]:
    """Return the cutoff and the degree of the next filter."""

    def compute_growth_rate(value: float, cutoff: float) -> float:
        return math.acosh(1 + 2 * max((cutoff - value) / (upper_bound - cutoff), 1e-14))

    last_target = values[target_count - 1]
    # Early Ritz values are far too high, so a high degree would be wasted on a poor cutoff.
    max_degree = max(INITIAL_DEGREE, product_count)
    # The lowest eigenvectors grow fastest. Their rounding errors must not exceed the others.
    max_rate = compute_growth_rate(0, min(values[-1], 0.99 * upper_bound))
    max_growth = 1e7 if dtype == np.float32 else 1e9
    max_degree = min(max_degree, max(2, int(math.log(max_growth) / max_rate)))
    # If the block ends inside an eigenvalue cluster, a cutoff at its last value amplifies nothing.
    min_rate = math.acosh(MIN_AMPLIFICATION) / max_degree
    margin = (upper_bound - last_target) * math.tanh(min_rate / 2) ** 2
    cutoff = min(max(values[-1], last_target + margin), 0.99 * upper_bound)
    required_degree = math.acosh(2 * residual_ratio) / compute_growth_rate(last_target, cutoff)
    return cutoff, max(2, min(math.ceil(required_degree), max_degree))


def _apply_filter(
    operator: Operator,
    block: NodeArray,
    residuals: NodeArray,
    values: np.ndarray,
    cutoff: float,
    degree: int,
) -> tuple[NodeArray, NodeArray]:
    """Evaluate the recurrence in the two given blocks. Return the result and the other block."""
    center, radius = (operator.upper_bound + cutoff) / 2, (operator.upper_bound - cutoff) / 2
    # The first term, (center − A) block / radius, follows from the residuals without a product.
    shifts = np.diag(np.pad(center - values, (0, block.shape[1] - len(values))))
    update = np.vstack([shifts, -np.eye(len(shifts))]) / radius
    operator.algebra.combine_blocks([block, residuals], update, [residuals])
    previous, current = block, residuals
    for _ in range(degree - 1):
        operator.apply(current, previous, (-2 / radius, 2 * center / radius, -1))
        previous, current = current, previous
    return current, previous

"""The locally optimal block preconditioned conjugate gradient method (Knyazev, 2001).

Each iteration computes the Ritz vectors in the span of the block, the previous update and the
preconditioned residuals. With a multigrid preconditioner, the iteration count does not grow as the
eigengaps shrink.
"""

from collections.abc import Callable

import numpy as np

from faircut.backends.algebra import NodeArray
from faircut.spectral import ritz
from faircut.spectral.operator import Operator

RANK_TOLERANCE = 1e-5
# The lower bound on a discounted residual norm, relative to the actual one.
MIN_RESIDUAL_FRACTION = 1 / 30
# The lower bound on the estimated error reduction per iteration. A good cycle reaches about 0.1.
MIN_CONVERGENCE_FACTOR = 0.25

# Takes the residuals, which it may overwrite, and the output block.
type Preconditioner = Callable[[NodeArray, NodeArray], None]


def compute_eigenpairs(
    operator: Operator,
    search: NodeArray,
    target_count: int,
    tolerance: float,
    max_products: int,
    precondition: Preconditioner,
) -> ritz.Solution:
    """Return at least ``target_count`` eigenpairs, starting from the projected block ``search``.

    ``search`` is overwritten.
    """
    width, dtype, combine_blocks = search.shape[1], search.dtype, operator.algebra.combine_blocks
    noise_floor = ritz.estimate_noise_floor(operator.upper_bound, dtype, 3)
    block, previous, image = (operator.create_block(width, dtype) for _ in range(3))
    # The inner products among `block` and `previous` follow from the last reduced problem.
    known_gram, known_stiffness = np.zeros((2, 2 * width, 2 * width))
    product_count = 0
    history: list[np.ndarray] = []
    while True:
        operator.apply(search, image)
        products = operator.compute_gram_matrix([block, previous, search], [search, image])
        gram = _add_border(known_gram, products[:, :width])
        stiffness = _add_border(known_stiffness, products[:, width:])
        values, vectors = ritz.compute_ritz_pairs(gram, stiffness, RANK_TOLERANCE)
        values = values[:width]
        update = _compute_next_basis(vectors, gram, width)
        combine_blocks([block, previous, search], update, [block, previous])
        known_gram, known_stiffness = update.T @ gram @ update, update.T @ stiffness @ update

        operator.apply(block, image)
        product_count += 2
        shifts = np.diag(np.pad(values, (0, width - len(values))))
        combine_blocks([block, image], np.vstack([-shifts, np.eye(width)]), [image])
        history.append(values[:target_count])
        residuals = _discount_residuals(
            operator.compute_norms(image)[:target_count], values, history
        )
        ratio = ritz.compute_residual_ratio(values, residuals, tolerance, noise_floor)
        if ratio <= 1 or product_count >= max_products:
            is_precise = ritz.has_sufficient_precision(values, residuals, tolerance, dtype)
            return ritz.Solution(values, block, ratio <= 1 and is_precise, product_count)
        precondition(image, search)
        # Without this orthogonalization the Gram matrix would be ill-conditioned, and would amplify
        # the errors of `known_gram`.
        overlap = operator.compute_gram_matrix([block, previous], [search])
        combine_blocks([block, previous, search], np.vstack([-overlap, np.eye(width)]), [search])
        operator.project(search)


def _discount_residuals(
    residuals: np.ndarray, values: np.ndarray, history: list[np.ndarray]
) -> np.ndarray:
    """Reduce the residual norms where the history of Ritz values shows a smaller error.

    The bound r² / gap on a value's error is tight only for a low-frequency error in the vector. A
    preconditioned step leaves a high-frequency error, with a large residual but little effect. The
    geometric series of the values' last decrements estimates their remaining error.
    """
    if len(history) < 3:
        return residuals
    previous_decrements, decrements = abs(np.diff(history[-3:], axis=0))
    if decrements.sum() >= previous_decrements.sum():
        return residuals
    factor = max(decrements.sum() / previous_decrements.sum(), MIN_CONVERGENCE_FACTOR)
    errors = decrements * factor / (1 - factor)
    estimates = np.sqrt(errors * ritz.compute_gaps(values, len(residuals)))
    return estimates.clip(MIN_RESIDUAL_FRACTION * residuals, residuals)


def _add_border(corner: np.ndarray, border: np.ndarray) -> np.ndarray:
    """Return the symmetric matrix with upper left block ``corner`` and last columns ``border``."""
    return np.hstack([np.vstack([corner, border[: len(corner)].T]), border])


def _compute_next_basis(vectors: np.ndarray, gram: np.ndarray, width: int) -> np.ndarray:
    """Return the coefficients of the new block and of its update, which is orthonormal to it."""
    lowest, remaining = vectors[:, :width], vectors[:, width:]
    update = remaining @ np.linalg.qr(remaining.T @ gram[:, :width])[0]
    return np.hstack(
        [np.pad(part, [(0, 0), (0, width - part.shape[1])]) for part in (lowest, update)]
    )

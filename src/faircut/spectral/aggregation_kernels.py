"""Kernels that build the smoother of :mod:`faircut.spectral.aggregation`."""

from numpy import ndarray

from faircut.graph.kernels import get_weight
from faircut.runtime.compilation import kernel

# An edge is strong if its weight exceeds this fraction of the maximum in its row.
STRENGTH_THRESHOLD = 0.1
# The weight of the strong neighbors' mean in a node's interpolated value.
SMOOTHING_FACTOR = 0.85


@kernel
def fill_smoother(
    indptr: ndarray,
    indices: ndarray,
    weights: ndarray | None,
    new_values: ndarray,
    new_indices: ndarray,
    new_indptr: ndarray,
    start: int,
    stop: int,
) -> None:
    """Write rows ``start:stop`` of the smoother as a CSR matrix of their own."""
    end = 0
    for row in range(start, stop):
        max_weight = total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            max_weight = max(max_weight, get_weight(weights, entry))
        for entry in range(indptr[row], indptr[row + 1]):
            # Writing every entry and advancing conditionally avoids an unpredictable branch.
            new_values[end], new_indices[end] = get_weight(weights, entry), indices[entry]
            is_strong = new_values[end] > STRENGTH_THRESHOLD * max_weight
            total += new_values[end] * is_strong
            end += is_strong
        for entry in range(new_indptr[row - start], end):
            new_values[entry] *= SMOOTHING_FACTOR / total
        new_values[end], new_indices[end] = 1 - SMOOTHING_FACTOR, row
        end += 1
        new_indptr[row - start + 1] = end

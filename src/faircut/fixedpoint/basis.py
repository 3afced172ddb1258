"""An orthogonal basis of integer vectors with nearly equal norms, without square roots."""

from typing import Any

import numpy as np

from faircut.fixedpoint.arithmetic import FixedPoint, compute_shift, shift_left
from faircut.fixedpoint.matrix import IntegerMatrix, count_limbs, split_limbs
from faircut.runtime.context import RunContext

# Extra precision of the vectors beyond d decimals, so that their rounding does not affect T.
EXTRA_BITS = 8
# Extra precision during orthogonalization, so that only the final rounding matters.
WORKING_BITS = 12


class Basis:
    """Vectors that are orthogonal in the inner product xᵀMy, for a diagonal M of integers.

    Attributes
    ----------
    target_squared_norm : int
        Every vector's squared norm is within a factor of 4 of this, so that rounding its entries
        has a relative error below 10^-d.
    squared_norms : list of int
    last_vector : ndarray
        The vector that was added last, as it is stored.
    step : str
        The operation that an overflow error names.
    """

    def __init__(self, mass: np.ndarray, arithmetic: FixedPoint, context: RunContext) -> None:
        self.mass, self.arithmetic, self.context = mass, arithmetic, context
        self.step = "the input"
        # Small masses make the columns of M⁻¹F nearly parallel, which requires more precision.
        mass_ratio = -(-mass.max() // mass.min())
        self.target_squared_norm = self.check_overflow(
            mass.sum() * mass_ratio * arithmetic.one**2 << 2 * EXTRA_BITS
        )
        self.squared_norms: list[int] = []
        entry_bits = compute_shift(self.target_squared_norm, mass.min()) + 3
        # Both layouts are stored, so that both products with the basis read contiguous rows.
        self._by_vector = np.zeros((count_limbs(entry_bits), 0, len(mass)), dtype=np.int32)
        self._by_node = np.zeros((count_limbs(entry_bits), len(mass), 0), dtype=np.int32)

    def __len__(self) -> int:
        return len(self.squared_norms)

    def check_overflow(self, value: Any) -> Any:
        return self.arithmetic.check_overflow(value, self.step)

    def compute_squared_norm(self, vector: np.ndarray) -> int:
        return self.check_overflow(self.mass * vector @ vector)

    def append(self, vector: np.ndarray, squared_norm: int) -> int:
        """Rescale and add an orthogonal vector. Return the right shift that was applied."""
        count = len(self)
        if count == self._by_vector.shape[1]:
            growth = max(32, count // 2)
            self._by_vector = np.pad(self._by_vector, [(0, 0), (0, growth), (0, 0)])
            self._by_node = np.pad(self._by_node, [(0, 0), (0, 0), (0, growth)])
        shift = compute_shift(squared_norm, self.target_squared_norm)
        # Round to nearest, since a bias would accumulate.
        self.last_vector = shift_left(vector, 1 - shift) + 1 >> 1
        limbs = split_limbs(self.last_vector, len(self._by_vector))
        self._by_vector[:, count] = self._by_node[:, :, count] = limbs
        self.squared_norms.append(self.compute_squared_norm(self.last_vector))
        return shift

    def append_direction(self, vector: np.ndarray) -> None:
        """Add the component of ``vector`` that is orthogonal to the basis. It must be non-zero."""
        working_target = self.target_squared_norm << 2 * WORKING_BITS
        vector = shift_left(
            vector, -compute_shift(self.compute_squared_norm(vector), working_target)
        )
        self.append(*self.orthogonalize(vector))

    def truncate(self, count: int) -> None:
        del self.squared_norms[count:]

    def orthogonalize(self, vector: np.ndarray) -> tuple[np.ndarray, int]:
        """Return the Gram–Schmidt residual of ``vector``, and its squared norm."""
        weighted = self.mass * vector
        before = self.check_overflow(weighted @ vector)
        # Coefficients need as many fractional bits as the basis has integer bits.
        fraction_bits = compute_shift(self.target_squared_norm, self.mass.sum()) + WORKING_BITS
        while len(self):
            projections = self._get_submatrix(self._by_vector, len(self), 0, len(vector)) @ weighted
            squared_norms = np.array(self.squared_norms, dtype=object)
            coefficients = self.check_overflow(projections << fraction_bits) // squared_norms
            vector = vector - (self.combine_vectors(coefficients) >> fraction_bits)
            weighted = self.mass * vector
            after = self.check_overflow(weighted @ vector)
            # The basis is rounded, so repeat the pass if most of the vector has canceled.
            if 16 * after >= before:
                return vector, after
            before = after
        return vector, before

    def combine_vectors(self, weights: np.ndarray) -> np.ndarray:
        """Return the linear combination of the last ``len(weights)`` vectors."""
        columns = self._get_submatrix(
            self._by_node, len(self.mass), len(self) - len(weights), len(self)
        )
        return self.check_overflow(columns @ weights)

    def _get_submatrix(
        self, limbs: np.ndarray, row_count: int, start: int, stop: int
    ) -> IntegerMatrix:
        """Return a view of the first ``row_count`` rows and the columns ``start:stop``."""
        offsets = np.arange(row_count) * limbs.shape[2]
        return IntegerMatrix(
            limbs.reshape(len(limbs), -1), offsets + start, offsets + stop, self.context
        )

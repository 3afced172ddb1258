"""Eigenpairs of Lanczos's tridiagonal matrix, by bisection and inverse iteration in integers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from faircut.fixedpoint.arithmetic import FixedPoint, compute_magnitude, compute_shift, shift_left
from faircut.runtime.context import RunContext

# Extra precision of the elimination, below the last decimal.
GUARD_BITS = 24
# Inverse iteration alone cannot separate eigenvalues within this many units of the last decimal.
MIN_SEPARATION = 1 << 16
ITERATION_COUNT = 3


@dataclass(frozen=True)
class Tridiagonal:
    """The matrix T with AV ≈ VT, in fixed-point numbers.

    V's columns differ in norm, so T is not symmetric. It is self-adjoint in the inner product
    that weights each coordinate by its column's squared norm.

    Attributes
    ----------
    diagonal, above, below : list of int
    squared_norms : list of int
    arithmetic : FixedPoint
    """

    diagonal: list[int]
    above: list[int]
    below: list[int]
    squared_norms: list[int]
    arithmetic: FixedPoint

    def __len__(self) -> int:
        return len(self.diagonal)

    @property
    def bits(self) -> int:
        """The largest bit length of an entry."""
        return max(entry.bit_length() for entry in (*self.diagonal, *self.above, *self.below))

    @cached_property
    def _couplings(self) -> list[int]:
        """The products of transposed off-diagonal entries, on which the eigenvalues depend."""
        return [0, *(a * b << 2 * GUARD_BITS for a, b in zip(self.above, self.below, strict=True))]

    @cached_property
    def radius(self) -> int:
        """The Gershgorin bound, with each square root rounded up to a power of two."""
        root = 1 << (max(self._couplings).bit_length() + 1) // 2
        radius = max(map(abs, self.diagonal)) + (2 * root >> GUARD_BITS) + 1
        largest_pivot = max(self._couplings) + (2 * radius << GUARD_BITS)
        self.arithmetic.check_overflow(largest_pivot, "the Sturm sequence")
        return radius

    def _compute_pivots(self, shift: int) -> list[int]:
        """Return the pivots of T − shift·I. Each eigenvalue up to ``shift`` gives a negative one.

        Fixed-point rounding errors do not grow with the pivots, so no row exchanges are needed.
        """
        pivots, pivot = [], 1
        for entry, coupling in zip(self.diagonal, self._couplings, strict=True):
            pivot = ((entry - shift << GUARD_BITS) - coupling // pivot) or -1
            pivots.append(pivot)
        return pivots

    def compute_eigenvalues(self) -> Iterator[int]:
        """Yield the eigenvalues, ascending, each within one unit of the last decimal."""
        low = -self.radius
        for index in range(len(self)):
            high = self.radius
            while high - low > 1:
                middle = (low + high) // 2
                if sum([pivot < 0 for pivot in self._compute_pivots(middle)]) > index:
                    high = middle
                else:
                    low = middle
            yield high

    def compute_eigenvectors(self, values: list[int], context: RunContext) -> list[np.ndarray]:
        """Return a vector y for each of the ascending eigenvalues.

        The norm of Vy is about ``2**precision`` times the largest norm of a column of V.
        """
        weights = np.array(self.squared_norms, dtype=object)
        target = max(self.squared_norms) << 2 * self.precision
        scales = np.array([1 << -compute_shift(weight, target) for weight in weights], dtype=object)
        rng = np.random.default_rng(0)  # any unstructured start vector converges
        vectors: list[np.ndarray] = []
        for value in values:
            context.raise_if_cancelled()
            pivots = self._compute_pivots(value)
            neighbors = [
                y
                for y, other in zip(vectors, values, strict=False)
                if value - other < MIN_SEPARATION
            ]
            vector = scales * rng.integers(-(2**20), 2**20, len(self)).astype(object) >> 20
            for _ in range(ITERATION_COUNT):
                vector = self._solve_shifted(pivots, vector)
                vector = shift_left(
                    vector, GUARD_BITS - compute_magnitude(vector // scales).bit_length()
                )
                for other in neighbors:
                    projection = self._check_overflow(
                        other * self._check_overflow(weights * other @ vector)
                    )
                    vector -= projection // (weights * other @ other)
                squared_norm = self._check_overflow(weights * vector @ vector)
                vector = shift_left(vector, -compute_shift(squared_norm, target))
            vectors.append(vector)
        return vectors

    @property
    def precision(self) -> int:
        """The precision of the eigenvectors, in bits."""
        return self.radius.bit_length() + 2 * GUARD_BITS

    def _solve_shifted(self, pivots: list[int], right: np.ndarray) -> np.ndarray:
        """Return a multiple of (T − shift·I)⁻¹ right."""
        right_sides, numerators = right.tolist(), []
        for j, below in enumerate(self.below):
            numerators.append(below * right_sides[j] << GUARD_BITS)
            right_sides[j + 1] -= numerators[-1] // pivots[j]
        scale_bits = max(map(abs, pivots)).bit_length()  # preserves precision in the division
        solution = [0]
        for right_side, above, pivot in zip(
            right_sides[::-1], [0, *self.above[::-1]], pivots[::-1], strict=True
        ):
            numerators.append((right_side << scale_bits) - (above * solution[-1] << GUARD_BITS))
            solution.append(numerators[-1] // pivot)
        self._check_overflow(max(map(abs, numerators)))
        return np.array(solution[:0:-1], dtype=object)

    def _check_overflow(self, value: Any) -> Any:
        return self.arithmetic.check_overflow(value, "inverse iteration")

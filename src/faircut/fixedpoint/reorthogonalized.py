"""Integer Lanczos with full reorthogonalization, which stays accurate for many eigenvectors.

It differs from the paper's method in four ways:

- Each new vector is orthogonalized against all earlier ones, so no eigenvalue is duplicated.
- It is then rescaled by a power of two, so entries do not grow. That factor is the subdiagonal
  entry of T, which is 1 in the paper.
- One run finds one vector per eigenspace. Converged vectors are locked in the basis, and the
  method restarts until a run finds no lower eigenvalue.
- Fᵀx = 0 means that x is M-orthogonal to M⁻¹F. Those columns are locked first, so that
  orthogonalization also applies the fairness projection.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from faircut.core.errors import InputError
from faircut.fixedpoint.arithmetic import (
    FixedPoint,
    as_integer_parameter,
    as_integers,
    compute_magnitude,
    compute_shift,
)
from faircut.fixedpoint.basis import EXTRA_BITS, WORKING_BITS, Basis
from faircut.fixedpoint.matrix import IntegerMatrix, as_symmetric
from faircut.fixedpoint.tridiagonal import Tridiagonal
from faircut.fixedpoint.unnormalized import Krylov, as_vector
from faircut.runtime.context import RunContext

# Rounding and locking make the true residual larger than the estimate from T.
RESIDUAL_MARGIN = 100
# The product of two residues fits in 63 bits.
PRIME = 3_037_000_493


@dataclass(frozen=True)
class Eigenpairs:
    """The lowest eigenpairs, in fixed-point numbers.

    Attributes
    ----------
    values : ndarray of shape (count,)
        Ascending.
    vectors : ndarray of shape (n, count)
        M-orthogonal, with nearly equal norms.
    converged : bool
        Every residual was measured and is small, and a final run found no lower eigenvalue.
    step_count : int
        Lanczos steps, over all runs.
    bits : tuple of int
        The largest bit lengths in T and in V.
    """

    values: np.ndarray
    vectors: np.ndarray
    converged: bool
    step_count: int
    bits: tuple[int, int]


class _LanczosRun:
    """The Lanczos recurrence for M⁻¹L, from the last basis vector and orthogonal to the others."""

    def __init__(self, matrix: IntegerMatrix, basis: Basis) -> None:
        self.matrix, self.basis = matrix, basis
        self.first_index = len(basis) - 1
        self.diagonal: list[int] = []
        self.above: list[int] = []
        self.below: list[int] = []
        self.previous = self.remainder = 0 * basis.last_vector
        self.squared_remainder = 0
        self.tolerance = 2
        self.vector_bits = 0

    def run_step(self) -> bool:
        """Add a row and column to T. Return whether the Krylov space has more dimensions."""
        basis = self.basis
        basis.step = f"Lanczos step {len(self.diagonal) + 1}"
        previous_term = 0
        if self.diagonal:
            self.previous = basis.last_vector
            below = 1 << basis.append(self.remainder, self.squared_remainder)
            *_, previous_square, current_square = basis.squared_norms
            self.below.append(below)
            self.above.append(
                basis.check_overflow(below * current_square + previous_square // 2)
                // previous_square
            )
            previous_term = self.above[-1] * self.previous
        v, squared_norm = basis.last_vector, basis.squared_norms[-1]
        self.vector_bits = max(self.vector_bits, compute_magnitude(v).bit_length())
        # w keeps a factor of 10^d, so that the recurrence itself is exact.
        product = basis.check_overflow((self.matrix @ v) * basis.arithmetic.one)
        alpha = basis.check_overflow(product @ v + squared_norm // 2) // squared_norm
        self.diagonal.append(alpha)
        w = product // basis.mass - alpha * v - previous_term
        self.remainder, self.squared_remainder = basis.orthogonalize(w)
        # The smallest attainable residual is the vectors' rounding error times the matrix norm.
        norm = abs(alpha) + (self.below[-1] if self.below else 0)
        self.tolerance = max(self.tolerance, norm // basis.arithmetic.one >> EXTRA_BITS)
        is_exhausted = self.squared_remainder <= basis.check_overflow(
            self.tolerance**2 * basis.target_squared_norm
        )
        return not is_exhausted and len(basis) < len(v)

    def build_tridiagonal(self) -> Tridiagonal:
        squared_norms = self.basis.squared_norms[self.first_index :]
        diagonals = (self.diagonal[:], self.above[:], self.below[:])
        return Tridiagonal(*diagonals, squared_norms, self.basis.arithmetic)

    def has_converged(self, tridiagonal: Tridiagonal, weights: np.ndarray) -> bool:
        """Test a Ritz pair's residual, which is the remainder times its last weight."""
        residual = self.basis.check_overflow(weights[-1] ** 2 * self.squared_remainder)
        return (
            residual >> 2 * tridiagonal.precision
            <= self.tolerance**2 * self.basis.target_squared_norm
        )


def repaired_lanczos(
    matrix: Any, start: Any, n_steps: int, arithmetic: FixedPoint | None = None
) -> Krylov:
    """Run Lanczos once, with reorthogonalization and rescaling.

    Takes the arguments of :func:`lanczos`, and stops early if the Krylov space is exhausted.
    """
    n_steps = as_integer_parameter(n_steps, "n_steps", 1)
    matrix = as_symmetric(matrix, context := RunContext())
    start = as_vector(start, len(matrix), "start")
    if not start.any():
        raise InputError("start must be a non-zero vector.")
    basis = Basis(np.ones(len(matrix), dtype=object), arithmetic or FixedPoint(), context)
    basis.append_direction(start)
    run, vectors = _LanczosRun(matrix, basis), []
    for _ in range(n_steps):
        can_continue = run.run_step()
        vectors.append(basis.last_vector)
        if not can_continue:
            break
    return Krylov(np.column_stack(vectors), run.build_tridiagonal())


def lowest_eigenpairs(
    matrix: Any,
    count: int,
    arithmetic: FixedPoint | None = None,
    *,
    mass: Any = None,
    constraints: Any = None,
    most_steps: int | None = None,
    random_state: Any = None,
    context: RunContext | None = None,
) -> Eigenpairs:
    """Solve Lx = λMx subject to Fᵀx = 0 for the lowest eigenvalues, repeated ones included.

    Parameters
    ----------
    matrix : array or sparse matrix of integers, of shape (n, n)
        The symmetric matrix L.
    count : int
        The number of eigenpairs.
    arithmetic : FixedPoint, default=FixedPoint()
        Residuals are about 10^-d of the largest eigenvalue, or of 1 if that is more.
    mass : array-like of positive integers, of shape (n,), optional
        The diagonal of M. Ones by default.
    constraints : array-like of integers, of shape (n, constraint_count), optional
        F. Its columns may be linearly dependent.
    most_steps : int, optional
        Stop, with ``converged`` false, at a run that needs more steps. No limit by default.
    random_state : int or Generator, optional
    context : RunContext, optional
    """
    context = context or RunContext()
    matrix = as_symmetric(matrix, context)
    size, count = len(matrix), as_integer_parameter(count, "count", 1)
    max_step_count = (
        size if most_steps is None else as_integer_parameter(most_steps, "most_steps", count)
    )
    mass = np.ones(size, dtype=object) if mass is None else as_vector(mass, size, "mass")
    if mass.min() < 1:
        raise InputError(f"mass must be positive; got {mass.min()}.")
    basis = Basis(mass, arithmetic or FixedPoint(), context)
    if constraints is not None:
        _lock_constraints(basis, as_integers(constraints))
    if count > size - len(basis):
        raise InputError(f"count must be at most the dimension, {size - len(basis)}; got {count}.")
    constraint_count = len(basis)
    rng = np.random.default_rng(random_state)

    pairs: list[tuple[int, np.ndarray]] = []
    runs: list[_LanczosRun] = []
    has_converged = True
    while has_converged and len(basis) < size:
        context.report_progress(f"Integer Lanczos, run {len(runs) + 1}")
        basis.append_direction(_draw_start_vector(mass, rng))
        runs.append(run := _LanczosRun(matrix, basis))
        values, weights, has_converged = _iterate_to_convergence(
            run, [v for v, _ in pairs], count, max_step_count
        )
        basis.step = "a Ritz vector"
        vectors = [basis.combine_vectors(y) for y in weights]
        basis.truncate(run.first_index)
        for value, vector in zip(values, vectors, strict=True):
            basis.append_direction(vector)
            pairs.append((value, basis.last_vector))
        if not values:
            break
    pairs = sorted(pairs, key=lambda pair: pair[0])[:count]

    basis.truncate(constraint_count)
    basis.step = "a residual"
    max_residual = (
        RESIDUAL_MARGIN * max(run.tolerance for run in runs)
    ) ** 2 * basis.target_squared_norm
    is_accurate = all(
        _compute_squared_residual(matrix, basis, *pair) <= max_residual for pair in pairs
    )
    entries = [entry for run in runs for entry in (*run.diagonal, *run.above, *run.below)]
    return Eigenpairs(
        values=np.array([value for value, _ in pairs], dtype=object),
        vectors=np.column_stack([vector for _, vector in pairs]),
        converged=has_converged and is_accurate,
        step_count=sum(len(run.diagonal) for run in runs),
        bits=(max(map(int.bit_length, entries)), max(run.vector_bits for run in runs)),
    )


def _iterate_to_convergence(
    run: _LanczosRun, locked: list[int], count: int, max_step_count: int
) -> tuple[list[int], list[np.ndarray], bool]:
    """Iterate until the Ritz pairs among the ``count`` lowest have converged, and return them."""
    locked = sorted(locked)
    while True:
        can_continue = True
        step_count = len(run.diagonal)
        next_check = max(step_count + max(8, step_count // 6), count - len(locked))
        while can_continue and len(run.diagonal) < min(next_check, max_step_count):
            can_continue = run.run_step()
        tridiagonal = run.build_tridiagonal()
        values: list[int] = []
        selected_count = 0
        for value in tridiagonal.compute_eigenvalues():
            run.basis.context.raise_if_cancelled()
            # A value is selected if fewer than ``count`` others are as low.
            displaced_index = count - 1 - selected_count
            is_selected = (
                displaced_index >= len(locked)
                or value < locked[displaced_index] - 4 * run.tolerance
            )
            # The lowest must converge even if it is not selected, to show that none is missing.
            if is_selected or not values:
                values.append(value)
            selected_count += is_selected
            if not is_selected or selected_count == count:
                break
        weights = tridiagonal.compute_eigenvectors(values, run.basis.context)
        has_converged = not can_continue or all(run.has_converged(tridiagonal, y) for y in weights)
        if has_converged or len(tridiagonal) >= max_step_count:
            return values[:selected_count], weights[:selected_count], has_converged


def _compute_squared_residual(
    matrix: IntegerMatrix, basis: Basis, value: int, vector: np.ndarray
) -> int:
    image = basis.check_overflow((matrix @ vector) * basis.arithmetic.one) // basis.mass
    return basis.orthogonalize(image - value * vector)[1]


def _draw_start_vector(mass: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a vector that is isotropic under the mass, so small masses get large entries."""
    max_mass = mass.max()
    shifts = np.array([compute_shift(max_mass, each) for each in mass], dtype=object)
    return rng.integers(-(2**30), 2**30, len(mass)).astype(object) << shifts


def _lock_constraints(basis: Basis, constraints: np.ndarray) -> None:
    if np.ndim(constraints) != 2 or len(constraints) != len(basis.mass):
        raise InputError(
            f"constraints must have {len(basis.mass)} rows and a column for each constraint; "
            f"got shape {np.shape(constraints)}."
        )
    basis.step = "the fairness projection"
    fraction_bits = (
        compute_shift(basis.target_squared_norm, 1)
        + compute_shift(basis.mass.max(), 1)
        + WORKING_BITS
        + 2
    )
    for column in _find_independent_columns(constraints):
        basis.append_direction(
            basis.check_overflow(constraints[:, column] << fraction_bits) // basis.mass
        )


def _find_independent_columns(matrix: np.ndarray) -> Iterator[int]:
    """Yield the indices of the columns that earlier ones do not span.

    Elimination modulo a prime is exact. It misses an independent column only if the prime divides
    every maximal minor.
    """
    rows = np.array(list(dict.fromkeys(map(tuple, matrix % PRIME))), dtype=np.int64)
    for column in range(matrix.shape[1]):
        first, rows = rows[:, 0], rows[:, 1:]
        if first.any():
            pivot = first.argmax()
            rows = (rows * first[pivot] - np.outer(first, rows[pivot])) % PRIME
            yield column

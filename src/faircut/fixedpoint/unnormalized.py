"""The unnormalized Lanczos method of Steverink, Veugen and van Gijzen (ENUMATH 2019)."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from faircut.core.errors import InputError
from faircut.fixedpoint.arithmetic import (
    FixedPoint,
    as_integer_parameter,
    as_integers,
    compute_magnitude,
)
from faircut.fixedpoint.matrix import IntegerMatrix, as_symmetric
from faircut.fixedpoint.tridiagonal import Tridiagonal
from faircut.runtime.context import RunContext


@dataclass(frozen=True)
class Krylov:
    """The result of integer Lanczos: V and T with LV ≈ VT.

    Attributes
    ----------
    basis : ndarray of Python integers, of shape (n, n_steps)
        V.
    tridiagonal : Tridiagonal
        T, with ``diagonal``, ``above`` and ``below``.
    """

    basis: np.ndarray
    tridiagonal: Tridiagonal

    @property
    def bits(self) -> tuple[int, int]:
        """The largest bit lengths in T and in V."""
        return self.tridiagonal.bits, compute_magnitude(self.basis).bit_length()

    def ritz_pairs(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the lowest Ritz values and their vectors, computed in integers.

        Returns
        -------
        values : ndarray of shape (count,)
            Fixed-point numbers, ascending.
        vectors : ndarray of shape (n, count)
            Fixed-point numbers. Each column's largest entry has magnitude 1.
        """
        tridiagonal, arithmetic = self.tridiagonal, self.tridiagonal.arithmetic
        validate_pair_count(count, len(tridiagonal))
        context = RunContext()
        values = list(islice(tridiagonal.compute_eigenvalues(), count))
        basis = IntegerMatrix.from_dense(self.basis, context)
        vectors = [basis @ weights for weights in tridiagonal.compute_eigenvectors(values, context)]
        vectors = [
            arithmetic.divide(x, compute_magnitude(x) or 1, "a Ritz vector") for x in vectors
        ]
        return np.array(values, dtype=object), np.column_stack(vectors)


def validate_pair_count(count: int, step_count: int) -> None:
    if as_integer_parameter(count, "count", 1) > step_count:
        raise InputError(f"count must be at most the {step_count} Lanczos steps; got {count}.")


def random_start(
    size: int, arithmetic: FixedPoint, random_state: Any = None, *, n_tries: int = 4096
) -> np.ndarray:
    """Return a start vector of ``size`` random integers from 1 to 10^d.

    v₁ has the smallest norm, so truncating ⟨v₁, v₁⟩ is the method's dominant error. The last entry
    is therefore drawn ``n_tries`` times, and the draw with the smallest error is kept. With
    ``n_tries=1`` all entries are independent, as in the paper.
    """
    prefix_length = as_integer_parameter(size, "size", 1) - 1
    shape = (prefix_length + as_integer_parameter(n_tries, "n_tries", 1), arithmetic.decimals)
    digits = np.random.default_rng(random_state).integers(10, size=shape)
    draws = 1 + digits.astype(object) @ 10 ** np.arange(arithmetic.decimals).astype(object)
    prefix, candidates = draws[:prefix_length], draws[prefix_length:]
    best = ((prefix @ prefix + candidates * candidates) % arithmetic.one).argmin()
    return np.append(prefix, candidates[best : best + 1])


def as_vector(values: Any, size: int, name: str) -> np.ndarray:
    vector = as_integers(values)
    if np.shape(vector) != (size,):
        raise InputError(f"{name} must hold {size} integers; got shape {np.shape(vector)}.")
    return vector


def lanczos(matrix: Any, start: Any, n_steps: int, arithmetic: FixedPoint | None = None) -> Krylov:
    """Run the paper's Lanczos method, which neither normalizes nor reorthogonalizes.

    Parameters
    ----------
    matrix : array or sparse matrix of integers, of shape (n, n)
        The symmetric matrix L. It is not scaled by 10^d.
    start : array-like of shape (n,)
        v₁ in fixed-point numbers, as from :func:`random_start`.
    n_steps : int
        m. Fewer are taken if some ⟨v, v⟩ is 0, since it is the next divisor.
    arithmetic : FixedPoint, default=FixedPoint()

    Raises
    ------
    ModulusOverflowError
        Entries grow at every step, so any modulus overflows after enough steps.
    """
    arithmetic = arithmetic or FixedPoint()
    check_overflow, inner = arithmetic.check_overflow, arithmetic.inner
    multiply, divide = arithmetic.multiply, arithmetic.divide
    n_steps = as_integer_parameter(n_steps, "n_steps", 1)
    matrix = as_symmetric(matrix, RunContext())
    v = check_overflow(as_vector(start, len(matrix), "start"), "Lanczos step 1, v")
    basis, squared_norms = [v], [inner(v, v, "Lanczos step 1, <v, v>")]
    if squared_norms[0] == 0:
        raise InputError("The norm of start is too small: <v, v> rounds to 0.")
    alphas, gammas, previous = [], [0], 0 * v
    for j in range(1, n_steps + 1):
        step = f"Lanczos step {j}, "
        w = check_overflow(matrix @ v, step + "Lv")
        alphas.append(divide(inner(v, w, step + "<v, Lv>"), squared_norms[-1], step + "alpha"))
        if j == n_steps:
            break
        w = w - multiply(alphas[-1], v, step + "alpha * v")
        w = w - multiply(gammas[-1], previous, step + "gamma * v")
        previous, v = v, check_overflow(w, step + "the next v")
        squared_norm = inner(v, v, step + "the next <v, v>")
        if squared_norm == 0:
            break
        gammas.append(divide(squared_norm, squared_norms[-1], step + "gamma"))
        basis.append(v)
        squared_norms.append(squared_norm)
    below = [arithmetic.one] * (len(basis) - 1)
    return Krylov(
        np.column_stack(basis), Tridiagonal(alphas, gammas[1:], below, squared_norms, arithmetic)
    )

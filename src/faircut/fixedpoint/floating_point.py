"""Standard floating-point Lanczos, the reference for the integer variants."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from faircut.core.errors import InputError
from faircut.fixedpoint.arithmetic import as_integer_parameter
from faircut.fixedpoint.unnormalized import validate_pair_count


@dataclass(frozen=True)
class FloatKrylov:
    """V, of shape (n, n_steps), with columns of unit norm, and the symmetric T."""

    basis: np.ndarray
    diagonal: np.ndarray
    off_diagonal: np.ndarray

    def ritz_pairs(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the lowest Ritz values, ascending, and their vectors as columns."""
        validate_pair_count(count, len(self.diagonal))
        values, weights = linalg.eigh_tridiagonal(self.diagonal, self.off_diagonal)
        return values[:count], self.basis @ weights[:, :count]


def float_lanczos(matrix: Any, start: Any, n_steps: int) -> FloatKrylov:
    """Run Lanczos in double precision, from the normalized ``start``, without reorthogonalization.

    Takes the arguments of :func:`lanczos`, whose entries need not be integers here.
    """
    n_steps = as_integer_parameter(n_steps, "n_steps", 1)
    matrix = matrix.astype(float) if sparse.issparse(matrix) else np.asarray(matrix, dtype=float)
    w = np.asarray(start, dtype=float)
    if w.ndim != 1 or matrix.shape != (len(w), len(w)) or not w.any():
        raise InputError(
            f"matrix must be n × n, and start a non-zero vector of length n; got the shapes "
            f"{matrix.shape} and {w.shape}."
        )
    basis, betas = [np.zeros_like(w)], []
    alphas: list[float] = []
    while len(alphas) < n_steps and (beta := np.linalg.norm(w)) > 0:
        v = w / beta
        w = matrix @ v
        alphas.append(v @ w)
        w = w - alphas[-1] * v - beta * basis[-1]
        basis.append(v)
        betas.append(beta)
    return FloatKrylov(np.column_stack(basis[1:]), np.array(alphas), np.array(betas[1:]))

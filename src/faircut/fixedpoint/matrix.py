"""Exact products of integer matrices and vectors of any bit length.

Both are split into 24-bit limbs, so that a compiled kernel processes the entries in machine
integers. Python integers are created once per row, not once per entry.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from faircut.core.errors import InputError
from faircut.fixedpoint.arithmetic import as_integers, compute_magnitude
from faircut.runtime.chunks import split_rows
from faircut.runtime.compilation import kernel
from faircut.runtime.context import RunContext

LIMB_BITS = 24
LIMB_MASK = (1 << LIMB_BITS) - 1
# The sum of this many products of two limbs is below 2^63.
MAX_TERM_COUNT = 1 << 14


@dataclass(frozen=True)
class IntegerMatrix:
    """Row i holds ``limbs[:, starts[i]:stops[i]]``, in the columns ``indices`` or from 0 on."""

    limbs: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    context: RunContext
    indices: np.ndarray | None = None

    @classmethod
    def from_dense(cls, entries: np.ndarray, context: RunContext) -> Self:
        starts = np.arange(len(entries)) * entries.shape[1]
        return cls(split_limbs(entries.ravel()), starts, starts + entries.shape[1], context)

    @classmethod
    def from_csr(
        cls, entries: np.ndarray, indices: np.ndarray, indptr: np.ndarray, context: RunContext
    ) -> Self:
        """Take separate CSR arrays, since SciPy does not support entries above 64 bits."""
        indptr = indptr.astype(np.int64)
        return cls(
            split_limbs(entries), indptr[:-1], indptr[1:], context, indices.astype(np.uint32)
        )

    def __len__(self) -> int:
        return len(self.starts)

    def __matmul__(self, vector: np.ndarray) -> np.ndarray:
        right = split_limbs(vector)
        # Two extra limbs hold the carries of up to 2^47 products.
        out = np.zeros((len(self), len(self.limbs) + len(right) + 2), dtype=np.int64)
        task = partial(
            _multiply_rows, self.limbs, self.starts, self.stops, self.indices, right, out
        )
        row_length = int((self.stops - self.starts).sum()) / max(len(self), 1)
        work_per_row = row_length * len(self.limbs) * len(right) / 16
        self.context.run_chunks(task, split_rows(len(self), work_per_row))
        return _join_limbs(out)


def as_symmetric(matrix: Any, context: RunContext) -> IntegerMatrix:
    """Validate a dense or SciPy sparse matrix of integers."""
    if isinstance(matrix, IntegerMatrix):
        return matrix
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix)
    elif not isinstance(matrix, np.ndarray):
        matrix = np.array(matrix, dtype=object)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise InputError(f"matrix must be square; got shape {matrix.shape}.")
    if (matrix != matrix.T).sum():
        raise InputError("matrix must be symmetric.")
    entries = matrix.data if sparse.issparse(matrix) else np.asarray(matrix)
    if entries.dtype.kind not in "iu":
        entries = as_integers(entries)
    if sparse.issparse(matrix):
        return IntegerMatrix.from_csr(entries, matrix.indices, matrix.indptr, context)
    return IntegerMatrix.from_dense(entries, context)


def count_limbs(bits: int) -> int:
    """Return the number of limbs for a magnitude of ``bits`` bits and a sign."""
    return bits // LIMB_BITS + 1


def split_limbs(values: np.ndarray, count: int = 0) -> np.ndarray:
    """Return little-endian limbs of shape (count, len(values)). The last limb is signed."""
    bits = compute_magnitude(values).bit_length()
    count = max(count, count_limbs(bits))
    limbs = np.empty((count, len(values)), dtype=np.int32)
    if bits < 64:
        remainder = values.astype(np.int64, copy=False)
        for limb in limbs[:-1]:
            limb[:], remainder = remainder & LIMB_MASK, remainder >> LIMB_BITS
        limbs[-1] = remainder
        return limbs
    packed = b"".join([v.to_bytes(3 * count, "little", signed=True) for v in values.tolist()])
    low, middle, high = np.frombuffer(packed, np.uint8).reshape(-1, count, 3).T.astype(np.int32)
    limbs[:] = low | middle << 8 | high << 16
    limbs[-1] = limbs[-1] << 8 >> 8
    return limbs


def _join_limbs(limbs: np.ndarray) -> np.ndarray:
    """Return Python integers from rows of limbs in two's complement."""
    octets = limbs.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3].copy()
    rows = octets.ravel().view(f"V{3 * limbs.shape[1]}").tolist()
    return np.array([int.from_bytes(row, "little", signed=True) for row in rows], dtype=object)


@kernel
def _multiply_rows(
    limbs: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    indices: np.ndarray | None,
    right: np.ndarray,
    out: np.ndarray,
    first_row: int,
    stop_row: int,
) -> None:
    for row in range(first_row, stop_row):
        for start in range(starts[row], stops[row], MAX_TERM_COUNT):
            stop = min(start + MAX_TERM_COUNT, stops[row])
            for a in range(len(limbs)):
                entries = limbs[a, start:stop]
                for b in range(len(right)):
                    total = np.int64(0)
                    if indices is None:
                        factors = right[b, start - starts[row] :]
                        for i in range(len(entries)):
                            total += np.int64(entries[i]) * np.int64(factors[i])
                    else:
                        columns = indices[start:stop]
                        for i in range(len(entries)):
                            total += np.int64(entries[i]) * np.int64(right[b, columns[i]])
                    out[row, a + b] += total & LIMB_MASK
                    out[row, a + b + 1] += total >> LIMB_BITS
        carry = 0
        for index in range(out.shape[1]):
            carry += out[row, index]
            out[row, index] = carry & LIMB_MASK
            carry >>= LIMB_BITS

"""Counter-based random numbers, which are the same on every device and for every row split."""

import numpy as np
from numpy import ndarray

from faircut.graph.kernels import hash_to_uniform
from faircut.runtime.compilation import kernel


@kernel
def fill_uniform(
    block: ndarray, root_mass: ndarray, first_column: int, seed: int, start: int, stop: int
) -> None:
    """Fill the columns from ``first_column`` with values in [-1, 1) divided by ``root_mass``."""
    for row in range(start, stop):
        # Hashing the row first keeps the sequences of different columns uncorrelated.
        row_key = np.int64(hash_to_uniform(row + seed, 0x9E3779B1) * 2.0**31)
        scale = 1 / root_mass[row]
        for column in range(first_column, block.shape[1]):
            block[row, np.uint64(column)] = scale * hash_to_uniform(row_key + column, 0xC2B2AE35)

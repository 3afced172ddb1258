"""Deduplication of a table's rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from faircut.affinity.space import FeatureSpace


@dataclass(frozen=True, eq=False)
class Points:
    """The distinct rows of a matrix.

    Attributes
    ----------
    space : FeatureSpace
    coordinates : ndarray of shape (point_count, dimension)
    point_indices : ndarray of shape (row_count,)
        Each row's index in ``coordinates``. It is the identity if all rows are distinct.
    """

    space: FeatureSpace
    coordinates: np.ndarray
    point_indices: np.ndarray

    @classmethod
    def from_rows(cls, space: FeatureSpace, rows: np.ndarray) -> Self:
        """Deduplicate ``rows``, which are coordinates in ``space``."""
        if np.diff(np.sort(rows[:, 0])).all():  # the usual case for continuous features
            return cls(space, rows, np.arange(len(rows)))
        keys = np.ascontiguousarray(rows).view(np.dtype((np.void, rows[0].nbytes))).ravel()
        _, first_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
        if len(first_rows) == len(rows):
            return cls(space, rows, np.arange(len(rows)))
        # Searches break ties by index, so sorted order would favor one side of a column.
        order = np.random.default_rng(0).permutation(len(first_rows))
        return cls(space, rows[first_rows[order]], np.argsort(order)[inverse])

    def __len__(self) -> int:
        return len(self.coordinates)

    @property
    def row_count(self) -> int:
        return len(self.point_indices)

    def get_rows(self) -> np.ndarray:
        """Return the coordinates of every row, duplicates included."""
        if len(self) == self.row_count:
            return self.coordinates
        return self.coordinates[self.point_indices]

"""An array that carries a pandas index from one step of a pipeline to the next."""

from typing import Any

import numpy as np


class IndexedArray(np.ndarray):
    """A matrix whose rows are those of a pandas frame with the index ``index``.

    Views and copies have ``index=None``, since their rows may be in another order.
    """

    index: Any = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def __reduce__(self) -> tuple[Any, ...]:
        return attach_index, (np.asarray(self), self.index)


def attach_index(matrix: np.ndarray, index: Any) -> IndexedArray:
    indexed = matrix.view(IndexedArray)
    indexed.index = index
    return indexed


def get_row_index(X: Any) -> Any:
    """Return the pandas index of the rows of ``X``, or None."""
    return X.index if hasattr(X, "iloc") or isinstance(X, IndexedArray) else None

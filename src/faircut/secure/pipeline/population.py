"""The node indexes that are in use: all of a roster, or a secret subset after private matching."""

from typing import Any

import numpy as np

from faircut.secure.arithmetic.values import Arithmetic, Secret
from faircut.secure.linalg.functions import compute_power, compute_reciprocal


class Population:
    """A public roster, in which every index is a person.

    Attributes
    ----------
    mask : Secret of shape (1, node_count)
        1 at the indexes in use.
    size, inverse_size : Secret of shape (1, 1)
    """

    def __init__(self, arithmetic: Arithmetic, node_count: int) -> None:
        self.mask = arithmetic.create_constant(np.ones((1, node_count)))
        self.size = self.mask.sum(1)
        self.inverse_size = arithmetic.create_constant(np.array([[1 / node_count]]), 36)

    def compute_root_size(self) -> Secret:
        return self.mask.arithmetic.create_constant(np.sqrt(self.mask.shape[1]), 16)

    def is_smaller_than(self, counts: np.ndarray) -> Secret:
        return self.mask.arithmetic.create_constant(self.mask.shape[1] < counts)

    def apply_mask(self, x: Secret) -> Secret:
        """Set the columns of unused indexes to 0."""
        return x

    def sample_columns(self, x: Secret, count: int, rng: np.random.Generator) -> Secret:
        """Return `count` random columns. Unused ones come last, and only if too few are in use."""
        return x[:, rng.permutation(x.shape[1])[:count]]


class MatchedPopulation(Population):
    """The union of the members' ids. The secret `order` sorts it by hash, before unused indexes."""

    def __init__(self, mask: Secret, order: Any) -> None:
        self.mask, self.size, self._order = mask, mask.sum(1), order
        self.inverse_size = compute_reciprocal(self.size, mask.shape[1])

    def compute_root_size(self) -> Secret:
        return compute_power(self.size, 0.5, 1, self.mask.shape[1], 16)

    def is_smaller_than(self, counts: np.ndarray) -> Secret:
        return (self.size - counts).is_negative(self.mask.shape[1] + counts.max())

    def apply_mask(self, x: Secret) -> Secret:
        return (x * self.mask).reshare()

    def sample_columns(self, x: Secret, count: int, rng: np.random.Generator) -> Secret:
        return x.shuffle(self._order)[:, :count]

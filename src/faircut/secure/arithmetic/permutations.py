"""Weighted permutations, and the routes that the sparse product composes from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faircut.secure.arithmetic.randomness import RandomStream


@dataclass(frozen=True)
class Permutation:
    """The map x ↦ x[order]·weights. The weights are odd, so it is invertible modulo 2^64."""

    order: np.ndarray
    weights: np.ndarray | None = None

    def __call__(self, array: np.ndarray) -> np.ndarray:
        permuted = np.take(array, self.order, axis=-1)
        if self.weights is not None:
            permuted *= self.weights
        return permuted

    def factorize(self, count: int) -> list[Permutation]:
        """Return factors whose composition is this map. Any `count` − 1 of them are uniform."""
        stream, factors, remainder = RandomStream(), [], self
        for _ in range(count - 1):
            order = stream.draw_permutation(len(self.order))
            remaining_order = invert_order(order)[remainder.order]
            weights = remaining_weights = None
            if remainder.weights is not None:
                weights = stream.draw_words(order.shape) | np.uint64(1)
                remaining_weights = remainder.weights * _invert_odd(weights)[remaining_order]
            factors.append(Permutation(order, weights))
            remainder = Permutation(remaining_order, remaining_weights)
        return [*factors, remainder]


@dataclass(frozen=True)
class Route:
    """Three secret permutations of `length` slots, with a prefix sum between consecutive ones.

    `owner` is the party that knows them, or None. `factors` lists the factors of each
    permutation, with None for those that this party does not know.
    """

    length: int
    owner: int | None
    factors: Sequence[Sequence[Permutation | None]]


def get_permutation_schedule(owner: int | None) -> list[list[int]]:
    """Return the pairs that know the factors of each of a route's three permutations.

    Pair j is parties j and j − 1. Each permutation starts at the pair where the previous one
    ended. An owner that is a party is in every pair, so two factors suffice.
    """
    if owner is None:
        return [[0, 1, 2], [2, 0, 1], [1, 2, 0]]
    pairs = [owner, (owner + 1) % 3]
    return [pairs, pairs[::-1], pairs]


def is_in_pair(party: int, pair: int) -> bool:
    return party != (pair + 1) % 3


def invert_order(order: np.ndarray) -> np.ndarray:
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order))
    return inverse


def _invert_odd(odd: np.ndarray) -> np.ndarray:
    # An odd integer is its own inverse modulo 8, and each Newton step doubles the correct bits.
    inverse = odd
    for _ in range(5):
        inverse = inverse * (np.uint64(2) - odd * inverse)
    return inverse

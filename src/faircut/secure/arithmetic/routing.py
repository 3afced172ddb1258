"""Apply a permutation that not every party may know (Laur, Willemson and Zhang, ISC 2011).

The permutation is a product of random factors, each known to one pair of parties. While its factor
is applied, a pair holds the data as two summands; then one of the two transfers its summand. A
party that lacks one factor learns nothing about the product.

Permutations with odd weights form a group modulo 2^64, so they factorize in the same way.
"""

from collections.abc import Sequence

import numpy as np

from faircut.secure.arithmetic.party import Coroutine, Party, run_interleaved
from faircut.secure.arithmetic.permutations import (
    Permutation,
    Route,
    get_permutation_schedule,
    invert_order,
    is_in_pair,
)
from faircut.secure.arithmetic.values import Parts


def apply_routes(party: Party, routes: Sequence[Route], parts: Parts, width: int) -> np.ndarray:
    """Return this party's summand of the sum over all routes."""
    # A party only sends on another party's route, so those go first and all share one round.
    owned = [route for route in routes if route.owner is not None]
    batches = [[route] for route in sorted(owned, key=lambda route: route.owner == party.index)]
    batches.append([route for route in routes if route.owner is None])
    total = np.zeros(parts[0].shape, dtype=np.uint64)
    for batch in batches:
        for summand in run_interleaved([_apply_route(party, r, parts, width) for r in batch]):
            total += summand
    return total


def apply_shuffle(
    party: Party, parts: Parts, orders: dict[int, np.ndarray], inverse: bool
) -> np.ndarray:
    """Return this party's summand after the orders of all three pairs, or after their inverse."""
    pairs = [2, 1, 0] if inverse else [0, 1, 2]
    known = {
        pair: Permutation(invert_order(order) if inverse else order)
        for pair, order in orders.items()
    }
    summand, shape = _get_pair_summand(party, parts, pairs[0]), parts[0].shape
    factors = [known.get(pair) for pair in pairs]
    (summand,) = run_interleaved([_apply_factors(party, summand, pairs, factors, shape, 64)])
    return np.zeros(shape, dtype=np.uint64) if summand is None else summand


def _apply_route(party: Party, route: Route, parts: Parts, width: int) -> Coroutine[np.ndarray]:
    *batch_shape, size = parts[0].shape
    shape, schedule = (*batch_shape, route.length), get_permutation_schedule(route.owner)
    summand = None
    if (unpadded := _get_pair_summand(party, parts, schedule[0][0])) is not None:
        summand = np.zeros(shape, dtype=np.uint64)
        summand[..., :size] = unpadded
    for index, (pairs, factors) in enumerate(zip(schedule, route.factors, strict=True)):
        if index and summand is not None:
            np.cumsum(summand, axis=-1, out=summand)
        summand = yield from _apply_factors(party, summand, pairs, factors, shape, width)
    return np.zeros(parts[0].shape, dtype=np.uint64) if summand is None else summand[..., :size]


def _get_pair_summand(party: Party, parts: Parts, pair: int) -> np.ndarray | None:
    """Convert to an additive sharing between the two parties of `pair`."""
    if party.index == pair:
        return parts[0] + parts[1]
    return parts[0] if is_in_pair(party.index, pair) else None


def _apply_factors(
    party: Party,
    summand: np.ndarray | None,
    pairs: Sequence[int],
    factors: Sequence[Permutation | None],
    shape: tuple[int, ...],
    width: int,
) -> Coroutine[np.ndarray | None]:
    for index, (pair, factor) in enumerate(zip(pairs, factors, strict=True)):
        if index:
            # The joining party takes a fresh mask as its summand; the remaining one gets the rest.
            joining, leaving = (pairs[index - 1] + 1) % 3, (pair + 1) % 3
            if summand is None:
                summand = party.get_stream(leaving).draw_words(shape)
            elif party.index == leaving:
                summand -= party.get_stream(joining).draw_words(shape)
                party.send_words(3 - joining - leaving, summand, width)
                summand = None
            yield
            if summand is not None and party.index != joining:
                summand += party.receive_words(leaving, shape, width)
        if summand is not None:
            assert factor is not None
            summand = factor(summand)
    return summand

"""Private matching: give each distinct id hash one random node index, without revealing overlap.

Every member supplies its hashes sorted, and pads them to its cap by repeating one. The parties
merge the lists with Batcher's odd-even network, whose comparators depend on the caps alone, and
rank the distinct hashes. A secret permutation maps ranks to node indexes, so the indexes that a
member receives are a uniformly random injection, whatever the other members supplied.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.values import Secret, concatenate

HASH_BITS = 62
_HASH_BOUND = 0.75 * 2**HASH_BITS  # any bound that gives HASH_BITS + 1 signed bits


@dataclass(frozen=True)
class Matching:
    """`indexes` has each list's node indexes. `order` is the secret map from ranks to indexes."""

    indexes: list[Secret]
    order: Any


def match_hashes(
    hash_lists: Sequence[Secret], node_count: int, context: RunContext
) -> Matching | None:
    """Match sorted lists of shape (1, cap). Return None if the union exceeds `node_count`."""
    arithmetic, offsets = (
        hash_lists[0].arithmetic,
        np.cumsum([0, *(x.shape[1] for x in hash_lists)]),
    )
    total = int(offsets[-1])
    positions = arithmetic.create_constant(np.arange(total)[None])
    records = concatenate([concatenate(hash_lists, 1), positions])
    for lower, upper in generate_merge_layers(offsets.tolist()):
        context.report_progress("Matching ids")
        difference = records[:, upper] - records[:, lower]
        swap = (difference[:1].is_negative(_HASH_BOUND) * difference).reshare()
        records += swap.apply_linear(partial(_scatter_swaps, lower, upper, total))

    is_greater = (records[:1, :-1] - records[:1, 1:]).is_negative(_HASH_BOUND)
    is_first = concatenate([arithmetic.create_constant(np.ones((1, 1))), is_greater], 1)
    distinct_counts = is_first.cumsum(1)
    union_size = distinct_counts[:, -1:]
    if node_count < total:
        overflows = (node_count - union_size).is_negative(total)
        if arithmetic.open_bit(overflows, "union overflow"):
            return None

    # A stable partition: first occurrences go to their ranks, and repeats follow.
    repeat_target = union_size + positions - distinct_counts
    targets = (repeat_target + is_first * (distinct_counts - 1 - repeat_target)).reshare()
    order = arithmetic.draw_order(node_count)
    increments = positions[:, :node_count].shuffle(order).diff(1)
    padding = arithmetic.create_constant(np.zeros((1, total - node_count)))
    blinding, blinded_targets = _open_blinded(targets)
    increments = concatenate([increments, padding], 1)[:, blinded_targets]
    indexes = (is_first * increments.shuffle(blinding, inverse=True)).reshare().cumsum(1)

    blinding, blinded_origins = _open_blinded(records[1:])
    indexes = indexes.shuffle(blinding)[0, np.argsort(blinded_origins)]
    return Matching([indexes[start:stop] for start, stop in pairwise(offsets)], order)


def generate_merge_layers(offsets: list[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield layers of disjoint comparators that merge the sorted runs between `offsets`."""
    while len(offsets) > 2:
        merges = list(zip(offsets[::2], offsets[1::2], offsets[2::2], strict=False))
        half = 1 << (int(np.diff(offsets).max()) - 1).bit_length()
        # Each run is padded to `half` on its outer side, with ∓∞, which no comparator moves.
        slots, distance = np.arange(2 * half), half
        while distance:
            lower = slots[:half] if distance == half else slots[slots // distance % 2 == 1]
            layer = []
            for start, middle, stop in merges:
                indexes = lower + middle - half
                layer.append(indexes[(indexes >= start) & (indexes + distance < stop)])
            if len(indexes := np.concatenate(layer)):
                yield indexes, indexes + distance
            distance //= 2
        offsets = [*offsets[:-1:2], offsets[-1]]


def _scatter_swaps(lower: np.ndarray, upper: np.ndarray, size: int, swap: np.ndarray) -> np.ndarray:
    update = np.zeros((len(swap), size), dtype=swap.dtype)
    update[:, lower], update[:, upper] = swap, -swap
    return update


def _open_blinded(permutation: Secret) -> tuple[Any, np.ndarray]:
    """Open a permutation after a fresh secret shuffle, which makes it uniformly random."""
    blinding = permutation.arithmetic.draw_order(permutation.shape[1])
    opened = permutation.arithmetic.open_to_all(permutation.shuffle(blinding), "random order")
    return blinding, opened[0]

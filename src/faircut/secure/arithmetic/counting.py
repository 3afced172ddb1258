"""An arithmetic that computes nothing and accumulates what `ReplicatedArithmetic` would send.

A value has a single part of dtype uint8, which only carries its shape.
"""

import math
from collections.abc import Collection, Sequence

import numpy as np

from faircut.secure.arithmetic.party import count_bytes
from faircut.secure.arithmetic.permutations import Route, get_permutation_schedule
from faircut.secure.arithmetic.values import (
    UNIFORM_BITS,
    Arithmetic,
    Bilinear,
    Parts,
    Product,
    Secret,
    Truncation,
    matmul,
)


class CountingArithmetic(Arithmetic):
    """Totals over all three parties. Values named in `true_bits` open as 1, and others as 0."""

    def __init__(self, true_bits: Collection[str] = ()) -> None:
        self._true_bits = true_bits
        self.byte_count = self.round_count = self.multiplication_count = self.max_step_bytes = 0

    def _add_step(self, byte_count: int, round_count: int) -> None:
        self.byte_count += byte_count
        self.round_count += round_count
        self.max_step_bytes = max(self.max_step_bytes, byte_count)

    def share_public(self, integers: np.ndarray) -> Parts:
        return _create_placeholder(integers.shape)

    def get_summand(self, parts: Parts) -> Parts:
        return parts

    def multiply_parts(self, operation: Bilinear, left: Parts, right: Parts) -> Parts:
        first, second, inner_size = left[0].shape, right[0].shape, 1
        if operation is matmul:
            shape = (*np.broadcast_shapes(first[:-2], second[:-2]), first[-2], second[-1])
            inner_size = first[-1]
        else:
            shape = np.broadcast_shapes(first, second)
        self.multiplication_count += inner_size * math.prod(shape)
        return _create_placeholder(shape)

    def shift_summand(self, parts: Parts, shift: int) -> Parts:
        return parts

    def truncate_all(self, truncations: Sequence[Truncation]) -> list[Parts]:
        byte_count, round_count = 0, 1
        for (part,), shift, width, output_width in truncations:
            entry_bytes = 24
            if shift or width < 64:
                entry_bytes = count_bytes(output_width) + 2 * count_bytes(width)
                entry_bytes += 3 * count_bytes(output_width - width + shift)
                round_count = 2
            byte_count += entry_bytes * part.size
        self._add_step(byte_count, round_count)
        return [truncation.parts for truncation in truncations]

    def reshare_low_bits(self, parts: Parts, width: int) -> Parts:
        self._add_step(3 * count_bytes(width) * parts[0].size, 1)
        return parts

    def extract_sign(self, parts: Parts, width: int) -> Parts:
        self._add_comparisons(parts[0].size, count_bytes(parts[0].size), width)
        return parts

    def compare_pairwise(self, parts: Parts, width: int) -> Parts:
        count, row_bytes, result = len(parts[0]), count_bytes(parts[0][0].size), parts[0][:-1]
        self._add_comparisons(result.size, math.comb(count, 2) * row_bytes, width)
        self._add_step(3 * (count - 1) * (count - 2) * row_bytes, (count - 2).bit_length())
        return (result,)

    def _add_comparisons(self, result_count: int, plane_bytes: int, width: int) -> None:
        # The dealer's messages are not counted as rounds: it usually runs ahead of the others.
        gate_count = width - 1 + 2 * (width - 2)
        byte_count = (width + 3 * gate_count) * plane_bytes + 24 * result_count
        self._add_step(byte_count, 2 + (width - 2).bit_length())

    def apply_routes(self, routes: Sequence[Route], x: Secret, width: int) -> Product:
        slot_count = sum(
            route.length * (len(pairs) - 1)
            for route in routes
            for pairs in get_permutation_schedule(route.owner)
        )
        round_count = 6 if any(route.owner is None for route in routes) else 1
        self._add_step(slot_count * math.prod(x.shape[:-1]) * count_bytes(width), round_count)
        return Product(self, x.parts, x.frac_bits)

    def draw_order(self, size: int) -> None:
        return None

    def draw_uniform(self, shape: tuple[int, ...]) -> Secret:
        return Secret(self, self.extract_sign(_create_placeholder(shape), UNIFORM_BITS + 1), 0)

    def permute_parts(self, parts: Parts, order: None, inverse: bool) -> Parts:
        self._add_step(16 * parts[0].size, 2)
        return parts

    def open_secret(self, x: Secret, name: str, recipients: Sequence[int]) -> np.ndarray:
        self._add_step(8 * len(recipients) * x.parts[0].size, 1)
        return np.full(x.shape, name in self._true_bits, dtype=np.int64)


def _create_placeholder(shape: tuple[int, ...]) -> Parts:
    return (np.broadcast_to(np.uint8(0), shape),)

"""The arithmetic in plaintext, with the same rounding, for tests of the layers above it.

A value has two parts: its integers modulo 2^64, and the same in floating point, which never wraps.
Bits that the protocol leaves undefined are randomized. So OverflowError is raised wherever shares
would silently give a wrong result.
"""

import numpy as np

from faircut.secure.arithmetic.values import UNIFORM_BITS, Arithmetic, Product, Secret


class PlaintextArithmetic(Arithmetic):
    def __init__(self, seed=0):
        self._rng = np.random.default_rng(seed)
        self.opened = []

    def share_public(self, integers):
        return integers.astype(np.uint64), integers.astype(np.float64)

    def get_summand(self, parts):
        return parts

    def multiply_parts(self, operation, left, right):
        return tuple(map(operation, left, right, strict=True))

    def shift_summand(self, parts, shift):
        summands = self._rng.integers(2**64, size=(2, *parts[0].shape), dtype=np.uint64)
        summands = np.stack([*summands, parts[0] - summands.sum(axis=0)])
        rounded = (summands + np.uint64(1 << (shift - 1))) >> np.uint64(shift)
        return rounded.sum(axis=0), np.ldexp(parts[1], -shift)

    def truncate_all(self, truncations):
        results = []
        for parts, shift, width, output_width in truncations:
            integers = decode_checked(parts, width, width - 1 if shift or width < 64 else 64)
            if shift:
                integers = (integers + self._rng.integers(1 << shift, size=integers.shape)) >> shift
            results.append(self._randomize_high_bits(self.share_public(integers), output_width))
        return results

    def reshare_low_bits(self, parts, width):
        return self._randomize_high_bits(parts, width)

    def extract_sign(self, parts, width):
        return self.share_public(decode_checked(parts, width, width) < 0)

    def compare_pairwise(self, parts, width):
        integers = decode_checked([part - part[-1:] for part in parts], width, width)
        decode_checked(self.share_public(np.ptp(integers, axis=0)), 64, width)
        indexes = np.arange(len(integers) - 1).reshape(-1, *[1] * (integers.ndim - 1))
        return self.share_public(indexes == integers.argmin(axis=0))

    def apply_routes(self, routes, x, width):
        parts = [sum(_apply_route(route, part) for route in routes) for part in x.parts]
        return Product(self, self._randomize_high_bits(parts, width), x.frac_bits)

    def draw_order(self, size):
        return self._rng.permutation(size)

    def draw_uniform(self, shape):
        parts = self.share_public(self._rng.integers(2**UNIFORM_BITS, size=shape))
        return Secret(self, self._randomize_high_bits(parts, UNIFORM_BITS + 1), 0)

    def permute_parts(self, parts, order, inverse):
        return tuple(part[..., np.argsort(order) if inverse else order] for part in parts)

    def open_secret(self, x, name, recipients):
        self.opened.append((name, x.parts[0].size))
        return decode_checked(x.parts, 64, 64)

    def _randomize_high_bits(self, parts, width):
        if width == 64:
            return parts
        noise = self._rng.integers(2**64, size=parts[0].shape, dtype=np.uint64)
        return parts[0] + (noise << np.uint64(width)), parts[1]


def _apply_route(route, part):
    size = part.shape[-1]
    slots = np.zeros((*part.shape[:-1], route.length), dtype=part.dtype)
    slots[..., :size] = part
    for index, (permutation,) in enumerate(route.factors):
        slots = permutation(slots.cumsum(axis=-1) if index else slots)
    return slots[..., :size]


def decode_checked(parts, width, value_width):
    """Return the signed integers modulo 2^width, whose true values must fit `value_width` bits."""
    integers, limit = (
        parts[0].view(np.int64) << (64 - width) >> (64 - width),
        1 << (value_width - 1),
    )
    if integers.size and (
        np.abs(parts[1] - integers).max() > max(2.0 ** (width - 8), 1.6)
        or not -limit <= int(integers.min()) <= int(integers.max()) < limit
    ):
        magnitude = np.log2(np.abs(parts[1]).max() + 1)
        raise OverflowError(f"2^{magnitude:.1f} is undefined or does not fit {value_width} bits.")
    return integers

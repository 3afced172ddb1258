"""Exact comparison by a carry tree on shared bits (Mohassel and Rindal, ABY3, CCS 2018).

Bits are shared like integers, with XOR as addition. A bit array has the shape (2, …, byte_count):
a party's two summands, with eight values packed into each byte of the last axis.
"""

import math

import numpy as np

from faircut.secure.arithmetic.party import DEALER, Party, count_bytes
from faircut.secure.arithmetic.values import Parts


def extract_sign(party: Party, parts: Parts, width: int) -> Parts:
    """Return bit `width` − 1 of each integer, as an arithmetic sharing."""
    flat = (parts[0].reshape(1, -1), parts[1].reshape(1, -1))
    return _convert_to_integers(party, _extract_top_bit(party, flat, width), parts[0].shape)


def compare_pairwise(party: Party, parts: Parts, width: int) -> Parts:
    """Return the one-hot first argmin along axis 0, without its redundant last row."""
    count, *shape = parts[0].shape
    lower, upper = np.triu_indices(count, 1)
    differences = tuple((part[upper] - part[lower]).reshape(len(lower), -1) for part in parts)
    is_upper_less = _extract_top_bit(party, differences, width)
    # is_less[:, i, j] compares entry j with the i-th of the other entries.
    is_less = np.empty((2, count - 1, count, is_upper_less.shape[-1]), dtype=np.uint8)
    is_less[:, lower, upper] = is_upper_less
    is_less[:, upper - 1, lower] = _invert_bits(party, is_upper_less)
    is_less = is_less[:, :, :-1]
    while half := is_less.shape[1] // 2:
        conjunction = _multiply_bits(party, is_less[:, :half], is_less[:, half : 2 * half])
        is_less = np.concatenate([conjunction, is_less[:, 2 * half :]], axis=1)
    return _convert_to_integers(party, is_less[:, 0], (count - 1, *shape))


def _extract_top_bit(party: Party, parts: Parts, width: int) -> np.ndarray:
    """Add a = x₂ + x₀, which the dealer knows, to b = x₁, which the other two parties know."""
    addend = parts[0] + parts[1] if party.index == DEALER else parts[1 - party.index]
    planes = _pack_bit_planes(addend, width)
    a, b = np.zeros((2, 2, *planes.shape), dtype=np.uint8)
    if party.index == DEALER:
        a[1] = party.get_stream(0).draw_bytes(planes.shape)
        a[0] = planes ^ a[1]
        party.channel.send(1, a[0].flatten())
    elif party.index == 0:
        a[0], b[1] = party.get_stream(DEALER).draw_bytes(planes.shape), planes
    else:
        a[1], b[0] = party.channel.receive(DEALER, planes.size).reshape(planes.shape), planes

    total = a ^ b
    generate, propagate = _multiply_bits(party, a[:, :-1], b[:, :-1]), total[:, :-1]
    while half := generate.shape[1] // 2:
        lower, upper, odd = slice(0, 2 * half, 2), slice(1, 2 * half, 2), slice(2 * half, None)
        merged = _multiply_bits(
            party,
            np.concatenate([propagate[:, upper], propagate[:, upper]], axis=1),
            np.concatenate([generate[:, lower], propagate[:, lower]], axis=1),
        )
        generate = np.concatenate([generate[:, upper] ^ merged[:, :half], generate[:, odd]], axis=1)
        propagate = np.concatenate([merged[:, half:], propagate[:, odd]], axis=1)
    return total[:, -1] ^ generate[:, 0]


def _pack_bit_planes(words: np.ndarray, width: int) -> np.ndarray:
    """Convert integers of shape (rows, count) to packed bits of shape (width, rows, byte_count)."""
    octets = np.ascontiguousarray(words, dtype="<u8").view(np.uint8).reshape(*words.shape, 8)
    octets = np.ascontiguousarray(octets.transpose(2, 0, 1)[: count_bytes(width)])
    bit_masks = (1 << np.arange(8, dtype=np.uint8))[:, None, None]
    planes = np.packbits(octets[:, None] & bit_masks, axis=-1)
    return planes.reshape(-1, *planes.shape[2:])[:width]


def _invert_bits(party: Party, x: np.ndarray) -> np.ndarray:
    summand_0_mask = np.array([(255, 0), (0, 0), (0, 255)][party.index], dtype=np.uint8)
    return x ^ summand_0_mask[:, None, None]


def _multiply_bits(party: Party, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Compute x AND y in one round."""
    summand = (x[0] & (y[0] ^ y[1])) ^ (x[1] & y[0])
    for stream in party.streams.values():
        summand ^= stream.draw_bytes(summand.shape)
    party.channel.send(party.previous, summand.reshape(-1))
    received = party.channel.receive(party.next, summand.size)
    return np.stack([summand, received.reshape(summand.shape)])


def _convert_to_integers(party: Party, packed: np.ndarray, shape: tuple[int, ...]) -> Parts:
    """Compute d XOR e = e + d·(1 − 2e), where the dealer knows d and the other two know e."""
    known = packed[0] ^ packed[1] if party.index == DEALER else packed[1 - party.index]
    count = math.prod(shape) // len(known)
    bit = np.unpackbits(known, axis=-1, count=count).reshape(shape).astype(np.uint64)
    if party.index == DEALER:
        result_0, d_0 = party.get_stream(0).draw_words((2, *shape))
        party.send_words(1, bit - d_0)
        return party.get_stream(1).draw_words(shape), result_0
    sign = np.uint64(1) - (bit << np.uint64(1))
    if party.index == 0:
        result, d_0 = party.get_stream(DEALER).draw_words((2, *shape))
        masked = bit + d_0 * sign - result
    else:
        result = party.get_stream(DEALER).draw_words(shape)
        masked = party.receive_words(DEALER, shape) * sign - result
    party.send_words(1 - party.index, masked)
    result_1 = masked + party.receive_words(1 - party.index, shape)
    return (result, result_1) if party.index == 0 else (result_1, result)

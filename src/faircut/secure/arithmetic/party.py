"""One party's channel to the other two, and the random stream that it shares with each.

A secret is x₀ + x₁ + x₂. Party i holds (xᵢ, xᵢ₊₁), so summand j is known to parties j and j − 1.
Those two also share stream j, which the third party cannot predict.
"""

import math
from collections.abc import Generator, Sequence
from typing import Protocol

import numpy as np

from faircut.secure.arithmetic.randomness import KEY_BYTES, RandomStream
from faircut.secure.arithmetic.values import Parts

# A coroutine yields between sending and receiving, so that several can share their rounds.
type Coroutine[Result] = Generator[None, None, Result]
# The party that distributes correlated randomness in truncation and comparison.
DEALER = 2


class Channel(Protocol):
    def send(self, peer: int, payload: np.ndarray) -> None: ...
    def receive(self, peer: int, byte_count: int) -> np.ndarray: ...


class Party:
    """Setup takes one round, in which each party sends a fresh key to the previous party."""

    def __init__(self, index: int, channel: Channel) -> None:
        self.index, self.channel = index, channel
        self.previous, self.next = (index - 1) % 3, (index + 1) % 3
        stream = RandomStream()
        channel.send(self.previous, np.frombuffer(stream.key, dtype=np.uint8))
        received_key = channel.receive(self.next, KEY_BYTES).tobytes()
        self.streams = {index: stream, self.next: RandomStream(received_key)}

    def get_stream(self, peer: int) -> RandomStream:
        return self.streams[self.index if peer == self.previous else self.next]

    def draw_zero_share(self, shape: tuple[int, ...]) -> np.ndarray:
        own, other = (stream.draw_words(shape) for stream in self.streams.values())
        return own - other

    def send_words(self, peer: int, words: np.ndarray, width: int = 64) -> None:
        """Send the low `width` bits of each integer, rounded up to bytes."""
        fields = [
            (words >> np.uint64(8 * offset) if offset else words).astype(f"<u{size}", order="C")
            for offset, size in _split_fields(width)
        ]
        buffers = [field.reshape(-1).view(np.uint8) for field in fields]
        self.channel.send(peer, buffers[0] if len(buffers) == 1 else np.concatenate(buffers))

    def receive_words(self, peer: int, shape: tuple[int, ...], width: int = 64) -> np.ndarray:
        count = math.prod(shape)
        buffer = self.channel.receive(peer, count * count_bytes(width))
        (_, size), *upper_fields = _split_fields(width)
        words = buffer[: size * count].view(f"<u{size}").astype(np.uint64, copy=False)
        for offset, size in upper_fields:
            field = buffer[offset * count : (offset + size) * count].view(f"<u{size}")
            words |= np.left_shift(field, np.uint64(8 * offset), dtype=np.uint64)
        return words.reshape(shape)


def count_bytes(width: int) -> int:
    return -(-width // 8)


def _split_fields(width: int) -> list[tuple[int, int]]:
    """Return the (offset, size) in bytes of native integers that cover `width` bits."""
    total = count_bytes(width)
    return [(total & -(2 * size), size) for size in (8, 4, 2, 1) if total & size]


def run_interleaved[Result](coroutines: Sequence[Coroutine[Result]]) -> list[Result]:
    """Advance the coroutines round-robin until all have returned."""
    results: dict[int, Result] = {}
    while len(results) < len(coroutines):
        for index, coroutine in enumerate(coroutines):
            if index not in results:
                try:
                    next(coroutine)
                except StopIteration as stop:
                    results[index] = stop.value
    return [results[index] for index in range(len(coroutines))]


def create_shares(integers: np.ndarray) -> list[Parts]:
    """Return each party's two summands of a member's integers."""
    first, second = RandomStream().draw_words((2, *integers.shape))
    summands = [first, second, integers.astype(np.uint64) - first - second]
    return [(summands[party], summands[(party + 1) % 3]) for party in range(3)]

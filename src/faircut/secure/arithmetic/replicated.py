"""Replicated secret sharing among three parties, secure against one semi-honest party.

Multiplication follows Araki, Furukawa, Lindell, Nof and Ohara (CCS 2016), and truncation the
three-party protocol of Dalskov, Escudero and Keller (PoPETs 2020).
"""

from collections.abc import Sequence

import numpy as np

from faircut.secure.arithmetic import comparison, routing
from faircut.secure.arithmetic.party import DEALER, Channel, Coroutine, Party, run_interleaved
from faircut.secure.arithmetic.permutations import Route
from faircut.secure.arithmetic.values import (
    UNIFORM_BITS,
    Arithmetic,
    Bilinear,
    Parts,
    Product,
    Secret,
    Truncation,
)


class ReplicatedArithmetic(Arithmetic):
    """One party's side of the arithmetic. `opened` logs the name and size of each opened value."""

    def __init__(self, index: int, channel: Channel) -> None:
        self.party = Party(index, channel)
        self.opened: list[tuple[str, int]] = []

    def share_public(self, integers: np.ndarray) -> Parts:
        value, zero = integers.view(np.uint64), np.zeros(integers.shape, dtype=np.uint64)
        return [(value, zero), (zero, zero), (zero, value)][self.party.index]

    def get_summand(self, parts: Parts) -> Parts:
        return parts[:1]

    def multiply_parts(self, operation: Bilinear, left: Parts, right: Parts) -> Parts:
        # Three of the nine cross terms. The other parties compute the other six.
        return (operation(left[0], right[0] + right[1]) + operation(left[1], right[0]),)

    def shift_summand(self, parts: Parts, shift: int) -> Parts:
        # With uniform low bits, the bias of the three roundings is below 2^(1 − shift) units.
        masked = parts[0] + self.party.draw_zero_share(parts[0].shape)
        return ((masked + np.uint64(1 << (shift - 1))) >> np.uint64(shift),)

    def truncate_all(self, truncations: Sequence[Truncation]) -> list[Parts]:
        return run_interleaved(
            [
                _truncate(self.party, truncation)
                if truncation.shift or truncation.width < 64
                else _reshare(self.party, truncation.parts[0], 64)
                for truncation in truncations
            ]
        )

    def reshare_low_bits(self, parts: Parts, width: int) -> Parts:
        return run_interleaved([_reshare(self.party, parts[0], width)])[0]

    def extract_sign(self, parts: Parts, width: int) -> Parts:
        return comparison.extract_sign(self.party, parts, width)

    def compare_pairwise(self, parts: Parts, width: int) -> Parts:
        return comparison.compare_pairwise(self.party, parts, width)

    def apply_routes(self, routes: Sequence[Route], x: Secret, width: int) -> Product:
        summand = routing.apply_routes(self.party, routes, x.parts, width)
        return Product(self, (summand,), x.frac_bits)

    def draw_order(self, size: int) -> dict[int, np.ndarray]:
        return {pair: stream.draw_permutation(size) for pair, stream in self.party.streams.items()}

    def draw_uniform(self, shape: tuple[int, ...]) -> Secret:
        # Summand j comes from stream j, so each party lacks one of the three.
        parts = tuple(stream.draw_words(shape) for stream in self.party.streams.values())
        top_bit = Secret(self, self.extract_sign(parts, UNIFORM_BITS + 1), 0)
        return Secret(self, parts, 0) - top_bit.scale(2**UNIFORM_BITS)

    def permute_parts(self, parts: Parts, order: dict[int, np.ndarray], inverse: bool) -> Parts:
        return (routing.apply_shuffle(self.party, parts, order, inverse),)

    def open_secret(self, x: Secret, name: str, recipients: Sequence[int]) -> np.ndarray | None:
        party = self.party
        self.opened.append((name, x.parts[0].size))
        if party.next in recipients:
            party.send_words(party.next, x.parts[0])
        if party.index not in recipients:
            return None
        missing_summand = party.receive_words(party.previous, x.shape)
        return (x.parts[0] + x.parts[1] + missing_summand).view(np.int64)

    def export_summand(self, x: Secret, name: str) -> np.ndarray:
        """Return this party's summand of `x`, freshly masked, for a member that is no party."""
        self.opened.append((name, x.parts[0].size))
        return x.parts[0] + self.party.draw_zero_share(x.shape)


def _reshare(party: Party, summand: np.ndarray, width: int) -> Coroutine[Parts]:
    """Take one round. The received summand is masked by the stream that the receiver lacks."""
    masked = summand + party.draw_zero_share(summand.shape)
    party.send_words(party.previous, masked, width)
    yield
    return masked, party.receive_words(party.next, summand.shape, width)


def _truncate(party: Party, truncation: Truncation) -> Coroutine[Parts]:
    """Divide by 2^shift and sign-extend from `width` to `output_width` bits, in two rounds.

    An offset makes z non-negative, with its top bit clear. Parties 0 and 1 learn c = z + r modulo
    2^width, where only the dealer knows r. That sum wrapped exactly if the top bit is set in r
    and clear in c. So (c >> shift) − (r >> shift) + wrapped·2^(width − shift) is z / 2^shift,
    rounded up with a probability equal to the discarded fraction.
    """
    (summand,), shift, width, output_width = truncation
    shape, result_width = summand.shape, width - shift
    high_width = output_width - result_width
    low_bits, top_index = np.uint64(2**width - 1), np.uint64(width - 1)
    right_shift, left_shift, offset = np.uint64(shift), np.uint64(result_width), 1 << (width - 2)
    if party.index == DEALER:
        mask_0, blind_0, top_0, result_0 = party.get_stream(0).draw_words((4, *shape))
        mask_1, blind_1 = party.get_stream(1).draw_words((2, *shape))
        r = (mask_0 + mask_1 - summand) & low_bits
        result_2 = ((blind_0 + blind_1) << left_shift) - (r >> right_shift) - result_0
        party.send_words(1, (r >> top_index) - top_0, high_width)
        party.send_words(1, result_2, output_width)
        return result_2, result_0

    peer = 1 - party.index
    mask, blind, *dealt = party.get_stream(DEALER).draw_words((4 if peer else 2, *shape))
    masked = summand + mask
    party.send_words(peer, masked, width)
    yield
    c = (masked + party.receive_words(peer, shape, width) + np.uint64(offset)) & low_bits
    top_share, result = dealt or (
        party.receive_words(DEALER, shape, high_width),
        party.receive_words(DEALER, shape, output_width),
    )
    wrapped = top_share * ((c >> top_index) ^ np.uint64(1)) - blind
    party.send_words(peer, wrapped, high_width)
    yield
    wrapped += party.receive_words(peer, shape, high_width)
    result_1 = (c >> right_shift) + (wrapped << left_shift) - np.uint64(offset >> shift)
    return (result, result_1) if party.index == 0 else (result_1, result)

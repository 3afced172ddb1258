"""Signed fixed-point numbers modulo an odd N.

A number is stored as the representative of its residue class with the smallest magnitude, in a
Python integer or an array of them. Sums and products commute with reduction modulo N, so a partial
sum may exceed N. Every result that is stored, compared or divided is checked for overflow.
"""

import operator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from faircut.core.errors import InputError
from faircut.core.validation import is_integer


class ModulusOverflowError(InputError, OverflowError):
    """A result does not fit the modulus.

    Attributes
    ----------
    step : str
        The operation that overflowed.
    bits_needed : int
        The bit length of the smallest modulus that holds this result. Later steps may need more.
    """

    def __init__(self, step: str, bits_needed: int, bits: int) -> None:
        super().__init__(step, bits_needed, bits)
        self.step, self.bits_needed, self.bits = step, bits_needed, bits

    def __str__(self) -> str:
        return (
            f"Overflow in {self.step}: it needs a larger modulus, of at least {self.bits_needed} "
            f"bits, and this one has {self.bits}."
        )


@dataclass(frozen=True)
class FixedPoint:
    """The integers modulo N, read as signed numbers with d decimals.

    Every operation takes integers or arrays of them, rounds down, and raises
    :class:`ModulusOverflowError`, naming ``step``, where the result would wrap.

    Parameters
    ----------
    decimals : int, default=6
    modulus : int, default=2**2048 - 1
        Any odd number above 2·10^d.
    """

    decimals: int = 6
    modulus: int = 2**2048 - 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "decimals", as_integer_parameter(self.decimals, "decimals", 0))
        object.__setattr__(self, "modulus", as_integer_parameter(self.modulus, "modulus", 3))
        if self.modulus % 2 == 0:
            raise InputError(f"modulus must be odd; got {self.modulus}.")
        if self.decimals > self.modulus.bit_length() or self.one > self.max_magnitude:
            raise InputError(f"modulus is too small to represent 1 with decimals={self.decimals}.")

    @cached_property
    def one(self) -> int:
        """10^d, the representation of 1."""
        return 10**self.decimals

    @cached_property
    def max_magnitude(self) -> int:
        """(N − 1)/2, the largest representable magnitude."""
        return self.modulus // 2

    def check_overflow(self, value: Any, step: str) -> Any:
        """Return ``value``, or raise ModulusOverflowError."""
        largest = compute_magnitude(value)
        if largest > self.max_magnitude:
            raise ModulusOverflowError(step, largest.bit_length() + 1, self.modulus.bit_length())
        return value

    def multiply(self, a: Any, b: Any, step: str = "a product") -> Any:
        """Return ⌊ab / 10^d⌋."""
        return self.check_overflow(as_integers(a) * as_integers(b), step) // self.one

    def inner(self, x: Any, y: Any, step: str = "an inner product") -> int:
        """Return ⌊Σxy / 10^d⌋."""
        return self.check_overflow(as_integers(x) @ as_integers(y), step) // self.one

    def divide(self, a: Any, b: Any, step: str = "a quotient") -> Any:
        """Return ⌊a·10^d / b⌋."""
        return self.check_overflow(as_integers(a) * self.one, step) // as_integers(b)

    def from_real(self, real: Any) -> Any:
        """Return the nearest fixed-point numbers."""
        if not np.isfinite(real).all():
            raise InputError("real must be finite; got NaN or infinity.")
        rounded = np.frompyfunc(lambda x: round(Fraction(x) * self.one), 1, 1)(real)
        return self.check_overflow(rounded, "the input")

    def to_real(self, value: Any) -> Any:
        """Return the nearest floats."""
        return np.asarray(as_integers(value) / self.one, dtype=np.float64)[()]

    def to_residue(self, value: Any) -> Any:
        """Return the residues from 0 to N − 1, as a cipher would store them."""
        return self.check_overflow(as_integers(value), "the input") % self.modulus

    def from_residue(self, residue: Any) -> Any:
        """Return the signed numbers that residues represent."""
        return (as_integers(residue) + self.max_magnitude) % self.modulus - self.max_magnitude


def as_integers(value: Any) -> Any:
    """Convert to a Python integer or an array of them, since NumPy's integers wrap around."""
    if isinstance(value, Integral):
        return int(value)
    array = value if isinstance(value, np.ndarray) else np.array(value, dtype=object)
    if array.dtype.kind in "iu":
        return array.astype(object)
    try:
        return np.frompyfunc(operator.index, 1, 1)(array)
    except TypeError:
        raise InputError("Fixed-point arithmetic takes integers. Scale and round first.") from None


def compute_magnitude(value: Any) -> int:
    """Return the largest absolute value."""
    if isinstance(value, np.ndarray):
        return max(int(value.max(initial=0)), -int(value.min(initial=0)))
    return abs(int(value))


def shift_left(value: Any, bits: int) -> Any:
    """Return value·2^bits, rounded down."""
    return value << bits if bits >= 0 else value >> -bits


def compute_shift(squared_norm: int, target: int) -> int:
    """Return the right shift that brings a vector's squared norm near ``target``.

    Halving the difference of the bit lengths approximates a square root within a factor of 2.
    """
    return (squared_norm.bit_length() - target.bit_length()) // 2


def as_integer_parameter(value: Any, name: str, minimum: int) -> int:
    if not is_integer(value) or int(value) < minimum:
        raise InputError(f"{name} must be an integer of at least {minimum}; got {value!r}.")
    return int(value)

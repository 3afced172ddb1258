"""Secret arrays of fixed-point numbers, and the interface that operates on them.

A number x is stored as the integer x·2^frac_bits modulo 2^64, where `frac_bits` is public.
Operators are local and exact; only the methods of `Arithmetic` send messages. Multiplying two
secrets gives a `Product`, which can be summed but must be reshared before the next multiplication.

Intermediate integers may wrap, but a truncated one must lie within ±2^62. Shares cannot detect an
overflow; the plaintext arithmetic of the tests does.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, overload

import numpy as np

from faircut.secure.arithmetic.permutations import Route

type Parts = tuple[np.ndarray, ...]
type Bilinear = Callable[[np.ndarray, np.ndarray], np.ndarray]
type Public = float | np.ndarray
PARTIES = (0, 1, 2)
UNIFORM_BITS = 60


def encode_fixed_point(numbers: Public, frac_bits: int) -> np.ndarray:
    """Round to multiples of 2^-frac_bits, and return the signed integers."""
    numbers = np.atleast_1d(numbers)
    if frac_bits == 0 and numbers.dtype.kind in "biu":
        return numbers.astype(np.int64)
    scaled = np.rint(np.ldexp(numbers.astype(np.float64), frac_bits))
    if not np.all(np.abs(scaled) < 2.0**63):
        raise OverflowError(f"A number does not fit 64 bits with frac_bits={frac_bits}.")
    return scaled.astype(np.int64)


def count_bits(bound: float) -> int:
    """Return the smallest b with bound < 2^b."""
    return int(np.frexp(float(bound))[1])


def compute_signed_width(bound: float, frac_bits: int) -> int:
    """Return the bits of a signed integer that represents numbers within ±bound."""
    width = max(count_bits(bound) + frac_bits + 1, 2)
    if width > 64:
        raise OverflowError(f"bound={bound} with frac_bits={frac_bits} needs {width} bits.")
    return width


class _SharedArray:
    """The local operations on any kind of share."""

    __array_ufunc__ = None  # makes NumPy defer `array - secret` to this class

    def __init__(self, arithmetic: Arithmetic, parts: Parts, frac_bits: int) -> None:
        self.arithmetic, self.parts, self.frac_bits = arithmetic, parts, frac_bits

    @property
    def shape(self) -> tuple[int, ...]:
        return self.parts[0].shape

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        raise TypeError("Cannot branch on a secret.")

    def apply_linear(self, function: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Apply a public function that is linear over the integers."""
        return type(self)(self.arithmetic, tuple(map(function, self.parts)), self.frac_bits)

    def __getitem__(self, index: Any) -> Self:
        return self.apply_linear(lambda part: part[index])

    def reshape(self, *shape: int) -> Self:
        return self.apply_linear(lambda part: part.reshape(shape))

    @property
    def T(self) -> Self:
        """The array with its last two axes swapped."""
        return self.apply_linear(lambda part: part.mT)

    def sum(self, axis: int | tuple[int, ...] | None, keepdims: bool = True) -> Self:
        def sum_part(part: Any) -> np.ndarray:
            return part.sum(axis, dtype=part.dtype, keepdims=keepdims)

        return self.apply_linear(sum_part)

    def cumsum(self, axis: int) -> Self:
        return self.apply_linear(lambda part: part.cumsum(axis, dtype=part.dtype))

    def diff(self, axis: int) -> Self:
        """Invert `cumsum`."""
        return self.apply_linear(lambda part: np.diff(part, axis=axis, prepend=part.dtype.type(0)))

    def trace(self) -> Self:
        return self.apply_linear(lambda part: part.trace(0, -2, -1, dtype=part.dtype)[..., None])

    def dot(self, integers: np.ndarray) -> Self:
        """Multiply by a public integer matrix on the right."""
        return self.apply_linear(lambda part: matmul(part, integers.astype(part.dtype)))

    def scale(self, factor: Public, frac_bits: int = 0) -> Self:
        """Multiply by public numbers rounded to `frac_bits`, which the result gains."""
        integers = encode_fixed_point(factor, frac_bits)
        return self.apply_linear(lambda part: part * integers.astype(part.dtype)).ldexp(-frac_bits)

    def ldexp(self, exponent: int) -> Self:
        """Multiply by 2^exponent by moving the binary point."""
        return type(self)(self.arithmetic, self.parts, self.frac_bits - exponent)

    def widen_to(self, frac_bits: int) -> Self:
        return self if frac_bits == self.frac_bits else self.scale(1, frac_bits - self.frac_bits)

    def __neg__(self) -> Self:
        return self.apply_linear(np.negative)

    def _apply_binary(self, other: _SharedArray | Public, operation: Bilinear) -> Any:
        if not isinstance(other, _SharedArray):
            other = self.arithmetic.create_constant(other, self.frac_bits)
        frac_bits = max(self.frac_bits, other.frac_bits)
        left, right = self.widen_to(frac_bits), other.widen_to(frac_bits)
        operands = (left, right) if type(left) is type(right) else map(_to_product, (left, right))
        first, second = operands
        parts = tuple(map(operation, first.parts, second.parts, strict=True))
        return type(first)(self.arithmetic, parts, frac_bits)


class Product(_SharedArray):
    """A secret of which each party holds one summand. The summands are not masked yet."""

    def __add__(self, other: _SharedArray | Public) -> Product:
        return self._apply_binary(other, np.add)

    def __sub__(self, other: _SharedArray | Public) -> Product:
        return self._apply_binary(other, np.subtract)

    def reshare(self, frac_bits: int | None = None, width: int = 64) -> Secret:
        """See `Arithmetic.reshare_all`. By default nothing is truncated."""
        frac_bits = self.frac_bits if frac_bits is None else frac_bits
        return self.arithmetic.reshare_all((self, frac_bits, width))[0]

    def reshare_modulo(self, width: int) -> Secret:
        """Reshare only the low `width` bits, for a comparison or a route of at most that width."""
        parts = self.arithmetic.reshare_low_bits(self.parts, width)
        return Secret(self.arithmetic, parts, self.frac_bits)

    def drop_bits(self, frac_bits: int) -> Product:
        """Round locally, without bias and by at most 1.5 units.

        The modulus to which the result is correct shrinks by the dropped bits.
        """
        if frac_bits >= self.frac_bits:
            return self.widen_to(frac_bits)
        parts = self.arithmetic.shift_summand(self.parts, self.frac_bits - frac_bits)
        return Product(self.arithmetic, parts, frac_bits)


class Secret(_SharedArray):
    """A secret of which each party holds two of three summands."""

    @overload
    def __add__(self, other: Secret | Public) -> Secret: ...
    @overload
    def __add__(self, other: Product) -> Product: ...
    def __add__(self, other: _SharedArray | Public) -> _SharedArray:
        return self._apply_binary(other, np.add)

    @overload
    def __sub__(self, other: Secret | Public) -> Secret: ...
    @overload
    def __sub__(self, other: Product) -> Product: ...
    def __sub__(self, other: _SharedArray | Public) -> _SharedArray:
        return self._apply_binary(other, np.subtract)

    def __rsub__(self, other: Public) -> Secret:
        return -self + other

    def __mul__(self, other: Secret) -> Product:
        return self._multiply(np.multiply, other)

    def __matmul__(self, other: Secret) -> Product:
        return self._multiply(matmul, other)

    def _multiply(self, operation: Bilinear, other: Secret) -> Product:
        parts = self.arithmetic.multiply_parts(operation, self.parts, other.parts)
        return Product(self.arithmetic, parts, self.frac_bits + other.frac_bits)

    def round_to(self, frac_bits: int) -> Secret:
        if frac_bits >= self.frac_bits:
            return self.widen_to(frac_bits)
        return _to_product(self).reshare(frac_bits)

    def is_negative(self, bound: float) -> Secret:
        """Return 1 where x < 0 and 0 elsewhere, given |x| ≤ bound."""
        width = compute_signed_width(bound, self.frac_bits)
        return Secret(self.arithmetic, self.arithmetic.extract_sign(self.parts, width), 0)

    def mark_minimum(self, bound: float) -> Secret:
        """Return the one-hot argmin along axis 0, given that entries differ by at most `bound`."""
        if len(self) == 1:
            return self.arithmetic.create_constant(np.ones(self.shape))
        width = compute_signed_width(bound, self.frac_bits)
        leading = Secret(self.arithmetic, self.arithmetic.compare_pairwise(self.parts, width), 0)
        return concatenate([leading, 1 - leading.sum(0)])

    def shuffle(self, order: Any, inverse: bool = False) -> Secret:
        """Permute the last axis by a result of `Arithmetic.draw_order`, or by its inverse."""
        parts = self.arithmetic.permute_parts(self.parts, order, inverse)
        return Product(self.arithmetic, parts, self.frac_bits).reshare()


def _to_product(x: _SharedArray) -> Product:
    if isinstance(x, Product):
        return x
    return Product(x.arithmetic, x.arithmetic.get_summand(x.parts), x.frac_bits)


def matmul(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    # einsum has vectorized integer loops, unlike np.matmul.
    if left.dtype.kind == "f" or max(left.shape[-1], right.shape[-1]) < 16:
        return left @ right
    return np.einsum("...ij,...jk->...ik", left, right)


def concatenate(secrets: Sequence[Secret], axis: int = 0) -> Secret:
    frac_bits = max(secret.frac_bits for secret in secrets)
    columns = zip(*(secret.widen_to(frac_bits).parts for secret in secrets), strict=True)
    parts = tuple(np.concatenate(column, axis) for column in columns)
    return Secret(secrets[0].arithmetic, parts, frac_bits)


class Truncation(NamedTuple):
    """A division by 2^shift, whose input and output are correct modulo the given powers of 2."""

    parts: Parts
    shift: int
    width: int = 64
    output_width: int = 64


class Arithmetic(ABC):
    """The operations that send messages. All three parties call them in the same order."""

    def create_constant(self, numbers: Public, frac_bits: int = 0) -> Secret:
        return Secret(self, self.share_public(encode_fixed_point(numbers, frac_bits)), frac_bits)

    def reshare_all(self, *requests: tuple[Product, int, *tuple[int, ...]]) -> list[Secret]:
        """Convert each (product, frac_bits, width, output_width) to a secret, in shared rounds.

        Rounding is stochastic and unbiased. The integers must lie within ±2^(width − 2), and only
        need to be correct modulo 2^width. Both widths are optional; see `Truncation`.
        """
        truncations = [
            Truncation(product.parts, max(product.frac_bits - frac_bits, 0), *widths)
            for product, frac_bits, *widths in requests
        ]
        results = zip(self.truncate_all(truncations), requests, strict=True)
        return [
            Secret(self, parts, min(product.frac_bits, frac_bits)).widen_to(frac_bits)
            for parts, (product, frac_bits, *_) in results
        ]

    def open_to_all(self, x: Secret, name: str) -> np.ndarray:
        opened = self.open_secret(x, name, PARTIES)
        assert opened is not None
        return opened

    def open_bit(self, x: Secret, name: str) -> bool:
        return bool(self.open_to_all(x, name).item())

    @abstractmethod
    def open_secret(self, x: Secret, name: str, recipients: Sequence[int]) -> np.ndarray | None:
        """Reveal the integers of `x` to the parties `recipients`. Other parties get None."""

    @abstractmethod
    def draw_order(self, size: int) -> Any:
        """Return a uniform permutation that no party knows."""

    @abstractmethod
    def draw_uniform(self, shape: tuple[int, ...]) -> Secret:
        """Return integers, uniform on [0, 2^UNIFORM_BITS), that no party knows.

        They are correct modulo 2^(UNIFORM_BITS + 1), which suffices for a comparison.
        """

    @abstractmethod
    def apply_routes(self, routes: Sequence[Route], x: Secret, width: int) -> Product:
        """Zero-pad the last axis, apply each route, slice, and sum the results modulo 2^width."""

    # The primitives that `Secret` and `Product` call.

    @abstractmethod
    def share_public(self, integers: np.ndarray) -> Parts: ...
    @abstractmethod
    def get_summand(self, parts: Parts) -> Parts: ...
    @abstractmethod
    def multiply_parts(self, operation: Bilinear, left: Parts, right: Parts) -> Parts: ...
    @abstractmethod
    def shift_summand(self, parts: Parts, shift: int) -> Parts: ...
    @abstractmethod
    def truncate_all(self, truncations: Sequence[Truncation]) -> list[Parts]: ...
    @abstractmethod
    def reshare_low_bits(self, parts: Parts, width: int) -> Parts: ...
    @abstractmethod
    def extract_sign(self, parts: Parts, width: int) -> Parts: ...
    @abstractmethod
    def compare_pairwise(self, parts: Parts, width: int) -> Parts: ...
    @abstractmethod
    def permute_parts(self, parts: Parts, order: Any, inverse: bool) -> Parts: ...

"""The typed values of a kernel under translation, and their representation in CUDA C++.

Arrays and tuples are flattened, so every C++ parameter is a scalar or a pointer.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

# The types of expressions, in the order of promotion. Narrower integers exist only in arrays.
BOOL, INT, UINT, FLOAT, DOUBLE = SCALAR_TYPES = (
    "bool",
    "long long",
    "unsigned long long",
    "float",
    "double",
)
ELEMENT_TYPES: dict[Any, str] = {
    np.bool_: BOOL,
    np.int8: "signed char",
    np.int16: "short",
    np.int32: "int",
    np.int64: INT,
    np.uint8: "unsigned char",
    np.uint16: "unsigned short",
    np.uint32: "unsigned",
    np.uint64: UINT,
    np.float32: FLOAT,
    np.float64: DOUBLE,
}


@dataclass(frozen=True)
class Scalar:
    code: str
    type: str

    def convert(self, target_type: str) -> str:
        return self.code if self.type == target_type else f"(({target_type}){self.code})"


@dataclass(frozen=True)
class Array:
    """A C-contiguous array."""

    pointer: str
    element_type: str
    shape: tuple[Scalar, ...]


@dataclass(frozen=True)
class Record:
    """A tuple. ``names`` is empty unless it is a NamedTuple."""

    fields: tuple[Any, ...]
    names: tuple[str, ...] = ()


type Value = Scalar | Array | Record | None

TRUE, FALSE = Scalar("true", BOOL), Scalar("false", BOOL)


def promote_types(*types: str) -> str:
    """Return the common type under numba's rules, in which float32 and int64 give float64."""
    if FLOAT in types and (INT in types or UINT in types):
        return DOUBLE
    return max(types, key=SCALAR_TYPES.index)


def widen_element(code: str, element_type: str) -> Scalar:
    if element_type in SCALAR_TYPES:
        return Scalar(code, element_type)
    return Scalar(f"(({INT}){code})", INT)


def create_literal(number: Any) -> Scalar:
    if isinstance(number, bool | np.bool_):
        return TRUE if number else FALSE
    if isinstance(number, int | np.integer):
        return Scalar(f"({number}LL)", INT) if number < 2**63 else Scalar(f"{number}ULL", UINT)
    code = repr(float(number)) if math.isfinite(number) else f"{np.sign(number)} * get_infinity()"
    literal, literal_type = Scalar(f"({code})", DOUBLE), _get_scalar_type(number)
    return Scalar(literal.convert(literal_type), literal_type)


def describe_argument(argument: Any) -> Value:
    """Return the type of a run-time argument, as a value without names."""
    if argument is None:
        return None
    if isinstance(argument, tuple):
        return Record(tuple(map(describe_argument, argument)), getattr(argument, "_fields", ()))
    if np.isscalar(argument):
        return Scalar("", _get_scalar_type(argument))
    if not argument.flags.c_contiguous:
        raise TypeError(f"A kernel needs C-contiguous arrays; got strides {argument.strides}.")
    return Array("", ELEMENT_TYPES[argument.dtype.type], (Scalar("", INT),) * argument.ndim)


def flatten_argument(argument: Any) -> Iterator[Any]:
    """Yield the launch arguments that correspond to :func:`flatten_value`."""
    if isinstance(argument, tuple):
        for field in argument:
            yield from flatten_argument(field)
    elif np.isscalar(argument):
        scalar_type = _get_scalar_type(argument)
        yield next(cast for cast, name in ELEMENT_TYPES.items() if name == scalar_type)(argument)
    elif argument is not None:
        yield from (argument, *map(np.int64, argument.shape))


def flatten_value(value: Value) -> Iterator[tuple[str, str]]:
    """Yield the C++ type and the code of each scalar and pointer in ``value``."""
    match value:
        case Scalar(code, scalar_type):
            yield scalar_type, code
        case Array(pointer, element_type, shape):
            yield f"{element_type}*", pointer
            yield from flatten_value(Record(shape))
        case Record(fields):
            for field in fields:
                yield from flatten_value(field)


def rename_value(value: Any, name: str) -> Any:
    """Return a value of the same type whose C++ names start with ``name``."""
    match value:
        case Scalar(_, scalar_type):
            return Scalar(name, scalar_type)
        case Array(_, element_type, shape):
            return Array(name, element_type, rename_value(Record(shape), name).fields)
        case Record(fields, names):
            renamed = (rename_value(field, f"{name}_{i}") for i, field in enumerate(fields))
            return Record(tuple(renamed), names)
    return None


def format_parameters(value: Value) -> str:
    return ", ".join(f"{c_type} {name}" for c_type, name in flatten_value(value))


def format_arguments(value: Value) -> str:
    return ", ".join(code for _, code in flatten_value(value))


def _get_scalar_type(number: Any) -> str:
    return widen_element("", ELEMENT_TYPES[np.asarray(number).dtype.type]).type

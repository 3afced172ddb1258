"""Validators for scalar parameters. Each error names the parameter and its value."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from faircut.core.errors import InputError


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def validate_positive_integer(name: str, value: Any) -> None:
    if not is_integer(value) or value < 1:
        raise InputError(f"{name} must be a positive integer; got {value!r}.")


def validate_non_negative_integer(name: str, value: Any) -> None:
    if not is_integer(value) or value < 0:
        raise InputError(f"{name} must be a non-negative integer; got {value!r}.")


def validate_positive_number(name: str, value: Any) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"{name} must be a finite number above 0; got {value!r}.")


def validate_fraction(name: str, value: Any) -> None:
    if value is not None and not (isinstance(value, Real) and 0 < float(value) <= 1):
        raise InputError(f"{name} must be above 0 and at most 1, or None; got {value!r}.")


def validate_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")

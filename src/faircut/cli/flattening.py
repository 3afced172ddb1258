"""Dataclasses as groups of options, which Typer does not support."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache, wraps
from typing import Any


def flatten_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each dataclass parameter of ``command`` by its fields, recursively."""

    @wraps(command)
    def call_command(**values: Any) -> None:
        _call_with_groups(command, values)

    parameters = _flatten_parameters(command)
    call_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call_command.__annotations__ = {each.name: each.annotation for each in parameters}
    return call_command


@cache
def _get_parameters(function: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def _flatten_parameters(function: Any) -> list[inspect.Parameter]:
    parameters = []
    for parameter in _get_parameters(function):
        if is_dataclass(parameter.annotation):
            parameters += _flatten_parameters(parameter.annotation)
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
    return parameters


def _call_with_groups(function: Any, values: dict[str, Any]) -> Any:
    arguments = {
        each.name: _call_with_groups(each.annotation, values)
        if is_dataclass(each.annotation)
        else values[each.name]
        for each in _get_parameters(function)
    }
    return function(**arguments)

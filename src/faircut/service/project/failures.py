"""Errors as plain data that locates their cause: a cell of a table, or rules in conflict."""

import traceback

from msgspec import Struct

from faircut.core.errors import FaircutError


class ConflictingRule(Struct):
    """A `faircut.constraints.conflicts.Rule`, with the ids and display names of its nodes."""

    kind: str
    subject: str | None
    ids: list[str]
    names: list[str]


class Failure(Struct):
    """``table_index`` refers to the project's tables. ``node_count`` accompanies ``conflicts``."""

    message: str
    table_index: int | None = None
    row: int | None = None
    column: str | None = None
    conflicts: list[ConflictingRule] = []
    node_count: int = 0


class FailureError(FaircutError):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


def describe_error(error: Exception) -> Failure:
    """Convert any exception. An unexpected one also prints its traceback."""
    if isinstance(error, FailureError):
        return error.failure
    if isinstance(error, MemoryError):
        return Failure("There is not enough memory for this data.")
    if not isinstance(error, FaircutError | OSError):
        traceback.print_exception(error)
        return Failure(f"Unexpected {type(error).__name__}. The terminal shows the details.")
    return Failure(str(error))

"""Errors that locate a fault in an input file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from faircut.core.errors import FaircutError, InputError


class ReadError(InputError):
    """An input file is invalid.

    ``path`` includes any ``::Sheet``. ``row`` is the row number that a spreadsheet shows, and
    ``column`` is a column name. Both are None where they do not apply.
    """

    def __init__(
        self, message: str, path: str = "", row: int | None = None, column: str | None = None
    ) -> None:
        super().__init__(message)
        self.path, self.row, self.column = path, row, column


@contextmanager
def translate_errors(path: str) -> Iterator[None]:
    """Convert a parser's exception to ReadError. Libraries raise any type for a corrupt file."""
    try:
        yield
    except FaircutError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit:
        raise
    except BaseException as error:  # a Rust panic is not an Exception
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:300]
        if isinstance(error, UnicodeError):
            cause = "it is not in one known encoding. Name the encoding with --encoding"
        raise ReadError(f"Cannot read {path}: {cause.rstrip('.')}.", path) from error


def format_examples(values: Iterable[object], max_count: int = 3) -> str:
    shown = [f"{value!r:.80}" for value in islice(values, max_count + 1)]
    return ", ".join(shown[:max_count]) + " and more" * (len(shown) > max_count)

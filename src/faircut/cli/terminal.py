"""Layout and escaping of text for a terminal."""

import unicodedata
from collections.abc import Sequence

MAX_LINE_WIDTH = 100
# Control characters, surrogates, and line and paragraph separators.
_ESCAPED_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")
_BIDIRECTIONAL_CONTROLS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def escape_text(text: str) -> str:
    """Replace the characters that a terminal interprets, newlines included, by their escapes."""
    return text if text.isprintable() else "".join(map(_escape_character, text))


def escape_lines(text: str) -> str:
    """Apply :func:`escape_text` to each line."""
    return "\n".join(map(escape_text, text.split("\n")))


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Align cells. Columns that exceed the line width continue below, after the first column."""
    first_column, *other_columns = zip(*(map(escape_text, row) for row in rows), strict=True)
    width = max(map(_measure_width, first_column))
    headers = ["  " + cell + " " * (width - _measure_width(cell)) for cell in first_column]
    blocks = [headers]
    for column in other_columns:
        width = max(map(_measure_width, column)) + 2
        if _measure_width(blocks[-1][0]) + width > MAX_LINE_WIDTH and blocks[-1] is not headers:
            blocks.append(headers)
        blocks[-1] = [
            line + " " * (width - _measure_width(cell)) + cell
            for line, cell in zip(blocks[-1], column, strict=True)
        ]
    return "\n\n".join("\n".join(map(str.rstrip, block)) for block in blocks)


def _escape_character(character: str) -> str:
    is_interpreted = (
        unicodedata.category(character) in _ESCAPED_CATEGORIES
        or unicodedata.bidirectional(character) in _BIDIRECTIONAL_CONTROLS
    )
    return ascii(character)[1:-1] if is_interpreted else character


def _measure_width(text: str) -> int:
    """Count terminal columns: 2 for an East Asian wide character, 0 for a combining mark."""
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if not unicodedata.combining(character)
    )

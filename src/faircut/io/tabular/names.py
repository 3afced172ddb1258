"""Recognition of a header by its column names."""

import re
from collections.abc import Sequence

from faircut.graph.conversion import normalize_name

is_number = re.compile(r"[+-]?[\d.,]*\d([eE][+-]?\d+)?").fullmatch


class ExpectedColumns:
    """The names that identify a header: those that the user gave, and conventional ones."""

    def __init__(self, required: Sequence[str] = (), conventional: Sequence[str] = ()) -> None:
        self.required, self.conventional = required, conventional
        self._keys = [set(map(normalize_name, names)) for names in (required, conventional)]

    def count_matches(self, cells: Sequence[str]) -> tuple[int, int]:
        keys = {cell if is_number(cell) else normalize_name(cell) for cell in cells}
        return len(keys & self._keys[0]), len(keys & self._keys[1])

    def is_header(self, cells: Sequence[str]) -> bool:
        return any(self.count_matches(cells))

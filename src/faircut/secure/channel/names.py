"""Member names: the valid ones, and those that a reader could mistake for each other."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import combinations

from faircut.core.errors import InputError

_HOMOGLYPHS = {"rn": "m", "vv": "w", "0": "o", "1": "l", "i": "l"}


def validate_name(name: str) -> None:
    # Hangul fillers count as letters, but are invisible.
    if not re.fullmatch(r"\w[\w.-]{0,39}", name) or re.search("[\u115f\u1160\u3164\uffa0]", name):
        raise InputError(
            "A member's name must have 1 to 40 letters, digits, dots, hyphens and underscores; "
            f"got {name!a}."
        )


def find_confusable_names(names: Sequence[str]) -> tuple[str, str] | None:
    """Return the first two names that differ only in case, accents, punctuation or homoglyphs."""
    for first, second in combinations(names, 2):
        left, right = _compute_skeleton(first), _compute_skeleton(second)
        if len(left) == len(right) and all(map(_is_confusable, left, right, strict=True)):
            return first, second
    return None


def _compute_skeleton(name: str) -> str:
    skeleton = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))
    for glyph, replacement in _HOMOGLYPHS.items():
        skeleton = skeleton.replace(glyph, replacement)
    return skeleton


def _is_confusable(left: str, right: str) -> bool:
    """Treat any two characters of equal width from different scripts as possible homoglyphs."""
    scripts = {"" if x.isascii() else unicodedata.name(x, "?").split()[0] for x in (left, right)}
    widths = {unicodedata.east_asian_width(x) == "W" for x in (left, right)}
    return left == right or (len(scripts) == 2 and len(widths) == 1)

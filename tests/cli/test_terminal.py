import sys
import unicodedata

import pytest
from typer import BadParameter

from faircut.cli import parsers
from faircut.cli.terminal import MAX_LINE_WIDTH, escape_text, format_table


def test_wide_table_wraps():
    lines = format_table([["row", *(f"column {index}" for index in range(30))]]).split("\n\n")
    assert all(line.startswith("  row") and len(line) <= MAX_LINE_WIDTH for line in lines)
    assert sum(line.count("column") for line in lines) == 30


def test_table_aligns_wide_characters():
    assert format_table([["李", "1"], ["ab", "2"]]) == "  李  1\n  ab  2"


def test_escapes_every_control_character_and_no_letter():
    characters = "".join(map(chr, range(min(sys.maxunicode, 0x3000))))
    assert "Cc" not in set(map(unicodedata.category, escape_text(characters)))
    assert escape_text("Zoë\u00a0李 می\u200cشود") == "Zoë\u00a0李 می\u200cشود"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7A=32, 7B=28-30", {"7A": 32, "7B": (28, 30)}),
        ("32,28-30", [32, (28, 30)]),
        ('"Smith, J=3",a=b=4', {"Smith, J": 3, "a=b": 4}),
    ],
)
def test_parses_sizes(text, expected):
    assert parsers.parse_sizes(text) == expected


@pytest.mark.parametrize("text", ["A=3,4", "A=3,A=4", "A=5-3", "A=x", "A=3,", "A=-3", "A=2.5"])
def test_rejects_invalid_sizes(text):
    with pytest.raises(BadParameter):
        parsers.parse_sizes(text)


def test_parses_cluster_counts():
    assert parsers.parse_cluster_counts("8,3-5,4") == (3, 4, 5, 8)
    for text in ("0-3", "2-999999999999", "auto"):
        with pytest.raises(BadParameter):
            parsers.parse_cluster_counts(text)

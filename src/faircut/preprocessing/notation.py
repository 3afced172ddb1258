"""Inference of how a text column spells numbers, dates or times."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime

import msgspec
import numpy as np

from faircut.preprocessing.columns import TextColumn
from faircut.preprocessing.decimals import detect_decimal_comma, parse_both_ways, parse_decimals

EPOCH = date(1970, 1, 1)
# Among numbers or dates, these mark a missing value, as do punctuation and spreadsheet errors.
MISSING_MARKERS = ("na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "missing", "unknown")
_MISSING_SYMBOLS = re.compile(r"[\W_]*|#[a-z/0]+[!?]?|\\n")
_LETTER = r"[^\W\d_]"
_NUMERIC_DATE = r"\d{1,4}[./-]\d\d?[./-]\d{1,4}"
_NAMED_MONTH_DATE = rf"(?:\d\d?\.?[ -]{_LETTER}{{3,}}|{_LETTER}{{3,}} \d\d?,?)[ -]\d{{2,4}}"
_DATE = re.compile(rf"({_NUMERIC_DATE}|{_NAMED_MONTH_DATE})(?:[ T,]|$)")
_DATE_FORMATS = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%B-%Y", "%B-%d-%Y")
_TIME = re.compile(
    r"(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE
)
_CURRENCY_SIGN = r"[$¢-¥֏؋৳฿៛\u20a0-\u20cf﷼＄￠￡￥￦]"
_UNIT = re.compile(rf"{_CURRENCY_SIGN}|%|°{_LETTER}?| {_LETTER}+$")
# A column with this many numeric spellings for each other spelling is numeric, whatever the counts.
MIN_NUMERIC_SPELLING_RATIO = 5


class Notation(msgspec.Struct, frozen=True):
    """How a column spells its quantities.

    Attributes
    ----------
    missing_markers : tuple of str
        In lower case.
    date_format : str or None
        None for numbers and times.
    unit : str
        A currency sign, a percent sign or a word that accompanies the numbers.
    decimal_comma : bool or None
        None if the fitted rows parse equally well either way.
    colon_count : int
        1 or 2 for times without a date. It is constant in a column, since 58:30 beside 1:02:10
        would not be hours and minutes.
    """

    missing_markers: tuple[str, ...]
    date_format: str | None = None
    unit: str = ""
    decimal_comma: bool | None = None
    colon_count: int = 0

    def is_missing(self, spelling: str) -> bool:
        text = spelling.lower()
        return text in self.missing_markers or bool(_MISSING_SYMBOLS.fullmatch(text))

    def parse_spellings(self, spellings: Sequence[str]) -> np.ndarray:
        """Return numbers, hours or days since 1970, with NaN for anything else."""
        if self.date_format:
            hours = np.array([_parse_hours(_TIME.search(text)) for text in spellings])
            return _parse_days(spellings, self.date_format) + np.nan_to_num(hours) / 24
        if self.colon_count:
            times = (text * (text.count(":") == self.colon_count) for text in spellings)
            return np.array([_parse_hours(_TIME.fullmatch(text)) for text in times])
        return parse_decimals(_strip_unit(spellings, self.unit), self.decimal_comma)


def create_plain_notation(missing: Sequence[str], decimal: str | None = None) -> Notation:
    markers = (*MISSING_MARKERS, *(str(marker).strip().lower() for marker in missing))
    return Notation(markers, decimal_comma=None if decimal is None else decimal == ",")


def infer_notation(
    column: TextColumn, missing: Sequence[str], decimal: str | None = None
) -> Notation | None:
    """Return how a column spells numbers, dates or times, or None if it is mostly other text."""
    plain = create_plain_notation(missing, decimal)
    present = [index for index, text in enumerate(column.spellings) if not plain.is_missing(text)]
    spellings, counts = [column.spellings[i] for i in present], column.count_spellings()[present]
    if not spellings:
        return None if column.spellings else plain

    def is_majority(matches: Sequence[object] | np.ndarray) -> bool:
        mask = np.array(list(map(bool, matches)))
        # A numeric column may consist mostly of one phrase, such as "not asked".
        has_more_spellings = mask.sum() > MIN_NUMERIC_SPELLING_RATIO * (~mask).sum()
        return 2 * counts[mask].sum() > counts.sum() or has_more_spellings

    if is_majority(list(map(_DATE.match, spellings))):
        return Notation(plain.missing_markers, date_format=_infer_date_format(spellings))
    if is_majority(times := list(map(_TIME.fullmatch, spellings))):
        colon_counts = Counter(time.string.count(":") for time in times if time)
        return Notation(plain.missing_markers, colon_count=_get_mode(colon_counts))
    units = Counter(match[0] for match in map(_UNIT.search, spellings) if match)
    for unit in ("", _get_mode(units)) if units else ("",):
        values = parse_both_ways(_strip_unit(spellings, unit))
        if is_majority(~np.isnan(values).all(axis=0)):
            decimal_comma = plain.decimal_comma if decimal else detect_decimal_comma(*values)
            return Notation(plain.missing_markers, unit=unit, decimal_comma=decimal_comma)
    return None


def _get_mode[Value: (int, str)](counts: Counter[Value]) -> Value:
    return max(sorted(counts), key=counts.__getitem__)


def _strip_unit(spellings: Sequence[str], unit: str) -> Sequence[str]:
    return [text.replace(unit, "", 1).strip() for text in spellings] if unit else spellings


def _parse_days(spellings: Sequence[str], date_format: str) -> np.ndarray:
    dates = [match[1] if match else "" for match in map(_DATE.match, spellings)]
    days = {text: _parse_day(text, date_format) for text in set(dates)}
    return np.array([days[text] for text in dates])


def _parse_day(text: str, date_format: str) -> float:
    # %Y requires four digits, so a year whose century is unknown is invalid.
    for candidate in dict.fromkeys([date_format, date_format.replace("%B", "%b")]):
        try:
            return (datetime.strptime(re.sub("[ ,./-]+", "-", text), candidate).date() - EPOCH).days
        except ValueError:
            continue
    return math.nan


def _parse_hours(time: re.Match[str] | None) -> float:
    """Return the time as written: a time zone is not applied."""
    if time is None:
        return math.nan
    hours, minutes, seconds, meridiem = time.groups()
    hour = int(hours) % 12 + 12 * (meridiem in "pP") if meridiem else int(hours)
    return hour + int(minutes) / 60 + float(seconds or 0) / 3600


def _infer_date_format(spellings: Sequence[str]) -> str:
    """Return the format that parses most dates; for an ambiguous tie, one that parses none."""
    days = {date_format: _parse_days(spellings, date_format) for date_format in _DATE_FORMATS}
    failure_counts = {date_format: np.isnan(values).sum() for date_format, values in days.items()}
    best, second, *_ = sorted(days, key=failure_counts.__getitem__)
    is_tie = failure_counts[best] == failure_counts[second]
    is_ambiguous = is_tie and not np.array_equal(days[best], days[second], equal_nan=True)
    return _DATE_FORMATS[0] if is_ambiguous else best

"""What a raw cell means to a feature.

`read_cell` is the definition. The table reader and all generated code give the same value for
the same cell, or else fail.
"""

import math
import re
import unicodedata
from contextlib import suppress
from ctypes import c_float
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from treegen.errors import TableError
from treegen.ir.feature import (
    FALSE_WORDS,
    PERCENT_SIGNS,
    TRUE_WORDS,
    Category,
    Feature,
    Kind,
    Match,
    NumberFormat,
)

UNSEEN = -1
"""The code of a category that the feature does not know. No split lists it."""

EPOCH = datetime(1970, 1, 1)

AMBIGUOUS_DOT = r"[-+]?[1-9]\d{0,2}\.\d{3}"
"""Where a comma is the decimal mark, 1.500 may be one and a half, or fifteen hundred."""

_SECOND = timedelta(seconds=1)

Value = float | Category | date | time | None


def read_cell(feature: Feature, cell: object) -> float:
    """The double that trees see for `cell`: NaN if it is missing."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    if cell is None or cell != cell:
        return math.nan
    if feature.is_categorical:
        return _read_category(feature, cell)
    if isinstance(cell, str) and cell.strip() in feature.missing:
        return math.nan
    try:
        if feature.kind.is_temporal:
            return _read_timestamp(feature, cell)
        form = feature.number_format
        number = read_number(form, cell) if isinstance(cell, str) else float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        raise TableError(f"Column {feature.name!r}: {cell!r} is not a {feature.kind}.") from None
    if may_be_fraction(form, number) and not has_percent_sign(cell):
        raise TableError(f"Column {feature.name!r}: {cell!r} needs a % sign, or may be a fraction.")
    return number


def may_be_fraction(number_format: NumberFormat, number: Any) -> Any:
    """Whether a number, or each in an array, is refused unless its cell has a percent sign."""
    return (number != 0) & (abs(number) <= number_format.largest_fraction)


def has_percent_sign(cell: object) -> bool:
    return isinstance(cell, str) and any(sign in cell for sign in PERCENT_SIGNS)


def short_years_around(first: int, last: int) -> tuple[int, int]:
    """The years that two digits can stand for, in a column that runs from `first` to `last`.

    A year is among them if the same digits in any other century are at least twice as far off.
    """
    margin = (99 - (last - first)) // 3
    if margin < 0:
        first, last, margin = last - 99, first + 99, 0
    return max(first - margin, 1000), min(last + margin, 9999)


def clean_value(feature: Feature, encoded: float) -> Value:
    """The plain Python value that `read_cell` reads as `encoded`. UNSEEN has none."""
    if math.isnan(encoded):
        return None
    match feature.kind:
        case Kind.NUMBER:
            return float(encoded)
        case Kind.CATEGORY:
            return feature.categories[int(encoded)]
        case Kind.DATE:
            return (EPOCH + timedelta(days=encoded)).date()
        case Kind.DATETIME:
            return EPOCH + timedelta(seconds=encoded)
        case Kind.TIME:
            return (EPOCH + timedelta(seconds=encoded)).time()


def is_finite_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def grouped_number_pattern(number_format: NumberFormat) -> str:
    """A regular expression for a number whose thousands marks are all in proper places."""
    thousands, decimal = re.escape(number_format.thousands), re.escape(number_format.decimal)
    # Groups of two before the last are how India writes lakhs and crores.
    return rf"[-+]?[1-9]\d{{0,2}}(?:{thousands}\d{{2,3}})*{thousands}\d{{3}}(?:{decimal}\d*)?"


def unit_pattern(number_format: NumberFormat) -> str:
    """A regular expression for a unit, which cannot stand between two digits."""
    units = "|".join(map(re.escape, sorted(number_format.units, key=len, reverse=True)))
    return rf"(?<!\d)(?:{units})|(?:{units})(?!\d)"


def read_number(number_format: NumberFormat, text: str) -> float:
    """Raises ValueError if `text` is not a number in this format."""
    unit, grouped = _patterns(number_format)
    text = (unit.sub("", text, count=1) if number_format.units else text).strip()
    if number_format.lenient:
        text = _plainly_signed(text)
    if number_format.thousands and number_format.thousands in text:
        if not grouped.fullmatch(text):
            raise ValueError(text)
        text = text.replace(number_format.thousands, "")
    elif number_format.decimal == "," and "." in text and re.fullmatch(AMBIGUOUS_DOT, text):
        raise ValueError(text)
    if "_" in text or not text.isascii():  # which only Python's own `float` would take
        raise ValueError(text)
    return float(text.replace(number_format.decimal, "."))


@lru_cache
def _patterns(number_format: NumberFormat) -> tuple[re.Pattern[str], re.Pattern[str]]:
    grouped = grouped_number_pattern(number_format) if number_format.thousands else ""
    return re.compile(unit_pattern(number_format)), re.compile(grouped)


def _plainly_signed(text: str) -> str:
    text = re.sub("[！-～]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    text = re.sub(r"^(?:\(\s*([\d.,].*?)\s*\)|[-−]\s*(.*)|(.*\d)[-−])$", r"-\1\2\3", text)
    return "0" if text == "-" else text


def _read_timestamp(feature: Feature, cell: object) -> float:
    if isinstance(cell, str):
        cell = _parse_timestamp(feature, cell.strip())
    if feature.kind is Kind.TIME and isinstance(cell, datetime | time):
        return float(cell.hour * 3600 + cell.minute * 60 + cell.second)
    if feature.kind is Kind.TIME or not isinstance(cell, date):
        raise TypeError(cell)
    timestamp = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    if feature.kind is Kind.DATE:
        return float((timestamp.date() - EPOCH.date()).days)
    if timestamp.tzinfo is not None:
        timestamp = timestamp.astimezone(UTC).replace(tzinfo=None)
    return float((timestamp - EPOCH) // _SECOND)


def _parse_timestamp(feature: Feature, text: str) -> datetime | time:
    for date_format in feature.date_formats:
        with suppress(ValueError):
            timestamp = datetime.strptime(_for_strptime(text, date_format), date_format)
            return _in_century(feature, timestamp) if "%y" in date_format else timestamp
    return (time if feature.kind is Kind.TIME else datetime).fromisoformat(text)


def _in_century(feature: Feature, timestamp: datetime) -> datetime:
    first, last = feature.short_years
    year = first + (timestamp.year - first) % 100
    if year > last:
        raise ValueError(year)
    return timestamp.replace(year=year)


def _for_strptime(text: str, date_format: str) -> str:
    """`strptime` reads neither Sept, nor a zone such as +1, nor fractions past a microsecond."""
    if "%b" in date_format:
        text = re.sub("(?i)sept", "Sep", text)
    if "%f" in date_format:
        text = re.sub(r"(\.\d{6})\d+", r"\1", text)
    if "%z" in date_format and (zone := re.fullmatch(r"(.*[-+])(\d\d??)(?::?(\d\d))?", text)):
        text = f"{zone[1]}{zone[2]:0>2}{zone[3] or '00'}"
    return text


def _read_category(feature: Feature, cell: object) -> float:
    if isinstance(cell, str):
        cell = cell.strip(feature.padding if feature.match is Match.TEXT else None)
    category: Any = _category_of(feature, cell)
    code = feature.codes.get(category)
    if code is not None:
        return float(code)
    if feature.has_text and not isinstance(cell, str) and category in feature.lost_spellings:
        known = feature.lost_spellings[category]
        raise TableError(f"Column {feature.name!r}: the number {cell} may be the text {known!r}.")
    if cell in feature.missing:
        return math.nan
    if category is None and feature.match.is_rounded:
        # Its library takes only numbers, so a name here stands for a code that nobody gave.
        return math.nan if math.isnan(read_cell(Feature(feature.name), cell)) else float(UNSEEN)
    return float(UNSEEN)


def _category_of(feature: Feature, cell: object) -> Category | None:
    if feature.match is Match.TEXT:
        if isinstance(cell, bool):
            return feature.boolean_texts[cell]
        is_number = isinstance(cell, Real | Decimal)
        is_whole = is_number and float(cell).is_integer()  # type: ignore[arg-type]
        return str(int(cell) if is_whole else cell)  # type: ignore[call-overload]
    if feature.match is Match.BOOLEAN:
        word = str(cell).lower()
        return feature.categories[word in TRUE_WORDS] if word in TRUE_WORDS + FALSE_WORDS else None
    takes_flags = feature.has_flag_codes or feature.match.is_rounded
    if takes_flags and str(cell).lower() in ("false", "true"):
        return int(str(cell).lower() == "true")
    if isinstance(cell, str) and ("_" in cell or not cell.isascii()):  # as in `read_number`
        return None
    try:
        number = float(cell)  # type: ignore[arg-type]
        whole = math.floor(c_float(number).value) if feature.match is Match.FLOORED else int(number)
    except (TypeError, ValueError, OverflowError):
        return None
    return whole if whole == number or feature.match is not Match.WHOLE else None

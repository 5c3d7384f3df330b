"""Find the format of numbers written as text: the decimal mark, thousands marks and units."""

import math
import re
from collections.abc import Collection, Iterable, Mapping

from treegen.ir import NumberFormat
from treegen.ir.cells import read_number
from treegen.table.cells.patterns import patterns_of

Shapes = Mapping[str, int]
"""One text for each pattern of digits and marks, with the number of texts that have it."""

_CURRENCY = "[$¢-¥֏؋৲৳૱௹฿៛₠-⃀﷼﹩＄￠￡￥￦]"
_CODES = "USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr|zł|Kč"
_UNIT = re.compile(rf"[A-Z]{{0,3}}{_CURRENCY}|[%％]|(?<![^\W\d])(?:{_CODES})(?![^\W\d])")
# A lone capital, as in 12A or 5K, is no unit, and nor is the ending of 2nd.
_MEASURE = re.compile(
    r"[-+]?\d[\d.,]*\s?((?!(?:[A-Ze]|st|nd|rd|th)$)°?[^\W\d_]{1,9}(?:/[^\W\d_]{1,3})?|°)"
)
_MARKS = ".,'’ \u00a0\u202f\u2009"


def shapes_of(texts: Iterable[str]) -> Shapes:
    """All texts of a shape read alike, so a format is found from a few however long the column."""
    texts = list(texts)
    return {texts[each.positions[0]]: len(each.positions) for each in patterns_of(texts)}


def number_or_nan(number_format: NumberFormat, text: str) -> float:
    try:
        return read_number(number_format, text)
    except ValueError:
        return math.nan


def word_unit(text: str) -> str | None:
    """The word after a number, such as "kg"."""
    match = _MEASURE.fullmatch(text)
    return match and match[1]


def units_in(shapes: Shapes, words: Collection[str] = ()) -> dict[str, str]:
    """Each currency, percent sign or one of `words` beside a number, with a text that has it."""
    found: dict[str, str] = {}
    for text in shapes:
        for unit in [*_UNIT.findall(text), *(word for word in words if word in text)]:
            if unit not in found and not re.search(r"[^\W\d]", text.replace(unit, "", 1)):
                found[unit] = text
    return found


def number_formats(
    shapes: Shapes, units: Iterable[str], decimals: str = ".,"
) -> list[NumberFormat]:
    """The simplest format that reads the most texts.

    There are two, the one with a dot first, only if they give different numbers, as for "1,234".
    """
    units = tuple(sorted(units, key=lambda unit: (-len(unit), unit)))
    marks = [mark for mark in _MARKS if any(mark in text for text in shapes)]

    def fit(number_format: NumberFormat) -> tuple[int, int]:
        read = [text for text in shapes if not math.isnan(number_or_nan(number_format, text))]
        # A format with a decimal comma also reads 2.5, but only as a last resort.
        is_loose = number_format.decimal == "," and number_format.thousands != "."
        return sum(map(shapes.__getitem__, read)), -(is_loose and any("." in x for x in read))

    best = [
        max(
            (
                NumberFormat(decimal, thousands, units, lenient)
                for lenient in (False, True)
                for thousands in ("", *marks)
                if thousands != decimal
            ),
            key=fit,
        )
        for decimal in decimals
    ]
    if fit(best[0]) == fit(best[-1]) and first_difference(shapes, best[0], best[-1]):
        return best
    return [max(best, key=fit)]


def first_difference(texts: Iterable[str], one: NumberFormat, other: NumberFormat) -> str | None:
    """A text that both formats read, but as different numbers."""
    gaps = ((text, number_or_nan(one, text) - number_or_nan(other, text)) for text in texts)
    return next((text for text, gap in gaps if abs(gap) > 0), None)

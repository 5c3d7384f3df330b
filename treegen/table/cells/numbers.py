"""Numbers written as text: decimal commas, thousands marks, currency and percent signs."""

import re
from dataclasses import dataclass

import polars as pl

from treegen.ir import NumberFormat
from treegen.ir.cells import grouped_number_pattern

_UNIT = r"[A-Z]{0,3}\p{Sc}|%|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr|zł|Kč)\b"
_OTHER_THOUSANDS = " \u00a0\u202f\u2009'’"
_GROUPED_BY_DOTS = re.compile(r"^[-+]?(?:\d+|[1-9]\d{0,2}\.\d{3})$")
# A lone capital, as in 12A or 5K, is no unit.
_MEASURE = re.compile(r"[-+]?\d[\d.,]* ?((?![A-Ze]$)°?[^\W\d_]{1,9}(?:/[^\W\d_]{1,3})?|°)")
_MOST_SHAPES = 1000


@dataclass(frozen=True, eq=False)
class NumberReading:
    format: NumberFormat
    numbers: pl.Series
    """Null where the text is not a number in this format."""


def plain_numbers(texts: pl.Series) -> pl.Series:
    return texts.cast(pl.Float64, strict=False)


def may_be_grouped_by_dots(texts: pl.Series, numbers: pl.Series) -> bool:
    """Whether these plain numbers would read as well with "1.234" as over a thousand."""
    if not all(map(_GROUPED_BY_DOTS.match, texts.head(20).filter(numbers.head(20).is_not_null()))):
        return False
    if not (has_dot := texts.str.contains(".", literal=True)).any():
        return False
    dotted = texts.filter(has_dot & numbers.is_not_null())
    return len(dotted) > 0 and bool(dotted.str.contains(_GROUPED_BY_DOTS.pattern).all())


def shared_unit(texts: list[str]) -> tuple[str, ...]:
    """The word after each of these numbers, such as "kg", if all have the same one."""
    first = _MEASURE.fullmatch(texts[0]) if texts else None
    matches = map(_MEASURE.fullmatch, texts)
    return (first[1],) if first and all(each and each[1] == first[1] for each in matches) else ()


def number_readings(
    texts: pl.Series, decimals: str = ".,", other_units: tuple[str, ...] = ()
) -> dict[str, NumberReading]:
    """The ways that read the most of these trimmed texts, by decimal mark.

    There are two only where they give different numbers, as for "1,234".
    """
    if texts.str.contains("[０-９]").any():  # as East Asian keyboards type them
        texts = texts.str.normalize("NFKC")
    shapes = texts.str.replace_all(r"\d+", " ").unique(maintain_order=True).head(_MOST_SHAPES)
    found = {unit for units in shapes.str.extract_all(_UNIT).drop_nulls() for unit in units}
    found.update(unit for unit in other_units if texts.str.contains(unit, literal=True).any())
    units = tuple(sorted(found, key=lambda unit: (-len(unit), unit)))
    signs = "".join(shapes.drop_nulls())
    bare = _with_plain_signs(_without(units, texts), signs)
    marks = [mark for mark in ".," + _OTHER_THOUSANDS if _holds(bare, mark, signs)]
    readings = [
        _reading(bare, NumberFormat(decimal, thousands, units))
        for decimal in decimals
        for thousands in ("", *marks)
        if thousands != decimal
    ]
    fewest = min(reading.numbers.null_count() for reading in readings)
    if "," in decimals and "." in marks and fewest > texts.null_count():
        # Typed by several hands: 1,5 beside 2.5.
        either = plain_numbers(bare.str.replace(",", ".", literal=True))
        if either.null_count() < fewest:
            return {",": NumberReading(NumberFormat(",", "", units), either)}
    best: dict[str, NumberReading] = {}
    for reading in readings:
        is_new = not any(reading.numbers.equals(other.numbers) for other in best.values())
        if reading.numbers.null_count() == fewest and is_new:
            best.setdefault(reading.format.decimal, reading)
    return best


def _holds(texts: pl.Series, mark: str, signs: str) -> bool:
    return mark in signs and bool(texts.str.contains(mark, literal=True).any())


def _without(units: tuple[str, ...], texts: pl.Series) -> pl.Series:
    for unit in units:
        texts = texts.str.replace_all(unit, "", literal=True)
    # Accounting formats write no money as "$ -".
    return texts.str.strip_chars().replace("-", "0") if units else texts


def _with_plain_signs(texts: pl.Series, signs: str) -> pl.Series:
    """Typographers and accountants have their own ways to write a minus."""
    if "−" in signs:
        texts = texts.str.replace_all("−", "-", literal=True)
    if "(" in signs:
        texts = texts.str.replace(r"^\(\s*([\d.,][^()]*?)\s*\)$", "-$1")
    if "-" in signs or "−" in signs:
        texts = texts.str.replace(r"^-\s+|^([\d.,]+)-$", "-$1")
    return texts


def _reading(bare: pl.Series, number_format: NumberFormat) -> NumberReading:
    decimal, thousands = number_format.decimal, number_format.thousands
    if thousands:
        # Python's pattern escapes a space, which Polars does not accept.
        pattern = grouped_number_pattern(number_format).replace("\\ ", " ")
        is_grouped = bare.str.contains(f"^(?:{pattern})$")
        bare = bare.str.replace_all(thousands, "", literal=True).zip_with(is_grouped, bare)
    if decimal == ",":
        # Spoiling a dot keeps 1.5 from passing as a number in this format.
        bare = bare.str.replace_many([".", ","], ["_", "."])
    return NumberReading(number_format, plain_numbers(bare))

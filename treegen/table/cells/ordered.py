"""Read a training column as numbers, dates or times, and find its format."""

import math
from dataclasses import dataclass, replace
from datetime import time

import numpy as np

from treegen.errors import TableError
from treegen.ir import Feature, Floats, Kind, NumberFormat
from treegen.ir.cells import has_percent_sign, short_years_around
from treegen.ir.feature import USUAL_MISSING, USUAL_SHORT_YEARS
from treegen.table.cells.conventions import Conventions
from treegen.table.cells.datetimes import date_formats, format_of, has_date, is_iso
from treegen.table.cells.numbers import Shapes, shapes_of, units_in
from treegen.table.cells.values import SECONDS_PER_DAY, in_units, read_values, years_of
from treegen.table.raw.column import Column, Mask

# Python reads the years 30 to 68 in this century, where Excel reads them in the last.
_LAST_AGREED_YEAR = 2029


@dataclass(frozen=True, eq=False)
class Ordered:
    """A column read as numbers, dates or times, with an entry for each of its values."""

    column: Column
    feature: Feature
    """It lists the strays as missing, so that generated code reads them as training does."""
    values: Floats
    is_stray: Mask
    """Whether a value is neither missing nor of this kind. It is then NaN."""

    @property
    def strays(self) -> set[str]:
        return {self.column.texts[at] for at in np.flatnonzero(self.is_stray).tolist()}

    def per_row(self) -> Floats:
        return self.column.spread(self.values)


def read_numbers(column: Column, conventions: Conventions, words: tuple[str, ...] = ()) -> Ordered:
    """For a column of text, numbers or booleans. `words` may be units, as in 7 kg."""
    number_format = NumberFormat()
    if column.is_text:
        shapes = shapes_of(conventions.present(column.texts))
        units = units_in(shapes, words + conventions.options.units)
        number_format = conventions.number_format(column, shapes, list(units))
    found = _read(column, Feature(column.name, number_format=number_format), conventions)
    if not number_format.is_percentage or conventions.options.percent == "points":
        return found
    if lacks_percent_sign(found).any():
        return found
    # As a fraction, any percentage in the column would be at most this.
    largest = np.abs(found.values[np.isfinite(found.values)]).max(initial=100) / 100
    number_format = replace(number_format, largest_fraction=float(math.ceil(largest)))
    return replace(found, feature=replace(found.feature, number_format=number_format))


def lacks_percent_sign(found: Ordered) -> Mask:
    """Which numbers have no percent sign. Zero needs none."""
    has_sign = np.array(list(map(has_percent_sign, found.column.texts)), np.bool_)
    is_bare: Mask = ~has_sign & (np.abs(found.values) > 0)
    return is_bare


def _read(column: Column, feature: Feature, conventions: Conventions) -> Ordered:
    if not column.is_text:
        missing = _with_usual(set(conventions.added_missing))
        return Ordered(column, replace(feature, missing=missing), *read_values(feature, column))
    spellings = conventions.missing.intersection(column.texts).union(conventions.added_missing)
    values, is_stray = read_values(replace(feature, missing=_with_usual(spellings)), column)
    found = Ordered(column, feature, values, is_stray)
    return replace(found, feature=replace(feature, missing=_with_usual(spellings | found.strays)))


def _with_usual(spellings: set[str] | frozenset[str]) -> tuple[str, ...]:
    return USUAL_MISSING + tuple(sorted(spellings.difference(USUAL_MISSING)))


def read_datetimes(column: Column, conventions: Conventions) -> Ordered:
    formats: tuple[str, ...] = ()
    if column.is_text:
        shapes = shapes_of(conventions.present(column.texts))
        order = conventions.date_order(column, shapes)
        all_formats = {text: format_of(text, order) or "" for text in shapes}
        n_dates = sum(shapes[text] for text, each in all_formats.items() if has_date(each))
        is_time = 2 * n_dates < sum(shapes[text] for text, each in all_formats.items() if each)
        has_zone = any("%z" in each for each in all_formats.values())
        formats = date_formats(shapes, order, Kind.TIME if is_time else Kind.DATETIME)
    else:
        cells = column.values.tolist() if column.values.dtype == object else []
        is_time = any(isinstance(cell, time) for cell in cells)
        has_zone = any(getattr(cell, "tzinfo", None) for cell in cells)
    feature = Feature(column.name, Kind.TIME if is_time else Kind.DATETIME, date_formats=formats)
    first_year = conventions.options.first_year
    if feature.has_short_years and first_year:
        feature = replace(feature, short_years=(first_year, first_year + 99))
    found = _read(column, feature, conventions)
    if column.is_text:
        found = _without_rare_iso(found, shapes)
    if feature.has_short_years and not (first_year or is_time):
        found = _with_own_years(found)
    if is_time or has_zone or (found.values % SECONDS_PER_DAY > 0).any():
        return found
    feature = replace(found.feature, kind=Kind.DATE)
    return replace(found, feature=feature, values=in_units(found.values, Kind.DATE))


def _with_own_years(found: Ordered) -> Ordered:
    """With the years that two digits may stand for: 65 is 1965 to a column of 70 to 99."""
    years, column = years_of(found.values), found.column
    is_doubtful = years > _LAST_AGREED_YEAR
    if is_doubtful.any():
        long_only = tuple(each for each in found.feature.date_formats if "%y" not in each)
        is_doubtful &= read_values(replace(found.feature, date_formats=long_only), column)[1]
    if is_doubtful.any():
        raise TableError(
            f"Column {column.name!r}: {column.first(is_doubtful)} does not say which century it is "
            "in. Give the earliest possible year with --first-year, such as 1930 or 2000."
        )
    # Years in full may lie further off, but are read as they stand.
    usual = years[(years >= USUAL_SHORT_YEARS[0]) & (years <= _LAST_AGREED_YEAR)]
    if not len(usual):
        return found
    first, last = short_years_around(int(usual.min()), int(usual.max()))
    is_aliased = np.isin(years - 100, usual) | np.isin(years + 100, usual)
    if is_aliased.any():
        raise TableError(
            f"Column {column.name!r}: {column.first(is_aliased)} is a century from other cells, so "
            "its two-digit years could be in either. Give the earliest with --first-year."
        )
    return replace(found, feature=replace(found.feature, short_years=(first, last)))


def _without_rare_iso(found: Ordered, shapes: Shapes) -> Ordered:
    """Python reads 20240131 and 2024-W05 as ISO 8601, but other languages do not."""
    if all(format_of(text, "dmy") or is_iso(text) for text in shapes):
        return found
    is_rare = np.array([not (format_of(x, "dmy") or is_iso(x)) for x in found.column.texts])
    is_rare &= ~np.isnan(found.values)
    values = np.where(is_rare, np.nan, found.values)
    found = replace(found, values=values, is_stray=found.is_stray | is_rare)
    missing = _with_usual(found.strays.union(found.feature.missing))
    return replace(found, feature=replace(found.feature, missing=missing))

"""Decide whether a training column holds numbers or dates, and in which format."""

import logging
import math
import re
from dataclasses import dataclass, replace
from datetime import time

import numpy as np

from treegen.display import counted
from treegen.errors import TableError
from treegen.ir import Feature, Floats, Kind, NumberFormat
from treegen.ir.cells import has_percent_sign, short_years_around
from treegen.ir.feature import LARGEST_WHOLE_CATEGORY, USUAL_MISSING, USUAL_SHORT_YEARS
from treegen.table.cells.conventions import Conventions
from treegen.table.cells.datetimes import date_formats, format_of, has_date, is_iso, order_readings
from treegen.table.cells.numbers import Shapes, number_or_nan, shapes_of, units_in, word_unit
from treegen.table.cells.values import SECONDS_PER_DAY, in_units, read_values, years_of
from treegen.table.raw.column import CellType, Column, Mask

logger = logging.getLogger("treegen")

_MOST_STRAY_SHARE = 0.1
_FEW_WORDS = 3
_FEW_LEVELS = 10
_MOST_UNITS = 5
_MOST_STRAY_SPELLINGS = 1000
_SAMPLE_SIZE = 200
# Python reads the years 30 to 68 in this century, where Excel reads them in the last.
_LAST_AGREED_YEAR = 2029
_MEASURED = r"[^\w\s]{0,2}\d[\d.,]*\s?(?:[^\W\d_]{1,9}|‰)"
_NUMBER_LIKE = re.compile(r"\W*(?:[A-Za-z]{1,3}\W+)?\d[\W\d]*(?:[eE][-+]?\d+|[^\W\d]{2,3})?")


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


def infer_ordered(
    column: Column, conventions: Conventions, is_label: bool = False
) -> Ordered | None:
    """The column as numbers, dates or times, or None if it is categorical."""
    if column.is_categorical or column.cell_type is CellType.BOOLEAN:
        return None
    if column.cell_type is CellType.DATETIME:
        return _read_datetimes(column, conventions)
    found = (_likeliest_reading if column.is_text else read_numbers)(column, conventions)
    if found is None or _has_leading_zeros(found):
        return None
    if not is_label and merges_whole_numbers(found, "it is categorical"):
        return None
    if found.is_stray.any() and not _accepts_strays(found, is_label):
        return None
    _check_consistent(found, conventions)
    _check_not_lists(found, conventions)
    return found


def force_numbers(column: Column, conventions: Conventions, why: str) -> Ordered:
    """The column as numbers, or else as dates, with any other cell as missing."""
    figures = _figures(column, conventions) if column.is_text else []
    if column.cell_type is CellType.DATETIME or _are_datetimes(figures):
        found = _read_datetimes(column, conventions)
    else:
        found = read_numbers(column, conventions, _word_units(figures))
    if strays := found.strays:
        if np.isnan(found.values).all() or len(strays) > _MOST_STRAY_SPELLINGS:
            raise TableError(
                f"Column {column.name!r} should hold numbers ({why}), but "
                f"{column.first(found.is_stray)} is not one, and nor are "
                f"{counted(_n_strays(found) - 1, 'other cell')}."
            )
        _warn_of_strays(found, "read as missing")
    _check_consistent(found, conventions)
    merges_whole_numbers(found, "some are now equal")
    return found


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
    if _is_bare(found).any():
        return found
    # As a fraction, any percentage in the column would be at most this.
    largest = np.abs(found.values[np.isfinite(found.values)]).max(initial=100) / 100
    number_format = replace(number_format, largest_fraction=float(math.ceil(largest)))
    return replace(found, feature=replace(found.feature, number_format=number_format))


def _is_bare(found: Ordered) -> Mask:
    """Which numbers have no percent sign. Zero needs none."""
    has_sign = np.array(list(map(has_percent_sign, found.column.texts)), np.bool_)
    is_bare: Mask = ~has_sign & (np.abs(found.values) > 0)
    return is_bare


def merges_whole_numbers(found: Ordered, outcome: str) -> bool:
    """Whether doubles make equal numbers of different ones. If so, warn of that `outcome`."""
    column = found.column
    if column.values.dtype.kind == "f" or not (np.abs(found.values) > LARGEST_WHOLE_CATEGORY).any():
        return False
    is_huge = np.abs(found.values) > LARGEST_WHOLE_CATEGORY
    is_huge &= np.array([text.lstrip("-+").isdecimal() for text in column.texts])
    if len(set(np.array(column.texts, object)[is_huge])) == len(np.unique(found.values[is_huge])):
        return False
    logger.warning(
        f"Column {column.name!r} has whole numbers that are too large to tell apart as "
        f"doubles, such as {column.first(is_huge)}, so {outcome}."
    )
    return True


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


def _read_datetimes(column: Column, conventions: Conventions) -> Ordered:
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


def _likeliest_reading(column: Column, conventions: Conventions) -> Ordered | None:
    sample, figures = _sample(column, conventions), _figures(column, conventions)
    if not sample:
        return read_numbers(column, conventions)
    if len(figures) < len(sample) / 10:
        return None
    if _are_datetimes(figures):
        return _read_datetimes(column, conventions)
    if len(set(figures)) > _FEW_LEVELS and (words := _word_units(figures)):
        # The sample may have missed a rare unit.
        found = filter(None, map(word_unit, shapes_of(column.texts)))
        return read_numbers(column, conventions, tuple({*words, *found}))
    is_given_unit = any(unit in text for unit in conventions.options.units for text in figures)
    n_number_like = sum(_NUMBER_LIKE.fullmatch(text) is not None for text in figures)
    is_numeric = is_given_unit or n_number_like >= len(figures) / 4
    return read_numbers(column, conventions) if is_numeric else None


def _sample(column: Column, conventions: Conventions) -> list[str]:
    """Some cells that are not missing. Where those are rare, they are sought among the values."""
    sample = conventions.present(column.sample())
    if len(sample) >= min(len(column), _SAMPLE_SIZE) / 10:
        return sample
    texts = conventions.present(column.texts)
    return texts[:: len(texts) // _SAMPLE_SIZE + 1]


def _figures(column: Column, conventions: Conventions) -> list[str]:
    return [text for text in _sample(column, conventions) if re.search(r"\d", text)]


def _word_units(figures: list[str]) -> tuple[str, ...]:
    """The words after these numbers, if each has one and they are too few to be parts of codes."""
    words = set(map(word_unit, figures))
    return () if None in words or len(words) > _MOST_UNITS else tuple(filter(None, words))


def _are_datetimes(figures: list[str]) -> bool:
    """Codes such as 12-34-56 have the shape of dates, and a few are dates by chance."""
    if not any(format_of(text, "dmy") for text in figures[:: len(figures) // 5 + 1]):
        return False

    def is_datetime(text: str) -> bool:
        date_format = format_of(text, "dmy")
        if date_format != format_of(text, "mdy"):
            return bool(order_readings([text]))
        kind = Kind.DATETIME if has_date(date_format or "") else Kind.TIME
        feature = Feature("", kind, date_formats=(date_format or "",))
        return (
            bool(date_format) and not read_values(feature, Column(np.array([text], object)))[1][0]
        )

    return sum(map(is_datetime, figures)) > len(figures) / 2


def _has_leading_zeros(found: Ordered) -> bool:
    """Whether these are codes such as 007."""
    feature = found.feature
    if not found.column.is_text or feature.kind is not Kind.NUMBER:
        return False
    is_whole = feature.number_format.is_plain and not (found.values % 1 > 0).any()
    return is_whole and any(x[:1] == "0" and x[1:].isdecimal() for x in found.column.texts)


def _check_consistent(found: Ordered, conventions: Conventions) -> None:
    """Refuse a column whose numbers are in several units, or have both decimal marks."""
    column, form, options = found.column, found.feature.number_format, conventions.options
    if found.feature.kind is not Kind.NUMBER or not column.is_text:
        return
    other_mark = NumberFormat(*((",", ".") if form.decimal == "." else (".", ",")), form.units)
    for text in sorted(found.strays) if not options.decimal else ():
        if not math.isnan(number_or_nan(other_mark, text)):
            raise TableError(
                f"Column {column.name!r}: {column.first_of(text)} has another decimal mark than "
                "the other cells. Write them all one way, or give --decimal to read it as missing."
            )
    for text in sorted(found.strays) if form.units else ():
        if re.fullmatch(_MEASURED, text):
            raise TableError(
                f"Column {column.name!r} mixes units: {column.first_of(text)} is not in "
                f"{form.units[0]}. Convert it, or name it with --missing."
            )
    kinds = {"" if x in options.units else _unit_name(x): x for x in form.units}
    if len(kinds) > 1:
        examples = units_in(shapes_of(column.texts), form.units)
        first, second = (column.first_of(examples[unit]) for unit in list(kinds.values())[:2])
        raise TableError(
            f"Column {column.name!r} mixes units: {first} and {second}. Convert them to one. If "
            f"they mean the same, give --units {','.join(form.units)}, or else --symbolic."
        )
    if form.is_percentage and len(form.units) == 1 and options.percent != "points":
        is_bare = _is_bare(found)
        if is_bare.any():
            raise TableError(
                f"Column {column.name!r}: {column.first(is_bare)} has no % sign, unlike others. "
                "Add it, or give --percent points if 45 means 45%."
            )


def _unit_name(unit: str) -> str:
    """The same for day and DAYS, but not for m and ms, or for Mb and MB."""
    if len(unit) <= 2:
        return unit
    return (unit.lower() if unit.istitle() or unit.isupper() else unit).removesuffix("s")


def _check_not_lists(found: Ordered, conventions: Conventions) -> None:
    """A survey writes the options that were ticked as 1,3. Those ascend, and also stand alone."""
    column, form = found.column, found.feature.number_format
    if form not in (NumberFormat(","), NumberFormat(".", ",")) or conventions.options.decimal:
        return
    parts = [text.split(",") for text in conventions.present(column.texts)]
    if not all(part.isdecimal() and len(part) <= 3 for each in parts for part in each):
        return
    lists = [list(map(int, each)) for each in parts if each[1:]]
    options = {int(each[0]) for each in parts}
    is_ascending = all(each == sorted(set(each)) for each in lists)
    lasts = {each[-1] for each in lists}
    if any(len(part) == 3 for each in parts for part in each):
        # Thousands ascend too, so codes of three digits must all stand alone as well.
        alone = {int(each[0]) for each in parts if not each[1:]}
        is_ascending &= all(map(alone.issuperset, lists))
    # Half marks, such as 3,5, ascend too.
    if is_ascending and len(lists) < len(parts) and lasts != {5} and len(lasts & options) > 0:
        text = next(text for text in column.texts if "," in text)
        raise TableError(
            f"Column {column.name!r}: {column.first_of(text)} could be a number or a list of "
            f"options. Give --decimal {form.decimal} or --symbolic {column.name!r}."
        )


def _accepts_strays(found: Ordered, is_label: bool) -> bool:
    """Whether the strays are few enough to be missing cells. Unless they are the rule, say so."""
    is_read, strays = ~np.isnan(found.values), found.strays
    n_strays, n_read = _n_strays(found), int(found.column.counts[is_read].sum())
    n_levels = len(np.unique(found.values[is_read]))
    is_few = n_strays <= max(_MOST_STRAY_SHARE * (n_read + n_strays), min(2, n_read // 3))
    is_few |= len(strays) <= _FEW_WORDS and n_levels > _FEW_LEVELS
    # As in 1, 2, 3 and "4+".
    is_level = n_levels <= _FEW_LEVELS and n_strays > 2 * len(strays)
    is_level &= all(any(map(str.isdigit, text)) for text in strays)
    is_level |= is_label and n_levels <= _FEW_LEVELS
    is_level |= any(re.fullmatch(r"\d\d?(,\d\d?){2,}", text) for text in strays)  # ticked options
    if is_few and not is_level and len(strays) <= _MOST_STRAY_SPELLINGS:
        _warn_of_strays(found, "read as missing. --symbolic reads the column as categories")
        return True
    if 3 * n_read >= n_strays and (n_read >= n_strays or n_levels > _FEW_LEVELS):
        _warn_of_strays(found, "why the column is categorical. --numeric reads them as missing")
    return False


def _n_strays(found: Ordered) -> int:
    return int(found.column.counts[found.is_stray].sum())


def _warn_of_strays(found: Ordered, outcome: str) -> None:
    n_others, column = _n_strays(found) - 1, found.column
    subject = f"That and {counted(n_others, 'other cell')} are" if n_others else "That is"
    logger.warning(
        f"Column {column.name!r}: {column.first(found.is_stray)} is not a {found.feature.kind}. "
        f"{subject} {outcome}."
    )

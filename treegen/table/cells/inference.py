"""Decide whether a training column holds numbers or dates, or else categories."""

import logging
import re

import numpy as np

from treegen.display import counted
from treegen.errors import TableError
from treegen.ir import Feature, Kind
from treegen.table.cells.conventions import Conventions
from treegen.table.cells.datetimes import format_of, has_date, order_readings
from treegen.table.cells.doubts import check_consistent, check_not_lists, merges_whole_numbers
from treegen.table.cells.numbers import shapes_of, word_unit
from treegen.table.cells.ordered import Ordered, read_datetimes, read_numbers
from treegen.table.cells.values import read_values
from treegen.table.raw.column import CellType, Column

logger = logging.getLogger("treegen")

_MOST_STRAY_SHARE = 0.1
_FEW_WORDS = 3
_FEW_LEVELS = 10
_MOST_UNITS = 5
_MOST_STRAY_SPELLINGS = 1000
_SAMPLE_SIZE = 200
_NUMBER_LIKE = re.compile(r"\W*(?:[A-Za-z]{1,3}\W+)?\d[\W\d]*(?:[eE][-+]?\d+|[^\W\d]{2,3})?")


def infer_ordered(
    column: Column, conventions: Conventions, is_label: bool = False
) -> Ordered | None:
    """The column as numbers, dates or times, or None if it is categorical."""
    if column.is_categorical or column.cell_type is CellType.BOOLEAN:
        return None
    if column.cell_type is CellType.DATETIME:
        return read_datetimes(column, conventions)
    found = (_likeliest_reading if column.is_text else read_numbers)(column, conventions)
    if found is None or _has_leading_zeros(found):
        return None
    if not is_label and merges_whole_numbers(found, "it is categorical"):
        return None
    if found.is_stray.any() and not _accepts_strays(found, is_label):
        return None
    check_consistent(found, conventions)
    check_not_lists(found, conventions)
    return found


def force_numbers(column: Column, conventions: Conventions, why: str) -> Ordered:
    """The column as numbers, or else as dates, with any other cell as missing."""
    figures = _figures(column, conventions) if column.is_text else []
    if column.cell_type is CellType.DATETIME or _are_datetimes(figures):
        found = read_datetimes(column, conventions)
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
    check_consistent(found, conventions)
    merges_whole_numbers(found, "some are now equal")
    return found


def _likeliest_reading(column: Column, conventions: Conventions) -> Ordered | None:
    sample, figures = _sample(column, conventions), _figures(column, conventions)
    if not sample:
        return read_numbers(column, conventions)
    if len(figures) < len(sample) / 10:
        return None
    if _are_datetimes(figures):
        return read_datetimes(column, conventions)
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
    is_whole = feature.number_format.is_plain and not (found.values > np.floor(found.values)).any()
    return is_whole and any(x[:1] == "0" and x[1:].isdecimal() for x in found.column.texts)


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

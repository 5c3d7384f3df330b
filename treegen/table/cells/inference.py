"""Decide whether a column holds numbers or dates, when there is no model to say."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from treegen.display import counted
from treegen.errors import TableError
from treegen.ir import Feature, Floats, Kind
from treegen.ir.feature import LARGEST_WHOLE_SYMBOL, USUAL_MISSING
from treegen.table.cells.conventions import Conventions
from treegen.table.cells.moments import NO_FORMAT_FOR, ORDERS, looks_like_moment, moment_readings
from treegen.table.cells.numbers import shared_unit
from treegen.table.cells.ordered import Ordered, read_moments, read_numbers
from treegen.table.raw.column import Column, to_mask
from treegen.table.raw.sharing import warn

_MOST_STRAY_SHARE = 0.1
_FEW_WORDS = 3
_FEW_LEVELS = 10
_MOST_STRAY_SPELLINGS = 1000
_PROBE_SIZE = 200
_DIGIT = re.compile(r"\d")
_NUMBER_LIKE = re.compile(r"\W*(?:[A-Za-z]{1,3}\W+)?\d[\W\d]*(?:[eE][-+]?\d+|[^\W\d]{2,3})?")


def infer_ordered(
    column: Column, conventions: Conventions, is_label: bool = False
) -> Ordered | None:
    """The column as numbers, dates or times, or None if it is symbolic."""
    if column.is_categorical or column.is_boolean:
        return None
    if column.holds_moments:
        return read_moments(column, conventions)
    read = _likeliest_reading if column.is_text else read_numbers
    found = read(column, conventions)
    if found is None or _has_leading_zeros(found):
        return None
    if not is_label and merges_whole_numbers(found, "it is symbolic"):
        return None
    return found if not found.strays or _accepts_strays(found, is_label) else None


def force_numbers(column: Column, conventions: Conventions, why: str) -> Ordered:
    """The column as numbers, or else as dates, with any other cell as missing."""
    if column.holds_moments:
        return read_moments(column, conventions)
    figures = list(filter(_DIGIT.search, map(str.strip, column.probe))) if column.is_text else []
    found = read_numbers(column, conventions, units=shared_unit(figures))
    if found.strays and any(map(looks_like_moment, found.column.probe)):
        moments = read_moments(column, conventions)
        found = moments if len(moments.strays) < len(found.strays) else found
    if found.strays and (np.isnan(found.values).all() or len(found.strays) > _MOST_STRAY_SPELLINGS):
        raise TableError(
            f"Column {column.name!r} should hold numbers ({why}), but "
            f"{found.column.first(found.is_stray)} is not one, and nor are "
            f"{counted(_n_strays(found) - 1, 'other cell')}."
        )
    if found.strays:
        _warn_of_strays(found, "read as missing")
    merges_whole_numbers(found, "some are now equal")
    return found


def ordered_feature(found: Ordered, conventions: Conventions) -> tuple[Feature, Floats]:
    _warn_of_spelling(found)
    extra = found.missing.union(found.strays, conventions.added_missing).difference(USUAL_MISSING)
    feature = Feature(
        found.column.name,
        found.kind,
        missing=USUAL_MISSING + tuple(sorted(extra)),
        number_format=found.number_format,
        date_format=found.date_format,
    )
    return feature, found.per_row()


def _warn_of_spelling(found: Ordered) -> None:
    column, units = found.column, found.number_format.units
    if len(units) > 1:
        named = " and ".join(map(repr, units))
        warn(f"Column {column.name!r} mixes {named}. They are dropped, not converted.")
    elif units == ("%",):
        is_bare = ~to_mask(column.values.str.contains("%")) & (np.abs(found.values) > 0)
        if is_bare.any():
            warn(
                f"Column {column.name!r}: {column.first(is_bare)} has no % sign, unlike others. "
                "It is read as if it had one."
            )
    elif found.date_format and (is_odd := to_mask(column.values.str.contains(NO_FORMAT_FOR))).any():
        warn(
            f"Column {column.name!r}: generated code cannot read dates spelled like "
            f"{column.first(is_odd)}. Give it those in ISO 8601."
        )


def _likeliest_reading(column: Column, conventions: Conventions) -> Ordered | None:
    probe = [text for text in map(str.strip, column.probe) if text not in conventions.missing]
    if len(probe) < len(column.probe) / 10:
        texts = conventions.trimmed(column.distinct().values).drop_nulls()
        probe = texts.gather_every(len(texts) // _PROBE_SIZE + 1).to_list()
    if not probe:
        return read_numbers(column, conventions)
    figures = _matching(_DIGIT.search, probe)
    if len(figures) < len(probe) / 10:
        return None
    if _reads_as_moments(figures):
        return read_moments(column, conventions)
    if len(set(figures)) > _FEW_LEVELS and (units := shared_unit(figures)):
        return read_numbers(column, conventions, units=units)
    n_number_like = len(_matching(_NUMBER_LIKE.fullmatch, figures))
    return read_numbers(column, conventions) if n_number_like >= len(figures) / 4 else None


def _matching(test: Callable[[str], object], texts: list[str]) -> list[str]:
    """Each distinct text is tested once."""
    return list(filter(set(filter(test, set(texts))).__contains__, texts))


def _reads_as_moments(texts: list[str]) -> bool:
    """Codes such as 12-34-56 have the shape of dates, and a few are dates by chance."""
    if not any(map(looks_like_moment, texts[:: len(texts) // 5 + 1])):
        return False
    readings = moment_readings(pl.Series(texts), ORDERS, None)
    is_read = np.any([~np.isnan(reading.seconds) for reading in readings.values()], axis=0)
    return bool(is_read.mean() > 0.5)


def _has_leading_zeros(found: Ordered) -> bool:
    """Whether these are codes such as 007."""
    if (
        not found.column.is_text
        or found.kind is not Kind.NUMBER
        or not found.number_format.is_plain
    ):
        return False
    return (
        found.column.values.str.contains(r"^\s*0\d+\s*$").any() and not (found.values % 1 > 0).any()
    )


def merges_whole_numbers(found: Ordered, outcome: str) -> bool:
    """Whether doubles make equal numbers of different ones. If so, warn of that `outcome`."""
    cells = found.column.values
    if found.column.dtype.is_float() or not len(cells):
        return False
    extremes = np.fmin.reduce(found.values), np.fmax.reduce(found.values)
    if not max(-extremes[0], extremes[1]) > LARGEST_WHOLE_SYMBOL:
        return False
    is_huge = np.abs(found.values) > LARGEST_WHOLE_SYMBOL
    texts = cells.cast(pl.String).str.strip_chars()
    is_huge &= to_mask(texts.str.contains(r"^[-+]?\d+$"))
    if texts.filter(is_huge).n_unique() == len(np.unique(found.values[is_huge])):
        return False
    warn(
        f"Column {found.column.name!r} has whole numbers that are too large to tell apart as "
        f"doubles, such as {found.column.first(is_huge)}, so {outcome}."
    )
    return True


def _accepts_strays(found: Ordered, is_label: bool) -> bool:
    """Whether the strays are few enough to be missing cells. Unless they are the rule, say so."""
    is_read = ~np.isnan(found.values)
    n_strays, n_read = _n_strays(found), int(found.column.counts[is_read].sum())
    n_levels = len(np.unique(found.values[is_read]))
    is_few = n_strays <= max(_MOST_STRAY_SHARE * (n_read + n_strays), min(2, n_read // 3))
    is_few |= len(found.strays) <= _FEW_WORDS and n_levels > _FEW_LEVELS
    # As in 1, 2, 3 and "4+".
    is_level = n_levels <= _FEW_LEVELS and n_strays > 2 * len(found.strays)
    is_level &= all(any(map(str.isdigit, text)) for text in found.strays)
    is_level |= is_label and n_levels <= _FEW_LEVELS
    if is_few and not is_level and len(found.strays) <= _MOST_STRAY_SPELLINGS:
        _warn_of_strays(found, "read as missing. --symbolic reads the column as symbols")
        return True
    if 3 * n_read >= n_strays and (n_read >= n_strays or n_levels > _FEW_LEVELS):
        _warn_of_strays(found, "why the column is symbolic. --numeric reads them as missing")
    return False


def _n_strays(found: Ordered) -> int:
    return int(found.column.counts[found.is_stray].sum())


def _warn_of_strays(found: Ordered, outcome: str) -> None:
    n_others = _n_strays(found) - 1
    subject = f"That and {counted(n_others, 'other cell')} are" if n_others else "That is"
    first = found.column.first(found.is_stray)
    warn(f"Column {found.column.name!r}: {first} is not a {found.kind}. {subject} {outcome}.")

"""A column as its distinct values, and a code for each cell: a position among those."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.table.raw.sharing import LONG_COLUMN

Positions = NDArray[np.integer[Any]]
Coded = tuple[pl.Series, Positions]

_N_SLOTS = 1 << 17


def new_categories() -> pl.Categorical:
    """A type that gives each text a code, counted from 0 for this column alone."""
    return pl.Categorical(pl.Categories.random())


def factorize(cells: pl.Series) -> Coded:
    """The distinct values, null among them, and the position there of each cell."""
    if cells.dtype == pl.String:
        return _by_hash(cells) if len(cells) >= LONG_COLUMN else _by_categories(cells)
    if cells.null_count() == len(cells):
        return cells.head(1), np.zeros(len(cells), np.intp)
    if cells.dtype == pl.Boolean:
        return without_unused(*_with_null(pl.Series([False, True]), cells.cast(pl.UInt32)))
    values = cells.unique().sort()
    return values, values.search_sorted(cells, "left").to_numpy()


def from_categories(cells: pl.Series) -> Coded:
    """For a Categorical or an Enum. The values are all that its type knows."""
    known = cells.dtype.categories  # type: ignore[attr-defined]
    values = known.clone() if isinstance(known, pl.Series) else known.to_series()
    return _with_null(values, cells.to_physical().cast(pl.UInt32))


def without_unused(values: pl.Series, codes: Positions) -> Coded:
    is_used = np.zeros(len(values), np.bool_)
    for sample in (codes[::100], codes):  # the first is enough for most long columns
        is_used[sample] = True
        if is_used.all():
            return values, codes
    return values.filter(is_used), gathered(np.cumsum(is_used, dtype=np.uint32) - 1, codes)


def _by_categories(texts: pl.Series) -> Coded:
    return from_categories(texts.cast(new_categories()))


def _by_hash(texts: pl.Series) -> Coded:
    """Polars hashes and compares texts ten times as fast as it looks each up in its categories.

    So the last cell in each slot of a table stands for all there, but for the few that differ.
    """
    slots = (texts.hash() % _N_SLOTS).to_numpy().view(np.int64)
    table = np.full(_N_SLOTS, -1, np.int32)
    table[slots] = np.arange(len(texts), dtype=np.int32)
    rows = np.sort(table[table >= 0])
    table[slots[rows]] = np.arange(len(rows))
    values, codes = texts.gather(rows), table.take(slots).view(np.uint32)
    differs = values.gather(pl.Series(codes)).ne_missing(texts)
    if differs.any():
        others, other_codes = _by_categories(texts.filter(differs))
        codes[differs.to_numpy()] = other_codes + len(values)
        values.append(others)
    return values, codes


def _with_null(values: pl.Series, codes: pl.Series) -> Coded:
    if codes.has_nulls():
        codes = codes.fill_null(len(values))
        values.append(values.clear(1))
    return values, codes.to_numpy()


def gathered(per_value: NDArray[Any], codes: Positions) -> NDArray[Any]:
    if len(codes) < LONG_COLUMN:
        return per_value.take(codes)
    # Polars reuses its memory, where NumPy would wait longer for new pages than it works.
    return pl.Series(per_value).gather(pl.Series(codes.astype(np.uint32, copy=False))).to_numpy()

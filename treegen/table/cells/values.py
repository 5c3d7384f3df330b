"""Read a column's values with a Feature. Training and prediction both go through here."""

from dataclasses import replace

import numpy as np

from treegen.errors import TableError
from treegen.ir import Feature, Floats, Kind
from treegen.ir.cells import read_cell
from treegen.table.cells.patterns import read_by_pattern
from treegen.table.raw.column import Column, Mask

SECONDS_PER_DAY = 86_400
_MANY_VALUES = 500


def read_values(feature: Feature, column: Column) -> tuple[Floats, Mask]:
    """What `read_cell` gives for each of the column's values, and which it refuses (as NaN).

    A categorical feature needs a column of distinct values. A bare number that may be a fraction is
    read as it stands, since an option may settle what it means.
    """
    if feature.number_format.largest_fraction:
        feature = replace(feature, number_format=replace(feature.number_format, largest_fraction=0))
    is_unread = np.zeros(len(column.values), np.bool_)
    if feature.kind is Kind.NUMBER and column.values.dtype.kind in "fiub":
        return column.doubles(), is_unread
    if feature.kind.is_temporal and column.values.dtype.kind == "M":
        seconds = column.values.astype("M8[s]")
        doubles = np.where(np.isnat(seconds), np.nan, seconds.astype(np.int64))
        return in_units(doubles, feature.kind), is_unread
    cells, values = column.values.tolist(), np.full(len(column.values), np.nan)
    if len(cells) > _MANY_VALUES and not feature.is_categorical:
        values = read_by_pattern(feature, [cell if type(cell) is str else "" for cell in cells])
    for position in np.flatnonzero(np.isnan(values)).tolist():
        try:
            values[position] = read_cell(feature, cells[position])
        except TableError:
            is_unread[position] = True
    return values, is_unread


def in_units(seconds: Floats, kind: Kind) -> Floats:
    """What trees see, from seconds since 1970."""
    if kind is Kind.DATE:
        return np.floor(seconds / SECONDS_PER_DAY)
    return seconds % SECONDS_PER_DAY if kind is Kind.TIME else seconds


def years_of(seconds: Floats) -> Floats:
    """The year of each number of seconds since 1970, or NaN."""
    years = seconds.astype("M8[s]").astype("M8[Y]").astype(np.int64) + 1970
    return np.where(np.isnan(seconds), np.nan, years)

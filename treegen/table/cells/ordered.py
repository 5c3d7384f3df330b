"""Read a column as numbers, dates or times, and find the cells that are none."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from treegen.ir import Feature, Floats, Kind, NumberFormat
from treegen.table.cells.conventions import Conventions
from treegen.table.cells.moments import in_units, typed_reading
from treegen.table.cells.numbers import may_be_grouped_by_dots, plain_numbers
from treegen.table.raw.column import Column, Mask, to_mask


@dataclass(frozen=True, eq=False)
class Ordered:
    """One entry per value of `column`."""

    column: Column
    values: Floats
    """NaN for a missing cell or a stray."""
    kind: Kind = Kind.NUMBER
    number_format: NumberFormat = field(default_factory=NumberFormat)
    date_format: str = ""
    missing: frozenset[str] = frozenset()
    """The spellings of missing that occur."""
    strays: frozenset[str] = frozenset()
    """The texts that are neither missing nor of this kind."""

    @cached_property
    def is_stray(self) -> Mask:
        return to_mask(self.column.values.str.strip_chars().is_in(list(self.strays)))

    def per_row(self) -> Floats:
        return self.column.spread(self.values)


def holds_numbers(column: Column) -> bool:
    return column.values.dtype.is_numeric() or column.values.dtype == pl.Null


def holds_moments(column: Column) -> bool:
    return isinstance(column.values.dtype, pl.Date | pl.Datetime | pl.Time)


def read_numbers(
    column: Column,
    conventions: Conventions,
    known: Feature | None = None,
    units: tuple[str, ...] = (),
) -> Ordered:
    """For a column of text, numbers or booleans. `known` is the model's feature, if any."""
    texts = column.values
    if not column.is_text:
        return Ordered(column, _doubles(texts))
    numbers = plain_numbers(texts)
    missing, strays = _unread(texts, numbers, conventions)
    if not strays and not may_be_grouped_by_dots(texts, numbers):
        return Ordered(column, numbers.to_numpy(), missing=missing)
    column = column.distinct()
    reading = conventions.number_reading(
        column, known, known.number_format.units if known else units
    )
    missing, strays = _unread(column.values, reading.numbers, conventions)
    return Ordered(
        column, reading.numbers.to_numpy(), Kind.NUMBER, reading.format, "", missing, strays
    )


def read_moments(column: Column, conventions: Conventions, known: Feature | None = None) -> Ordered:
    """For a column of text, dates or times."""
    if not column.is_text:
        typed = typed_reading(column.values, known.kind if known else None)
        kind = known.kind if known else typed.kind
        return Ordered(column, in_units(typed.seconds, kind), kind)
    column = column.distinct() if column.probe.is_duplicated().any() else column
    reading = conventions.moment_reading(column, known)
    kind = known.kind if known else reading.kind
    seconds = reading.seconds
    missing, strays = _unread(column.values, pl.Series(seconds, nan_to_null=True), conventions)
    values = in_units(seconds, kind)
    return Ordered(column, values, kind, NumberFormat(), reading.date_format, missing, strays)


def _doubles(cells: pl.Series) -> Floats:
    if cells.dtype in (pl.Int64, pl.Int32) and not cells.has_nulls() and len(cells):
        # One copy, where a cast and a join would make two.
        return np.concatenate([chunk.to_numpy() for chunk in cells.get_chunks()], dtype=float)
    # Through text, a decimal becomes the nearest double.
    cells = cells.cast(pl.String) if cells.dtype.is_decimal() else cells
    return (cells if cells.dtype == pl.Float64 else cells.cast(pl.Float64)).to_numpy()


def _unread(
    texts: pl.Series, values: pl.Series, conventions: Conventions
) -> tuple[frozenset[str], frozenset[str]]:
    """The spellings of missing, and the strays, among the texts that gave no value."""
    if values.null_count() == texts.null_count():
        return frozenset(), frozenset()
    unread = texts.filter(values.is_null()).unique().drop_nulls()
    found = frozenset(unread.str.strip_chars().to_list())
    return found & conventions.missing, found - conventions.missing

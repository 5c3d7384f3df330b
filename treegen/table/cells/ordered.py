"""Read a column as numbers, dates or times, and find the cells that are none."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import polars as pl

from treegen.ir import Feature, Floats, Kind, NumberFormat
from treegen.table.cells.conventions import Conventions
from treegen.table.cells.moments import in_units, typed_reading
from treegen.table.cells.numbers import may_be_grouped_by_dots, plain_numbers
from treegen.table.raw.column import Column, Mask, to_doubles, to_mask

_PLAIN = NumberFormat()


@dataclass(eq=False)
class Ordered:
    """One entry per value of `column`."""

    column: Column
    values: Floats
    """NaN for a missing cell or a stray."""
    kind: Kind = Kind.NUMBER
    number_format: NumberFormat = _PLAIN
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


def read_numbers(
    column: Column,
    conventions: Conventions,
    known: Feature | None = None,
    units: tuple[str, ...] = (),
) -> Ordered:
    """For a column of text, numbers or booleans. `known` is the model's feature, if any."""
    texts = column.values
    if not column.is_text:
        # Through text, a decimal becomes the nearest double.
        return Ordered(
            column, to_doubles(texts.cast(pl.String) if column.dtype.is_decimal() else texts)
        )
    numbers = plain_numbers(texts)
    missing, strays = _unread(texts, numbers, conventions)
    if not strays and not may_be_grouped_by_dots(texts, numbers):
        return Ordered(column, to_doubles(numbers), missing=missing)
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
    if cast(int, column.values.approx_n_unique()) < 0.8 * len(column):
        column = column.distinct()
    reading = conventions.moment_reading(column, known)
    kind = known.kind if known else reading.kind
    seconds = reading.seconds
    missing, strays = _unread(column.values, pl.Series(seconds, nan_to_null=True), conventions)
    values = in_units(seconds, kind)
    return Ordered(column, values, kind, _PLAIN, reading.date_format, missing, strays)


def _unread(
    texts: pl.Series, values: pl.Series, conventions: Conventions
) -> tuple[frozenset[str], frozenset[str]]:
    """The spellings of missing, and the strays, among the texts that gave no value."""
    if values.null_count() == texts.null_count():
        return frozenset(), frozenset()
    unread = texts.filter(values.is_null()).unique().drop_nulls()
    found = frozenset(unread.str.strip_chars().to_list())
    return found & conventions.missing, found - conventions.missing

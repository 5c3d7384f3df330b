"""One column of cells as its source gave them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.errors import LimitError
from treegen.limits import MAX_CELL_CHARACTERS

Mask = NDArray[np.bool_]
Positions = NDArray[np.integer[Any]]

_PROBE_SIZE = 200
_LARGEST_TABLE_OF_CODES = 1 << 16
_LONGEST_QUOTATION = 60


@dataclass(frozen=True, eq=False)
class Column:
    """The cells are `values[codes]`, or just `values` where there are no codes.

    Work on text is done once per value and then spread over the rows.
    """

    values: pl.Series
    codes: Positions | None = None
    is_categorical: bool = False
    """Whether the source itself declares the cells to be symbols."""
    name: str = ""
    is_saved_as_text: bool = False
    """Whether the source has no types, so that white space around a cell is only padding."""
    lines: Positions | None = None
    """Where each row is in the source, counted from 1."""

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    @cached_property
    def is_text(self) -> bool:
        return isinstance(self.values.dtype, pl.String)

    @cached_property
    def counts(self) -> Positions:
        """How many rows hold each value."""
        if self.codes is None:
            return np.ones(len(self.values), np.intp)
        return np.bincount(self.codes, minlength=len(self.values))

    @cached_property
    def probe(self) -> pl.Series:
        """A few cells from all over the column, to rule out a type cheaply."""
        if self.codes is not None:
            cells = self.values.gather(self.codes[:: len(self) // _PROBE_SIZE + 1]).drop_nulls()
            if len(cells) >= min(len(self), _PROBE_SIZE) / 4:
                return cells
        values = self.values.drop_nulls() if self.values.has_nulls() else self.values
        return values.gather_every(len(values) // _PROBE_SIZE + 1)

    def cells(self) -> pl.Series:
        return self.values if self.codes is None else self.values.gather(self.codes)

    def spread(self, per_value: NDArray[Any]) -> NDArray[Any]:
        """One entry per row, from one per value."""
        return per_value if self.codes is None else per_value.take(self.codes)

    def distinct(self) -> "Column":
        """The same cells, with each value listed once."""
        return self if self.codes is not None else self._factorized

    def take(self, is_kept: Mask) -> "Column":
        lines = np.flatnonzero(is_kept) + 1 if self.lines is None else self.lines[is_kept]
        if self.codes is None:
            return replace(self, values=self.values.filter(is_kept), lines=lines)
        values, codes = without_unused(self.values, self.codes[is_kept])
        return replace(self, values=values, codes=codes, lines=lines)

    def first(self, is_chosen: Mask) -> str:
        """Words for the first cell whose value is chosen: "'n.a.' on line 7"."""
        row = int(self.spread(is_chosen).argmax())
        cell = self.values[row if self.codes is None else int(self.codes[row])]
        return f"{quoted(cell)} {self.place(row)}"

    def place(self, row: int) -> str:
        number = row + 1 if self.lines is None else self.lines[row]
        return f"on line {number}" if self.is_saved_as_text else f"in row {number}"

    def check_cell_length(self) -> None:
        if self.is_text and self.values.estimated_size() > MAX_CELL_CHARACTERS:
            is_long = to_mask(self.values.str.len_bytes() > MAX_CELL_CHARACTERS)
            if is_long.any():
                is_long = to_mask(self.values.str.len_chars() > MAX_CELL_CHARACTERS)
            if is_long.any():
                raise LimitError(
                    f"Column {self.name!r}: the cell {self.first(is_long)} is longer than "
                    f"the limit of {MAX_CELL_CHARACTERS:,} characters."
                )

    @cached_property
    def _factorized(self) -> "Column":
        values, codes = _factorize(self.values)
        return replace(self, values=values, codes=codes)


def to_mask(flags: pl.Series) -> Mask:
    return (flags.fill_null(False) if flags.has_nulls() else flags).to_numpy()


def quoted(cell: object) -> str:
    """A cell as messages show it: short, and with no control characters."""
    if isinstance(cell, str) and len(cell) > _LONGEST_QUOTATION:
        return repr(cell[:_LONGEST_QUOTATION]) + "..."
    return repr(cell) if isinstance(cell, str | bytes | list | dict) else str(cell)


def without_unused(values: pl.Series, codes: Positions) -> tuple[pl.Series, Positions]:
    is_used = np.bincount(codes, minlength=len(values)) > 0
    if is_used.all():
        return values, codes
    return values.filter(is_used), (np.cumsum(is_used) - 1).take(codes)


def _factorize(cells: pl.Series) -> tuple[pl.Series, Positions]:
    if cells.dtype == pl.String:
        categories = pl.Categories.random()
        coded = cells.cast(pl.Categorical(categories))
        values = categories.to_series()
        if not cells.has_nulls():
            return values, coded.to_physical().to_numpy().astype(np.intp)
        codes = coded.to_physical().fill_null(len(values)).to_numpy().astype(np.intp)
        return values.extend_constant(None, 1), codes
    if cells.dtype.is_signed_integer() and len(cells) and not cells.has_nulls():
        low, high = int(cells.min()), int(cells.max())  # type: ignore[arg-type]
        if high - low < _LARGEST_TABLE_OF_CODES and abs(low) < 2**62:
            values = pl.int_range(low, high + 1, eager=True)
            return without_unused(values, cells.cast(pl.Int64).to_numpy() - low)
    if cells.null_count() == len(cells):
        return cells.head(1), np.zeros(len(cells), np.intp)
    values = cells.unique().sort()
    return values, values.search_sorted(cells, "left").to_numpy()

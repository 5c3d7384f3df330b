"""One column of cells as its source gave them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.errors import LimitError
from treegen.ir import Floats
from treegen.ir.feature import LARGEST_WHOLE_SYMBOL
from treegen.limits import MAX_CELL_CHARACTERS
from treegen.table.raw.codes import Positions, factorize, gathered, without_unused
from treegen.table.raw.sharing import LONG_COLUMN

Mask = NDArray[np.bool_]

_PROBE_SIZE = 200
_SHORT_LIST = 2000  # which takes less time to make than a call to gather takes to start
_LONGEST_QUOTATION = 60
_MOMENTS = {pl.Date, pl.Datetime, pl.Time}


@dataclass(eq=False)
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

    def __post_init__(self) -> None:
        self.dtype = self.values.dtype
        self.is_text = type(self.dtype) is pl.String
        self.is_boolean = type(self.dtype) is pl.Boolean
        self.holds_moments = type(self.dtype) in _MOMENTS
        holds_numbers = self.dtype.is_numeric() or type(self.dtype) is pl.Null
        # Lists, bytes and the like are not.
        self.is_readable = holds_numbers or self.is_text or self.is_boolean or self.holds_moments
        self._distinct: Column | None = None

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    @cached_property
    def counts(self) -> Positions:
        """How many rows hold each value."""
        if self.codes is None:
            return np.ones(len(self.values), np.intp)
        return np.bincount(self.codes, minlength=len(self.values))

    @cached_property
    def probe(self) -> list[str]:
        """A few cells from all over a column of text, to rule out a type cheaply."""
        rows = np.arange(0, len(self), len(self) // _PROBE_SIZE + 1)
        sample = _listed(self.values, rows if self.codes is None else self.codes[rows])
        if 4 * sample.count(None) > 3 * len(sample):
            values = self.values.drop_nulls()
            sample = values.gather_every(len(values) // _PROBE_SIZE + 1).to_list()
        return [cell for cell in sample if cell is not None]

    def cells(self) -> pl.Series:
        return self.values if self.codes is None else self.values.gather(self.codes)

    def spread(self, per_value: NDArray[Any]) -> NDArray[Any]:
        """One entry per row, from one per value."""
        return per_value if self.codes is None else gathered(per_value, self.codes)

    def distinct(self) -> "Column":
        """The same cells, with each value listed once."""
        if self.codes is not None:
            return self
        # On Python 3.11 a cached_property would let only one thread in at a time.
        if self._distinct is None:
            values, codes = factorize(self.values)
            self._distinct = replace(self, values=values, codes=codes)
        return self._distinct

    def take(self, is_kept: pl.Series) -> "Column":
        """Only the cells. `Rows.take` sees to their lines."""
        if self.codes is None:
            return replace(self, values=self.values.filter(is_kept))
        codes = pl.Series(self.codes).filter(is_kept).to_numpy()
        return Column(*without_unused(self.values, codes), self.is_categorical)

    def first(self, is_chosen: Mask) -> str:
        """Words for the first cell whose value is chosen: "'n.a.' on line 7"."""
        row = int(self.spread(is_chosen).argmax())
        cell = self.values[row if self.codes is None else int(self.codes[row])]
        return f"{quoted(cell)} {self.place(row)}"

    def place(self, row: int) -> str:
        number = row + 1 if self.lines is None else self.lines[row]
        return f"on line {number}" if self.is_saved_as_text else f"in row {number}"

    def check_cell_length(self) -> None:
        if not self.is_text or self.values.estimated_size() <= MAX_CELL_CHARACTERS:
            return
        if (self.values.str.len_bytes() > MAX_CELL_CHARACTERS).any():
            is_long = to_mask(self.values.str.len_chars() > MAX_CELL_CHARACTERS)
            if is_long.any():
                raise LimitError(
                    f"Column {self.name!r}: the cell {self.first(is_long)} is longer than "
                    f"the limit of {MAX_CELL_CHARACTERS:,} characters."
                )


def to_mask(flags: pl.Series) -> Mask:
    return (flags.fill_null(False) if flags.has_nulls() else flags).to_numpy()


def quoted(cell: object) -> str:
    """A cell as messages show it: short, and with no control characters."""
    if isinstance(cell, str) and len(cell) > _LONGEST_QUOTATION:
        return repr(cell[:_LONGEST_QUOTATION]) + "..."
    return repr(cell) if isinstance(cell, str | bytes | list | dict) else str(cell)


def to_doubles(numbers: pl.Series) -> Floats:
    """With NaN for null."""
    doubles = numbers if type(numbers.dtype) is pl.Float64 else numbers.cast(pl.Float64)
    if len(doubles) >= LONG_COLUMN and doubles.has_nulls():
        doubles = doubles.fill_null(np.nan)  # several times as fast as leaving it to `to_numpy`
    return doubles.to_numpy()


def has_large_numbers(numbers: pl.Series) -> bool:
    """Whether any is past the point where doubles hold every whole number."""
    extremes: list[Any] = [numbers.min() or 0, numbers.max() or 0]
    return bool(max(map(abs, extremes)) > LARGEST_WHOLE_SYMBOL)


def _listed(values: pl.Series, positions: Positions) -> list[Any]:
    if len(values) > _SHORT_LIST:
        return values.gather(positions).to_list()
    return list(map(values.to_list().__getitem__, positions.tolist()))

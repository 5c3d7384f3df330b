"""Two stray quotes, such as ditto marks, make one cell of all the rows between them.

Such a file is valid CSV. So each cell of several lines is tried as the rows that it may have been.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import compress

import polars as pl

from treegen.table.raw.missing import ANY_MISSING

_NUMBER = r"\W*[0-9][\W0-9]*"
"""Loose enough for amounts and dates."""


class _Lines:
    """A cell's lines as rows: the rest of its own row, any whole rows, and the start of one."""

    def __init__(self, cell: str, position: int, separator: str, row: tuple[object, ...]) -> None:
        lines = re.split(r"[\r\n]+", separator * position + cell)
        self.rows, self.width = [line.split(separator) for line in lines], len(row)
        first, *between, last = map(len, self.rows)
        self.inner_fit = set(between) <= {self.width}
        self.ends_fit = first == self.width and last == position + 1
        # A second quote in a later column takes more cells in, and leaves the row short of them.
        n_taken = last - position - 1
        self.fill_short_row = (
            first == self.width >= last and n_taken > 0 and set(row[-n_taken:]) == {None}
        )
        self.are_whole = self.inner_fit and (self.ends_fit or self.fill_short_row)
        # A ditto mark is a cell of its own, so a separator or a line break stands beside it.
        self.n_dittos = sum(end in (separator, "\r", "\n") for end in (cell[:1], cell[-1:]))

    def have_numbers_in_place(self, is_numeric: list[bool]) -> bool | None:
        """Prose does not have numbers just where the table has. None if no cell there tells."""
        if any(len(row) > self.width for row in self.rows):
            return False
        cells = (cell.strip() for row in self.rows for cell in compress(row, is_numeric))
        fits = [bool(re.fullmatch(_NUMBER, cell)) for cell in cells if cell not in ANY_MISSING]
        return 2 * sum(fits) > len(fits) if fits else None


def first_with_stray_quotes(frame: pl.DataFrame, separator: str) -> int | None:
    """The first row with a cell that seems to have swallowed others."""
    return min(_rows_with_stray_quotes(frame, separator), default=None)


def _rows_with_stray_quotes(frame: pl.DataFrame, separator: str) -> Iterator[int]:
    is_numeric = cache(lambda: [_is_numeric(column) for column in frame])
    for position, column in enumerate(frame):
        if not (has_break := column.str.contains("[\r\n]")).any():
            continue
        cells = column.filter(has_break).str.strip_chars(" ")
        is_suspect = _may_be_rows(cells, separator, position, frame.width)
        rows = has_break.arg_true().filter(is_suspect)
        suspects = [
            _Lines(cell, position, separator, row)
            for cell, row in zip(cells.filter(is_suspect), frame[rows].iter_rows(), strict=True)
        ]
        # Where some cell cannot be rows, the column really holds text of several lines.
        has_prose = not (is_suspect.all() and all(lines.are_whole for lines in suspects))
        yield from compress(rows, (_are_rows(x, is_numeric(), has_prose) for x in suspects))


def _may_be_rows(cells: pl.Series, separator: str, position: int, width: int) -> pl.Series:
    """Whether each cell has as many separators as rows would, or the edge of a ditto mark."""
    n_in_rows = cells.str.count_matches("[\r\n]+").cast(pl.Int64) * (width - 1)
    n_spare = cells.str.count_matches(separator, literal=True) - n_in_rows
    edges = [separator, "\r", "\n"]
    has_edge = cells.str.head(1).is_in(edges) | cells.str.tail(1).is_in(edges)
    return n_spare.is_between(0, width - 1 - position) | has_edge


def _are_rows(lines: _Lines, is_numeric: list[bool], has_prose: bool) -> bool:
    if lines.n_dittos == 2 and lines.ends_fit:
        return True
    if not (lines.are_whole or lines.n_dittos):
        return False
    is_long = len(lines.rows) > 2
    # The cells of such a row have moved, which may hide the columns that hold numbers.
    if lines.are_whole and lines.fill_short_row and is_long:
        return True
    if (verdict := lines.have_numbers_in_place(is_numeric)) is not None:
        return verdict
    if not lines.are_whole:  # as when one mark is in a short row
        return lines.n_dittos == 2 and lines.inner_fit and len(lines.rows[0]) > 1
    # Prose may have the shape of rows by chance, but hardly in a long cell of a wide table.
    return not has_prose or (lines.width > 2 and (is_long or lines.n_dittos > 0))


def _is_numeric(column: pl.Series) -> bool:
    is_number = column.filter(column != "").str.contains(f"^{_NUMBER}$")
    return 2 * is_number.sum() >= len(is_number) > 0

"""Some or all of a table's rows, whatever their source."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from treegen.errors import LimitError, TableError
from treegen.limits import MAX_CELL_CHARACTERS
from treegen.table.raw.column import Column, Mask, Positions
from treegen.table.raw.converting import column_of
from treegen.table.raw.names import check_width, distinct_names

UNSAVED = "unsaved formula in "
"""With the name of a sheet's cell, this stands for the value that the workbook lacks."""

RowKeys = Callable[[], Iterable[Iterable[Any]]]


@dataclass(frozen=True, eq=False)
class Rows:
    source: str
    """What messages call the table."""
    header: Sequence[str]
    """The names as the source spells them. They may be empty, padded or repeated."""
    n_rows: int
    cells: Callable[[int], Any]
    """The source's own column at a position. It may be read only now, to save time and memory."""
    numbers: Callable[[int], Any] = lambda _: None
    """For a text file, that column as `plain_numbers` gives it."""
    has_header: bool = True
    lines: Positions | None = None
    is_kept: Mask | None = None
    """Which of the source's rows these are, if not all."""
    separator: str = ""
    """Between the cells of a text file. Empty for a source that has types."""
    is_workbook: bool = False
    is_frame: bool = False
    index_names: Sequence[str] = ()
    """The named levels of a pandas index. A file has them among its columns, and a frame not."""
    row_keys: RowKeys | None = None
    """Where each row has its own keys, gives them for every row of the table."""
    notes: list[str] = field(default_factory=list)
    """What was decided about the layout, for the user."""

    def __post_init__(self) -> None:
        check_width(len(self.header), self.source)

    @cached_property
    def names(self) -> list[str]:
        return distinct_names([name.strip() if self.separator else name for name in self.header])

    def whole(self) -> "Rows":
        """Rows that are in memory can stand for an open table."""
        return self

    def batches(self) -> Iterator["Rows"]:
        yield self

    def column(self, position: int, name: str | None = None) -> Column:
        """The column, as doubles if it is text that spells plain numbers."""
        numbers = self.numbers(position)
        return self._column(self.cells(position) if numbers is None else numbers, position, name)

    def spelled(self, position: int, name: str | None = None) -> Column:
        """The column as it stands in the source, where "1.50" is not "1.5"."""
        return self._column(self.cells(position), position, name)

    def take(self, is_kept: Mask | None) -> "Rows":
        """These rows of a whole table, or all for None."""
        if is_kept is None:
            return self
        lines = np.flatnonzero(is_kept) + 1 if self.lines is None else self.lines[is_kept]
        return replace(self, n_rows=len(lines), lines=lines, is_kept=is_kept)

    def _column(self, cells: Any, position: int, name: str | None) -> Column:
        column = column_of(cells) if self.is_kept is None else column_of(cells).take(self.is_kept)
        column.name, column.lines = name or self.names[position], self.lines
        column.is_saved_as_text = bool(self.separator)
        if column.is_text and self.is_workbook:
            check_saved(self.source, column.texts)
        if column.is_text:
            lengths = [len(x) if isinstance(x, str) else 0 for x in column.values.tolist()]
            if max(lengths) > MAX_CELL_CHARACTERS:
                raise LimitError(
                    f"Column {column.name!r}: the cell "
                    f"{column.first(np.array(lengths) > MAX_CELL_CHARACTERS)} is longer than the "
                    f"limit of {MAX_CELL_CHARACTERS:,} characters."
                )
        return column


def check_saved(source: str, cells: Iterable[str]) -> None:
    for cell in cells:
        if cell.startswith(UNSAVED):
            raise unsaved_formula(source, cell.removeprefix(UNSAVED))


def unsaved_formula(source: str, cell: str) -> TableError:
    return TableError(
        f"{source}: the formula in {cell} has no saved value. Recalculate and save the workbook in "
        "a spreadsheet program, or write values in place of formulas."
    )


def rows_of(names: Iterable[object], columns: Any, source: str, **details: Any) -> Rows:
    """Rows from one sequence of cells per name."""
    n_rows = len(columns[0]) if len(columns) else 0
    return Rows(source, list(map(str, names)), n_rows, columns.__getitem__, **details)


def numbered(batches: Iterable[Rows]) -> Iterator[Rows]:
    """The batches, with their rows counted from the start of the first."""
    first = 1
    for rows in batches:
        yield replace(rows, lines=np.arange(first, first + rows.n_rows))
        first += rows.n_rows

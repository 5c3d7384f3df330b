"""Some or all of a table's rows, whatever their source."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from treegen.table.raw.codes import Positions, from_categories, without_unused
from treegen.table.raw.column import Column, Mask
from treegen.table.raw.names import check_width, distinct_names
from treegen.table.raw.sharing import LONG_COLUMN, shared_cache


@dataclass(frozen=True, eq=False)
class Rows:
    source: str
    """What messages call the table."""
    header: Sequence[str]
    """The names as the source spells them. They may be empty, padded or repeated."""
    n_rows: int
    fetch: Callable[[int], Column]
    """The column at a position. It is converted or read only now, to save time and memory."""
    has_header: bool = True
    lines: Positions | None = None
    separator: str = ""
    """Between the cells of a text file. Empty for a source that has types."""
    as_text: Callable[[], "Rows"] | None = None
    """Where the parser has already made numbers of some text: these rows without that."""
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
        column = self.fetch(position)
        values, codes, is_categorical = column.values, column.codes, column.is_categorical
        if type(column.dtype) in (pl.Categorical, pl.Enum):
            is_categorical = True
            # The type may know every text in the program, which a short column should not list.
            if codes is None and len(values) >= LONG_COLUMN:
                values, codes = without_unused(*from_categories(values))
            values = values.cast(pl.String)
        name = name or self.names[position]
        column = Column(values, codes, is_categorical, name, bool(self.separator), self.lines)
        column.check_cell_length()
        return column

    def spelled(self, position: int, name: str | None = None) -> Column:
        """The column for use as symbols, where "1.50" is not "1.5"."""
        column = self.column(position, name)
        if self.as_text is not None and column.dtype.is_float():
            return self.as_text().column(position, name)
        return column

    def take(self, is_kept: Mask | None) -> "Rows":
        """These rows, or all for None."""
        if is_kept is None:
            return self
        flags, as_text = pl.Series(is_kept), self.as_text
        lines = np.flatnonzero(is_kept) + 1 if self.lines is None else self.lines[is_kept]
        return replace(
            self,
            n_rows=len(lines),
            fetch=lambda position: self.fetch(position).take(flags),
            lines=lines,
            as_text=as_text and shared_cache(lambda: as_text().take(is_kept)),
        )

    def frame(self) -> pl.DataFrame:
        cells = [self.fetch(position).cells() for position in range(len(self.header))]
        return pl.DataFrame(dict(zip(self.names, cells, strict=True)))


def rows_of(frame: pl.DataFrame, source: str, **details: object) -> Rows:
    columns = frame.get_columns()
    rows = Rows(source, frame.columns, frame.height, lambda position: Column(columns[position]))
    return replace(rows, **details)  # type: ignore[arg-type]


def numbered(batches: Iterable[Rows]) -> Iterator[Rows]:
    """The batches, with their rows counted from the start of the first."""
    first = 1
    for rows in batches:
        yield replace(rows, lines=np.arange(first, first + rows.n_rows))
        first += rows.n_rows

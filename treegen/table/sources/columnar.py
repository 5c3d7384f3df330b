"""Parquet and Arrow files."""

from collections.abc import Iterator

import polars as pl

from treegen.table.raw.codes import from_categories, new_categories
from treegen.table.raw.column import Column
from treegen.table.raw.names import check_width
from treegen.table.raw.rows import Rows, numbered, rows_of
from treegen.table.raw.sharing import LONG_COLUMN, shared_cache

_CELLS_AT_A_TIME = 1 << 22
_CELLS_IN_A_GROUP = 1 << 24


class ColumnarFile:
    def __init__(self, scan: pl.LazyFrame, source: str) -> None:
        self.scan, self.source = scan, source
        self.schema = scan.collect_schema()
        check_width(len(self.schema), source)
        self.n_rows: int = scan.select(pl.len()).collect().item()

    def whole(self) -> Rows:
        """Reads some columns at a time, so that a large table is never in memory twice."""
        names, dtypes = self.schema.names(), self.schema.dtypes()
        step = max(1, _CELLS_IN_A_GROUP // max(1, self.n_rows))
        is_long = self.n_rows >= LONG_COLUMN

        def selected(position: int) -> pl.Expr:
            # Parquet stores codes for text. Casting while reading keeps them.
            is_coded = is_long and dtypes[position] == pl.String
            return pl.nth(position).cast(new_categories()) if is_coded else pl.nth(position)

        @shared_cache
        def group(start: int) -> list[pl.Series]:
            positions = range(start, min(len(names), start + step))
            return self.scan.select(map(selected, positions)).collect().get_columns()

        def fetch(position: int) -> Column:
            cells = group(position - position % step)[position % step]
            return (
                Column(cells)
                if cells.dtype == dtypes[position]
                else Column(*from_categories(cells))
            )

        return Rows(self.source, names, self.n_rows, fetch)

    def batches(self) -> Iterator[Rows]:
        # Polars's own batches read far ahead, where slices hold one row group at most.
        size = _CELLS_AT_A_TIME // max(16, len(self.schema))
        starts = range(0, max(1, self.n_rows), size)
        frames = (self.scan.slice(start, size).collect() for start in starts)
        return numbered(rows_of(frame, self.source) for frame in frames)

"""Parquet and Arrow files."""

from collections.abc import Iterator
from functools import lru_cache

import polars as pl

from treegen.table.raw.column import Column
from treegen.table.raw.names import check_width
from treegen.table.raw.rows import Rows, numbered, rows_of

_CELLS_AT_A_TIME = 1 << 22


class ColumnarFile:
    def __init__(self, scan: pl.LazyFrame, source: str) -> None:
        self.scan, self.source = scan, source
        self.schema = scan.collect_schema()
        check_width(len(self.schema), source)
        self.n_rows: int = scan.select(pl.len()).collect().item()

    def whole(self) -> Rows:
        """Reads a few columns at a time, so that the table is never in memory twice."""
        n_rows, width = self.n_rows, len(self.schema)
        step = max(1, _CELLS_AT_A_TIME // max(1, n_rows))

        @lru_cache(maxsize=1)
        def group(start: int) -> pl.DataFrame:
            return self.scan.select(pl.nth(range(start, min(width, start + step)))).collect()

        def fetch(position: int) -> Column:
            return Column(group(position - position % step).to_series(position % step))

        return Rows(self.source, self.schema.names(), n_rows, fetch)

    def batches(self) -> Iterator[Rows]:
        # Polars's own batches read far ahead, where slices hold one row group at most.
        size = _CELLS_AT_A_TIME // max(16, len(self.schema))
        starts = range(0, max(1, self.n_rows), size)
        frames = (self.scan.slice(start, size).collect() for start in starts)
        return numbered(rows_of(frame, self.source) for frame in frames)

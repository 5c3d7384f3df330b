"""Parquet and Arrow files, and Polars lazy frames."""

from collections.abc import Iterator
from functools import lru_cache

import polars as pl

from treegen.table.column import Column
from treegen.table.names import check_width
from treegen.table.rows import Rows, numbered, rows_of

_CELLS_AT_A_TIME = 1 << 22


class ColumnarFile:
    def __init__(self, scan: pl.LazyFrame, source: str, is_stored: bool = True) -> None:
        """A plan that is not a stored table may be slow to run, or give rows in a new order."""
        self.scan, self.source, self.is_stored = scan, source, is_stored
        self.schema = scan.collect_schema()
        check_width(len(self.schema), source)

    def whole(self) -> Rows:
        """Reads a few columns at a time, so that the table is never in memory twice."""
        if not self.is_stored:
            return rows_of(self.scan.collect(), self.source)
        n_rows, width = self.scan.select(pl.len()).collect().item(), len(self.schema)
        step = max(1, _CELLS_AT_A_TIME // max(1, n_rows))

        @lru_cache(maxsize=1)
        def group(start: int) -> pl.DataFrame:
            return self.scan.select(pl.nth(range(start, min(width, start + step)))).collect()

        def fetch(position: int) -> Column:
            return Column(group(position - position % step).to_series(position % step))

        return Rows(self.source, self.schema.names(), n_rows, fetch)

    def batches(self) -> Iterator[Rows]:
        return numbered(rows_of(frame, self.source) for frame in self._frames())

    def _frames(self) -> Iterator[pl.DataFrame]:
        size = _CELLS_AT_A_TIME // max(16, len(self.schema))
        frames = iter(self.scan.collect_batches(chunk_size=size))
        yield next(frames, self.schema.to_frame())
        yield from frames

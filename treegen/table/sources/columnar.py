"""Parquet and Arrow files."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import polars as pl

from treegen.table.raw.names import check_width
from treegen.table.raw.rows import Rows, numbered, rows_of
from treegen.table.sources.saved_index import index_in_file

CELLS_IN_A_BATCH = 1 << 22


class ColumnarFile:
    def __init__(self, scan: pl.LazyFrame, source: str, path: Path) -> None:
        self.scan, self.source = scan, source
        self.names = scan.collect_schema().names()
        check_width(len(self.names), source)
        self.index_names = index_in_file(path)
        self.n_rows: int = scan.select(pl.len()).collect().item()

    def whole(self) -> Rows:
        """Reads some columns at a time, so that a large table is never in memory twice."""
        step = max(1, 4 * CELLS_IN_A_BATCH // max(1, self.n_rows))

        @lru_cache(1)
        def group(start: int) -> list[pl.Series]:
            positions = range(start, min(len(self.names), start + step))
            return self.scan.select(map(pl.nth, positions)).collect().get_columns()

        return Rows(
            self.source,
            self.names,
            self.n_rows,
            lambda at: group(at - at % step)[at % step],
            index_names=self.index_names,
        )

    def batches(self) -> Iterator[Rows]:
        # Polars's own batches read far ahead, where slices hold one row group at most.
        size = CELLS_IN_A_BATCH // max(16, len(self.names))
        starts = range(0, max(1, self.n_rows), size)
        frames = (self.scan.slice(start, size).collect() for start in starts)
        return numbered(
            rows_of(self.names, frame.get_columns(), self.source, index_names=self.index_names)
            for frame in frames
        )

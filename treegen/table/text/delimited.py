"""CSV and its relatives."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from treegen.errors import TableError
from treegen.limits import MAX_ROW_BYTES
from treegen.options.tables import ReadOptions
from treegen.table.raw.column import Positions
from treegen.table.raw.converting import plain_numbers
from treegen.table.raw.rows import Rows
from treegen.table.text import streams
from treegen.table.text.blocks import Block
from treegen.table.text.layout import find_layout
from treegen.table.text.row_filter import RowFilter
from treegen.table.text.streams import TableFile
from treegen.threads import map_ahead

_MOST_SPARE_CELLS = 16


class DelimitedFile:
    def __init__(
        self,
        file: TableFile,
        options: ReadOptions,
        expected: Collection[str],
        find_inputs: Callable[[Rows], Collection[int]] | None,
    ) -> None:
        self.file, self.options = file, options
        self.layout = layout = find_layout(file, options, expected, find_inputs is not None)
        file.notes += layout.notes
        self._no_rows = Rows(
            file.name,
            layout.header,
            n_rows=0,
            cells=lambda _: (),
            has_header=layout.has_header,
            separator=layout.separator,
            is_workbook=file.is_workbook,
            notes=file.notes,
        )
        inputs = find_inputs(self._no_rows) if find_inputs else None
        self._filter = RowFilter(file, layout, options, expected, inputs, self._parsed)

    def batches(self) -> Iterator[Rows]:
        # Small, since several wait to be written and memory may be short.
        return map(self._batch, self._blocks(streams.BLOCK_BYTES // 2))

    def whole(self) -> Rows:
        """Plain numbers are kept as doubles, in a fraction of the memory that their text takes."""
        self.file.is_held_in_memory = True
        parts: list[list[pl.Series]] = [[] for _ in self.layout.header]
        lines = []

        def parse(block: Block) -> tuple[Block, pl.DataFrame, list[pl.Series | None]]:
            frame = self._parse(block)
            return block, frame, [self._numbers(cells) for cells in frame.iter_columns()]

        for block, frame, numbers in map_ahead(parse, self._blocks(streams.BLOCK_BYTES)):
            data, own_lines = self._filter.data_rows(frame, block)
            if data.height < frame.height:
                numbers = [self._numbers(cells) for cells in data.iter_columns()]
            for part, texts, doubles in zip(parts, data.iter_columns(), numbers, strict=False):
                is_text = doubles is None or (part and part[-1].dtype == pl.String)
                part.append(texts if is_text else doubles)  # type: ignore[arg-type]
            lines.append(own_lines)

        def joined(position: int, dtype: type[pl.DataType]) -> pl.Series | None:
            is_uniform = all(cells.dtype == dtype for cells in parts[position])
            return pl.concat(parts[position], rechunk=False) if is_uniform else None

        def texts_of(position: int) -> pl.Series:
            texts = joined(position, pl.String)
            return self._all_texts.to_series(position) if texts is None else texts

        return self._rows(np.concatenate(lines), texts_of, lambda at: joined(at, pl.Float64))

    @cached_property
    def _all_texts(self) -> pl.DataFrame:
        """A second reading, for numbers that turn out to be wanted as text."""
        return pl.concat(self._filter.data_rows(*each)[0] for each in self._parsed())

    def _parsed(self) -> Iterator[tuple[pl.DataFrame, Block]]:
        return ((self._parse(block), block) for block in self._blocks(streams.BLOCK_BYTES))

    def _batch(self, block: Block) -> Rows:
        frame, lines = self._filter.data_rows(self._parse(block), block)
        return self._rows(lines, frame.to_series, lambda at: self._numbers(frame.to_series(at)))

    def _numbers(self, texts: pl.Series) -> pl.Series | None:
        return None if self.options.decimal == "," else plain_numbers(texts)

    def _rows(
        self, lines: Positions, cells: Callable[[int], object], numbers: Callable[[int], object]
    ) -> Rows:
        return replace(self._no_rows, n_rows=len(lines), lines=lines, cells=cells, numbers=numbers)

    def _blocks(self, size: int) -> Iterator[Block]:
        marks = self.layout.separator.encode(), self.file.line_end
        # Each block costs a little per column, so wide tables get larger ones.
        size *= min(1 + len(self.layout.header) // 100, 8)
        line, carried = self.layout.first_line + 1, b""
        for text, is_last in self.file.blocks(size, self.layout.first_line):
            block = Block(carried + text, *marks, line, is_last)
            block = block.with_standard_quotes(self.layout.multiline is not False)
            block, carried = block.split_at_open_row()
            line += block.n_lines
            if carried and is_last:
                raise TableError(
                    f"{self.file.name}: a quote on line {line} is never closed. "
                    'Write a quote inside a cell as "", and quote the whole cell, or give '
                    "--no-multiline to read such a quote as text."
                )
            if len(carried) > MAX_ROW_BYTES:
                raise self.file.too_long("a quoted cell, or an unclosed quote,")
            yield block

    def _parse(self, block: Block) -> pl.DataFrame:
        """With columns to spare if a row is long, since it may be a comment or end in blanks."""
        width = len(self.layout.header)
        try:
            return block.parse(width)
        except pl.exceptions.PolarsError:
            width = min(int(block.cell_counts.max(initial=width)), width + _MOST_SPARE_CELLS)
        try:
            return block.parse(width, truncates=True)
        except pl.exceptions.PolarsError as error:
            reason = str(error).partition("\n")[0][:200]
            raise TableError(f"{self.file.name} cannot be read as CSV: {reason!r}.") from error

"""CSV and its relatives. Polars parses the cells; this decides what it is given."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import starmap

import numpy as np
import polars as pl

from treegen.errors import TableError
from treegen.limits import MAX_ROW_BYTES
from treegen.options.reading import ReadOptions
from treegen.table.raw.codes import Positions
from treegen.table.raw.column import has_large_numbers
from treegen.table.raw.rows import Rows, rows_of
from treegen.table.raw.sharing import map_parts, shared_cache
from treegen.table.text import streams
from treegen.table.text.layout import find_layout
from treegen.table.text.parse_types import ALL_TEXT, ParseTypes, guess_types
from treegen.table.text.quoting import Block
from treegen.table.text.sieve import Sieve
from treegen.table.text.streams import TableFile

_MOST_SPARE_CELLS = 16


class _NotNumbersError(Exception):
    """A column that began as plain numbers does not go on so."""


class DelimitedFile:
    def __init__(self, file: TableFile, options: ReadOptions, expected: Collection[str]) -> None:
        self.file, self.options = file, options
        self.layout = find_layout(file, options, expected)
        file.notes += self.layout.notes
        self.sieve = Sieve(file, self.layout, options, expected)

    def batches(self) -> Iterator[Rows]:
        """The rows, with every cell as text."""
        # Small, and not parsed ahead, since several wait to be written and memory may be short.
        for block in self._blocks(streams.BLOCK_BYTES // 2):
            yield self._rows(*self.sieve.data_rows(self._as_text(block), block))

    def whole(self) -> Rows:
        """All the rows. Parsing numbers at once is much quicker, where it loses nothing."""
        for types in guess_types(self.layout, self.options):
            try:
                rows = self._joined(types)
            except _NotNumbersError:
                continue
            return replace(rows, as_text=shared_cache(lambda: self._joined(ALL_TEXT)))
        return self._joined(ALL_TEXT)

    def _joined(self, types: ParseTypes) -> Rows:
        def parse(block: Block) -> tuple[pl.DataFrame, Block]:
            frame = self._with_numbers(block, types) if types.numbers else self._as_text(block)
            return frame, block

        parsed = map_parts(parse, self._blocks(streams.BLOCK_BYTES))
        frames, lines = zip(*starmap(self.sieve.data_rows, parsed), strict=True)
        return self._rows(pl.concat(frames), np.concatenate(lines))

    def _rows(self, frame: pl.DataFrame, lines: Positions) -> Rows:
        layout = self.layout
        rows = rows_of(frame, self.file.name, header=layout.header, has_header=layout.has_header)
        return replace(rows, lines=lines, separator=layout.separator, notes=self.file.notes)

    def _blocks(self, size: int) -> Iterator[Block]:
        """Runs of whole rows, from the first one on."""
        marks = self.layout.separator.encode(), self.file.line_end
        # Each block costs a little per column, so wide tables get larger ones.
        size *= min(1 + len(self.layout.header) // 100, 8)
        line, carried = self.layout.first_line + 1, b""
        for text, is_last in self.file.blocks(size, self.layout.first_line):
            block = Block(carried + text, *marks, line, is_last).with_standard_quotes()
            if block.ends_inside_quotes and is_last:
                raise TableError(
                    f"{self.file.name}: a quote on line {block.row_lines()[-1]} is never closed. "
                    'Write a quote inside a cell as "", and quote the whole cell.'
                )
            block, carried = block.split_at_open_row()
            if len(carried) > MAX_ROW_BYTES:
                raise self.file.too_long("a quoted cell, or an unclosed quote,")
            line += block.n_lines
            yield block

    def _with_numbers(self, block: Block, types: ParseTypes) -> pl.DataFrame:
        if types.whole and not types.whole.isdisjoint(block.columns_with_leading_zeros()):
            raise _NotNumbersError
        try:
            frame = _read_csv(block, len(self.layout.header), types)
        except pl.exceptions.PolarsError as error:
            raise _NotNumbersError from error
        as_doubles = (at for at in types.whole if types.numbers[at] is pl.Float64)
        if any(has_large_numbers(frame.to_series(at)) for at in as_doubles):
            raise _NotNumbersError
        return frame

    def _as_text(self, block: Block) -> pl.DataFrame:
        """With columns to spare, since a long row may be a remark or end in empty cells."""
        width = len(self.layout.header)
        longest = int(block.cell_counts.max(initial=width))
        try:
            return _read_csv(block, min(longest, width + _MOST_SPARE_CELLS), ALL_TEXT)
        except pl.exceptions.PolarsError as error:
            reason = str(error).partition("\n")[0][:200]
            raise TableError(f"{self.file.name} cannot be read as CSV: {reason!r}.") from error


def _read_csv(block: Block, width: int, types: ParseTypes) -> pl.DataFrame:
    text = pl.String()
    return pl.read_csv(
        block.text,
        has_header=False,
        schema={str(at): types.numbers.get(at, text) for at in range(width)},
        separator=block.separator.decode(),
        eol_char=block.line_end.decode(),
        quote_char='"' if block.has_quotes else None,
        null_values={str(at): word for at, word in types.missing.items()} or None,
        missing_columns="insert",
        extra_columns="raise" if types.numbers else "ignore",
        raise_if_empty=False,
    )

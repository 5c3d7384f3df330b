"""CSV and its relatives. Polars parses the cells; this decides what it is given."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from treegen.display import counted
from treegen.errors import TableError
from treegen.ir.feature import LARGEST_WHOLE_SYMBOL
from treegen.limits import MAX_ROW_BYTES
from treegen.options.reading import ReadOptions
from treegen.table.raw.column import Mask, Positions, quoted
from treegen.table.raw.names import check_width, loosely
from treegen.table.raw.rows import Rows, rows_of
from treegen.table.text import fringes
from treegen.table.text.head import ALL_TEXT, ParseTypes, guess_types, read_head
from treegen.table.text.layout import find_layout
from treegen.table.text.quoting import Block
from treegen.table.text.streams import TableFile

logger = logging.getLogger("treegen")

_MOST_SPARE_CELLS = 16


class _NotNumbersError(Exception):
    """A column that began as plain numbers does not go on so."""


class DelimitedFile:
    def __init__(self, file: TableFile, options: ReadOptions, expected: Collection[str]) -> None:
        self.file, self.options = file, options
        head, self.line_end = read_head(file, options.skip_lines or 0)
        self.layout = find_layout(head, file.name, options, expected)
        check_width(len(self.layout.header), file.name)
        self.notes = file.notes
        self.notes += self.layout.notes
        # With nothing but a model's inputs in the table, ",," is a row whose cells are all missing.
        names = {loosely(name).lstrip("$") for name in self.layout.header}
        self.keeps_empty_rows = len(expected) > 0 and names <= set(map(loosely, expected))
        self._warned: set[str] = set()

    def batches(self) -> Iterator[Rows]:
        """The rows, with every cell as text."""
        for frame, lines in self._frames(ALL_TEXT):
            yield self._rows(frame, lines)

    def whole(self) -> Rows:
        """All the rows. Parsing numbers at once is much quicker, where it loses nothing."""
        for types in guess_types(self.layout, self.options):
            try:
                rows = self._joined(types)
            except _NotNumbersError:
                continue
            return replace(rows, as_text=cache(lambda: self._joined(ALL_TEXT)))
        return self._joined(ALL_TEXT)

    def _joined(self, types: ParseTypes) -> Rows:
        frames, lines = zip(*self._frames(types), strict=True)
        return self._rows(pl.concat(frames), np.concatenate(lines))

    def _rows(self, frame: pl.DataFrame, lines: Positions) -> Rows:
        layout = self.layout
        rows = rows_of(frame, self.file.name, header=layout.header, has_header=layout.has_header)
        return replace(rows, lines=lines, separator=layout.separator, notes=self.notes)

    def _frames(self, types: ParseTypes) -> Iterator[tuple[pl.DataFrame, Positions]]:
        line = self.layout.first_line + 1
        for block, is_last in self._blocks():
            if block.ends_inside_quotes:
                raise TableError(
                    f"{self.file.name}: a quote on line {line + block.line_of_open_quote()} is "
                    'never closed. Write a quote inside a cell as "", and quote the whole cell.'
                )
            frame = self._parse(block, types)
            n_lines = block.count(self.line_end) if block.has_quotes else frame.height
            is_line_per_row = n_lines + (not block.text.endswith(self.line_end)) <= frame.height
            offsets = np.arange(frame.height) if is_line_per_row else block.row_lines()
            lines = line + offsets
            is_data = self._data_rows(frame, block, lines, is_last)
            self._check_widths(frame, block, lines, is_data)
            if not is_line_per_row:
                self._check_line_breaks(frame, lines)
            frame = frame[:, : len(self.layout.header)]
            yield (frame, lines) if is_data.all() else (frame.filter(is_data), lines[is_data])
            line += n_lines

    def _blocks(self) -> Iterator[tuple[Block, bool]]:
        """Runs of whole rows, from the first one on."""
        carried, n_to_skip = b"", self.layout.first_line
        for text, is_last in self.file.blocks(self.line_end, len(self.layout.header)):
            start = 0
            while n_to_skip and start < len(text):
                start = text.find(self.line_end, start) + 1 or len(text)
                n_to_skip -= 1
            text = carried + text[start:]
            block = Block(text, self.layout.separator.encode(), self.line_end)
            block = block.with_standard_quotes()
            carried = b""
            if block.ends_inside_quotes and not is_last:
                block, carried = block.split_at_open_row()
                if len(carried) > MAX_ROW_BYTES:
                    raise self.file.too_long("a quoted cell, or an unclosed quote,")
            yield block, is_last

    def _parse(self, block: Block, types: ParseTypes) -> pl.DataFrame:
        width = len(self.layout.header)
        if not types.numbers and block.text:
            width = min(max(width, int(block.cell_counts.max())), width + _MOST_SPARE_CELLS)
        elif types.whole and not types.whole.isdisjoint(block.columns_with_leading_zeros()):
            raise _NotNumbersError
        schema = {str(at): types.numbers.get(at, pl.String) for at in range(width)}
        try:
            frame = pl.read_csv(
                block.text,
                has_header=False,
                schema=schema,
                separator=self.layout.separator,
                eol_char=self.line_end.decode(),
                quote_char='"' if block.has_quotes else None,
                null_values={str(at): text for at, text in types.missing.items()} or None,
                missing_columns="insert",
                extra_columns="raise" if types.numbers else "ignore",
                raise_if_empty=False,
            )
        except pl.exceptions.PolarsError as error:
            if types.numbers:
                raise _NotNumbersError from error
            reason = str(error).partition("\n")[0][:200]
            raise TableError(f"{self.file.name} cannot be read as CSV: {reason!r}.") from error
        if any(_may_have_been_rounded(frame.to_series(at)) for at in types.whole):
            raise _NotNumbersError
        return frame

    def _data_rows(
        self, frame: pl.DataFrame, block: Block, lines: Positions, is_last: bool
    ) -> Mask:
        layout = self.layout
        is_blank = fringes.blank_rows(frame)
        if is_blank.any() and any(dtype != pl.String for dtype in frame.dtypes):
            raise _NotNumbersError  # "NA,NA" is no blank row, but is now the same as one
        if is_blank.any() and self.keeps_empty_rows and len(layout.header) > 1:
            is_blank &= block.cell_counts == 1
        elif is_blank.any() and self.keeps_empty_rows:
            # In a single column, a blank line is how a missing cell is written.
            is_empty = frame.to_series(0).is_null().to_numpy()
            is_blank &= is_last & np.logical_and.accumulate(is_empty[::-1])[::-1]
        if is_blank.any() and not is_blank[is_blank.argmax() :].all():
            self._note("skipped blank rows", int(lines[is_blank.argmax()]))
        is_remark = fringes.comment_rows(frame, block, layout)
        is_remark |= fringes.repeated_headers(frame, layout)
        if is_remark.any():
            self._note("skipped comments or repeated headers", int(lines[is_remark.argmax()]))
        is_data = ~(is_blank | is_remark)
        if is_last and self.options.footer is not False:
            start = fringes.footer_start(frame, is_data, block, layout)
            if start < frame.height:
                words = next(str(cell) for cell in frame.row(start) if cell is not None)
                self._note(f"skipped a footer (--no-footer), {quoted(words)},", int(lines[start]))
                is_data[start:] = False
        is_first = len(lines) > 0 and lines[0] == layout.first_line + 1
        if is_first and (row := fringes.subtotal_row(frame, is_data, layout)) is not None:
            self._warn(
                lines[row], "is called a total, but is read as a row. Delete it if it is one."
            )
        return is_data

    def _warn(self, line: int, problem: str) -> None:
        if problem not in self._warned:
            self._warned.add(problem)
            logger.warning(f"{self.file.name}: line {line} {problem}")

    def _check_line_breaks(self, frame: pl.DataFrame, lines: Positions) -> None:
        """Two stray quotes, such as ditto marks, make one cell of all the rows between them."""
        n_gaps = len(self.layout.header) - 1
        for cells in frame.select(pl.col(pl.String)) if n_gaps > 1 else ():
            n_breaks = cells.str.count_matches(self.line_end.decode(), literal=True)
            n_separators = cells.str.count_matches(self.layout.separator, literal=True)
            if (rows := ((n_breaks > 1) & (n_separators == n_breaks * n_gaps)).arg_true()).len():
                self._warn(
                    lines[rows[0]],
                    "opens a quote that takes whole rows into one cell. "
                    'If it is a stray quote, write that cell as """".',
                )

    def _note(self, what: str, line: int) -> None:
        if not any(note.startswith(what) for note in self.notes):
            self.notes.append(f"{what} from line {line}")

    def _check_widths(
        self, frame: pl.DataFrame, block: Block, lines: Positions, is_data: Mask
    ) -> None:
        width = len(self.layout.header)
        is_long = is_data & ~fringes.blank_rows(frame[:, width:]) if frame.width > width else None
        if is_long is not None and is_long.any():
            row = int(is_long.argmax())
            raise TableError(
                f"{self.file.name}: line {lines[row]} has {block.cell_counts[row]} cells, but the "
                f"table has {counted(width, 'column')}. Put quotes around any cell that holds "
                f"{self.layout.separator!r}, or see --delimiter and --skip-lines."
            )
        if not frame.to_series(width - 1).has_nulls():
            return
        if not block.has_quotes and block.count(block.separator) == frame.height * (width - 1):
            return
        if (is_short := is_data & (block.cell_counts < width)).any():
            problem = f"has fewer than {width} cells. The last of such a row are read as missing."
            self._warn(lines[is_short.argmax()], problem)


def _may_have_been_rounded(cells: pl.Series) -> bool:
    return cells.dtype == pl.Float64 and bool((cells.abs() > LARGEST_WHOLE_SYMBOL).any())

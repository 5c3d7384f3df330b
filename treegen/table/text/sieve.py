"""Keep the parsed rows that are data, and tell of those that are dropped or look wrong."""

import logging
from collections.abc import Collection

import numpy as np
import polars as pl

from treegen.display import counted
from treegen.errors import TableError
from treegen.options.reading import ReadOptions
from treegen.table.raw.codes import Positions
from treegen.table.raw.column import Mask, quoted
from treegen.table.raw.names import loosely
from treegen.table.text import fringes
from treegen.table.text.layout import Layout
from treegen.table.text.quoting import Block
from treegen.table.text.streams import TableFile

logger = logging.getLogger("treegen")


class Sieve:
    def __init__(
        self, file: TableFile, layout: Layout, options: ReadOptions, expected: Collection[str]
    ) -> None:
        self.file, self.layout, self.options, self.expected = file, layout, options, expected
        self.width = len(layout.header)
        self._warned: set[str] = set()

    def data_rows(self, frame: pl.DataFrame, block: Block) -> tuple[pl.DataFrame, Positions]:
        """The rows of a parsed block that are data, and the lines that they start on."""
        if block.n_lines > len(frame):
            lines = block.row_lines()
            self._check_line_breaks(frame, lines)
        else:
            lines = np.arange(block.first_line, block.first_line + len(frame))
        is_data = self._is_data(frame, block, lines)
        self._check_widths(frame, block, lines, is_data)
        if frame.width > self.width:
            frame = frame[:, : self.width]
        return (frame, lines) if is_data.all() else (frame.filter(is_data), lines[is_data])

    def _is_data(self, frame: pl.DataFrame, block: Block, lines: Positions) -> Mask:
        layout = self.layout
        is_blank = self._is_blank(frame, block)
        if is_blank.any() and not is_blank[is_blank.argmax() :].all():
            self._note("skipped blank rows", int(lines[is_blank.argmax()]))
        is_remark = fringes.comment_rows(frame, block, layout)
        is_remark |= fringes.repeated_headers(frame, layout)
        if is_remark.any():
            self._note("skipped comments or repeated headers", int(lines[is_remark.argmax()]))
        is_data = ~(is_blank | is_remark)
        is_first = block.first_line == layout.first_line + 1
        if block.is_last and self.options.footer is not False:
            start = fringes.footer_start(frame, is_data, block, layout, is_first)
            if start < frame.height:
                words = next(str(cell) for cell in frame.row(start) if cell is not None)
                self._note(f"skipped a footer (--no-footer), {quoted(words)},", int(lines[start]))
                is_data[start:] = False
        if is_first and (row := fringes.subtotal_row(frame, is_data, layout)) is not None:
            self._warn(
                lines[row], "is called a total, but is read as a row. Delete it if it is one."
            )
        return is_data

    def _is_blank(self, frame: pl.DataFrame, block: Block) -> Mask:
        is_blank = fringes.blank_rows(frame)
        if not is_blank.any():
            return is_blank
        if set(frame.dtypes) != {pl.String()}:  # among numbers, "NA,NA" is null throughout too
            rows = np.flatnonzero(is_blank)
            is_blank[rows] = [block.is_blank(row) for row in rows.tolist()]
        names = {loosely(name).lstrip("$") for name in self.layout.header}
        if not names <= set(map(loosely, self.expected)):
            return is_blank
        # With nothing but a model's inputs in the table, ",," is a row whose cells are all missing.
        if self.width > 1:
            is_blank &= block.cell_counts == 1
            return is_blank
        # In a single column, a blank line is how a missing cell is written.
        is_empty = is_blank & frame.to_series(0).is_null().to_numpy()
        return np.logical_and(np.logical_and.accumulate(is_empty[::-1])[::-1], block.is_last)

    def _warn(self, line: int, problem: str) -> None:
        if problem not in self._warned:
            self._warned.add(problem)
            logger.warning(f"{self.file.name}: line {line} {problem}")

    def _check_line_breaks(self, frame: pl.DataFrame, lines: Positions) -> None:
        """Two stray quotes, such as ditto marks, make one cell of all the rows between them."""
        n_gaps = self.width - 1
        for cells in frame.select(pl.col(pl.String)) if n_gaps > 1 else ():
            n_breaks = cells.str.count_matches(self.file.line_end.decode(), literal=True)
            n_separators = cells.str.count_matches(self.layout.separator, literal=True)
            if (rows := ((n_breaks > 1) & (n_separators == n_breaks * n_gaps)).arg_true()).len():
                self._warn(
                    lines[rows[0]],
                    "opens a quote that takes whole rows into one cell. "
                    'If it is a stray quote, write that cell as """".',
                )

    def _note(self, what: str, line: int) -> None:
        if not any(note.startswith(what) for note in self.file.notes):
            self.file.notes.append(f"{what} from line {line}")

    def _check_widths(
        self, frame: pl.DataFrame, block: Block, lines: Positions, is_data: Mask
    ) -> None:
        width = self.width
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
        if frame.width == width and block.count_separators() == frame.height * (width - 1):
            return
        if (is_short := is_data & (block.cell_counts < width)).any():
            problem = f"has fewer than {width} cells. The last of such a row are read as missing."
            self._warn(lines[is_short.argmax()], problem)

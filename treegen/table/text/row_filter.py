"""Keep the parsed rows that are data, and tell of those that are dropped or look wrong."""

import logging
from collections.abc import Collection

import numpy as np
import polars as pl

from treegen.display import counted
from treegen.errors import TableError
from treegen.options.tables import ReadOptions
from treegen.table.raw.column import Mask, Positions, quoted
from treegen.table.raw.names import loosely
from treegen.table.text import non_data
from treegen.table.text.blocks import Block
from treegen.table.text.layout import Layout
from treegen.table.text.streams import TableFile
from treegen.table.text.subtotals import find_subtotals

logger = logging.getLogger("treegen")


class RowFilter:
    def __init__(
        self,
        file: TableFile,
        layout: Layout,
        options: ReadOptions,
        expected: Collection[str],
        inputs: Collection[int] | None,
    ) -> None:
        """When predicting, `inputs` has the positions of the columns that the model reads."""
        self.file, self.layout, self.options = file, layout, options
        self.expected, self.inputs = expected, inputs
        self.width = len(layout.header)
        self._warned: set[str] = set()

    def data_rows(self, frame: pl.DataFrame, block: Block) -> tuple[pl.DataFrame, Positions]:
        """The rows of a parsed block that are data, and the lines that they start on."""
        lines = np.arange(block.first_line, block.first_line + len(frame))
        if block.n_lines > len(frame):
            mark = block.line_end.decode()
            breaks = frame.select(pl.all().str.count_matches(mark, literal=True).fill_null(0))
            lines[1:] += breaks.sum_horizontal().cum_sum().to_numpy()[:-1]
            self._check_line_breaks(frame, breaks, lines)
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
        is_header = non_data.repeated_headers(frame, layout)
        if is_header.any():
            self._note("skipped a repeated header", int(lines[is_header.argmax()]))
        is_data = ~(is_blank | is_header)
        is_first = block.first_line == layout.first_line + 1

        def skip(is_found: Mask, option: str, what: str) -> None:
            is_doubtful = is_found & self._may_be_data(frame, is_blank, option, is_found)
            if is_doubtful.any():
                problem = f"looks like {what}, but is read as a row. --{option} leaves it out."
                self._warn(lines[is_doubtful.argmax()], problem)
            if (is_skipped := is_found & ~is_doubtful).any():
                row = int(is_skipped.argmax())
                words = quoted(next(cell for cell in frame.row(row) if cell is not None))
                self._note(f"skipped {what} (--no-{option})", int(lines[row]), f", {words},")
                is_data[is_skipped] = False

        if self.options.comments is not False:
            skip(is_data & non_data.comment_rows(frame, block, layout), "comments", "a comment")
        if self.options.footer is False:
            return is_data
        subtotals = find_subtotals(frame, is_data, block, layout, is_first)
        if block.is_last:
            start = non_data.footer_start(frame, is_data, block, layout, is_first)
            skip(is_data & (np.arange(frame.height) >= start), "footer", "a footer")
        skip(is_data & subtotals.is_sure, "footer", "a subtotal")
        if (is_kept := subtotals.is_doubtful & is_data).any():
            problem = "is called a total, but is read as a row. Delete it if it is one."
            self._warn(lines[is_kept.argmax()], problem)
        return is_data

    def _may_be_data(self, frame: pl.DataFrame, is_blank: Mask, option: str, found: Mask) -> Mask:
        """Unless told to, `predict` skips only a sure note that has no cell for the model."""
        if self.inputs is None or getattr(self.options, option) or not found.any():
            return np.zeros(frame.height, np.bool_)
        has_no_input = non_data.blank_rows(frame[:, list(self.inputs)]) if self.inputs else True
        return ~(has_no_input & non_data.surely_notes(frame, is_blank))

    def _is_blank(self, frame: pl.DataFrame, block: Block) -> Mask:
        is_blank = non_data.blank_rows(frame)
        if not is_blank.any():
            return is_blank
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

    def _check_line_breaks(
        self, frame: pl.DataFrame, breaks: pl.DataFrame, lines: Positions
    ) -> None:
        """Two stray quotes, such as ditto marks, make one cell of all the rows between them."""
        n_gaps = self.width - 1
        for cells, n_breaks in zip(frame, breaks, strict=True) if n_gaps > 1 else ():
            n_separators = cells.str.count_matches(self.layout.separator, literal=True)
            # An address may have one break and as many commas, but it does not start with one.
            edges = [self.layout.separator, "\n", "\r"]
            is_bare = cells.str.head(1).is_in(edges) | cells.str.tail(1).is_in(edges)
            is_rows = ((n_breaks > 1) | is_bare) & (n_separators == n_breaks * n_gaps)
            if (rows := (is_rows & (n_breaks > 0)).arg_true()).len():
                problem = (
                    "opens a quote that takes whole rows into one cell. "
                    'If it is a stray quote, write that cell as """".'
                )
                if self.inputs is not None:  # those rows would get no prediction
                    raise TableError(f"{self.file.name}: line {lines[rows[0]]} {problem}")
                self._warn(lines[rows[0]], problem)

    def _note(self, what: str, line: int, words: str = "") -> None:
        if not any(note.startswith(what) for note in self.file.notes):
            self.file.notes.append(f"{what}{words} from line {line}")

    def _check_widths(
        self, frame: pl.DataFrame, block: Block, lines: Positions, is_data: Mask
    ) -> None:
        width = self.width
        is_long = is_data & ~non_data.blank_rows(frame[:, width:]) if frame.width > width else None
        if is_long is not None and is_long.any():
            row = int(is_long.argmax())
            raise TableError(
                f"{self.file.name}: line {lines[row]} has {block.cell_counts[row]} cells, but the "
                f"table has {counted(width, 'column')}. Put quotes around any cell that holds "
                f"{self.layout.separator!r}, or see --delimiter and --skip-lines."
            )
        if not frame.to_series(width - 1).has_nulls():
            return
        has_all = block.text.count(block.separator) == frame.height * (width - 1)
        if has_all and frame.width == width and b'"' not in block.text:
            return  # which spares most files the count of each row's cells
        if (is_short := is_data & (block.cell_counts < width)).any():
            problem = f"has fewer than {width} cells. The last of such a row are read as missing."
            self._warn(lines[is_short.argmax()], problem)

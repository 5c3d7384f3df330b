"""Keep the parsed rows that are data, and tell of those that are dropped or look wrong."""

import logging
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from itertools import starmap
from typing import NamedTuple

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
from treegen.table.text.repeats import repeated_headers
from treegen.table.text.stray_quotes import first_with_stray_quotes
from treegen.table.text.streams import TableFile
from treegen.table.text.subtotals import find_subtotals
from treegen.table.text.summaries import Summaries, find_summaries, may_sum_up, word_for_total

logger = logging.getLogger("treegen")


class _Asides(NamedTuple):
    """What a block shows about its rows, without the rest of the table."""

    is_comment: Mask
    is_footer: Mask
    is_subtotal: Mask
    is_called_total: Mask
    """But its numbers do not bear that out."""
    is_term: Mask
    """The rows that a total would add up."""


class RowFilter:
    def __init__(
        self,
        file: TableFile,
        layout: Layout,
        options: ReadOptions,
        expected: Collection[str],
        inputs: Collection[int] | None,
        read_again: Callable[[], Iterable[tuple[pl.DataFrame, Block]]],
    ) -> None:
        """When predicting, `inputs` has the positions of the columns that the model reads."""
        self.file, self.layout, self.options = file, layout, options
        self.expected, self.inputs, self.read_again = expected, inputs, read_again
        self.width = len(layout.header)
        self._warned: set[str] = set()
        self._word_for_total: str | None = None

    def data_rows(self, frame: pl.DataFrame, block: Block) -> tuple[pl.DataFrame, Positions]:
        """The rows of a parsed block that are data, and the lines that they start on."""
        lines = self._lines(frame, block)
        is_data = self._is_data(frame, block, lines)
        self._check_widths(frame, block, lines, is_data)
        if frame.width > self.width:
            frame = frame[:, : self.width]
        return (frame, lines) if is_data.all() else (frame.filter(is_data), lines[is_data])

    def _lines(self, frame: pl.DataFrame, block: Block) -> Positions:
        lines = np.arange(block.first_line, block.first_line + len(frame))
        if block.n_lines > len(frame):
            mark = block.line_end.decode()
            breaks = frame.select(pl.all().str.count_matches(mark, literal=True).fill_null(0))
            lines[1:] += breaks.sum_horizontal().cum_sum().to_numpy()[:-1]
            if self.layout.multiline is None:
                self._check_quotes(frame, lines)
        return lines

    def _is_data(self, frame: pl.DataFrame, block: Block, lines: Positions) -> Mask:
        is_blank = self._is_blank(frame, block, lines)
        is_data = ~(is_blank | self._is_header(frame, lines))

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

        found = self._asides(frame, block, is_data)
        skip(found.is_comment, "comments", "a comment")
        skip(found.is_footer, "footer", "a footer")
        skip(found.is_subtotal, "footer", "a subtotal")
        is_kept = found.is_called_total
        if self.options.footer is not False and self._may_be_summed_up(frame, block, found.is_term):
            first, last, doubtful = (np.isin(lines, each) for each in self._summaries)
            skip(first, "footer", "a first row of totals")
            skip(last, "footer", "a summary of the columns")
            is_kept = (is_kept | doubtful) & ~(first | last)
        if is_kept.any():
            row = is_kept.argmax()
            why = "is called a total" if found.is_called_total[row] else "may sum up the other rows"
            self._warn(lines[row], f"{why}, but is read as a row. Delete it if it is a total.")
        return is_data

    def _is_header(self, frame: pl.DataFrame, lines: Positions) -> Mask:
        is_header, is_likely, is_reordered = repeated_headers(frame, self.layout)
        if is_reordered.any():
            raise TableError(
                f"{self.file.name}: line {lines[is_reordered.argmax()]} repeats the header in "
                "another order. Give the files that were joined the same order of columns."
            )
        if self.inputs is None:
            is_header |= is_likely
        elif is_likely.any():
            problem = "looks like a repeated header, but is read as a row. Delete it if it is one."
            self._warn(lines[is_likely.argmax()], problem)
        if is_header.any():
            self._note("skipped a repeated header", int(lines[is_header.argmax()]))
        return is_header

    def _asides(self, frame: pl.DataFrame, block: Block, is_data: Mask) -> _Asides:
        layout, is_first = self.layout, self.layout.starts_with(block)
        is_comment, is_footer, is_subtotal, is_called = np.zeros((4, frame.height), np.bool_)
        if self.options.comments is not False:
            is_comment = is_data & non_data.comment_rows(frame, block, layout)
        is_term = is_data & ~is_comment
        if self.options.footer is not False:
            if is_first:
                start_rows = frame[np.flatnonzero(is_term)[: non_data.ROWS_TO_SEARCH]]
                self._word_for_total = word_for_total(start_rows, layout.figures)
            is_subtotal, is_called = find_subtotals(
                frame, is_term, block, layout, self._word_for_total
            )
            if block.is_last:
                start = non_data.footer_start(frame, is_term, block, layout, is_first)
                is_footer[start:] = is_term[start:]
        is_subtotal = is_subtotal & ~is_footer
        is_term &= ~(is_footer | is_subtotal)
        return _Asides(is_comment, is_footer, is_subtotal, is_called & is_term, is_term)

    def _may_be_summed_up(self, frame: pl.DataFrame, block: Block, is_term: Mask) -> bool:
        """Judged from the rows near each end, so that an ordinary file is read only once."""
        rows = np.flatnonzero(is_term)
        ends = [rows[: non_data.ROWS_TO_SEARCH][::-1]] * self.layout.starts_with(block)
        ends += [rows[-non_data.ROWS_TO_SEARCH :]] * block.is_last
        return any(may_sum_up(frame[end], self.layout.figures) for end in ends)

    @cached_property
    def _summaries(self) -> Summaries:
        def terms(frame: pl.DataFrame, block: Block) -> tuple[pl.DataFrame, Positions]:
            lines = self._lines(frame, block)
            is_data = ~(non_data.blank_rows(frame) | self._is_header(frame, lines))
            is_term = self._asides(frame, block, is_data).is_term
            return frame[:, : self.width].filter(is_term), lines[is_term]

        return find_summaries(starmap(terms, self.read_again()), self.layout.figures)

    def _may_be_data(self, frame: pl.DataFrame, is_blank: Mask, option: str, found: Mask) -> Mask:
        """Unless told to, `predict` skips only a sure note that has no cell for the model."""
        if self.inputs is None or getattr(self.options, option) or not found.any():
            return np.zeros(frame.height, np.bool_)
        has_no_input = non_data.blank_rows(frame[:, list(self.inputs)]) if self.inputs else True
        return ~(has_no_input & non_data.surely_notes(frame, is_blank))

    def _is_blank(self, frame: pl.DataFrame, block: Block, lines: Positions) -> Mask:
        is_blank = non_data.blank_rows(frame)
        if not is_blank.any():
            return is_blank
        is_last = np.logical_and.accumulate(is_blank[::-1])[::-1] & block.is_last
        names = {loosely(name).lstrip("$") for name in self.layout.header}
        has_only_inputs = names <= set(map(loosely, self.expected))
        if self.width == 1 and (has_only_inputs or self.inputs is not None):
            return self._is_padding(is_last & frame.to_series(0).is_null().to_numpy(), lines)
        if has_only_inputs or (self.inputs is not None and self.options.footer is False):
            # With nothing but a model's inputs in the table, ",," is a row of missing cells.
            is_blank &= block.cell_counts == 1
        is_told = is_blank & ~is_last
        if self.inputs is not None and block.text.rstrip(b"\r\n ").endswith(block.separator):
            is_told |= is_blank & (block.cell_counts > 1)
        if is_told.any():
            has_cells = self.inputs is not None and (block.cell_counts[is_told] > 1).any()
            what = "skipped blank rows" + " (--no-footer)" * bool(has_cells)
            self._note(what, int(lines[is_told.argmax()]))
        return is_blank

    def _is_padding(self, is_last: Mask, lines: Positions) -> Mask:
        """In a single column a blank line is a missing cell, but editors leave one at the end."""
        footer = self.options.footer
        is_skipped = is_last.sum() == 1 if footer is None else footer
        if footer is None and is_last.any():
            problem = (
                "is blank, and is taken for the end of the file. If it is a row with a missing "
                "value, give --no-footer."
                if is_skipped
                else "and those after it are blank, and are read as rows with a missing value. "
                "--footer leaves them out."
            )
            self._warn(lines[is_last.argmax()], problem)
        return is_last & is_skipped

    def _warn(self, line: int, problem: str) -> None:
        if problem not in self._warned:
            self._warned.add(problem)
            logger.warning(f"{self.file.name}: line {line} {problem}")

    def _check_quotes(self, frame: pl.DataFrame, lines: Positions) -> None:
        row = first_with_stray_quotes(frame[:, : self.width], self.layout.separator)
        if row is not None:
            raise TableError(
                f"{self.file.name}: line {lines[row]} opens a quote that takes whole rows into one "
                "cell. Give --no-multiline if it is a stray quote, such as a ditto mark, or "
                "--multiline if the cell is meant to have several lines."
            )

    def _note(self, what: str, line: int, words: str = "") -> None:
        if not any(note.startswith(what) for note in self.file.notes):
            self.file.notes.append(f"{what}{words} from line {line}")

    def _check_widths(
        self, frame: pl.DataFrame, block: Block, lines: Positions, is_data: Mask
    ) -> None:
        width = self.width
        is_long = is_data & ~non_data.blank_rows(frame[:, width:]) if frame.width > width else None
        if is_long is not None and is_long.any():
            row, hint = int(is_long.argmax()), ""
            if self.options.row_names is None and block.cell_counts[row] == width + 1:
                hint = " If each row starts with its name, as R writes it, give --row-names."
            raise TableError(
                f"{self.file.name}: line {lines[row]} has {block.cell_counts[row]} cells, but the "
                f"table has {counted(width, 'column')}. Put quotes around any cell that holds "
                f"{self.layout.separator!r}, or see --delimiter and --skip-lines.{hint}"
            )
        if not frame.to_series(width - 1).has_nulls():
            return
        has_all = block.text.count(block.separator) == frame.height * (width - 1)
        if has_all and frame.width == width and b'"' not in block.text:
            return  # which spares most files the count of each row's cells
        if (is_short := is_data & (block.cell_counts < width)).any():
            problem = f"has fewer than {width} cells. The last of such a row are read as missing."
            self._warn(lines[is_short.argmax()], problem)

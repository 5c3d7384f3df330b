"""Rows of a text table that are not data: blank rows, comments and a footer."""

import re

import numpy as np
import polars as pl

from treegen.table.raw.column import Mask
from treegen.table.raw.missing import ANY_MISSING
from treegen.table.text.blocks import Block
from treegen.table.text.layout import Layout
from treegen.table.text.records import FAILED_CELL, is_figure, is_word

_LONGEST_FOOTER = 30
ROWS_TO_SEARCH = 1000
FEWEST_TERMS = 5
_TOTAL = (
    r"(?i)(?:\w+ )?(?:totals?|sum|summe|gesamt|insgesamt|totale|totaal|(?P<mean>average|mean))"
    r"(?: \w+| \(.*\))?:?"
)
_NOTE = r"(?i)(?:sources?|notes?|generated|exported|created|printed|copyright|©|\*)\W"


def to_mask(flags: pl.Series) -> Mask:
    return flags.fill_null(False).to_numpy()


def blank_rows(frame: pl.DataFrame) -> Mask:
    is_blank = np.ones(frame.height, np.bool_)
    for cells in frame.iter_columns():
        if not len(rows := np.flatnonzero(is_blank)):
            break
        is_blank[rows] = ~to_mask(cells.gather(rows).str.contains(r"\S"))
    return is_blank


def comment_rows(frame: pl.DataFrame, block: Block, layout: Layout) -> Mask:
    """Rows that start with "#", unless they look like data such as the colour #ff0000."""
    first = frame.to_series(0)
    is_comment = np.zeros(frame.height, np.bool_)
    if b"#" not in block.text:
        return is_comment
    rows = np.flatnonzero(to_mask(first.str.starts_with("#")))
    if len(rows):
        marked = frame[rows]
        is_prose = to_mask(marked.to_series(0).str.contains(r"^#+\s"))
        has_words = np.zeros(len(rows), np.bool_)
        for texts in (marked.to_series(at) for at in layout.figure_columns if at < frame.width):
            has_words |= to_mask(~texts.str.contains(r"\d") & ~texts.is_in(ANY_MISSING))
        is_alone = frame.width > 1 and blank_rows(marked[:, 1:])
        n_spare = block.cell_counts[rows] - len(layout.header)
        is_misfit = has_words | is_alone | (n_spare > 0)
        is_cell = to_mask(marked.to_series(0).str.contains(FAILED_CELL)) & (n_spare >= 0)
        is_remark = (0 in layout.figure_columns) | (n_spare < 0) | (is_prose & is_misfit)
        is_comment[rows] = is_remark & ~is_cell
    return is_comment


def cells_of(frame: pl.DataFrame, row: int) -> list[str]:
    return [(cell or "").strip() for cell in frame.row(row)]


@np.errstate(all="ignore")
def footer_start(
    frame: pl.DataFrame, is_data: Mask, block: Block, layout: Layout, is_only: bool
) -> int:
    """The row of the last block where notes or totals start. Its height if there are none."""
    rows = np.flatnonzero(is_data)[-_LONGEST_FOOTER - 1 :].tolist()
    start = frame.height
    for row in reversed(rows[1:]):
        cells = cells_of(frame, row)
        is_set_apart = not is_data[rows[0] : row].all()
        if any(map(is_word, cells)):
            is_note = _is_note(cells, is_set_apart, row, block, layout)
            is_footer = is_note and not shares_a_word(cells, frame.head(row))
            is_footer = is_footer or _is_total(cells, frame, row, len(layout.header))
        else:
            is_footer = _adds_up(cells, frame, row, is_only)
        if not is_footer:
            break
        start = row
    return start


def surely_notes(frame: pl.DataFrame, is_blank: Mask) -> Mask:
    """Rows that start as only a note would, or that follow a blank row near the end."""
    is_marked = frame.to_series(0).str.contains(rf"^(?:#+(?:\s|$)|{_NOTE}|\(\d+ rows?\b)")
    is_near_end = np.arange(len(is_blank))[::-1] <= _LONGEST_FOOTER
    return to_mask(is_marked) | np.logical_or.accumulate(is_blank & is_near_end)


def shares_a_word(cells: list[str], above: pl.DataFrame) -> bool:
    """Whether a cell is a category that its column holds in a full row, as no footer's would be."""
    rows = above.tail(ROWS_TO_SEARCH)
    rows = rows.filter(~blank_rows(rows[:, 1:]))
    return any(
        is_word(cell) and cell in column.str.strip_chars()
        for cell, column in zip(cells, rows.iter_columns(), strict=True)
    )


def _is_note(cells: list[str], is_set_apart: bool, row: int, block: Block, layout: Layout) -> bool:
    """Whether a row at the end is a line of prose. It may have been split at its commas."""
    width, n_filled = len(layout.header), sum(map(bool, cells))
    if width == 1 or not is_word(cells[0]) or re.match(FAILED_CELL, cells[0]):
        return False
    has_figures = any(is_figure(cells[at]) for at in layout.figure_columns if at < len(cells))
    is_sparse = n_filled == 1 or 2 * n_filled <= width
    if has_figures and not (is_sparse or is_set_apart or re.match(_NOTE, cells[0])):
        return False
    is_ragged = bool(block.cell_counts[row] != width)
    if re.match(_NOTE, cells[0]):
        return is_sparse or is_ragged or (bool(layout.figure_columns) and not has_figures)
    if 0 in layout.figure_columns:
        return (is_sparse or is_ragged) and (is_set_apart or not has_figures)
    if is_set_apart and (is_sparse or not has_figures) and (is_ragged or is_sparse):
        return is_ragged or " " in cells[0]
    is_prose = cells[0].count(" ") >= 3
    return not has_figures and is_sparse and (is_prose or (is_ragged and n_filled == 1))


def _is_total(cells: list[str], frame: pl.DataFrame, row: int, width: int) -> bool:
    """Whether a row calls itself a total, as no other does, and has numbers that bear that out."""
    position = next((at for at, cell in enumerate(cells) if cell), 0)
    match = re.fullmatch(_TOTAL, cells[position])
    names = frame.to_series(position)
    if match is None or (names.head(row) == names[row]).any():
        return False
    fits = []
    for column in frame.head(row + 1).iter_columns():
        numbers = rough_numbers(column)
        above = numbers.head(row).drop_nulls().to_numpy()
        if (last := numbers[row]) is not None and len(above):
            # Of a long file only the end is here, so a total may be far above their sum.
            is_past_all = abs(last) >= max(0.9 * abs(above.sum()), np.abs(above).max())
            if last and (is_past_all or np.isclose(last, above.sum(), rtol=1e-3)):
                return True
            fits.append(abs(last - above.mean()) <= above.std() / 10)
    if not fits or shares_a_word(cells, frame.head(row)):
        return False
    is_bare = position == 0 and " " not in cells[0]  # unlike Total Recall or Mean Girls
    return all(fits) or (is_bare and (any(fits) if match["mean"] else not all(cells[:width])))


def _adds_up(cells: list[str], frame: pl.DataFrame, row: int, has_all_rows: bool) -> bool:
    """Whether each number of a row is the sum of its column, as AutoSum leaves it with no name."""
    filled = [at for at, cell in enumerate(cells) if cell not in ANY_MISSING]
    for position in filled:
        numbers = rough_numbers(frame.to_series(position).head(row + 1)).to_numpy()
        above = np.nan_to_num(numbers[:-1])
        if np.count_nonzero(above > 0) < FEWEST_TERMS or above.max() >= numbers[-1]:
            return False
        # Of a long file only the end is here, but no ordinary cell outweighs all of that.
        is_more = not has_all_rows and numbers[-1] > np.abs(above).sum()
        if not is_more and not np.isclose(above.sum(), numbers[-1], rtol=1e-6):
            return False
    return bool(filled)


def rough_numbers(cells: pl.Series) -> pl.Series:
    """The digits of each cell, with a mark as the decimal one unless three digits follow it."""
    numbers = cells.cast(pl.Float64, strict=False)
    if not cells.filter(numbers.is_null()).str.contains(r"\d").any():
        return numbers
    marked = cells.str.replace(r"[.,](\d{1,2}|\d{4,})(\D*)$", "_$1")
    digits = marked.str.replace_all(r"[^-\d_]", "").str.replace("_", ".", literal=True)
    return digits.cast(pl.Float64, strict=False)

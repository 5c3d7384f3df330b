"""Find where a table starts among titles and comments, and whether it starts with names."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise, takewhile, zip_longest

from treegen.table.raw.names import loosely
from treegen.table.text.records import (
    AROUND_A_NAME,
    COLUMNS_TO_JUDGE_BY,
    Record,
    figure_columns,
    is_figure,
    is_word,
    median,
)

_UNIT = re.compile(r"[$€£¥%]|\(.*\)|\[.*\]")
_DATE = re.compile(r"\d[-/]\d")
_MOST_ROWS_ABOVE_HEADER = 50
_ROWS_TO_JUDGE_BY = 30
_RUN_OF_DATA = 8
FEWEST_ROWS_PER_HEADER = 5
_ROWS_PER_SURE_HEADER = 15


@dataclass(frozen=True)
class HeaderSearch:
    records: list[Record]
    """None of them is blank."""
    expected: Collection[str]
    """Names that the header is likely to hold."""

    @cached_property
    def body(self) -> list[Record]:
        return [record for record in self.records if not record.is_remark] or self.records

    @cached_property
    def figures(self) -> list[int]:
        """The columns of numbers or dates, judged well below any titles."""
        return figure_columns(self.body[max(1, len(self.body) // 2) :][:_ROWS_TO_JUDGE_BY])

    def below(self, top: Record) -> list[Record]:
        return [record for record in self.body if record.line > top.line]

    def top(self) -> Record:
        """The header, or the first row if there is none."""
        top = self._with_most_names() or self._past_titles()
        # NumPy and others write the header as a comment, and a name may start with "#".
        above = top
        for record in reversed(self.records[: self.records.index(top)]):
            if not record.is_remark or len(record.cells) != len(top.cells) or self._has_name(above):
                break
            above = record
        is_unsure = not self.figures and not above.cells[0].startswith("# ")
        return above if self._has_name(above) or is_unsure or not self.is_header(top) else top

    def is_header(self, top: Record) -> bool:
        is_named = self._has_name(top) or self._n_names(top) > 1
        # A model has the names 0, 1, ... if it learned from a file that had them for a header.
        places = [str(at) for at in range(max(2, len(top.cells)))]
        is_named |= top.cells == places and all(place in self.expected for place in places)
        return is_named or _reads_as_names(top, _without_copies(top, self.below(top)), self.figures)

    def may_be_a_common_row(self, top: Record) -> bool:
        """Whether a line of words comes again as often as a row of categories would."""
        below = self.below(top)
        n_copies = sum(_is_copy(record, top) for record in below)
        is_common = n_copies > 1 and _ROWS_PER_SURE_HEADER * n_copies > len(below)
        return is_common and not self.figures and not self._has_name(top)

    def count_more_rows(self, below: Sequence[Record], must_be_sure: bool) -> int:
        """How many of the rows under the header belong to it."""
        return len(list(takewhile(partial(self._continues_header, must_be_sure), below)))

    def starts_with_names(self, rows: Sequence[Record]) -> bool:
        """Whether the first row has only words, which its columns never repeat, as in a survey."""
        if len(rows) < _ROWS_TO_JUDGE_BY or any(map(is_figure, rows[0].cells)):
            return False
        n_misfits = 0
        for position, cell in enumerate(rows[0].cells[:COLUMNS_TO_JUDGE_BY]):
            under = [row.cells[position] for row in rows[1:] if row.cells[position:]]
            if is_word(cell) and cell in under:
                return False
            n_misfits += is_word(cell) and 4 * len(set(under)) <= len(under)
        return n_misfits >= (1 if self.figures else 2)

    def _continues_header(self, must_be_sure: bool, record: Record) -> bool:
        """Whether the row under the header gives units, and not a first row with stray words."""
        if record.is_rule:
            return True
        cells = self._figure_cells(record)
        units = [cell.strip() for cell in cells if is_word(cell)]
        is_enough = any(map(_UNIT.fullmatch, units))
        is_enough |= not must_be_sure and len(units) > max(1, len(cells) / 2)
        if not is_enough or any(map(is_figure, cells)):
            return False
        under = {cell for other in self.below(record) for cell in enumerate(other.cells)}
        return not any(cell in under and is_word(cell[1]) for cell in enumerate(record.cells))

    def _has_name(self, record: Record) -> bool:
        # A small number may be the position of a column, in a table without a header.
        names = (cell for cell in map(str.strip, record.cells) if cell in self.expected)
        return any(not name.isdecimal() or len(name) > 3 for name in names)

    @cached_property
    def _wanted(self) -> set[str]:
        return {loosely(name) for name in self.expected if is_word(name)}

    def _n_names(self, record: Record) -> int:
        if len(self._wanted) < 2:  # one name could as well be part of a title, or a category
            return 0
        return len({loosely(cell).lstrip("$!<>?") for cell in record.cells} & self._wanted)

    def _with_most_names(self) -> Record | None:
        best, most = None, 1
        for record in self.body[:_MOST_ROWS_ABOVE_HEADER]:
            if 2 * most > len(self._wanted):
                break
            if (n_names := self._n_names(record)) > most:
                best, most = record, n_names
        return best

    def _past_titles(self) -> Record:
        filled = median(record.n_filled for record in self.body)
        width = median(len(record.cells) for record in self.body)

        def is_full(record: Record) -> bool:
            is_index_header = width == 2 == len(record.cells) and not record.cells[0]
            # A title fills its first cells with words. If this is one, the header outranks it.
            is_row = bool(self.figures) and len(record.cells) == width
            is_row = is_row and bool(record.cells[-1].strip() or is_figure(record.cells[0]))
            return is_index_header or is_row or 2 * record.n_filled > filled

        top = next(filter(is_full, self.body), self.body[0])
        n_like_data = 0
        # The last record has nothing under it, so it could only be a footer.
        for before, record in pairwise([top, *self.below(top)[:-1][:_MOST_ROWS_ABOVE_HEADER]]):
            if self._outranks(record, top, record.line > before.end, width):
                top, n_like_data = record, 0
            elif len(record.cells) == width and (n_like_data := n_like_data + 1) > _RUN_OF_DATA:
                break
        return top

    def _outranks(self, record: Record, top: Record, is_set_apart: bool, width: int) -> bool:
        """Whether `record` is a better header than `top`, which would then be a title."""
        if record.n_filled < top.n_filled or _is_copy(record, top) or self._has_name(top):
            return False
        if not self.figures:
            is_narrow = len(top.cells) < width - (not is_set_apart)
            return is_narrow or (_is_prose(top) and self._has_name(record))
        # Not all need be words: a name can be a year, or empty.
        if sum(map(is_word, self._figure_cells(record))) <= 2 * len(self.figures) / 3:
            return False
        is_title = is_set_apart or (_is_prose(top) and not _is_prose(record))
        return is_title or record.n_filled > top.n_filled or self._has_name(record)

    def _figure_cells(self, record: Record) -> list[str]:
        return [record.cells[at] for at in self.figures if at < len(record.cells)]


def _is_prose(record: Record) -> bool:
    """Whether it may be a sentence that was split at its commas."""
    has_phrase = any(" " in cell.strip() for cell in record.cells)
    return has_phrase and all(cell.startswith(" ") for cell in record.cells[1:])


def _is_copy(record: Record, top: Record) -> bool:
    pairs = zip(record.cells, top.cells, strict=True)
    names = ({loosely(cell.strip(AROUND_A_NAME)) for cell in pair} for pair in pairs)
    return len(record.cells) == len(top.cells) and all(len(each) == 1 for each in names)


def _without_copies(top: Record, below: list[Record]) -> list[Record]:
    """Files that were joined end to end repeat their header, but only now and then."""
    others = [record for record in below if not _is_copy(record, top)]
    is_rare = FEWEST_ROWS_PER_HEADER * (len(below) - len(others)) <= len(below)
    is_category = any(any(map(str.__eq__, top.cells, record.cells)) for record in others)
    is_joined = is_rare and not is_category and len(top.cells) > 1 and others[:1] == below[:1]
    return others if is_joined else below


def _reads_as_names(top: Record, below: Sequence[Record], figures: list[int]) -> bool:
    cells = [cell.strip() for cell in top.cells[:COLUMNS_TO_JUDGE_BY]]
    if not below:
        return any(map(is_word, cells))
    over_figures = [cells[at] for at in figures if at < len(cells)]
    if any(map(is_word, over_figures)) or _counts_up([cell for cell in over_figures if cell]):
        return True
    if _heads_measurements(cells, below, figures) or _numbers_words(cells, below):
        return True
    votes = 0.5 if not any(over_figures) else -0.5
    for position in set(range(len(cells))).difference(figures):
        under = [record.cells[position].strip() for record in below if record.cells[position:]]
        if is_word(cells[position]) and cells[position] in under:
            votes -= 1
        elif is_word(cells[position]) and 0 < 4 * len(set(under)) <= len(under):
            votes += 1  # its few categories repeat, and this is none of them
    return votes > 0


def _heads_measurements(cells: list[str], below: Sequence[Record], figures: list[int]) -> bool:
    """Whether these are dates over plain numbers, or steps such as 400, 410, 420 over fractions."""
    names = [cells[at] for at in figures if at < len(cells)]
    under = [row.cells[at] for row in below[:_RUN_OF_DATA] for at in figures if row.cells[at:]]
    if names and all(map(_DATE.search, names)):
        return not any(map(_DATE.search, under))
    if len(names) < 4 or not all(name.isdecimal() and len(name) < 9 for name in names):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(names)}
    return len(steps) == 1 and 0 not in steps and not any(map(str.isdecimal, under))


def _numbers_words(cells: list[str], below: Sequence[Record]) -> bool:
    """Whether these count the columns, and one of those has words and never a number."""
    names = cells[not cells[0] :]  # the index of a data frame has no name
    counts = ([str(start + at) for at in range(max(2, len(names)))] for start in (0, 1))
    if names not in counts:
        return False
    columns = list(zip_longest(*(record.cells for record in below), fillvalue=""))
    named = columns[len(cells) - len(names) : len(cells)]
    return any(any(map(is_word, under)) and not any(map(is_figure, under)) for under in named)


def _counts_up(cells: list[str]) -> bool:
    """Whether these are names such as years, or the 0, 1, 2 of a data frame without names."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in cells):
        return False
    numbers = list(map(int, cells))
    is_years = 1900 <= numbers[0] <= numbers[-1] <= 2100 and numbers == sorted(set(numbers))
    return is_years or (len(numbers) > 2 and numbers == list(range(len(numbers))))

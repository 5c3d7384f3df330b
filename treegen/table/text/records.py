"""The first lines of a text table as cells, and a rough idea of what each cell is."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from treegen.table.raw.missing import ANY_MISSING
from treegen.table.text.blocks import Block

COLUMNS_TO_JUDGE_BY = 100
# A byte order mark in the middle of a file keeps the quotes after it from being read as such.
AROUND_A_NAME = ' "\ufeff'

# What a spreadsheet shows for an error, in any language, or for a number too wide for its column.
FAILED_CELL = r"^#(?:##+|[A-Z/0¡¿]+[!?]|N/?[ADV])$"

_FIGURE = re.compile(
    r"[-+−(]?\s?(?:[A-Z]{0,3}[$€£¥₹]\s*)?[-+(]?[.,]?\d[-+\d.,:/'’\sTZeE]*[%$€£¥₹)]?(?:[AP]M)?"
)


class Record(NamedTuple):
    line: int
    """Where it starts, counted from 0."""
    end: int
    cells: list[str]
    n_filled: int

    @property
    def is_remark(self) -> bool:
        return self.cells[0].startswith(("#", "//")) and not re.match(FAILED_CELL, self.cells[0])

    @property
    def is_rule(self) -> bool:
        """Whether it is a drawn line, as SQL clients and Markdown put under a header."""
        text = "".join(self.cells)
        return ("---" in text or "===" in text) and not text.strip("-+=:| ")


def split_records(
    lines: list[str], separator: str, first_line: int = 0, multiline: bool = True
) -> list[Record]:
    block = Block("".join(lines).encode(), separator.encode(), b"\n").with_standard_quotes(
        multiline
    )
    reader = csv.reader(io.StringIO(block.text.decode(), newline="\n"), delimiter=separator)
    records, line = [], first_line
    with suppress(csv.Error):  # a very long cell ends the sample
        for cells in reader:
            n_filled = len(list(filter(str.strip, cells)))
            records.append(Record(line, first_line + reader.line_num, cells, n_filled))
            line = first_line + reader.line_num
    return records


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number or a date, in any format."""
    return _FIGURE.fullmatch(cell.strip()) is not None


def is_word(cell: str) -> bool:
    return cell.strip() not in ANY_MISSING and not is_figure(cell)


def figure_columns(records: Sequence[Record]) -> list[int]:
    rows = (record.cells[:COLUMNS_TO_JUDGE_BY] for record in records)
    columns = enumerate(zip_longest(*rows, fillvalue=""))
    return [position for position, cells in columns if _holds_figures(cells)]


def _holds_figures(cells: Sequence[str]) -> bool:
    present = [cell for cell in map(str.strip, cells) if cell not in ANY_MISSING]
    return 4 * len(list(filter(_FIGURE.fullmatch, present))) > 3 * len(present)


def median(counts: Iterable[int]) -> int:
    ordered = sorted(counts)
    return ordered[len(ordered) // 2]

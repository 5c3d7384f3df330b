"""The first lines of a text table as cells, and a rough idea of what each cell is."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from treegen.table.raw.missing import ANY_MISSING
from treegen.table.text.quoting import Block

COLUMNS_TO_JUDGE_BY = 100

# What a spreadsheet shows for an error, in any language, or for a number too wide for its column.
FAILED_CELL = r"^#(?:##+|[A-Z/0¡¿]+[!?]|N/?[ADV])$"

_FIGURE = re.compile(
    r"[-+−(]?\s?(?:[A-Z]{0,3}[$€£¥₹]\s*)?[-+(]?[.,]?\d[-+\d.,:/'’\sTZeE]*[%$€£¥₹)]?(?:[AP]M)?"
)


@dataclass(frozen=True)
class Record:
    line: int
    """Where it starts, counted from 0."""
    end: int
    cells: list[str]

    @cached_property
    def n_filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))

    @property
    def is_remark(self) -> bool:
        return self.cells[0].startswith(("#", "//")) and not re.match(FAILED_CELL, self.cells[0])

    @property
    def is_rule(self) -> bool:
        """Whether it is a drawn line, as SQL clients and Markdown put under a header."""
        text = "".join(self.cells)
        return ("---" in text or "===" in text) and not text.strip("-+=:| ")


def split_records(lines: list[str], separator: str, first_line: int = 0) -> list[Record]:
    marks = separator.encode(), b"\n"
    text = Block("".join(lines).encode(), *marks).with_standard_quotes().text.decode()
    # Only "\n" ends a line here.
    text = re.sub("\r+\n", "\n", text).replace("\r", " ") if "\r" in text else text
    reader = csv.reader(io.StringIO(text, newline="\n"), delimiter=separator)
    records, line = [], first_line
    with suppress(csv.Error):  # a very long cell ends the sample
        for cells in reader:
            records.append(Record(line, first_line + reader.line_num, cells))
            line = first_line + reader.line_num
    return records


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number or a date, in any format."""
    return _FIGURE.fullmatch(cell.strip()) is not None


def is_word(cell: str) -> bool:
    return cell.strip() not in ANY_MISSING and not is_figure(cell)


def figure_columns(records: Sequence[Record]) -> list[int]:
    figures: Counter[int] = Counter()
    for record in records:
        for position, cell in enumerate(record.cells[:COLUMNS_TO_JUDGE_BY]):
            if cell.strip() not in ANY_MISSING:
                figures[position] += 1 if is_figure(cell) else -3
    return sorted(position for position, score in figures.items() if score > 0)


def median(counts: Iterable[int]) -> int:
    ordered = sorted(counts)
    return ordered[len(ordered) // 2]

"""Find a text table's separator and header, from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from treegen.display import counted
from treegen.errors import OptionError, TableError
from treegen.options.reading import ReadOptions
from treegen.table.missing import ANY_MISSING
from treegen.table.names import check_width, loosely
from treegen.table.quoting import Block

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma"}
"""In order of preference, because a comma is the likeliest to be part of a cell."""

_FIGURE = re.compile(
    r"[-+−(]?\s?(?:[A-Z]{0,3}[$€£¥₹]\s*)?[-+(]?[.,]?\d[-+\d.,:/'’\sTZeE]*[%$€£¥₹)]?(?:[AP]M)?"
)
_UNIT = re.compile(r"[$€£¥%]|\(.*\)|\[.*\]")
_MOST_ROWS_ABOVE_HEADER = 50
_ROWS_TO_JUDGE_BY = 30
_COLUMNS_TO_JUDGE_BY = 100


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
        return self.cells[0].startswith(("#", "//")) and self.cells[0] not in ANY_MISSING


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    """One name per column, empty where there is none."""
    has_header: bool
    first_line: int
    """How many lines come before the first row."""
    sample: list[list[str]]
    """The cells of the first rows."""
    figure_columns: list[int]
    """The columns that hold numbers or dates, as far as the sample shows."""
    notes: list[str]


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number or a date, in any format."""
    return _FIGURE.fullmatch(cell.strip()) is not None


def is_word(cell: str) -> bool:
    return cell.strip() not in ANY_MISSING and not is_figure(cell)


def find_layout(head: str, source: str, options: ReadOptions, expected: Collection[str]) -> Layout:
    """`head` has "\\n" as its line end. `expected` has names that the header is likely to hold."""
    skipped, separator = options.skip_lines or 0, _given_separator(options)
    lines = io.StringIO(head, newline="\n").readlines()[skipped:]
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0], re.IGNORECASE)):
        separator, skipped, lines = separator or declared[1], skipped + 1, lines[1:]
    separator = _checked(separator or _likeliest_separator(lines, expected))
    records = _records(lines, separator, skipped)
    check_width(min(len(record.cells) for record in records[-3:]) if records else 0, source)
    records = [record for record in records if record.n_filled]
    if not records:
        raise TableError(f"{source} is empty.")
    body = [record for record in records if not record.is_remark] or records
    figures = _figure_columns(body[len(body) // 2 :][:_ROWS_TO_JUDGE_BY] if body[1:] else [])
    is_told = options.skip_lines is not None
    named = None if options.header is False else _record_with_names(records, expected)
    top = records[0] if is_told else named or _top_record(records, body, figures)
    below = [record for record in body if record.line > top.line]
    has_header = options.header
    if has_header is None:
        has_header = top is named or _has_name(top, expected) or _is_header(top, below, figures)
    notes = []
    if n_above := records.index(top):
        notes.append(f"skipped {counted(n_above, 'line')} above the table (--skip-lines)")
    if not has_header and options.header is None:
        notes.append("found no header, so columns are named 'column 1' and so on (--header)")
    first_line = top.end if has_header else top.line
    if has_header and below and _is_units(below[0], figures):
        notes.append(f"skipped line {below[0].line + 1}, which continues the header")
        first_line = below.pop(0).end
    sample = [record.cells for record in (below if has_header else [top, *below])]
    header = _names(top.cells if has_header else [], sample)
    if options.delimiter is None and sample and 3 * max(map(len, sample)) <= len(header):
        raise TableError(
            f"{source} has {len(header)} names on line {top.line + 1}, but far fewer cells in its "
            f"rows when split at {separator!r}. Give --delimiter."
        )
    return Layout(separator, header, has_header, first_line, sample, figures, notes)


def _given_separator(options: ReadOptions) -> str | None:
    by_name = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "space": " "}
    return by_name.get(options.delimiter or "", options.delimiter)


def _checked(separator: str) -> str:
    if len(separator.encode(errors="replace")) != 1 or separator in '"\r\n':
        raise OptionError(f"--delimiter takes one ASCII character or 'tab', not {separator!r}.")
    return separator


def _records(lines: list[str], separator: str, first_line: int = 0) -> list[Record]:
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


def _likeliest_separator(lines: list[str], expected: Collection[str]) -> str:
    def evenness(separator: str) -> int:
        records = [record for record in _records(lines, separator) if record.cells]
        body = [record for record in records if not record.is_remark] or records
        widths = Counter(len(record.cells) for record in body if len(record.cells) > 1)
        return widths.total() + max(widths.values(), default=0)

    text = "".join(lines)
    present = [separator for separator in SEPARATORS if separator in text] or [","]
    is_one_name = bool(lines) and lines[0].strip().strip('"') in expected
    if is_one_name and "," in text and all(map(is_figure, filter(str.strip, lines[1:]))):
        return ";"  # one column, with decimal commas
    return max(present, key=evenness) if len(present) > 1 else present[0]


def _figure_columns(records: Sequence[Record]) -> list[int]:
    figures: Counter[int] = Counter()
    for record in records:
        for position, cell in enumerate(record.cells[:_COLUMNS_TO_JUDGE_BY]):
            if cell.strip() not in ANY_MISSING:
                figures[position] += 1 if is_figure(cell) else -3
    return sorted(position for position, score in figures.items() if score > 0)


def _record_with_names(records: Sequence[Record], expected: Collection[str]) -> Record | None:
    wanted = {loosely(name) for name in expected if is_word(name)}
    if not wanted:
        return None
    least = min(2, _usual(record.n_filled for record in records))
    best, most = None, 0
    for record in records[:_MOST_ROWS_ABOVE_HEADER]:
        names = {loosely(cell).lstrip("$!<>?") for cell in record.cells} & wanted
        if len(names) > most and record.n_filled >= least and not record.is_remark:
            best, most = record, len(names)
        if most == len(wanted):
            break
    # One name could as well be part of a title.
    return best if most > 1 else None


def _has_name(record: Record, expected: Collection[str]) -> bool:
    # A small number may be the position of a column, in a table without a header.
    cells = [cell.strip() for cell in record.cells]
    return any(cell in expected and not (cell.isdecimal() and len(cell) < 4) for cell in cells)


def _top_record(records: list[Record], body: list[Record], figures: list[int]) -> Record:
    """The header, or the first row if there is none."""
    filled = _usual(record.n_filled for record in body)
    width = _usual(len(record.cells) for record in body)

    def is_full(record: Record) -> bool:
        is_index_header = width == 2 == len(record.cells) and not record.cells[0]
        return is_index_header or 2 * record.n_filled > filled

    top = next(filter(is_full, body), body[0])
    start = body.index(top)
    for before, record in zip(
        body[start:], body[start + 1 :][:_MOST_ROWS_ABOVE_HEADER], strict=False
    ):
        is_set_apart = record.line > before.end
        if record.n_filled < top.n_filled + (not is_set_apart) or record.cells == top.cells:
            continue
        is_title = len(top.cells) < width - 1 or (is_set_apart and len(top.cells) < width)
        if _has_words_in(record, figures) if figures else is_title:
            top = record
    # NumPy and others write the header as a comment, and a name may start with "#".
    above = records[records.index(top) - 1]
    if above.line < top.line and above.is_remark and len(above.cells) == len(top.cells):
        below = body[body.index(top) + 1 :]
        if not _is_header(top, below, figures) or not (figures or above.cells[0][:2] == "# "):
            return above
    return top


def _usual(counts: Iterable[int]) -> int:
    ordered = sorted(counts)
    return ordered[len(ordered) // 2]


def _has_words_in(record: Record, positions: list[int]) -> bool:
    """Whether nearly all these cells are words. A name can be a year, or empty."""
    n_words = sum(is_word(record.cells[at]) for at in positions if at < len(record.cells))
    return n_words > 2 * len(positions) / 3


def _is_units(record: Record, figures: list[int]) -> bool:
    cells = [record.cells[at] for at in figures if at < len(record.cells)]
    units = [cell for cell in cells if is_word(cell)]
    is_marked = any(_UNIT.fullmatch(cell.strip()) for cell in units)
    is_enough = is_marked or len(units) > max(1, len(figures) / 2)
    return is_enough and not any(map(is_figure, cells))


def _is_header(top: Record, below: Sequence[Record], figures: list[int]) -> bool:
    cells = [cell.strip() for cell in top.cells[:_COLUMNS_TO_JUDGE_BY]]
    if not below:
        return any(map(is_word, cells))
    over_figures = [cells[at] for at in figures if at < len(cells)]
    if any(map(is_word, over_figures)) or _counts_up([cell for cell in over_figures if cell]):
        return True
    votes = 0.5 if not any(over_figures) else -0.5
    for position in set(range(len(cells))).difference(figures):
        under = [record.cells[position].strip() for record in below if record.cells[position:]]
        if is_word(cells[position]) and cells[position] in under:
            votes -= 1
        elif is_word(cells[position]) and 0 < 4 * len(set(under)) <= len(under):
            votes += 1  # its few symbols repeat, and this is none of them
    return votes > 0


def _counts_up(cells: list[str]) -> bool:
    """Whether these are names such as years, or the 0, 1, 2 of a data frame without names."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in cells):
        return False
    numbers = list(map(int, cells))
    is_years = 1900 <= numbers[0] <= numbers[-1] <= 2100 and numbers == sorted(set(numbers))
    return is_years or (len(numbers) > 2 and numbers == list(range(len(numbers))))


def _names(header: list[str], sample: list[list[str]]) -> list[str]:
    """One name for each column, leaving out the empty ones that trailing separators make."""
    if header and header[0].startswith("# ") and not header[0].startswith("# of "):
        header = [header[0][2:], *header[1:]]
    if not header:
        header = [""] * _usual(map(len, sample))
    elif sample and _usual(map(len, sample)) == len(header) + 1:
        last = [cells[-1].strip() for cells in sample if len(cells) > len(header)]
        if 2 * sum(map(bool, last)) > len(last):
            header = ["", *header]  # R writes no name, and no separator, for its row names
    width = len(header)
    while width > 1 and not header[width - 1].strip():
        if any(cells[width - 1].strip() for cells in sample if len(cells) >= width):
            break
        width -= 1
    return header[:width]

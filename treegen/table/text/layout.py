"""Find a text table's separator and header, from its first lines."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from treegen.display import counted
from treegen.errors import OptionError, TableError
from treegen.options.tables import ReadOptions
from treegen.table.raw.names import check_width
from treegen.table.raw.rows import check_saved
from treegen.table.text.blocks import Block
from treegen.table.text.headers import HeaderSearch
from treegen.table.text.records import is_figure, median, split_records
from treegen.table.text.row_names import has_row_names
from treegen.table.text.streams import TableFile

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma"}
"""In order of preference, because a comma is the likeliest to be part of a cell."""

_MOST_LINES = 200
_LEAST_LINES = 12
_ENOUGH_BYTES = 100_000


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
    multiline: bool | None
    """Whether a quoted cell may have several lines. None if each such cell must be checked."""
    notes: list[str]

    @property
    def figures(self) -> list[int]:
        """The `figure_columns` that the header reaches."""
        return [at for at in self.figure_columns if at < len(self.header)]

    def starts_with(self, block: Block) -> bool:
        return block.first_line == self.first_line + 1


def find_layout(
    file: TableFile, options: ReadOptions, expected: Collection[str], is_predicting: bool
) -> Layout:
    """`expected` has names that the header is likely to hold."""
    source, skipped, separator = file.name, options.skip_lines or 0, _given_separator(options)
    lines = _first_lines(file, skipped)
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0], re.IGNORECASE)):
        separator, skipped, lines = separator or declared[1], skipped + 1, lines[1:]
    multiline = True if file.is_workbook else options.multiline
    separator = _checked(separator or _likeliest_separator(lines, expected))
    records = split_records(lines, separator, skipped, multiline is not False)
    check_width(min(len(record.cells) for record in records[-3:]) if records else 0, source)
    records = [record for record in records if record.n_filled]
    if not records:
        raise TableError(f"{source} is empty.")
    search = HeaderSearch(records, () if options.header is False else expected)
    top = search.top() if options.skip_lines is None else records[0]
    below = search.below(top)
    has_header = options.header
    if has_header is None:
        has_header = options.header_rows is not None or search.is_header(top)
        is_nameless = bool(expected) and all(re.fullmatch(r"column \d+", x) for x in expected)
        is_doubtful = (
            is_nameless and not options.header_rows and set(expected).isdisjoint(top.cells)
        )
        if has_header and is_predicting and is_doubtful:
            raise TableError(
                f"{source}: line {top.line + 1} looks like a header, but the model learned from a "
                "table without one. Give --header if it is one, or --no-header if it is data."
            )
        if has_header and not options.header_rows and search.may_be_a_common_row(top):
            raise TableError(
                f"{source}: line {top.line + 1} comes again several times. Give --header if it is "
                "the header of files that were joined, or --no-header if it is data."
            )
    notes = []
    if n_above := records.index(top):
        notes.append(f"skipped {counted(n_above, 'line')} above the table (--skip-lines)")
    if not has_header and options.header is None:
        notes.append("found no header, so columns are named 'column 1' and so on (--header)")
    first_line = top.end if has_header else top.line
    if has_header:
        n_more = search.count_more_rows(below, is_predicting)
        n_more = n_more if options.header_rows is None else options.header_rows - 1
        first_line, below = [top, *below][: n_more + 1][-1].end, below[n_more:]
    if file.is_workbook:
        # Such a cell could pass for a name or a unit.
        check_saved(
            source, (x for r in records if top.line <= r.line < first_line for x in r.cells)
        )
    if has_header and first_line > top.end and options.header_rows is None:
        notes.append(f"skipped more of the header, up to line {first_line} (--header-rows)")
    is_open = has_header and options.header_rows is None and not is_predicting
    if is_open and search.starts_with_names(below):
        raise TableError(
            f"{source}: line {below[0].line + 1} is unlike the rows under it, as a second row of "
            "names would be. Give --header-rows 2 if it is one, or --header-rows 1 if it is data."
        )
    sample = [record.cells for record in (below if has_header else [top, *below])]
    names = top.cells if has_header else []
    row_names = options.row_names
    if names and row_names is None and not file.is_workbook:
        row_names = has_row_names(top, below, lambda row: lines[row.line - skipped], source)
        notes += ["took the first cell of each row for its name (--no-row-names)"] * row_names
    if names and row_names and median([len(names), *map(len, sample)]) > len(names):
        names = ["", *names]
    header = _names(names, sample)
    if separator == " " and len(set(map(len, sample))) > 1 and "  " in lines[-1]:
        raise TableError(f"{source} is aligned with runs of spaces. Save it with commas or tabs.")
    if options.delimiter is None and sample and 3 * max(map(len, sample)) <= len(header):
        raise TableError(
            f"{source} has {len(header)} names on line {top.line + 1}, but far fewer cells in its "
            f"rows when split at {separator!r}. Give --delimiter."
        )
    return Layout(
        separator, header, has_header, first_line, sample, search.figures, multiline, notes
    )


def _first_lines(file: TableFile, n_skipped: int) -> list[str]:
    """Enough to judge by. Each ends in LF, and has no other line break."""
    lines, n_bytes, n_counted = [], 0, 0
    for line in file.lines(n_skipped):
        lines.append(line.decode().rstrip("\r\n").replace("\r", " ").replace("\n", " ") + "\n")
        n_bytes += len(line)
        is_large = n_bytes > _ENOUGH_BYTES
        n_counted += is_large or not line.startswith(b"#")
        if n_counted >= (_LEAST_LINES if is_large else _MOST_LINES):
            break
    return lines


def _given_separator(options: ReadOptions) -> str | None:
    by_name = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "space": " "}
    return by_name.get(options.delimiter or "", options.delimiter)


def _checked(separator: str) -> str:
    if len(separator.encode(errors="replace")) != 1 or separator in '"\r\n':
        raise OptionError(f"--delimiter takes one ASCII character or 'tab', not {separator!r}.")
    return separator


def _likeliest_separator(lines: list[str], expected: Collection[str]) -> str:
    def evenness(separator: str) -> int:
        records = [record for record in split_records(lines, separator) if record.cells]
        body = [record for record in records if not record.is_remark] or records
        widths = Counter(len(record.cells) for record in body if len(record.cells) > 1)
        return widths.total() + max(widths.values(), default=0)

    text = "".join(lines)
    present = [separator for separator in SEPARATORS if separator in text] or [","]
    is_one_name = bool(lines) and lines[0].strip().strip('"') in expected
    if is_one_name and "," in text and all(map(is_figure, filter(str.strip, lines[1:]))):
        return ";"  # one column, with decimal commas
    return max(present, key=evenness) if len(present) > 1 else present[0]


def _names(header: list[str], sample: list[list[str]]) -> list[str]:
    """One name for each column, leaving out the empty ones that trailing separators make."""
    header = header or [""] * median(map(len, sample))
    width = len(header)
    while width > 1 and not header[width - 1].strip():
        if any(cells[width - 1].strip() for cells in sample if len(cells) >= width):
            break
        width -= 1
    return header[:width]

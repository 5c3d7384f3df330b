"""The first lines of a text table, and what they suggest about how to parse the rest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from treegen.errors import TableError
from treegen.ir.feature import USUAL_MISSING
from treegen.limits import MAX_ROW_BYTES
from treegen.options.reading import ReadOptions
from treegen.table.text.layout import Layout
from treegen.table.text.records import is_figure
from treegen.table.text.streams import TableFile

_MOST_LINES = 200
_LEAST_LINES = 12
_ENOUGH_BYTES = 100_000

_WHOLE_NUMBER = r"-?(?:0|[1-9][0-9]{0,14})"
_WHOLE_NUMBERS = re.compile(rf"(?:{_WHOLE_NUMBER}\n)*")
_NUMBERS = re.compile(rf"(?:{_WHOLE_NUMBER}(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?\n)*")
# Where a comma is the decimal mark, 1.234 is over a thousand.
_GROUPED_NUMBERS = re.compile(r"(?:-?(?:\d+|[1-9]\d{0,2}\.\d{3})\n)*")


@dataclass(frozen=True)
class ParseTypes:
    """The columns that Polars is to parse as numbers, by position."""

    numbers: dict[int, type[pl.DataType]]
    missing: dict[int, str]
    """Polars takes one spelling for each, besides the empty cell."""
    whole: frozenset[int] = frozenset()
    """Those that begin as whole numbers, and so may turn out to be codes."""


ALL_TEXT = ParseTypes({}, {})


def read_head(file: TableFile, n_skipped: int) -> tuple[str, bytes]:
    """The first lines, ending in "\\n", and the byte that ends them in the file."""
    head = bytearray()
    line_end, end, n_lines = b"", 0, -n_skipped
    for piece in file.pieces():
        if not head:
            _refuse_binary(piece[:1000], file.name)
        searched = len(head)
        head += piece
        line_end = line_end or _line_end(piece)
        while line_end and (found := head.find(line_end, max(end, searched))) >= 0:
            is_counted = n_lines < 0 or end > _ENOUGH_BYTES or not head.startswith(b"#", end)
            end, n_lines = found + 1, n_lines + is_counted
            if n_lines >= (_LEAST_LINES if end > _ENOUGH_BYTES else _MOST_LINES):
                return _decoded(head[:end], line_end), line_end
        if len(head) - end > MAX_ROW_BYTES:
            raise file.too_long("a line")
    return _decoded(head, line_end), line_end or b"\n"


def guess_types(layout: Layout, options: ReadOptions) -> Iterator[ParseTypes]:
    """Ways to parse the columns that begin as plain numbers, the quickest first."""
    sample = [cells for cells in layout.sample if len(cells) == len(layout.header)]
    if options.decimal == "," or len(sample) < len(layout.sample) / 2:
        return
    numbers: dict[int, type[pl.DataType]] = {}
    missing = {}
    for position, cells in enumerate(zip(*sample, strict=True)):
        distinct = set(cells) - {""}
        spellings = distinct.intersection(USUAL_MISSING)
        text = "\n".join(distinct - spellings) + "\n"
        if len(spellings) > 1:
            continue
        if _WHOLE_NUMBERS.fullmatch(text):
            numbers[position] = pl.Int64
        elif _NUMBERS.fullmatch(text) and not _GROUPED_NUMBERS.fullmatch(text):
            numbers[position] = pl.Float64
        if spellings and position in numbers:
            missing[position] = min(spellings)
    if not numbers:
        return
    whole = frozenset(position for position in numbers if numbers[position] == pl.Int64)
    yield ParseTypes(numbers, missing, whole)
    # Fractions and missing cells may only start further down.
    missing = dict.fromkeys(numbers, min(missing.values(), default="NA")) | missing
    has_dots = layout.separator == "," and not any(
        "," in cell for cells in sample for cell in cells if is_figure(cell)
    )
    yield ParseTypes(dict.fromkeys(numbers, pl.Float64) if has_dots else numbers, missing, whole)


def _refuse_binary(start: bytes, source: str) -> None:
    if start.count(b"\0") > len(start) / 8:
        raise TableError(
            f"{source} is not a table that treegen can read. If it is UTF-16 without a byte "
            "order mark, give --encoding utf-16-le."
        )


def _line_end(text: bytes) -> bytes:
    """Empty if `text` has none."""
    if b"\r" not in text:
        return b"\n" * (b"\n" in text)
    if b"\n" not in text:
        return b"\r"
    unquoted = re.sub(b'"[^"]*"|\r+\n', lambda match: b"\n" * (match[0][0] == 13), text[:20_000])
    return b"\r" if unquoted.count(b"\r") > unquoted.count(b"\n") else b"\n"


def _decoded(head: bytearray, line_end: bytes) -> str:
    if line_end == b"\r":
        head = head.translate(bytes.maketrans(b"\r\n", b"\n\r"))
    return head.decode(errors="replace")

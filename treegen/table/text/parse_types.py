"""Which columns Polars may parse as numbers, going by the first rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from treegen.ir.feature import USUAL_MISSING
from treegen.options.reading import ReadOptions
from treegen.table.text.layout import Layout
from treegen.table.text.records import is_figure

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
        if len(spellings) > 1 or distinct == spellings:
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
        is_figure(cell) for cells in sample for cell in cells if "," in cell
    )
    yield ParseTypes(dict.fromkeys(numbers, pl.Float64) if has_dots else numbers, missing, whole)

"""What an xlsx sheet says that its parser does not pass on: its size, formulas and merged cells."""

import re
import zipfile
from contextlib import suppress
from functools import reduce
from io import BytesIO
from typing import NamedTuple
from xml.etree import ElementTree

import polars as pl

from treegen.table.raw.names import check_sparsity
from treegen.table.text.streams import check_growth

_TAG = r"(?:\w+:)?"
_FILLED_CELL = rf"<{_TAG}c\s[^>]*[^/]>"
_FORMULA_CELL = (
    rf"<{_TAG}c(?:\s[^>]*[^/])?>\s*<{_TAG}f\b(?:[^>]*/>|[^>]*>[^<]*</{_TAG}f>)"
    rf"\s*(?:<{_TAG}(?:v|is)\b[^>]*>[^<]*)?"
)
_MERGE = rf"<{_TAG}mergeCell\s[^>]*>"
_RANGE = re.compile(r"([A-Z]{1,3})([1-9]\d{0,6}):([A-Z]{1,3})([1-9]\d{0,6})")


class Merge(NamedTuple):
    """A merged range, such as A2:A4, with its rows and columns counted from 0."""

    name: str
    rows: range
    columns: range


class SheetXml:
    """It is empty for another format, or for a workbook so damaged that the parser will say so."""

    def __init__(self, content: bytes, source: str, name: str) -> None:
        self.source, self.name = source, name
        self._xml, self._is_uncalculated = pl.Series([""]), False
        if not content.startswith(b"PK"):
            return
        with (
            suppress(KeyError, ElementTree.ParseError),
            zipfile.ZipFile(BytesIO(content)) as archive,
        ):
            check_growth(len(content), sum(each.file_size for each in archive.infolist()), source)
            book, links = (
                ElementTree.fromstring(archive.read(part))
                for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
            )
            targets = {link.get("Id"): link.get("Target", "") for link in links}
            sheet = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}[name]
            link = {key.rpartition("}")[2]: value for key, value in sheet.items()}["id"]
            xml = archive.read("xl/" + targets[link].removeprefix("/xl/"))
            self._xml = pl.Series([xml.decode(errors="replace")])
            self._is_uncalculated = any(
                each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr")
            )
        self._check_size()

    def unsaved_formulas(self) -> list[tuple[str, int, int]]:
        """The name, row and column of each formula that a program wrote but could not work out."""
        cells = self._all(_FORMULA_CELL)
        cells = cells.filter(~cells.str.contains(rf"<{_TAG}is\b"))
        found = pl.DataFrame(
            {
                "value": cells.str.extract(rf"<{_TAG}v\b[^>]*>([^<]*)$"),
                "is_text": cells.str.contains(r"^[^>]*\bt=.str\b"),  # which may well be empty
                "letters": cells.str.extract(r"^[^>]*\br=.([A-Z]+)\d").fill_null(""),
                "row": cells.str.extract(r"^[^>]*\br=.[A-Z]+(\d+)").cast(pl.Int64).fill_null(0),
            }
        )
        value = pl.col("value")
        is_unsaved = value.is_null() | ((value == "") & ~pl.col("is_text"))
        # XlsxWriter saves 0, and asks whatever opens the workbook to calculate it.
        is_zero = value.fill_null("").is_in(["", "0"])
        is_stand_in = is_zero.all() | (is_zero.all() & (pl.len() > 1)).over("letters")
        places = found.filter(is_unsaved | (is_stand_in & self._is_uncalculated))["letters", "row"]
        return [(f"{at}{row or ''}", row - 1, _number(at) - 1) for at, row in places.rows()]

    def merges(self) -> list[Merge]:
        return [
            Merge(
                found[0],
                range(int(found[2]) - 1, int(found[4])),
                range(_number(found[1]) - 1, _number(found[3])),
            )
            for found in filter(None, map(_RANGE.search, self._all(_MERGE)))
        ]

    def _check_size(self) -> None:
        """The parser makes room for every cell up to the farthest, so measure the sheet first."""
        # A cell with only a style closes itself, and takes no room.
        cells = self._all(_FILLED_CELL)
        rows = cells.str.extract(r"\br=.[A-Z]+(\d+)").cast(pl.Int64).drop_nulls().to_numpy()
        letters = cells.str.extract(r"\br=.([A-Z]+)").drop_nulls().unique().to_list()
        if letters:
            last = max(letters, key=lambda each: (len(each), each))
            advice = f"Delete what lies beyond the table, in column {last} or row {rows.max()}."
            check_sparsity(
                int(rows.max()), _number(last), len(rows), f"Sheet {self.name!r}", advice
            )

    def _all(self, pattern: str) -> pl.Series:
        found: pl.Series = self._xml.str.extract_all(pattern)[0]
        return found


def _number(letters: str) -> int:
    return reduce(lambda total, letter: 26 * total + ord(letter) - 64, letters, 0)

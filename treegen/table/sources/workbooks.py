"""Spreadsheets. A sheet becomes CSV, since it has the same titles, footers and stray cells."""

import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from treegen.errors import TableError, import_extra, suggest
from treegen.files import reporting_failure
from treegen.table.raw.names import check_width, listed
from treegen.table.raw.rows import UNSAVED, unsaved_formula
from treegen.table.sources.merged_cells import with_merges_filled
from treegen.table.sources.sheet_xml import SheetXml
from treegen.table.text.streams import TableFile


@contextmanager
def sheet_as_text(file: TableFile, sheet: str | None) -> Iterator[TableFile]:
    """A CSV file whose lines are the sheet's rows."""
    fastexcel = import_extra("fastexcel", "excel", "Reading a workbook")
    try:
        with file.unpacked() as path:
            content = path.read_bytes()
        workbook = fastexcel.read_excel(content)

        def load(name: str, dtype: str) -> Any:
            xml_of(name)  # which refuses a sheet that is too large
            return workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

        xml_of = lru_cache(1)(partial(SheetXml, content, file.name))
        name = _choose(workbook.sheet_names, load, sheet, file.name)
        frame = _cells(partial(load, name), xml_of(name), file.name)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        reason = str(error).partition("\n")[0]
        raise TableError(f"{file.name} is not a workbook that can be read: {reason}") from error
    others = [other for other in workbook.sheet_names if other != name]
    notes = (
        [f"took sheet {name!r} and not {listed(others)} (--sheet)"]
        if others and sheet is None
        else []
    )
    with tempfile.TemporaryDirectory(prefix="treegen-") as folder:
        path = Path(folder, "sheet.csv")
        with reporting_failure("write", path):
            frame.write_csv(path, include_header=False)
        yield TableFile(path, file.name, "utf-8", notes, is_workbook=True)


def _choose(names: list[str], load: Callable[..., Any], sheet: str | None, source: str) -> str:
    if sheet is None:
        tables = (name for name in names if names[1:] and _holds_table(load(name, "string")))
        return next(tables, names[0])
    if sheet not in names and sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    if sheet not in names:
        raise TableError(f"{source} has no sheet {sheet!r}. {suggest(sheet, names)}")
    return sheet


def _holds_table(sheet: Any) -> bool:
    """A cover sheet has only a few lines of text."""
    return bool(sheet.visible == "visible" and sheet.width > 1 and sheet.total_height > 1)


def _cells(load: Callable[[str], Any], xml: SheetXml, source: str) -> pl.DataFrame:
    sheet, merges, unsaved = load("string"), xml.merges(), xml.unsaved_formulas()
    check_width(sheet.width, source)
    if not sheet.width:
        return pl.DataFrame()
    first_column = sheet.selected_columns[0].absolute_index if merges or unsaved else 0
    loaded = [pl.DataFrame(sheet)]
    del sheet  # which holds many times the memory of its frame
    loaded += [pl.DataFrame(load(dtype)) for dtype in ("float", "boolean")]
    columns = [_exact_text(*versions) for versions in zip(*loaded, strict=True)]
    # Such a cell is an error only once its column is read.
    marks: dict[int, dict[int, str]] = {}
    for name, row, column in unsaved:
        if not (0 <= row < len(columns[0]) and 0 <= column - first_column < len(columns)):
            raise unsaved_formula(source, name or "a cell")
        marks.setdefault(column - first_column, {})[row] = UNSAVED + name
    for at, own in marks.items():
        columns[at] = columns[at].scatter(list(own), list(own.values()))
    return with_merges_filled(pl.DataFrame(columns), merges, first_column, source)


def _exact_text(texts: pl.Series, numbers: pl.Series, truths: pl.Series) -> pl.Series:
    """One column, from three ways of loading it. Only cells that are not text have a truth."""
    rounded = texts.cast(pl.Float64, strict=False)
    is_number = (truths.is_not_null() & rounded.is_not_null()).fill_null(False)
    # As text, numbers come rounded to nine places.
    exact = numbers.cast(pl.String).zip_with(is_number & rounded.ne_missing(numbers), texts)
    # Unlike the text 1.234, the number cannot be over a thousand, and another zero shows that.
    exact = exact.str.replace(r"^-?[1-9]\d{0,2}\.\d{3}$", "${0}0").zip_with(is_number, exact)
    # A time comes on the day before Excel's first, and a date comes with a midnight.
    dated = exact.str.replace(r"^1899-12-3[01] (\d\d:)|^(\d{4}-\d\d-\d\d) 00:00:00$", "$1$2")
    return dated.alias(texts.name)

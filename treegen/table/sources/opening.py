"""Tell what kind of table a source is, and open it. Each kind's reader is imported when needed."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any, Protocol

import polars as pl

from treegen.errors import OptionError, TableError, UnavailableError
from treegen.options.reading import ReadOptions
from treegen.table.raw.rows import Rows
from treegen.table.text.delimited import DelimitedFile
from treegen.table.text.streams import TableFile, table_file


class Table(Protocol):
    def whole(self) -> Rows: ...

    def batches(self) -> Iterator[Rows]:
        """At least one batch, if only an empty one. Each call starts from the first row."""


@contextmanager
def open_table(source: Any, options: ReadOptions, expected: Collection[str]) -> Iterator[Table]:
    """`expected` has names that the header is likely to hold, which helps to find it."""
    if _first_reader() != os.getpid():
        raise UnavailableError(
            "This process was forked from one that had read a table, so Polars would hang here. "
            "Start workers with multiprocessing.get_context('spawn'), or with joblib."
        )
    try:
        if not isinstance(source, str | os.PathLike):
            _refuse(options, "query", "sheet")
            from treegen.table.sources.frames import memory_rows

            yield memory_rows(source)
        elif isinstance(source, str) and _is_url(source):
            _refuse(options, "sheet")
            from treegen.table.sources.queries import Query

            yield Query(source, options.query)
        else:
            _refuse(options, "query")
            with table_file(os.fspath(source), options.encoding) as file:
                yield from _open_file(file, options, expected)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0][:300]
        raise TableError(
            f"The table is damaged, or of a kind that cannot be read: {reason}"
        ) from error


@cache
def _first_reader() -> int:
    """The process that has Polars' threads. A fork copies this, but not them."""
    return os.getpid()


def _is_url(source: str) -> bool:
    if ":" not in source:
        return False
    from treegen.databases import is_url

    return is_url(source)


def _refuse(options: ReadOptions, *names: str) -> None:
    needs = {"query": "a database URL", "sheet": "a workbook"}
    for name in names:
        if getattr(options, name) is not None:
            raise OptionError(f"--{name} applies only where the table is {needs[name]}.")


def _open_file(file: TableFile, options: ReadOptions, expected: Collection[str]) -> Iterator[Table]:
    start = file.start(4096)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from treegen.table.sources.workbooks import sheet_as_text

        with sheet_as_text(file, options.sheet) as text:
            yield DelimitedFile(text, replace(options, delimiter=","), expected)
        return
    _refuse(options, "sheet")
    if start.startswith(b"SQLite format 3\0"):
        raise TableError(f"{file.name} is a database. Give it as sqlite:///PATH, with --query.")
    if start.startswith((b"PAR1\x15", b"PAR1\x00", b"ARROW1\0")):
        from treegen.table.sources.columnar import ColumnarFile

        with file.unpacked() as path:
            scan = pl.scan_parquet if start.startswith(b"PAR1") else pl.scan_ipc
            yield ColumnarFile(scan(path, glob=False), file.name)
    else:
        yield _open_text(file, options, expected)


def _open_text(file: TableFile, options: ReadOptions, expected: Collection[str]) -> Table:
    start = next(file.pieces())
    if match := re.match(rb'\s*(\[\s*)?\{\s*("(?:[^"\\]|\\.)*"\s*:|\})', start):
        from treegen.table.sources.json_lines import JsonLinesFile

        return JsonLinesFile(file, is_array=match[1] is not None)
    if 8 * start[:1000].count(0) > len(start[:1000]):
        raise TableError(
            f"{file.name} is not a table that treegen can read. If it is UTF-16 without a byte "
            "order mark, give --encoding utf-16-le."
        )
    return DelimitedFile(file, options, expected)

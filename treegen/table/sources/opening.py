"""Tell what kind of table a source is, and open it. Each kind's reader is imported when needed."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol

from treegen.errors import OptionError, TableError
from treegen.files import unreadable_format
from treegen.options.tables import ReadOptions
from treegen.table.raw.rows import Rows
from treegen.table.sources.forks import require_polars
from treegen.table.sources.frames import memory_rows
from treegen.table.text.lookalikes import lookalike
from treegen.table.text.streams import TableFile, table_file

FindInputs = Callable[[Rows], Collection[int]]


class Table(Protocol):
    def whole(self) -> Rows: ...

    def batches(self) -> Iterator[Rows]:
        """At least one batch, if only an empty one. Each call starts from the first row."""


@contextmanager
def open_table(
    source: Any,
    options: ReadOptions,
    expected: Collection[str],
    find_inputs: FindInputs | None = None,
) -> Iterator[Table]:
    """`expected` has names that the header is likely to hold, which helps to find it.

    When predicting, `find_inputs` gives the positions of the columns that the model reads.
    """
    if not isinstance(source, str | os.PathLike):
        _refuse(options, "query", "sheet")
        yield memory_rows(source)
    elif isinstance(source, str) and re.match(r"[a-z][\w+]+://", source, re.IGNORECASE):
        from treegen.databases import engine_of
        from treegen.table.sources.records import Query

        engine_of(source)
        _refuse(options, "sheet")
        yield Query(source, options.query)
    else:
        _refuse(options, "query")
        failures = require_polars().exceptions
        try:
            with table_file(os.fspath(source), options.encoding) as file:
                yield from _open_file(file, options, expected, find_inputs)
        except (failures.PolarsError, failures.PanicException) as error:
            reason = str(error).partition("\n")[0][:300]
            raise TableError(
                f"The table is damaged, or of a kind that cannot be read: {reason}"
            ) from error


def _refuse(options: ReadOptions, *names: str) -> None:
    needs = {"query": "a database URL", "sheet": "a workbook"}
    for name in names:
        if getattr(options, name) is not None:
            raise OptionError(f"--{name} applies only where the table is {needs[name]}.")


def _open_file(
    file: TableFile, options: ReadOptions, expected: Collection[str], find_inputs: FindInputs | None
) -> Iterator[Table]:
    import polars as pl

    from treegen.table.text.delimited import DelimitedFile

    start = file.start(65_536)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from treegen.table.sources.workbooks import sheet_as_text

        with sheet_as_text(file, options.sheet) as text:
            yield DelimitedFile(text, replace(options, delimiter=","), expected, find_inputs)
        return
    _refuse(options, "sheet")
    if start.startswith(b"SQLite format 3\0"):
        raise TableError(f"{file.name} is a database. Give it as sqlite:///PATH, with --query.")
    if start.startswith((b"PAR1\x15", b"PAR1\x00", b"ARROW1\0")):
        from treegen.table.sources.columnar import ColumnarFile

        with file.unpacked() as path:
            scan = pl.scan_parquet if start.startswith(b"PAR1") else pl.scan_ipc
            yield ColumnarFile(scan(path, glob=False), file.name, path)
        return
    _refuse_format(file, start)
    _refuse_format(file, text_start := next(file.pieces()))
    if match := re.match(rb'\s*(\[\s*)?\{\s*("(?:[^"\\]|\\.)*"\s*:|\})', text_start):
        from treegen.table.sources.records import JsonFile

        yield JsonFile(file, is_array=match[1] is not None)
    elif 8 * len(re.findall(rb"[\0-\x08]", text_start[:1000])) > len(text_start[:1000]):
        raise TableError(
            f"{file.name} is not a table that treegen can read. If it is UTF-16 without a byte "
            "order mark, give --encoding utf-16-le."
        )
    elif options.delimiter is None and (name := lookalike(text_start.decode(errors="replace"))):
        raise TableError(
            f"{file.name} is {name}, and not a table. Save it as CSV, Parquet, xlsx or JSON Lines "
            "of objects. If it is a table after all, give its --delimiter."
        )
    else:
        yield DelimitedFile(file, options, expected, find_inputs)


def _refuse_format(file: TableFile, start: bytes) -> None:
    if name := unreadable_format(start):
        raise TableError(
            f"{file.name} is {name}, which treegen does not read. A table is CSV, Parquet, "
            "JSON Lines or xlsx."
        )

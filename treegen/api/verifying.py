"""Check that generated code predicts what its model does."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from treegen import emit
from treegen.api.assumptions import checked, has_gaps, open_question
from treegen.api.sources import SOURCE_OPTIONS, Source, Table, open_source, refuse_reading
from treegen.emit.job import Job
from treegen.errors import FileError
from treegen.files import StrPath, decode, read_bytes
from treegen.options import CompileOptions, ReadOptions, sort_options
from treegen.table import RawRows, read_raw
from treegen.table.text.streams import table_file
from treegen.verifier.check import check, readable
from treegen.verifier.library import table_for
from treegen.verifier.report import Report


def verify(
    source: Source,
    target: str | None = None,
    *,
    data: Table | None = None,
    url: str | None = None,
    code: StrPath | None = None,
    **options: Any,
) -> Report:
    """Run the code for `source`, or the file `code`, and compare it with the interpreter.

    The rows are made ones, plus `data` or else the table that was learned from. The report is true
    if nothing differs. `target` is by default what the ending of `code` says, or else Python.
    Other keywords are the options of `treegen compile`.
    """
    target = target or emit.target_for(code)
    if isinstance(data, str | os.PathLike) and (data == "-" or Path(data).is_fifo()):
        # A pipe can be read only once, and the rows are needed twice.
        with table_file(os.fspath(data), None) as file:
            return verify(source, target, data=file.path, url=url, code=code, **options)
    compiling, *_ = sort_options({"target": target, **options}, CompileOptions, *SOURCE_OPTIONS)
    emit.check_options(compiling)
    if url is not None and target == "sql":
        from treegen.verifier.runners.sql import with_dialect_of

        compiling = with_dialect_of(url, compiling)
    deployed = None if code is None else _read_code(code, compiling.target)
    # Example rows may name a model's columns, so they count only if they did for that code.
    is_example = deployed is None or "--data" in readable(deployed)
    model, dataset = open_source(source, options | {"data": data if is_example else None}, True)
    model.require_classes(compiling.proba)
    reading, given = ReadOptions.among(options), None
    if data is not None:
        given = read_raw(data, model, reading)
        checked(model, given.matrix, data)
    elif dataset is not None:
        given = RawRows(dataset.raw_columns, dataset.matrix())
    else:
        refuse_reading(options, "there is no --data")
    report = check(
        Job(model, compiling, model.source_name),
        emit.generate_file(model, compiling, model.source_name) if deployed is None else deployed,
        given=given,
        table=None if model.library is None else table_for(model, model.library, data),
        url=url,
        library=model.library,
    )
    is_settled = given is not None and has_gaps(model, given.matrix)
    if not is_settled and (question := open_question(model)):
        report = replace(report, notes=(*report.notes, question))
    return report


def _read_code(path: StrPath, target: str) -> str | bytes:
    if target == "excel":
        return read_bytes(path)
    try:
        return decode(read_bytes(path))
    except UnicodeDecodeError:
        raise FileError(f"{os.fspath(path)} is not text, as generated code is.") from None

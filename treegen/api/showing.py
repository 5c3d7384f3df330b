"""Say what a model is, and how it does on new rows."""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from treegen.api.assumptions import checked
from treegen.api.profiles import without_notes
from treegen.api.sources import Source, Table, decided, is_table, refuse, unchecked_model
from treegen.display import counted, shown
from treegen.errors import OptionError, TableError
from treegen.files import StrPath, replacing, reporting_failure, standard_stream
from treegen.ir import Floats, Model
from treegen.options import DecisionOptions, ImportOptions, LearnOptions, ReadOptions, sort_options
from treegen.showing.summary import Summary, summarise
from treegen.table import Dataset, read_batches, read_labelled
from treegen.table.raw.column import Column, as_text
from treegen.table.raw.missing import ANY_MISSING
from treegen.table.raw.names import NameIndex

logger = logging.getLogger("treegen")

Format = Literal["text", "json", "html"]

_FORMATS: dict[str, Format] = {".html": "html", ".htm": "html", ".json": "json"}


def show(
    model: Source,
    data: Table = None,
    *,
    output: StrPath | None = None,
    label: str | None = None,
    weight: str | None = None,
    jobs: int | None = None,
    **options: Any,
) -> Summary:
    """Describe a model. With `data`, add drift, and the model's figures if the rows have labels.

    The result is a dict that prints as the report. `output` also writes it to a file: as a page
    with plots if that ends in .html, as JSON if in .json, and otherwise as text.
    """
    reading, importing, deciding = sort_options(
        options, ReadOptions, ImportOptions, DecisionOptions
    )
    jobs, chosen = LearnOptions(jobs=jobs).jobs, format_for(output)
    if is_table(model):
        raise OptionError("show takes a model, and this is a table. Learn one with treegen train.")
    if data is None:
        refuse(reading, "is for reading a table, but there is no --data")
        if label is not None or weight is not None:
            raise OptionError("--label and --weight name columns of --data. Give that too.")
    with _readable_twice(data) as table:
        # The rows may settle an import, but are not its profile: they would never seem to drift.
        opened = decided(unchecked_model(model, replace(importing, data=table), reading), deciding)
        matrix = labelled = None
        if table is not None:
            matrix, labelled = _read(table, opened, reading, label, weight)
    summary = summarise(opened, matrix, labelled, jobs)
    if drifted := summary.get("drifted"):
        names = ", ".join(map(shown, drifted[:10])) + ", ..." * (len(drifted) > 10)
        logger.warning(f"Drift in {counted(len(drifted), 'input')}: {names}.")
    elif data is not None and summary.drift is None:
        logger.warning("Drift is not measured, since the model has no record of its rows.")
    if output is not None:
        with replacing(output) as stream:
            stream.write(formatted(summary, chosen).encode())
    return summary


def format_for(output: StrPath | None, as_json: bool = False) -> Format:
    ending = Path(output or "").suffix.lower()
    if ending in (".pdf", ".svg", ".png", ".docx", ".xlsx", ".csv"):
        raise OptionError(f"show cannot write {ending}. End -o in .html, .json or .txt.")
    if as_json and _FORMATS.get(ending) == "html":
        raise OptionError(f"--json does not go with an -o file that ends in {ending}.")
    return "json" if as_json else _FORMATS.get(ending, "text")


def formatted(summary: Summary, chosen: Format) -> str:
    if chosen == "html":
        return summary.to_html()
    return f"{json.dumps(summary, indent=2) if chosen == 'json' else summary}\n"


def _read(
    table: Table, model: Model, reading: ReadOptions, label: str | None, weight: str | None
) -> tuple[Floats, Dataset | None]:
    """All the rows, and those that have a label if there are any."""
    matrices, has_labels = [], label is not None
    for part in read_batches(table, model, reading):
        matrices.append(part.matrix)
        position = NameIndex(part.rows.names).find(model.label)
        if not has_labels and position is not None:
            has_labels = _has_values(part.rows.column(position), model)
    if not sum(map(len, matrices)):
        raise TableError("--data has no rows.")
    if weight is not None and not has_labels:
        raise OptionError("--weight is for rows with labels. Name their column with --label.")
    with without_notes():
        labelled = read_labelled(table, model, reading, label, weight) if has_labels else None
    return checked(model, np.concatenate(matrices), table), labelled


def _has_values(labels: Column, model: Model) -> bool:
    """New rows often have a column for the label, which is blank until the outcome is known."""
    blanks = ANY_MISSING - set(map(str, model.classes))
    return any(as_text(cell).strip() not in blanks for cell in labels.values.tolist())


@contextmanager
def _readable_twice(table: Table) -> Iterator[Table]:
    """A pipe gives its rows only once, so they are kept in a file."""
    is_path = isinstance(table, str | os.PathLike)
    if not is_path or not (table == "-" or Path(table).is_fifo()):
        yield table
        return
    with tempfile.TemporaryDirectory(prefix="treegen-") as folder:
        copy = Path(folder, "data")
        with reporting_failure("read", "--data"), copy.open("wb") as kept:
            if table == "-":
                shutil.copyfileobj(standard_stream("stdin"), kept)
            else:
                with open(table, "rb") as pipe:
                    shutil.copyfileobj(pipe, kept)
        yield copy

"""Type rows into a generated workbook, and have LibreOffice calculate it."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from treegen.emit.excel import input_columns
from treegen.emit.excel.inputs import EPOCH_SERIAL, holds_numbers, largest_percentages
from treegen.emit.excel.sheet import LARGEST, SMALLEST, as_cell
from treegen.ir import Feature, Kind, Label, Model
from treegen.ir.cells import is_finite_number, read_cell
from treegen.table.raw.column import as_text
from treegen.verifier.runners import CodeError, Results, Trial
from treegen.verifier.runners.process import execute, find_program, folder_with
from treegen.verifier.runners.workbooks import Cell, Workbook
from treegen.verifier.samples import Sample, Spelling

_DIGITS = 14
"""LibreOffice takes numbers for equal that differ only in the 15th digit, and prints only 15."""

_MOST_CELLS_IN_A_FILE = 1_000_000
_AS_CSV = "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,false,false"
_DAY = 86_400


def run(trial: Trial) -> Iterator[tuple[Sample, Results]]:
    office = find_program("soffice", "Calculating a workbook in LibreOffice")
    job, book = trial.job, Workbook(trial.workbook)
    model, names = job.original, [feature.name for feature in input_columns(job)]
    largest = largest_percentages(job.model)
    typed = [_typed(model, sample, names, largest) for sample in trial.samples]
    columns = {
        at: [cell for _, cells in typed for cell in cells[name]]
        for at, name in enumerate(names)
        if name in typed[0][1]
    }
    n_rows = sum(sample.n_rows for sample, _ in typed)
    size = max(_MOST_CELLS_IN_A_FILE // (len(columns) + len(book.formulas)), 1)
    counts = {first: min(size, n_rows - first) for first in range(0, n_rows, size)}
    if not counts:
        return
    outputs = slice(len(names), len(names) + 1 + len(model.classes) * job.options.proba)
    with folder_with({}) as folder:
        for first, count in counts.items():
            part = {at: cells[first : first + count] for at, cells in columns.items()}
            (folder / f"{first}.xlsx").write_bytes(book.filled(part, count))
        # A profile of its own keeps it apart from any LibreOffice that is open.
        command = [office, f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
        command += ["--convert-to", _AS_CSV, *(f"{first}.xlsx" for first in counts)]
        execute(command, folder, "LibreOffice did not calculate it")
        found = [x for at, n in counts.items() for x in _read(folder / f"{at}.csv", n, outputs)]
    rows, classes = iter(found), {_spelled(label): label for label in model.classes}
    for sample, _ in typed:
        own = list(islice(rows, sample.n_rows))
        read = partial(_label, classes) if classes else _number
        shares = [list(map(_number, row[1:])) for row in own] if job.options.proba else None
        rounding = 10.0**-_DIGITS * model.largest_score
        if own:
            yield sample, Results([read(row[0]) for row in own], shares, rounding=rounding)


def _typed(
    model: Model, sample: Sample, names: Sequence[str], largest: dict[str, int]
) -> tuple[Sample, dict[str, list[Cell]]]:
    """The sample as a sheet can hold it, and its cells. A row needs one that is not blank."""
    matrix, shown, cells = sample.matrix.copy(), {}, {}
    is_kept = np.ones(sample.n_rows, np.bool_)
    for index in model.used_inputs:
        feature, encoded = model.inputs[index], matrix[:, index]
        given = sample.cells[feature.name]
        if feature.kind is Kind.NUMBER and sample.spelling is not Spelling.GIVEN:
            cuts = {*model.thresholds_of(index).tolist()}
            cuts |= {*(feature.missing_range or ())[1:]}
            encoded[:] = list(map(cache(partial(_typeable, cuts)), encoded.tolist()))
            if feature.name in largest:
                encoded[np.abs(encoded) > 100 * largest[feature.name]] = np.nan
        own = cells[feature.name] = list(map(partial(_cell, feature), given, encoded.tolist()))
        encoded[[cell is None for cell in own]] = np.nan
        shown[feature.name] = given if feature.kind.is_temporal else own
        is_kept &= [not isinstance(cell, str) or "\0" not in cell for cell in own]
    if names:
        # Empty text is not blank, yet is missing to every formula.
        first = cells.setdefault(
            next((x for x in names if x in cells), names[0]), [None] * sample.n_rows
        )
        for row, values in enumerate(zip(*cells.values(), strict=True)):
            if all(value is None for value in values):
                first[row] = ""
    kept = np.flatnonzero(is_kept).tolist()
    cells = {name: [column[row] for row in kept] for name, column in cells.items()}
    return replace(sample, cells=shown, matrix=matrix).part(is_kept), cells


def _typeable(cuts: set[float], x: float) -> float:
    """A number near `x` of few enough digits, on the same side of the threshold that it probes."""
    if math.isnan(x) or abs(x) >= LARGEST:
        return min(max(x, -LARGEST), LARGEST)
    is_above = x not in cuts and math.nextafter(x, -math.inf) in cuts
    if abs(x) < SMALLEST:
        return math.copysign(SMALLEST, x) if x and is_above == (x > 0) else 0.0
    context = Context(_DIGITS, ROUND_CEILING if is_above else ROUND_FLOOR)
    return float(context.plus(Decimal(repr(x))))


def _cell(feature: Feature, given: Any, encoded: float) -> Cell:
    """What a spreadsheet would make of the cell, if it were pasted."""
    if given is None or given != given:
        return None
    if not holds_numbers(feature):
        if isinstance(given, bool):
            return given
        if type(given) is int and abs(given) < 10**9:
            return given
        return text if (text := as_text(given)).strip(feature.padding) else None
    if math.isnan(encoded):
        is_spelled = isinstance(given, str) and given.strip() in feature.missing
        return _missing_cell(given.strip()) if is_spelled else None
    if feature.is_categorical:
        try:
            return min(max(float(given), -LARGEST), LARGEST)
        except ValueError:
            code = read_cell(feature, given)
            return float(feature.categories[int(code)]) if code >= 0 else LARGEST
    if feature.number_format.is_percentage and math.isfinite(encoded):
        return float(Decimal(repr(encoded)).scaleb(-2))
    if feature.kind is Kind.NUMBER:
        return min(max(encoded, -LARGEST), LARGEST)
    days = encoded if feature.kind is Kind.DATE else encoded / _DAY
    return days + EPOCH_SERIAL * (feature.kind is not Kind.TIME)


def _missing_cell(text: str) -> Cell:
    return float(text) if is_finite_number(text) else text or None


def _read(path: Path, n_rows: int, outputs: slice) -> list[list[str]]:
    if not path.exists():
        raise CodeError("LibreOffice could not open it.")
    with path.open(encoding="utf-8", errors="replace", newline="") as stream:
        rows = islice(csv.reader(stream), 1, n_rows + 1)
        return [row[outputs] or [""] for row in rows]


def _number(text: str) -> float:
    """NaN for an error, such as #VALUE!."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def _spelled(label: Label) -> str | float:
    """What is left of a class once LibreOffice has printed it."""
    cell = as_cell(label)
    if isinstance(cell, str):
        return re.sub(r"\r\n?", "\n", cell)
    return float(f"{cell:.{_DIGITS}g}") if isinstance(cell, float) else float(cell)


def _label(classes: dict[str | float, Label], text: str) -> object:
    number = {"TRUE": 1.0, "FALSE": 0.0}.get(text, _number(text))
    found = (classes[key] for key in (_spelled(text), number, _spelled(number)) if key in classes)
    return next(found, text)

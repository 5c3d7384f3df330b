"""One whole verification, from making the rows to the report."""

import importlib
import importlib.util
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from treegen.display import counted
from treegen.emit.header import option_lines
from treegen.emit.job import Job
from treegen.errors import ModelError, OptionError
from treegen.importers import Library
from treegen.ir import Model
from treegen.table import RawRows
from treegen.verifier import runners
from treegen.verifier.compare import Mismatch, batch_mismatches, mismatches
from treegen.verifier.library import Comparison
from treegen.verifier.probes import make_probes
from treegen.verifier.report import MOST_DIFFERENCES_KEPT, Difference, Report
from treegen.verifier.runners import CodeError, Trial
from treegen.verifier.runners.workbooks import texts_in
from treegen.verifier.samples import Sample, Spelling, make_samples

# Cells become Python objects, and then one file. Node cannot read a text past 512 MB.
CELLS_PER_RUN = 5_000_000
_HOW_GIVEN = {
    "c": "with text as it stands, and numbers and dates as treegen read them",
    "excel": "with text as it stands, and numbers and dates as treegen read them",
    "sql": "loaded into a table",
}

Runner = Callable[[Trial], Iterable[Any]]


def check(
    job: Job,
    code: str | bytes,
    *,
    given: RawRows | None = None,
    table: Any = None,
    url: str | None = None,
    library: Library | None = None,
) -> Report:
    """Run `code` on the `given` rows and on made ones. Compare an import with its library too.

    `table` is the given rows as the user passed them, if the library takes them so.
    """
    model, target = job.original, job.options.target
    runner = f"{runners.__name__}.{target}"
    if importlib.util.find_spec(runner) is None:
        raise OptionError(f"--target {target} cannot be run, so there is nothing to verify.")
    if url is not None and target != "sql":
        raise OptionError("--url applies only to --target sql.")

    trial = Trial(readable(code), job, (), url, code if isinstance(code, bytes) else b"")
    probes = make_probes(model)
    run, found = importlib.import_module(runner).run, _Findings()
    comparison = None if library is None else Comparison(model, library)
    for rows in _in_runs(model, len(probes.matrix)):
        samples = make_samples(model, probes.matrix[rows])
        _run(run, replace(trial, samples=samples), found)
        if comparison is not None:
            found.add_library(samples[0], comparison.mismatches(samples[0].matrix), comparison)
    notes = [] if comparison is None else [comparison.note("made by treegen")]
    if given is not None and len(given.matrix):
        notes += _check_given(run, trial, given, table, library, found)
    elif not trial.notes:
        notes.append("All rows were made by treegen. --data checks your own too.")
    notes += dict.fromkeys(trial.notes)
    notes += _note_on_origin(job, trial.code) if found.is_code_wrong else []
    if not probes.has_every_threshold:
        notes.insert(0, "The model is large, so only a sample of its thresholds was probed.")
    return Report(
        target=target,
        n_rows=found.n_rows,
        n_differences=found.n_differences,
        differences=tuple(found.differences),
        n_covered_leaves=probes.n_covered_leaves,
        n_reachable_leaves=probes.n_reachable_leaves,
        failure=found.failure,
        notes=tuple(notes),
    )


def readable(code: str | bytes) -> str:
    """The code, or the texts in a workbook, among which is its opening comment."""
    return code if isinstance(code, str) else texts_in(code)


def _in_runs(model: Model, n_rows: int) -> list[slice]:
    size = max(CELLS_PER_RUN // (len(model.used_inputs) + model.n_scores), 1)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def _check_given(
    run: Runner,
    trial: Trial,
    given: RawRows,
    table: Any,
    library: Library | None,
    found: "_Findings",
) -> list[str]:
    """Run the code and the library on the user's own cells, and say what that showed."""
    model, n_rows, n_before = trial.job.original, len(given.matrix), found.n_differences
    used = [model.features[index] for index in model.used_inputs]
    whole = Sample(
        Spelling.GIVEN, {name: given.columns[name].cells() for name in used}, given.matrix
    )
    has_failed = found.failure is not None
    for rows in _in_runs(model, n_rows):
        part = Sample(
            Spelling.GIVEN, {name: whole.cells[name][rows] for name in used}, whole.matrix[rows]
        )
        _run(run, replace(trial, samples=[part]), found)
    how = _HOW_GIVEN.get(trial.job.options.target, "with their cells as they stand")
    if found.failure is not None:
        notes = [] if has_failed else ["It failed on your rows, and ran on those made by treegen."]
    else:
        verdict = "differs on some of" if found.n_differences > n_before else "agrees on"
        notes = [f"The code {verdict} your {counted(n_rows, 'row')}, {how}."]
    if library is None:
        return notes
    comparison, how = Comparison(model, library), "as you passed them"
    if hasattr(table, "columns"):  # LightGBM itself would go by position
        how += ", with columns matched by name"
    try:
        wrong = None if table is None else comparison.mismatches(given.matrix, table)
    except ModelError as refusal:
        notes, wrong = [*notes, f"On your table as you passed it, {refusal}"], None
    if wrong is None:
        how = "converted to the types that it was fitted on"
        wrong = comparison.mismatches(given.matrix, columns=given.columns)
    found.add_library(whole, wrong, comparison)
    return notes + [comparison.note(f"of yours, {how}")] * comparison.is_installed


@dataclass
class _Findings:
    n_rows: int = 0
    n_differences: int = 0
    differences: list[Difference] = field(default_factory=list)
    failure: str | None = None
    is_code_wrong: bool = False

    def add(self, sample: Sample, found: Iterable[Mismatch], **sides: str) -> None:
        rows = set()
        for row, output, expected, got in found:
            if row not in rows and len(self.differences) < MOST_DIFFERENCES_KEPT:
                cells = {name: column[row] for name, column in sample.cells.items()}
                self.differences.append(Difference(cells, output, expected, got, **sides))
            rows.add(row)
        self.n_differences += len(rows)

    def add_library(self, sample: Sample, found: list[Mismatch], comparison: Comparison) -> None:
        self.add(sample, found, expected_by=comparison.library.name, got_by="treegen")


def _run(run: Runner, trial: Trial, found: _Findings) -> None:
    n_before = found.n_differences
    try:
        for sample, results in run(trial) if found.failure is None else ():
            found.n_rows += sample.n_rows
            found.add(sample, mismatches(trial.job, sample, results))
    except CodeError as error:
        found.failure = str(error)
    found.is_code_wrong |= found.failure is not None or found.n_differences > n_before
    first = trial.samples[0]
    found.add(first, batch_mismatches(trial.job.original, first.matrix), got_by="treegen.predict")


def _note_on_origin(job: Job, code: str) -> list[str]:
    """A note if the code's opening comment shows that it was made from something else."""
    model, named = job.original, re.search(r"by treegen from model (\w+)\.", code)
    if named is None:
        return []
    if named[1] != model.fingerprint:
        return [
            f"The file was generated from model {named[1]}, but this is {model.fingerprint}. "
            "Give verify the options in its opening comment."
        ]
    if all(f"{line}\n" in code.replace("\r", "") for line in option_lines(model, job.options)):
        return []
    return ["The file's opening comment lists other options. Give verify the same ones."]

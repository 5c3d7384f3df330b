"""One whole verification, from making the rows to the report."""

import importlib
import importlib.util
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from treegen.emit.header import option_lines
from treegen.emit.job import Job
from treegen.errors import OptionError
from treegen.importers import Library
from treegen.ir import Floats
from treegen.verifier import runners
from treegen.verifier.compare import Mismatch, batch_mismatches, mismatches
from treegen.verifier.library import Comparison
from treegen.verifier.probes import make_probes
from treegen.verifier.report import MOST_DIFFERENCES_KEPT, Difference, Report
from treegen.verifier.runners import CodeError, Trial
from treegen.verifier.samples import Sample, make_samples

# Cells become Python objects, and then one file. Node cannot read a text past 512 MB.
_CELLS_PER_RUN = 5_000_000


def check(
    job: Job,
    code: str,
    *,
    given: Floats | None = None,
    url: str | None = None,
    library: Library | None = None,
) -> Report:
    """Run `code` on the `given` rows and on made ones. An imported model also meets its library."""
    model, target = job.original, job.options.target
    runner = f"{runners.__name__}.{target}"
    if importlib.util.find_spec(runner) is None:
        raise OptionError(f"--target {target} cannot be run, so there is nothing to verify.")
    if url is not None and target != "sql":
        raise OptionError("--url applies only to --target sql.")

    probes = make_probes(model)
    matrix = probes.matrix if given is None else np.concatenate([given, probes.matrix])
    found, comparison = _Findings(), None if library is None else Comparison(model, library)
    n_runs = 1 + len(matrix) * (len(model.used_inputs) + model.n_scores) // _CELLS_PER_RUN
    for rows in np.array_split(matrix, min(n_runs, len(matrix))):
        samples = make_samples(model, rows)
        if found.failure is None:
            _run(importlib.import_module(runner).run, Trial(code, job, samples, url), found)
        found.add(samples[0], batch_mismatches(model, rows), got_by="treegen.predict")
        if comparison is not None:
            sides = {"expected_by": comparison.library.name, "got_by": "treegen"}
            found.add(samples[0], comparison.mismatches(rows), **sides)

    notes = _other_origin(job, code) if found.is_code_wrong else []
    if not probes.has_every_threshold:
        notes.insert(0, "The model is large, so only a sample of its thresholds was probed.")
    if comparison is not None:
        notes.append(comparison.note())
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


def _run(run: Callable[[Trial], Iterable[Any]], trial: Trial, found: _Findings) -> None:
    n_before = found.n_differences
    try:
        for sample, results in run(trial):
            found.n_rows += sample.n_rows
            found.add(sample, mismatches(trial.job, sample, results))
    except CodeError as error:
        found.failure = str(error)
    found.is_code_wrong |= found.failure is not None or found.n_differences > n_before


def _other_origin(job: Job, code: str) -> list[str]:
    """A note if the code's opening comment shows that it was made from something else."""
    model, named = job.original, re.search(r"by treegen from model (\w+)\.", code)
    if named is None:
        return []
    if named[1] != model.fingerprint:
        return [f"The file was generated from model {named[1]}, but this is {model.fingerprint}."]
    if all(f"{line}\n" in code.replace("\r", "") for line in option_lines(model, job.options)):
        return []
    return ["The file's opening comment lists other options. Give verify the same ones."]

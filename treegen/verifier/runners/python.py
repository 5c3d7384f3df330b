"""Run generated Python in a subprocess that sees only the standard library."""

import json
import math
import pickle
import sys
from collections.abc import Iterator
from typing import Any

from treegen.emit.templates import render
from treegen.ir import Kind, Model
from treegen.verifier.runners import Results, Trial
from treegen.verifier.runners.answers import is_clean, keyed_cells, results_of
from treegen.verifier.runners.process import execute, folder_with
from treegen.verifier.samples import Sample

_OLDEST_PICKLE_PROTOCOL = 4


def run(trial: Trial, python: str = sys.executable) -> Iterator[tuple[Sample, Results]]:
    model, options = trial.job.original, trial.job.options
    batches = [(s.n_rows, keyed_cells(model, s), _clean_values(model, s)) for s in trial.samples]
    files: dict[str, str | bytes] = {
        "model.py": trial.code,
        "driver.py": render("python/driver.py.jinja", options=options),
        "rows.pickle": pickle.dumps((model.classes, batches), _OLDEST_PICKLE_PROTOCOL),
    }
    with folder_with(files) as folder:
        execute([python, "-I", "-S", "-B", "driver.py"], folder, "It did not run")
        answers = json.loads((folder / "results.json").read_bytes())
    return results_of(trial, answers)


def _clean_values(model: Model, sample: Sample) -> dict[str, list[Any]] | None:
    """The columns as `score` takes them, if the sample's cells are that clean."""
    if not is_clean(sample):
        return None
    numeric = {feature.name for feature in model.inputs if feature.kind is Kind.NUMBER}
    return {
        name: [math.nan if x is None else x for x in cells] if name in numeric else cells
        for name, cells in sample.cells.items()
    }

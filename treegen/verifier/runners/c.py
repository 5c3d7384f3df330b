"""Build generated C with strict flags, and run both of its functions."""

import math
import os
import shlex
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from treegen.emit.c import result_type
from treegen.emit.c.syntax import C, utf8
from treegen.emit.templates import render
from treegen.ir import Feature, Floats, Match, Model
from treegen.verifier.runners import Results, Trial
from treegen.verifier.runners.process import execute, find_program, folder_with
from treegen.verifier.samples import Sample

STRICT_FLAGS = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2")


def run(trial: Trial, build: Sequence[str] = ()) -> Iterator[tuple[Sample, Results]]:
    """`build` is a compiler and its flags. The default is $CC, or else cc, with STRICT_FLAGS."""
    compiler, *flags = build or (*(shlex.split(os.environ.get("CC", "")) or ["cc"]), *STRICT_FLAGS)
    command = [find_program(compiler, "Running C"), *flags, "driver.c", "-o", "driver", "-lm"]
    samples = [_without_nul(sample) for sample in trial.samples]
    with folder_with(_files(trial, samples)) as folder:
        execute(command, folder, "It did not compile")
        execute([str(folder / "driver")], folder, "It did not run")
        single, batch = (_lines(folder / name) for name in ("single.txt", "batch.txt"))
    first = 0
    for sample in samples:
        rows = slice(first, first + sample.n_rows)
        yield sample, _results(trial.job.original, single[rows])
        # The batch needs a comparison of its own only if it is not the same.
        if batch[rows] != single[rows]:
            yield sample, _results(trial.job.original, batch[rows])
        first = rows.stop


def _without_nul(sample: Sample) -> Sample:
    """The rows that C strings can hold."""
    keep = np.ones(sample.n_rows, np.bool_)
    for cells in sample.cells.values():
        keep &= np.array([not (isinstance(cell, str) and "\0" in cell) for cell in cells], np.bool_)
    cells_kept = {name: list(compress(cells, keep)) for name, cells in sample.cells.items()}
    return Sample(sample.spelling, cells_kept, sample.matrix[keep])


def _files(trial: Trial, samples: Sequence[Sample]) -> dict[str, str | bytes]:
    job, language = trial.job, C(trial.job.options.name)
    inputs = job.model.inputs
    position = {name: index for index, name in enumerate(job.original.features)}
    data = b"".join(
        _column(feature, sample.cells[feature.name], sample.matrix[:, position[feature.name]])
        for feature in inputs
        for sample in samples
    )
    fields = language.namer().names(job.model.features)
    driver = render(
        "c/driver.c.jinja",
        name=language.prefix,
        fields=list(zip(fields, map(_has_text, inputs), strict=True)),
        result_type=result_type(job.model),
        n_rows=sum(sample.n_rows for sample in samples),
        n_probabilities=len(job.model.classes) if job.options.proba else 0,
        n_bytes=len(data),
    )
    return {"model.c": trial.code, "driver.c": driver, "rows.bin": data}


def _has_text(feature: Feature) -> bool:
    return feature.is_symbolic and feature.match is Match.TEXT


def _column(feature: Feature, cells: Sequence[Any], encoded: Floats) -> bytes:
    if _has_text(feature):
        return b"".join(b"\0" if cell is None else b"+%s\0" % utf8(str(cell)) for cell in cells)
    if feature.is_symbolic and feature.match.is_numeric:
        # A row holds a number, so text that spells missing must come as NAN.
        numbers = zip(cells, encoded.tolist(), strict=True)
        encoded = np.array([code if math.isnan(code) else float(cell) for cell, code in numbers])
    return encoded.tobytes()


def _lines(path: Path) -> list[str]:
    return path.read_text().splitlines()


def _results(model: Model, lines: Sequence[str]) -> Results:
    rows = [line.split() for line in lines]
    predictions = [_prediction(model, row[0]) for row in rows]
    probabilities = [list(map(float.fromhex, row[1:])) for row in rows]
    return Results(predictions, probabilities if any(probabilities) else None)


def _prediction(model: Model, word: str) -> object:
    first = model.classes[0] if model.classes else 0.0
    if isinstance(first, str):
        return bytes.fromhex(word[1:]).decode(errors="surrogatepass")
    return float.fromhex(word) if isinstance(first, float) else int(word)

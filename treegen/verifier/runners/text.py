"""Read the text back, and predict with the model that it describes."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from treegen.emit.text.leaves import LEAST_DECIMALS, with_rounded_means
from treegen.errors import TreegenError
from treegen.interpret import batch
from treegen.ir import Floats, Label, Model
from treegen.modelfile.text.reading import parse
from treegen.verifier.runners import CodeError, Results, Trial
from treegen.verifier.samples import Sample


def run(trial: Trial) -> Iterator[tuple[Sample, Results]]:
    original = trial.job.original
    rounded = original if trial.job.options.exact else with_rounded_means(original)
    try:
        model = parse(trial.code)
        matrices = [_as_read(model, sample) for sample in trial.samples]
    except TreegenError as error:
        raise CodeError(str(error)) from None
    # Without --exact, a lone tree's leaves give only their class.
    has_mixes = original.classes and (trial.job.options.exact or not original.is_plain_tree)
    for sample, matrix in zip(trial.samples, matrices, strict=True):
        predictions = batch.predict(model, matrix)
        if rounded is original:
            shares = _probabilities(model, matrix, original.classes) if has_mixes else None
            yield sample, Results(predictions.tolist(), shares)
            continue
        # Only a row that is off by just what rounding does may be off at all.
        is_rounded = predictions == batch.predict(rounded, sample.matrix)
        for rows, rounding in ((is_rounded, _most_rounding(original)), (~is_rounded, 0.0)):
            if rows.any():
                yield _part(sample, rows), Results(predictions[rows].tolist(), rounding=rounding)


def _most_rounding(model: Model) -> float:
    """Half of the last decimal, and a last bit of the sum for each leaf that is added to it."""
    largest = sum(float(np.abs(tree.value).max()) for tree in model.trees)
    return 0.5 * 10.0**-LEAST_DECIMALS + 2 * math.ulp(largest + max(map(abs, model.start)))


def _as_read(model: Model, sample: Sample) -> Floats:
    for index in model.used_inputs:
        if model.inputs[index].name not in sample.cells:
            raise CodeError(f"It tests {model.inputs[index].name!r}, which the model does not.")
    return Sample.of_cells(model, sample.spelling, sample.cells, sample.n_rows).matrix


def _probabilities(model: Model, matrix: Floats, classes: Sequence[Label]) -> list[list[float]]:
    """In the order of `classes`, which an edit may have changed."""
    rows = batch.predict(model, matrix, proba=True).tolist()
    by_class = (dict(zip(model.classes, row, strict=False)) for row in rows)
    return [[shares.get(label, 0.0) for label in classes] for shares in by_class]


def _part(sample: Sample, rows: NDArray[np.bool_]) -> Sample:
    cells = {name: list(compress(column, rows)) for name, column in sample.cells.items()}
    return Sample(sample.spelling, cells, sample.matrix[rows])

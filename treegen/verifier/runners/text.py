"""Read the text back, and predict with the model that it describes."""

import math
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.emit.text.leaves import LEAST_DECIMALS, with_rounded_means
from treegen.errors import TreegenError
from treegen.interpret import batch
from treegen.ir import Model
from treegen.modelfile.text import parse
from treegen.verifier.runners import CodeError, Results, Trial
from treegen.verifier.samples import Sample


def run(trial: Trial) -> Iterator[tuple[Sample, Results]]:
    original = trial.job.original
    rounded = original if trial.job.options.exact else with_rounded_means(original)
    try:
        model = parse(trial.code)
        predicted = [_predict(model, sample) for sample in trial.samples]
    except TreegenError as error:
        raise CodeError(str(error)) from None
    for sample, predictions in zip(trial.samples, predicted, strict=True):
        if rounded is original:
            yield sample, Results(predictions.tolist())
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


def _predict(model: Model, sample: Sample) -> NDArray[Any]:
    for index in model.used_inputs:
        if model.inputs[index].name not in sample.cells:
            raise CodeError(f"It tests {model.inputs[index].name!r}, which the model does not.")
    as_read = Sample.of_cells(model, sample.spelling, sample.cells, sample.n_rows)
    return batch.predict(model, as_read.matrix)


def _part(sample: Sample, rows: NDArray[np.bool_]) -> Sample:
    cells = {name: list(compress(column, rows)) for name, column in sample.cells.items()}
    return Sample(sample.spelling, cells, sample.matrix[rows])

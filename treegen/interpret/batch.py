"""Run a model on a matrix (rows, inputs) of encoded cells, with the results of `reference`."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from treegen.interpret import walk
from treegen.interpret.decide import class_indexes, labels, outputs
from treegen.interpret.packed import Array, Packed, pack
from treegen.ir import Floats, Ints, Model
from treegen.jit import compiled

__all__ = ["class_indexes", "contributions", "leaves", "outputs", "predict", "scores"]

_packs: WeakKeyDictionary[Model, Packed] = WeakKeyDictionary()


def predict(model: Model, matrix: Array, proba: bool = False, jobs: int | None = None) -> Array:
    """Labels or numbers, one per row, or with `proba` the probabilities (rows, classes)."""
    totals = scores(model, matrix, jobs)
    if not model.classes:
        return outputs(model, totals)[:, 0]
    return outputs(model, totals) if proba else labels(model)[class_indexes(model, totals)]


def scores(model: Model, matrix: Array, jobs: int | None = None) -> Floats:
    """(rows, scores), before the link."""
    totals = np.tile(np.array(model.start, np.float64), (len(matrix), 1))
    _walk(model, matrix, totals, np.empty((0, 0), np.int32))
    return totals / model.divisor


def leaves(model: Model, matrix: Array, jobs: int | None = None) -> Ints:
    """(rows, trees): the node at which each row ends."""
    reached = np.empty((len(matrix), len(model.trees)), np.int32)
    _walk(model, matrix, np.empty((0, 0)), reached)
    return reached


def contributions(
    model: Model, matrix: Array, score_indexes: Any, jobs: int | None = None
) -> tuple[Floats, Floats]:
    """A base per row and amounts (rows, inputs), which add up to the score named for that row."""
    indexes = np.array(np.broadcast_to(score_indexes, len(matrix)), np.int64)
    base, amounts = np.array(model.start, np.float64)[indexes], np.zeros(matrix.shape)
    credit = compiled(walk.credit) if len(matrix) * len(model.trees) > 5_000 else walk.credit
    with np.errstate(invalid="ignore"):
        credit(_packed(model), _rows(model, matrix), indexes, base, amounts)
    return base / model.divisor, amounts / model.divisor


def _packed(model: Model) -> Packed:
    if model not in _packs:
        _packs[model] = pack(model)
    return _packs[model]


def _rows(model: Model, matrix: Array) -> walk.Rows:
    matrix = np.array(matrix if matrix.shape[1] else np.zeros((len(matrix), 1)), float, order="C")
    for index, feature in enumerate(model.inputs):
        if gap := feature.missing_range:
            column = matrix[:, index]
            column[(gap[0] <= column) & (column <= gap[1])] = np.nan
    return walk.Rows(matrix.ravel(), len(matrix), matrix.shape[1], 1)


def _walk(model: Model, matrix: Array, totals: Floats, reached: Array) -> None:
    is_large = len(matrix) * len(model.trees) > 500_000
    run = compiled(walk.walk) if is_large else walk.walk_with_numpy
    with np.errstate(invalid="ignore"):
        run(_packed(model), _rows(model, matrix), totals, reached)

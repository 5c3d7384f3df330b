"""Run a model on a matrix (rows, inputs) of encoded cells, with the results of `reference`.

The matrix may hold numbers of any type in any layout. `jobs` is a number of threads, by default
one per core.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from treegen.interpret import schedule
from treegen.interpret.engine import NO_FLOATS, Decider, Engine, Method, engine_of
from treegen.interpret.kernels import Array
from treegen.ir import Floats, Ints, Model
from treegen.threads import map_on_threads

_CHUNK_VALUES = 1_000_000


def predict(
    model: Model,
    matrix: Array,
    proba: bool = False,
    jobs: int | None = None,
    labels: Array | None = None,
) -> Array:
    """A label or number per row, or with `proba` a classifier's probabilities (rows, classes).

    `labels` stand in for the model's classes.
    """
    engine, n_rows = engine_of(model), len(matrix)
    engine.n_predictions += 1
    if model.classes and not proba:
        indexes = _run(engine, matrix, jobs, np.empty(n_rows, int), engine.decider(n_rows))
        return (engine.labels if labels is None else labels)[indexes]
    decider = None if engine.gives_scores else engine.decider(n_rows)
    result = _run(engine, matrix, jobs, np.empty((n_rows, engine.n_outputs)), decider)
    return result if proba else result.ravel()


def scores(model: Model, matrix: Array, jobs: int | None = None) -> Floats:
    """(rows, scores), before the link."""
    return _run(engine_of(model), matrix, jobs, np.empty((len(matrix), model.n_scores)), None)


def class_indexes(model: Model, scores: Floats) -> Array:
    """Each row's position in `model.classes`: by the cut-off, then the first largest score."""
    return _decided(model, scores, np.empty(len(scores), int))


def outputs(model: Model, scores: Floats) -> Floats:
    """The probabilities (rows, classes), or the predicted numbers (rows, 1)."""
    engine = engine_of(model)
    if engine.gives_scores:
        return scores
    return _decided(model, scores, np.empty((len(scores), engine.n_outputs)))


def leaves(model: Model, matrix: Array, jobs: int | None = None) -> Ints:
    """(rows, trees): the node at which each row ends."""
    engine = engine_of(model)
    method, packed = engine.method(matrix, wants_leaves=True), engine.packed

    def work(rows: Array, own: Ints) -> None:
        own[:] = packed.original.take(_reached(engine, method, rows)).T - packed.roots

    result = np.empty((len(matrix), len(packed.roots)), np.int32)
    _in_chunks(work, (matrix, result), jobs, method, len(packed.roots))
    return result


def contributions(
    model: Model, matrix: Array, score_indexes: ArrayLike, jobs: int | None = None
) -> tuple[Floats, Floats]:
    """A base per row and amounts (rows, inputs), which add up to the score named for that row."""
    engine = engine_of(model)
    method, add = engine.method(matrix, wants_leaves=True), engine.creditor(len(matrix))

    def work(rows: Array, *own: Array) -> None:
        add(_reached(engine, method, rows), *own)

    indexes = np.full(len(matrix), score_indexes, np.int64)
    base, amounts = engine.packed.start[indexes], np.zeros(matrix.shape)
    _in_chunks(work, (matrix, indexes, base, amounts), jobs, method, len(model.trees))
    base /= model.divisor
    amounts /= model.divisor
    return base, amounts


def _run(
    engine: Engine, matrix: Array, jobs: int | None, result: Array, decider: Decider | None
) -> Array:
    """Fill `result` with the scores, or with what `decider` makes of them while they are cached."""
    method = engine.method(matrix)
    fill = method.fill if decider is None else partial(_deciding, method, decider, engine.n_scores)
    if len(matrix) < method.few_rows:
        fill(matrix, result)
    else:
        _in_chunks(fill, (matrix, result), jobs, method, engine.n_scores)
    return result


def _deciding(
    method: Method, decider: Decider, n_scores: int, matrix: Array, result: Array
) -> None:
    own = np.empty((len(matrix), n_scores))
    method.fill(matrix, own)
    decider(own, result)


def _decided(model: Model, scores: Floats, result: Array) -> Array:
    if scores.shape[1:] != (model.n_scores,):  # the kernel checks no index
        raise ValueError(f"The model has {model.n_scores} scores, not {scores.shape[1:]}.")
    engine_of(model).decider(len(scores))(np.asarray(scores, np.float64), result)
    return result


def _reached(engine: Engine, method: Method, matrix: Array) -> Array:
    """(trees, rows): the packed node at which each row ends."""
    reached = np.empty((len(engine.packed.roots), len(matrix)), np.uint32)
    method.fill(matrix, NO_FLOATS, reached)
    return reached


def _in_chunks(
    work: Callable[..., None],
    arrays: tuple[Array, ...],
    jobs: int | None,
    method: Method,
    width: int,
) -> None:
    """Call `work` on the same rows of each array. It makes `width` values for each row."""
    parts, n_threads = schedule.chunks(
        len(arrays[0]), jobs, method.row_seconds, method.block_rows, _CHUNK_VALUES // width
    )
    map_on_threads(lambda part: work(*(array[part] for array in arrays)), parts, n_threads)

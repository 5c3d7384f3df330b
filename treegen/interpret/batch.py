"""Run a model on a matrix (rows, inputs) of encoded cells, with the results of `reference`.

The matrix may hold doubles or floats in any layout. `jobs` is a number of threads, by default
one per core.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from treegen.errors import TableError
from treegen.interpret import credit, schedule
from treegen.interpret.engine import NO_FLOATS, NO_INDEXES, NO_LEAVES, Engine, Method, engine_of
from treegen.interpret.kernels import Array
from treegen.ir import Floats, Ints, Model
from treegen.jit import MachineCode

_CELL_TYPES = {np.dtype(np.float64), np.dtype(np.float32)}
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
    matrix = _checked(matrix, engine.n_inputs)
    method, packed = engine.method(matrix, wants_leaves=True), engine.packed
    result = np.empty((len(matrix), len(packed.roots)), np.int32)

    def work(part: slice) -> None:
        result[part] = packed.original.take(_reached(engine, method, matrix[part])).T - packed.roots

    _in_chunks(work, len(matrix), jobs, method, len(packed.roots))
    return result


def contributions(
    model: Model, matrix: Array, score_indexes: ArrayLike, jobs: int | None = None
) -> tuple[Floats, Floats]:
    """A base per row and amounts (rows, inputs), which add up to the score named for that row."""
    engine = engine_of(model)
    matrix = _checked(matrix, engine.n_inputs)
    method, packed = engine.method(matrix, wants_leaves=True), engine.packed
    indexes = np.broadcast_to(score_indexes, len(matrix)).astype(np.int64)
    base, amounts = packed.start[indexes], np.zeros(matrix.shape)
    parents, longest_path = engine.parents, int(model.nodes.sizes.max()) // 2 + 1

    def arguments(part: slice) -> tuple[Any, ...]:
        reached, path = _reached(engine, method, matrix[part]), np.empty(longest_path, np.uint32)
        return packed, parents, reached, indexes[part], path, base[part], amounts[part]

    seconds = len(matrix) * engine.n_steps * credit.STEP_SECONDS
    code = schedule.machine_code(credit.credit, arguments(slice(0)), seconds)
    add = code or (lambda arguments: credit.credit(*arguments))
    _in_chunks(lambda part: add(arguments(part)), len(matrix), jobs, method, len(packed.roots))
    base /= model.divisor
    amounts /= model.divisor
    return base, amounts


def _run(
    engine: Engine, matrix: Array, jobs: int | None, result: Array, decider: MachineCode | None
) -> Array:
    """Fill `result` with the scores, or with what `decider` makes of them while they are cached."""
    matrix = _checked(matrix, engine.n_inputs)
    method = engine.method(matrix)
    if 0 < len(matrix) * method.row_seconds < schedule.SHORT_SECONDS:
        return _fill(engine, method, decider, matrix, result)
    _in_chunks(
        lambda part: _fill(engine, method, decider, matrix[part], result[part]),
        len(matrix),
        jobs,
        method,
        engine.n_scores,
    )
    return result


def _fill(
    engine: Engine, method: Method, decider: MachineCode | None, matrix: Array, result: Array
) -> Array:
    own = result if decider is None else np.empty((len(matrix), engine.n_scores))
    method.fill(matrix, own, NO_LEAVES)
    return own if decider is None else _decide(engine, decider, own, result)


def _decided(model: Model, scores: Floats, result: Array) -> Array:
    engine = engine_of(model)
    scores = _checked(np.asarray(scores, np.float64), engine.n_scores)
    return _decide(engine, engine.decider(len(scores)), scores, result)


def _decide(engine: Engine, decider: MachineCode, scores: Floats, result: Array) -> Array:
    if result.ndim == 1:
        decider((engine.rule, scores, result, NO_FLOATS))
    else:
        decider((engine.rule, scores, NO_INDEXES, result))
    return result


def _reached(engine: Engine, method: Method, matrix: Array) -> Array:
    """(trees, rows): the packed node at which each row ends."""
    reached = np.empty((len(engine.packed.roots), len(matrix)), np.uint32)
    method.fill(matrix, NO_FLOATS, reached)
    return reached


def _checked(matrix: Array, width: int) -> Array:
    """The kernels check neither their indexes nor their types."""
    if matrix.ndim != 2 or matrix.shape[1] != width:
        raise TableError(
            f"The model takes rows of {width} values, not an array of shape {matrix.shape}."
        )
    return matrix if matrix.dtype in _CELL_TYPES else matrix.astype(np.float64)


def _in_chunks(
    work: Callable[[slice], object], n_rows: int, jobs: int | None, method: Method, width: int
) -> None:
    """`work` makes `width` values for each row."""
    most_rows = _CHUNK_VALUES // width
    schedule.in_chunks(work, n_rows, jobs, method.row_seconds, method.block_rows, most_rows)

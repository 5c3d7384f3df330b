"""Run a model on a matrix (rows, inputs) of encoded cells, with the results of `reference`.

The matrix may hold doubles or floats in any layout. `jobs` is a number of threads, by default
one per core.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from treegen.errors import TableError
from treegen.interpret import schedule
from treegen.interpret.credit import STEP_SECONDS, credit, parents
from treegen.interpret.decide import class_indexes, labels, outputs
from treegen.interpret.engine import NO_LEAVES, NO_TOTALS, Engine, Run, engine_of
from treegen.interpret.rows import Array
from treegen.interpret.splits import node_values
from treegen.ir import Floats, Ints, Model
from treegen.jit import compiled

__all__ = ["class_indexes", "contributions", "leaves", "outputs", "predict", "scores"]


def predict(model: Model, matrix: Array, proba: bool = False, jobs: int | None = None) -> Array:
    """A label or number per row, or with `proba` a classifier's probabilities (rows, classes)."""
    if not model.classes:
        return _from_scores(model, matrix, jobs, lambda part: outputs(model, part)[:, 0])
    if proba:
        return _from_scores(model, matrix, jobs, lambda part: outputs(model, part))
    indexes = _from_scores(model, matrix, jobs, lambda part: class_indexes(model, part))
    return labels(model).take(indexes)


def scores(model: Model, matrix: Array, jobs: int | None = None) -> Floats:
    """(rows, scores), before the link."""
    return _from_scores(model, matrix, jobs, lambda part: part)


def leaves(model: Model, matrix: Array, jobs: int | None = None) -> Ints:
    """(rows, trees): the node at which each row ends."""
    run = _engine(model, matrix).run(matrix, wants_leaves=True)
    reached = np.empty((len(matrix), len(model.trees)), np.int32)

    def work(first: int, last: int) -> None:
        run.fill(first, NO_TOTALS, reached[first:last])

    _in_chunks(work, len(matrix), jobs, run, 4 * len(model.trees))
    return reached


def contributions(
    model: Model, matrix: Array, score_indexes: ArrayLike, jobs: int | None = None
) -> tuple[Floats, Floats]:
    """A base per row and amounts (rows, inputs), which add up to the score named for that row."""
    engine = _engine(model, matrix)
    is_large = schedule.is_numba_worthwhile(len(matrix) * engine.n_steps * STEP_SECONDS)
    run, add = engine.run(matrix, wants_leaves=True), compiled(credit) if is_large else credit
    indexes = np.broadcast_to(score_indexes, len(matrix)).astype(np.int64)
    base, amounts = engine.start[indexes], np.zeros(matrix.shape)
    trees = [(tree, parents(tree), node_values(model, tree)) for tree in model.trees]

    def work(first: int, last: int) -> None:
        reached, part = np.empty((last - first, len(trees)), np.int32), slice(first, last)
        run.fill(first, NO_TOTALS, reached)
        for (tree, parent, values), own in zip(trees, reached.T.copy(), strict=True):
            slots = indexes[part] - tree.output
            add(tree.feature, parent, values, own, slots, base[part], amounts[part])

    with schedule.without_numba():
        _in_chunks(work, len(matrix), jobs, run, 8 * len(model.trees))
    base /= model.divisor
    amounts /= model.divisor
    return base, amounts


def _from_scores(
    model: Model, matrix: Array, jobs: int | None, finish: Callable[[Floats], Array]
) -> Array:
    """`finish` is applied to each chunk's scores on its own thread, while they are in the cache."""
    engine = _engine(model, matrix)
    if (sums := engine.sums_of_few(matrix)) is not None:
        return finish(sums / engine.divisor)
    run, start, parts = engine.run(matrix), engine.start, {}

    def work(first: int, last: int) -> None:
        totals = np.empty((last - first, len(start)))
        totals[:] = start
        run.fill(first, totals, NO_LEAVES)
        if model.divisor != 1:
            totals /= model.divisor
        parts[first] = finish(totals)

    _in_chunks(work, len(matrix), jobs, run, 8 * len(start))
    if len(parts) > 1:
        return np.concatenate([parts[first] for first in sorted(parts)])
    return parts[0] if parts else finish(np.empty((0, len(start))))


def _engine(model: Model, matrix: Array) -> Engine:
    # The kernels do not check their indexes.
    if matrix.ndim != 2 or matrix.shape[1] != len(model.inputs):
        raise TableError(
            f"The model takes rows of {len(model.inputs)} values, "
            f"not an array of shape {matrix.shape}."
        )
    return engine_of(model)


def _in_chunks(
    work: Callable[[int, int], None], n_rows: int, jobs: int | None, run: Run, row_bytes: int
) -> None:
    schedule.in_chunks(
        work,
        n_rows,
        jobs,
        row_seconds=run.row_seconds,
        row_bytes=row_bytes,
        block_rows=run.block_rows,
    )

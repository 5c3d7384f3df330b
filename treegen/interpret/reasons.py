"""Say in words why each row got its prediction."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from treegen.display import shown
from treegen.interpret import batch
from treegen.ir import Floats, Model
from treegen.ir.rules import leaf_rules

_MOST_COLUMNS_LISTED = 5


def explainer(model: Model, jobs: int | None = None) -> Callable[[Floats], list[str]]:
    """A function from rows to reasons: a tree's rule, or else the largest contributions."""
    if not model.is_single_tree:
        return partial(_largest_contributions, model, jobs)
    rules = leaf_rules(model)
    return lambda matrix: [rules[leaf] for leaf in batch.leaves(model, matrix, jobs)[:, 0].tolist()]


def explained_scores(model: Model, scores: Floats) -> NDArray[np.int64]:
    """Which score contributions add up to in each row: the only one, or the predicted class's."""
    if model.n_scores == 1:
        return np.zeros(len(scores), np.int64)
    return np.asarray(batch.class_indexes(model, scores), np.int64)


def _largest_contributions(model: Model, jobs: int | None, matrix: Floats) -> list[str]:
    explained = explained_scores(model, batch.scores(model, matrix, jobs))
    bases, amounts = batch.contributions(model, matrix, explained, jobs)
    order = np.argsort(-np.abs(amounts), axis=1, kind="stable")
    ranked = np.take_along_axis(amounts, order, axis=1)
    names = [shown(name) for name in model.features]
    texts = []
    for base, indexes, largest, rest in zip(
        bases.tolist(),
        order[:, :_MOST_COLUMNS_LISTED].tolist(),
        ranked[:, :_MOST_COLUMNS_LISTED].tolist(),
        ranked[:, _MOST_COLUMNS_LISTED:].sum(axis=1).tolist(),
        strict=True,
    ):
        parts = [f"{names[i]} {x:+.6g}" for i, x in zip(indexes, largest, strict=True) if x]
        parts += [f"other columns {rest:+.6g}"] * bool(rest)
        texts.append("; ".join([*parts, f"base {base:.6g}"]))
    return texts

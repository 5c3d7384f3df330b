"""Learn one tree, and size it by cross-validation."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.display import counted
from treegen.ir import Floats, Ints, Tree
from treegen.learn.folds import count_folds, held_counts
from treegen.learn.grower import NO_ROWS, Grown, grow_tree
from treegen.learn.kernel.chance import SEEDS
from treegen.learn.problem import Problem
from treegen.learn.pruning import (
    best_splits,
    cut_back,
    limit_leaves,
    price_range,
    shrunk_values,
    strengths,
    sum_upward,
)
from treegen.learn.rounding import finish
from treegen.learn.settings import Settings

logger = logging.getLogger("treegen")

# Twice the leaves must earn this share of the error. It keeps the tree readable, and it keeps
# the choice from following the noise along the flat bottom of the error curve.
_PRICE_OF_DOUBLING = 0.025
# And a leaf for every row must earn this share, so that leaves of a few rows need clean data.
_PRICE_OF_CROWDING = 0.5
# Sizing never splits a node that has less than this share of the rows.
_LEAST_SHARE = 1 / 8192
_SKETCH_SHARE, _SKETCH_SLACK, _MIN_ROWS_TO_SKETCH = 1 / 256, 4, 8000
# Where this share of the error cannot be explained, a leaf of very few rows only fits outliers.
_NOISY = 0.1
_LEAST_ROWS_FOR_CLASS, _LEAST_ROWS_FOR_MEAN = 2.0, 4.0
_MIN_ROWS_TO_SPARE = 20
_CAUTIONS = (0.0, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0)
# Growing past a limit on leaves finds weak splits that lead to strong ones.
_LOOKAHEAD = 2


def learn_tree(problem: Problem, settings: Settings) -> Tree:
    limits = [settings.max_leaves, settings.max_nodes and (settings.max_nodes + 1) // 2]
    max_leaves = min((limit for limit in limits if limit), default=None)
    seed, n_folds = settings.seed % SEEDS, count_folds(problem.counts.sum())
    if settings.prune and n_folds:
        tree = _sized_tree(problem, seed, max_leaves, n_folds)
        how = ", sized on held-out rows (--max-leaves, --max-depth or --no-prune changes that)"
    else:
        grown = limit_leaves(_grow_without(problem, None, seed, max_leaves), max_leaves)
        tree = finish(grown, problem, is_rounded=False)
        how = ", not pruned (--prune sizes it on held-out rows)"
        how = how if n_folds else ", from too few rows to hold any out for pruning"
    logger.info("A tree of %s%s.", counted(tree.n_leaves, "leaf", "leaves"), how)
    return tree.relinked(tree.left.tolist(), tree.right.tolist())


def _grow_without(
    problem: Problem, held: Floats | None, seed: int, max_leaves: int | None
) -> Grown:
    counts, rows = problem.counts, NO_ROWS
    if held is not None:
        counts, rows = counts - held, np.flatnonzero(held > 0).astype(np.int32)
    return grow_tree(problem, counts, rows, seed, max_leaves and max_leaves * _LOOKAHEAD)


def _sized_tree(problem: Problem, seed: int, max_leaves: int | None, n_folds: int) -> Tree:
    """On a large table, first see whether a coarse tree is already far more than is needed."""
    folds = held_counts(problem, n_folds, seed)
    if problem.counts.sum() >= _MIN_ROWS_TO_SKETCH:
        tree, n_grown = _prune(problem.splitting_at_least(_SKETCH_SHARE), seed, max_leaves, folds)
        if tree.n_leaves * _SKETCH_SLACK <= n_grown:
            return tree
    return _prune(problem.splitting_at_least(_LEAST_SHARE), seed, max_leaves, folds)[0]


def _prune(
    problem: Problem, seed: int, max_leaves: int | None, folds: list[Floats]
) -> tuple[Tree, int]:
    """The pruned tree, and how many leaves it was cut from."""
    whole, *trials = problem.engine.map(
        lambda held: _grow_without(problem, held, seed, max_leaves), [None, *folds]
    )
    prices, levels = price_range(whole), whole.tree.split_levels()
    losses = np.sum(
        [_losses(problem, trial, held, prices) for trial, held in zip(trials, folds, strict=True)],
        axis=0,
    )
    strength = strengths(whole, levels, prices)
    n_leaves = 1 + _totals_above(strength, np.ones(len(strength)), len(prices))
    price = _best_price(losses.min(axis=0), n_leaves, problem.counts.sum())
    n_kept = min(int(n_leaves[price]), max_leaves or len(strength))
    price += np.count_nonzero(n_leaves[price + 1 :] >= n_kept) * (n_kept < n_leaves[price])
    kept = cut_back(whole, best_splits(whole, strength, n_kept - 1))
    if losses.min() > _NOISY * losses[0, -1]:
        kept = _without_tiny_leaves(kept, problem, seed, prices[price : price + 1])
    return _shrunk(kept, problem, _CAUTIONS[_first_least(losses[:, price])]), whole.tree.n_leaves


def _without_tiny_leaves(kept: Grown, problem: Problem, seed: int, price: Floats) -> Grown:
    """If there are any, grow the tree again without them, and prune it at the same price."""
    least = _LEAST_ROWS_FOR_CLASS if problem.rules.n_classes else _LEAST_ROWS_FOR_MEAN
    if kept.tree.weight.min() >= least or kept.tree.weight[0] < _MIN_ROWS_TO_SPARE * least:
        return kept
    rules = problem.rules._replace(
        min_leaf=least, min_split=max(problem.rules.min_split, 2 * least)
    )
    grown = _grow_without(replace(problem, rules=rules), None, seed, None)
    is_worth_it = strengths(grown, grown.tree.split_levels(), price) > 0
    return limit_leaves(cut_back(grown, is_worth_it), kept.tree.n_leaves)


def _shrunk(kept: Grown, problem: Problem, caution: float) -> Tree:
    """A tree that explains its rows completely keeps its values, and so do plain class counts."""
    if not caution or np.count_nonzero(kept.is_pure()) == kept.tree.n_leaves:
        return finish(kept, problem, is_rounded=not problem.rules.n_classes)
    tree = replace(kept.tree, value=shrunk_values(kept.tree, kept.tree.split_levels(), caution))
    return finish(replace(kept, tree=tree, gain=np.ones(tree.n_nodes)), problem, is_rounded=True)


def _best_price(losses: Floats, n_leaves: Floats, n_rows: float) -> int:
    """The last price leaves no split. Of equally good prices, the highest wins."""
    least, unsplit = max(losses.min(), 0.0), losses[-1]
    # Where there is little to explain, as with a rare class, a small fall in error is worth more.
    stake = least * (1 - least / unsplit) if unsplit > 0 else 0.0
    costs = losses + stake * (
        _PRICE_OF_DOUBLING * np.log2(n_leaves) + _PRICE_OF_CROWDING * n_leaves / n_rows
    )
    return len(costs) - 1 - _first_least(costs[::-1])


def _first_least(losses: Floats) -> int:
    """As argmin, but blind to rounding."""
    return int(np.argmax(losses <= losses.min() + 1e-12 * np.abs(losses).max()))


def _totals_above(strength: NDArray[np.intp], amounts: Floats, n_prices: int) -> NDArray[Any]:
    """For each price, the sum of the amounts of the splits that are worth it."""
    return np.cumsum(np.bincount(strength, amounts, n_prices + 1)[::-1])[-2::-1]


def _losses(problem: Problem, trial: Grown, held: Floats, prices: Floats) -> Floats:
    """(cautions, prices): the squared error of the held-out rows. For classes, Brier's score."""
    tree = trial.tree
    levels = tree.split_levels()
    mass, sums, squares = _held_out_sums(problem, trial, held, levels)
    strength = strengths(trial, levels, prices)
    losses = []
    for caution in _CAUTIONS:
        values = shrunk_values(tree, levels, caution) - problem.rules.centre
        loss = (values * (mass * values - 2 * sums)).sum(axis=1)
        change = loss[tree.left] + loss[tree.right] - loss
        losses.append(squares + loss[0] + _totals_above(strength, change, len(prices)))
    return np.array(losses)


def _held_out_sums(
    problem: Problem, trial: Grown, held: Floats, levels: list[Ints]
) -> tuple[Floats, Floats, float]:
    """The weight and the summed labels of the held-out rows at each node, and their squares."""
    tree, rows, leaves = trial.tree, trial.held_rows, trial.held_leaves.astype(np.intp)
    weights, labels = problem.mass(held, rows), problem.table.labels[rows]
    if problem.rules.n_classes:
        sums = np.bincount(leaves * tree.width + labels.astype(np.intp), weights, tree.value.size)
        squares = weights.sum()
    else:
        labels = labels - problem.rules.centre
        sums = np.bincount(leaves, weights * labels, tree.n_nodes)
        squares = (weights * labels**2).sum()
    mass = np.bincount(leaves, weights, tree.n_nodes)
    totals = sum_upward(tree, levels, np.column_stack([mass, sums.reshape(-1, tree.width)]))
    return totals[:, :1], totals[:, 1:], float(squares)

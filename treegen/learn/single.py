"""Learn one tree, and size it by cross-validation."""

import logging
from dataclasses import replace

import numpy as np

from treegen.ir import LEAF, Floats, Ints, Tree
from treegen.learn.folds import held_counts
from treegen.learn.grower import Grown, grow_tree
from treegen.learn.kernel.chance import SEEDS
from treegen.learn.problem import Problem
from treegen.learn.pruning import best_splits, cut_back, price_range, shrunk_values, strengths
from treegen.learn.settings import Settings

logger = logging.getLogger("treegen")

N_FOLDS = 5

# More held-out rows than this add time and no certainty, so large tables use fewer folds.
_ENOUGH_HELD_ROWS = 20_000
# Sizing never splits a node that has less than this share of the rows.
_LEAST_SHARE = 1 / 8192
_N_PRICES = 64
_CAUTIONS = (0.0, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0)
# Growing past a limit on leaves finds weak splits that lead to strong ones.
_LOOKAHEAD = 2


def count_folds(n_rows: float) -> int:
    return int(min(N_FOLDS, np.ceil(_ENOUGH_HELD_ROWS * N_FOLDS / n_rows)))


def learn_tree(problem: Problem, settings: Settings) -> Tree:
    limits = [settings.max_leaves, settings.max_nodes and (settings.max_nodes + 1) // 2]
    max_leaves = min((limit for limit in limits if limit), default=None)
    can_validate = problem.counts.sum() >= MIN_ROWS_TO_SIZE
    if settings.prune and can_validate:
        return _sized_tree(problem, settings.seed, max_leaves)
    reach = max_leaves and max_leaves * _LOOKAHEAD
    grown = grow_tree(problem, problem.counts, seed=settings.seed % SEEDS, max_leaves=reach)
    tree = cut_back(grown.tree, limit_leaves(grown, max_leaves))
    hint = "; --prune sizes it from the data" if can_validate else ""
    logger.info("Grew a tree of %s%s.", _leaves(tree), hint)
    return tree


MIN_ROWS_TO_SIZE = 4 * N_FOLDS


def limit_leaves(grown: Grown, max_leaves: int | None) -> np.ndarray:
    """Mark the splits of the best subtree that has at most this many leaves."""
    if max_leaves is None or grown.tree.n_leaves <= max_leaves:
        return grown.tree.feature != LEAF
    strength = strengths(grown, grown.tree.split_levels(), price_range(grown.gain, _N_PRICES))
    return best_splits(grown, strength, max_leaves - 1)


def _sized_tree(problem: Problem, seed: int, max_leaves: int | None) -> Tree:
    n_rows = problem.counts.sum()
    min_split = max(problem.rules.min_split, n_rows * _LEAST_SHARE)
    problem = replace(problem, rules=problem.rules._replace(min_split=float(min_split)))
    folds = list(held_counts(problem, N_FOLDS, count_folds(problem.table.n_rows), seed))

    def grow_without(held: Floats | None) -> Grown:
        counts = problem.counts if held is None else problem.counts - held
        held_rows = np.flatnonzero([] if held is None else held > 0).astype(np.int32)
        reach = max_leaves and max_leaves * _LOOKAHEAD
        return grow_tree(problem, counts, held_rows, seed % SEEDS, reach)

    whole, *trials = problem.engine.map(grow_without, [None, *folds])
    prices = price_range(whole.gain, _N_PRICES)
    losses = sum(
        _held_out_losses(problem, trial, held, prices)
        for trial, held in zip(trials, folds, strict=True)
    )
    levels = whole.tree.split_levels()
    strength = strengths(whole, levels, prices)
    n_leaves = 1 + _totals_above(strength, np.ones(len(strength)), len(prices))
    price, caution = _choose(np.asarray(losses), n_leaves, max_leaves)
    n_splits = int(min(n_leaves[price], max_leaves or np.inf)) - 1
    tree = replace(
        whole.tree, value=shrunk_values(whole.tree, levels, caution).clip(*_bounds(whole.tree))
    )
    tree = cut_back(tree, best_splits(whole, strength, n_splits))
    logger.info(
        "Kept %s of %s, sized on held-out rows; --max-leaves, --max-depth or --no-prune changes that.",
        _leaves(tree),
        f"{whole.tree.n_leaves:,}",
    )
    return tree


def _bounds(tree: Tree) -> tuple[float, float]:
    return tree.value.min(), tree.value.max()


def _choose(losses: Floats, n_leaves: Floats, max_leaves: int | None) -> tuple[int, float]:
    best = losses.min(axis=0)
    price = len(best) - 1 - int(np.argmin(best[::-1]))
    return price, _CAUTIONS[int(np.argmin(losses[:, price]))]


def _totals_above(strength: np.ndarray, amounts: Floats, n_prices: int) -> Floats:
    """For each price, the sum of the amounts of the splits that are worth it."""
    return np.cumsum(np.bincount(strength, amounts, n_prices + 1)[::-1])[-2::-1]


def _held_out_losses(problem: Problem, trial: Grown, held: Floats, prices: Floats) -> Floats:
    """(cautions, prices): the squared error of the held-out rows. For classes, Brier's score."""
    tree = trial.tree
    levels = tree.split_levels()
    mass, sums, squares = _held_out_sums(problem, trial, held, levels)
    strength = strengths(trial, levels, prices)
    losses = []
    for caution in _CAUTIONS:
        values = shrunk_values(tree, levels, caution) - problem.rules.centre
        loss = (values * (mass[:, None] * values - 2 * sums)).sum(axis=1)
        change = loss[tree.left] + loss[tree.right] - loss
        losses.append(squares + loss[0] + _totals_above(strength, change, len(prices)))
    return np.array(losses)


def _held_out_sums(
    problem: Problem, trial: Grown, held: Floats, levels: list[Ints]
) -> tuple[Floats, Floats, float]:
    """The weight and the summed labels of the held-out rows at each node, and their squares."""
    tree, rows, leaves = trial.tree, trial.held_rows, trial.held_leaves.astype(np.intp)
    weights, labels = problem.mass(held[rows], rows), problem.table.labels[rows]
    if problem.rules.n_classes:
        sums = np.bincount(leaves * tree.width + labels.astype(np.intp), weights, tree.value.size)
        squares = weights.sum()
    else:
        labels = labels - problem.rules.centre
        sums = np.bincount(leaves, weights * labels, tree.n_nodes)
        squares = (weights * labels**2).sum()
    totals = np.column_stack(
        [np.bincount(leaves, weights, tree.n_nodes), sums.reshape(-1, tree.width)]
    )
    for splits in reversed(levels):
        totals[splits] = totals[tree.left[splits]] + totals[tree.right[splits]]
    return totals[:, 0], totals[:, 1:], float(squares)


def _leaves(tree: Tree) -> str:
    return "1 leaf" if tree.n_leaves == 1 else f"{tree.n_leaves:,} leaves"

"""Learn a random forest."""

import logging
import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from treegen.errors import LimitError
from treegen.ir import Floats, Ints, Tree
from treegen.learn.bins import sample_rows
from treegen.learn.grower import grow_tree
from treegen.learn.kernel.chance import SEEDS, draw_rows
from treegen.learn.problem import Problem
from treegen.learn.pruning import cut_back
from treegen.learn.settings import Settings
from treegen.learn.single import limit_leaves
from treegen.learn.workers import grow_all
from treegen.limits import MAX_NODES

logger = logging.getLogger("treegen")

MAX_JUDGED_ROWS = 50_000
"""Out-of-bag error is measured on at most this many rows."""


@dataclass(frozen=True, eq=False)
class Member:
    tree: Tree
    unseen_rows: Ints
    """The judged rows that are out of this tree's bag."""
    answers: Floats
    """What the tree predicts for them."""


def learn_forest(problem: Problem, settings: Settings, scheduler: str | None) -> list[Tree]:
    if settings.max_nodes:
        n_trees = min(settings.trees, max(settings.max_nodes // 31, 1))
        settings = replace(
            settings, trees=n_trees, max_leaves=(settings.max_nodes // n_trees + 1) // 2
        )
    judged = sample_rows(problem.table.n_rows, MAX_JUDGED_ROWS).astype(np.int32)
    totals = np.zeros((len(judged), max(problem.rules.n_classes, 1)))
    n_votes = np.zeros(len(judged))
    trees, n_nodes = [], 0
    grow = partial(_grow_member, settings=settings, judged=judged)
    for member in grow_all(grow, problem, settings.trees, scheduler):
        trees.append(member.tree)
        n_nodes += member.tree.n_nodes
        if n_nodes > MAX_NODES:
            raise LimitError(f"The forest would pass {MAX_NODES:,} nodes. Set --max-nodes.")
        at = np.searchsorted(judged, member.unseen_rows)
        totals[at] += member.answers
        n_votes[at] += 1
    logger.info(
        "Grew %s trees with %s nodes; --trees and --max-nodes change that. %s",
        f"{len(trees):,}",
        f"{n_nodes:,}",
        _out_of_bag(problem, judged, totals, n_votes),
    )
    return trees


def _grow_member(problem: Problem, index: int, settings: Settings, judged: Ints) -> Member:
    seeds = np.random.SeedSequence([settings.seed, index]).generate_state(2, np.uint64)
    row_seed, column_seed = (int(seed) % SEEDS for seed in seeds)
    counts = np.zeros(problem.table.n_rows)
    problem.engine.run(
        draw_rows, counts, max(round(settings.sample_size * len(counts)), 1), row_seed
    )
    counts *= problem.counts
    grown = grow_tree(
        problem, counts, judged[counts[judged] == 0], column_seed, settings.max_leaves
    )
    tree = grown.tree
    answers = tree.value[grown.held_leaves]
    if settings.max_leaves:
        tree = cut_back(tree, limit_leaves(grown, settings.max_leaves))
    if settings.combine == "vote":
        answers = np.eye(tree.width)[answers.argmax(axis=1)]
    return Member(tree, grown.held_rows, answers)


def _out_of_bag(problem: Problem, judged: Ints, totals: Floats, n_votes: Floats) -> str:
    rows, totals, n_votes = judged[n_votes > 0], totals[n_votes > 0], n_votes[n_votes > 0]
    if not len(rows):
        return "No row was out of bag, so there is no out-of-bag error."
    labels, weights = problem.table.labels[rows], problem.mass(problem.counts[rows], rows)
    if problem.rules.n_classes:
        return (
            f"Out-of-bag error: {np.average(totals.argmax(axis=1) != labels, weights=weights):.2%}."
        )
    error = math.sqrt(np.average((totals[:, 0] / n_votes - labels) ** 2, weights=weights))
    return f"Out-of-bag error: RMSE {error * problem.label_unit:.4g}."

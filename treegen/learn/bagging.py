"""Grow a tree on a bootstrap sample, and judge trees by the rows left out of their bags."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from treegen.ir import Floats, Ints
from treegen.learn.bins import sample_rows
from treegen.learn.grower import Grown, grow_tree
from treegen.learn.kernel.chance import SEEDS, draw_rows
from treegen.learn.problem import Problem
from treegen.learn.pruning import limit_leaves
from treegen.learn.settings import Settings

MAX_JUDGED_ROWS = 20_000

# The golden ratio's share of the states, which keeps the trees' random streams far apart.
_STREAM_GAP = 0x278DDE6E5FD29F05


@lru_cache(maxsize=1)
def _first_state(seed: int) -> int:
    return int.from_bytes(hashlib.sha256(hex(seed).encode()).digest()[:8])


def bootstrap(problem: Problem, settings: Settings, index: int) -> tuple[Floats, int]:
    """How often each row is drawn for the tree with this index, and the seed of its columns."""
    row_seed = (_first_state(settings.seed) + 2 * index * _STREAM_GAP) % SEEDS
    column_seed = (row_seed + _STREAM_GAP) % SEEDS
    counts = np.zeros(problem.table.n_rows)
    n_draws = max(round(settings.sample_size * len(counts)), 1)
    problem.engine.run(draw_rows, counts, n_draws, row_seed)
    counts *= problem.counts
    return counts, column_seed


def grow_bagged(
    problem: Problem, index: int, settings: Settings, judged: Ints, min_priority: float
) -> Grown:
    counts, seed = bootstrap(problem, settings, index)
    unseen = judged[counts[judged] == 0]
    grown = grow_tree(problem, counts, unseen, seed, settings.max_leaves, min_priority)
    return limit_leaves(grown, settings.max_leaves)


@dataclass(frozen=True, eq=False)
class Jury:
    """The rows that out-of-bag error is measured on."""

    problem: Problem
    rows: Ints
    seats: Ints
    """For each row of the table that is in `rows`, its position there."""

    @classmethod
    def of(cls, problem: Problem) -> "Jury":
        rows = sample_rows(problem.table.n_rows, MAX_JUDGED_ROWS).astype(np.int32)
        seats = np.zeros(problem.table.n_rows, np.int32)
        seats[rows] = np.arange(len(rows))
        return cls(problem, rows, seats)

    def describe_error(self, members: Sequence[Grown], is_vote: bool) -> str:
        totals = np.zeros((len(self.rows), members[0].tree.width))
        n_trees = np.zeros(len(self.rows))
        for member in members:
            seats, answers = self.seats[member.held_rows], member.tree.value[member.held_leaves]
            if is_vote:
                totals[seats, answers.argmax(axis=1)] += 1
            else:
                totals[seats] += answers
            n_trees[seats] += 1
        is_judged = n_trees > 0
        if not is_judged.any():
            return "no row was out of bag"
        rows, answers = self.rows[is_judged], totals[is_judged] / n_trees[is_judged, None]
        mass = self.problem.mass(self.problem.counts, rows)
        return f"out-of-bag {describe_error(self.problem, rows, mass, answers)}"


def misses(problem: Problem, rows: Ints, answers: Floats) -> Floats:
    """Each answer less the truth, where a class is a 1 among zeros. Overwrites `answers`."""
    labels = problem.table.labels[rows]
    if problem.rules.n_classes:
        answers[np.arange(len(rows)), labels.astype(np.intp)] -= 1
    else:
        answers[:, 0] -= labels
    return answers


def describe_error(problem: Problem, rows: Ints, mass: Floats, answers: Floats) -> str:
    labels = problem.table.labels[rows]
    if problem.rules.n_classes:
        return f"error {np.average(answers.argmax(axis=1) != labels, weights=mass):.2%}"
    error = math.sqrt(np.average((answers[:, 0] - labels) ** 2, weights=mass))
    return f"error {error * problem.label_unit:.4g} (RMSE)"

"""Choose how many trees a forest has and how large each is, from a few pilot trees.

The squared error of a forest of T trees is a part that all its trees share, plus 1 / T of the
part in which they differ. The pilots' out-of-bag rows measure both, for any size of tree.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from treegen.ir import LEAF, Floats
from treegen.learn.bagging import Jury, misses
from treegen.learn.grower import Grown
from treegen.learn.pruning import climb, parents_of

# Twice the nodes must lower the error by this share of what the forest explains.
_PRICE_OF_DOUBLING = 0.005
_STEP = 0.75
_PATIENCE = 3


@dataclass(frozen=True)
class Shape:
    n_trees: int
    min_priority: float
    loss: float = math.inf
    """The expected squared error of a row, or Brier's score."""


def choose_shape(
    pilots: Sequence[Grown], jury: Jury, tree_counts: range, max_nodes: float
) -> Shape:
    priorities = [pilot.priority[pilot.tree.feature != LEAF] for pilot in pilots]
    falling = np.sort(np.concatenate(priorities))[::-1]
    trial = _Trial(pilots, jury)
    unsplit = _Trial(pilots, jury).loss(math.inf, tree_counts[-1])
    shapes: list[Shape] = []
    costs: list[float] = []
    for n_trees, n_splits in _candidates(len(falling) / len(pilots), tree_counts, max_nodes):
        n_kept = round(n_splits * len(pilots))
        min_priority = float(falling[max(n_kept - 1, 0)]) if n_kept < len(falling) else -math.inf
        loss = trial.loss(min_priority, n_trees)
        stake = loss * (1 - loss / unsplit) if 0 < loss < unsplit else 0.0
        shapes.append(Shape(n_trees, min_priority, loss))
        costs.append(loss + _PRICE_OF_DOUBLING * stake * math.log2(n_trees * (2 * n_splits + 1)))
        if n_trees > len(pilots) // 2 and len(costs) - np.argmin(costs) > _PATIENCE:
            break
    return shapes[int(np.argmin(costs))]


def _candidates(
    n_splits: float, tree_counts: range, max_nodes: float
) -> Iterator[tuple[int, float]]:
    """Pairs of trees and splits per tree that fit, from the largest trees to the smallest."""
    n_splits = min(n_splits, (max_nodes / tree_counts[0] - 1) / 2)
    while True:
        n_trees = min(max_nodes / (2 * n_splits + 1), tree_counts[-1])
        yield max(int(n_trees), tree_counts[0]), n_splits
        n_splits *= _STEP
        if n_splits < 1:
            return


class _Trial:
    """The pilots' out-of-bag rows, which climb toward the roots as the trees are cut back."""

    def __init__(self, pilots: Sequence[Grown], jury: Jury) -> None:
        self.pilots, self.jury = pilots, jury
        self.parents = [parents_of(pilot.tree) for pilot in pilots]
        self.nodes = [pilot.held_leaves for pilot in pilots]

    def loss(self, min_priority: float, n_trees: int) -> float:
        """`min_priority` must not fall from one call to the next."""
        problem, n_rows = self.jury.problem, len(self.jury.rows)
        totals = np.zeros((n_rows, self.pilots[0].tree.width))
        squares, n_judges = np.zeros(n_rows), np.zeros(n_rows)
        for index, (pilot, parents) in enumerate(zip(self.pilots, self.parents, strict=True)):
            is_present = (pilot.priority >= min_priority)[parents]
            is_present[0] = True
            nodes = self.nodes[index] = climb(self.nodes[index], parents, is_present)
            errors = misses(problem, pilot.held_rows, pilot.tree.value[nodes])
            seats = self.jury.seats[pilot.held_rows]
            totals[seats] += errors
            squares[seats] += _row_squares(errors)
            n_judges[seats] += 1
        is_judged = n_judges > 1
        if not is_judged.any():
            return math.inf
        n_judges, squares = n_judges[is_judged], squares[is_judged]
        shared = (_row_squares(totals[is_judged]) - squares) / (n_judges * (n_judges - 1))
        losses = shared + (squares / n_judges - shared) / n_trees
        return float(
            np.average(losses, weights=problem.mass(problem.counts, self.jury.rows[is_judged]))
        )


def _row_squares(errors: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", errors, errors)
    return squares

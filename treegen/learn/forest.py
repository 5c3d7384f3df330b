"""Learn a random forest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from treegen.errors import LimitError
from treegen.ir import LEAF, Tree
from treegen.learn.bagging import Jury, grow_bagged
from treegen.learn.grower import Grown
from treegen.learn.problem import Problem
from treegen.learn.pruning import cut_back
from treegen.learn.rounding import finish
from treegen.learn.settings import Settings
from treegen.learn.shape import Shape, choose_shape
from treegen.learn.workers import hire
from treegen.limits import MAX_NODES
from treegen.progress import Progress

_N_PILOTS = 20
# Fewer pilots than this leave too few rows out of two bags at once.
_MIN_PILOTS = 8
# Unless told how many trees to grow, a forest gets this share of the nodes of as many full trees
# as it may have. Sized well, it is about as accurate as they would be.
_SHARE_OF_FULL_SIZE = 0.46
# Sizing never splits a node that has less than this share of the rows.
_LEAST_SHARE = 1 / 32768


@dataclass(frozen=True)
class Forest:
    trees: list[Tree]
    error: str
    """In words, with how it was measured."""
    loss: float
    """As `Shape.loss`, or infinite if it was not measured."""
    is_cramped: bool = False
    """Whether the limit on nodes made it smaller."""


def learn_forest(problem: Problem, settings: Settings, scheduler: str | None) -> Forest:
    if settings.prune:
        problem = problem.splitting_at_least(_LEAST_SHARE)
    max_nodes = settings.max_nodes or math.inf
    tree_counts = range(settings.trees if settings.has_fixed_trees else 1, settings.trees + 1)
    if settings.max_nodes:
        # A tree may take more than its share of the nodes, but not all of them.
        reach = settings.max_nodes // max(tree_counts[0], 2) + 1
        settings = replace(settings, max_leaves=min(settings.max_leaves or reach, reach))
    jury, members, is_cramped = Jury.of(problem), list[Grown](), False
    with hire(problem, scheduler) as workers, Progress("Growing trees", settings.trees) as progress:

        def grow_up_to(n_trees: int, min_priority: float) -> None:
            grow = partial(
                grow_bagged, settings=settings, judged=jury.rows, min_priority=min_priority
            )
            n_nodes = _count_nodes(members)
            for member in workers.map(grow, range(len(members), n_trees)):
                members.append(member)
                n_nodes += member.tree.n_nodes
                if not settings.max_nodes:
                    _check_size(n_nodes, len(members), n_trees)
                progress.advance()

        shape = Shape(settings.trees, -math.inf)
        if (settings.prune or settings.max_nodes) and settings.trees >= _MIN_PILOTS:
            grow_up_to(min(settings.trees, _N_PILOTS), -math.inf)
            usual = _count_nodes(members) / len(members) * settings.trees
            if settings.prune and not settings.has_fixed_trees:
                usual = max(usual * _SHARE_OF_FULL_SIZE, 1)
            is_cramped, max_nodes = max_nodes < usual, min(max_nodes, usual, MAX_NODES)
            if settings.prune or is_cramped:
                shape = choose_shape(members, jury, tree_counts, max_nodes)
            members[:] = [
                cut_back(m, m.priority >= shape.min_priority) for m in members[: shape.n_trees]
            ]
            progress.advance(settings.trees - shape.n_trees)
        grow_up_to(shape.n_trees, shape.min_priority)
    if _count_nodes(members) > max_nodes:
        members = _fit(members, int(max_nodes))
    error = jury.describe_error(members, settings.combine == "vote")
    return Forest(
        [finish(member, problem, settings.prune) for member in members],
        error,
        shape.loss,
        is_cramped,
    )


def _count_nodes(members: Sequence[Grown]) -> int:
    return sum(member.tree.n_nodes for member in members)


def _check_size(n_nodes: int, n_grown: int, n_trees: int) -> None:
    """Refuse as soon as the first trees show that the forest cannot fit."""
    expected = n_nodes * n_trees // n_grown
    if n_nodes > MAX_NODES or expected > 2 * MAX_NODES:
        raise LimitError(
            f"The forest would have about {expected:,} nodes; the limit is {MAX_NODES:,}. "
            "Set --max-nodes, or lower --trees or --max-depth."
        )


def _fit(members: Sequence[Grown], max_nodes: int) -> list[Grown]:
    """Keep the splits of highest priority in the whole forest. Ties go to ancestors."""
    priority = np.concatenate([member.priority for member in members])
    splits = np.flatnonzero(np.concatenate([member.tree.feature for member in members]) != LEAF)
    is_kept = np.zeros(len(priority), np.bool_)
    is_kept[
        splits[np.argsort(-priority[splits], kind="stable")[: (max_nodes - len(members)) // 2]]
    ] = True
    ends = np.cumsum([member.tree.n_nodes for member in members])
    return list(map(cut_back, members, np.split(is_kept, ends[:-1])))

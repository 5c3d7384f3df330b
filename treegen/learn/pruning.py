"""Cut a grown tree back, and pull its values toward those of their ancestors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir import LEAF, Floats, Ints, Tree
from treegen.learn.grower import Grown

Marks = NDArray[np.bool_]

_N_PRICES = 64


def strengths(grown: Grown, levels: list[Ints], prices: Floats) -> NDArray[np.intp]:
    """For each node, how many of these ascending prices per leaf its split is worth paying.

    This is cost-complexity pruning. No node is stronger than its parent, and a leaf has 0.
    """
    tree = grown.tree
    profit = np.zeros((tree.n_nodes, len(prices)))
    for splits in reversed(levels):
        below = profit[tree.left[splits]] + profit[tree.right[splits]]
        profit[splits] = np.maximum(grown.gain[splits, None] - prices + below, 0)
    strength: NDArray[np.intp] = np.count_nonzero(profit, axis=1)
    for splits in levels:
        for children in (tree.left[splits], tree.right[splits]):
            strength[children] = np.minimum(strength[children], strength[splits])
    return strength


def price_range(grown: Grown) -> Floats:
    """Prices in even ratios, from one that keeps nearly every split to one that keeps none."""
    useful = grown.gain[(grown.gain > 0) & (grown.tree.feature != LEAF)]
    if not len(useful):
        return np.ones(1)
    most = useful.max()
    return np.geomspace(max(useful.min(), most * 1e-12) / 2, most * 1.01, _N_PRICES)


def best_splits(grown: Grown, strength: NDArray[Any], n_splits: int) -> Marks:
    """Mark the strongest splits. Ties go by priority, and then to ancestors."""
    splits = np.flatnonzero(grown.tree.feature != LEAF)
    order = np.lexsort((-grown.priority[splits], -strength[splits]))
    is_kept = np.zeros(grown.tree.n_nodes, np.bool_)
    is_kept[splits[order[:n_splits]]] = True
    return is_kept


def parents_of(tree: Tree) -> Ints:
    """The root is its own parent."""
    splits = np.flatnonzero(tree.feature != LEAF)
    parents = np.zeros(tree.n_nodes, np.int32)
    parents[tree.left[splits]] = parents[tree.right[splits]] = splits
    return parents


def climb(nodes: Ints, parents: Ints, is_present: Marks) -> Ints:
    """Replace each node with its nearest ancestor that is present, which may be itself."""
    nodes = nodes.copy()
    climbing = np.flatnonzero(~is_present[nodes])
    while len(climbing):
        nodes[climbing] = above = parents[nodes[climbing]]
        climbing = climbing[~is_present[above]]
    return nodes


def cut_back(grown: Grown, is_kept: Marks) -> Grown:
    """Keep only the marked splits. The ancestors of each must be marked too."""
    tree = grown.tree
    is_kept = is_kept & (tree.feature != LEAF)
    if np.count_nonzero(is_kept) == tree.n_leaves - 1:
        return grown
    parents = parents_of(tree)
    is_present = is_kept[parents]
    is_present[0] = True
    nodes, position = np.flatnonzero(is_present), np.cumsum(is_present, dtype=np.int32) - 1
    is_split = is_kept[nodes]
    smaller = Tree(
        feature=np.where(is_split, tree.feature[nodes], LEAF),
        threshold=np.where(is_split, tree.threshold[nodes], 0.0),
        left=np.where(is_split, position[tree.left[nodes]], LEAF),
        right=np.where(is_split, position[tree.right[nodes]], LEAF),
        missing_left=tree.missing_left[nodes] & is_split,
        left_symbols=tree.left_symbols.take(nodes, is_split),
        right_symbols=tree.right_symbols.take(nodes, is_split),
        weight=tree.weight[nodes],
        value=tree.value[nodes],
    )
    leaves = position[climb(grown.held_leaves, parents, is_present)]
    return Grown(smaller, grown.gain[nodes], grown.priority[nodes], grown.held_rows, leaves)


def limit_leaves(grown: Grown, max_leaves: int | None) -> Grown:
    """The best subtree that has at most this many leaves."""
    if max_leaves is None or grown.tree.n_leaves <= max_leaves:
        return grown
    strength = strengths(grown, grown.tree.split_levels(), price_range(grown))
    return cut_back(grown, best_splits(grown, strength, max_leaves - 1))


def sum_upward(tree: Tree, levels: list[Ints], totals: Floats) -> Floats:
    """Give each split the sum of its leaves' rows of `totals`, in place."""
    for splits in reversed(levels):
        totals[splits] = totals[tree.left[splits]] + totals[tree.right[splits]]
    return totals


def shrunk_values(tree: Tree, levels: list[Ints], caution: float) -> Floats:
    """Hierarchical shrinkage: a split of n rows moves the value by n / (n + caution) of its step.

    Each result is an average of the values on the way to it, so class shares still add up to 1.
    """
    if not caution:
        return tree.value
    values = tree.value.copy()
    trust = (tree.weight / (tree.weight + caution))[:, None]
    for splits in levels:
        parents = np.concatenate([splits, splits])
        children = np.concatenate([tree.left[splits], tree.right[splits]])
        values[children] = values[parents] + trust[parents] * (
            tree.value[children] - tree.value[parents]
        )
    return values.clip(tree.value.min(), tree.value.max())  # against rounding

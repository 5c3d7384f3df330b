"""Cut a grown tree back, and pull its values toward those of their ancestors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir import LEAF, Floats, Ints, Tree
from treegen.learn.grower import Grown


def strengths(grown: Grown, levels: list[Ints], prices: Floats) -> NDArray[np.intp]:
    """For each node, how many of these ascending prices per leaf its split is worth paying.

    This is cost-complexity pruning. No node is stronger than its parent, and a leaf has 0.
    """
    tree = grown.tree
    profit = np.zeros((tree.n_nodes, len(prices)))
    for splits in reversed(levels):
        below = profit[tree.left[splits]] + profit[tree.right[splits]]
        profit[splits] = np.maximum(grown.gain[splits, None] - prices + below, 0)
    strength = np.count_nonzero(profit, axis=1)
    for splits in levels:
        for children in (tree.left[splits], tree.right[splits]):
            strength[children] = np.minimum(strength[children], strength[splits])
    return strength


def price_range(gains: Floats, n_prices: int) -> Floats:
    """Prices in even ratios, from one that keeps nearly every split to one that keeps none."""
    useful = gains[gains > 0]
    if not len(useful):
        return np.ones(1)
    most = useful.max()
    return np.geomspace(max(useful.min(), most * 1e-12) / 2, most * 1.01, n_prices)


def best_splits(grown: Grown, strength: NDArray[Any], n_splits: int) -> NDArray[np.bool_]:
    """Mark the strongest splits. Ties go by priority, and then to ancestors."""
    splits = np.flatnonzero(grown.tree.feature != LEAF)
    order = np.lexsort((-grown.priority[splits], -strength[splits]))
    is_kept = np.zeros(grown.tree.n_nodes, np.bool_)
    is_kept[splits[order[:n_splits]]] = True
    return is_kept


def cut_back(tree: Tree, is_kept: NDArray[np.bool_]) -> Tree:
    """The tree with only these splits, in preorder."""
    return tree.relinked(np.where(is_kept, tree.left, LEAF).tolist(), tree.right.tolist())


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
    return values

"""Cut grown trees back."""

import numpy as np
from numpy.typing import NDArray

from treegen.ir import LEAF, Floats, Ints, Tree
from treegen.learn.grown import Grown, Marks

_N_PRICES = 64


def strengths(grown: Grown, prices: Floats) -> NDArray[np.intp]:
    """For each node, how many of these ascending prices per leaf its split is worth paying.

    This is cost-complexity pruning. No node is stronger than its parent, and a leaf has 0.
    """
    nodes = grown.nodes
    # A row for each split, and a row of zeros that the leaves share.
    row_of = np.cumsum(grown.is_split) * grown.is_split
    left, right = row_of[nodes.left], row_of[nodes.right]
    profit = np.zeros((row_of.max() + 1, len(prices)))
    for splits in reversed(grown.levels):
        below = profit[left[splits]] + profit[right[splits]]
        profit[row_of[splits]] = np.maximum(grown.gain[splits, None] - prices + below, 0)
    strength: NDArray[np.intp] = np.count_nonzero(profit, axis=1)[row_of]
    for splits in grown.levels:
        strength[splits] = np.minimum(strength[splits], strength[grown.parents[splits]])
    return strength


def price_range(grown: Grown) -> Floats:
    """Prices in even ratios, from one that keeps nearly every split to one that keeps none."""
    useful = grown.gain[(grown.gain > 0) & grown.is_split]
    if not len(useful):
        return np.array([np.inf])
    most = useful.max()
    return np.append(np.geomspace(max(useful.min(), most * 1e-12) / 2, most, _N_PRICES - 1), np.inf)


def best_splits(grown: Grown, n_splits: int, strength: NDArray[np.intp] | None = None) -> Marks:
    """Mark the strongest splits. Ties go by priority, and then to ancestors."""
    splits = np.flatnonzero(grown.is_split)
    keys = [grown.priority] if strength is None else [grown.priority, strength]
    order = np.lexsort([-key[splits] for key in keys])
    is_kept = np.zeros(grown.nodes.n_nodes, np.bool_)
    is_kept[splits[order[:n_splits]]] = True
    return is_kept


def present_nodes(grown: Grown, is_kept: Marks) -> Marks:
    """The roots, and the children of the marked splits."""
    is_present = is_kept[grown.parents]
    is_present[grown.roots] = True
    return is_present


def climb(nodes: Ints, parents: Ints, is_present: Marks) -> Ints:
    """Replace each node with its nearest ancestor that is present, which may be itself."""
    nearest = np.where(is_present, np.arange(len(parents), dtype=np.int32), parents)
    while not np.array_equal(further := nearest.take(nearest), nearest):  # doubles each step
        nearest = further
    return nearest.take(nodes)


def cut_back(grown: Grown, is_kept: Marks, n_trees: int | None = None) -> Grown:
    """Keep only the marked splits, of the first `n_trees`. Their ancestors must be marked too."""
    old, roots = grown.nodes, grown.roots[:n_trees]
    end = grown.roots[len(roots)] if len(roots) < len(grown.roots) else old.n_nodes
    is_kept, is_held = is_kept & grown.is_split, grown.held_leaves < end
    is_present = present_nodes(grown, is_kept)
    nodes, position = np.flatnonzero(is_present[:end]), np.cumsum(is_present, dtype=np.int32) - 1
    is_split = is_kept[nodes]
    smaller = Tree(
        feature=np.where(is_split, old.feature[nodes], LEAF),
        threshold=np.where(is_split, old.threshold[nodes], 0.0),
        left=np.where(is_split, position[old.left[nodes]], LEAF),
        right=np.where(is_split, position[old.right[nodes]], LEAF),
        missing_left=old.missing_left[nodes] & is_split,
        left_symbols=old.left_symbols.take(nodes, is_split),
        right_symbols=old.right_symbols.take(nodes, is_split),
        weight=old.weight[nodes],
        value=old.value[nodes],
    )
    leaves = position[climb(grown.held_leaves[is_held], grown.parents, is_present)]
    figures = grown.gain[nodes], grown.priority[nodes], grown.held_rows[is_held]
    return Grown(smaller, position[roots], *figures, leaves)


def limit_leaves(grown: Grown, max_leaves: int | None) -> Grown:
    """The best subtree of one tree that has at most this many leaves."""
    if max_leaves is None or grown.n_leaves <= max_leaves:
        return grown
    return cut_back(grown, best_splits(grown, max_leaves - 1, strengths(grown, price_range(grown))))


def sum_upward(grown: Grown, totals: Floats) -> Floats:
    """Give each split the sum of its leaves' rows of `totals`, in place."""
    for splits in reversed(grown.levels):
        totals[splits] = totals[grown.nodes.left[splits]] + totals[grown.nodes.right[splits]]
    return totals

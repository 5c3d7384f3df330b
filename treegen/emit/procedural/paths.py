"""How rows are likely to pass through a tree. Only the speed of the code depends on this."""

import numpy as np

from treegen.ir import LEAF, Floats, Tree


def shares(tree: Tree) -> Floats:
    """The share of training rows at each node. If that is not known, each split halves them."""
    if tree.weight[0]:
        known: Floats = tree.weight / tree.weight[0]
        return known
    halved = np.ones(tree.n_nodes)
    for depth, splits in enumerate(tree.split_levels(), 1):
        halved[tree.left[splits]] = halved[tree.right[splits]] = 0.5**depth
    return halved


def mean_tests(tree: Tree) -> float:
    """The splits that a row passes."""
    return float(shares(tree) @ (tree.feature != LEAF))


def mean_surprises(tree: Tree) -> float:
    """The splits at which a row takes the rarer side, which a processor will have misjudged."""
    share, is_split = shares(tree), tree.feature != LEAF
    return float(np.minimum(share[tree.left], share[tree.right]) @ is_split)


def full_steps(tree: Tree, n_rows: int) -> int:
    """The levels that the deepest of so many rows is likely to pass."""
    share = shares(tree)
    return sum(bool(share[splits].sum() * n_rows >= 0.5) for splits in tree.split_levels())

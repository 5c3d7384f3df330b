"""Remove splits whose two sides predict the same."""

from dataclasses import replace

import numpy as np

from treegen.ir import LEAF, Model, Tree


def merge_equal_leaves(model: Model) -> Model:
    """Replace each split between two equal leaves with that leaf, until none is left."""
    return model.with_trees(map(merged, model.trees))


def merged(tree: Tree) -> Tree:
    """The same for one tree."""
    left, right, value = tree.left, tree.right, tree.value
    candidates = np.flatnonzero(left != LEAF)
    parent = None
    while True:
        twigs = candidates[(left[left[candidates]] == LEAF) & (left[right[candidates]] == LEAF)]
        equal = twigs[(value[left[twigs]] == value[right[twigs]]).all(axis=1)]
        if not len(equal):
            break
        if parent is None:
            left, value, parent = left.copy(), value.copy(), np.zeros_like(left)
            parent[left[candidates]] = parent[right[candidates]] = candidates
        value[equal] = value[left[equal]]
        left[equal] = LEAF
        candidates = np.unique(parent[equal[equal != 0]])
    if parent is None:
        return tree
    return replace(tree, value=value).relinked(left.tolist(), right.tolist())

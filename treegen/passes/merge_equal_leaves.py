"""Remove splits whose two sides predict the same."""

from dataclasses import replace

import numpy as np

from treegen.ir import LEAF, Model, Tree
from treegen.passes.changing import with_changed_trees


def merge_equal_leaves(model: Model) -> Model:
    """Replace each split between two equal leaves with that leaf, until none is left."""
    nodes, roots = model.nodes, model.nodes.node_roots()
    is_leaf, left, right = nodes.left == LEAF, nodes.left + roots, nodes.right + roots
    twigs = np.flatnonzero(~is_leaf & is_leaf[left] & is_leaf[right])
    equal = twigs[(nodes.value[left[twigs]] == nodes.value[right[twigs]]).all(axis=1)]
    return with_changed_trees(model, equal, merged)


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

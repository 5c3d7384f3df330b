"""Remove splits whose two sides predict the same."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir import LEAF, Floats, Ints, Model, Tree
from treegen.passes.changing import with_changed_trees


def merge_equal_leaves(model: Model) -> Model:
    """Replace each split between two equal leaves with that leaf, until none is left."""
    left, right = model.nodes.children()
    equal = _equal_twigs(np.flatnonzero(left != LEAF), left, right, model.nodes.value)
    return with_changed_trees(model, equal, merged)


def _equal_twigs(splits: NDArray[Any], left: Ints, right: Ints, value: Floats) -> NDArray[Any]:
    """Those of the splits whose children are equal leaves."""
    twigs = splits[(left[left[splits]] == LEAF) & (left[right[splits]] == LEAF)]
    equal: NDArray[Any] = twigs[(value[left[twigs]] == value[right[twigs]]).all(axis=1)]
    return equal


def merged(tree: Tree) -> Tree:
    """The same for one tree."""
    left, right, value = tree.left, tree.right, tree.value
    candidates = np.flatnonzero(left != LEAF)
    parent = None
    while len(equal := _equal_twigs(candidates, left, right, value)):
        if parent is None:
            left, value, parent = left.copy(), value.copy(), np.zeros_like(left)
            parent[left[candidates]] = parent[right[candidates]] = candidates
        value[equal] = value[left[equal]]
        left[equal] = LEAF
        candidates = np.unique(parent[equal[equal != 0]])
    if parent is None:
        return tree
    return replace(tree, value=value).relinked(left.tolist(), right.tolist())

"""Share a score out among the columns that a row's splits tested."""

import numpy as np

from treegen.interpret.rows import Array
from treegen.ir import LEAF, Floats, Ints, Tree

STEP_SECONDS = 1.5e-6
"""Roughly what `credit` takes for each split without Numba."""


def parents(tree: Tree) -> Ints:
    parent = np.zeros(tree.n_nodes, np.int32)
    splits = np.flatnonzero(tree.feature != LEAF)
    parent[tree.left[splits]] = parent[tree.right[splits]] = splits
    return parent


def credit(
    feature: Ints,
    parent: Ints,
    values: Floats,
    leaves: Ints,
    slots: Array,
    base: Floats,
    amounts: Floats,
) -> None:
    """For one tree, add its root's value to `base` and each step's change to its column.

    `slots` names a column of `values` for each row. A row that names none is left alone.
    """
    path = np.empty(len(feature) // 2 + 1, np.int32)
    for row, slot in enumerate(slots):
        if not 0 <= slot < values.shape[1]:
            continue
        base[row] += values[0, slot]
        node, depth = leaves[row], 0
        while node:
            path[depth] = node
            node, depth = parent[node], depth + 1
        for level in range(depth - 1, -1, -1):
            child = path[level]
            amounts[row, feature[node]] += values[child, slot] - values[node, slot]
            node = child

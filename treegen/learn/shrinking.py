"""Pull each node's value toward those of its ancestors.

This is hierarchical shrinkage: a split of n rows moves the value by n / (n + caution) of its step.
Each result is an average of the values on the way to it, so class shares still add up to 1.
"""

from collections.abc import Iterator

import numpy as np

from treegen.ir import Floats, Ints
from treegen.learn.grown import Grown


def shrunk_levels(grown: Grown, cautions: Floats) -> Iterator[tuple[Ints, Floats]]:
    """The nodes at each depth, with their values as (nodes, cautions, width)."""
    tree, nodes = grown.nodes, grown.roots
    steps = tree.value - tree.value[grown.parents]
    rows_above = tree.weight[grown.parents, None]
    trust = rows_above / (rows_above + cautions)
    values = np.repeat(tree.value[nodes, None], len(cautions), axis=1)
    while len(nodes):
        yield nodes, values
        (splits,) = grown.is_split[nodes].nonzero()
        nodes = np.concatenate([tree.left[nodes[splits]], tree.right[nodes[splits]]])
        values = values[np.concatenate([splits, splits])]
        values += trust[nodes, :, None] * steps[nodes, None]


def shrunk_values(grown: Grown, caution: float) -> Floats:
    raw = grown.nodes.value
    shrunk = np.empty_like(raw)
    for nodes, values in shrunk_levels(grown, np.array([caution])):
        shrunk[nodes] = values[:, 0]
    return shrunk.clip(raw.min(), raw.max())  # against rounding

"""Rewrite the few trees that whole-model arrays have shown to need it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Model, Tree


def with_changed_trees(model: Model, nodes: NDArray[Any], change: Callable[[Tree], Tree]) -> Model:
    """Apply `change` to each tree that holds one of these positions in `model.nodes`."""
    if not len(nodes):
        return model
    owners = set((np.searchsorted(model.nodes.bounds, nodes, "right") - 1).tolist())
    trees = enumerate(model.trees)
    return model.with_trees(change(tree) if at in owners else tree for at, tree in trees)

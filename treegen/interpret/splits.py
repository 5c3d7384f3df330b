"""Several trees as one set of arrays, so that packing them takes no loop over nodes."""

from collections.abc import Sequence

import numpy as np

from treegen.interpret.rows import Array
from treegen.ir import LEAF, Combine, Floats, Model, Tree


class Splits:
    """One entry per split, in trees whose nodes are numbered end to end."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        self._trees = trees
        self.sizes = np.array([tree.n_nodes for tree in trees])
        self.roots = np.cumsum(self.sizes) - self.sizes
        self.n_nodes = int(self.sizes.sum())
        self.tree = np.repeat(np.arange(len(trees)), self.sizes // 2)
        self.node = np.flatnonzero(np.concatenate([tree.feature for tree in trees]) != LEAF)
        self.feature, self.threshold = self._own("feature"), self._own("threshold")
        self.missing_left = self._own("missing_left")
        self.left = self._own("left") + self.roots[self.tree]
        self.right = self._own("right") + self.roots[self.tree]

    def __len__(self) -> int:
        return len(self.node)

    def left_symbols(self) -> tuple[Array, Array]:
        """The codes that go left, end to end, and how many each split has."""
        sets = [tree.left_symbols for tree in self._trees]
        counts = np.concatenate([each.starts[1:] - each.starts[:-1] for each in sets])
        return np.concatenate([each.codes for each in sets]), counts[self.node]

    def _own(self, name: str) -> Array:
        return np.concatenate([getattr(tree, name) for tree in self._trees]).take(self.node)


def positions_within(groups: Array) -> Array:
    """For ascending group numbers, each entry's position within its own group."""
    counts = np.bincount(groups)
    return np.asarray(np.arange(len(groups)) - (np.cumsum(counts) - counts)[groups])


def node_values(model: Model, tree: Tree) -> Floats:
    """What each node adds to the scores. In a vote, a leaf gives 1 to its first largest class."""
    if model.combine is not Combine.VOTE:
        return tree.value
    votes = np.arange(tree.width) == tree.value.argmax(axis=1)[:, None]
    return np.where((tree.feature == LEAF)[:, None], votes, tree.value)

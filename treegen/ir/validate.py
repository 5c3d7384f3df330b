"""Check trees once, so that nothing later has to. Compiled kernels index by them unchecked."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import ModelError
from treegen.ir.feature import Feature, Kind
from treegen.ir.tree import LEAF, SymbolSets, Tree

# Thresholds that every target can write as a date or a time, with the next one up: years 1 to 9999.
TEMPORAL_RANGE = {
    Kind.DATE: (-719_162, 2_932_895),
    Kind.DATETIME: (-62_135_596_800, 253_402_300_798),
    Kind.TIME: (0, 86_398),
}

# Many small trees are checked as one array, and large ones a few at a time.
_NODES_PER_CHECK = 200_000


def check_trees(trees: Sequence[Tree], inputs: Sequence[Feature], n_scores: int) -> None:
    first = n_nodes = 0
    for index, tree in enumerate(trees):
        if problem := _shape_problem(tree, n_scores):
            raise ModelError(f"Tree {index + 1} {problem}.")
        n_nodes += tree.n_nodes
        if n_nodes >= _NODES_PER_CHECK or index == len(trees) - 1:
            _Nodes(trees[first : index + 1], first).check(inputs)
            first, n_nodes = index + 1, 0


def _shape_problem(tree: Tree, n_scores: int) -> str | None:
    n_nodes = tree.n_nodes
    flat = (tree.feature, tree.threshold, tree.left, tree.right, tree.missing_left, tree.weight)
    if n_nodes == 0:
        return "has no nodes"
    if any(array.shape != (n_nodes,) for array in flat) or tree.value.shape[:-1] != (n_nodes,):
        return "has arrays of different lengths"
    if tree.width not in (1, n_scores) or not 0 <= tree.output <= n_scores - tree.width:
        return f"does not feed one or all of the model's {n_scores} scores"
    for sets in (tree.left_symbols, tree.right_symbols):
        is_aligned = sets.starts.shape == (n_nodes + 1,) and sets.starts[0] == 0
        if not is_aligned or sets.codes.shape != (sets.starts[-1],):
            return "has symbol sets that do not match its nodes"
    return None


class _Nodes:
    """The nodes of several trees, end to end."""

    def __init__(self, trees: Sequence[Tree], n_earlier_trees: int) -> None:
        self.trees = trees
        self.n_earlier_trees = n_earlier_trees
        sizes = np.array([tree.n_nodes for tree in trees])
        self.roots = np.cumsum(sizes) - sizes
        self.root = np.repeat(self.roots, sizes)
        self.size = np.repeat(sizes, sizes)
        self.feature = self.joined("feature")

    def joined(self, name: str) -> NDArray[Any]:
        return np.concatenate([getattr(tree, name) for tree in self.trees])

    def refuse(self, is_wrong: NDArray[np.bool_], problem: str) -> None:
        if is_wrong.any():
            position = int(is_wrong.argmax())
            tree = self.n_earlier_trees + int(np.searchsorted(self.roots, position, "right"))
            raise ModelError(f"Tree {tree}, node {position - self.root[position]} {problem}.")

    def check(self, inputs: Sequence[Feature]) -> None:
        is_unknown = (self.feature < LEAF) | (self.feature >= len(inputs))
        self.refuse(is_unknown, f"tests a column outside the model's {len(inputs)}")
        self.check_links()
        self.check_thresholds(inputs)
        weight = self.joined("weight")
        self.refuse(~np.isfinite(weight) | (weight < 0), "has an impossible row count")
        if not all(np.isfinite(tree.value).all() for tree in self.trees):
            is_finite = np.concatenate([np.isfinite(tree.value).all(axis=1) for tree in self.trees])
            self.refuse(~is_finite, "has a value that is not finite")
        self.check_symbols([tree.left_symbols for tree in self.trees], inputs)
        self.check_symbols([tree.right_symbols for tree in self.trees], inputs)

    def check_links(self) -> None:
        is_split = self.feature != LEAF
        node = np.arange(len(is_split)) - self.root
        n_parents = (node == 0).astype(np.int64)
        for child in (self.joined("left"), self.joined("right")):
            is_in_order = np.where(is_split, (child > node) & (child < self.size), child == LEAF)
            self.refuse(~is_in_order, "has a child that is out of range or makes a cycle")
            n_parents += np.bincount((child + self.root)[is_split], minlength=len(node))
        self.refuse(n_parents != 1, "does not have exactly one parent")

    def check_thresholds(self, inputs: Sequence[Feature]) -> None:
        threshold = self.joined("threshold")
        self.refuse(~(threshold > -np.inf), "has a threshold that is not a number")
        for kind in TEMPORAL_RANGE.keys() & {feature.kind for feature in inputs}:
            low, high = TEMPORAL_RANGE[kind]
            # LEAF indexes the extra last entry.
            is_kind = np.array([feature.kind is kind for feature in inputs] + [False])
            fits = (threshold == np.inf) | (threshold == np.clip(np.floor(threshold), low, high))
            self.refuse(is_kind[self.feature] & ~fits, f"has a threshold that is not a {kind}")

    def check_symbols(self, sets: Sequence[SymbolSets], inputs: Sequence[Feature]) -> None:
        if not any(each.starts.any() for each in sets):
            return
        sizes: NDArray[Any] = np.concatenate([np.diff(each.starts.astype(int)) for each in sets])
        self.refuse(sizes < 0, "has a damaged symbol set")
        codes = np.concatenate([each.codes for each in sets])
        owner = np.repeat(np.arange(len(sizes)), sizes)
        n_symbols = np.array([len(feature.symbols) for feature in inputs] + [0])
        is_bad = (codes < 0) | (codes >= n_symbols[self.feature[owner]])
        is_bad[1:] |= (owner[1:] == owner[:-1]) & (codes[1:] <= codes[:-1])
        is_wrong = np.zeros(len(sizes), np.bool_)
        is_wrong[owner[is_bad]] = True
        self.refuse(is_wrong, "lists symbols that are unknown, repeated or out of order")

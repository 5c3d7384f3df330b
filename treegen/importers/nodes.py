"""The nodes of a library's trees, end to end, so that each step handles all trees at once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import ModelError
from treegen.ir import LEAF, Floats

_PER_NODE = ("feature", "threshold", "left", "right", "missing_left", "weight", "value")


@dataclass(frozen=True, eq=False)
class Nodes:
    """A tree starts with its root, and its children are numbered from there. Not yet checked."""

    feature: NDArray[Any]
    threshold: Floats
    """May be NaN, which no present value passes."""
    left: NDArray[Any]
    right: NDArray[Any]
    missing_left: NDArray[Any]
    weight: NDArray[Any]
    value: Floats
    """(nodes, width)"""
    sets: Mapping[int, Collection[int]]
    """The library's codes that go left, by position among all nodes. Any other goes right."""
    sizes: Sequence[int]
    outputs: Sequence[int] = (0,)
    """The first score that each tree feeds."""

    @classmethod
    def joined(cls, parts: Sequence["Nodes"]) -> "Nodes":
        if not parts:
            raise ModelError("The model has no trees.")
        sets: dict[int, Collection[int]] = {}
        first = 0
        for part in parts:
            sets.update((first + node, codes) for node, codes in part.sets.items())
            first += len(part.left)
        return cls(
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in _PER_NODE},
            sets=sets,
            sizes=[size for part in parts for size in part.sizes],
            outputs=[output for part in parts for output in part.outputs],
        )

    @cached_property
    def roots(self) -> NDArray[np.intp]:
        return np.cumsum([0, *self.sizes])[:-1]

    @cached_property
    def children(self) -> NDArray[np.intp]:
        """(2, nodes): left and right as positions among all nodes, or LEAF."""
        own = np.array([self.left, self.right], np.intp)
        return np.where(own == LEAF, LEAF, own + np.repeat(self.roots, self.sizes))

    def scaled(self, factor: float) -> "Nodes":
        return replace(self, value=self.value * factor)

    def codes_by_column(self) -> dict[int, list[int]]:
        """The codes that occur in some set, for each column that has a set."""
        found: dict[int, set[int]] = {}
        for node, codes in self.sets.items():
            found.setdefault(self.feature.item(node), set()).update(codes)
        return {column: sorted(codes) for column, codes in found.items()}

    def in_order(self) -> "Nodes":
        """Checked to be trees, with children after their parents and no pruned leaves."""
        if not self.sizes or 0 in self.sizes:
            raise ModelError("The model has no trees, or one without nodes.")
        is_split, size = self.left != LEAF, np.repeat(self.sizes, self.sizes)
        self._refuse(is_split == (self.right == LEAF), "has only one child")
        for child in (self.left, self.right):
            is_stray = (child < LEAF) | (child >= size)
            self._refuse(is_stray, f"points to node {child[is_stray.argmax()]}, which it lacks")
        splits = np.flatnonzero(is_split)
        children = self.children[:, splits]
        n_parents = np.bincount(np.append(self.roots, children), minlength=len(size))
        self._refuse(n_parents > 1, "is reached twice, so the nodes do not form a tree")
        return self if n_parents.all() and (children > splits).all() else self._by_depth()

    def _by_depth(self) -> "Nodes":
        levels = [self.roots]
        while len(levels[-1]):
            children = self.children[:, levels[-1]].ravel()
            levels.append(children[children != LEAF])
        reached = np.concatenate(levels)
        owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
        order = reached[np.argsort(owner[reached], kind="stable")]
        position = np.full(len(owner), LEAF)
        position[order] = np.arange(len(order))
        self._refuse((position == LEAF) & (self.left != LEAF), "cannot be reached from the root")
        children, root = self.children[:, order], position[self.roots][owner[order]]
        left, right = np.where(children == LEAF, LEAF, position[children] - root)
        arrays = {name: getattr(self, name)[order] for name in _PER_NODE}
        return Nodes(
            **(arrays | {"left": left, "right": right}),
            sets={position.item(node): codes for node, codes in self.sets.items()},
            sizes=np.bincount(owner[order]).tolist(),
            outputs=self.outputs,
        )

    def _refuse(self, is_wrong: NDArray[np.bool_], problem: str) -> None:
        if is_wrong.any():
            at = int(is_wrong.argmax())
            tree = int(np.searchsorted(self.roots, at, "right"))
            raise ModelError(f"Tree {tree}, node {at - self.roots[tree - 1]} {problem}.")


def set_bits(words: NDArray[Any]) -> list[int]:
    """The positions of the bits that are set in 32-bit words, lowest first."""
    bits = np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little")
    positions: list[int] = np.flatnonzero(bits).tolist()
    return positions

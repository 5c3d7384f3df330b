"""Choose the nodes to draw and place them, root on the left and a row for each leaf.

A subtree has a band of rows to itself, and its labels lie to the right of its parent's, so no
two labels can meet.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from treegen.emit.siblings import Branch, Siblings
from treegen.emit.svg.canvas import width_of
from treegen.emit.svg.labels import Condition, condition_of
from treegen.ir import LEAF, Feature, Floats, Tree

BEND = 36
"""The width in which branches fan out, which holds no text."""
LINE_HEIGHT = 15

_MOST_ROWS = 64
_MOST_SIBLINGS = 24
_LEVELS_AT_ANY_WIDTH = 6
_ROOMY_WIDTH, _MOST_WIDTH = 680, 860
_STEM = 14
_THICKEST, _THINNEST = 24, 1.2
_ROW_HEIGHT = 26


@dataclass(eq=False)
class Twig:
    """A node as drawn, with the branch that leads to it."""

    weight: float
    value: Floats
    n_leaves: int
    condition: Condition = Condition()
    takes_missing: bool = False
    below: list[Branch] = field(default_factory=list)
    children: list["Twig"] = field(default_factory=list)
    depth: int = 0
    left: float = 0.0
    """Where its label starts."""
    right: float = _STEM
    """Where its children fan out, or else where its label ends."""
    y: float = 0.0
    thickness: float = 0.0
    lines: list[str] = field(default_factory=list)

    @property
    def is_folded(self) -> bool:
        return self.n_leaves > 1 and not self.children


def lay_out(tree: Tree, inputs: Sequence[Feature]) -> list[Twig]:
    """The root, then the rest in preorder, with x and y counted from the tree's own corner."""
    unfolder = _Unfolder(tree, inputs)
    twigs = unfolder.unfolded(is_stacked=False)
    if max(twig.right for twig in twigs) > _ROOMY_WIDTH:
        twigs = unfolder.unfolded(is_stacked=True)
    width = max(twig.right for twig in twigs)
    for twig in twigs[1:]:
        one_line = twig.condition.lines(is_stacked=False)
        if twig.is_folded and twig.left + width_of(one_line[0]) <= width:
            twig.lines = one_line
    _place_in_rows(twigs)
    return twigs


class _Unfolder:
    def __init__(self, tree: Tree, inputs: Sequence[Feature]) -> None:
        self.tree, self.inputs, self.siblings = tree, inputs, Siblings(tree, inputs)
        self.n_leaves = (tree.feature == LEAF).astype(int)
        for splits in reversed(tree.split_levels()):
            left, right = tree.left[splits], tree.right[splits]
            self.n_leaves[splits] = self.n_leaves[left] + self.n_leaves[right]

    def unfolded(self, *, is_stacked: bool) -> list[Twig]:
        """Open the nodes with the most rows first, for as long as there is room."""
        root, n_rows, turn = self._twig(0), 1, count()
        waiting = [(0.0, next(turn), root)]
        while waiting:
            *_, twig = heapq.heappop(waiting)
            children = self._children(twig, is_stacked)
            is_narrow = all(child.right <= _MOST_WIDTH for child in children)
            is_in_view = is_narrow or twig.depth < _LEVELS_AT_ANY_WIDTH
            if children and is_in_view and n_rows + len(children) - 1 <= _MOST_ROWS:
                twig.children = children
                n_rows += len(children) - 1
                for child in children:
                    heapq.heappush(waiting, (-child.weight, next(turn), child))
        twigs, stack = [], [root]
        while stack:
            twigs.append(stack.pop())
            stack += reversed(twigs[-1].children)
        return twigs

    def _twig(self, node: int) -> Twig:
        node, below = self.siblings.below(node)
        weight, n_leaves = self.siblings.weight[node], int(self.n_leaves[node])
        return Twig(weight, self.tree.value[node], n_leaves, below=below)

    def _children(self, parent: Twig, is_stacked: bool) -> list[Twig]:
        by_rows = sorted(parent.below, key=lambda branch: -self.siblings.weight[branch.node])
        rest = by_rows[_MOST_SIBLINGS - 1 :] if len(by_rows) > _MOST_SIBLINGS else []
        hidden = {branch.node for branch in rest}
        children = [self._child(branch) for branch in parent.below if branch.node not in hidden]
        if rest:
            children.append(self._summary(rest))
        for child in children:
            child.depth, child.left = parent.depth + 1, parent.right + BEND
            child.lines = child.condition.lines(is_stacked=is_stacked and bool(child.below))
            child.right = child.left + max(map(width_of, child.lines))
        forks = [child for child in children if child.below]
        for child in forks:
            child.right = max(fork.right for fork in forks)
        return children

    def _child(self, branch: Branch) -> Twig:
        twig = self._twig(branch.node)
        twig.condition = condition_of(self.inputs[branch.index], branch)
        twig.takes_missing = branch.takes_missing
        return twig

    def _summary(self, branches: Sequence[Branch]) -> Twig:
        """One twig for the smallest of too many siblings."""
        nodes, index = [branch.node for branch in branches], branches[0].index
        weights = self.tree.weight[nodes]
        value = np.average(self.tree.value[nodes], 0, weights if weights.any() else None)
        takes_missing = any(branch.takes_missing for branch in branches)
        symbols = sorted(symbol for branch in branches for symbol in branch.symbols)
        merged = Branch(LEAF, index, takes_missing, symbols=symbols)
        merged.takes_others = any(branch.takes_others for branch in branches)
        condition = condition_of(self.inputs[index], merged)
        return Twig(weights.sum(), value, self.n_leaves[nodes].sum(), condition, takes_missing)


def _place_in_rows(twigs: list[Twig]) -> None:
    heaviest = max(twig.weight for twig in twigs)
    tops, top = {}, 0.0
    for twig in twigs:
        twig.thickness = max(_THICKEST * twig.weight / heaviest, _THINNEST) if heaviest else 3.0
        tops[twig] = top
        if not twig.children:
            label_height = LINE_HEIGHT * max(len(twig.lines), 1)
            twig.y = top + label_height + twig.thickness / 2
            top += max(_ROW_HEIGHT, label_height + twig.thickness + 8)
    for twig in reversed(twigs):
        if twig.children:
            middle = (twig.children[0].y + twig.children[-1].y) / 2
            twig.y = max(middle, tops[twig] + LINE_HEIGHT * len(twig.lines) + twig.thickness / 2)

"""Write trees as if/else statements."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from treegen.emit.branches import Step, lay_out
from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.language import Language
from treegen.ir import LEAF, Model, Tree

Leaves = Mapping[int, str]
"""What to do at each leaf. Several statements are parted by line breaks."""

_Line = tuple[Step, int, str]


def is_modest(model: Model, most_nodes: int, deepest: int) -> bool:
    """Whether the model's statements would be few and shallow enough.

    Listed symbols and further values in a leaf make statements longer, so they count too.
    """
    size = model.n_nodes + sum(len(tree.left_symbols.codes) for tree in model.trees) // 4
    if size > most_nodes:
        return False
    for tree in model.trees:
        if tree.width > 1 and not model.is_single_tree:
            size += int(np.count_nonzero(tree.value[tree.feature == LEAF])) - tree.n_leaves
        if tree.n_leaves > deepest and len(tree.split_levels()) > deepest:
            return False
    return size <= most_nodes


class Writer:
    """Gives the lines of a function's body, indented once."""

    def __init__(self, language: Language, columns: Sequence[Column]) -> None:
        self._language = language
        self._columns = columns

    def returning(self, tree: Tree, result: Callable[[int], str]) -> list[str]:
        """A tree whose leaves return the expression that `result` gives for their node."""
        end = self._language.semicolon
        leaves = np.flatnonzero(tree.feature == LEAF).tolist()
        return self._lines(tree, {leaf: f"return {result(leaf)}{end}" for leaf in leaves})

    def summing(self, trees: Sequence[Tree], totals: Sequence[str], first: int = 1) -> list[str]:
        """Trees whose leaves add to `totals`, the variable of each score, numbered from `first`."""
        language = self._language
        lines: list[str] = []
        for number, tree in enumerate(trees, first):
            lines += ("", f"{language.indent}{language.comment_mark} Tree {number}")
            lines += self._lines(tree, self._additions(tree, totals[tree.output :]))
        return lines

    def _additions(self, tree: Tree, totals: Sequence[str]) -> Leaves:
        number, end = self._language.number, self._language.semicolon
        leaves = np.flatnonzero(tree.feature == LEAF)
        values = tree.value[leaves]
        is_written = values != 0
        is_written[:, 0] |= ~is_written.any(axis=1)  # a branch cannot be empty
        rows, scores = np.nonzero(is_written)
        additions: dict[int, str] = {}
        for leaf, score, value in zip(
            leaves[rows].tolist(), scores.tolist(), values[is_written].tolist(), strict=True
        ):
            addition = f"{totals[score]} {'-' if value < 0 else '+'}= {number(abs(value))}{end}"
            additions[leaf] = f"{additions[leaf]}\n{addition}" if leaf in additions else addition
        return additions

    def _lines(self, tree: Tree, leaves: Leaves) -> list[str]:
        language, condition = self._language, self._conditions(tree)
        lines = []
        for step, nesting, text in self._joined(
            (step, nesting, condition(node, side) if step <= Step.ELIF else leaves.get(node, ""))
            for step, nesting, node, side in lay_out(tree, language.max_nesting)
        ):
            if step is not Step.LEAF:
                before, after = language.steps[step]
                text = f"{before}{text}{after}" if step <= Step.ELIF else before
            if text:
                indent = language.indent * (nesting + 1)
                lines.append(indent + text.replace("\n", "\n" + indent))
        return lines

    def _joined(self, lines: Iterable[_Line]) -> list[_Line]:
        """Join neighbouring branches that do the same thing, as a person would."""
        joined: list[_Line] = []
        for line in lines:
            if line[0] is Step.LEAF and len(joined) > 2 and joined[-2] == line:
                step, nesting, first = joined[-3]
                if joined[-1][0] is Step.ELIF:
                    joined[-3:] = [(step, nesting, self._language.either(first, joined[-1][2]))]
            joined.append(line)
        return joined

    def _conditions(self, tree: Tree) -> Callable[[int, bool], str]:
        """What gives the test for whether a row goes to one side of a node."""
        language, columns = self._language, self._columns
        features, thresholds = tree.feature.tolist(), tree.threshold.tolist()
        missing_left = tree.missing_left.tolist()

        def condition(node: int, tests_left: bool) -> str:
            column, threshold = columns[features[node]], thresholds[node]
            if column.feature.is_symbolic:
                is_left = language.is_among(column, tree.left_symbols[node], missing_left[node])
                return is_left if tests_left else language.negated(is_left)
            takes_missing = tests_left == missing_left[node]
            if threshold < math.inf:
                test = language.compare(column, ">" if missing_left[node] else "<=", threshold)
                return language.negated(test) if takes_missing else test
            if missing_left[node]:
                return language.literal(tests_left)
            return language.is_missing(column) if takes_missing else language.is_present(column)

        return condition

"""Write trees as if/else statements."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from treegen.emit.branches import Step, lay_out
from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.language import Language
from treegen.ir import LEAF, Model, Tree

Leaves = Mapping[int, str]
"""What to do at each leaf. Several statements are parted by line breaks."""

# Looking up a member of an enum is slow.
_ELIF, _LEAF = Step.ELIF, Step.LEAF


def is_modest(model: Model, most_nodes: int, deepest: int) -> bool:
    """Whether the model's statements would be few and shallow enough."""
    if model.n_nodes > most_nodes or sum(map(statement_size, model.trees)) > most_nodes:
        return False
    return all(t.n_leaves <= deepest or len(t.split_levels()) <= deepest for t in model.trees)


def statement_size(tree: Tree) -> int:
    """Its nodes, plus some for the symbols and further leaf values that lengthen statements."""
    size = tree.n_nodes + len(tree.left_symbols.codes) // 4
    if tree.width > 1:
        size += max(0, int(np.count_nonzero(tree.value[tree.feature == LEAF])) - tree.n_leaves)
    return size


class Writer:
    """Gives the lines of a function's body, indented once."""

    def __init__(self, language: Language, columns: Sequence[Column]) -> None:
        self._language = language
        self._columns = columns
        self._around = {**language.steps, _LEAF: ("", "")}

    def returning(self, tree: Tree, result: Callable[[int], str]) -> list[str]:
        """A tree whose leaves return the expression that `result` gives for their node."""
        end = self._language.semicolon
        return self.doing(tree, lambda leaf: f"return {result(leaf)}{end}")

    def doing(self, tree: Tree, action: Callable[[int], str]) -> list[str]:
        """A tree whose leaves run the statements that `action` gives for their node."""
        leaves = np.flatnonzero(tree.feature == LEAF).tolist()
        return self._lines(tree, {leaf: action(leaf) for leaf in leaves})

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
        leaves = (tree.feature == LEAF).nonzero()[0]

        def addition(total: str, value: float) -> str:
            return f"{total} {'-' if value < 0 else '+'}= {number(abs(value))}{end}"

        if tree.width == 1:
            values = zip(leaves.tolist(), tree.value[leaves, 0].tolist(), strict=True)
            return {leaf: addition(totals[0], value) for leaf, value in values}
        # Zeros are left out, but a branch cannot be empty.
        return {
            leaf: "\n".join([addition(totals[at], x) for at, x in enumerate(row) if x])
            or addition(totals[0], 0.0)
            for leaf, row in zip(leaves.tolist(), tree.value[leaves].tolist(), strict=True)
        }

    def _lines(self, tree: Tree, leaves: Leaves) -> list[str]:
        lines = []
        for step, nesting, text in self._steps(tree, leaves):
            before, after = self._around[step]
            if before or text:
                indent = self._language.indent * (nesting + 1)
                if "\n" in text:
                    text = text.replace("\n", "\n" + indent)
                lines.append(f"{indent}{before}{text}{after}")
        return lines

    def _steps(self, tree: Tree, leaves: Leaves) -> list[tuple[Step, int, str]]:
        """Each step with its condition or statement. Neighbours that do the same are joined."""
        condition = self._conditions(tree)
        steps: list[tuple[Step, int, str]] = []
        for step, nesting, node, tests_left in lay_out(tree, self._language.max_nesting):
            if step is not _LEAF:
                steps.append((step, nesting, condition(node, tests_left) if step <= _ELIF else ""))
                continue
            leaf = (step, nesting, leaves[node])
            if len(steps) > 2 and steps[-2] == leaf and steps[-1][0] is _ELIF:
                (first_step, level, first), _, (_, _, second) = steps[-3:]
                steps[-3:] = [(first_step, level, self._language.either(first, second))]
            steps.append(leaf)
        return steps

    def _conditions(self, tree: Tree) -> Callable[[int, bool], str]:
        """What gives the test for whether a row goes to one side of a node."""
        language, columns = self._language, self._columns
        features, thresholds = tree.feature.tolist(), tree.threshold.tolist()
        missing_left = tree.missing_left.tolist()

        def condition(node: int, tests_left: bool) -> str:
            column, threshold = columns[features[node]], thresholds[node]
            if column.is_symbolic:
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

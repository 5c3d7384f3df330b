"""The text target: a line per branch, which `modelfile.text` reads back."""

from collections import defaultdict
from collections.abc import Sequence

from treegen.emit.job import Job
from treegen.emit.siblings import Branch, Siblings
from treegen.emit.templates import render
from treegen.emit.text.leaves import LeafWriter
from treegen.emit.text.opening import opening_lines
from treegen.errors import LimitError
from treegen.ir import Feature, Model, Tree
from treegen.ir.notation import threshold_text
from treegen.ir.text_syntax import INDENT, quoted, quoted_name

# Indents make the size of the text grow with the square of the depth.
_MOST_LEVELS = 10_000


def generate(job: Job) -> str:
    model = job.original
    leaves = LeafWriter(model, job.options.exact)
    branches = _BranchWriter(model.inputs)
    trees = [
        (_heading(model, number, tree), branches.lines(tree, leaves.texts(tree)))
        for number, tree in enumerate(model.trees, 1)
    ]
    opening = opening_lines(job, leaves, branches.listed_symbols, branches.n_leaves)
    return render("text.txt.jinja", opening=opening, trees=trees)


def _heading(model: Model, number: int, tree: Tree) -> str:
    if tree.width < model.n_scores:
        return f"tree {number} for {quoted(model.classes[tree.output])}"
    return "" if model.is_single_tree else f"tree {number}"


class _BranchWriter:
    def __init__(self, inputs: Sequence[Feature]) -> None:
        self.inputs = inputs
        self.names = ["$" * (not f.is_symbolic) + quoted_name(f.name) for f in inputs]
        self.listed_symbols: dict[int, dict[str, str]] = defaultdict(dict)
        """By input: each symbol that some branch lists, and its quoted form."""
        self.n_leaves = 0

    def lines(self, tree: Tree, leaf_texts: dict[int, str]) -> list[str]:
        siblings = Siblings(tree, self.inputs)
        weight = siblings.weight
        lines = []
        stack = [(0, 0, "")]
        while stack:
            node, depth, start = stack.pop()
            node, branches = siblings.below(node)
            if not branches:
                lines.append(f"{start} : {leaf_texts[node]}".lstrip())
                self.n_leaves += 1
                continue
            if depth:
                lines.append(start.rstrip())
            if depth == _MOST_LEVELS:
                raise LimitError(f"--target text takes trees of up to {_MOST_LEVELS:,} levels.")
            star = max(branches, key=lambda branch: (weight[branch.node], branch.takes_missing))
            for branch in reversed(branches):
                test = self._test(branch, is_starred=branch is star)
                stack.append((branch.node, depth + 1, INDENT * depth + test))
        return lines

    def _test(self, branch: Branch, *, is_starred: bool) -> str:
        feature = self.inputs[branch.index]
        values = ""
        if branch.symbols:
            values = ", ".join(self._listed(branch.index, str(symbol)) for symbol in branch.symbols)
        elif branch.low < branch.high:
            low, high = threshold_text(feature, branch.low), threshold_text(feature, branch.high)
            values = f"{low} .. {high}"
        words = [f"= {values}"] if values else []
        # Unless a branch says otherwise, missing values follow the star, and others follow them.
        if branch.takes_others and not (values and branch.takes_missing):
            words.append("or other" if words else "is other")
        if branch.takes_missing and not (words and is_starred):
            words.append("or missing" if words else "is missing")
        return f"{self.names[branch.index]} {' '.join(words)} {'*' * is_starred}"

    def _listed(self, index: int, symbol: str) -> str:
        listed = self.listed_symbols[index]
        if symbol not in listed:
            listed[symbol] = quoted(symbol)
        return listed[symbol]

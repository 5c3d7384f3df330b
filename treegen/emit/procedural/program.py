"""The parts of a generated program that read alike in every language."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treegen.emit.header import header_lines
from treegen.emit.job import Job
from treegen.emit.procedural.columns import Parameter, ValueType, columns_of
from treegen.emit.procedural.finishing import Finisher
from treegen.emit.procedural.language import Language
from treegen.emit.procedural.paths import Paths
from treegen.emit.procedural.statements import Sides, Writer, leaves_of
from treegen.emit.procedural.tables import LANES, Tables, flatten
from treegen.ir import LEAF, Tree
from treegen.ir.rules import leaf_rules
from treegen.passes.leaves import node_classes

_MOST_NODES_TO_READ = 400
# A side of at most this many nodes goes first even if it is the rarer one, since CPython compares
# floats fastest before a short jump.
_SMALL_SUBTREE = 40
# Statements are fastest for one row, and tables for a batch. A larger tree than this gets both.
_MOST_NODES_WITHOUT_TABLES = 512


class Group(NamedTuple):
    """Trees that follow one another, and share a function."""

    trees: Sequence[Tree]
    first: int
    last: int
    """Both count from 1."""
    totals: dict[int, str]
    """The variable of each score that they feed."""
    columns: list[Parameter]
    """Those that they test."""


class Program:
    def __init__(self, job: Job, language: Language) -> None:
        model, options, namer = job.model, job.options, language.namer()
        self.job, self.model, self.options, self.language = job, model, options, language
        self.namer = namer
        header = header_lines(job.original, model.inputs, options, in_comment=language.in_comment)
        self.header = list(map(language.in_comment, header))
        self.parameters = namer.names(model.features)
        self.columns = columns_of(model, self.parameters)
        self.paths = Paths(model.nodes)
        self.classes = list(map(language.literal, model.classes))
        self.starts = [language.number(float(start)) for start in model.start]

        labels = (re.sub("^-", "minus ", str(x).removesuffix(".0")) for x in model.classes)
        owners = labels if model.formula is None else map(str, range(model.n_scores))
        totals = [f"total {owner}" for owner in owners] if model.n_scores > 1 else ["total"]
        self.totals = namer.names(totals)
        """The variable that adds up each score."""

        self.is_scalar = model.n_scores == 1 and len(model.classes) != 1
        """Whether functions pass one score, and not a sequence of them."""
        self.scores_name = self.totals[0] if self.is_scalar else "scores"
        self.result_type = language.type_names.get(ValueType.of_labels(model.classes), "")
        limits = language.limits
        most_nodes = limits.tree if model.is_single_tree else limits.forest
        is_modest = self.paths.is_modest(most_nodes // (1 + options.reasons), limits.depth)
        self.has_statements = is_modest and language.takes_statements(self.paths, job)
        self.has_rules = options.reasons and model.is_single_tree
        self.has_contributions = options.reasons and not model.is_single_tree
        self.walks_tables = not self.has_statements or self.has_contributions
        is_large_tree = model.is_single_tree and model.n_nodes > _MOST_NODES_WITHOUT_TABLES
        self.has_tables = (
            self.walks_tables or options.shap or (is_large_tree and language.has_batch_function)
        )
        self.explains = options.reasons or options.shap
        self.leaves_return = self.has_statements and model.is_plain_tree
        """Whether a leaf's statement returns its result, with no sum to finish."""

    @property
    def has_raw_scores(self) -> bool:
        """Whether probabilities are asked for, and are not the scores themselves."""
        return self.options.proba and not self.model.outputs_are_scores

    def divided(self, total: str) -> str:
        return total if self.model.divisor == 1 else f"{total} / {self.model.divisor}"

    def packed(self, scores: Sequence[str]) -> str:
        """One text for each score, as the single value that functions pass."""
        return scores[0] if self.is_scalar else self.language.sequence(scores, 16)

    @cached_property
    def finisher(self) -> Finisher:
        """For a function whose argument is `scores_name`."""
        scores = [f"scores[{position}]" for position in range(self.model.n_scores)]
        return self.finisher_of(self.totals if self.is_scalar else scores)

    def finisher_of(self, scores: Sequence[str]) -> Finisher:
        return Finisher(self.model, self.language, self.namer, scores)

    def closing_lines(self) -> list[str]:
        """The statements after the sums. They return the prediction, or with --proba the scores."""
        model, end, finisher = self.model, self.language.semicolon, self.finisher_of(self.totals)
        if self.options.proba or (model.outputs_are_scores and not model.classes):
            return [f"return {self.packed(list(map(self.divided, self.totals)))}{end}"]
        lines = [f"{total} /= {model.divisor}{end}" for total in self.totals if model.divisor > 1]
        return lines + (finisher.returning_class if model.classes else finisher.returning_outputs)()

    @cached_property
    def groups(self) -> list[Group]:
        """The trees of each function, or none if one function holds them all."""
        most_nodes, starts, n_nodes = self.language.limits.function, [0], 0
        for position, size in enumerate(self.paths.statement_sizes.tolist()):
            if n_nodes and n_nodes + size > most_nodes > 0:
                starts.append(position)
                n_nodes = 0
            n_nodes += size
        bounds = pairwise([*starts, len(self.model.trees)])
        return [self._group(*each) for each in bounds if self.has_statements and starts[1:]]

    def _group(self, start: int, stop: int) -> Group:
        trees = self.model.trees[start:stop]
        scores = {tree.output + offset for tree in trees for offset in range(tree.width)}
        tested = {index for tree in trees for index in tree.feature.tolist()} - {LEAF}
        totals = {score: self.totals[score] for score in sorted(scores)}
        return Group(trees, start + 1, stop, totals, [self.columns[at] for at in sorted(tested)])

    @cached_property
    def tables(self) -> Tables:
        return flatten(self.paths, self.columns)

    @property
    def n_tree_lanes(self) -> int:
        """The trees that one row walks side by side."""
        return min(LANES, len(self.model.trees))

    @cached_property
    def tree_rows(self) -> list[tuple[int, int, int]]:
        """Each tree's root, its steps before a walk looks for leaves, and its first score.

        The last tree is repeated to fill any lanes that are left over.
        """
        depths, outputs = self.paths.usual_depths(LANES).tolist(), self.model.nodes.outputs.tolist()
        rows = list(zip(self.tables.roots, depths, outputs, strict=True))
        return rows + rows[-1:] * (-len(rows) % self.n_tree_lanes)

    def writer(self, columns: Sequence[Parameter] = ()) -> Writer:
        """`columns` gives the inputs other expressions than their names."""
        return Writer(self.language, columns or self.columns, self._sides)

    @cached_property
    def _sides(self) -> Sides:
        paths = self.paths
        if not self.language.puts_likelier_side_first or self.model.n_nodes <= _MOST_NODES_TO_READ:
            return {}
        left, right, is_small = paths.left, paths.right, paths.sizes <= _SMALL_SUBTREE
        is_likelier = paths.shares[left] >= paths.shares[right]
        sides = np.where(is_small[left] == is_small[right], is_likelier, is_small[left])
        spans = zip(self.model.trees, self.model.nodes.roots.tolist(), strict=True)
        return {tree: sides[root : root + tree.n_nodes].tolist() for tree, root in spans}

    def body(self, columns: Sequence[Parameter] = ()) -> list[str]:
        """The trees' statements, if any."""
        writer = self.writer(columns)
        if self.leaves_return:
            return writer.returning(self.model.trees[0], self._results)
        return writer.summing(self.model.trees, self.totals) if self.has_statements else []

    @cached_property
    def _results(self) -> dict[int, str]:
        """What each leaf of a plain tree returns."""
        tree, language = self.model.trees[0], self.language
        if not self.model.classes:
            return self.writer().values(tree)
        leaves = leaves_of(tree)
        if self.options.proba:
            rows = zip(leaves, tree.value[leaves].tolist(), strict=True)
            return {leaf: language.sequence(list(map(language.number, row))) for leaf, row in rows}
        positions = node_classes(self.model).tolist()
        return {leaf: self.classes[positions[leaf]] for leaf in leaves}

    @cached_property
    def rules(self) -> dict[int, str]:
        """The literal of each leaf's rule."""
        rules = leaf_rules(self.job.original)
        return {leaf: self.language.literal(rule) for leaf, rule in rules.items()}

    def rule_lines(self) -> list[str]:
        return self.writer().returning(self.model.trees[0], self.rules)

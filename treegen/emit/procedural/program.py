"""The parts of a generated program that read alike in every language."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from treegen.emit.header import header_lines
from treegen.emit.job import Job
from treegen.emit.procedural.columns import Column, columns_of
from treegen.emit.procedural.language import Language
from treegen.emit.procedural.paths import Paths
from treegen.emit.procedural.statements import Sides, Writer, leaves_of
from treegen.emit.procedural.tables import Tables, flatten
from treegen.ir import Link
from treegen.ir.rules import leaf_rules
from treegen.passes.keep_only_classes import node_classes


@dataclass(frozen=True)
class Decision:
    """How scores give a class: by the cut-off if there is one, and then by the largest score."""

    cutoff: str
    """Such as ">= 0.5", to follow the score at `position`. Empty if there is none."""
    position: int
    positive: str
    others: list[str]
    """The positions of the classes that the cut-off leaves."""
    only_other: str
    """The class that it leaves, if that is just one."""


class Program:
    def __init__(self, job: Job, language: Language) -> None:
        model, options, namer = job.model, job.options, language.namer()
        self.job, self.model, self.options, self.language = job, model, options, language
        self.header = header_lines(job.original, model.inputs, options)
        self.parameters = namer.names(model.features)
        self.columns = columns_of(model, self.parameters)
        self.paths = Paths(model.nodes)
        self.classes = list(map(language.literal, model.classes))
        self.starts = [language.number(float(start)) for start in model.start]

        labels = (re.sub("^-", "minus ", str(x).removesuffix(".0")) for x in model.classes)
        totals = [f"total {label}" for label in labels] if model.n_scores > 1 else ["total"]
        self.totals = namer.names(totals)
        """The variable that adds up each score."""

        self.is_scalar = not model.classes or model.has_shared_score
        """Whether the result comes from one score, and not from a sequence with one per class."""

        self.has_statements = language.suits_statements(self.paths, options)
        self.has_rules = options.reasons and model.is_single_tree
        self.has_contributions = options.reasons and not model.is_single_tree
        self.has_tables = not self.has_statements or self.has_contributions
        self.leaves_return = self.has_statements and model.is_plain_tree
        """Whether a leaf's statement returns its result, with no sum to finish."""

    @property
    def has_raw_scores(self) -> bool:
        """Whether probabilities are asked for, and are not the scores themselves."""
        model = self.model
        return self.options.proba and (model.link is not Link.IDENTITY or model.has_shared_score)

    @property
    def link(self) -> str:
        """The link that the code must apply, if any. A class alone needs none."""
        is_needed = self.options.proba or not self.model.classes
        return self.model.link.value if is_needed and self.model.link is not Link.IDENTITY else ""

    def linked(self, variable: str) -> str:
        """The expression for a link that takes one score at a time."""
        return self.language.links[self.model.link].format(x=variable) if self.link else variable

    def divided(self, total: str) -> str:
        return total if self.model.divisor == 1 else f"{total} / {self.model.divisor}"

    @property
    def means(self) -> list[str]:
        return list(map(self.divided, self.totals))

    @property
    def decision(self) -> Decision:
        model, cutoff = self.model, self.model.cutoff
        if cutoff is None or model.positive is None:
            return Decision("", 0, "", [], "")
        others = [position for position in range(len(model.classes)) if position != model.positive]
        return Decision(
            cutoff=f"{'>=' if cutoff.inclusive else '>'} {self.language.number(cutoff.score)}",
            position=0 if model.has_shared_score else model.positive,
            positive=self.classes[model.positive],
            others=list(map(str, others)),
            only_other=self.classes[others[0]] if len(others) == 1 else "",
        )

    @cached_property
    def tables(self) -> Tables:
        return flatten(self.paths, self.columns)

    def writer(self, columns: Sequence[Column] = ()) -> Writer:
        """`columns` gives the inputs other expressions than their names."""
        return Writer(self.language, columns or self.columns, self._sides)

    @cached_property
    def _sides(self) -> Sides:
        if (sides := self.language.prefers_left(self.paths)) is None:
            return {}
        spans = zip(self.model.trees, self.model.nodes.roots.tolist(), strict=True)
        return {tree: sides[root : root + tree.n_nodes].tolist() for tree, root in spans}

    def body(self, columns: Sequence[Column] = ()) -> list[str]:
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

"""The parts of a generated program that read alike in all three languages."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from treegen.emit.header import header_lines
from treegen.emit.job import Job
from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.language import Language
from treegen.emit.procedural.names import Namer
from treegen.emit.procedural.statements import Writer
from treegen.emit.procedural.tables import Tables, flatten
from treegen.ir import Link, Model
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


@dataclass(frozen=True)
class Program:
    job: Job
    language: Language
    columns: Sequence[Column]
    has_statements: bool
    """Whether the trees are if/else. If not, they are tables."""
    namer: Namer
    """It has named the columns already."""

    @property
    def model(self) -> Model:
        return self.job.model

    @cached_property
    def header(self) -> list[str]:
        return header_lines(self.job.original, self.model.inputs, self.job.options)

    @cached_property
    def classes(self) -> list[str]:
        return [self.language.literal(label) for label in self.model.classes]

    @property
    def starts(self) -> list[str]:
        return [self.language.number(float(start)) for start in self.model.start]

    @property
    def leaves_return(self) -> bool:
        """Whether a leaf's statement returns its result, with no sum to finish."""
        return self.has_statements and self.model.is_plain_tree

    @property
    def scores_are_probabilities(self) -> bool:
        return self.model.link is Link.IDENTITY and not self.model.has_shared_score

    @property
    def link(self) -> str:
        """The link that the code must apply. A class alone needs none."""
        is_needed = self.job.options.proba or not self.model.classes
        return self.model.link.value if is_needed and self.model.link is not Link.IDENTITY else ""

    @cached_property
    def tables(self) -> Tables:
        return flatten(self.model, self.columns)

    @property
    def has_tables(self) -> bool:
        return not self.has_statements or self.has_contributions

    @property
    def has_rules(self) -> bool:
        return self.job.options.reasons and self.model.is_single_tree

    @property
    def has_contributions(self) -> bool:
        return self.job.options.reasons and not self.model.is_single_tree

    @cached_property
    def rules(self) -> dict[int, str]:
        """The literal of each leaf's rule."""
        rules = leaf_rules(self.job.original)
        return {leaf: self.language.literal(rule) for leaf, rule in rules.items()}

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

    @property
    def writer(self) -> Writer:
        return Writer(self.language, self.columns)

    @property
    def parameters(self) -> list[str]:
        return [column.variable for column in self.columns]

    @cached_property
    def totals(self) -> list[str]:
        """The variable that adds up each score."""
        if self.model.n_scores == 1:
            return [self.namer.name("total")]
        labels = (str(label).removesuffix(".0") for label in self.model.classes)
        return self.namer.names(f"total {re.sub('^-', 'minus ', label)}" for label in labels)

    def divided(self, total: str) -> str:
        return total if self.model.divisor == 1 else f"{total} / {self.model.divisor}"

    @property
    def means(self) -> list[str]:
        return list(map(self.divided, self.totals))

    def summing_lines(self) -> list[str]:
        return self.writer.summing(self.model.trees, self.totals)

    def body(self, opening: str = "", closing: str = "") -> list[str]:
        """The trees' statements, if any. A plain tree returns probabilities in these brackets."""
        if not self.leaves_return:
            return self.summing_lines() if self.has_statements else []
        tree, number = self.model.trees[0], self.language.number
        if self.model.classes and not self.job.options.proba:
            positions = node_classes(self.model).tolist()
            return self.writer.returning(tree, lambda leaf: self.classes[positions[leaf]])
        values = tree.value.tolist()
        if not self.model.classes:
            return self.writer.returning(tree, lambda leaf: number(values[leaf][0]))
        return self.writer.returning(
            tree, lambda leaf: self.language.listed(opening, map(number, values[leaf]), closing, 20)
        )

    def rule_lines(self) -> list[str]:
        return self.writer.returning(self.model.trees[0], self.rules.__getitem__)

    @cached_property
    def missing_sets(self) -> dict[tuple[str, ...], str]:
        """A constant's name for each distinct set of spellings. The commonest is MISSING."""
        counts = Counter(column.missing_texts for column in self.columns)
        return {
            texts: f"MISSING_{number}" if number > 1 else "MISSING"
            for number, (texts, _) in enumerate(counts.most_common(), 1)
        }

    @property
    def has_text(self) -> bool:
        return any(column.has_text for column in self.columns)

    @property
    def may_have_flags(self) -> bool:
        """Whether a number may be a boolean, as other libraries do not record the difference."""
        return self.job.original.origin != "treegen" and "number" in self.converters

    @cached_property
    def converters(self) -> set[str]:
        return {column.converter for column in self.columns}

    @property
    def headers(self) -> list[tuple[str, str]]:
        """The literals of each name and of the table's own spelling of it, where that differs."""
        literal, names = self.language.literal, set(self.model.features)
        return [
            (literal(feature.name), literal(feature.header))
            for feature in self.model.inputs
            if feature.header and feature.header not in names
        ]

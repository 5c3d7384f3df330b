"""A whole model: inputs, trees, and how their leaves become a prediction."""

import hashlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treegen.display import counted
from treegen.errors import LimitError, ModelError, OptionError
from treegen.ir.feature import USUAL_MISSING, Feature, NumberFormat
from treegen.ir.formula import Expression, Formula, Op, apply, problem_with, score, sigmoid, softmax
from treegen.ir.tree import ARRAY_TYPES, LEAF, Floats, Tree
from treegen.ir.trees import Trees
from treegen.ir.validate import check_trees
from treegen.limits import MAX_CLASSES, MAX_COLUMNS, MAX_NODES, MAX_TREES

Label = str | int | float | bool


class Combine(StrEnum):
    """How leaves become scores. Each adds to the start scores, in tree order, in doubles."""

    SUM = "sum"
    MEAN = "mean"  # the sum, divided once by Model.divisor
    VOTE = "vote"  # as MEAN, with each leaf as 1 for its first largest class and 0 for the rest


class Link(StrEnum):
    """What turns scores into the predicted number or the probabilities."""

    IDENTITY = "identity"
    SIGMOID = "sigmoid"  # of each score on its own, so several need not add up to 1
    SOFTMAX = "softmax"
    EXP = "exp"
    SOFTPLUS = "softplus"  # log(1 + exp(score))
    SIGNED_SQUARE = "signed_square"  # score * abs(score)
    STEP = "step"  # 1 if score > 0, else 0
    FORMULA = "formula"  # whatever Model.formula says


@dataclass(frozen=True)
class Cutoff:
    """The positive class wins when its score is above `score`, or equal to it if `inclusive`."""

    score: float
    inclusive: bool = True


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A valid model: building one checks it. `interpret.reference` defines what it means.

    A regression has one score. A classifier has one per class, or a single score for the positive
    one of two classes. The class is decided on the scores, before the link, so that no engine's
    `exp` can change it: by the cut-off if there is one, and then by the first largest score. A
    model with a `formula` of its own may have any number of scores, and decides as that says.
    """

    inputs: tuple[Feature, ...]
    trees: Sequence[Tree]
    """Kept as `Trees`, which `nodes` also gives."""
    label: str
    classes: tuple[Label, ...] = ()
    """Empty for a regression."""
    start: tuple[float, ...] = (0.0,)
    """One per score."""
    combine: Combine = Combine.MEAN
    link: Link = Link.IDENTITY
    positive: int | None = None
    """The position in `classes` of the class of interest. A shared score is this class's."""
    cutoff: Cutoff | None = None
    """Required where two classes share a score."""
    origin: str = "treegen"
    """What made the model, such as "scikit-learn RandomForestClassifier"."""
    options: Mapping[str, Label] = field(default_factory=dict)
    """The options that shaped it, by keyword name, for the comment on generated code."""
    formula: Formula | None = None
    """Set if and only if `link` is FORMULA. Read `output_formula`, which every model has."""
    held_out: Mapping[str, float] = field(default_factory=dict)
    """What its learner measured on rows that it did not learn from, by `evaluate`'s names."""
    profile: Mapping[str, Any] = field(default_factory=dict)
    """Coarse histograms of the training rows, as plain data, against which drift is measured."""
    is_weighted: bool = False
    """Whether its library weighted classes or rows, so that even whole weights are not counts."""
    assumed: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """What its import had to assume, with the columns whose cells could speak against that."""
    has_probabilities: bool = True
    """False if it was read from text that kept only each leaf's class, whose share is then 1."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "trees", Trees.of(self.trees))
        for what, count, limit in (
            ("columns", len(self.inputs), MAX_COLUMNS),
            ("classes", len(self.classes), MAX_CLASSES),
            ("trees", len(self.trees), MAX_TREES),
            ("nodes", self.n_nodes, MAX_NODES),
        ):
            if count > limit:
                raise LimitError(f"The model has {count:,} {what}; the limit is {limit:,}.")
        if problem := self._problem():
            raise ModelError(f"The model {problem}.")
        check_trees(self.nodes, self.inputs, self.n_scores)

    def __repr__(self) -> str:
        task = f"{len(self.classes)} classes" if self.classes else "regression"
        return (
            f"<treegen model of {self.label!r}: {task}, {len(self.inputs)} features, "
            f"{counted(len(self.trees), 'tree')}, {counted(self.n_leaves, 'leaf', 'leaves')}>"
        )

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the inputs, in training order."""
        return tuple(feature.name for feature in self.inputs)

    @property
    def nodes(self) -> Trees:
        """The arrays of all trees, end to end."""
        return Trees.of(self.trees)

    @property
    def n_nodes(self) -> int:
        return self.nodes.n_nodes

    @property
    def n_leaves(self) -> int:
        return (self.n_nodes + len(self.trees)) // 2

    @property
    def n_scores(self) -> int:
        return len(self.start)

    @property
    def has_shared_score(self) -> bool:
        """Whether there are two classes and one score: link(score) is p(positive)."""
        return len(self.classes) == 2 and self.n_scores == 1

    @property
    def explained_score(self) -> int | None:
        """Which score reasons add up to. None where that is the predicted class's, row by row."""
        if self.n_scores == 1:
            return 0
        return None if len(self.classes) != 2 else 1 if self.positive is None else self.positive

    @property
    def outputs_are_scores(self) -> bool:
        return self.link is Link.IDENTITY and not self.has_shared_score

    @cached_property
    def output_formula(self) -> Formula:
        """What the interpreter and every target compute from the scores."""
        return self.formula or link_formula(
            self.link, self.n_scores, len(self.classes), self.positive
        )

    @cached_property
    def largest_sums(self) -> Floats:
        """For each score, a bound on the absolute value of any running total of its leaves."""
        nodes, largest = self.nodes, np.abs(np.array(self.start, np.float64))
        fed = nodes.outputs[:, None] + np.arange(nodes.width)
        np.add.at(largest, fed, np.maximum.reduceat(np.abs(nodes.value), nodes.roots))
        return largest

    @property
    def largest_score(self) -> float:
        return float(self.largest_sums.max()) / self.divisor

    @property
    def is_single_tree(self) -> bool:
        return len(self.trees) == 1

    @property
    def is_plain_tree(self) -> bool:
        """Whether a row's one leaf holds its finished number or probabilities."""
        is_bare = self.outputs_are_scores and not any(self.start)
        is_whole = self.nodes.width == self.n_scores and self.combine is not Combine.VOTE
        return self.is_single_tree and is_bare and is_whole

    @cached_property
    def divisor(self) -> int:
        """What each sum is divided by: 1 for Combine.SUM, or else the trees that feed a score."""
        return 1 if self.combine is Combine.SUM else int((self.nodes.outputs == 0).sum())

    @cached_property
    def used_inputs(self) -> tuple[int, ...]:
        """The positions in `inputs` of the features that some split tests."""
        n_tests = np.bincount(self.nodes.feature - LEAF)[1:]
        return tuple(np.flatnonzero(n_tests).tolist())

    @cached_property
    def fingerprint(self) -> str:
        """Twelve hex digits that change whenever a prediction could."""
        used = set(self.used_inputs)
        inputs = [
            (f.name, f.kind.value, f.categories, f.match.value, f.padding, f.missing_range)
            + (_formats(f) if index in used else ())
            for index, f in enumerate(self.inputs)
        ]
        cutoff = self.cutoff and (self.positive, self.cutoff.score, self.cutoff.inclusive)
        outline = (inputs, self.classes, self.start, self.combine.value, self.link.value, cutoff)
        digest = hashlib.sha256(ascii(outline).encode())
        digest.update(ascii(self.formula.as_rows()).encode() if self.formula else b"")
        nodes, sets = self.nodes, self.nodes.left_categories
        arrays = [getattr(nodes, name) for name in (*ARRAY_TYPES, "sizes", "outputs")]
        for array in (*arrays, sets.starts, sets.codes):
            digest.update(array.data)
        return digest.hexdigest()[:12]

    def counts_rows(self, tree: Tree) -> bool:
        """Whether a tree's weights are numbers of rows. XGBoost's cover often is not."""
        return not self.is_weighted and bool((tree.weight == tree.weight.round()).all())

    def require_classes(self, proba: bool) -> None:
        if proba and not self.classes:
            raise OptionError(
                f"--proba needs classes, but this model predicts {self.label!r} as a number. "
                "If it is a class, learn with --task classification."
            )
        if proba:
            self.require_probabilities("--proba")

    def thresholds_of(self, index: int) -> Floats:
        """Those of every split on this input, with any repeats and infinities."""
        thresholds: Floats = self.nodes.threshold[self.nodes.feature == index]
        return thresholds

    def require_probabilities(self, needed_by: str) -> None:
        if not self.has_probabilities:
            raise OptionError(
                f"{needed_by} needs probabilities, but this model comes from text that has only "
                "each leaf's class. Write the text with --exact, or use the model's JSON file."
            )

    def require_reasons(self, reasons: bool) -> None:
        is_one_sum = self.n_scores == 1 or self.formula is None
        if reasons and not is_one_sum and not self.is_single_tree:
            raise OptionError(
                f"Reasons add up to one sum of trees, but this model combines {self.n_scores} sums "
                "through a formula. Ask for the reasons of one of the models inside it."
            )

    def without_unused_values(self) -> Self:
        """A column that no split tests may hold private values, which the model has no use for."""
        used = set(self.used_inputs)
        inputs = tuple(f if at in used else f.without_values() for at, f in enumerate(self.inputs))
        return self if inputs == self.inputs else replace(self, inputs=inputs)

    def with_trees(self, trees: Iterable[Tree]) -> Self:
        """This model with other trees. If they are the same ones, it is not checked again."""
        if isinstance(trees, Trees):
            return self if trees is self.trees else replace(self, trees=trees)
        trees = tuple(trees)
        return self if trees == tuple(self.trees) else replace(self, trees=trees)

    def with_changed_trees(self, nodes: NDArray[Any], change: Callable[[Tree], Tree]) -> Self:
        """Apply `change` to each tree that holds one of these positions in `nodes`."""
        if not len(nodes):
            return self
        owners = set((np.searchsorted(self.nodes.bounds, nodes, "right") - 1).tolist())
        return self.with_trees(change(x) if at in owners else x for at, x in enumerate(self.trees))

    def _problem(self) -> str | None:
        n_classes = len(self.classes)
        if 0 not in self.nodes.outputs:
            return "has no tree for its first score"
        if len(set(self.features)) != len(self.inputs):
            return "has two columns of the same name"
        if len(set(self.classes)) != n_classes or len(set(map(type, self.classes))) > 1:
            return "needs classes that are distinct and all of one type"
        if (self.formula is None) == (self.link is Link.FORMULA):
            return "needs a formula if, and only if, its link is 'formula'"
        if self.n_scores != max(n_classes, 1) and not (self.has_shared_score or self.formula):
            return f"has {self.n_scores} start scores for {n_classes} classes"
        numbers = [*self.start, self.cutoff.score if self.cutoff else 0.0]
        numbers += [label for label in self.classes if isinstance(label, float)]
        if not all(map(math.isfinite, numbers)):
            return "has a start score, cut-off or class that is not finite"
        if self.positive is not None and not (n_classes > 1 and 0 <= self.positive < n_classes):
            return "names a positive class that it does not have"
        if self.cutoff is not None and self.positive is None:
            return "has a cut-off but no positive class"
        if self.formula is not None:
            return problem_with(self.formula, self.n_scores, n_classes)
        if self.has_shared_score and self.cutoff is None:
            return "has one score for two classes, but no cut-off"
        if self.combine is Combine.VOTE and self.nodes.width != n_classes:
            return "votes, but its trees do not hold class fractions"
        if self.link not in self._possible_links():
            return f"cannot use the {self.link} link with {n_classes} classes"
        return None

    def _possible_links(self) -> set[Link]:
        if not self.classes:
            return set(Link) - {Link.SOFTMAX}
        return {Link.IDENTITY, Link.SIGMOID, Link.STEP if self.has_shared_score else Link.SOFTMAX}


def link_formula(link: Link, n_scores: int, n_classes: int, positive: int | None) -> Formula:
    """The formula that a plain link stands for."""
    scores = tuple(map(score, range(n_scores)))
    if n_classes == 2 and n_scores == 1:
        share = _linked(link, scores[0]).named("share")
        order = 1 if positive else -1
        return Formula((1 - share, share)[::order], (-scores[0], scores[0])[::order])
    if link is Link.SOFTMAX:
        return Formula(softmax(scores), scores)
    return Formula(tuple(_linked(link, x) for x in scores), scores if n_classes else ())


def _linked(link: Link, x: Expression) -> Expression:
    match link:
        case Link.SIGMOID:
            return sigmoid(x)
        case Link.EXP:
            return apply(Op.EXP, x)
        case Link.SOFTPLUS:
            return apply(Op.MAX, x, 0) + apply(Op.LOG1P, apply(Op.EXP, -apply(Op.ABS, x)))
        case Link.SIGNED_SQUARE:
            return x * apply(Op.ABS, x)
        case Link.STEP:
            return apply(Op.IF_AT_MOST, x, 0, 0, 1)
        case _:
            return x


def _formats(feature: Feature) -> tuple[object, ...]:
    """How the feature reads text, or nothing if that is in the usual way."""
    formats: tuple[object, ...]
    formats = (feature.missing, astuple(feature.number_format), feature.date_formats)
    formats += (feature.short_years,) * feature.has_short_years
    return () if formats == (USUAL_MISSING, astuple(NumberFormat()), ()) else formats

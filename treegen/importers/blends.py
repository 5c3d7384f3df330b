"""Make one ensemble of several, whose scores a formula combines."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treegen.errors import ModelError
from treegen.importers.assumptions import Assumption
from treegen.importers.ensemble import Ensemble
from treegen.importers.library import FLOAT32_ROUNDOFF
from treegen.importers.raw_trees import RawTrees
from treegen.importers.stages import DerivedColumn
from treegen.ir import Combine, Cutoff, Floats, Label, Link
from treegen.ir.formula import (
    Expression,
    Formula,
    Op,
    apply,
    constant,
    largest,
    parts_of,
    score,
    substituted,
    weighted_sum_of,
)
from treegen.ir.model import link_formula


class Outputs(NamedTuple):
    """What a fitted estimator computes, from the scores of all the ensembles in the blend."""

    values: Sequence[Expression]
    """The probability of each class, or the one predicted number."""
    classes: Sequence[Label] = ()
    decision_values: Sequence[Expression] = ()
    margins: Sequence[Expression] = ()
    """Its `decision_function`, if it has one. Two classes share one margin."""
    positive: int | None = None
    cutoff: Cutoff | None = None
    is_float32: bool = False
    """Whether the library gives its values as float32."""

    @classmethod
    def of(cls, values: Sequence[Expression], classes: Sequence[Label]) -> "Outputs":
        """For a regressor, or a classifier that predicts its likeliest class."""
        return cls(values, classes, values if classes else ())

    def votes(self) -> list[Expression]:
        """1 for the predicted class, and 0 for each other."""
        votes: list[Expression] = []
        rivals = dict(enumerate(self.decision_values))
        passes = None
        if self.cutoff is not None and self.positive is not None:
            value, least = rivals.pop(self.positive), self.cutoff.score
            test = (least, value, 1, 0) if self.cutoff.inclusive else (value, least, 0, 1)
            passes = apply(Op.IF_AT_MOST, *test)
        for at, value in rivals.items():
            vote = constant(1) if passes is None else 1 - passes
            if later := [rivals[other] for other in rivals if other > at]:
                vote = apply(Op.IF_AT_MOST, largest(later), value, vote, 0)
            if earlier := [rivals[other] for other in rivals if other < at]:
                vote = apply(Op.IF_AT_MOST, value, largest(earlier), 0, vote)
            votes.append(vote)
        if passes is not None and self.positive is not None:
            votes.insert(self.positive, passes)
        return votes


def outputs_of(ensemble: Ensemble, first_score: int) -> Outputs:
    """The ensemble's outputs, with its scores numbered from `first_score`."""
    positive, cutoff = ensemble.decision
    n_scores, n_classes = len(ensemble.start), len(ensemble.classes)
    formula = ensemble.formula or link_formula(ensemble.link, n_scores, n_classes, positive)
    sums = [score(first_score + at) for at in range(len(ensemble.start))]
    scores = sums if ensemble.divisor == 1 else [each / ensemble.divisor for each in sums]
    groups = formula.outputs, formula.decision_values, ensemble.margins
    values, decision_values, margins = substituted(groups, scores)
    is_float32 = ensemble.roundoff == FLOAT32_ROUNDOFF
    return Outputs(values, ensemble.classes, decision_values, margins, positive, cutoff, is_float32)


def joined(parts: Sequence[Ensemble]) -> Ensemble:
    """One ensemble of the trees of several that take the same inputs. Each keeps its own scores."""
    first = min(parts, key=lambda part: (not part.names, part.has_lost_spaces))
    for part in parts:
        spellings = {tuple(x.replace(" ", "_") for x in each.names) for each in (first, part)}
        if part.n_inputs != first.n_inputs or len(spellings - {()}) > 1:
            raise ModelError(
                "The models must take the same columns in the same order, but one takes "
                f"{list(first.names) or first.n_inputs} and one "
                f"{list(part.names) or part.n_inputs}."
            )
    float32_inputs = {source for part in parts for source in part.float32_inputs}
    columns: list[DerivedColumn] = []
    start: list[float] = []
    nodes = []
    assumed: dict[Assumption, set[int]] = {}
    for part in parts:
        own = _votes(part.nodes) if part.combine is Combine.VOTE else part.nodes
        own = own.one_score_each()
        own.check_columns(len(part.columns))
        nodes.append(
            replace(own, feature=own.feature + len(columns), outputs=own.outputs + len(start))
        )
        columns += [x.from_float32() if x.source in float32_inputs else x for x in part.columns]
        start += part.start
        for assumption, sources in part.assumed.items():
            assumed.setdefault(assumption, set()).update(sources)
    return Ensemble(
        library=" + ".join(dict.fromkeys(x for each in parts for x in each.library.split(" + "))),
        estimator=first.estimator,
        n_inputs=first.n_inputs,
        names=first.names,
        columns=columns,
        nodes=RawTrees.joined(nodes),
        start=start,
        is_weighted=any(part.is_weighted for part in parts),
        roundoff=max(part.roundoff for part in parts),
        is_sparse_zero_missing=first.is_sparse_zero_missing,
        is_sparse=any(part.is_sparse for part in parts),
        needs_frame=any(part.needs_frame for part in parts),
        float32_inputs=float32_inputs,
        seems_rounded=any(part.seems_rounded for part in parts),
        has_lost_spaces=first.has_lost_spaces,
        assumed=assumed,
    )


def _votes(nodes: RawTrees) -> RawTrees:
    return replace(nodes, value=np.eye(nodes.value.shape[1])[nodes.value.argmax(axis=1)])


def with_outputs(sums: Ensemble, outputs: Outputs) -> Ensemble:
    """Give `joined` trees their formula. A weighted sum of scores is folded into the leaves."""
    if not outputs.classes:
        (value,) = outputs.values
        link = Link.EXP if value.op is Op.EXP else Link.IDENTITY
        inner = value.operands[0] if link is Link.EXP else value
        if found := weighted_sum_of(inner, len(sums.start)):
            return _as_one_sum(sums, np.array(found[0]), found[1])._replace(link=link)
    groups = outputs.values, outputs.decision_values
    used = sorted({int(x.number) for x in parts_of([*groups[0], *groups[1]]) if x.op is Op.SCORE})
    used = used or [0]
    place = np.full(len(sums.start), -1)
    place[used] = range(len(used))
    nodes = replace(sums.nodes, outputs=place[sums.nodes.outputs])
    return sums._replace(
        nodes=nodes.take(np.flatnonzero(nodes.outputs >= 0)),
        start=[sums.start[at] for at in used],
        classes=outputs.classes,
        link=Link.FORMULA,
        formula=Formula(*substituted(groups, list(map(score, place.tolist())))),
        positive=outputs.positive,
        cutoff=outputs.cutoff,
    )


def _as_one_sum(sums: Ensemble, weights: Floats, offset: float) -> Ensemble:
    nodes = sums.nodes
    value = nodes.value * np.repeat(weights[nodes.outputs], nodes.sizes)[:, None]
    nodes = replace(nodes, value=value, outputs=np.zeros_like(nodes.outputs))
    return sums._replace(nodes=nodes, start=[float(weights @ np.array(sums.start) + offset)])

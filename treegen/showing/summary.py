"""Gather what `treegen show` says of a model, as plain JSON values."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from treegen.emit.header import type_name
from treegen.emit.svg.colours import CLASS_COLOURS
from treegen.evaluation import score_model
from treegen.evaluation.predictions import by_model
from treegen.interpret import batch
from treegen.ir import Floats, Model
from treegen.ir.shap import base_value, covers
from treegen.learn.weights import without_weightless_rows
from treegen.options import LearnOptions
from treegen.showing import curves
from treegen.showing.drift import measure_drift
from treegen.showing.effects import Effects
from treegen.showing.outline import outline
from treegen.showing.profile import Profile, profile_of
from treegen.showing.rules import list_rules, positive_class
from treegen.showing.text import as_text
from treegen.table import Dataset

MAIN_INPUTS = 8
"""The number of inputs whose partial dependence is computed."""


class Summary(dict[str, Any]):
    """The figures of `treegen show --json`, also as attributes. It prints as the report."""

    model: Model

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"The summary has no figure {name!r}.")
        return self[name]

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        return as_text(outline(self.model, self))

    def to_html(self) -> str:
        """The report with its plots, as one page that has no scripts and fetches nothing."""
        from treegen.showing.page import as_page

        return as_page(self.model, self)


def summarise(
    model: Model, matrix: Floats | None, labelled: Dataset | None, jobs: int | None
) -> Summary:
    """`matrix` has all the rows of --data, and `labelled` those of them that have a label."""
    profile, effects, positive = profile_of(model), Effects(model), positive_class(model)
    importance = effects.importance()
    ranked = sorted(model.used_inputs, key=lambda index: -importance[index])
    figures = {
        "label": model.label,
        "task": "classification" if model.classes else "regression",
        "classes": list(model.classes),
        "positive": None if positive is None else model.classes[positive],
        "origin": model.origin,
        "options": dict(model.options),
        "fingerprint": model.fingerprint,
        "size": {
            "trees": len(model.trees),
            "nodes": model.n_nodes,
            "leaves": model.n_leaves,
            "depth": int(covers(model).depth.max()),
            "features": len(ranked),
        },
        "profile": profile and {"source": profile.source, "rows": profile.rows},
        "held_out": dict(model.held_out),
        "inputs": _inputs(model, ranked, importance, profile),
        **_effects(model, effects, ranked[:MAIN_INPUTS]),
    }
    if model.is_single_tree:
        figures |= list_rules(model, profile, labelled)
    if matrix is not None:
        scores = batch.scores(model, matrix, jobs)
        drift = measure_drift(model, profile, matrix, scores) if profile else None
        compared = drift["inputs"] if drift else []
        figures |= {
            "data_rows": len(matrix),
            **_performance(model, labelled, jobs),
            "drift": drift,
            "drifted": [each["name"] for each in compared if each["status"] == "drifted"],
        }
    summary = Summary(_finite(figures))
    summary.model = model
    return summary


def _inputs(
    model: Model, ranked: list[int], importance: Floats, profile: Profile | None
) -> list[dict[str, Any]]:
    known, used = profile.inputs if profile else {}, set(ranked)
    order = ranked + [index for index in range(len(model.inputs)) if index not in used]
    return [
        {
            "name": (name := model.inputs[index].name),
            "type": type_name(model.inputs[index]),
            "used": index in used,
            "importance": importance.item(index),
            "missing": known[name].missing if name in known else None,
        }
        for index in order
    ]


def _effects(model: Model, effects: Effects, indexes: list[int]) -> dict[str, Any]:
    """Effects are changes in a sum of trees, so a formula of several sums has none."""
    if model.formula is not None and model.n_scores > 1:
        return {"effects": [], "effect_classes": []}
    scores, classes = [model.explained_score or 0], []
    if model.explained_score is None:
        likeliest = sorted(range(model.n_scores), key=lambda score: -base_value(model, score))
        scores = sorted(likeliest[: len(CLASS_COLOURS)])
        classes = [model.classes[score] for score in scores]
    found = [effects.of_input(index, scores) for index in indexes]
    return {"effects": found, "effect_classes": classes}


def _performance(model: Model, labelled: Dataset | None, jobs: int | None) -> dict[str, Any]:
    if labelled is None:
        return {"evaluation": None}
    # Evaluation would take the rarer class as positive, unlike the rest of the report.
    positive = positive_class(model)
    name = None if positive is None else str(model.classes[positive])
    evaluation = score_model(model, labelled, LearnOptions(positive=name, jobs=jobs))
    predictions = by_model(model, without_weightless_rows(labelled), jobs)
    if not model.classes:
        return {
            "evaluation": evaluation,
            "groups": curves.by_prediction(predictions),
        }
    commonest = np.argsort(-np.bincount(predictions.actual.astype(np.intp)), kind="stable").tolist()
    plotted = sorted(commonest[: len(CLASS_COLOURS)]) if positive is None else [positive]
    roc = [
        {"class": labelled.classes[at], **curve}
        for at in plotted
        if model.has_probabilities and (curve := curves.roc_curve(predictions, at))
    ]
    return {"evaluation": evaluation, "roc": roc}


def _finite(value: Any) -> Any:
    """With None for the numbers that JSON cannot hold."""
    if type(value) is dict:
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value

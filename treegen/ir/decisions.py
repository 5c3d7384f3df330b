"""Give a finished classifier another positive class or cut-off."""

import math
from dataclasses import replace
from typing import Any

from treegen.errors import OptionError, suggest
from treegen.ir.formula import Formula, score, substituted
from treegen.ir.model import Cutoff, Label, Link, Model

_LARGEST_LOG_ODDS = 700.0


def class_position(text: str, classes: tuple[Label, ...]) -> int:
    """Of the class that a user names. `4`, `4.0` and `"4"` name the same class."""
    names = [str(label) for label in classes]
    if text in names:
        return names.index(text)
    matches = [at for at, name in enumerate(names) if _value_of(name) == _value_of(text)]
    if len(matches) != 1:
        raise OptionError(f"--positive {text!r} is not a class. {suggest(text, names)}")
    return matches[0]


def with_decision(model: Model, positive: int, probability: float | None) -> Model:
    """The positive class is predicted at `probability` or above. None keeps every prediction."""
    if probability is not None:
        model.require_probabilities("--cutoff")
    cutoff = model.cutoff
    if model.has_shared_score and model.link is Link.SIGMOID and cutoff is not None:
        if positive != model.positive:
            cutoff = Cutoff(0 - cutoff.score, not cutoff.inclusive)
            model = _negated(model, positive=positive, cutoff=cutoff)
        if probability is None:
            return model
        return replace(model, cutoff=Cutoff(_least_log_odds(probability)))
    if probability is None:
        if cutoff is not None and positive != model.positive:
            raise OptionError(
                f"The model has a cut-off for {model.classes[model.positive or 0]!r}. To make "
                f"{model.classes[positive]!r} the positive class, give its --cutoff too."
            )
        return _with_positive(model, positive)
    if not model.outputs_are_scores:
        shares = tuple(x.named(f"share {at}") for at, x in enumerate(model.output_formula.outputs))
        model = replace(model, link=Link.FORMULA, formula=Formula(shares, shares))
    return replace(_with_positive(model, positive), cutoff=Cutoff(probability))


def _with_positive(model: Model, positive: int) -> Model:
    """A score that two classes share is the positive one's, so that reasons point toward it."""
    before = 1 if model.positive is None else model.positive
    if model.formula is None or not model.has_shared_score or positive == before:
        return replace(model, positive=positive)
    groups = model.formula.outputs, model.formula.decision_values
    return _negated(model, positive=positive, formula=Formula(*substituted(groups, [-score(0)])))


def _negated(model: Model, **changes: Any) -> Model:
    """With the sign of its one score changed. Subtracting from 0 leaves no -0.0."""
    trees = replace(model.nodes, value=0 - model.nodes.value)
    return replace(model, trees=trees, start=(0 - model.start[0],), **changes)


def _least_log_odds(probability: float) -> float:
    """By bisection, so that a row whose probability is exactly the cut-off passes it."""
    low, high = -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS
    if not probability:
        return -1e300
    while low < (middle := low / 2 + high / 2) < high:
        low, high = (low, middle) if 1 / (1 + math.exp(-middle)) >= probability else (middle, high)
    return high


def _value_of(text: str) -> float | str:
    word = text.strip().lower()
    try:
        return float({"true": "1", "false": "0"}.get(word, word))
    except ValueError:
        return text

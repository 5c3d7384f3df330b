"""From scores (rows, scores) to classes, probabilities and numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Floats, Link, Model


def class_indexes(model: Model, scores: Floats) -> NDArray[np.intp]:
    """Each row's position in `model.classes`: by the cut-off, then the first largest score."""
    if model.cutoff is None or model.positive is None:
        return np.asarray(scores.argmax(axis=1))
    score = scores[:, 0 if model.has_shared_score else model.positive]
    wins = score >= model.cutoff.score if model.cutoff.inclusive else score > model.cutoff.score
    if model.has_shared_score:
        return wins.astype(np.intp)
    runner_up = np.delete(scores, model.positive, axis=1).argmax(axis=1)
    return np.where(wins, model.positive, runner_up + (runner_up >= model.positive))


def outputs(model: Model, scores: Floats) -> Floats:
    """The probabilities (rows, classes), or the predicted numbers (rows, 1)."""
    linked = scores if model.link is Link.IDENTITY else _link(model.link, scores)
    return np.concatenate([1 - linked, linked], axis=1) if model.has_shared_score else linked


def labels(model: Model) -> NDArray[Any]:
    """The classes as an array. Text stays `str`, since NumPy's own type pads and trims it."""
    if isinstance(model.classes[0], str):
        return np.array(model.classes, object)
    typed = np.array(model.classes)
    return typed if typed.tolist() == list(model.classes) else np.array(model.classes, object)


@np.errstate(over="ignore")
def _link(link: Link, scores: Floats) -> Any:
    match link:
        case Link.SOFTMAX:
            powers = np.exp(scores - scores.max(axis=1, keepdims=True))
            return powers / powers.sum(axis=1, keepdims=True)
        case Link.SIGMOID:
            return 1 / (1 + np.exp(-scores))
        case Link.EXP:
            return np.exp(scores)
        case Link.SOFTPLUS:
            return np.logaddexp(scores, 0.0)
        case Link.SIGNED_SQUARE:
            return scores * np.abs(scores)
        case _:
            return (scores > 0).astype(np.float64)

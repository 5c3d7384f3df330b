"""From scores (rows, scores) to classes, probabilities and numbers.

This is a kernel because NumPy takes microseconds for one row, and is slow along short rows.
"""

import math
from typing import NamedTuple

import numpy as np

from treegen.interpret.kernels import Array, inlined
from treegen.ir import Floats, Link, Model

SCORE_SECONDS = 1e-6
"""Roughly what `decide` takes for each score as plain Python."""

_LINKS = (Link.SOFTMAX, Link.SIGMOID, Link.EXP, Link.SOFTPLUS, Link.SIGNED_SQUARE, Link.STEP)
_SOFTMAX, _SIGMOID, _EXP, _SOFTPLUS, _SIGNED_SQUARE, _STEP = range(len(_LINKS))
_LARGEST_EXPONENT = 709.782712893384


class Rule(NamedTuple):
    link: int
    positive: int
    """The class that has a cut-off, or -1."""
    cutoff: float
    inclusive: bool


def rule_of(model: Model) -> Rule:
    link = _LINKS.index(model.link) if model.link in _LINKS else -1
    if model.cutoff is None or model.positive is None:
        return Rule(link, -1, 0.0, False)
    return Rule(link, int(model.positive), float(model.cutoff.score), bool(model.cutoff.inclusive))


def labels(model: Model) -> Array:
    """The classes as an array. Text stays `str`, since NumPy's own type pads and trims it."""
    if isinstance(model.classes[0], str):
        return np.array(model.classes, object)
    typed = np.array(model.classes)
    return typed if typed.tolist() == list(model.classes) else np.array(model.classes, object)


def decide(rule: Rule, scores: Floats, indexes: Array, outputs: Floats) -> None:
    """Fill `indexes` with positions in `Model.classes`, and `outputs`. Either may be empty."""
    for row in range(len(indexes)):
        indexes[row] = _class_index(rule, scores, row)
    n_scores = scores.shape[1]
    for row in range(len(outputs)):
        if rule.link == _SOFTMAX:
            _softmax(scores, row, outputs)
        elif outputs.shape[1] > n_scores:  # two classes share a score
            outputs[row, 1] = _link(rule.link, scores[row, 0])
            outputs[row, 0] = 1 - outputs[row, 1]
        else:
            for score in range(n_scores):
                outputs[row, score] = _link(rule.link, scores[row, score])


@inlined
def _class_index(rule: Rule, scores: Floats, row: int) -> int:
    """By the cut-off, and then by the first largest score."""
    n_scores, best = scores.shape[1], int(rule.positive == 0)
    largest = scores[row, min(best, n_scores - 1)]
    for score in range(best + 1, n_scores):
        is_larger = (scores[row, score] > largest) & (score != rule.positive)
        best, largest = (score, scores[row, score]) if is_larger else (best, largest)
    if rule.positive < 0:
        return best
    own = scores[row, min(rule.positive, n_scores - 1)]
    wins = (own > rule.cutoff) | (rule.inclusive & (own == rule.cutoff))
    return rule.positive if wins else best


@inlined
def _softmax(scores: Floats, row: int, outputs: Floats) -> None:
    largest, total = -np.inf, 0.0
    for score in range(scores.shape[1]):
        largest = max(largest, scores[row, score])
    for score in range(scores.shape[1]):
        outputs[row, score] = math.exp(scores[row, score] - largest)
        total += outputs[row, score]
    for score in range(scores.shape[1]):
        outputs[row, score] /= total


@inlined
def _link(link: int, score: float) -> float:
    if link == _SIGMOID:
        return 1 / (1 + _exp(-score))
    if link == _EXP:
        return _exp(score)
    if link == _SOFTPLUS:
        return max(score, 0.0) + math.log1p(math.exp(-abs(score)))
    if link == _SIGNED_SQUARE:
        return score * abs(score)
    return 1.0 * (score > 0) if link == _STEP else score


@inlined
def _exp(x: float) -> float:
    return np.inf if x > _LARGEST_EXPONENT else math.exp(x)

"""Measure how well a model predicts rows that it has not seen."""

from treegen.evaluation.report import Evaluation
from treegen.evaluation.trials import cross_validate, score_model

__all__ = ["Evaluation", "cross_validate", "score_model"]

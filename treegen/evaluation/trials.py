"""Try models on held-out rows: one model per fold, or one that is given."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from treegen.display import shown
from treegen.errors import TableError
from treegen.evaluation import folds
from treegen.evaluation.figures import Fold, summarise
from treegen.evaluation.importance import shuffled_errors
from treegen.evaluation.predictions import Predictions, by_baseline, by_model, weights_of
from treegen.evaluation.report import Evaluation
from treegen.interpret import batch
from treegen.ir import Link, Model
from treegen.ir.decisions import class_position
from treegen.learn import learn
from treegen.learn.data_checks import warn_of_leaks, warn_of_missed_classes
from treegen.learn.weights import without_weightless_rows
from treegen.options import LearnOptions
from treegen.progress import Progress
from treegen.table.dataset import Dataset

logger = logging.getLogger("treegen")


def cross_validate(dataset: Dataset, options: LearnOptions, n_folds: int | None) -> Evaluation:
    """Predict each row by a model, and a baseline, learned from the other folds alone."""
    dataset, rng = without_weightless_rows(dataset), np.random.default_rng(options.seed or 0)
    n_folds = folds.count_folds(n_folds, dataset.n_rows)
    trials = []
    warn_of_leaks(dataset)
    with Progress("Cross-validating", n_folds) as progress, _quiet_learner():
        for training, held in folds.split(dataset, n_folds, rng):
            model = learn(training, options)
            trials.append(_trial(model, training, held, dataset, rng, options.jobs))
            progress.advance()
    if dataset.classes and options.cutoff is None:
        pooled = Predictions.joined([trial.model for trial in trials])
        warn_of_missed_classes(dataset, pooled.actual, pooled.predicted)
    positive = None if options.positive is None else model.positive
    return Evaluation(summarise(trials, dataset, positive, options.cutoff, is_learned=True))


def score_model(model: Model, dataset: Dataset, options: LearnOptions) -> Evaluation:
    """Score a finished model. Of the options, only `positive`, `seed` and `jobs` matter."""
    if not dataset.n_rows:
        raise TableError(f"No row has a value for {dataset.label!r}, so there is nothing to score.")
    dataset, rng = without_weightless_rows(dataset), np.random.default_rng(options.seed or 0)
    _check_classes(model, dataset)
    asked = None if options.positive is None else class_position(options.positive, model.classes)
    positive = model.positive if asked is None else asked
    cutoff = cutoff_probability(model) if positive == model.positive else None
    trial = _trial(model, dataset, dataset, dataset, rng, options.jobs)
    figures = summarise([trial], dataset, positive, cutoff)
    if not model.has_probabilities:
        logger.warning("The model has no probabilities: its text was written without --exact.")
        figures |= dict.fromkeys(("log_loss", "brier", "roc_auc", "pr_auc", "ks"))
        figures |= {"cutoffs": [], "reliability": []}
    return Evaluation(figures)


def _trial(
    model: Model,
    training: Dataset,
    held: Dataset,
    whole: Dataset,
    rng: np.random.Generator,
    jobs: int | None,
) -> Fold:
    return Fold(
        by_model(model, held, jobs),
        by_baseline(training.y, weights_of(training), held),
        shuffled_errors(model, held, whole, rng, jobs),
        {
            "trees": len(model.trees),
            "nodes": model.n_nodes,
            "leaves": model.n_leaves,
            "features": len(model.used_inputs),
        },
    )


def cutoff_probability(model: Model) -> float | None:
    if model.cutoff is None or model.link in (Link.SOFTMAX, Link.STEP):
        return None
    if model.formula is not None or not model.has_shared_score:
        return model.cutoff.score if model.link is not Link.SIGMOID else None
    shares = batch.outputs(model, np.array([[model.cutoff.score]]))
    return float(f"{shares[0, model.positive]:.12g}")  # the link's rounding hides the user's number


def _check_classes(model: Model, dataset: Dataset) -> None:
    if not model.classes:
        return
    is_unknown = dataset.y >= len(model.classes)
    unknown = ", ".join(map(shown, dataset.classes[len(model.classes) :][:5]))
    if is_unknown.all():
        raise TableError(
            f"Column {dataset.label!r} holds {unknown}, but the model predicts "
            f"{', '.join(map(shown, model.classes[:5]))}. Name the right column with --label, "
            "or an imported model's classes with --classes."
        )
    if is_unknown.any():
        logger.warning(
            "The model does not know some classes (%s). Rows of those count as wrong: %s in all.",
            unknown,
            f"{is_unknown.sum():,}",
        )


@contextmanager
def _quiet_learner() -> Iterator[None]:
    """Hide what the learner decides in each fold on this thread, and let a warning pass once."""
    thread, seen = threading.get_ident(), set()

    def is_news(record: logging.LogRecord) -> bool:
        if record.thread != thread:
            return True
        is_new = record.msg not in seen
        seen.add(record.msg)
        return is_new and record.levelno >= logging.WARNING

    logger.addFilter(is_news)
    try:
        yield
    finally:
        logger.removeFilter(is_news)

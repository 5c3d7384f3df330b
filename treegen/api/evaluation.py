"""Measure how good a model is."""

from numbers import Integral
from typing import Any

from treegen.api.assumptions import checked
from treegen.api.sources import (
    SOURCE_OPTIONS,
    Source,
    Table,
    as_model,
    decided,
    is_table,
    refuse,
    training_set,
)
from treegen.errors import OptionError
from treegen.evaluation import Evaluation, cross_validate, score_model
from treegen.options import ColumnOptions, LearnOptions, sort_options
from treegen.table import read_labelled

_FOR_SCORING = ("label", "weight", "positive", "cutoff", "seed", "jobs")


def evaluate(
    table: Table, *, model: Source | None = None, folds: int | None = None, **options: Any
) -> Evaluation:
    """Cross-validate learning from `table`, or score a finished `model` on it.

    The result is a dict of the figures, and prints as the report. Keywords are the options of
    `treegen evaluate`.
    """
    columns, learning, reading, importing = sort_options(options, *SOURCE_OPTIONS)
    if not is_table(table):
        raise OptionError("To evaluate a model, give a table and name the model with --model.")
    if model is None:
        if folds is not None and not (isinstance(folds, Integral) and folds >= 2):
            raise OptionError(f"--folds takes a whole number of at least 2, not {folds!r}.")
        if columns.mimic is None:
            refuse(importing, "applies only to another library's model, given with --model")
        return cross_validate(*training_set(table, columns, learning, reading, importing), folds)

    if folds is not None:
        raise OptionError("--folds is for cross-validation, but --model is scored on every row.")
    others = {name: value for name, value in options.items() if name not in _FOR_SCORING}
    for group in (ColumnOptions, LearnOptions):
        refuse(group.among(others), "is a learning option, but --model is a finished model")
    opened = as_model(model, importing)
    if learning.positive is not None and not opened.classes:
        raise OptionError("--positive applies to classes, but the model predicts a number.")
    if learning.cutoff is not None:
        opened = decided(opened, learning)
    dataset = read_labelled(table, opened, reading, columns.label, columns.weight)
    if opened.assumed:
        checked(opened, dataset.matrix(), table)
    return score_model(opened, dataset, learning)

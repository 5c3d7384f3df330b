"""Run a model on a table."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.api.assumptions import checked
from treegen.api.sources import Source, Table, as_model, decided
from treegen.emit.header import explained_scale
from treegen.errors import OptionError
from treegen.files import StrPath
from treegen.interpret import batch, reasons, shap
from treegen.interpret.ranking import top_columns
from treegen.ir import Floats, Model
from treegen.ir.shap import require_shap
from treegen.limits import MAX_COLUMNS
from treegen.options import (
    CompileOptions,
    DecisionOptions,
    ImportOptions,
    ReadOptions,
    sort_options,
)
from treegen.table import read_batches, read_matrix


def predict(
    model: Source,
    table: Table,
    proba: bool = False,
    *,
    reasons: bool = False,
    shap: bool = False,
    top: int | None = None,
    jobs: int | None = None,
    **options: Any,
) -> NDArray[Any]:
    """A prediction per row; with `proba` a (rows, classes) array, or with `reasons` a text each.

    With `shap`, (rows, features + 1) values for the positive or else the predicted class. With
    `top` as well as `shap` or `reasons`, (rows, top) names of columns, or None.
    """
    if not (reasons or shap) and top is None:
        opened, reading = _opened(model, options)
        opened.require_classes(proba)
        return batch.predict(opened, _matrix(table, opened, reading), proba, jobs)
    if proba or (reasons and shap):
        raise OptionError("Ask for proba, for reasons and for shap in separate calls.")
    wanted = CompileOptions(reasons=bool(reasons), shap=bool(shap), top=top)
    opened, reading = _opened(model, options)
    _check(opened, wanted)
    return _explanations(opened, _matrix(table, opened, reading), wanted, jobs)


def shap_values(model: Source, table: Table, jobs: int | None = None, **options: Any) -> Floats:
    """Exact path-dependent SHAP values: rows by `model.features`, and then the base.

    Each row adds up to its raw score, which with two classes is the positive one's. With more
    classes, the array has a middle axis of them.
    """
    opened, reading = _opened(model, options)
    require_shap(opened)
    values = shap.shap_values(opened, _matrix(table, opened, reading), jobs)
    return values if opened.explained_score is None else values[:, 0]


def warm_up(model: Source) -> None:
    """Load or compile the machine code for `model` now, and not at its first large prediction."""
    batch.warm_up(as_model(model))


def predict_to_file(
    model: Source,
    table: Table,
    output: StrPath | None,
    wanted: CompileOptions,
    *,
    raw: bool = False,
    jobs: int | None = None,
    **options: Any,
) -> None:
    """Stream the table's columns and the `wanted` outputs to `output`, or else to stdout."""
    from treegen.table.output.writing import write_predictions  # which imports Polars

    opened, reading = _opened(model, options)
    _check(opened, wanted)
    has_amounts = wanted.shap or wanted.top or (wanted.reasons and not opened.is_single_tree)
    if opened.classes and has_amounts:
        logging.getLogger("treegen").info("Explaining %s.", explained_scale(opened))
    scored = (
        (rows, _new_columns(opened, checked(opened, rows.matrix, table), wanted, jobs))
        for rows in read_batches(table, opened, reading)
    )
    write_predictions(scored, output, raw)


def _opened(model: Source, options: dict[str, Any]) -> tuple[Model, ReadOptions]:
    reading, importing, deciding = sort_options(
        options, ReadOptions, ImportOptions, DecisionOptions
    )
    return decided(as_model(model, importing), deciding), reading


def _matrix(table: Table, model: Model, reading: ReadOptions) -> Floats:
    return checked(model, read_matrix(table, model, reading), table)


def _check(model: Model, wanted: CompileOptions) -> None:
    if wanted.top is not None and not (wanted.shap or wanted.reasons):
        raise OptionError("--top needs amounts to rank. Add --shap or --reasons.")
    if (wanted.top or 0) > MAX_COLUMNS:
        raise OptionError(f"--top must be at most {MAX_COLUMNS:,}, not {wanted.top}.")
    model.require_classes(wanted.proba)
    model.require_reasons(wanted.reasons)
    if wanted.top is not None:
        model.require_probabilities("--top")
    if wanted.shap:
        require_shap(model)


def _explanations(
    model: Model, matrix: Floats, wanted: CompileOptions, jobs: int | None
) -> NDArray[Any]:
    values = shap.row_shap_values(model, matrix, jobs) if wanted.shap else None
    if wanted.top is not None:
        return _top_names(model, matrix, values, wanted.top, jobs)
    return reasons.explain(model, matrix, jobs) if values is None else values


def _top_names(
    model: Model, matrix: Floats, values: Floats | None, n_ranks: int, jobs: int | None
) -> NDArray[Any]:
    """By these SHAP values if there are any, and otherwise by the contributions of reasons."""
    amounts = reasons.contributions(model, matrix, jobs)[1] if values is None else values[:, :-1]
    names = np.array([*model.features, None], object)  # NO_COLUMN indexes the last
    return names[top_columns(model, amounts, n_ranks)]


def _new_columns(
    model: Model, matrix: Floats, wanted: CompileOptions, jobs: int | None
) -> dict[str, Any]:
    import polars as pl

    scores = batch.scores(model, matrix, jobs)
    columns: dict[str, Any] = {}
    if model.classes:  # Polars takes far longer over an array of text
        columns["prediction"] = pl.Series(model.classes).gather(batch.class_indexes(model, scores))
    else:
        columns["prediction"] = batch.outputs(model, scores)[:, 0]
    if wanted.proba:
        names = (f"proba_{label}" for label in model.classes)
        columns.update(zip(names, batch.outputs(model, scores).T, strict=True))
    if wanted.reasons:
        columns["reasons"] = reasons.explain(model, matrix, jobs).tolist()
    values = shap.row_shap_values(model, matrix, jobs) if wanted.shap else None
    if values is not None:
        columns.update(zip(_shap_names(model), values.T, strict=True))
    if wanted.top is not None:
        for rank, ranked in enumerate(_top_names(model, matrix, values, wanted.top, jobs).T, 1):
            columns[f"reason_{rank}"] = pl.Series(ranked.tolist(), dtype=pl.String)
    return columns


def _shap_names(model: Model) -> list[str]:
    """The base keeps its name, even beside a column that is called base."""
    number = 2
    while f"base_{number}" in model.features:
        number += 1
    names = [f"base_{number}" if name == "base" else name for name in model.features]
    return [f"shap_{name}" for name in (*names, "base")]

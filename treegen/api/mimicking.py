"""Label a table's rows with another model's outputs, for a small model to learn."""

import logging
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from treegen import ir
from treegen.api.assumptions import checked
from treegen.errors import LimitError, ModelError, OptionError, TableError, UnavailableError
from treegen.evaluation.predictions import probabilities
from treegen.evaluation.trials import cutoff_probability
from treegen.files import read_bytes
from treegen.importers.formats import Format, identify
from treegen.importers.library import PANDAS_MISSING
from treegen.interpret import batch
from treegen.ir.decisions import class_position
from treegen.ir.notation import brief_number
from treegen.kernels import Array
from treegen.options import ColumnOptions, ImportOptions, LearnOptions, ReadOptions
from treegen.table import Dataset, read_matrix
from treegen.table.columns.matching import match_columns
from treegen.table.columns.roles import find_columns
from treegen.table.raw.converting import is_instance
from treegen.table.raw.names import NameIndex
from treegen.table.raw.rows import Rows
from treegen.table.teaching import Lesson, read_lesson

logger = logging.getLogger("treegen")

OpenModel = Callable[[object, ImportOptions], ir.Model]


def mimicked(
    table: Any,
    columns: ColumnOptions,
    learning: LearnOptions,
    reading: ReadOptions,
    importing: ImportOptions,
    open_model: OpenModel,
    keeps_cells: bool,
) -> tuple[Dataset, LearnOptions]:
    """The rows, and options that default to boosting and to the model's own cut-off."""
    teacher, name = columns.mimic, type(columns.mimic).__name__
    if isinstance(teacher, str | os.PathLike):
        path, name = Path(teacher), Path(teacher).name
        try:
            teacher = open_model(path, importing)
        except (ModelError, LimitError):
            if (teacher := _opened_by_its_library(path, importing)) is None:
                raise

    def teach(rows: Rows) -> Lesson:
        if isinstance(teacher, ir.Model):
            return _by_model(teacher, rows, reading, table)
        return _by_object(teacher, rows, columns, table)

    named, seed = replace(columns, mimic=name), learning.seed or 0
    dataset = read_lesson(table, named, reading, teach, seed, keeps_cells)
    if isinstance(teacher, ir.Model) and teacher.positive is not None:
        positive = learning.positive or str(teacher.classes[teacher.positive])
        if class_position(positive, teacher.classes) == teacher.positive:
            cutoff = cutoff_probability(teacher) if learning.cutoff is None else learning.cutoff
            learning = replace(learning, positive=positive, cutoff=cutoff)
    return dataset, replace(learning, learner=learning.learner or "boosted")


def tell_gap(model: ir.Model) -> None:
    figures = model.held_out
    if not figures:
        gap = "There are too few rows to measure the gap."
    elif not model.classes:
        gap = f"On held-out rows the gap is {brief_number(figures['rmse'])} (RMSE)."
    else:
        gap = (
            f"On held-out rows it gives the same class in {figures['accuracy']:.2%}, and the gap "
            f"in probability averages {figures['mae']:.2g}."
        )
    logger.warning("This model is an approximation of %r. %s", model.options["mimic"], gap)


def _by_model(model: ir.Model, rows: Rows, reading: ReadOptions, table: Any) -> Lesson:
    scores = batch.scores(model, checked(model, read_matrix(rows, model, reading), table))
    n_classes = len(model.classes)
    outputs = probabilities(model, scores, n_classes) if n_classes else batch.outputs(model, scores)
    found = match_columns(rows, model)
    categorical = [at for index, at in found.items() if model.inputs[index].is_categorical]
    predicted = batch.class_indexes(model, scores) if n_classes else None
    return Lesson(model.label, model.classes, outputs, list(found.values()), categorical, predicted)


def _by_object(teacher: Any, rows: Rows, columns: ColumnOptions, table: Any) -> Lesson:
    method = getattr(teacher, "predict_proba", None) or getattr(teacher, "predict", None)
    if method is None:
        raise OptionError(
            f"mimic takes a model's file, or an object with predict_proba or predict, which a "
            f"{type(teacher).__name__} has not."
        )
    index, names = NameIndex(rows.names), _feature_names(teacher)
    if any(index.find(name) is not None for name in names):
        positions = find_columns(rows, index, names, "--mimic")
    else:
        others = [columns.label, columns.weight, columns.groups, *columns.ignore]
        unused = find_columns(rows, index, filter(None, others), "--label or --ignore")
        marked = [each.position for each in index.headings if "!" in each.sigils]
        positions = [at for at in range(len(rows.names)) if at not in unused + marked]
        names = [rows.names[at] for at in positions]
    try:
        said = np.asarray(method(_as_given(teacher, rows, positions, names, table)))
    except Exception as error:  # the user's own model may raise anything
        raise TableError(
            f"The model to mimic cannot predict for this table: {str(error)[:300]!r}. Give the "
            "rows as it takes them, and name any column that it was not fitted on with --label or "
            "--ignore."
        ) from error
    if said.ndim not in (1, 2) or len(said) != rows.n_rows:
        raise ModelError(f"The model to mimic gave shape {said.shape} for {rows.n_rows:,} rows.")
    # LightGBM's Booster has no predict_proba, and its predict gives the second class's.
    settings = getattr(teacher, "params", None)
    is_binary = isinstance(settings, dict) and settings.get("objective") == "binary"
    task = columns.task or ("classification" if is_binary else None)
    classes, outputs = _as_outputs(teacher, said.reshape(len(said), -1), task)
    return Lesson(columns.label or "target", classes, outputs, positions, [])


def _feature_names(teacher: Any) -> list[str]:
    """By the attributes of scikit-learn, CatBoost, XGBoost and LightGBM."""
    for attribute in ("feature_names_in_", "feature_names_", "feature_names", "feature_name"):
        if (names := getattr(teacher, attribute, None)) is not None:
            return list(map(str, names() if callable(names) else names))
    return []


def _as_given(teacher: Any, rows: Rows, positions: list[int], names: list[str], table: Any) -> Any:
    """The kind of table that the user gave, or for a file, what pandas would read from it."""
    cells = [rows.cells(at) for at in positions] if not rows.separator else []
    if cells and is_instance(table, "polars", "DataFrame"):
        return type(table)(dict(zip(names, cells, strict=True)))
    if cells and is_instance(table, "pandas", "DataFrame"):
        return sys.modules["pandas"].concat(cells, axis=1)
    if cells and not rows.has_header:
        return np.column_stack(cells)
    arrays: dict[str, Any] = {}
    for name, at in zip(names, positions, strict=True):
        column = rows.column(at)
        values = column.values
        if values.dtype == object:
            is_missing = [cell is None or cell in PANDAS_MISSING for cell in values.tolist()]
            values = np.where(is_missing, np.nan, values)
        elif values.dtype.kind == "f" and (np.abs(values) < 2**53).all() and not (values % 1).any():
            values = values.astype(np.int64)
        arrays[name] = column.spread(values)
    return _as_frame(teacher, arrays)


def _as_frame(teacher: Any, arrays: Mapping[str, Array]) -> Any:
    try:
        frame = import_module("pandas").DataFrame(arrays).infer_objects()
    except ImportError:
        return np.column_stack(list(arrays.values()))
    if type(teacher).__module__.partition(".")[0] in ("lightgbm", "xgboost"):
        return frame.astype(dict.fromkeys(frame.select_dtypes(["object", "string"]), "category"))
    return frame


def _as_outputs(teacher: Any, said: Array, task: str | None) -> tuple[tuple[ir.Label, ...], Array]:
    """The classes, if any, and the numbers or probabilities."""
    known = np.asarray(getattr(teacher, "classes_", ())).tolist()
    is_number = said.dtype.kind in "fiu"
    if said.shape[1] == 1 and (known or not is_number or task == "classification"):
        if said.dtype.kind == "f" and not known and (said % 1).any():  # one class's probability
            said = np.column_stack([1 - said, said])
        else:
            labels, positions = np.unique(said, return_inverse=True)
            return tuple(labels.tolist()), np.eye(len(labels))[positions.ravel()]
    if said.dtype.kind not in "fiu" or not np.isfinite(said).all():
        raise ModelError("The model to mimic gave outputs that are not finite numbers.")
    outputs = said.astype(np.float64)
    if outputs.shape[1] == 1:
        return (), outputs
    totals = outputs.sum(axis=1, keepdims=True)
    if outputs.min() < 0 or np.abs(totals - 1).max() > 1e-3:
        raise ModelError("The model to mimic gives several outputs, which are not probabilities.")
    return tuple(known if len(known) == said.shape[1] else range(said.shape[1])), outputs / totals


def _opened_by_its_library(path: Path, options: ImportOptions) -> Any:
    """For a file that cannot be converted. None if only treegen's own error can explain it."""
    found = identify(read_bytes(path))
    try:
        if found is Format.PICKLE and options.trust_pickle:
            return import_module("joblib").load(path)
        if found is Format.SKOPS and options.trust_pickle:
            skops = import_module("skops.io")
            return skops.load(path, trusted=skops.get_untrusted_types(file=path))
        if found is Format.LIGHTGBM_TEXT:
            return import_module("lightgbm").Booster(model_file=path)
        if found in (Format.CATBOOST_BINARY, Format.CATBOOST_JSON):
            return _catboost_model(path, "cbm" if found is Format.CATBOOST_BINARY else "json")
    except ImportError as error:
        raise UnavailableError(f"To mimic {path.name}, install {error.name}.") from error
    except Exception:  # a damaged file can raise anything
        return None
    return None


def _catboost_model(path: Path, kind: str) -> Any:
    catboost = import_module("catboost")
    model = catboost.CatBoost().load_model(str(path), kind)
    return catboost.to_classifier(model) if len(model.classes_) else model

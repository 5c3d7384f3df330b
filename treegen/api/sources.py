"""Get a model: learn it, convert it, or load it."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treegen import ir
from treegen.api.model import Model
from treegen.api.profiles import profiled, profiled_by_examples
from treegen.errors import OptionError
from treegen.files import StrPath, replacing
from treegen.ir.decisions import class_position, with_decision
from treegen.options import (
    ColumnOptions,
    DecisionOptions,
    ImportOptions,
    LearnOptions,
    OptionGroup,
    ReadOptions,
    flag,
    sort_options,
)

if TYPE_CHECKING:
    from treegen.table import Dataset

logger = logging.getLogger("treegen")

Table = Any
"""A path, a database URL, a pandas, Polars or Arrow table, or a 2-D array."""

Source = ir.Model | StrPath | Table

SOURCE_OPTIONS = (ColumnOptions, LearnOptions, ReadOptions, ImportOptions)
_NO_OPTIONS, _USUAL_READING = ImportOptions(), ReadOptions()


def train(table: Table, **options: Any) -> Model:
    """Learn a tree, a forest or boosted trees. Keywords are the options of `treegen train`."""
    if not is_table(table):
        raise OptionError(
            "To learn, give a table. This looks like a model. "
            "A table in JSON needs an object per row: in pandas, orient='records'."
        )
    return _learned(table, *sort_options(options, *SOURCE_OPTIONS))[0]


def convert(fitted: object, **options: Any) -> Model:
    """Import a fitted model, pipeline or wrapper of trees, or the mean of a list of them."""
    if isinstance(fitted, str | os.PathLike):
        raise OptionError("convert takes a fitted object. To open a file, call load.")
    importing, deciding = sort_options(options, ImportOptions, DecisionOptions)
    return decided(as_model(fitted, importing), deciding)


def load(path: StrPath, **options: Any) -> Model:
    """Open a treegen model file, a tree in the text format, or another library's saved model."""
    importing, deciding = sort_options(options, ImportOptions, DecisionOptions)
    return decided(as_model(_as_path(path), importing), deciding)


def save(model: ir.Model, path: StrPath) -> None:
    """Write `model` as JSON. If that fails, a file already at `path` is left as it was."""
    from treegen.modelfile.json.writing import dump

    with replacing(_as_path(path)) as stream:
        stream.writelines(dump(as_model(model)))


def as_model(
    source: object, options: ImportOptions = _NO_OPTIONS, reading: ReadOptions = _USUAL_READING
) -> Model:
    """The model that the user means by a Model, a path or another library's fitted object.

    `reading` is for the example rows, on which an imported model is compared with its library.
    """
    model = unchecked_model(source, options, reading)
    if options.data is not None:
        if model.library is None:
            logger.warning("There is no library's model here to compare with on --data.")
            return model
        from treegen.verifier.library import check_import

        check_import(model, model.library, options.data, reading)
        return profiled_by_examples(model, options.data, reading)
    return model


def unchecked_model(source: object, options: ImportOptions, reading: ReadOptions) -> Model:
    if isinstance(source, str | os.PathLike):
        from treegen.api.model_files import open_model_file

        return Model.of(open_model_file(source, options, reading), source_name=_stem(source))
    if isinstance(source, ir.Model):
        refuse(replace(options, data=None), "applies only to another library's model")
        return source if isinstance(source, Model) else Model.of(source)
    from treegen import importers

    imported = importers.convert(source, options, reading)
    return Model.of(imported.model, library=imported.library)


def open_source(
    source: Source, options: dict[str, Any], is_verifying: bool = False
) -> "tuple[Model, Dataset | None]":
    """The model that a MODEL or a TABLE stands for, with the rows if it was learned just now."""
    columns, learning = ColumnOptions.among(options), LearnOptions.among(options)
    importing, reading = ImportOptions.among(options), ReadOptions.among(options)
    if is_table(source):
        importing = replace(importing, data=None) if is_verifying else importing
        return _learned(source, columns, learning, reading, importing, keeps_cells=is_verifying)
    # verify makes its own comparison with the library, and reports on it.
    model = (unchecked_model if is_verifying else as_model)(source, importing, reading)
    for group in (columns, replace(learning, positive=None, cutoff=None)):
        refuse(group, "is a learning option, but the source is a finished model")
    return decided(_in_points(model) if reading.percent == "points" else model, learning), None


def refuse_reading(options: dict[str, Any], reason: str) -> None:
    """For a command that reads no table. `--percent points` also applies to a finished model."""
    reading = ReadOptions.among(options)
    reading = replace(reading, percent=None) if reading.percent == "points" else reading
    refuse(reading, f"is for reading a table, but {reason}")


def _in_points(model: Model) -> Model:
    """The model, with 0.45 taken for 0.45% in each column of percentages."""
    inputs = [
        replace(feature, number_format=replace(feature.number_format, largest_fraction=0.0))
        for feature in model.inputs
    ]
    return Model.of(model, inputs=tuple(inputs), options={**model.options, "percent": "points"})


def decided(model: Model, options: DecisionOptions) -> Model:
    """A finished model with the positive class and the cut-off that the user gives."""
    given = DecisionOptions(options.positive, options.cutoff).given()
    if not given:
        return model
    if len(model.classes) < 2:
        raise OptionError(f"--positive and --cutoff need classes, which {model.label!r} has not.")
    positive = model.positive
    if options.positive is not None:
        positive = class_position(options.positive, model.classes)
    if positive is None:
        raise OptionError("--cutoff needs --positive, to say which class it is for.")
    changed = with_decision(model, positive, options.cutoff)
    changed = replace(changed, options={**model.options, **given})
    return Model.of(changed, source_name=model.source_name, library=model.library)


def is_table(source: Source) -> bool:
    if isinstance(source, str | os.PathLike):
        from treegen.api.model_files import is_model_file

        return not is_model_file(source)
    if isinstance(source, list | tuple) and source:  # of rows, or of models to average
        return not all(isinstance(x, ir.Model) or hasattr(type(x), "predict") for x in source)
    # Looked up on the type, since a data frame offers its columns as attributes.
    is_fitted = hasattr(type(source), "predict") or type(source).__name__ == "CVBooster"
    return not isinstance(source, ir.Model) and not is_fitted


def training_set(
    table: Table,
    columns: ColumnOptions,
    learning: LearnOptions,
    reading: ReadOptions,
    importing: ImportOptions,
    keeps_cells: bool = False,
) -> "tuple[Dataset, LearnOptions]":
    """The rows to learn from, and the options with the learner that suits them."""
    from treegen.table import read_dataset

    if columns.mimic is None:
        refuse(importing, "applies only to another library's model, and the source is a table")
        return read_dataset(table, columns, reading, keeps_cells, learning.seed or 0), learning
    from treegen.api.mimicking import mimicked

    return mimicked(table, columns, learning, reading, importing, as_model, keeps_cells)


def _learned(
    table: Table,
    columns: ColumnOptions,
    learning: LearnOptions,
    reading: ReadOptions,
    importing: ImportOptions,
    keeps_cells: bool = False,
) -> "tuple[Model, Dataset]":
    from treegen.learn import learn_and_measure
    from treegen.learn.data_checks import warn_of_leaks, warn_of_missed_classes

    dataset, learning = training_set(table, columns, learning, reading, importing, keeps_cells)
    model, measured = learn_and_measure(dataset, learning)
    warn_of_leaks(dataset)
    if columns.mimic is not None:
        from treegen.api.mimicking import tell_gap

        tell_gap(model)
    if dataset.classes and learning.cutoff is None:
        warn_of_missed_classes(dataset, measured.actual, measured.predicted())
    return profiled(Model.of(model, source_name=_stem(table)), dataset), dataset


def _as_path(path: object) -> StrPath:
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"Give the model file's path, not a {type(path).__name__} object.")
    return path


def _stem(source: Source) -> str:
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        return Path(Path(source).name.removesuffix(".gz")).stem
    return Model.source_name


def refuse(group: OptionGroup, reason: str) -> None:
    for name, value in group.given().items():
        spelled = flag(f"no_{name}" if value is False else name)
        raise OptionError(f"{spelled} {reason}. Leave it out.")

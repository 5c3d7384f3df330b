"""Read clean tables."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treegen.errors import TableError, suggest
from treegen.files import StrPath, read_bytes, replacing
from treegen.ir import Feature, Floats, Kind, Match, Model
from treegen.ir.cells import read_cell
from treegen.ir.feature import USUAL_MISSING
from treegen.options.reading import ColumnOptions, ReadOptions
from treegen.table.dataset import Dataset


@dataclass(frozen=True)
class Batch:
    cells: Any
    matrix: Floats


def _frame(source: Any) -> Any:
    import polars as pl

    if isinstance(source, str | os.PathLike):
        if str(source).endswith(".parquet"):
            return pl.read_parquet(source)
        data = sys.stdin.buffer.read() if source == "-" else read_bytes(source)
        return pl.read_csv(data, infer_schema=False).rename(str.strip)
    if isinstance(source, pl.LazyFrame):
        return source.collect()
    if type(source).__module__.startswith("pandas"):
        return pl.from_pandas(source.rename(columns=str))
    if isinstance(source, np.ndarray | list) and not isinstance(source[0], dict):
        rows = source.tolist() if isinstance(source, np.ndarray) else source
        names = [f"x{i}" for i in range(len(rows[0]))]
        return pl.DataFrame(rows, schema=names, orient="row", strict=False)
    return pl.DataFrame(source)


def _encode(feature: Feature, cells: Any) -> Floats:
    if feature.kind is Kind.NUMBER and cells.dtype.is_numeric():
        return np.asarray(cells.to_numpy(), float)
    values = cells.to_list()
    known = {value: read_cell(feature, value) for value in set(values)}
    return np.array([known.get(value, np.nan) for value in values])


def _feature(name: str, cells: Any, symbolic: bool) -> Feature:
    if cells.dtype.is_numeric() and not symbolic:
        return Feature(name)
    words = cells.cast(str).drop_nulls().unique()
    words = words.filter(~words.is_in(USUAL_MISSING))
    numbers = words.cast(float, strict=False)
    if not numbers.has_nulls() and not symbolic:
        return Feature(name)
    if not numbers.has_nulls() and (numbers % 1 == 0).all():
        return Feature(name, Kind.SYMBOL, tuple(sorted(set(map(int, numbers)))), Match.WHOLE)
    if set(words.str.to_lowercase()) == {"true", "false"}:
        return Feature(name, Kind.SYMBOL, (False, True), Match.BOOLEAN)
    return Feature(name, Kind.SYMBOL, tuple(sorted(set(words.str.strip_chars(" ")))), padding=" ")


def read_dataset(source: Any, columns: ColumnOptions, options: ReadOptions) -> Dataset:
    frame = _frame(source)
    sigils = any(name[:1] in "$!" for name in frame.columns)
    headers = {header.lstrip("$!<>?") if sigils else header: header for header in frame.columns}
    label = columns.label or [*headers][-1]
    if label not in headers:
        raise TableError(f"There is no column {label!r}. {suggest(label, headers)}")
    found = {}
    for name, header in headers.items():
        if name not in columns.ignore:
            symbolic = name in columns.symbolic or (sigils and "$" not in header)
            if name == label and columns.task:
                symbolic = columns.task == "classification"
            elif name == label and not sigils:
                symbolic = frame[header].n_unique() < 6
            feature = _feature(name, frame[header], symbolic)
            feature = replace(feature, header=header if header != name else "")
            found[name] = feature, _encode(feature, frame[header])
    target, y = found.pop(label)
    weights = found.pop(columns.weight)[1] if columns.weight else None
    inputs, arrays = zip(*found.values(), strict=True)
    dataset = Dataset(inputs, arrays, label, target.symbols, y, weights)
    return dataset.take(~np.isnan(y)) if np.isnan(y).any() else dataset


def read_features(
    source: Any, options: ReadOptions
) -> tuple[tuple[Feature, ...], tuple[Floats, ...]]:
    frame = _frame(source)
    inputs = tuple(_feature(cells.name, cells, False) for cells in frame)
    return inputs, tuple(_encode(feature, frame[feature.name]) for feature in inputs)


def _column(frame: Any, name: str) -> Any:
    for cells in frame:
        if name in (cells.name, cells.name.lstrip("$!<>?")):
            return cells
    raise TableError(f"There is no column {name!r}. {suggest(name, frame.columns)}")


def read_matrix(source: Any, model: Model, options: ReadOptions) -> Floats:
    frame = _frame(source)
    if isinstance(source, np.ndarray):
        if not any(feature.is_symbolic for feature in model.inputs):
            return source
        frame.columns = list(model.features)
    matrix = np.zeros((frame.height, len(model.inputs)), order="F")
    for index in model.used_inputs:
        matrix[:, index] = _encode(model.inputs[index], _column(frame, model.features[index]))
    return matrix


def read_batches(source: Any, model: Model, options: ReadOptions) -> Iterator[Batch]:
    frame = _frame(source)
    yield Batch(frame, read_matrix(frame, model, options))


def read_labelled(
    source: Any,
    model: Model,
    options: ReadOptions,
    label: str | None = None,
    weight: str | None = None,
) -> Dataset:
    frame = _frame(source)
    cells = _column(frame, label or model.label)
    target = _feature(model.label, cells, bool(model.classes))
    y = _encode(target, cells)
    classes = tuple(dict.fromkeys((*model.classes, *target.symbols)))
    if classes:
        y = np.array([float(classes.index(target.symbols[int(code)])) for code in y])
    columns = tuple(read_matrix(frame, model, options).T)
    weights = _encode(Feature(weight), _column(frame, weight)) if weight else None
    return Dataset(model.inputs, columns, model.label, classes, y, weights)


def write_predictions(
    batches: Iterable[tuple[Batch, dict[str, Any]]], output: StrPath | None, raw: bool
) -> None:
    import polars as pl

    frame = pl.concat(batch.cells.hstack(pl.DataFrame(added)) for batch, added in batches)
    if output is None:
        sys.stdout.write(frame.write_csv())
        return
    with replacing(output) as stream:
        frame.write_csv(stream)

"""Tables that NumPy and plain Python can read alone, sooner than Polars could start on them."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TableError
from treegen.ir import Floats, Kind, Model
from treegen.ir.cells import UNSEEN, read_cell

_FEW_ROWS = 32
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_NUMERIC_MODELS: WeakKeyDictionary[Model, bool] = WeakKeyDictionary()


def array_names(n_columns: int) -> list[str]:
    return [f"x{position}" for position in range(n_columns)]


def is_instance(source: object, library: str, name: str) -> bool:
    """`isinstance` for a class of a library that need not be installed or imported."""
    return isinstance(source, getattr(sys.modules.get(library), name, ()))


def as_array(source: object) -> NDArray[Any] | None:
    """`source` as (rows, columns) if it is an array or a list of lists, which have no names."""
    if isinstance(source, np.ma.MaskedArray) and not source.dtype.names:
        source = np.where(np.ma.getmaskarray(source), np.nan, source.astype(object).data)
    elif hasattr(type(source), "toarray"):
        source = source.toarray()  # type: ignore[attr-defined]
    elif isinstance(source, list | tuple) and source and not isinstance(source[0], Mapping):
        source = _from_lists(source)
    if not isinstance(source, np.ndarray) or source.dtype.names:
        return None
    if source.ndim != 2:
        raise TableError(
            f"An array needs two dimensions, rows and columns, but this has shape {source.shape}. "
            "Give one row as [row]."
        )
    return np.asarray(source)


def is_one_row(source: Mapping[Any, Any]) -> bool:
    """Whether a mapping holds cells, and not columns of them."""
    return all(isinstance(cell, str) or not hasattr(cell, "__len__") for cell in source.values())


def holds_numbers(array: NDArray[Any]) -> bool:
    """Whether doubles hold every cell of `array` exactly."""
    if array.dtype.kind in "iu" and array.size:
        return bool(array.min() >= -(2**53) and array.max() <= 2**53)
    return array.dtype.kind == "f"


def quick_matrix(source: Any, model: Model) -> Floats | None:
    """The matrix of a table of plain numbers, or of a few rows. None if it needs more care."""
    if isinstance(source, np.ndarray):
        return _from_array(source, model) if type(source) is np.ndarray else None
    if is_instance(source, "pandas", "DataFrame"):
        return _from_pandas(source, model)
    if is_instance(source, "polars", "DataFrame"):
        return _from_polars(source, model)
    if isinstance(source, list) and not source:
        return np.empty((0, len(model.inputs)))
    rows = [source] if isinstance(source, dict) and is_one_row(source) else source
    if isinstance(rows, list) and isinstance(rows[0], list | tuple):
        return _from_array(_from_lists(rows), model) if len(rows) <= _FEW_ROWS else None
    if isinstance(rows, list) and len(rows) <= _FEW_ROWS and isinstance(rows[0], dict):
        names = list(rows[0])
        if all(isinstance(row, dict) and list(row) == names for row in rows):
            return _few_rows(names, [list(row.values()) for row in rows], model)
    return None


def _from_pandas(frame: Any, model: Model) -> Floats | None:
    names = frame.columns.tolist()
    inputs = _numeric_inputs(frame, names, model)
    dtypes = set() if inputs is None else set(inputs.dtypes.tolist())
    if dtypes and all(isinstance(each, np.dtype) and each.kind in "fiub" for each in dtypes):
        return _from_array(inputs.to_numpy(None if len(dtypes) == 1 else float), model)
    # Asking for objects keeps whole numbers and booleans from turning into floats.
    is_few = len(frame) <= _FEW_ROWS
    return _few_rows(names, frame.to_numpy(object).tolist(), model) if is_few else None


def _from_polars(frame: Any, model: Model) -> Floats | None:
    inputs = _numeric_inputs(frame, frame.columns, model)
    if inputs is not None and all(each.is_float() or each.is_integer() for each in inputs.dtypes):
        return _from_array(inputs.to_numpy(), model)
    return _few_rows(frame.columns, frame.rows(), model) if len(frame) <= _FEW_ROWS else None


def _numeric_inputs(frame: Any, names: list[Any], model: Model) -> Any:
    """The frame of just the model's inputs, if it has them all and the model tests only numbers."""
    if not _tests_only_numbers(model):
        return None
    features = list(model.features)
    if names == features:
        return frame
    is_complete = len(set(names)) == len(names) and set(names).issuperset(features)
    return frame[features] if is_complete and len(frame) > _FEW_ROWS else None


def _from_lists(rows: Sequence[Any]) -> NDArray[Any]:
    cells = np.array(rows, object)
    if cells.ndim == 1 and isinstance(rows[0], list | tuple | np.ndarray):
        raise TableError("The rows do not all have the same number of cells.")
    types = set(map(type, cells.flat))
    return cells.astype(float) if types <= {float, np.float64, np.float32} else cells


def _from_array(array: NDArray[Any], model: Model) -> Floats | None:
    if array.ndim != 2 or array.shape[1] != len(model.inputs):
        return None
    if array.dtype.kind in "fiub" and _tests_only_numbers(model):
        return array if array.dtype in _FLOATS else array.astype(float)
    return _few_rows(model.features, array.tolist(), model) if len(array) <= _FEW_ROWS else None


def _tests_only_numbers(model: Model) -> bool:
    if (answer := _NUMERIC_MODELS.get(model)) is None:
        kinds = {model.inputs[index].kind for index in model.used_inputs}
        answer = _NUMERIC_MODELS[model] = kinds <= {Kind.NUMBER}
    return answer


def _few_rows(names: Sequence[Any], rows: Sequence[Sequence[Any]], model: Model) -> Floats | None:
    positions = {name: position for position, name in enumerate(names)}
    if len(positions) != len(names):
        return None
    matrix = [[np.nan] * len(model.inputs) for _ in rows]
    for index in model.used_inputs:
        feature = model.inputs[index]
        position = positions.get(feature.name, positions.get(feature.header or feature.name))
        if position is None:
            return None
        for encoded, row in zip(matrix, rows, strict=True):
            try:
                encoded[index] = read_cell(feature, row[position])
            except (TypeError, ValueError):
                return None
            if encoded[index] == UNSEEN and feature.is_symbolic:
                return None
    return np.array(matrix).reshape(len(rows), len(model.inputs))

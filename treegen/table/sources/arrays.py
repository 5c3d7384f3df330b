"""Recognise arrays and lists of rows, without importing any library that makes them."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TableError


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


def _from_lists(rows: Sequence[Any]) -> NDArray[Any]:
    cells = np.array(rows, object)
    if cells.ndim == 1 and isinstance(rows[0], list | tuple | np.ndarray):
        raise TableError("The rows do not all have the same number of cells.")
    types = set(map(type, cells.flat))
    return cells.astype(float) if types <= {float, np.float64, np.float32} else cells

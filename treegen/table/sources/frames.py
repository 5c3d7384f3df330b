"""Tables that are already in memory: pandas, Polars, Arrow, arrays, mappings and rows."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.display import counted
from treegen.errors import TableError
from treegen.table.raw.converting import is_instance
from treegen.table.raw.names import array_names
from treegen.table.raw.rows import RowKeys, Rows, rows_of
from treegen.table.sources.forks import require_polars
from treegen.table.sources.named_rows import as_record
from treegen.table.sources.saved_index import index_in_table

_SOURCE = "The table"


def memory_rows(source: Any) -> Rows:
    if is_instance(source, "pandas", "DataFrame"):
        names = source.columns.tolist()
        has_header = not all(isinstance(name, int) for name in names)
        levels = [
            str(name) for name in source.index.names if name is not None and name not in names
        ]
        return Rows(
            _SOURCE,
            list(map(str, names)),
            len(source),
            lambda at: source.iloc[:, at],
            has_header=has_header,
            is_frame=True,
            index_names=levels,
        )
    if is_instance(source, "pandas", "Series"):
        return _mapping_rows(as_record(source) or source.to_dict())
    if isinstance(source, Mapping):
        return _mapping_rows(source)
    if isinstance(source, list | tuple):
        return _listed_rows(source)
    if (array := _as_array(source)) is not None:
        return _array_rows(array)
    if isinstance(source, np.ndarray):
        return _mapping_rows({name: source[name] for name in source.dtype.names or ()})
    if is_instance(source, "polars", "LazyFrame") or hasattr(source, "__arrow_c_stream__"):
        polars = require_polars()
        frame = source.collect() if isinstance(source, polars.LazyFrame) else source
        frame = frame if isinstance(frame, polars.DataFrame) else polars.DataFrame(frame)
        levels = index_in_table(source)
        return rows_of(
            frame.columns, frame.get_columns(), _SOURCE, is_frame=True, index_names=levels
        )
    is_ordered = isinstance(source, Iterable) and not isinstance(source, bytes | set | frozenset)
    if is_ordered and not _is_file(source) and (records := _records(list(source))) is not None:
        return _keyed_rows(records)
    raise TableError(
        f"Cannot read a {type(source).__name__} as a table. Give a path, a pandas, Polars or "
        "Arrow table, a mapping of columns, a list of rows, or a 2-D array."
    )


def record_rows(
    records: Sequence[Mapping[Any, Any]], keys: Sequence[Any], source: str, row_keys: RowKeys | None
) -> Rows:
    """An absent key is a missing cell."""

    def cells(position: int) -> list[Any]:
        key = keys[position]
        return [record.get(key) for record in records]

    return Rows(source, list(map(str, keys)), len(records), cells, row_keys=row_keys)


def _listed_rows(source: Sequence[Any]) -> Rows:
    if hasattr(source, "_fields"):  # a named tuple is one row, or else holds columns
        return _mapping_rows(as_record(source) or {})
    if (records := _records(source)) is not None:
        return _keyed_rows(records)
    array = np.array(source, object)
    if array.ndim == 1 and isinstance(source[0], list | tuple | np.ndarray):
        raise TableError("The rows do not all have the same number of cells.")
    return _array_rows(array)


def _records(rows: Sequence[Any]) -> list[Any] | None:
    """Each row's cells by name, or None if no row has names."""
    if rows and set(map(type, rows)) <= {list, tuple}:
        return None
    records = list(map(as_record, rows))
    is_named = [record is not None for record in records]
    if all(is_named):
        return records
    if any(is_named):
        raise TableError(
            f"Row {is_named.index(True) + 1} names its cells, but row {is_named.index(False) + 1} "
            "does not. Give every row names, or give every row as a plain list."
        )
    return None


def _keyed_rows(records: Sequence[Mapping[Any, Any]]) -> Rows:
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    return record_rows(records, keys, _SOURCE, records.__iter__ if len(records) > 1 else None)


def _array_rows(array: NDArray[Any]) -> Rows:
    if array.ndim != 2:
        raise TableError(
            f"An array needs two dimensions, rows and columns, but this has shape {array.shape}. "
            "Give one row as [row]."
        )
    names = array_names(array.shape[1])
    return Rows(_SOURCE, names, len(array), array.T.__getitem__, has_header=False)


def _is_file(source: object) -> bool:
    return hasattr(source, "read")


def _is_one_cell(cells: object) -> bool:
    return isinstance(cells, str | bytes) or not hasattr(cells, "__len__")


def _mapping_rows(source: Mapping[Any, Any]) -> Rows:
    columns = list(source.values())
    if all(map(_is_one_cell, columns)):
        return rows_of(source, [[cell] for cell in columns], _SOURCE)
    for name, cells in zip(source, columns, strict=True):
        if _is_one_cell(cells):
            raise TableError(f"Column {name!r} is one value, but others are lists of cells.")
        if len(cells) != len(columns[0]):
            raise TableError(
                f"Column {name!r} has {counted(len(cells), 'cell')}, "
                f"but the first has {len(columns[0]):,}."
            )
    if not set(map(type, columns)) <= {list, tuple, np.ndarray}:
        _check_order(source)
    return rows_of(source, columns, _SOURCE)


def _check_order(columns: Mapping[Any, Any]) -> None:
    """Cells make a row by their position, so no column may have another idea of its rows."""
    first = None
    for name, cells in columns.items():
        if is_instance(cells, "pandas", "Series"):
            first = first or (name, cells.index)
            if not cells.index.equals(first[1]):
                raise TableError(
                    f"Columns {first[0]!r} and {name!r} have different indexes. To match their "
                    "cells by index give pandas.DataFrame(table), or to match them by position "
                    "give each as a list."
                )
        elif hasattr(cells, "keys"):  # whose keys may stand for rows or for columns
            raise TableError(
                f"Column {name!r} is a {type(cells).__name__}, but should be a list of cells. "
                "Give a data frame as it is, or as to_dict('list') or to_dict('records')."
            )
        elif isinstance(cells, set | frozenset):
            raise TableError(f"Column {name!r} is a set, which has no order. Give it as a list.")


def _as_array(source: Any) -> NDArray[Any] | None:
    """`source` as (rows, columns) if it is an array whose columns have no names."""
    if isinstance(source, np.ma.MaskedArray) and not source.dtype.names:
        source = np.where(np.ma.getmaskarray(source), np.nan, source.astype(object).data)
    elif hasattr(type(source), "toarray"):
        source = source.toarray()
    if not isinstance(source, np.ndarray) or source.dtype.names:
        return None
    return np.asarray(source)

"""Tables that are already in memory: pandas, Polars, Arrow, arrays, mappings and rows."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from treegen.display import counted
from treegen.errors import TableError
from treegen.table.raw.codes import Coded, Positions, without_unused
from treegen.table.raw.column import Column
from treegen.table.raw.rows import Rows, rows_of
from treegen.table.raw.sharing import LONG_COLUMN
from treegen.table.sources.arrays import array_names, as_array, is_instance, is_one_row

IN_MEMORY = "The table"


def memory_rows(source: Any) -> Rows:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return rows_of(source if isinstance(source, pl.DataFrame) else source.collect(), IN_MEMORY)
    if is_instance(source, "pandas", "DataFrame"):
        return _pandas_rows(source)
    if is_instance(source, "pandas", "Series"):
        return _mapping_rows(source.to_dict())
    if isinstance(source, Mapping):
        return _mapping_rows(source)
    if (array := as_array(source)) is not None:
        rows = column_rows(array_names(array.shape[1]), array.T, IN_MEMORY)
        return replace(rows, has_header=False, n_rows=len(array))
    if isinstance(source, np.ndarray):
        return _mapping_rows({name: source[name] for name in source.dtype.names or ()})
    if hasattr(source, "__arrow_c_stream__"):
        return rows_of(pl.DataFrame(source), IN_MEMORY)
    if isinstance(source, Iterable) and not isinstance(source, bytes) and not _is_file(source):
        records = list(source)
        if all(isinstance(record, Mapping) for record in records):
            names = dict.fromkeys(name for record in records for name in record)
            return _mapping_rows({name: [row.get(name) for row in records] for name in names})
    raise TableError(
        f"Cannot read a {type(source).__name__} as a table. Give a path, a pandas, Polars or "
        "Arrow table, a mapping of columns, a list of rows, or a 2-D array."
    )


def column_rows(names: Sequence[object], columns: Any, source: str) -> Rows:
    """Rows from one sequence of cells per name."""
    header = [os.fsdecode(name) if isinstance(name, bytes) else str(name) for name in names]
    n_rows = len(columns[0]) if len(columns) else 0
    return Rows(source, header, n_rows, lambda position: _column(columns[position]))


def _is_file(source: object) -> bool:
    return hasattr(source, "read")


def _mapping_rows(source: Mapping[Any, Any]) -> Rows:
    columns = list(source.values())
    if is_one_row(source):
        columns = [[cell] for cell in columns]
    for name, cells in zip(source, columns, strict=True):
        if isinstance(cells, str) or not hasattr(cells, "__len__"):
            raise TableError(f"Column {name!r} is one value, but others are lists of cells.")
        if len(cells) != len(columns[0]):
            raise TableError(
                f"Column {name!r} has {counted(len(cells), 'cell')}, "
                f"but the first has {len(columns[0]):,}."
            )
    return column_rows(list(source), columns, IN_MEMORY)


def _pandas_rows(frame: Any) -> Rows:
    names = frame.columns.tolist()
    has_header = not all(isinstance(name, int) for name in names)
    header = list(map(str, names))
    series = [cells for _, cells in frame.items()]
    return Rows(IN_MEMORY, header, len(frame), lambda at: _column(series[at]), has_header)


def _column(cells: Any) -> Column:
    if is_instance(cells, "pandas", "Series"):
        return _pandas_column(cells)
    if isinstance(cells, pl.Series):
        return Column(cells)
    if hasattr(cells, "__arrow_c_stream__") or hasattr(cells, "__arrow_c_array__"):
        return Column(pl.Series(cells))
    return Column(_series(cells))


def _pandas_column(cells: Any) -> Column:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind != "O":
        return Column(_series(cells.to_numpy()))
    if cells.dtype.name == "category":
        coded = _pandas_coded(cells.array.codes, cells.array.categories)
        return Column(*without_unused(*coded), is_categorical=True)
    is_short_arrow = len(cells) < LONG_COLUMN and _is_arrow(cells)
    if cells.dtype.kind in "fiubM" or is_short_arrow:
        return Column(_pandas_values(cells))
    try:
        return Column(*_pandas_coded(*cells.factorize()))
    except (TypeError, NotImplementedError):  # lists and the like have no hash
        return Column(_series(cells.tolist()))


def _pandas_coded(codes: Positions, uniques: Any) -> Coded:
    """pandas gives a missing cell the code -1."""
    values = _pandas_values(uniques)
    if codes.min(initial=0) >= 0:
        return values, codes
    return values.extend_constant(None, 1), np.where(codes < 0, np.int32(len(values)), codes)


def _is_arrow(cells: Any) -> bool:
    return getattr(cells.dtype, "storage", None) == "pyarrow"


def _pandas_values(cells: Any) -> pl.Series:
    if _is_arrow(cells):
        return pl.Series(cells.array.__arrow_array__())
    if getattr(cells.dtype, "tz", None) is not None:
        moments = _series(cells.array.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
        try:
            return moments.dt.convert_time_zone(str(cells.dtype.tz))
        except pl.exceptions.PolarsError:  # Polars has no zones of fixed offset
            return _series(cells.to_numpy(object))
    if cells.dtype.kind == "f":
        return _series(cells.to_numpy(float, na_value=np.nan))
    if cells.dtype.kind in "iub" and hasattr(cells.dtype, "numpy_dtype"):  # the nullable types
        filled = _series(cells.to_numpy(cells.dtype.numpy_dtype, na_value=0))
        return filled.set(pl.Series(np.asarray(cells.isna())), None)
    return _series(cells.to_numpy(object))


def _series(cells: Any) -> pl.Series:
    if isinstance(cells, np.ndarray) and cells.ndim == 1:
        if cells.dtype.kind in "fiub":
            is_usual = cells.dtype.isnative and (
                cells.dtype.kind != "f" or cells.itemsize in (4, 8)
            )
            return pl.Series(cells if is_usual else cells.astype(float))
        if cells.dtype.kind in "Mm":
            return pl.Series(cells.astype(f"{cells.dtype.kind}8[us]"))
    return _object_series(cells.tolist() if isinstance(cells, np.ndarray) else list(cells))


def _object_series(cells: list[Any]) -> pl.Series:
    """Python objects under the one type that they share, or else as text."""
    types = set(map(type, cells)) - {type(None)}
    if not (len(types) == 1 and types <= {str, float, int, bool}):
        cells = list(map(_plain, cells))
        types = set(map(type, cells)) - {type(None)}
    if types == {bool}:
        return pl.Series(cells, dtype=pl.Boolean)
    if types == {int} and all(cell is None or abs(cell) < 2**63 for cell in cells):
        return pl.Series(cells, dtype=pl.Int64)
    if types <= {float} or (types <= {float, int, bool} and not any(map(_is_huge, cells))):
        return pl.Series(np.array(cells, float), nan_to_null=True)
    # Text keeps each cell's own zone, where a typed series has one for all.
    if types in ({date}, {time}, {datetime}) and not any(getattr(c, "tzinfo", None) for c in cells):
        return pl.Series(cells)
    if not types <= {str, float, int, bool, date, time, datetime}:
        return pl.Series(cells, dtype=pl.Object)
    try:
        return pl.Series(cells if types == {str} else list(map(_text, cells)), dtype=pl.String)
    except UnicodeError as error:
        raise TableError(f"A cell is not valid Unicode: {error}.") from error


def _plain(cell: Any) -> Any:
    """The built-in value that a NumPy, pandas or database value stands for."""
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]")
    if isinstance(cell, np.generic):
        cell = cell.item()
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, bool | str):
        return str.__str__(cell) if isinstance(cell, str) else cell
    if isinstance(cell, Real | Decimal):
        if cell != cell:
            return None
        is_whole = isinstance(cell, Decimal) and cell.is_finite() and cell == cell.to_integral()
        return int(cell) if isinstance(cell, Integral) or is_whole else float(cell)  # type: ignore[arg-type]
    if isinstance(cell, datetime):
        return datetime.combine(cell.date(), cell.timetz())
    return str(cell) if type(cell).__name__ == "UUID" else cell


def _is_huge(cell: object) -> bool:
    return isinstance(cell, int) and abs(cell) > 2**53


def _text(cell: object) -> str | None:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return None if cell is None else str(cell)

"""Signs that a library reads the rows otherwise because of their type."""

import os
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from treegen.errors import TableError
from treegen.importers.assumptions import NARROW_TYPES
from treegen.importers.examples import array_of_numbers
from treegen.interpret import batch
from treegen.ir import Floats, Model


def check_names(model: Model, columns: list[int], table: Any) -> None:
    if (table := array_of_numbers(table)) is None or not table.size:
        return
    for at in columns:
        cells = table[:, at].astype(np.float64)
        cells = cells[cells >= 0]
        if len(cells) and np.isin(cells, range(len(model.inputs[at].categories))).all():
            raise TableError(
                f"The model knows the categories of {model.features[at]!r} by name, but its "
                "library takes the numbers of an array for their codes. Give a table with names, "
                "such as a data frame, that holds the categories themselves."
            )


def check_floats(model: Model, matrix: Floats, table: Any) -> None:
    if (table := array_of_numbers(table)) is None or table.dtype.kind == "f":
        return
    with np.errstate(over="ignore"):
        rounded = matrix.astype(np.float32)
    moves = ((rounded < matrix) | (rounded > matrix)).any(axis=1)
    if moves.any() and not np.array_equal(
        batch.scores(model, matrix[moves]), batch.scores(model, rounded[moves].astype(np.float64))
    ):
        raise TableError(
            "LightGBM rounds an array of integers to float32, and a list that holds a None. That "
            "moves some of these rows across a threshold. Import the model with --dtype float32 to "
            "do the same, or with --dtype float64 to keep them. A Booster also rounds an array of "
            "objects, but LGBMRegressor and LGBMClassifier do not."
        )


def check_doubles(model: Model, matrix: Floats, dtypes: Mapping[int, str]) -> None:
    """`dtypes` has the columns that a step would compute in a narrow type."""
    if not dtypes:
        return
    # A step that computes in that type is off by a few of its last bits. Where it centres a column,
    # those are the bits of a typical value, as the thresholds are.
    cells, reach = matrix.astype(np.float64), np.zeros(matrix.shape)
    for at, dtype in dtypes.items():
        typical = np.median(np.abs(model.thresholds_of(at)))
        reach[:, at] = 2 * float(np.finfo(dtype).eps) * (np.abs(cells[:, at]) + typical)
    reach[~np.isfinite(reach)] = 0
    if not np.array_equal(batch.scores(model, cells - reach), batch.scores(model, cells + reach)):
        raise TableError(
            f"The rows are {min(dtypes.values())} to the pipeline's steps, which may round some of "
            "them to the other side of a threshold. Import the model with such rows as --data "
            "(data= in Python), or with --dtype float32. To go on in doubles, give --dtype "
            "float64."
        )


def narrow_float(table: Any, names: Collection[str]) -> str | None:
    """The type of an array, or the common one of a table's columns, if it is a narrow float."""
    named = _column_types(table)
    dtypes = [named[name] for name in names if name in named] or list(named.values())
    spelled = {str(dtype).lower() for dtype in dtypes}
    if not spelled <= NARROW_TYPES:
        return None
    common = np.result_type(*spelled)
    return common.name if common.kind == "f" else None


def narrow_columns(model: Model, columns: list[int], table: Any) -> dict[int, str]:
    """The type in which a NumPy function computes each column, where that is narrow."""
    named = _column_types(table)
    spelled = {at: str(named.get(model.features[at], named.get(""))).lower() for at in columns}
    narrow = {at: dtype for at, dtype in spelled.items() if dtype in NARROW_TYPES}
    return {at: np.result_type(dtype, np.float16).name for at, dtype in narrow.items()}


def _column_types(table: Any) -> Mapping[str, object]:
    if isinstance(table, str | os.PathLike) and os.fspath(table).endswith((".parquet", ".pq")):
        import polars as pl

        return pl.read_parquet_schema(os.fspath(table))
    if isinstance(table, Mapping) and table:
        return {str(name): getattr(column, "dtype", None) for name, column in table.items()}
    if hasattr(type(table), "dtypes") and hasattr(type(table), "columns"):
        return dict(zip(map(str, table.columns), table.dtypes, strict=True))
    return {"": getattr(table, "dtype", None)}

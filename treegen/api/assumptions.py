"""Stop where the rows being scored speak against what a model's import had to assume."""

import os
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from treegen.errors import TableError
from treegen.importers.assumptions import TELLING_CODES, USUAL_CODES, Assumption
from treegen.interpret import batch
from treegen.ir import Floats, Model
from treegen.ir.tree import Flags

# A smaller table may lack gaps by chance.
_FEWEST_ROWS = 100
_NARROW_TYPES = {"float16", "float32", "bool", "int8", "uint8", "int16", "uint16"}
_AGAIN = "Import the model with"


def checked(model: Model, matrix: Floats, table: Any = None) -> Floats:
    """`matrix`, which was read from `table`, unless the library may read those rows otherwise."""
    if not model.assumed:
        return matrix
    if columns := _columns(model, Assumption.NO_CATEGORY_CODES):
        _check_names(model, columns, table)
    if Assumption.NO_INTEGER_ARRAY in model.assumed:
        _check_integers(model, matrix, table)
    if hasattr(type(table), "toarray"):
        _check_sparse(model, matrix, table)
    coded, zeroed = _columns(model, Assumption.NO_CODE), _columns(model, Assumption.REAL_ZEROS)
    lacks_gaps = (
        bool(coded or zeroed) and len(matrix) >= _FEWEST_ROWS and not has_gaps(model, matrix)
    )
    if coded:
        _check_codes(model, matrix, coded, USUAL_CODES if lacks_gaps else TELLING_CODES)
    if zeroed and lacks_gaps:
        _check_zeros(model, matrix, zeroed)
    if columns := _columns(model, Assumption.DOUBLES):
        dtype = _narrow_float(table, model.assumed[Assumption.DOUBLES])
        _check_doubles(model, matrix, dict.fromkeys(columns, dtype) if dtype else {})
    if columns := _columns(model, Assumption.WIDE_COLUMNS):
        _check_doubles(model, matrix, _narrow_columns(model, columns, table))
    return matrix


def has_gaps(model: Model, matrix: Floats) -> bool:
    return bool(np.take(np.isnan(matrix).any(axis=0), model.used_inputs).any())


def settled(model: Model, examples: Floats) -> dict[str, tuple[str, ...]]:
    """What is left to assume once `examples` have passed: gaps in them show how gaps are given."""
    shown = (Assumption.NO_CODE, Assumption.REAL_ZEROS) if has_gaps(model, examples) else ()
    return {name: columns for name, columns in model.assumed.items() if name not in shown}


def open_question(model: Model) -> str:
    """What the user should confirm about missing values before deploying code, if anything."""
    confirmations = {
        Assumption.NO_CODE: "--missing-value nan",
        Assumption.REAL_ZEROS: "--no-sparse",
    }
    if not (options := [option for each, option in confirmations.items() if _columns(model, each)]):
        return ""
    return (
        "XGBoost does not record whether a code such as -999, or the zeros of a sparse matrix, "
        "stood for missing values. They are taken for numbers here. Import the model with --data "
        f"that has gaps to check that, or with {' '.join(options)} to confirm it."
    )


def _check_sparse(model: Model, matrix: Floats, table: Any) -> None:
    if Assumption.DENSE in model.assumed and _matter(model, matrix, _zeros(model, matrix)):
        raise TableError(
            "XGBoost takes the zeros of a sparse matrix for missing, but the model was imported as "
            f"dense. {_AGAIN} --sparse (sparse=True) to do as XGBoost does, or with --no-sparse to "
            "keep them as zeros."
        )
    if Assumption.NO_STORED_ZEROS in model.assumed:
        stored = table.tocsr()
        if np.isin(stored.indices[stored.data == 0], model.used_inputs).any():
            raise TableError(
                "The sparse matrix stores some zeros. XGBoost takes those for numbers, but to this "
                "model every zero is missing. Call eliminate_zeros() on the matrix, both for "
                "XGBoost and for treegen."
            )


def _check_names(model: Model, columns: list[int], table: Any) -> None:
    if isinstance(table, list | tuple) and table and type(table[0]) in (list, tuple):
        table = np.array(table)
    if not isinstance(table, np.ndarray) or table.dtype.kind not in "fiu" or not table.size:
        return
    for at in columns:
        cells = table[:, at][table[:, at] >= 0]
        if len(cells) and np.isin(cells, range(len(model.inputs[at].categories))).all():
            raise TableError(
                f"The model knows the categories of {model.features[at]!r} by name, but its "
                "library takes the numbers of an array for their codes. Give a table with names, "
                "such as a data frame, that holds the categories themselves."
            )


def _check_integers(model: Model, matrix: Floats, table: Any) -> None:
    if not isinstance(table, np.ndarray) or table.dtype.kind not in "iu":
        return
    rounded = matrix.astype(np.float32).astype(np.float64)
    if not np.array_equal(batch.scores(model, matrix), batch.scores(model, rounded)):
        raise TableError(
            "LightGBM rounds an array of integers to float32, which moves some of these rows "
            f"across a threshold. {_AGAIN} --dtype float32 to do the same, or with --dtype float64 "
            "to keep them."
        )


def _check_codes(model: Model, matrix: Floats, columns: list[int], codes: Collection[int]) -> None:
    """One cell of -999 is reason to ask. A code that may be real must be in most `columns`."""
    low = np.fmin.reduce(matrix, axis=None, initial=np.inf)
    high = np.fmax.reduce(matrix, axis=None, initial=-np.inf)
    for code in sorted(code for code in codes if low <= code <= high and code in matrix):
        holders = [at for at in columns if _stands_apart(model, at, code, matrix[:, at])]
        if code not in TELLING_CODES and 2 * len(holders) <= len(columns):
            continue
        for at in holders:
            if _matter(model, matrix, (matrix == code) & (np.arange(matrix.shape[1]) == at)):
                raise TableError(
                    f"Column {model.features[at]!r} has {code:g}, which may stand for a missing "
                    f"value. XGBoost does not record that. {_AGAIN} --missing-value {code:g} "
                    f"(missing_value={code:g}) if XGBoost is given missing={code:g}, or else with "
                    "--missing-value nan."
                )


def _stands_apart(model: Model, at: int, code: float, cells: Floats) -> bool:
    """Whether the column holds `code`, and that is unlike its thresholds and its other cells."""
    if code not in cells:
        return False
    thresholds = model.thresholds_of(at)
    numbers = np.concatenate([thresholds, cells[cells != code]])
    numbers = numbers[np.isfinite(numbers)]
    if not len(numbers):
        return True
    if code == -1:
        # XGBoost parts gaps from positive numbers at about -1e-5, but negative numbers at 0.
        is_cut_at_zero = (thresholds < 0) & (thresholds > -1e-9)
        return bool(numbers.min() > -0.001 and not is_cut_at_zero.any())
    # Such a split may also be at twice the highest number, so the furthest few do not count.
    return bool(abs(code) > 2 * np.quantile(numbers * np.sign(code), 0.9, method="lower"))


def _check_zeros(model: Model, matrix: Floats, columns: list[int]) -> None:
    # A column of nothing but zeros is no sample of the training rows.
    is_zero = matrix == 0
    has_some = is_zero.any(axis=0) & ~is_zero.all(axis=0)
    holders = [at for at in columns if has_some[at]]
    if 2 * len(holders) <= len(columns):
        return
    if _matter(model, matrix, _zeros(model, matrix)):
        raise TableError(
            "The model had missing values in training, but this table has none, and has zeros in "
            f"the same columns, such as {model.features[holders[0]]!r}. {_AGAIN} --sparse "
            "(sparse=True) if a zero is missing to XGBoost, as in a sparse matrix or with "
            "missing=0, or else with --no-sparse."
        )


def _check_doubles(model: Model, matrix: Floats, dtypes: Mapping[int, str]) -> None:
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
            f"them to the other side of a threshold. {_AGAIN} such rows as --data (data= in "
            "Python), or with --dtype float32. To go on in doubles, give --dtype float64."
        )


def _narrow_float(table: Any, names: Collection[str]) -> str | None:
    """The type of an array, or the common one of a table's columns, if it is a narrow float."""
    named = _column_types(table)
    dtypes = [named[name] for name in names if name in named] or list(named.values())
    spelled = {str(dtype).lower() for dtype in dtypes}
    if not spelled <= _NARROW_TYPES:
        return None
    common = np.result_type(*spelled)
    return common.name if common.kind == "f" else None


def _narrow_columns(model: Model, columns: list[int], table: Any) -> dict[int, str]:
    """The type in which a NumPy function computes each column, where that is narrow."""
    named = _column_types(table)
    spelled = {at: str(named.get(model.features[at], named.get(""))).lower() for at in columns}
    narrow = {at: dtype for at, dtype in spelled.items() if dtype in _NARROW_TYPES}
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


def _columns(model: Model, assumption: Assumption) -> list[int]:
    names = set(model.assumed.get(assumption, ()))
    return [at for at in model.used_inputs if model.inputs[at].name in names]


def _zeros(model: Model, matrix: Floats) -> Flags:
    is_zero: Flags = (matrix == 0) & [not feature.is_categorical for feature in model.inputs]
    return is_zero


def _matter(model: Model, matrix: Floats, is_doubtful: Flags) -> bool:
    """Whether any score would change if these cells were missing."""
    rows = is_doubtful.any(axis=1)
    if not rows.any():
        return False
    blanked = np.where(is_doubtful[rows], np.nan, matrix[rows])
    return not np.array_equal(batch.scores(model, matrix[rows]), batch.scores(model, blanked))

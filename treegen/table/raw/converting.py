"""Make a Column of a list, a NumPy array, or a pandas, Polars or Arrow column.

Only the last two need Polars, so the others work in a forked process, where Polars would hang.
"""

import json
import re
import sys
from dataclasses import replace
from datetime import UTC, datetime
from importlib import import_module
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from treegen.ir.cells import AMBIGUOUS_DOT
from treegen.ir.feature import LARGEST_WHOLE_CATEGORY, USUAL_MISSING
from treegen.table.raw.column import Column
from treegen.table.raw.dates import in_calendar

if TYPE_CHECKING:
    import polars as pl

_NUMBER = re.compile(r"(?i)[-+]?(?:[\d.]+(?:e[-+]?\d+)?|inf|infinity|nan)")
_NUMBERS = {float, int, type(None)}


def is_instance(source: object, library: str, name: str) -> bool:
    """`isinstance` for a class of a library that need not be installed or imported."""
    return isinstance(source, getattr(sys.modules.get(library), name, ()))


def column_of(cells: Any) -> Column:
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "fiubM":
        return Column(in_calendar(cells) if cells.dtype.kind == "M" else cells)
    if is_instance(cells, "pandas", "Series"):
        return _from_pandas(cells)
    if is_instance(cells, "polars", "Series"):
        return _from_polars(cells)
    if hasattr(cells, "to_pylist"):
        return _from_objects(cells.to_pylist())
    return _from_objects(list(cells))


def plain_numbers(texts: "pl.Series") -> "pl.Series | None":
    """A text file's column as doubles, if nothing is lost by that and no format is in doubt.

    This short path for numbers is a hundred times as fast as reading each text in Python.
    """
    first = [text.strip(" ") for text in texts.head(30).to_list() if text]
    if not all(text in USUAL_MISSING or _NUMBER.fullmatch(text) for text in first):
        return None
    numbers = texts.cast(float, strict=False)
    if numbers.null_count() > texts.null_count():
        texts = texts.str.strip_chars(" ")
        numbers = texts.cast(float, strict=False)
        if not texts.filter(numbers.is_null()).is_in(USUAL_MISSING).all():
            return None
    largest: Any = numbers.abs().max() or 0
    dotted = [text for text in first if "." in text and text != "."]
    if LARGEST_WHOLE_CATEGORY < largest < np.inf or (
        not dotted and texts.str.contains(r"^0\d").any()
    ):
        return None  # these may be codes
    if all(re.fullmatch(AMBIGUOUS_DOT, text) for text in dotted):
        all_dotted = texts.filter(texts.str.contains(r"\d\.|\.\d"))
        if len(all_dotted) and all_dotted.str.contains(f"^{AMBIGUOUS_DOT}$").all():
            return None
    return numbers


def _from_objects(cells: list[Any]) -> Column:
    types = set(map(type, cells))
    if not types <= {str, bool, *_NUMBERS}:
        cells = list(map(_plain, cells))
        types = set(map(type, cells))
    if types <= _NUMBERS and not (int in types and _has_huge_integer(cells)):
        return Column(np.array(cells, np.float64))
    # True equals 1, and a time equals the same instant in another zone, yet each is its own cell.
    keys = cells if types <= {str, type(None)} else list(map(_identity, cells))
    distinct = dict(zip(keys, cells, strict=True))
    positions = dict(zip(distinct, range(len(distinct)), strict=True))
    values = (None if isinstance(x, float) and x != x else x for x in distinct.values())
    return Column(
        np.fromiter(values, object, len(distinct)),
        np.fromiter(map(positions.__getitem__, keys), np.intp, len(keys)),
    )


def _identity(cell: object) -> object:
    return id(cell) if isinstance(cell, list | dict) else (type(cell), str(cell))


def _has_huge_integer(cells: list[Any]) -> bool:
    return max(map(abs, [cell for cell in cells if type(cell) is int])) > LARGEST_WHOLE_CATEGORY


def _plain(cell: Any) -> Any:
    """The built-in value that a NumPy, pandas or database value stands for."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.kind}8[us]")
    if isinstance(cell, np.generic):
        cell = cell.item()
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, str) or type(cell).__name__ in ("UUID", "Interval", "Period"):
        return str.__str__(cell) if isinstance(cell, str) else str(cell)
    if isinstance(cell, Integral) and not isinstance(cell, bool):
        return int(cell)
    return datetime.combine(cell.date(), cell.timetz()) if isinstance(cell, datetime) else cell


def _from_pandas(cells: Any) -> Column:
    dtype = cells.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return column_of(cells.to_numpy())
    if dtype.kind == "f":
        return Column(cells.to_numpy(float, na_value=np.nan))
    if dtype.name == "category":
        coded = _coded(cells.array.categories.tolist(), cells.array.codes)
        return replace(coded, is_categorical=True)
    if is_instance(dtype, "pandas", "DatetimeTZDtype"):
        return _from_instants(cells.array.to_numpy(dtype.base), dtype.tz)
    if is_instance(dtype, "pandas", "ArrowDtype") and dtype.kind == "M":
        instants = np.asarray(sys.modules["pyarrow"].array(cells))
        if not (zone := getattr(dtype.pyarrow_dtype, "tz", None)):
            return column_of(instants)
        return _from_instants(instants, sys.modules["pandas"].DatetimeTZDtype(tz=zone).tz)
    # pandas takes True and 1 for one value, so it may list only objects that are all text.
    if dtype != object or sys.modules["pandas"].api.types.infer_dtype(cells) == "string":  # noqa: E721
        try:
            codes, distinct = cells.factorize()
            return _coded(distinct.tolist(), codes)
        except NotImplementedError:  # Arrow's lists have no hash
            pass
    return _from_objects(cells.tolist())


def _from_instants(instants: Any, zone: Any) -> Column:
    """From a pandas column's times in UTC, to the clock of `zone`."""
    codes, distinct = sys.modules["pandas"].factorize(in_calendar(instants, str(zone) != "UTC"))
    return _coded([each.replace(tzinfo=UTC).astimezone(zone) for each in distinct.tolist()], codes)


def _from_polars(cells: "pl.Series") -> Column:
    import polars as pl

    dtype = cells.dtype
    is_naive = dtype == pl.Date or (isinstance(dtype, pl.Datetime) and not dtype.time_zone)
    is_whole = dtype.is_integer() and not cells.has_nulls() and "128" not in str(dtype)
    if dtype.is_float() or is_naive or is_whole:
        return column_of(cells.to_numpy())
    if isinstance(dtype, pl.Extension) and dtype.ext_name() == "pandas.period":
        return _from_saved_periods(cells.ext.storage(), dtype.ext_metadata() or "")
    if dtype.is_nested() or dtype in (pl.Object, pl.Null):
        return _from_objects(cells.to_list())
    if isinstance(dtype, pl.Datetime):
        instants = pl.Series(in_calendar(cells.to_numpy(), dtype.time_zone != "UTC"))
        cells = instants.dt.convert_time_zone(str(dtype.time_zone))
    is_categorical = isinstance(dtype, pl.Categorical | pl.Enum)
    cells = cells.cast(pl.String) if is_categorical else cells
    numbered = cells.to_frame("cell").with_row_index("row")
    firsts = numbered.select(pl.col("row").min().over("cell")).to_series().to_numpy()
    is_first = firsts == np.arange(len(cells))
    coded = _coded(cells.filter(is_first).to_list(), (is_first.cumsum(dtype=np.int32) - 1)[firsts])
    return replace(coded, is_categorical=is_categorical)


def _from_saved_periods(counts: "pl.Series", metadata: str) -> Column:
    """Parquet and Arrow hold a pandas period as a count, which only pandas can spell."""
    try:
        pandas, frequency = import_module("pandas"), json.loads(metadata)["freq"]
        ordinals = counts.fill_null(pandas.NaT.value).to_numpy()
        return _from_pandas(pandas.PeriodIndex.from_ordinals(ordinals, freq=frequency))
    except (ImportError, KeyError, TypeError, ValueError):
        # In lists, the counts cannot be taken for the column's numbers.
        return _from_objects([[count] for count in counts])


def _coded(distinct: list[Any], codes: Any) -> Column:
    """From the values that are present, and codes that are -1 for a missing cell."""
    if not set(map(type, distinct)) <= {str, type(None)}:
        distinct = list(map(_plain, distinct))
    values = np.fromiter([*distinct, None], object, len(distinct) + 1)
    return Column(values, np.where(codes < 0, np.int32(len(distinct)), codes)).without_unused()

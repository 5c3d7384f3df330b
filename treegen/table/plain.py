"""Read a table for a model without Polars, which takes a millisecond to start on one.

This is for tables in memory whose columns have the model's own names or order, and whose cells
need no more than `read_cell`. Each function gives None for any other, and nothing here explains
or warns.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Feature, Floats, Kind, Model
from treegen.ir.cells import UNSEEN, read_cell, symbol_codes
from treegen.ir.derived import per_model
from treegen.table.sources.arrays import is_instance, is_one_row

_FEW_ROWS = 32
"""More would be enough to show how a table spells its numbers and dates."""
_FEW_CELLS = 5000
"""Making more into Python objects takes longer than Polars would."""
_FLOATS = {np.dtype(np.float64), np.dtype(np.float32)}
_NUMBERS = {float, int, bool, type(None), np.float64, np.float32, np.int64, np.int32}


class _Inputs:
    """What a model needs of a table."""

    def __init__(self, model: Model) -> None:
        self.names, self.width = list(model.features), len(model.inputs)
        self.used = list(model.used_inputs)
        self.features = [model.inputs[index] for index in self.used]
        self.others = [(at, f) for at, f in enumerate(self.features) if f.kind is not Kind.NUMBER]
        self.has_percentages = any("%" in each.number_format.units for each in self.features)
        own = tuple(feature.name for feature in self.features)
        self.spellings = dict.fromkeys([own, tuple(f.header or f.name for f in self.features)])
        self._last_index: tuple[Any, list[Any]] = (None, [])
        self._last: tuple[list[Any], list[int] | None] = (self.names, self.used)

    def positions(self, names: list[Any]) -> list[int] | None:
        """Where each used input is among `names`. Most callers give the same names again."""
        last_names, positions = self._last
        if names != last_names:
            places = {name: position for position, name in enumerate(names)}
            found = [places.get(f.name, places.get(f.header or f.name, -1)) for f in self.features]
            positions = None if -1 in found or len(places) < len(names) else found
            self._last = names, positions
        return positions

    def listed(self, index: Any) -> list[Any]:
        """The names in a pandas Index, which the slices of one frame share."""
        last, names = self._last_index
        if not index.is_(last):
            self._last_index = _, names = index, index.tolist()
        return names

    def spread(self, columns: Floats) -> Floats:
        """A matrix of all inputs, from one of those that are used."""
        if len(self.used) == self.width:
            return columns
        matrix = np.full((len(columns), self.width), np.nan, order="F")
        matrix[:, self.used] = columns
        return matrix


_inputs_of = per_model(_Inputs)


def plain_matrix(source: Any, model: Model) -> Floats | None:
    inputs = _inputs_of(model)
    matrix = _from_table(source, inputs)
    # Several rows can show that a table has 0.45 where the model learned 45%.
    return None if inputs.has_percentages and matrix is not None and len(matrix) > 1 else matrix


def _from_table(source: Any, inputs: _Inputs) -> Floats | None:
    if type(source) is np.ndarray:
        return _from_array(source, inputs)
    if isinstance(source, list):
        return _from_list(source, inputs)
    if isinstance(source, dict):
        return _from_list([source], inputs) if is_one_row(source) else None
    for library, name, read in _FRAMES:
        if is_instance(source, library, name):
            return read(source, inputs)
    return None


def _from_array(array: NDArray[Any], inputs: _Inputs) -> Floats | None:
    if array.ndim != 2 or array.shape[1] != inputs.width:
        return None
    if not inputs.others and array.dtype in _FLOATS:
        return array
    if not inputs.others and array.dtype.kind in "fiub":
        return array.astype(float)
    is_few = array.size <= _FEW_CELLS and array.dtype.kind not in "mM"
    return _from_rows(array.tolist(), inputs.used, inputs) if is_few else None


def _from_list(rows: list[Any], inputs: _Inputs) -> Floats | None:
    types = set(map(type, rows))
    if types <= {list, tuple}:
        fits = set(map(len, rows)) <= {inputs.width}
        return _from_rows(rows, inputs.used, inputs) if fits else None
    for names in inputs.spellings if types == {dict} else ():
        if (matrix := _from_rows(rows, names, inputs)) is not None:
            return matrix
    return None


def _from_pandas(frame: Any, inputs: _Inputs) -> Floats | None:
    names = inputs.listed(frame.columns)
    if (positions := inputs.positions(names)) is None:
        return None
    if len(frame) * len(names) <= _FEW_CELLS:
        # Asking for objects keeps long whole numbers from turning into floats.
        cells = frame.to_numpy(object if inputs.others else None)
        if cells.dtype.kind == "O":
            return _from_rows(cells.tolist(), positions, inputs)
    elif not inputs.others:
        if names != inputs.names:
            frame, positions = frame.take(positions, axis=1), list(range(len(positions)))
        types = set(frame.dtypes.tolist())
        if not all(isinstance(each, np.dtype) and each.kind in "fiub" for each in types):
            return None
        cells = frame.to_numpy(None if len(types) == 1 else float)
    else:
        return None
    if cells.dtype.kind not in "fiub":
        return None
    is_in_order = cells.shape[1] == inputs.width and positions == inputs.used
    return _from_array(cells if is_in_order else inputs.spread(cells[:, positions]), inputs)


def _from_polars(frame: Any, inputs: _Inputs) -> Floats | None:
    if (positions := inputs.positions(frame.columns)) is None:
        return None
    if len(frame) * frame.width <= (_FEW_CELLS if inputs.others else _FEW_CELLS // 10):
        return _from_rows(frame.rows(), positions, inputs)
    columns = [frame.to_series(position) for position in positions]
    if inputs.others or not all(c.dtype.is_float() or c.dtype.is_integer() for c in columns):
        return None
    return _from_columns([column.to_numpy() for column in columns], len(frame), inputs)


def _from_arrow(table: Any, inputs: _Inputs) -> Floats | None:
    from pyarrow.types import is_floating, is_integer

    if not (positions := inputs.positions(table.schema.names)):
        return None
    columns = [table.column(position) for position in positions]
    if not inputs.others and all(is_floating(c.type) or is_integer(c.type) for c in columns):
        arrays = [column.to_numpy(zero_copy_only=False) for column in columns]
        return _from_columns(arrays, len(table), inputs)
    if len(table) * len(columns) > _FEW_CELLS:
        return None
    rows = list(zip(*(column.to_pylist() for column in columns), strict=True))
    return _from_rows(rows, range(len(columns)), inputs)


_FRAMES: tuple[tuple[str, str, Callable[[Any, _Inputs], Floats | None]], ...] = (
    ("pandas", "DataFrame", _from_pandas),
    ("polars", "DataFrame", _from_polars),
    ("pyarrow", "Table", _from_arrow),
    ("pyarrow", "RecordBatch", _from_arrow),
)


def _from_columns(columns: list[NDArray[Any]], n_rows: int, inputs: _Inputs) -> Floats:
    is_single = all(column.dtype == np.float32 for column in columns)
    matrix = np.zeros((n_rows, inputs.width), np.float32 if is_single else np.float64, "F")
    for index, column in zip(inputs.used, columns, strict=True):
        matrix[:, index] = column
    return matrix


def _from_rows(rows: Sequence[Any], keys: Sequence[Any], inputs: _Inputs) -> Floats | None:
    """`keys` say where in a row each used input is."""
    try:
        if len(keys) > 1:
            cells = list(chain.from_iterable(map(itemgetter(*keys), rows)))
        else:
            cells = [row[key] for row in rows for key in keys]
        for at, feature in inputs.others:
            if feature.is_symbolic:
                cells[at :: len(keys)] = codes = symbol_codes(feature, cells[at :: len(keys)])
                if UNSEEN in codes:
                    return None
            else:
                cells[at :: len(keys)] = _read_few(feature, cells[at :: len(keys)])
        if not _NUMBERS.issuperset(map(type, cells)):
            for at, feature in enumerate(inputs.features):
                if feature.kind is Kind.NUMBER:
                    cells[at :: len(keys)] = _read_few(feature, cells[at :: len(keys)])
        return inputs.spread(np.array(cells, float).reshape(len(rows), len(keys)))
    except (KeyError, TypeError, ValueError, OverflowError):
        return None


def _read_few(feature: Feature, cells: list[Any]) -> list[float]:
    if len(cells) > _FEW_ROWS:
        raise ValueError
    return [read_cell(feature, cell) for cell in cells]

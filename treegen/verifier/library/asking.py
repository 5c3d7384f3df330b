"""Ask the library that a model came from for its own predictions."""

import math
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import ModelError, TreegenError, import_extra
from treegen.importers.library import PANDAS_MISSING, Input, Library
from treegen.ir import Feature, Floats, Match, Model
from treegen.ir.cells import UNSEEN
from treegen.table.raw.column import Column, Positions

# A library that refuses infinity also refuses what a scaler or a float32 cast would turn into it.
_HUGE = 1e30


@dataclass(frozen=True)
class LibraryOutputs:
    accepted: NDArray[np.bool_]
    """False for a row that the library refuses, such as one with an infinite number."""
    values: Floats
    """(rows, classes) probabilities or (rows, 1) numbers. NaN in refused rows."""
    classes: NDArray[np.intp] | None
    """The position of each row's class. -1 in refused rows."""


def ask_library(
    model: Model,
    library: Library,
    matrix: Floats,
    table: Any = None,
    columns: Mapping[str, Column] | None = None,
) -> LibraryOutputs:
    """For rows as `read_cell` gives them. Raises UnavailableError if it is not installed.

    The library gets the same rows as the user's own `table`, or else as made from the raw cells in
    `columns`, if either is given. Its answers then do not depend on how treegen read them.
    """
    return _LibraryCaller(model, library).outputs(matrix, table, columns or {})


class _LibraryCaller:
    def __init__(self, model: Model, library: Library) -> None:
        self.library, self.features, self.inputs = library, model.inputs, library.inputs

    def outputs(self, matrix: Floats, table: Any, columns: Mapping[str, Column]) -> LibraryOutputs:
        plain = np.array([list(map(_plain_value, self.features, self.inputs))])
        # The model keeps no categories of a column that it never tests, so any one will do.
        is_blank = [feature.is_categorical and not feature.categories for feature in self.features]
        matrix = np.where(is_blank & (matrix == UNSEEN), plain, matrix).astype(np.float64)

        def predict(accepted: NDArray[np.bool_]) -> tuple[Any, Any]:
            rows = np.flatnonzero(accepted)
            if not len(rows):
                return self._ask(plain)
            if table is None:
                return self._predict(self._library_input(matrix, rows, columns))
            own = table.tocsr() if hasattr(table, "tocsr") else getattr(table, "iloc", table)
            return self._predict(table if accepted.all() else own[rows])

        try:
            accepted = np.ones(len(matrix), np.bool_)
            # The user's own table needs no search for refused rows if the library takes it whole.
            if table is None or not self._takes_table(table):
                plain = self._taken_row(plain, matrix)
                accepted = self._accepted(matrix, plain)
            try:
                found, found_classes = predict(accepted)
            except Exception:
                # A step such as a logarithm may also make the library refuse ordinary numbers.
                for at, cells in enumerate(matrix.T):
                    accepted &= ~np.isin(cells, self._refused(plain, at, cells[accepted]))
                found, found_classes = predict(accepted)
        except TreegenError:
            raise
        except Exception as error:
            raise ModelError(
                f"{self.library.name} cannot run this model: {_first_line(error)}"
            ) from error
        found = np.asarray(found, np.float64).reshape(max(accepted.sum(), 1), -1)
        values = np.full((len(matrix), found.shape[1]), np.nan)
        values[accepted] = found
        if found_classes is None:
            return LibraryOutputs(accepted, values, None)
        classes = np.full(len(matrix), -1, np.intp)
        classes[accepted] = found_classes
        return LibraryOutputs(accepted, values, classes)

    def _takes_table(self, table: Any) -> bool:
        with suppress(Exception):  # each library refuses with classes of its own
            self._predict(table)
            return True
        return False

    def _taken_row(self, plain: Floats, matrix: Floats) -> Floats:
        """A row that the library takes. It may refuse zeros, as a logarithm does."""
        if self._takes(plain):
            return plain
        is_free = [
            not (x.is_categorical or raw.categories)
            for x, raw in zip(self.features, self.inputs, strict=True)
        ]
        medians = [np.median(x) if len(x) else 1 for x in (x[np.abs(x) < _HUGE] for x in matrix.T)]
        for row in (np.where(is_free, numbers, plain) for numbers in (1.0, medians)):
            if self._takes(row):
                return row
        self._ask(plain)  # this raises the library's own error
        return plain

    def _refused(self, plain: Floats, at: int, cells: Floats) -> list[float]:
        """Those of one column's values that the library refuses in an otherwise plain row."""

        def takes(values: Floats) -> bool:
            rows = np.repeat(plain, len(values), axis=0)
            rows[:, at] = values
            return not len(values) or self._takes(rows)

        distinct, refused = np.unique(cells), []
        spans = np.split(distinct, [np.searchsorted(distinct, plain[0, at])])
        while spans:
            if takes(span := spans.pop()):
                continue
            if takes(span[:1]) or takes(span[-1:]):
                spans += np.array_split(span, 2)
            else:
                refused += span.tolist()
        return refused

    def _accepted(self, matrix: Floats, plain: Floats) -> NDArray[np.bool_]:
        """Find the rows to keep, by trying missing, huge and unseen cells in a plain row."""
        is_unseen = np.column_stack(list(map(_is_unseen, self.features, self.inputs, matrix.T)))
        unseen = np.array(list(map(_unseen_value, self.features, self.inputs)))
        accepted = np.ones(len(matrix), np.bool_)
        if "XGBoost" in self.library.name:
            # A step may hand it an unseen category, which it refuses or mistakes for another.
            accepted &= ~is_unseen[:, [raw.hands_on_unseen for raw in self.inputs]].any(axis=1)
        for is_odd, odd in (
            (np.isnan(matrix), math.nan),
            (np.abs(matrix) > _HUGE, math.inf),
            (is_unseen, unseen),
        ):
            groups = [np.flatnonzero(is_odd.any(axis=0))]
            while groups:
                group = groups.pop()
                row = np.where(np.isin(np.arange(len(self.inputs)), group), odd, plain)
                if not (accepted & is_odd[:, group].any(axis=1)).any() or self._takes(row):
                    continue
                if len(group) == 1:
                    accepted &= ~is_odd[:, group[0]]
                else:
                    groups += np.array_split(group, 2)
        return accepted

    def _takes(self, row: Floats) -> bool:
        try:
            self._ask(row)
        except Exception:  # each library refuses with classes of its own
            return False
        return True

    def _ask(self, matrix: Floats) -> tuple[Any, Any]:
        return self._predict(self._library_input(matrix, np.arange(len(matrix)), {}))

    def _predict(self, table: Any) -> tuple[Any, Any]:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            return self.library.predict(table)

    def _library_input(self, matrix: Floats, rows: Positions, given: Mapping[str, Column]) -> Any:
        columns = list(map(_raw_values, self.features, self.inputs, matrix.T))
        for at, (feature, raw) in enumerate(zip(self.features, self.inputs, strict=True)):
            if feature.name in given:
                columns[at] = _as_pandas_reads(feature, raw, given[feature.name], columns[at])
        columns = [column[rows] for column in columns]
        if self.library.is_sparse:
            sparse = import_extra("scipy.sparse", "test", f"Comparing with {self.library.name}")
            return sparse.csr_matrix(np.column_stack(columns))
        if not self.library.frame_names and not any(raw.pandas_dtype for raw in self.inputs):
            return np.column_stack(columns)
        pandas = import_extra("pandas", "test", f"Comparing with {self.library.name}")
        series = [_series(pandas, *pair) for pair in zip(self.inputs, columns, strict=True)]
        return pandas.DataFrame(
            dict(zip(self.library.frame_names or range(len(series)), series, strict=True))
        )


def _plain_value(feature: Feature, raw: Input) -> float:
    if feature.is_categorical:
        return 0 if raw.categories else UNSEEN
    return float(raw.categories[0]) if raw.categories else 0.0


def _unseen_value(feature: Feature, raw: Input) -> float:
    return UNSEEN if feature.is_categorical else float(max(raw.categories, default=0)) + 1


def _is_unseen(feature: Feature, raw: Input, values: Floats) -> NDArray[np.bool_]:
    known = range(len(raw.categories)) if feature.is_categorical else raw.categories
    return ~np.isnan(values) & ~np.isin(values, known) & bool(known)


def _raw_values(feature: Feature, raw: Input, values: Floats) -> NDArray[Any]:
    if not feature.is_categorical:
        return values.astype(raw.float_type, copy=False)
    unseen: str | int
    if feature.match is Match.TEXT or str in map(type, raw.categories):
        unseen = max(map(str, raw.categories), key=len, default="") + " unseen"
    else:
        unseen = int(max(raw.categories, default=0)) + 1
    # UNSEEN is -1, so it takes the last choice.
    choices = np.array([*raw.categories, raw.missing, unseen], object)
    cells = choices[np.nan_to_num(values, nan=-2).astype(np.intp)]
    return cells.astype(np.float64) if feature.match.is_rounded else cells


def _as_pandas_reads(
    feature: Feature, raw: Input, column: Column, read: NDArray[Any]
) -> NDArray[Any]:
    """The user's own text or numbers. Cells that pandas could not type keep treegen's reading."""
    cells = read.copy()
    is_text = feature.has_text and read.dtype == object
    for row, cell in enumerate(column.cells()):
        if is_text and isinstance(cell, str) and str in map(type, raw.categories[:1]):
            cells[row] = (
                raw.missing if cell in PANDAS_MISSING and cell not in feature.codes else cell
            )
        elif not feature.is_categorical and cell is not None:
            with suppress(ValueError):
                cells[row] = float(cell)
    return cells


def _series(pandas: Any, raw: Input, cells: NDArray[Any]) -> Any:
    if raw.pandas_dtype is None:
        return pandas.Series(cells, dtype=cells.dtype)
    if raw.is_transformed:
        return pandas.Series(cells, dtype=object).astype("category")
    # Under the training dtype an unseen category is missing. Given one more category instead,
    # XGBoost either refuses the frame or, before 3.4, mistakes it for its neighbour.
    categories = pandas.Index(raw.categories, raw.pandas_dtype)
    return pandas.Categorical.from_codes(categories.get_indexer(cells), categories)


def _first_line(error: Exception) -> str:
    return repr(str(error).strip().partition("\n")[0][:300])

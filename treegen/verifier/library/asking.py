"""Ask the library that a model came from for its own predictions."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import ModelError, TreegenError, import_extra
from treegen.importers.library import Input, Library
from treegen.ir import Feature, Floats, Match, Model
from treegen.ir.cells import UNSEEN

# A library that refuses infinity also refuses what a scaler or a float32 cast would turn into it.
_HUGE = 1e30
_BARE_CODES = (Match.TRUNCATED, Match.FLOORED)


@dataclass(frozen=True)
class LibraryOutputs:
    accepted: NDArray[np.bool_]
    """False for a row that the library refuses, such as one with an infinite number."""
    values: Floats
    """(rows, classes) probabilities or (rows, 1) numbers. NaN in refused rows."""
    classes: NDArray[np.intp] | None
    """The position of each row's class. -1 in refused rows."""


def ask_library(model: Model, library: Library, matrix: Floats) -> LibraryOutputs:
    """For rows as `read_cell` gives them. Raises UnavailableError if it is not installed."""
    return _Asker(model, library).outputs(matrix)


class _Asker:
    def __init__(self, model: Model, library: Library) -> None:
        self.library, self.features, self.inputs = library, model.inputs, library.inputs

    def outputs(self, matrix: Floats) -> LibraryOutputs:
        matrix = np.asarray(matrix, np.float64)
        plain = np.array([list(map(_plain_value, self.features, self.inputs))])
        try:
            self._ask(plain)
            accepted = self._accepted(matrix, plain)
            found, found_classes = self._ask(np.vstack([plain, matrix[accepted]]))
        except TreegenError:
            raise
        except Exception as error:
            raise ModelError(
                f"{self.library.name} cannot run this model: {_first_line(error)}"
            ) from error
        found = np.asarray(found, np.float64).reshape(1 + accepted.sum(), -1)
        values = np.full((len(matrix), found.shape[1]), np.nan)
        values[accepted] = found[1:]
        if found_classes is None:
            return LibraryOutputs(accepted, values, None)
        classes = np.full(len(matrix), -1, np.intp)
        classes[accepted] = found_classes[1:]
        return LibraryOutputs(accepted, values, classes)

    def _accepted(self, matrix: Floats, plain: Floats) -> NDArray[np.bool_]:
        """Find which odd cells the library refuses, by trying them in an otherwise plain row."""
        is_unseen = np.column_stack(list(map(_is_unseen, self.features, self.inputs, matrix.T)))
        unseen = np.array(list(map(_unseen_value, self.features, self.inputs)))
        accepted = np.ones(len(matrix), np.bool_)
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
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            return self.library.predict(self._library_input(matrix))

    def _library_input(self, matrix: Floats) -> Any:
        columns = list(map(_raw_values, self.features, self.inputs, matrix.T))
        if not self.library.frame_names and not any(raw.pandas_dtype for raw in self.inputs):
            return np.column_stack(columns)
        pandas = import_extra("pandas", "test", f"Comparing with {self.library.name}")
        series = [_series(pandas, *pair) for pair in zip(self.inputs, columns, strict=True)]
        return pandas.DataFrame(
            dict(zip(self.library.frame_names or range(len(series)), series, strict=True))
        )


def _plain_value(feature: Feature, raw: Input) -> float:
    if feature.is_symbolic:
        return 0 if raw.categories else UNSEEN
    return float(raw.categories[0]) if raw.categories else 0.0


def _unseen_value(feature: Feature, raw: Input) -> float:
    return UNSEEN if feature.is_symbolic else float(max(raw.categories, default=0)) + 1


def _is_unseen(feature: Feature, raw: Input, values: Floats) -> NDArray[np.bool_]:
    known = range(len(raw.categories)) if feature.is_symbolic else raw.categories
    return ~np.isnan(values) & ~np.isin(values, known) & bool(known)


def _raw_values(feature: Feature, raw: Input, values: Floats) -> NDArray[Any]:
    if not feature.is_symbolic:
        return values.astype(np.float32) if raw.is_float32 else values
    unseen: str | int
    if feature.match is Match.TEXT or str in map(type, raw.categories):
        unseen = max(map(str, raw.categories), key=len, default="") + " unseen"
    else:
        unseen = int(max(raw.categories, default=0)) + 1
    # UNSEEN is -1, so it takes the last choice.
    choices = np.array([*raw.categories, raw.missing, unseen], object)
    cells = choices[np.nan_to_num(values, nan=-2).astype(np.intp)]
    return cells.astype(np.float64) if feature.match in _BARE_CODES else cells


def _series(pandas: Any, raw: Input, cells: NDArray[Any]) -> Any:
    if raw.pandas_dtype is None:
        return pandas.Series(cells, dtype=cells.dtype)
    # Under the training dtype an unseen category is missing. Given one more category instead,
    # XGBoost either refuses the frame or, before 3.4, mistakes it for its neighbour.
    categories = pandas.Index(raw.categories, raw.pandas_dtype)
    return pandas.Categorical.from_codes(categories.get_indexer(cells), categories)


def _first_line(error: Exception) -> str:
    return repr(str(error).strip().partition("\n")[0][:300])

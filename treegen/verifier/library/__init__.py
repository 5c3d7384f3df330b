"""Compare an imported model with its library, within the tolerance."""

import logging
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.display import counted
from treegen.errors import ModelError, UnavailableError
from treegen.importers.examples import first_rows, library_table
from treegen.importers.library import FLOAT64_ROUNDOFF, Library
from treegen.interpret import batch
from treegen.ir import Floats, Model
from treegen.options import ReadOptions
from treegen.table import read_raw
from treegen.table.raw.column import Column
from treegen.table.raw.names import NameIndex
from treegen.verifier.compare import Mismatch
from treegen.verifier.library.asking import ask_library
from treegen.verifier.library.tolerance import could_win, tolerance

WrongRow = tuple[int, Any, Any]


class Comparison:
    """Compares rows in batches, and keeps count of them for the report."""

    def __init__(self, model: Model, library: Library) -> None:
        self.model, self.library = model, library
        self.n_rows = self.n_wrong = self.n_refused = 0
        self.is_installed = True

    def mismatches(
        self, matrix: Floats, table: Any = None, columns: Mapping[str, Column] | None = None
    ) -> list[Mismatch]:
        """See `ask_library` for the arguments."""
        model, scores = self.model, batch.scores(self.model, matrix)
        indexes = batch.class_indexes(model, scores) if model.classes else None
        if "cutoff" in model.options:  # which the library knows nothing of
            indexes = None
        try:
            n_rows, wrong = compare_with_library(
                model, self.library, matrix, batch.outputs(model, scores), indexes, table, columns
            )
        except UnavailableError:
            self.is_installed = False
            return []
        self.n_rows, self.n_wrong = self.n_rows + n_rows, self.n_wrong + len(wrong)
        self.n_refused += len(matrix) - n_rows
        return [(row, "output", expected, got) for row, expected, got in wrong]

    def note(self, which: str) -> str:
        if not self.is_installed:
            return f"Not compared with {self.library.name}, which is not installed."
        if self.n_refused and not self.n_rows:
            return f"{self.library.name} refused every row {which}, so none was compared."
        verdict = f"differs on {self.n_wrong:,} of" if self.n_wrong else "agrees on"
        rest = f" It cannot predict for {self.n_refused:,} more." if self.n_refused else ""
        return f"{self.library.name} {verdict} the {counted(self.n_rows, 'row')} {which}.{rest}"


def check_import(model: Model, library: Library, data: Any, reading: ReadOptions) -> None:
    """Refuse an imported model that differs from its library on the example rows."""
    data, comparison = first_rows(data), Comparison(model, library)
    given = read_raw(data, model, reading)
    wrong = comparison.mismatches(given.matrix, table_for(model, library, data), given.columns)
    if wrong:
        row, _, expected, got = wrong[0]
        raise ModelError(
            f"{comparison.note('of --data')} For row {row + 1} it gives {expected}, "
            f"and treegen {got}. Give the rows just as the library is given them, with the same "
            "columns, order and dtypes."
        )
    level = logging.INFO if comparison.n_rows else logging.WARNING
    logging.getLogger("treegen").log(level, comparison.note("of --data"))


def table_for(model: Model, library: Library, data: Any) -> Any:
    """`data` as the user passed it, with just the model's columns. None if it has no types."""
    table = library_table(data)
    if not hasattr(table, "columns"):
        return table
    positions = list(map(NameIndex(list(map(str, table.columns))).find, model.features))
    if None in positions:
        return table if table.shape[1] == len(model.inputs) else None
    table = table.iloc[:, positions]
    if isinstance(data, str | os.PathLike):  # Parquet does not keep categories that are numbers
        coded = (name for name, x in zip(table, library.inputs, strict=True) if x.pandas_dtype)
        table = table.astype(dict.fromkeys(coded, "category"))
        # Nor can it say that its integers come as an array, which LightGBM rounds.
        narrow = {
            name
            for name, x in zip(table, library.inputs, strict=True)
            if x.float_type is np.float32
        }
        whole = narrow.intersection(table.select_dtypes(["int32", "int64", "uint32", "uint64"]))
        table = table.astype(dict.fromkeys(whole, "float32"))
    return table


def compare_with_library(
    model: Model,
    library: Library,
    matrix: Floats,
    values: Floats,
    class_indexes: NDArray[Any] | None,
    table: Any = None,
    columns: Mapping[str, Column] | None = None,
) -> tuple[int, list[WrongRow]]:
    """How many rows the library accepts, and (row, expected, got) for each that differs.

    `values` is (rows, classes) probabilities or (rows, 1) numbers. `class_indexes` is None for
    numbers. A differing class is reported by its label, and other outputs as lists.
    """
    expected = ask_library(model, library, matrix, table, columns)
    scores = batch.scores(model, matrix)
    differences: dict[int, WrongRow] = {}
    if expected.values.shape[1]:  # a hard vote has a class, but no probabilities
        allowed = tolerance(model, library.roundoff, scores, expected.values)
        got = np.asarray(values, np.float64).reshape(expected.values.shape)
        with np.errstate(invalid="ignore", over="ignore"):
            is_close = (np.abs(got - expected.values) <= allowed) & np.isfinite(expected.values)
            # An output that overflows float32 is infinite in XGBoost.
            is_close |= np.isinf(expected.values) & (got.astype(np.float32) == expected.values)
        for row in np.flatnonzero(expected.accepted & ~is_close.all(axis=1)).tolist():
            differences[row] = (row, expected.values[row].tolist(), got[row].tolist())
    if class_indexes is not None and expected.classes is not None:
        for row in np.flatnonzero(expected.accepted & (expected.classes != class_indexes)).tolist():
            pair = theirs, ours = int(expected.classes[row]), int(class_indexes[row])
            # Only a library that adds in float32 may decide a near tie differently.
            is_near = library.roundoff != FLOAT64_ROUNDOFF and (
                all(could_win(model, library.roundoff, scores[row], each) for each in pair)
                or (
                    model.formula is None
                    and np.ptp(expected.values[row, pair]) <= allowed[row].max()
                )
            )
            if not is_near:
                differences[row] = (row, model.classes[theirs], model.classes[ours])
    return int(expected.accepted.sum()), [differences[row] for row in sorted(differences)]

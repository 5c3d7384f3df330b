"""Signs that zeros or codes in the rows are missing values to XGBoost."""

from collections.abc import Collection
from typing import Any

import numpy as np

from treegen.errors import TableError
from treegen.importers.assumptions import TELLING_CODES, Assumption
from treegen.interpret import batch
from treegen.ir import Floats, Model
from treegen.ir.tree import Flags


def check_sparse(model: Model, matrix: Floats, table: Any) -> None:
    if Assumption.DENSE in model.assumed and _matter(model, matrix, _zeros(model, matrix)):
        raise TableError(
            "XGBoost takes the zeros of a sparse matrix for missing, but the model was imported "
            "as dense. Import the model with --sparse (sparse=True) to do as XGBoost does, or "
            "with --no-sparse to keep them as zeros."
        )
    if Assumption.NO_STORED_ZEROS in model.assumed:
        stored = table.tocsr()
        if np.isin(stored.indices[stored.data == 0], model.used_inputs).any():
            raise TableError(
                "The sparse matrix stores some zeros. XGBoost takes those for numbers, but to this "
                "model every zero is missing. Call eliminate_zeros() on the matrix, both for "
                "XGBoost and for treegen."
            )


def check_codes(model: Model, matrix: Floats, columns: list[int], codes: Collection[int]) -> None:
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
                    "value. XGBoost does not record that. Import the model with --missing-value "
                    f"{code:g} (missing_value={code:g}) if XGBoost is given missing={code:g}, or "
                    "else with --missing-value nan."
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


def check_zeros(model: Model, matrix: Floats, columns: list[int]) -> None:
    # A column of nothing but zeros is no sample of the training rows.
    is_zero = matrix == 0
    has_some = is_zero.any(axis=0) & ~is_zero.all(axis=0)
    holders = [at for at in columns if has_some[at]]
    if 2 * len(holders) <= len(columns):
        return
    if _matter(model, matrix, _zeros(model, matrix)):
        raise TableError(
            "The model had missing values in training, but this table has none, and has zeros in "
            f"the same columns, such as {model.features[holders[0]]!r}. Import the model with "
            "--sparse (sparse=True) if a zero is missing to XGBoost, as in a sparse matrix or "
            "with missing=0, or else with --no-sparse."
        )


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

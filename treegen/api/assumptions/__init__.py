"""Stop where the rows being scored speak against what a model's import had to assume."""

from typing import Any

import numpy as np

from treegen.api.assumptions.dtypes import (
    check_doubles,
    check_floats,
    check_names,
    narrow_columns,
    narrow_float,
)
from treegen.api.assumptions.gaps import check_codes, check_sparse, check_zeros
from treegen.importers.assumptions import TELLING_CODES, USUAL_CODES, Assumption
from treegen.ir import Floats, Model

# A smaller table may lack gaps by chance.
_FEWEST_ROWS = 100


def checked(model: Model, matrix: Floats, table: Any = None) -> Floats:
    """`matrix`, which was read from `table`, unless the library may read those rows otherwise."""
    if not model.assumed:
        return matrix
    if columns := _columns(model, Assumption.NO_CATEGORY_CODES):
        check_names(model, columns, table)
    if Assumption.FLOAT_ARRAY in model.assumed:
        check_floats(model, matrix, table)
    if hasattr(type(table), "toarray"):
        check_sparse(model, matrix, table)
    _check_gaps(model, matrix)
    if columns := _columns(model, Assumption.DOUBLES):
        dtype = narrow_float(table, model.assumed[Assumption.DOUBLES])
        check_doubles(model, matrix, dict.fromkeys(columns, dtype) if dtype else {})
    if columns := _columns(model, Assumption.WIDE_COLUMNS):
        check_doubles(model, matrix, narrow_columns(model, columns, table))
    return matrix


def _check_gaps(model: Model, matrix: Floats) -> None:
    coded, zeroed = _columns(model, Assumption.NO_CODE), _columns(model, Assumption.REAL_ZEROS)
    if coded:
        check_codes(model, matrix, coded, TELLING_CODES)
    if len(matrix) < _FEWEST_ROWS or not (coded or zeroed):
        return
    # A code stands for missing beside NaN, so one column's gaps say nothing of another's.
    with_gaps = _with_gaps(model, matrix)
    if filled := [at for at in coded if at not in with_gaps]:
        check_codes(model, matrix, filled, set(USUAL_CODES).difference(TELLING_CODES))
    if zeroed and not with_gaps:
        check_zeros(model, matrix, zeroed)


def has_gaps(model: Model, matrix: Floats) -> bool:
    return bool(_with_gaps(model, matrix))


def _with_gaps(model: Model, matrix: Floats) -> set[int]:
    """Those of the model's used inputs that have a missing value."""
    return set(np.flatnonzero(np.isnan(matrix).any(axis=0)).tolist()) & set(model.used_inputs)


def settled(model: Model, examples: Floats) -> dict[str, tuple[str, ...]]:
    """What is left to assume once `examples` have passed: gaps in them show how gaps are given."""
    shown = (Assumption.NO_CODE, Assumption.REAL_ZEROS) if has_gaps(model, examples) else ()
    return {name: columns for name, columns in model.assumed.items() if name not in shown}


def open_question(model: Model) -> str:
    """What the user should confirm about missing values before deploying code, if anything."""
    doubts = {
        Assumption.NO_CODE: ("a code such as -999", "--missing-value nan"),
        Assumption.REAL_ZEROS: ("the zeros of a sparse matrix", "--no-sparse"),
    }
    if not (found := [doubt for each, doubt in doubts.items() if _columns(model, each)]):
        return ""
    what, options = zip(*found, strict=True)
    return (
        f"XGBoost does not record whether {' or '.join(what)} stood for missing values. treegen "
        "assumes not. Import the model with --data that has gaps to check that, or with "
        f"{' '.join(options)} to confirm it."
    )


def _columns(model: Model, assumption: Assumption) -> list[int]:
    names = set(model.assumed.get(assumption, ()))
    return [at for at in model.used_inputs if model.inputs[at].name in names]

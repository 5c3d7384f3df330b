"""Steps that keep each column's numbers in order, so that a search finds each raw threshold."""

import copy
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from treegen.errors import ModelError
from treegen.importers.ensemble import unsupported
from treegen.importers.readers.sklearn.matrix import Matrix, StepReader, side_by_side
from treegen.importers.readers.sklearn.scalers import scaler
from treegen.importers.stages import (
    AT_LEAST,
    FLOAT16,
    FLOAT32,
    DerivedColumn,
    Fill,
    Flag,
    Stage,
    bins,
    monotone,
)

# With the least number for which each has a result. Below that, it gives NaN.
_FUNCTIONS: dict[Any, float] = {
    np.log: 0.0,
    np.log2: 0.0,
    np.log10: 0.0,
    np.log1p: -1.0,
    np.sqrt: 0.0,
    np.exp: -math.inf,
    np.expm1: -math.inf,
}


def _function_transformer(step: Any, matrix: Matrix) -> Matrix:
    if step.func is None:
        return matrix
    if not isinstance(step.func, np.ufunc) or step.func not in _FUNCTIONS or step.kw_args:
        name = getattr(step.func, "__name__", type(step.func).__name__)
        known = ", ".join(f"np.{each.__name__}" for each in _FUNCTIONS)
        raise unsupported(
            f"a call of {name!r}", f"It knows just these, given as they are: {known}."
        )
    if step.validate:
        matrix = matrix.as_array(matrix.columns, matrix.dtype)
    # NumPy computes each column of a frame in the narrowest type that holds it.
    parts = []
    for at in range(len(matrix.columns)):
        part = matrix.taken([at])
        if part.dtype is not None:
            part = part.as_array(part.columns, np.result_type(part.dtype, np.float16))
        is_narrow = part.dtype is not None and part.dtype in (np.float16, np.float32)
        dtype = part.dtype.type if is_narrow else np.float64
        column = part.columns[0].then(*_calling(step.func, dtype))
        parts.append(part._replace(columns=[column]))
    joined = side_by_side(matrix, parts, matrix.is_sparse)
    unknown = matrix.taken([at for at, dtype in enumerate(matrix.dtypes) if dtype is None])
    return joined._replace(untyped_steps=unknown.computed_by(step).untyped_steps)


@cache
def _calling(function: Any, dtype: Any) -> tuple[Stage, ...]:
    least = _FUNCTIONS[function]
    outside = math.nextafter(least, -math.inf)
    blank = (AT_LEAST.of(outside), Fill(outside, math.nan)) if least > -math.inf else ()
    curve = monotone(lambda values: function(np.maximum(values, least).astype(dtype)))
    return (*_rounding(dtype), *blank, curve)


def _rounding(dtype: Any) -> tuple[Stage, ...]:
    return {np.float32: (FLOAT32,), np.float16: (FLOAT16,)}.get(dtype, ())


def _by_transform(
    step: Any, matrix: Matrix, fitted_on: Callable[[int], dict[str, Any]], is_positive: bool = False
) -> Matrix:
    """Run the step itself on each column. `fitted_on` gives the attributes for just that column."""
    dtype, limits = matrix.float_type, np.finfo(matrix.float_type)
    least = limits.smallest_subnormal if is_positive else limits.min

    def stage(position: int) -> Stage:
        alone = copy.copy(step)
        vars(alone).pop("feature_names_in_", None)
        vars(alone).update(fitted_on(position), n_features_in_=1)
        return monotone(lambda x: alone.transform(x.clip(least, limits.max).astype(dtype)[:, None]))

    columns = [each.then(*_rounding(dtype), stage(at)) for at, each in enumerate(matrix.columns)]
    return matrix.computed_by(step).as_array(columns, matrix.dtype and dtype)


def _power_transformer(step: Any, matrix: Matrix) -> Matrix:
    def fitted_on(at: int) -> dict[str, Any]:
        return {"lambdas_": step.lambdas_[[at]], "standardize": False}

    matrix = _by_transform(step, matrix, fitted_on, is_positive=step.method == "box-cox")
    return scaler(step._scaler, matrix) if step.standardize else matrix


def _quantile_transformer(step: Any, matrix: Matrix) -> Matrix:
    if matrix.is_sparse:
        raise unsupported("quantiles of a sparse matrix", "Give it a dense one.")
    ends = step.quantiles_[[0, -1]]
    has_doubles = (np.abs(ends.astype(np.float32) - ends) > 0).any()  # these are training values
    if matrix.dtype is None and has_doubles and not matrix.may_be_narrower:
        matrix = matrix.as_array(matrix.columns, np.float64)
    return _by_transform(step, matrix, lambda at: {"quantiles_": step.quantiles_[:, [at]]})


def _discretizer(step: Any, matrix: Matrix) -> Matrix:
    rounding = _rounding(np.dtype(step.dtype).type)
    columns: list[DerivedColumn] = []
    for column, edges in zip(matrix.columns, step.bin_edges_, strict=True):
        binned = column.then(*rounding, bins(edges[1:-1], "right"))
        levels = map(Flag, range(len(edges) - 1))
        columns += [binned] if step.encode == "ordinal" else map(binned.then, levels)
    dtype = step.dtype or (matrix.dtype and matrix.float_type)
    return matrix.encoded(columns, dtype, is_sparse=step.encode == "onehot")


def _binarizer(step: Any, matrix: Matrix) -> Matrix:
    # NumPy narrows a Python float to the array's type.
    narrow = float((np.zeros(1, np.float32) + step.threshold)[0])
    if matrix.may_be_narrower and narrow > step.threshold:
        matrix = matrix.computed_by(step)
    elif matrix.dtype is None and narrow > step.threshold:
        raise ModelError(
            f"The Binarizer's threshold is {narrow} for float32, and {step.threshold} for doubles. "
            "Give example rows with --data (data= in Python), or give --dtype."
        )
    above = bins([narrow if matrix.float_type is np.float32 else step.threshold], "left")
    columns = [column.then(*_rounding(matrix.float_type), above) for column in matrix.columns]
    return matrix.encoded(columns, matrix.dtype, matrix.is_sparse)


READERS: dict[str, StepReader] = {
    "FunctionTransformer": _function_transformer,
    "PowerTransformer": _power_transformer,
    "QuantileTransformer": _quantile_transformer,
    "KBinsDiscretizer": _discretizer,
    "Binarizer": _binarizer,
}

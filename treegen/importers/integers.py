"""LightGBM rounds an array of integers to float32, which changes numbers such as 20240131."""

from typing import Any

import numpy as np

from treegen.errors import ModelError
from treegen.importers.ensemble import Ensemble, InputHints
from treegen.ir import Floats

_LAST_EXACT = 2**24


def may_be_of_rounded_integers(thresholds: Floats) -> bool:
    """Whether all lie halfway between whole numbers, and the large ones between two float32."""
    # LightGBM moves each threshold up by one double, and has 1e-35 for zero and 1e300 for the top.
    sizes = np.abs(np.nextafter(thresholds, -np.inf))
    sizes = sizes[(sizes > 1e-30) & (sizes < 2.0**63)]
    large = sizes[sizes > _LAST_EXACT]
    if not len(large) or (2 * sizes % 1).any():
        return False
    # The lower of the two values may have finer steps than the threshold has.
    is_between = 2 * large % np.spacing(large.astype(np.float32)) == 0
    return bool(is_between.mean() > 0.9)


def is_rounded(ensemble: Ensemble, dtype: Any) -> bool:
    """Whether the trees get float32, if their library is given an array of this type."""
    if ensemble.may_round_integers and dtype is None:
        raise ModelError(
            "The model may have learned from an array of integers, which LightGBM rounds to "
            "float32, and it tests numbers that this would change. Give example rows with --data "
            "(data= in Python), or give --dtype float32 if it is given integers or float32, or "
            "else --dtype float64."
        )
    return ensemble.may_round_integers and np.dtype(dtype) != np.float64


def as_given(ensemble: Ensemble, hints: InputHints) -> Ensemble:
    """The ensemble as it acts on the user's own array, with no steps between them."""
    if not ensemble.may_round_integers:
        return ensemble
    dtypes = hints.dtypes_of(ensemble.names, ensemble.n_inputs)
    is_known = all(dtype is not None for dtype in dtypes)
    if is_rounded(ensemble, np.result_type(*dtypes) if is_known else None):
        ensemble = ensemble._replace(
            columns=[column.from_float32() for column in ensemble.columns],
            float32_inputs=range(ensemble.n_inputs),
        )
    return ensemble._replace(may_round_integers=False)

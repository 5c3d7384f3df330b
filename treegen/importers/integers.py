"""LightGBM rounds an array to float32 unless it holds floats.

In an array of integers, that changes numbers such as 20240131. In an array of objects, as rows with
a None make, it changes decimals too.
"""

from typing import Any

import numpy as np

from treegen.errors import ModelError
from treegen.importers.assumptions import Assumption
from treegen.importers.ensemble import Ensemble, InputHints
from treegen.importers.raw_trees import Indexes
from treegen.ir import Floats

_LAST_EXACT = 2**24
_MOST_STEPS_APART = 8


def with_evidence(ensemble: Ensemble, sources: Indexes, thresholds: Floats) -> Ensemble:
    """Note what the numeric splits show. `sources` has the input of each."""
    # LightGBM moves each threshold up by one double, and has 1e-35 for zero and 1e300 for the top.
    sizes = np.abs(np.nextafter(thresholds, -np.inf))
    sizes[(sizes < 1e-30) | (sizes > 2.0**63)] = 0
    columns = np.unique(sources[sizes > _LAST_EXACT]).tolist()
    seems_rounded = not (2 * sizes % 1).any() and any(
        _follows_float32(np.unique(sizes[(sources == at) & (sizes > _LAST_EXACT)]))
        for at in columns
    )
    return ensemble._replace(assumed={Assumption.FLOAT_ARRAY: columns}, seems_rounded=seems_rounded)


def _follows_float32(thresholds: Floats) -> bool:
    """Whether all lie halfway between two float32, and some are nearly as close as they can be."""
    steps = np.spacing(thresholds.astype(np.float32))
    is_close = np.diff(thresholds) <= _MOST_STEPS_APART * steps[1:]
    return bool(is_close.any() and not (2 * thresholds % steps).any())


def is_rounded(ensemble: Ensemble, dtype: Any, hints: InputHints) -> bool | None:
    """Whether to round the numbers of an array of this type. None if nothing says."""
    if dtype is not None:
        return np.dtype(dtype).kind in "biu" or dtype == hints.options.dtype == "float32"
    if ensemble.seems_rounded:
        raise ModelError(
            "The model may have learned from an array of integers, which LightGBM rounds to "
            "float32, and it tests numbers that this would change. Give --dtype float32 if it is "
            "given an array of integers or float32, or else --dtype float64. In Python, data= also "
            "takes the rows themselves."
        )
    return None


def as_given(ensemble: Ensemble, hints: InputHints) -> Ensemble:
    """The ensemble as it acts on the user's own table, with no steps between them."""
    if Assumption.FLOAT_ARRAY not in ensemble.assumed:
        return ensemble
    dtype: Any = hints.options.dtype
    if dtype is None and not ensemble.assumed[Assumption.FLOAT_ARRAY]:
        return ensemble  # the integers that it tests are too small to change
    # A file may stand for an array or for a frame, whose large integers LightGBM takes as doubles.
    examples = hints.examples
    if dtype is None and examples and examples.table is not None and not examples.is_file:
        dtype = examples.table.dtype if isinstance(examples.table, np.ndarray) else np.float64
    if is_rounded(ensemble, dtype, hints):
        ensemble = ensemble._replace(
            columns=[column.from_float32() for column in ensemble.columns],
            float32_inputs=range(ensemble.n_inputs),
            assumed={},
        )
    return ensemble._replace(assumed={}) if hints.options.dtype else ensemble

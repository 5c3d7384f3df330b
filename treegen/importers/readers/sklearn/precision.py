"""Find whether a step such as StandardScaler was given float32, which it does not record.

Float32 and doubles round differently. A threshold lies on a scaled training value, or halfway
between two, so the wrong type would send some rows the wrong way. That is also the evidence: each
threshold that only one of the types reproduces exactly is a vote for that type.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from treegen.errors import ModelError
from treegen.importers.ensemble import Ensemble
from treegen.importers.readers.sklearn.matrix import Matrix
from treegen.importers.stages import DerivedColumn, Fill, Monotone, Stage, apply_stages, pull_back
from treegen.ir import Floats
from treegen.ir.tree import Flags

_MOST_THRESHOLDS = 200  # of one column
_MOST_DECIMALS = 4
_FEWEST_VOTES, _LEAST_SHARE, _LEAST_LEAD = 3, 0.05, 10
_SHORT_SUM_BITS = 41
_LEAST_GAP = 1000  # in steps from one float32 to the next
_MOST_CHANCE = 1e-6
# The logarithms of larger whole numbers lie so close that one is on any threshold by chance.
_LARGEST_TELLING = 1000


def with_shown_types(
    ensemble: Ensemble,
    dtypes: Sequence[Any],
    transformed: Callable[[Sequence[Any], bool], Matrix],
    is_frame: bool,
) -> list[Any]:
    """The inputs' types, with those that the thresholds show in place of unknown ones."""

    def as_if(dtype: Any, is_widened: bool = False) -> Matrix:
        return transformed([each or dtype for each in dtypes], is_widened)

    found, wide, narrow = list(dtypes), as_if(None), as_if(np.float32).columns
    for step, sources in wide.untyped_steps:
        if _computes_in_float32(step, ensemble, sources, wide.columns, narrow):
            for source in sources:
                found[source] = np.float32
    called = wide.untyped_arguments
    for dtype in (np.float16, np.float32) if called else ():
        shown = set(_narrow_integers(ensemble, called, wide.columns, as_if(dtype, True).columns))
        for source in shown if is_frame or not shown else called:
            found[source] = found[source] or dtype
    return found


def _computes_in_float32(
    scaler: Any,
    ensemble: Ensemble,
    sources: set[int],
    as_doubles: Sequence[DerivedColumn],
    as_float32: Sequence[DerivedColumn],
) -> bool:
    """`as_doubles` and `as_float32` are the columns that the trees would get from each type."""
    name = type(scaler).__name__
    n_thresholds = for_doubles = for_float32 = n_alike = 0
    chance = 1.0  # that doubles would leave every threshold on a scaled float32
    for position, stages, thresholds in _tested(ensemble, as_doubles, sources):
        wide, narrow = as_doubles[position].stages + stages, as_float32[position].stages + stages
        raw = pull_back(wide, thresholds)
        by_doubles, by_float32 = (
            _from_short_decimals(ensemble.library, each, raw, thresholds) for each in (wide, narrow)
        )
        n_thresholds += len(thresholds)
        for_doubles += int((by_doubles & ~by_float32).sum())
        for_float32 += int((by_float32 & ~by_doubles).sum())
        if ensemble.library == "XGBoost":
            chance *= _chance_of_reaching(narrow, raw, _next_float32(thresholds))
            n_alike += int(_on_one_value(wide, narrow, raw, _next_float32(thresholds)).sum())
    needed = max(_FEWEST_VOTES, _LEAST_SHARE * n_thresholds)
    if for_doubles >= max(needed, _LEAST_LEAD * for_float32):
        return False
    if for_float32 >= max(needed, _LEAST_LEAD * for_doubles):
        logging.getLogger("treegen").info(f"The thresholds show that the {name} is given float32.")
        return True
    if n_alike == n_thresholds:
        return False
    may_be_float32 = for_float32 > max(for_doubles, _LEAST_SHARE * n_thresholds)
    # The results of a logarithm cover every float32, so `chance` cannot show its type. Only XGBoost
    # is affected, since its cuts lie on training values.
    lacks_evidence = ensemble.library == "XGBoost" and not hasattr(scaler, "scale_")
    may_be_float32 |= (
        lacks_evidence and chance < np.inf and for_doubles <= _LEAST_LEAD * for_float32
    )
    if n_thresholds and (may_be_float32 or chance < _MOST_CHANCE or _has_short_sums(scaler)):
        raise ModelError(
            f"The {name} may have been fitted on float32, which rounds otherwise than doubles do. "
            "Give --dtype, or example rows that have types: a Parquet file as --data, or the rows "
            "themselves as data= in Python."
        )
    return False


def _narrow_integers(
    ensemble: Ensemble,
    sources: set[int],
    as_doubles: Sequence[DerivedColumn],
    as_narrow: Sequence[DerivedColumn],
) -> Iterator[int]:
    """The inputs whose thresholds are all of whole numbers in a narrow type, and not in doubles.

    A NumPy function computes each column in its own type: bool and int8 in float16, and int16 in
    float32.
    """
    for position, stages, thresholds in _tested(ensemble, as_doubles, sources):
        wide, narrow = as_doubles[position].stages + stages, as_narrow[position].stages + stages
        raw = pull_back(wide, thresholds)
        by_doubles, by_narrow = (
            _from_short_decimals(ensemble.library, x, raw, thresholds, 0) for x in (wide, narrow)
        )
        is_telling = by_narrow & ~by_doubles & (np.abs(raw) < _LARGEST_TELLING)
        if is_telling.sum() > (~by_narrow).sum():
            yield as_doubles[position].source


def _tested(
    ensemble: Ensemble, given: Sequence[DerivedColumn], sources: set[int]
) -> Iterator[tuple[int, tuple[Stage, ...], Floats]]:
    """Each scaled column's position, the library's own stages on it, and some of its thresholds."""
    nodes = ensemble.nodes
    features, thresholds = nodes.feature[nodes.splits], nodes.threshold[nodes.splits]
    for index, (position, stages, has_sets) in enumerate(ensemble.columns):
        column = given[position]
        is_scaled = all(isinstance(stage, Monotone | Fill) for stage in column.stages + stages)
        if column.source in sources and is_scaled and not has_sets:
            own = np.unique(thresholds[(features == index) & np.isfinite(thresholds)])
            if len(own):
                yield position, stages, own[:: len(own) // _MOST_THRESHOLDS + 1]


def _from_short_decimals(
    library: str,
    stages: Sequence[Stage],
    raw: Floats,
    thresholds: Floats,
    n_decimals: int = _MOST_DECIMALS,
) -> Flags:
    """Whether the library would put each threshold on or between round values, such as 7.25."""
    places = np.arange(n_decimals + 1)[:, None, None]
    half_gaps = np.arange(1 if library == "XGBoost" else 6)[:, None]
    middles = np.round(raw * 2 * 10.0**places)
    low, high = (
        apply_stages(stages, (middles + sign * half_gaps) / (2 * 10.0**places)) for sign in (-1, 1)
    )
    made = low / 2 + high / 2
    if library == "XGBoost":
        is_made = made == _next_float32(thresholds)
    elif library == "CatBoost":
        is_made = made.astype(np.float32) == thresholds
    else:
        is_made = np.isclose(made, thresholds, rtol=1e-15, atol=0)
    found: Flags = is_made.any(axis=(0, 1))
    return found


def _on_one_value(
    wide: Sequence[Stage], narrow: Sequence[Stage], raw: Floats, cuts: Floats
) -> Flags:
    """Whether both types make each cut of one round value, whose rows then go the same way."""
    scales = 10.0 ** np.arange(_MOST_DECIMALS + 1)[:, None]
    values = np.round(raw * scales) / scales
    is_made = (apply_stages(wide, values) == cuts) & (apply_stages(narrow, values) == cuts)
    # Where round values lie nearly as close as the cuts can, one of them is on any cut by chance.
    step = cuts - apply_stages(wide, values - 1 / scales)
    is_coarse = step > _LEAST_GAP * np.abs(np.spacing(cuts.astype(np.float32)))
    found: Flags = (is_made & is_coarse).any(axis=0)
    return found


def _chance_of_reaching(stages: Sequence[Stage], raw: Floats, cuts: Floats) -> float:
    """If every cut is a scaled float32, how likely that is by chance. Otherwise infinity."""
    nearest = raw.astype(np.float32)
    beside = nearest + np.arange(-8, 9, dtype=np.float32)[:, None] * np.spacing(nearest)
    scaled = apply_stages(stages, beside.astype(np.float64))
    # Where the inputs are so fine that these few do not span a cut, all cuts can be reached.
    is_spanned = (scaled.min(axis=0) < cuts) & (_next_float32(cuts) < scaled.max(axis=0))
    on_cut, on_next = ((scaled == x).any(axis=0)[is_spanned] for x in (cuts, _next_float32(cuts)))
    # XGBoost puts one cut past each end of a column's values.
    if np.count_nonzero(~on_cut) > 2:
        return np.inf
    return float(on_next.mean() ** max(on_cut.sum() - 8, 0)) if len(on_next) else 1.0


def _next_float32(values: Floats) -> Floats:
    return np.nextafter(values.astype(np.float32), np.float32(np.inf)).astype(np.float64)


def _has_short_sums(scaler: Any) -> bool:
    """Whether most fractional columns have sums of few bits, as sums of float32 do.

    That is not proof: beside a column of int64, float32 columns are scaled as doubles.
    """
    if getattr(scaler, "mean_", None) is None:
        return False
    sums = scaler.mean_ * scaler.n_samples_seen_
    # A centred column adds up to little, but its values still have no finer bits than their size.
    sizes = np.maximum(np.abs(sums), 0 if scaler.var_ is None else np.sqrt(scaler.var_))
    digits = np.ldexp(sums, _SHORT_SUM_BITS - np.frexp(sizes)[1])
    is_short, is_round = (np.abs(x - np.round(x)) < 2**-11 for x in (digits, sums * 256))
    is_round &= (np.round(sums * 256) != 0) | (np.abs(digits) < 1)
    return bool(2 * is_short[~is_round].sum() > (~is_round).sum())

"""Exact searches over the ordered doubles."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Floats

_SIGN = np.uint64(1 << 63)
# Where the float32 after the largest would be. Doubles from halfway there round to infinity.
_PAST_FLOAT32 = 2.0**128


def last_double_where(passes: Callable[[Floats], NDArray[np.bool_]], count: int) -> Floats:
    """The largest double that passes each of `count` tests, or NaN where none does.

    Each test must pass up to some double, and fail from there on.
    """
    lowest, highest = _rank(np.array([-np.inf, np.inf]))
    low, high = np.full(count, lowest), np.full(count, highest + np.uint64(1))
    for _ in range(64):
        middle = low + (high - low) // np.uint64(2)
        is_passed = passes(_double(middle))
        low, high = np.where(is_passed, middle, low), np.where(is_passed, high, middle)
    last = _double(low)
    return np.where(passes(last), last + 0.0, np.nan)


def last_double_within_float32(thresholds: Floats) -> Floats:
    """The largest double that is at most each threshold once it is rounded to float32."""
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        above = np.nextafter(below, np.float32(np.inf))
        ends = np.clip(np.array([below, above], np.float64), -_PAST_FLOAT32, _PAST_FLOAT32)
        halfway = (ends[0] + ends[1]) / 2
        last = np.where(halfway.astype(np.float32) == below, halfway, just_below(halfway))
    return np.where(thresholds == np.inf, np.inf, last)


def just_below(values: Floats) -> Floats:
    """The double before each value, so that `x < t` is `x <= just_below(t)`. NaN for -inf."""
    with np.errstate(over="ignore", under="ignore"):
        return np.where(values == -np.inf, np.nan, np.nextafter(values, -np.inf))


def _rank(values: Floats) -> NDArray[np.uint64]:
    bits = values.view(np.uint64)
    return np.where(bits & _SIGN, ~bits, bits | _SIGN)


def _double(ranks: NDArray[np.uint64]) -> Floats:
    return np.where(ranks & _SIGN, ranks ^ _SIGN, ~ranks).view(np.float64)

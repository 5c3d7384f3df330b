"""Databases have dates that Python has not, such as infinity."""

from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ENDS = np.array([datetime.min, datetime.max], "M8[us]")
_DAYS = np.dtype("M8[D]")
_MARGIN = np.array([1, -1], "m8[D]")
_INFINITY = 2**63 - 1


def in_calendar(cells: NDArray[Any], is_shifted: bool = False) -> NDArray[Any]:
    """As days or microseconds, with the first or last date in place of any that lies beyond.

    They then fall on the same side of each threshold as they do in SQL. A time that `is_shifted`
    into its zone afterwards needs a day to spare.
    """
    dtype = cells.dtype if cells.dtype == _DAYS else _ENDS.dtype
    ticks, (low, high) = cells.astype(np.int64), _bounds(cells.dtype, is_shifted)
    if not np.count_nonzero(is_beyond := (ticks < low) | (ticks > high)):
        return cells.astype(dtype)
    is_beyond &= ~np.isnat(cells)
    # NumPy refuses to convert a date that would overflow the new unit.
    result = np.where(is_beyond, 0, ticks).astype(cells.dtype).astype(dtype)
    ends = (_ENDS + _MARGIN * is_shifted).astype(dtype)
    result[is_beyond] = np.where(ticks[is_beyond] < 0, *ends)
    return result


@cache
def _bounds(dtype: np.dtype[Any], is_shifted: bool) -> list[int]:
    # Nanoseconds span only six centuries, so nothing but the mark for infinity is beyond.
    if np.can_cast("M8[ns]", dtype):
        return [1 - _INFINITY, _INFINITY - 1]
    bounds: list[int] = (_ENDS + _MARGIN * is_shifted).astype(dtype).astype(np.int64).tolist()
    return bounds

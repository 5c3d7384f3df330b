"""The decimals that some releases of SQLite read as a neighbouring double.

Before 3.47 it rounds more than once, which goes wrong near the middle between two doubles.
Some later releases are off for numbers below 1e-83 or above 1e83.
"""

import math
import sys
from decimal import Decimal

_SAFE_EXPONENT = 200
"""A power of two. Numbers within it, either way, are not extreme."""
_SAFE_LITERAL, _SAFE_CELL = 0.49, 0.498
"""How far a decimal may lie from its double, as a share of the gap to the next.

Of 2.7 million on each of 3.40 and 3.45, the nearest that was misread lay at 0.4984. A literal has
the wider margin because writing it in full costs nothing.
"""


def is_read_exactly(value: float) -> bool:
    """Whether SQLite reads the literal `repr(value)` as `value`."""
    return not _is_extreme(value) and abs(_offset(value)) < _SAFE_LITERAL


def long_number(value: float) -> str:
    """An expression that these releases too read as exactly `value`."""
    if not (count := _n_factors(value)):
        return f"{value:.17e}"
    scale = 2.0 ** math.copysign(_SAFE_EXPONENT, count)
    factors = [math.ldexp(value, -count * _SAFE_EXPONENT), *[scale] * abs(count)]
    return f"({' * '.join(f'{factor:.19e}' for factor in factors)})"


def misreads_across(threshold: float) -> bool:
    """Whether the shortest text of `threshold`, or of the next double, may be read as the other."""
    if not sys.float_info.min < abs(threshold) < sys.float_info.max:
        return False  # No cell is rounded across zero or infinity.
    above = math.nextafter(threshold, math.inf)
    return _is_extreme(threshold) or max(_offset(threshold), -_offset(above)) > _SAFE_CELL


def _is_extreme(value: float) -> bool:
    return _n_factors(value) != 0


def _n_factors(value: float) -> int:
    """How many powers of two bring `value` into the safe range. Negative for a tiny one."""
    return int(math.frexp(value)[1] / _SAFE_EXPONENT)


def _offset(value: float) -> float:
    """How far `repr(value)` lies above `value`, as a share of the gap between doubles there."""
    return float(Decimal(repr(value)) - Decimal(value)) / math.ulp(math.nextafter(value, 0))

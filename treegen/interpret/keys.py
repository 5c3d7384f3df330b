"""Cells as 64-bit keys, so that a split is a test on integers whatever the cell holds.

The kernels here take scalars under Numba and whole arrays under NumPy.
"""

from typing import Any

import numpy as np

from treegen.interpret.rows import inlined
from treegen.ir import Model

COLUMN = np.dtype([("index", "i8"), ("n_symbols", "i8"), ("gap_low", "f8"), ("gap_high", "f8")])
"""An input that the model uses. `n_symbols` is -1 for numbers. Those in the gap are missing."""

LOWEST = -(2**63)
"""The key of a missing number. Taking 1 from it wraps round to HIGHEST."""
HIGHEST = 2**63 - 1
FIRST_SYMBOL = 2
"""The key of code 0. A missing symbol is 0, and an unseen one is 1."""


def describe_column(model: Model, index: int) -> tuple[int, int, float, float]:
    feature = model.inputs[index]
    n_symbols = len(feature.symbols) if feature.is_symbolic else -1
    return (index, n_symbols, *(feature.missing_range or (np.nan, np.nan)))


@inlined
def ordered(x: Any) -> Any:
    """An integer that sorts as the double does."""
    bits = np.float64(x + 0.0).view(np.int64)  # the addition turns -0.0 into 0.0
    return bits ^ ((bits >> 63) & HIGHEST)


@inlined
def is_missing(x: Any, gap_low: Any, gap_high: Any) -> Any:
    return (x != x) | ((gap_low <= x) & (x <= gap_high))


@inlined
def number_key(x: Any, gap_low: Any, gap_high: Any) -> Any:
    key = ordered(x)
    return key ^ ((key ^ LOWEST) & -np.int64(is_missing(x, gap_low, gap_high)))


@inlined
def symbol_key(x: Any, n_symbols: Any) -> Any:
    """At most `n_symbols + FIRST_SYMBOL`, whatever `x` is."""
    return np.int32(np.fmin(np.fmax(x, -1.0), n_symbols) + FIRST_SYMBOL) * np.int32(x == x)


@inlined
def key_of(column: Any, x: Any) -> Any:
    is_symbolic = column["n_symbols"] >= 0
    number = number_key(x, column["gap_low"], column["gap_high"])
    return symbol_key(x, column["n_symbols"]) * is_symbolic + number * (1 - is_symbolic)

"""Cells as 64-bit keys, so that any numeric split is the one integer test `key > bound`.

These functions take scalars under Numba and whole arrays under NumPy.
"""

from typing import Any

import numpy as np

from treegen.interpret.rows import inlined

KEY_COLUMN = np.dtype(
    [("index", "i8"), ("flip", "i8"), ("n_symbols", "i8"), ("gap_low", "f8"), ("gap_high", "f8")]
)
"""How an input gives keys. `flip` is -1 to reverse the order of numbers, or else 0."""

LOWEST = -(2**63)
HIGHEST = 2**63 - 1
FIRST_SYMBOL = 2
"""The key of code 0. A missing symbol is 0, and an unseen one is 1."""


@inlined
def ordered(x: Any) -> Any:
    """An integer that sorts as the double does."""
    bits = np.float64(x + 0.0).view(np.int64)  # the addition turns -0.0 into 0.0
    return bits ^ ((bits >> 63) & HIGHEST)


@inlined
def is_missing(x: Any, gap_low: Any, gap_high: Any) -> Any:
    return (x != x) | ((gap_low <= x) & (x <= gap_high))


@inlined
def number_key(x: Any, flip: Any, gap_low: Any, gap_high: Any) -> Any:
    """A missing number is the lowest key whichever way the others run."""
    key = ordered(x) ^ flip
    return key ^ ((key ^ LOWEST) & -np.int64(is_missing(x, gap_low, gap_high)))


@inlined
def symbol_key(x: Any, n_symbols: Any) -> Any:
    return np.int64(np.int32(np.fmin(np.fmax(x, -1.0), n_symbols) + FIRST_SYMBOL)) * (x == x)


@inlined
def key_of(column: Any, x: Any) -> Any:
    is_symbolic = column["n_symbols"] >= 0
    number = number_key(x, column["flip"], column["gap_low"], column["gap_high"])
    return symbol_key(x, column["n_symbols"]) * is_symbolic + number * (1 - is_symbolic)

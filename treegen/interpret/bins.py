"""Turn cells into bytes, so that each split becomes the test `byte & mask > limit`.

A number's bin is how many of its column's thresholds lie below it, and a byte holds a window of
255 bins. A symbol's byte comes from a table, with a bit for each of seven sets.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treegen.interpret import keys
from treegen.interpret.rows import Array, Rows, inlined, loop, read_column
from treegen.ir import Floats

COLUMN = np.dtype(
    keys.COLUMN.descr
    + [(name, "f8") for name in ("low", "scale")]
    + [(name, "i8") for name in ("n_buckets", "reach", "n_cuts", "n_bytes")]
)
WINDOW = np.dtype([("first_bin", "i4"), ("missing", "i1")])
BYTE_TEST = np.dtype([("byte", "u4"), ("mask", "i1"), ("limit", "i1")])

BINS_PER_BYTE = 255
SETS_PER_BYTE = 7  # the eighth bit is the sign, and processors compare signed bytes fastest
_BUCKETS_PER_CUT = 8
_FEW_CUTS = 6
"""Comparing a cell with this many is quicker than a search."""


class Binning(NamedTuple):
    """One or more columns, with the entries of each following those of the one before."""

    columns: Array
    cuts: Floats = np.zeros(0)
    """`n_cuts` each: the thresholds, then enough infinities that no search runs off the end."""
    buckets: Array = np.zeros(0, np.uint32)
    """`n_buckets` each: the lowest bin in each even slice of the column's range."""
    windows: Array = np.zeros(0, WINDOW)
    """`n_bytes` for each column of numbers."""
    tables: Array = np.zeros(0, np.int8)
    """`n_bytes` for each column of symbols, each with an entry per key."""


def bin_numbers(column: Any, thresholds: Floats, missing_left: Array) -> tuple[Binning, Array]:
    """A `keys.COLUMN`'s binning, and for each of its splits the test that sends a row right."""
    cuts, bins = np.unique(thresholds, return_inverse=True)
    tests = np.zeros(len(bins), BYTE_TEST)
    used, tests["byte"] = np.unique(bins // BINS_PER_BYTE * 2 + missing_left, return_inverse=True)
    tests["mask"], tests["limit"] = -1, bins % BINS_PER_BYTE - 128
    windows = np.zeros(len(used), WINDOW)
    windows["first_bin"] = used // 2 * BINS_PER_BYTE
    windows["missing"] = np.where(used % 2, -128, 127)

    low, scale, counts = _even_buckets(cuts)
    reach = (1 << int(counts.max(initial=0)).bit_length()) // 2
    cuts = np.append(cuts, np.full(2 * reach + _FEW_CUTS, np.inf))
    columns = np.array([(*column, low, scale, len(counts), reach, len(cuts), len(used))], COLUMN)
    return Binning(columns, cuts, (np.cumsum(counts) - counts).astype(np.uint32), windows), tests


def bin_symbols(column: Any, sets: Sequence[Array], missing_left: Array) -> tuple[Binning, Array]:
    """As `bin_numbers`, for splits that send these sets of codes left."""
    names = list(zip((codes.tobytes() for codes in sets), missing_left.tolist(), strict=True))
    distinct = dict(zip(names, sets, strict=True))
    n_bytes = -(-len(distinct) // SETS_PER_BYTE)
    tables = np.full((n_bytes, _n_keys(column[1])), 127, np.int8)
    for number, ((_, takes_missing), codes) in enumerate(distinct.items()):
        byte, bit = divmod(number, SETS_PER_BYTE)
        tables[byte, codes + keys.FIRST_SYMBOL] ^= 1 << bit
        tables[byte, 0] ^= takes_missing << bit
    numbering = {name: number for number, name in enumerate(distinct)}
    tests = np.zeros(len(names), BYTE_TEST)
    tests["byte"], bits = np.divmod([numbering[name] for name in names], SETS_PER_BYTE)
    tests["mask"] = 1 << bits
    columns = np.array([(*column, 0, 0, 0, 0, 0, n_bytes)], COLUMN)
    return Binning(columns, tables=tables.ravel()), tests


@np.errstate(all="ignore")
def _even_buckets(cuts: Floats) -> tuple[float, float, Array]:
    """Where the buckets start, how many there are per unit, and the cuts in each."""
    if len(cuts) <= _FEW_CUTS:
        return 0.0, 1.0, np.zeros(0, np.int64)
    n_buckets, choices = _BUCKETS_PER_CUT * len(cuts), []
    # A few outlying cuts would crowd the others into one bucket, so try leaving them outside.
    for trim in (0, 1, 5) if len(cuts) > 12 else (0,):
        low, scale = cuts[trim], (n_buckets - 2) / (cuts[-1 - trim] - cuts[trim])
        if not 0 < scale < np.inf:
            low, scale = 0.0, 1.0
        counts = np.bincount(_bucket(cuts, low, scale, n_buckets), minlength=n_buckets)
        choices.append((low, scale, counts))
    return min(choices, key=lambda choice: choice[-1].max())


@inlined
def _n_keys(n_symbols: int) -> int:
    return n_symbols + keys.FIRST_SYMBOL + 1


@inlined
def _bucket(x: Any, low: float, scale: float, n_buckets: int) -> Any:
    """Never smaller for a larger `x`, which is all that the search relies on."""
    return np.int32(np.fmin(np.fmax((x - low) * scale + 1.0, 0.0), n_buckets - 1.0))


@loop
def fill_bytes(
    binning: Binning, rows: Rows, first_row: int, xs: Floats, bins: Array, block: Array
) -> None:
    """Write `len(xs)` rows to `block` (bytes, rows). `xs` and `bins` are scratch."""
    _, cuts, buckets, windows, tables = binning
    for column in binning.columns:
        read_column(rows, column["index"], first_row, xs)
        n_bytes, n_symbols = column["n_bytes"], column["n_symbols"]
        if n_symbols >= 0:
            _look_up(n_symbols, tables, xs, bins, block[:n_bytes])
            tables = tables[n_bytes * _n_keys(n_symbols) :]
        else:
            if column["n_buckets"]:
                _search(column, cuts, buckets, xs, bins)
            else:
                _count(cuts, column["scale"], xs, bins)
            _write_windows(column, windows[:n_bytes], xs, bins, block)
            cuts, buckets = cuts[column["n_cuts"] :], buckets[column["n_buckets"] :]
            windows = windows[n_bytes:]
        block = block[n_bytes:]


@loop
def _look_up(n_symbols: int, tables: Array, xs: Floats, bins: Array, block: Array) -> None:
    for row in range(len(xs)):
        bins[row] = keys.symbol_key(xs[row], n_symbols)
    for byte in range(len(block)):
        own, table = block[byte], tables[byte * _n_keys(n_symbols) :]
        for row in range(len(xs)):
            own[row] = table[bins[row]]


@loop
def _count(cuts: Floats, one: float, xs: Floats, bins: Array) -> None:
    # Given a constant for `one`, LLVM would count in integers, and spend longer narrowing masks.
    for row in range(len(xs)):
        count = 0.0
        for position in range(_FEW_CUTS):
            count += one if xs[row] > cuts[position] else 0.0
        bins[row] = np.int32(count)


@loop
def _search(column: Any, cuts: Floats, buckets: Array, xs: Floats, bins: Array) -> None:
    # A loop per stage lets the arithmetic run on vectors, and the look-ups overlap.
    low, scale, n_buckets = column["low"], column["scale"], column["n_buckets"]
    for row in range(len(xs)):
        bins[row] = _bucket(xs[row], low, scale, n_buckets)
    step = np.uint32(column["reach"])
    for row in range(len(xs)):  # a binary search within the bucket
        bins[row] = _advance(buckets[bins[row]], step, cuts, xs[row])
    while step > 1:
        step = np.uint32(step // 2)
        for row in range(len(xs)):
            bins[row] = _advance(bins[row], step, cuts, xs[row])


@inlined
def _advance(bin_: Any, step: Any, cuts: Floats, x: float) -> Any:
    return bin_ + step * np.uint32(cuts[bin_ + step - np.uint64(1)] < x)


@loop
def _write_windows(column: Any, windows: Array, xs: Floats, bins: Array, block: Array) -> None:
    gap_low, gap_high = column["gap_low"], column["gap_high"]
    signed = bins.view(np.int32)  # a missing cell's bin is made negative
    for row in range(len(xs)):
        signed[row] -= np.int32(keys.is_missing(xs[row], gap_low, gap_high)) << 30
    for byte, window in enumerate(windows):
        own, first_bin, missing = block[byte], window["first_bin"], window["missing"]
        for row in range(len(xs)):
            within = min(max(np.int32(signed[row] - first_bin), np.int32(0)), np.int32(255))
            own[row] = missing if signed[row] < 0 else np.int8(within - 128)

"""Turn cells into bytes, so that each split becomes the test `byte & mask > limit`.

A cell's bin is the number of its column's cuts that lie below it, with one more bin for a missing
cell. Tables then map the bin to bytes. One byte serves 255 thresholds that send missing values
the same way, or seven sets of symbols.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treegen.interpret.keys import is_missing
from treegen.interpret.rows import Array, Rows, inlined, read_column
from treegen.ir import Feature, Floats
from treegen.jit import kernel

COLUMN = np.dtype(
    [(name, "f8") for name in ("low", "scale", "gap_low", "gap_high")]
    + [(name, "u8") for name in ("index", "n_buckets", "reach", "n_bins", "n_bytes")]
)
BYTE_TEST = np.dtype([("byte", "u4"), ("mask", "i1"), ("limit", "i1")])

THRESHOLDS_PER_BYTE = 255
SETS_PER_BYTE = 7  # the eighth bit is the sign, and processors compare signed bytes fastest
_BUCKETS_PER_CUT = 4


class Binning(NamedTuple):
    """One or more columns, with the entries of each following those of the one before."""

    columns: Array
    buckets: Array
    """`n_buckets` each: the lowest bin of each even slice of the column's range."""
    cuts: Floats
    """`n_bins + 2 * reach` each: the cuts, then infinity, which the search never passes."""
    tables: Array
    """`n_bytes * n_bins` each."""


def table_shape(feature: Feature, thresholds: Floats) -> tuple[float, int]:
    """About how many bytes and bins a column needs, given the threshold of each of its splits."""
    if feature.is_symbolic:
        n_sets = min(len(thresholds), 2 << min(len(feature.symbols), 30))
        return 1 + n_sets / SETS_PER_BYTE, len(feature.symbols)
    n_cuts = len(np.unique(thresholds))
    return 1 + n_cuts / THRESHOLDS_PER_BYTE, n_cuts


def bin_numbers(index: int, thresholds: Floats, missing_left: Array) -> tuple[Binning, Array]:
    """A column's binning, and for each of its splits the test that sends a row right."""
    cuts, ranks = np.unique(thresholds, return_inverse=True)
    tests, tables = np.zeros(len(ranks), BYTE_TEST), list[Array]()
    tests["mask"] = -1
    for side, missing_byte in ((missing_left, 0), (~missing_left, THRESHOLDS_PER_BYTE)):
        used, order = np.unique(ranks[side], return_inverse=True)
        tests["byte"][side] = len(tables) + order // THRESHOLDS_PER_BYTE
        tests["limit"][side] = order % THRESHOLDS_PER_BYTE - 128
        for start in range(0, len(used), THRESHOLDS_PER_BYTE):
            passed = np.searchsorted(used[start:][:THRESHOLDS_PER_BYTE], np.arange(len(cuts) + 1))
            tables.append((np.append(passed, missing_byte) - 128).astype(np.int8))
    return _binning(index, cuts, np.array(tables)), tests


def bin_symbols(index: int, sets: Sequence[Array], missing_left: Array) -> tuple[Binning, Array]:
    """As `bin_numbers`, for splits that send these sets of codes left."""
    keys = list(zip((codes.tobytes() for codes in sets), missing_left.tolist(), strict=True))
    distinct = dict(zip(keys, sets, strict=True))
    n_codes = int(np.concatenate([[0], *sets]).max()) + 1
    # The bins are: unseen, each code up to the last that is listed, later codes, missing.
    tables = np.full((-(-len(distinct) // SETS_PER_BYTE), n_codes + 3), 127, np.int8)
    for number, ((_, takes_missing), codes) in enumerate(distinct.items()):
        byte, bit = divmod(number, SETS_PER_BYTE)
        tables[byte, codes + 1] ^= 1 << bit
        tables[byte, -1] ^= takes_missing << bit
    numbering = {key: number for number, key in enumerate(distinct)}
    tests = np.zeros(len(keys), BYTE_TEST)
    tests["byte"], bits = np.divmod([numbering[key] for key in keys], SETS_PER_BYTE)
    tests["mask"] = 1 << bits
    return _binning(index, np.arange(-1.0, n_codes), tables), tests


def _binning(index: int, cuts: Floats, tables: Array) -> Binning:
    # A few outlying cuts would crowd the others into one bucket, so try leaving them outside.
    spans = [(cuts[trim], cuts[-1 - trim]) for trim in (0, 1, 7) if 2 * trim < len(cuts)]
    n_buckets = _BUCKETS_PER_CUT * len(cuts)
    low, scale, counts = min(
        (_spread(cuts, low, high, n_buckets) for low, high in spans),
        key=lambda spread: spread[-1].max(),
    )
    reach = 1 << (int(counts.max()).bit_length() - 1)
    n_bytes, n_bins = tables.shape
    return Binning(
        np.array([(low, scale, np.nan, np.nan, index, n_buckets, reach, n_bins, n_bytes)], COLUMN),
        (np.cumsum(counts) - counts).astype(np.uint32),
        np.append(cuts, np.full(2 + 2 * reach, np.inf)),
        tables.ravel(),
    )


@np.errstate(all="ignore")
def _spread(cuts: Floats, low: Any, high: Any, n_buckets: int) -> tuple[float, float, Array]:
    scale = (n_buckets - 2) / (high - low)
    if not 0 < scale < np.inf:
        low, scale = 0.0, 1.0
    return low, scale, np.bincount(_bucket(cuts, low, scale, n_buckets), minlength=n_buckets)


@inlined
def _bucket(x: Any, low: float, scale: float, n_buckets: int) -> Any:
    """Never smaller for a larger `x`, which is all that the search relies on."""
    return np.int32(np.fmin(np.fmax((x - low) * scale + 1.0, 0.0), n_buckets - 1.0))


@kernel()
def fill_bytes(binning: Binning, rows: Rows, first_row: int, n_rows: int, block: Array) -> None:
    """Write the bytes of these rows to `block` (bytes, rows)."""
    xs, bins = np.empty(n_rows), np.empty(n_rows, np.uint32)
    buckets, cuts, tables, byte = binning.buckets, binning.cuts, binning.tables, 0
    for column in binning.columns:
        read_column(rows, column["index"], first_row, xs)
        _find_bins(column, buckets, cuts, xs, bins)
        for _ in range(column["n_bytes"]):
            for row in range(n_rows):
                block[byte, row] = tables[bins[row]]
            tables, byte = tables[column["n_bins"] :], byte + 1
        buckets = buckets[column["n_buckets"] :]
        cuts = cuts[column["n_bins"] + np.uint64(2) * column["reach"] :]


@inlined
def _find_bins(column: Any, buckets: Array, cuts: Floats, xs: Floats, bins: Array) -> None:
    # A loop per stage lets the arithmetic run on vectors, and the look-ups overlap.
    low, scale, n_buckets = column["low"], column["scale"], column["n_buckets"]
    for row in range(len(xs)):
        bins[row] = _bucket(xs[row], low, scale, n_buckets)
    for row in range(len(xs)):
        bins[row] = buckets[bins[row]]
    one, step = np.uint64(1), column["reach"]
    while step:
        for row in range(len(xs)):
            bins[row] += step * np.uint64(cuts[bins[row] + step - one] < xs[row])
        step >>= one
    missing_bin = np.uint32(column["n_bins"] - one)
    gap_low, gap_high = column["gap_low"], column["gap_high"]
    for row in range(len(xs)):
        bins[row] = missing_bin if is_missing(xs[row], gap_low, gap_high) else bins[row]

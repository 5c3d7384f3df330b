"""One step down a packed tree, for scalars under Numba and for whole arrays under NumPy."""

from typing import Any

import numpy as np

from treegen.interpret.packed import Packed
from treegen.jit import kernel

inlined = kernel(_nrt=False, forceinline=True)


@inlined
def next_node(packed: Packed, node: Any, cells: Any, row_start: Any, column_stride: Any) -> Any:
    """The child that a row goes to, or the same node if that is a leaf."""
    split = packed.nodes[node]
    x = np.float64(cells[row_start + split["column"] * column_stride])
    turns = x * split["sign"] >= split["bound"]
    if len(packed.sets):
        turns ^= _is_listed(packed, packed.sets[node], x)
    return np.uint32(split["child"] + np.uint32(turns))


@inlined
def _is_listed(packed: Packed, symbols: Any, x: Any) -> Any:
    start, size = symbols["start"], symbols["size"]
    offset = np.fmin(np.fmax(x - symbols["below"], 0.0), np.float64(size))
    bit = np.uint64((start + np.int64(offset)) * (size > 0))
    is_listed = (packed.bits[bit >> np.uint64(3)] >> (bit & np.uint64(7))) & np.uint64(1) != 0
    is_sparse = size < 0
    if np.any(is_sparse):
        is_listed |= is_sparse & _is_among(packed.codes, start * is_sparse, -size * is_sparse, x)
    return is_listed


@inlined
def _is_among(codes: Any, start: Any, count: Any, x: Any) -> Any:
    while np.any(count > 1):
        half = count >> 1
        start = start + half * (codes[start + half] <= x)
        count = count - half
    return codes[start] == x

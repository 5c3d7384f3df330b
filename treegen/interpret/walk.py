"""Walk many rows down packed trees together, so that no step waits for the one before."""

from typing import Any

import numpy as np

from treegen.interpret.keys import key_of, number_key, symbol_key
from treegen.interpret.packed import Packed, next_node
from treegen.interpret.rows import Array, Rows, inlined, read_column
from treegen.ir import Floats

LANE = np.dtype([("node", "u4"), ("row", "u2"), ("number", "u2")])
"""One row on its way down one tree."""
LANES = 256
MAX_BLOCK_ROWS = 2**16
_SAMPLE = 8


def walk(
    packed: Packed, rows: Rows, first: int, block_rows: int, totals: Floats, leaves: Array
) -> None:
    """For the rows from `first`, add to `totals` (rows, scores), or fill `leaves` (rows, trees).

    The other of the two is empty. Each tree is run on a whole block of rows before the next.
    """
    n_rows = max(len(totals), len(leaves))
    block_rows = min(block_rows, n_rows, MAX_BLOCK_ROWS)
    # An odd number of cache lines per column keeps the columns from competing for one cache set.
    keys = np.empty((max(len(packed.columns), 1), block_rows + 7 & -8 | 8), np.int64)
    xs, lanes, reached = np.empty(LANES), np.empty(LANES, LANE), np.empty(LANES, np.uint32)
    for start in range(0, n_rows, block_rows):
        stop = min(start + block_rows, n_rows)
        for row in range(start, stop, LANES):
            _fill_keys(packed.columns, rows, first + row, xs[: stop - row], keys, row - start)
        _walk_block(
            packed, keys, stop - start, lanes, reached, totals[start:stop], leaves[start:stop]
        )


@inlined
def _fill_keys(columns: Array, rows: Rows, first: int, xs: Floats, keys: Array, at: int) -> None:
    for position, column in enumerate(columns):
        read_column(rows, column["index"], first, xs)
        own, n_symbols = keys[position, at:], column["n_symbols"]
        flip, gap_low, gap_high = column["flip"], column["gap_low"], column["gap_high"]
        if n_symbols >= 0:
            for row in range(len(xs)):
                own[row] = symbol_key(xs[row], n_symbols)
        else:
            for row in range(len(xs)):
                own[row] = number_key(xs[row], flip, gap_low, gap_high)


@inlined
def _walk_block(
    packed: Packed,
    keys: Array,
    n_rows: int,
    lanes: Array,
    reached: Array,
    totals: Floats,
    leaves: Array,
) -> None:
    n_trees = max(LANES // n_rows, 1)  # few rows fill the lanes with several trees
    for first_tree in range(0, len(packed.trees), n_trees):
        trees = packed.trees[first_tree : first_tree + n_trees]
        for first_row in range(0, n_rows, LANES):
            count = min(LANES, n_rows - first_row)
            _start(trees, first_row, count, lanes)
            _descend(packed, keys, lanes[: len(trees) * count], reached)
            for index, tree in enumerate(trees):
                nodes = reached[index * count : (index + 1) * count]
                if len(totals):
                    _add_values(packed.values, tree, nodes, totals[first_row:])
                else:
                    for row, node in enumerate(nodes):
                        leaves[first_row + row, first_tree + index] = packed.original[node]


@inlined
def _start(trees: Array, first_row: int, n_rows: int, lanes: Array) -> None:
    for index, tree in enumerate(trees):
        root, own = tree["root"], lanes[index * n_rows :]
        for row in range(n_rows):
            lane = own[row]
            lane["node"], lane["row"], lane["number"] = root, first_row + row, index * n_rows + row


@inlined
def _descend(packed: Packed, keys: Array, lanes: Array, reached: Array) -> None:
    while len(lanes):
        # Two calls with constants, so that the loop is compiled once without sets.
        if len(packed.words) > 1:
            _step(packed, keys, lanes, True)
        else:
            _step(packed, keys, lanes, False)
        # A lane may idle at its leaf. Dropping it costs more than a step, so wait for many.
        n_done = 0
        for sample in range(_SAMPLE):
            node = lanes[np.uint64(sample * len(lanes) // _SAMPLE)]["node"]
            n_done += packed.nodes[node]["child"] == node
        if 2 * n_done >= _SAMPLE:
            lanes = lanes[: _retire(packed.nodes, lanes, reached)]


@inlined
def _step(packed: Packed, keys: Array, lanes: Array, has_sets: bool) -> None:
    for position in range(len(lanes)):
        lane = lanes[position]
        split = packed.nodes[lane["node"]]
        lane["node"] = next_node(split, keys[split["column"], lane["row"]], packed.words, has_sets)


@inlined
def _retire(nodes: Array, lanes: Array, reached: Array) -> Any:
    """Note where each lane is, move those not at a leaf to the front, and count them."""
    n_kept = np.uint64(0)
    for start in range(0, len(lanes), 32):
        # Gathered as bits first: a store whose address waits on a load holds up later loads.
        batch, is_moving = lanes[start : start + 32], 0
        for position in range(len(batch)):
            node = batch[position]["node"]
            is_moving |= (nodes[node]["child"] != node) << position
        for position in range(len(batch)):
            reached[batch[position]["number"]] = batch[position]["node"]
        for position in range(len(batch) if is_moving else 0):
            lanes[n_kept] = batch[position]
            n_kept += np.uint64(is_moving >> position & 1)
    return n_kept


@inlined
def _add_values(values: Floats, tree: Any, nodes: Array, totals: Floats) -> None:
    first, output, width = tree["values"], np.uint64(tree["output"]), tree["width"]
    if width == 1:
        for row in range(len(nodes)):
            totals[row, output] += values[np.uint64(first + nodes[row])]
        return
    for row in range(len(nodes)):
        own = values[first + nodes[row] * width :]
        for slot in range(width):
            totals[row, slot] += own[slot]


def walk_with_numpy(packed: Packed, matrix: Array, totals: Floats, leaves: Array) -> None:
    """As `walk`, for work that is over before Numba would have loaded."""
    n_rows, n_trees = len(matrix), len(packed.trees)
    keys = key_of(packed.columns, np.float64(matrix[:, packed.columns["index"]])).ravel()
    reached = np.repeat(packed.trees["root"], n_rows)
    row_starts = np.tile(np.arange(n_rows) * len(packed.columns), n_trees)
    lanes = np.arange(len(reached) if len(keys) else 0)
    while len(lanes):
        nodes = reached[lanes]
        splits = packed.nodes.take(nodes)
        own_keys = keys[row_starts[lanes] + splits["column"]]
        reached[lanes] = children = next_node(splits, own_keys, packed.words, len(packed.words) > 1)
        lanes = lanes[children != nodes]
    by_tree = reached.reshape(n_trees, n_rows)
    if len(leaves):
        leaves[:] = packed.original[by_tree].T
        return
    for (_, first, output, width), nodes in zip(packed.trees.tolist(), by_tree, strict=True):
        positions = (first + nodes * width)[:, None] + np.arange(width)
        totals[:, output : output + width] += packed.values[positions]

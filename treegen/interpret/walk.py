"""Walk many rows down packed trees together, so that no step waits for the one before."""

from typing import Any, NamedTuple

import numpy as np

from treegen.interpret.keys import key_of, number_key, symbol_key
from treegen.interpret.packed import Packed, next_node
from treegen.interpret.rows import Array, Rows, inlined, loop, read_column
from treegen.interpret.splits import positions_within
from treegen.ir import Floats

LANE = np.dtype([("node", "u4"), ("row", "u2"), ("number", "u2")])
"""One row on its way down one tree."""
LANES = 256
MAX_BLOCK_ROWS = 2**16
_SAMPLE = 8


class _Block(NamedTuple):
    """Some rows, and the scratch for walking them."""

    rows: Rows
    first: int
    n_rows: int
    keys: Array
    """(columns, rows), or empty if each step is to read its own cell."""
    lanes: Array
    reached: Array


def walk(
    packed: Packed,
    rows: Rows,
    first: int,
    block_rows: int,
    keys_first: bool,
    totals: Floats,
    leaves: Array,
) -> None:
    """For the rows from `first`, add to `totals` (rows, scores), or fill `leaves` (rows, trees).

    The other of the two is empty. Each tree is run on a whole block of rows before the next.
    With `keys_first`, all of a block's cells become keys at once, which makes each step quicker.
    """
    n_rows = max(len(totals), len(leaves))
    block_rows = min(block_rows, n_rows, MAX_BLOCK_ROWS)
    # An odd number of cache lines per column keeps the columns from competing for one cache set.
    keys = np.empty((len(packed.columns) * keys_first, (block_rows + 7) // 8 * 8 | 8), np.int64)
    xs, lanes, reached = np.empty(LANES), np.empty(LANES, LANE), np.empty(LANES, np.uint32)
    for start in range(0, n_rows, block_rows):
        stop = min(start + block_rows, n_rows)
        for row in range(start, stop, LANES):
            _fill_keys(packed.columns, rows, first + row, xs[: stop - row], keys, row - start)
        block = _Block(rows, first + start, stop - start, keys, lanes, reached)
        _walk_block(packed, block, totals[start:stop], leaves[start:stop])


@loop
def _fill_keys(columns: Array, rows: Rows, first: int, xs: Floats, keys: Array, at: int) -> None:
    for position in range(len(keys)):
        column, own = columns[position], keys[position, at:]
        n_symbols, gap_low, gap_high = column["n_symbols"], column["gap_low"], column["gap_high"]
        read_column(rows, column["index"], first, xs)
        if n_symbols >= 0:
            for row in range(len(xs)):
                own[row] = symbol_key(xs[row], n_symbols)
        else:
            for row in range(len(xs)):
                own[row] = number_key(xs[row], gap_low, gap_high)


@loop
def _walk_block(packed: Packed, block: _Block, totals: Floats, leaves: Array) -> None:
    n_trees = max(LANES // block.n_rows, 1)  # few rows fill the lanes with several trees
    for first_tree in range(0, len(packed.trees), n_trees):
        trees = packed.trees[first_tree : first_tree + n_trees]
        for first_row in range(0, block.n_rows, LANES):
            n_rows = min(LANES, block.n_rows - first_row)
            _start(trees, first_row, n_rows, block.lanes)
            _descend(packed, block, block.lanes[: len(trees) * n_rows])
            for index, tree in enumerate(trees):
                nodes = block.reached[index * n_rows : (index + 1) * n_rows]
                if len(totals):
                    _add_values(packed.values, tree, nodes, totals[first_row:])
                else:
                    for row, node in enumerate(nodes):
                        leaves[first_row + row, first_tree + index] = packed.original[node]


@loop
def _start(trees: Array, first_row: int, n_rows: int, lanes: Array) -> None:
    for index, tree in enumerate(trees):
        root, own = tree["root"], lanes[index * n_rows :]
        for row in range(n_rows):
            lane = own[row]
            lane["node"], lane["row"], lane["number"] = root, first_row + row, index * n_rows + row


@loop
def _descend(packed: Packed, block: _Block, lanes: Array) -> None:
    while len(lanes):
        if not len(block.keys):
            _step_on_cells(packed, block.rows, block.first, lanes)
        elif len(packed.words) > 1:  # two calls with constants, so that each gets a loop of its own
            _step(packed, block.keys, lanes, True)
        else:
            _step(packed, block.keys, lanes, False)
        # A lane may idle at its leaf. Dropping it costs more than a step, so wait for many.
        n_done = 0
        for sample in range(_SAMPLE):
            node = lanes[np.uint64(sample * len(lanes) // _SAMPLE)]["node"]
            n_done += packed.nodes[node]["child"] == node
        if 2 * n_done >= _SAMPLE:
            lanes = lanes[: _retire(packed.nodes, lanes, block.reached)]


@inlined
def _step(packed: Packed, keys: Array, lanes: Array, has_sets: bool) -> None:
    for position in range(len(lanes)):
        lane = lanes[position]
        split = packed.nodes[lane["node"]]
        lane["node"] = next_node(split, keys[split["column"], lane["row"]], packed.words, has_sets)


@loop
def _step_on_cells(packed: Packed, rows: Rows, first: int, lanes: Array) -> None:
    for position in range(len(lanes) if len(packed.columns) else 0):
        lane = lanes[position]
        split = packed.nodes[lane["node"]]
        column = packed.columns[split["column"]]
        at = (first + lane["row"]) * rows.row_stride + column["index"] * rows.column_stride
        x = np.float64(rows.cells[np.uint64(at)])
        if column["n_symbols"] >= 0:
            lane["node"] = next_node(split, symbol_key(x, column["n_symbols"]), packed.words, True)
        else:
            key = number_key(x, column["gap_low"], column["gap_high"])
            lane["node"] = next_node(split, key, packed.words, False)


@loop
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


@loop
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
    owner = np.repeat(np.arange(n_trees), packed.trees["width"])
    tree, slot = packed.trees[owner, None], positions_within(owner)[:, None]
    values = packed.values[tree["values"] + by_tree[owner] * tree["width"] + slot]
    targets = tree["output"] + slot + np.arange(n_rows) * totals.shape[1]
    np.add.at(totals.reshape(-1), targets.ravel(), values.ravel())  # one by one, in tree order

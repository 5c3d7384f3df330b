"""Walk many rows down packed trees together, so that no step waits for the one before."""

from typing import Any, NamedTuple

import numpy as np

from treegen.interpret.packed import Array, Packed
from treegen.interpret.step import inlined, next_node
from treegen.ir import Floats

LANES = 512
"""Pairs of a row and a tree that are walked together."""


class Rows(NamedTuple):
    """A matrix as its flat cells, so that one compiled kernel reads every layout."""

    cells: Array
    n_rows: int
    row_stride: int
    column_stride: int


def walk_with_numpy(packed: Packed, rows: Rows, totals: Floats, leaves: Array) -> None:
    """As `walk`, for work that is over before Numba would have loaded."""
    n_trees = len(packed.trees)
    reached = np.repeat(packed.trees["root"], rows.n_rows)
    row_starts = np.tile(np.arange(rows.n_rows) * rows.row_stride, n_trees)
    lanes = np.arange(len(reached))
    while len(lanes):
        nodes = reached[lanes]
        reached[lanes] = children = next_node(
            packed, nodes, rows.cells, row_starts[lanes], np.int64(rows.column_stride)
        )
        lanes = lanes[children != nodes]
    reached = reached.reshape(n_trees, rows.n_rows)
    if leaves.size:
        leaves[:] = packed.original[reached].T
        return
    for (_, first, output, width), nodes in zip(packed.trees.tolist(), reached, strict=True):
        positions = (first + nodes * width)[:, None] + np.arange(width)
        totals[:, output : output + width] += packed.values[positions]


def walk(packed: Packed, rows: Rows, totals: Floats, leaves: Array) -> None:
    """Fill `leaves` (rows, trees), or if that is empty, add to `totals` (rows, scores)."""
    reached, row_starts = np.empty(LANES, np.uint32), np.empty(LANES, np.uint64)
    active = np.empty(LANES, np.uint32)
    tile_rows = min(rows.n_rows, LANES)
    tile_trees = LANES // tile_rows
    for first_tree in range(0, len(packed.trees), tile_trees):
        last_tree = min(first_tree + tile_trees, len(packed.trees))
        for first_row in range(0, rows.n_rows, tile_rows):
            n_rows = min(tile_rows, rows.n_rows - first_row)
            n_lanes = 0
            for index in range(first_tree, last_tree):
                for row in range(first_row, first_row + n_rows):
                    reached[n_lanes] = packed.trees[index]["root"]
                    row_starts[n_lanes] = row * rows.row_stride
                    active[n_lanes] = n_lanes
                    n_lanes += 1
            _descend(packed, rows, reached, row_starts, active, n_lanes)
            for index in range(first_tree, last_tree):
                first_lane = (index - first_tree) * n_rows
                if leaves.size:
                    for row in range(n_rows):
                        leaves[first_row + row, index] = packed.original[reached[first_lane + row]]
                else:
                    tree = packed.trees[index]
                    for row in range(n_rows):
                        at = tree["values"] + reached[first_lane + row] * tree["width"]
                        for k in range(tree["width"]):
                            totals[first_row + row, tree["output"] + k] += packed.values[at + k]


@inlined
def _descend(
    packed: Packed, rows: Rows, reached: Array, row_starts: Array, active: Array, n_active: Any
) -> None:
    stride = np.uint64(rows.column_stride)
    while n_active:
        n_moved = np.uint64(0)
        for position in range(n_active):
            lane = active[position]
            node = reached[lane]
            reached[lane] = child = next_node(packed, node, rows.cells, row_starts[lane], stride)
            active[n_moved] = lane
            n_moved += np.uint64(child != node)
        n_active = np.int64(n_moved)


def credit(packed: Packed, rows: Rows, score_indexes: Array, base: Floats, amounts: Floats) -> None:
    """Add each root's value to `base`, and each step's change in value to its column."""
    stride = np.int64(rows.column_stride)
    for tree in packed.trees:
        for row in range(rows.n_rows):
            slot = score_indexes[row] - tree["output"]
            if not 0 <= slot < tree["width"]:
                continue
            node = np.uint32(tree["root"])
            before = packed.values[tree["values"] + node * tree["width"] + slot]
            base[row] += before
            while packed.nodes[node]["child"] != node:
                column = packed.nodes[node]["column"]
                node = next_node(packed, node, rows.cells, row * rows.row_stride, stride)
                after = packed.values[tree["values"] + node * tree["width"] + slot]
                amounts[row, column] += after - before
                before = after

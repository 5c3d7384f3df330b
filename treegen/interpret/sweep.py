"""Run small trees by testing every split on a whole block of rows, many bytes per instruction.

Each row holds a one-byte state per tree, which starts at 0. Going left keeps it, and going right
at a tree's k-th split sets it to k. Since parents are tested before their children, the rows at
a split are exactly those in its state, and the last state names the leaf.
"""

from typing import Any

import numpy as np

from treegen.interpret.bins import fill_bytes
from treegen.interpret.plan import TOGETHER, Sweep
from treegen.interpret.rows import Array, Rows, inlined
from treegen.ir import Floats

BLOCK_ROWS = 1024


def sweep(plan: Sweep, rows: Rows, first: int, totals: Floats) -> None:
    """For the rows from `first`, add every tree's leaf to `totals` (rows, scores)."""
    # The spare cache line keeps the rows of these arrays from competing for one cache set.
    block = np.zeros((plan.n_bytes, BLOCK_ROWS + 64), np.int8)
    states = np.zeros((TOGETHER, BLOCK_ROWS + 64), np.uint8)
    sums = np.empty((totals.shape[1], BLOCK_ROWS + 8))
    for first_row in range(0, len(totals), BLOCK_ROWS):
        n_rows = min(BLOCK_ROWS, len(totals) - first_row)
        fill_bytes(plan.binning, rows, first + first_row, n_rows, block)
        for score in range(len(sums)):
            for row in range(n_rows):
                sums[score, row] = totals[np.uint64(first_row + row), score]
        _sweep_block(plan, block, states, sums, n_rows)
        for score in range(len(sums)):
            for row in range(n_rows):
                totals[np.uint64(first_row + row), score] = sums[score, row]


@inlined
def _sweep_block(plan: Sweep, block: Array, states: Array, sums: Floats, n_rows: int) -> None:
    n_padded = (n_rows + 63) // 64 * 64  # whole vectors only
    for index, group in enumerate(plan.groups):
        start = group["first_turn"]
        for member in range(TOGETHER):
            state, end = states[member], group["ends"][member]
            for row in range(n_padded):
                state[row] = 0
            for first in range(start, end, TOGETHER):
                _take_turns(plan.turns[first:], block, state, n_padded)
            start = end
        for position, values in enumerate(plan.values[index]):
            total = sums[group["output"] + position]
            for row in range(n_rows):
                running = total[row]
                for member in range(TOGETHER):
                    running += values[member, states[member, row]]
                total[row] = running


@inlined
def _take_turns(turns: Array, block: Array, state: Array, n_rows: int) -> None:
    # Unpacked into locals first, or LLVM reloads them after every store and does not vectorise.
    a, b = _unpacked(turns[0], block), _unpacked(turns[1], block)
    c, d = _unpacked(turns[2], block), _unpacked(turns[3], block)
    for row in range(n_rows):
        state[row] = _turn(d, row, _turn(c, row, _turn(b, row, _turn(a, row, state[row]))))


@inlined
def _unpacked(turn: Any, block: Array) -> Any:
    return block[turn["byte"]], turn["mask"], turn["limit"], turn["state"], turn["next_state"]


@inlined
def _turn(turn: Any, row: int, state: Any) -> Any:
    column, mask, limit, own_state, next_state = turn
    return next_state if (state == own_state) & (np.int8(column[row] & mask) > limit) else state

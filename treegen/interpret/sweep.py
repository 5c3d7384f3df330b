"""Run small trees by testing every split on a whole block of rows, many bytes per instruction.

Each row holds a state per tree (see `states`), which starts at 0. Since parents are tested before
their children, the rows at a split are exactly those in its state, and the last state names the
leaf.
"""

from typing import Any

import numpy as np

from treegen.interpret.bins import fill_bytes
from treegen.interpret.plan import BLOCK_ROWS, GROUP_SIZE, TURNS_PER_PASS, Sweep
from treegen.interpret.rows import Array, Rows, inlined, loop
from treegen.ir import Floats


def sweep(plan: Sweep, rows: Rows, first: int, totals: Floats) -> None:
    """For the rows from `first`, add every tree's leaf to `totals` (rows, scores)."""
    # The spare cache line keeps the rows of these arrays from competing for one cache set.
    block = np.zeros((plan.binning.columns["n_bytes"].sum(), BLOCK_ROWS + 64), np.int8)
    states = np.zeros((GROUP_SIZE, BLOCK_ROWS + 64), plan.no_states.dtype)
    sums = np.empty((totals.shape[1], BLOCK_ROWS + 8))
    xs, bins = np.empty(BLOCK_ROWS), np.empty(BLOCK_ROWS, np.uint32)
    for first_row in range(0, len(totals), BLOCK_ROWS):
        n_rows = min(BLOCK_ROWS, len(totals) - first_row)
        fill_bytes(plan.binning, rows, first + first_row, xs[:n_rows], bins, block)
        for score in range(len(sums)):
            for row in range(n_rows):
                sums[score, row] = totals[np.uint64(first_row + row), score]
        _sweep_block(plan, block, states, sums, n_rows)
        for score in range(len(sums)):
            for row in range(n_rows):
                totals[np.uint64(first_row + row), score] = sums[score, row]


@loop
def _sweep_block(plan: Sweep, block: Array, states: Array, sums: Floats, n_rows: int) -> None:
    n_padded = (n_rows + 63) // 64 * 64  # whole vectors only
    for index, group in enumerate(plan.groups):
        start = group["first_turn"]
        for member in range(GROUP_SIZE):
            state, end = states[member], group["ends"][member]
            for row in range(n_padded):
                state[row] = 0
            for first in range(start, end, TURNS_PER_PASS):
                # Two calls with constants, so that each gets a loop of its own.
                if plan.is_symmetric:
                    _take_turns(plan.turns[first:], block, state, n_padded, True)
                else:
                    _take_turns(plan.turns[first:], block, state, n_padded, False)
            start = end
        for position in range(plan.values.shape[1]):
            _add_values(
                plan.values[index, position], states, sums[group["output"] + position], n_rows
            )


@loop
def _add_values(values: Floats, states: Array, total: Floats, n_rows: int) -> None:
    for row in range(n_rows):
        running = total[row]
        for member in range(GROUP_SIZE):
            running += values[member, states[member, row]]
        total[row] = running


@inlined
def _take_turns(turns: Array, block: Array, state: Array, n_rows: int, is_symmetric: bool) -> None:
    # Unpacked into locals first, or LLVM reloads them after every store and does not vectorise.
    a, b, c = _unpacked(turns[0], block), _unpacked(turns[1], block), _unpacked(turns[2], block)
    for row in range(n_rows):
        now = _turn(b, row, _turn(a, row, state[row], is_symmetric), is_symmetric)
        state[row] = _turn(c, row, now, is_symmetric)


@inlined
def _unpacked(turn: Any, block: Array) -> Any:
    return block[turn["byte"]], turn["mask"], turn["limit"], turn["state"], turn["next_state"]


@inlined
def _turn(turn: Any, row: int, state: Any, is_symmetric: bool) -> Any:
    column, mask, limit, own_state, next_state = turn
    goes_right = np.int8(column[row] & mask) > limit
    if is_symmetric:
        return state | (next_state if goes_right else np.uint8(0))
    return np.uint64(next_state) if (state == own_state) & goes_right else np.uint64(state)

"""Run small trees by testing every split on a whole block of rows, many bytes per instruction.

Each row holds a state per tree (see `states`), which starts at 0. Since parents are tested before
their children, the rows at a split are exactly those in its state, and the last state names the
leaf.
"""

import threading
from typing import Any

import numpy as np

from treegen.interpret.encode import encode_numbers, encode_symbols
from treegen.interpret.kernels import Array, inlined, loop
from treegen.interpret.plan import BLOCK_ROWS, GROUP_SIZE, TURNS_PER_PASS, Plan
from treegen.ir import Floats

_TILE_ROWS = 256
"""Rows read at a time. A cache line of each stays at hand for the columns that follow."""


class Scratch(threading.local):
    """What one thread needs to sweep with a plan."""

    def __init__(self, plan: Plan) -> None:
        n_bytes = len(plan.numbers.windows) + len(plan.symbols.tables)
        # The spare cache line keeps the rows of these arrays from competing for one cache set.
        self.arrays = (
            np.empty(_TILE_ROWS, plan.numbers.cuts.dtype),
            np.empty(_TILE_ROWS, np.uint32),
            np.zeros((n_bytes, BLOCK_ROWS + 64), np.int8),
            np.zeros((GROUP_SIZE, BLOCK_ROWS + 64), plan.turns["state"].dtype),
            np.empty((len(plan.start), BLOCK_ROWS + 8)),
        )


def sweep(plan: Plan, scratch: tuple[Array, ...], matrix: Array, scores: Floats) -> None:
    """Fill `scores` (rows, scores)."""
    xs, bins, block, states, sums = scratch
    for first in range(0, len(matrix), BLOCK_ROWS):
        n_rows = min(BLOCK_ROWS, len(matrix) - first)
        for at in range(0, n_rows, _TILE_ROWS):
            rows, own = matrix[first + at :], xs[: n_rows - at]
            encode_numbers(plan.numbers, rows, own, bins, block, at)
            encode_symbols(plan.symbols, rows, own, bins, block[len(plan.numbers.windows) :], at)
        for score in range(len(sums)):
            for row in range(n_rows):
                sums[score, row] = plan.start[score]
        _sweep_block(plan, block, states, sums, n_rows)
        for score in range(len(sums)):
            for row in range(n_rows if plan.divisor != 1 else 0):
                sums[score, row] /= plan.divisor
            for row in range(n_rows):
                scores[np.uint64(first + row), score] = sums[score, row]


@loop
def _sweep_block(plan: Plan, block: Array, states: Array, sums: Floats, n_rows: int) -> None:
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

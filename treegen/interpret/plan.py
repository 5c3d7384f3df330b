"""Lay a model of small trees out for `sweep`."""

from typing import NamedTuple

import numpy as np

from treegen.interpret import bins, states
from treegen.interpret.keys import describe_column
from treegen.interpret.rows import Array
from treegen.interpret.splits import Splits, node_values, positions_within
from treegen.ir import LEAF, Floats, Model

BLOCK_ROWS = 1024
TURNS_PER_PASS = 3
"""Tests that share one pass over the states. More would not fit in the vector registers."""
GROUP_SIZE = 4
"""Trees that share one pass over the scores."""

GROUP = np.dtype([("output", "i8"), ("first_turn", "i8"), ("ends", "i8", GROUP_SIZE)])

# What costs about as much as one step of a walk.
_TURNS_PER_STEP, _TABLES_PER_STEP = 60, 3
_MAX_BYTES = 200_000_000


class Sweep(NamedTuple):
    binning: bins.Binning
    is_symmetric: bool
    turns: Array
    """The tests of each tree, padded to whole passes with turns that do nothing."""
    groups: Array
    """GROUP_SIZE trees that feed the same scores: where each one's turns end."""
    values: Floats
    """(groups, width, GROUP_SIZE, states). A group is padded with -0.0, which changes no sum."""
    no_states: Array
    """Empty, and of the smallest type that holds a state."""


def plan_sweep(model: Model, n_steps: float) -> Sweep | None:
    """None if the model cannot be swept, or if walking `n_steps` per row would be quicker."""
    most_leaves = max(tree.n_leaves for tree in model.trees)
    state_type = np.min_scalar_type(most_leaves - 1)
    cost = model.n_leaves * state_type.itemsize / _TURNS_PER_STEP + len(model.used_inputs) / 2
    if cost > n_steps or most_leaves == 1 or len({tree.width for tree in model.trees}) > 1:
        return None
    splits = Splits(model.trees)
    n_symbols = np.array([len(feature.symbols) for feature in model.inputs])
    n_splits = np.bincount(splits.feature, minlength=len(n_symbols))
    n_tables = np.minimum(n_splits, 2 ** n_symbols.clip(0, 30) - 1) / bins.SETS_PER_BYTE
    n_slots = len(model.trees) * model.trees[0].width + GROUP_SIZE * model.n_scores
    n_bytes = n_tables @ (n_symbols + BLOCK_ROWS) + 8 * most_leaves * n_slots
    if cost + n_tables.sum() / _TABLES_PER_STEP > n_steps or n_bytes > _MAX_BYTES:
        return None
    return _plan(model, splits, state_type)


def _plan(model: Model, splits: Splits, state_type: np.dtype[np.generic]) -> Sweep:
    binning, tests = _tests(model, splits)
    symmetric = states.by_level(splits, tests)
    state, tested, next_state = symmetric or states.by_last_turn(splits)
    slots, outputs = _slots(np.array([tree.output for tree in model.trees]))

    owner = splits.tree[tested]
    n_turns = np.bincount(slots[owner], minlength=len(outputs) * GROUP_SIZE)
    n_turns += -n_turns % TURNS_PER_PASS
    starts = np.cumsum(n_turns) - n_turns
    groups = np.empty(len(outputs), GROUP)
    groups["output"], groups["first_turn"] = outputs, starts[::GROUP_SIZE]
    groups["ends"] = (starts + n_turns).reshape(-1, GROUP_SIZE)

    turn_type = [*bins.BYTE_TEST.descr, ("state", state_type), ("next_state", state_type)]
    turns, at = np.zeros(n_turns.sum(), turn_type), starts[slots[owner]] + positions_within(owner)
    for name in ("byte", "mask", "limit"):
        turns[name][at] = tests[name][tested]
    turns["state"][at], turns["next_state"][at] = state[splits.node[tested]], next_state

    values = np.full((len(groups), model.trees[0].width, GROUP_SIZE, state.max() + 1), -0.0)
    group, member = np.divmod(np.repeat(slots, splits.sizes // 2 + 1), GROUP_SIZE)
    leaf_values = [node_values(model, tree)[tree.feature == LEAF] for tree in model.trees]
    values[group, :, member, np.delete(state, splits.node)] = np.concatenate(leaf_values)
    return Sweep(binning, symmetric is not None, turns, groups, values, np.empty(0, state_type))


def _slots(outputs: Array) -> tuple[Array, Array]:
    """Each tree's place among the groups, and each group's output. A score keeps its order."""
    counts = np.bincount(outputs)
    n_groups = -(-counts // GROUP_SIZE)
    padding = n_groups * GROUP_SIZE - counts
    slots = np.argsort(np.argsort(outputs, kind="stable")) + (np.cumsum(padding) - padding)[outputs]
    return slots, np.repeat(np.arange(len(counts)), n_groups)


def _tests(model: Model, splits: Splits) -> tuple[bins.Binning, Array]:
    codes, counts = splits.left_symbols()
    ends, order = np.cumsum(counts), np.argsort(splits.feature, kind="stable")
    by_column = np.split(order, np.flatnonzero(np.diff(splits.feature[order])) + 1)
    tests, binnings, n_bytes = np.empty(len(splits), bins.BYTE_TEST), [], 0
    for index, own in zip(model.used_inputs, by_column, strict=True):
        column, missing_left = describe_column(model, index), splits.missing_left[own]
        if model.inputs[index].is_symbolic:
            sets = [codes[ends[split] - counts[split] : ends[split]] for split in own]
            binning, tests[own] = bins.bin_symbols(column, sets, missing_left)
        else:
            binning, tests[own] = bins.bin_numbers(column, splits.threshold[own], missing_left)
        tests["byte"][own] += n_bytes
        n_bytes += int(binning.columns["n_bytes"][0])
        binnings.append(binning)
    return bins.Binning(*map(np.concatenate, zip(*binnings, strict=True))), tests

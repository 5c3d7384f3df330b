"""Lay a model of small trees out for `sweep`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treegen.interpret.bins import BYTE_TEST, Binning, bin_numbers, bin_symbols, table_shape
from treegen.interpret.packed import joined, joined_symbols, missing_gap, node_values
from treegen.interpret.rows import Array
from treegen.ir import LEAF, Floats, Model, Tree

MAX_LEAVES = 256
TOGETHER = 4
"""Tests that share one pass over the states, and trees that share one pass over the scores."""

# What costs about as much as one step of a walk.
_TURNS_PER_STEP, _BYTES_PER_STEP = 60, 3
_MAX_TABLE_BYTES = 64_000_000

TURN = np.dtype([*BYTE_TEST.descr, ("state", "u1"), ("next_state", "u1")])
GROUP = np.dtype([("output", "i8"), ("first_turn", "i8"), ("ends", "i8", TOGETHER)])


class Sweep(NamedTuple):
    binning: Binning
    n_bytes: int
    turns: Array
    """The splits of each tree, padded to a multiple of TOGETHER with turns that do nothing."""
    groups: Array
    """TOGETHER trees that feed the same scores: where each one's turns end."""
    values: Floats
    """(groups, width, TOGETHER, states). A group is padded with -0.0, which changes no sum."""


def plan_sweep(model: Model, n_steps: float) -> Sweep | None:
    """None if the model cannot be swept, or if walking `n_steps` per row would be quicker."""
    trees = model.trees
    is_even = len({tree.width for tree in trees}) == 1
    if not (is_even and 1 < max(tree.n_leaves for tree in trees) <= MAX_LEAVES):
        return None
    feature, threshold = joined(trees, "feature"), joined(trees, "threshold")
    feature, threshold = feature[feature != LEAF], threshold[feature != LEAF]
    order = np.argsort(feature, kind="stable")
    by_column = np.split(order, np.flatnonzero(np.diff(feature[order])) + 1)
    n_bytes, n_bins = np.transpose(
        [table_shape(model.inputs[feature[own[0]]], threshold[own]) for own in by_column]
    )
    cost = len(feature) / _TURNS_PER_STEP + len(by_column) + n_bytes.sum() / _BYTES_PER_STEP
    if cost > n_steps or n_bytes @ n_bins > _MAX_TABLE_BYTES:
        return None
    return _plan(model, by_column)


def _plan(model: Model, by_column: Sequence[Array]) -> Sweep:
    trees = model.trees
    sizes = np.array([tree.n_nodes for tree in trees])
    owner, is_leaf = np.repeat(np.arange(len(trees)), sizes), joined(trees, "feature") == LEAF
    splits = np.flatnonzero(~is_leaf)
    n_splits = sizes // 2
    number = np.arange(len(splits)) - np.repeat(np.cumsum(n_splits) - n_splits, n_splits)
    state = _states(trees, splits, (np.cumsum(sizes) - sizes)[owner[splits]], number)
    slots, outputs = _slots(np.array([tree.output for tree in trees]))

    n_turns = np.zeros(len(outputs) * TOGETHER, np.int64)
    n_turns[slots] = -(-n_splits // TOGETHER) * TOGETHER
    starts = np.cumsum(n_turns) - n_turns
    groups = np.empty(len(outputs), GROUP)
    groups["output"], groups["first_turn"] = outputs, starts[::TOGETHER]
    groups["ends"] = (starts + n_turns).reshape(-1, TOGETHER)

    binning, tests = _tests(model, splits, by_column)
    turns, at = np.zeros(n_turns.sum(), TURN), starts[slots][owner[splits]] + number
    for name in ("byte", "mask", "limit"):
        turns[name][at] = tests[name]
    turns["state"][at], turns["next_state"][at] = state[splits], number + 1

    values = np.full((len(groups), trees[0].width, TOGETHER, n_splits.max() + 1), -0.0)
    group, member = np.divmod(slots[owner[is_leaf]], TOGETHER)
    leaf_values = [node_values(model, tree)[tree.feature == LEAF] for tree in trees]
    values[group, :, member, state[is_leaf]] = np.concatenate(leaf_values)
    return Sweep(binning, int(binning.columns["n_bytes"].sum()), turns, groups, values)


def _states(trees: Sequence[Tree], splits: Array, roots: Array, numbers: Array) -> Array:
    """The state of the rows that reach each node."""
    n_nodes = 2 * len(splits) + len(trees)
    state, source = np.zeros(n_nodes, np.uint8), np.arange(n_nodes)
    state[joined(trees, "right")[splits] + roots] = numbers + 1
    source[joined(trees, "left")[splits] + roots] = splits
    for _ in range(MAX_LEAVES.bit_length() - 1):  # each round doubles the run of left branches
        source = source[source]
    return np.asarray(state[source])


def _slots(outputs: Array) -> tuple[Array, Array]:
    """Each tree's place among the groups, and each group's output. A score keeps its order."""
    counts = np.bincount(outputs)
    n_groups = -(-counts // TOGETHER)
    padding = n_groups * TOGETHER - counts
    slots = np.argsort(np.argsort(outputs, kind="stable")) + (np.cumsum(padding) - padding)[outputs]
    return slots, np.repeat(np.arange(len(counts)), n_groups)


def _tests(model: Model, splits: Array, by_column: Sequence[Array]) -> tuple[Binning, Array]:
    feature, threshold, missing_left = (
        joined(model.trees, name)[splits] for name in ("feature", "threshold", "missing_left")
    )
    codes, counts = joined_symbols(model.trees)
    ends = np.cumsum(counts)
    tests, binnings, n_bytes = np.empty(len(splits), BYTE_TEST), [], 0
    for own in by_column:
        index = int(feature[own[0]])
        if model.inputs[index].is_symbolic:
            sets = [codes[ends[split] - counts[split] : ends[split]] for split in splits[own]]
            binning, tests[own] = bin_symbols(index, sets, missing_left[own])
        else:
            binning, tests[own] = bin_numbers(index, threshold[own], missing_left[own])
        binning.columns["gap_low"], binning.columns["gap_high"] = missing_gap(model.inputs[index])
        tests["byte"][own] += n_bytes
        n_bytes += int(binning.columns["n_bytes"][0])
        binnings.append(binning)
    return Binning(*map(np.concatenate, zip(*binnings, strict=True))), tests

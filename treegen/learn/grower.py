"""Grow one tree: give the kernel room to work in, and call it until it is done."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treegen.ir import LEAF, Floats, Ints, SymbolSets, Tree
from treegen.learn.kernel import state
from treegen.learn.kernel.grow import grow
from treegen.learn.kernel.state import N_NODES, N_WAITING, NONE, Nodes, Work
from treegen.learn.problem import Problem

# The kernel returns after this many cells, so that Ctrl-C is seen within a fraction of a second.
_CELLS_PER_CALL = 20_000_000
_FIRST_VALUES = 1 << 18

NO_ROWS: Ints = np.zeros(0, np.int32)


@dataclass(frozen=True, eq=False)
class Grown:
    tree: Tree
    gain: Floats
    priority: Floats
    """See `state.Nodes` for these two."""
    held_rows: Ints
    held_leaves: Ints
    """The leaf that each of `held_rows` reaches."""

    def is_pure(self) -> NDArray[np.bool_]:
        """Mark the leaves whose rows all have one label."""
        return np.logical_and(self.tree.feature == LEAF, self.gain == 0)  # type: ignore[no-any-return]


def grow_tree(
    problem: Problem,
    counts: Floats,
    held_rows: Ints = NO_ROWS,
    seed: int = 0,
    max_leaves: int | None = None,
    min_priority: float = -math.inf,
) -> Grown:
    """Grow on the rows with a count above 0, and follow `held_rows` down to their leaves.

    With `max_leaves`, the tree holds at least the best-first tree of that size, and may be larger.
    """
    table, rules = problem.engine.adapted(problem.table), problem.rules
    rows = np.concatenate([np.flatnonzero(counts > 0), held_rows], dtype=np.int32, casting="unsafe")
    n_sampled = len(rows) - len(held_rows)
    work = problem.engine.adapted(_make_work(problem, counts, rows, n_sampled, seed))
    capacity = min(2 * n_sampled, 2 ** min(rules.max_depth + 1, 31), _FIRST_VALUES // rules.width)
    if max_leaves is not None:
        capacity = min(capacity, 2 * max_leaves)
    nodes = _make_nodes(problem, work, capacity, capacity)
    n_visits = _CELLS_PER_CALL // max(table.n_columns, 1)
    while True:
        problem.engine.run(grow, table, rules, work, nodes, n_visits, min_priority)
        n_nodes = int(work.counters[N_NODES])
        if not work.counters[N_WAITING]:
            break
        if max_leaves is not None:
            priorities = nodes.priority[:n_nodes][nodes.feature[:n_nodes] != LEAF]
            if len(priorities) >= max_leaves:
                min_priority = float(np.partition(priorities, -max_leaves)[-max_leaves])
            n_visits = min(n_visits, 2 * n_sampled)
        nodes = _with_room(problem, work, nodes, n_nodes)
    gain, priority = nodes.gain[:n_nodes], nodes.priority[:n_nodes]
    tree = _as_tree(problem, nodes, n_nodes)
    held_rows, leaves = (np.array(each[n_sampled:], np.int32) for each in (work.rows, work.leaves))
    return Grown(tree, gain.copy(), priority.copy(), held_rows, leaves)


def _make_work(problem: Problem, counts: Floats, rows: Ints, n_sampled: int, seed: int) -> Work:
    table, rules = problem.table, problem.rules
    n_bins, width = problem.most_bins + 1, rules.width
    is_dense = n_sampled >= rules.dense_rows and rules.max_depth > 0
    n_slots = (n_sampled // rules.dense_rows).bit_length() if is_dense else 0
    stack = np.zeros((n_sampled.bit_length() + 2) * state.FRAME, np.int64)
    stack[[state.END, state.HELD_START, state.HELD_END]] = n_sampled, n_sampled, len(rows)
    stack[[state.PARENT, state.CHAIN, state.HAS_HISTOGRAMS]] = NONE, NONE, is_dense
    return Work(
        counts=counts,
        rows=rows,
        spare_rows=np.empty(len(rows), np.int32),
        leaves=np.empty(len(rows), np.int32),
        stack=stack,
        counters=np.array([1, 0, seed], np.int64),
        columns=np.arange(table.n_columns, dtype=np.int64),
        records=np.empty(n_sampled * (2 if width == state.NARROW else 4)),
        histograms=np.zeros(n_slots * (table.first_bin[-1] + 2) * width),
        histogram=np.zeros(n_bins * width),
        totals=np.zeros(width + 1),
        scope=np.zeros(width),
        side=np.zeros(width),
        channels=np.zeros(width, np.int64),
        present=np.zeros(n_bins, np.int64),
        chosen=np.zeros(n_bins, np.int64),
        keys=np.zeros(n_bins),
        marks=np.zeros(n_bins // 64 + 1, np.int64),
        goes_left=np.zeros(n_bins, np.int8),
    )


def _make_nodes(problem: Problem, work: Work, capacity: int, symbol_capacity: int) -> Nodes:
    # The last node before the kernel stops may list every symbol of a column.
    n_codes = symbol_capacity + len(work.present)
    return Nodes(
        capacity,
        symbol_capacity,
        feature=np.empty(capacity, np.int32),
        threshold=np.zeros(capacity),
        left=np.empty(capacity, np.int32),
        right=np.empty(capacity, np.int32),
        missing_left=np.zeros(capacity, np.int8),
        weight=np.empty(capacity),
        value=np.zeros(capacity * max(problem.rules.n_classes, 1)),
        gain=np.zeros(capacity),
        priority=np.zeros(capacity),
        left_starts=np.zeros(capacity + 1, np.int32),
        left_codes=np.empty(n_codes, np.int32),
        right_starts=np.zeros(capacity + 1, np.int32),
        right_codes=np.empty(n_codes, np.int32),
    )


def _with_room(problem: Problem, work: Work, nodes: Nodes, n_nodes: int) -> Nodes:
    n_listed = int(max(nodes.left_starts[n_nodes], nodes.right_starts[n_nodes]))
    if n_nodes < nodes.capacity and n_listed <= nodes.symbol_capacity:
        return nodes
    capacities = max(nodes.capacity, 2 * n_nodes), max(nodes.symbol_capacity, 2 * n_listed)
    larger = _make_nodes(problem, work, *capacities)
    for old, new in zip(nodes, larger, strict=True):
        if isinstance(new, np.ndarray):
            new[: np.size(old)] = old
    return larger


def _as_tree(problem: Problem, nodes: Nodes, n_nodes: int) -> Tree:
    """Copies, so that the unused room can be freed."""

    def symbols(starts: Ints, codes: Ints) -> SymbolSets:
        return SymbolSets(starts[: n_nodes + 1].copy(), codes[: starts[n_nodes]].copy())

    return Tree(
        feature=nodes.feature[:n_nodes].copy(),
        threshold=nodes.threshold[:n_nodes].copy(),
        left=nodes.left[:n_nodes].copy(),
        right=nodes.right[:n_nodes].copy(),
        missing_left=nodes.missing_left[:n_nodes] != 0,
        left_symbols=symbols(nodes.left_starts, nodes.left_codes),
        right_symbols=symbols(nodes.right_starts, nodes.right_codes),
        weight=nodes.weight[:n_nodes].copy(),
        value=nodes.value.reshape(nodes.capacity, -1)[:n_nodes].copy(),
    )

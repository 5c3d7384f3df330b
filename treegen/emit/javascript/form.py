"""Choose the form in which V8 runs a model fastest."""

import numpy as np

from treegen.emit.procedural.groups import Group, grouped
from treegen.emit.procedural.paths import Paths
from treegen.emit.procedural.program import Program

LANES = 6
"""The trees that a row walks side by side in tables, so that their waits for memory overlap."""

# V8 does not optimise a function with more than about 60 KB of bytecode.
_MOST_NODES_OF_A_FUNCTION = 3_000
_NODES_OF_A_GROUP = 1_000
# Past this, tables are as fast, and much quicker to warm up.
_MOST_NODES_AS_STATEMENTS = 15_000
_DEEPEST_STATEMENTS = 500
_MOST_SYMBOLS_SEARCHED = 200  # a statement tries them one by one
_MOST_TOTALS_ADDED = 8  # by one tree. More do not stay in registers.

# In the time of one test that the processor foresees.
_SURPRISE_COST = 9
_STEP_COST = 2.2


def suits_statements(paths: Paths) -> bool:
    trees, n_listed = paths.trees, np.diff(paths.trees.left_symbols.starts)
    if (
        not paths.is_modest(_MOST_NODES_AS_STATEMENTS, _DEEPEST_STATEMENTS)
        or trees.sizes.max() > _MOST_NODES_OF_A_FUNCTION
        or n_listed.max() > _MOST_SYMBOLS_SEARCHED
    ):
        return False
    if len(trees) == 1 or paths.statement_sizes.sum() <= _NODES_OF_A_GROUP:
        return True
    # Tables have no branch to misjudge, but each step costs more. So even splits suit them.
    tests = paths.mean_tests + (paths.shares * n_listed).sum()
    steps = paths.full_steps(LANES).sum() * max(1, LANES / len(trees))
    is_quicker = tests + _SURPRISE_COST * paths.mean_surprises < _STEP_COST * steps
    return bool(is_quicker and trees.width <= _MOST_TOTALS_ADDED)


def groups_of(program: Program) -> list[Group]:
    """The trees of each function, or none if one function does."""
    if not program.has_statements:
        return []
    starts, total = [0], 0
    for position, size in enumerate(program.paths.statement_sizes.tolist()):
        if total >= _NODES_OF_A_GROUP:
            starts.append(position)
            total = 0
        total += size
    return grouped(program, starts) if len(starts) > 1 else []


def unboxed(program: Program, group: Group) -> list[str]:
    """The numbers that a group tests often. Unless told, V8 would unpack one at each test."""
    nodes = slice(*program.paths.trees.bounds[[group.first - 1, group.last]])
    counts = np.bincount(program.paths.trees.feature[nodes] + 1, program.paths.shares[nodes])[1:]
    often = (program.columns[at] for at in np.flatnonzero(counts >= 2).tolist())
    return [column.variable for column in often if not column.is_symbolic]

"""Choose the form in which V8 runs a model fastest."""

import numpy as np

from treegen.emit.javascript.tables import LANES
from treegen.emit.procedural.groups import Group, grouped
from treegen.emit.procedural.paths import full_steps, mean_surprises, mean_tests, shares
from treegen.emit.procedural.program import Program
from treegen.emit.procedural.statements import is_modest, statement_size
from treegen.ir import Model, Tree

# V8 does not optimise a function with more than about 60 KB of bytecode.
_MOST_NODES_OF_A_FUNCTION = 3_000
_NODES_OF_A_GROUP = 1_000
# Past this, tables are as fast, and much quicker to warm up.
_MOST_NODES_AS_STATEMENTS = 15_000
_DEEPEST_STATEMENTS = 500
_MOST_SYMBOLS_SEARCHED = 200  # a statement tries them one by one

# In the time of one test that the processor foresees.
_SURPRISE_COST = 9
_STEP_COST = 2.2


def suits_statements(model: Model) -> bool:
    """Tables have no branch to misjudge, but each step costs more, so even splits suit them."""
    trees = model.trees
    if not is_modest(model, _MOST_NODES_AS_STATEMENTS, _DEEPEST_STATEMENTS):
        return False
    if not all(map(_fits_a_function, trees)):
        return False
    if len(trees) < LANES or model.n_nodes <= _NODES_OF_A_GROUP:
        return True
    steps = sum(full_steps(tree, LANES) for tree in trees)
    return sum(map(_statements_cost, trees)) < _STEP_COST * steps


def groups_of(program: Program) -> list[Group]:
    """The trees of each function, or none if one function does."""
    if not program.has_statements:
        return []
    starts, size = [0], 0
    for position, tree in enumerate(program.model.trees):
        if size >= _NODES_OF_A_GROUP:
            starts.append(position)
            size = 0
        size += statement_size(tree)
    return grouped(program, starts) if len(starts) > 1 else []


def _fits_a_function(tree: Tree) -> bool:
    longest_list = np.diff(tree.left_symbols.starts).max()
    return tree.n_nodes <= _MOST_NODES_OF_A_FUNCTION and longest_list <= _MOST_SYMBOLS_SEARCHED


def _statements_cost(tree: Tree) -> float:
    symbols_tried = float(shares(tree) @ np.diff(tree.left_symbols.starts))
    return mean_tests(tree) + symbols_tried + _SURPRISE_COST * mean_surprises(tree)

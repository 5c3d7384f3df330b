"""Put the trees of a large model into functions of a few trees each, which makes them run faster.

CPython has a short instruction for loading a function's first 256 constants, and fuses it with
the instructions around it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treegen.emit.procedural.groups import Group, grouped
from treegen.emit.procedural.program import Program
from treegen.ir import LEAF, Tree

_SHORT_CONSTANTS = 254
# In the time that it takes to pass one argument.
_CALL_COST = 12
_SAVED_BY_A_TEST = 3


class Function(NamedTuple):
    name: str
    parameters: list[str]
    lines: list[str]
    assignment: str
    """What stands before a call of it."""


def functions_of(program: Program) -> list[Function]:
    """None if calling them would cost more than they save."""
    trees = program.model.trees
    if not program.has_statements or len(trees) == 1:
        return []
    groups = grouped(program, _starts(trees))
    saved = _SAVED_BY_A_TEST * (program.paths.mean_tests + len(trees))
    spent = sum(_CALL_COST + 3 * len(group.totals) + len(group.variables) for group in groups)
    if len(groups) == 1 or saved < spent:
        return []
    return [_function(program, group) for group in groups]


def _function(program: Program, group: Group) -> Function:
    tree, writer, totals = group.trees[0], program.writer(), list(group.totals.values())
    name = f"_trees_{group.first}_to_{group.last}" if group.trees[1:] else f"_tree_{group.first}"
    if len(group.trees) == 1 and tree.width == 1:
        lines = writer.returning(tree, writer.values(tree))
        return Function(name, group.variables, lines, f"{totals[0]} +=")
    results = ", ".join(totals)
    lines = [*group.lines(program)[1:], f"    return {results}"]
    return Function(name, totals + group.variables, lines, f"{results} =")


def _starts(trees: Sequence[Tree]) -> list[int]:
    starts = [0]
    constants: set[float] = set()
    for position, tree in enumerate(trees):
        own = {*tree.threshold.tolist(), *np.abs(tree.value[tree.feature == LEAF]).ravel().tolist()}
        if position and len(constants | own) > _SHORT_CONSTANTS:
            starts.append(position)
            constants = set()
        constants |= own
    return starts

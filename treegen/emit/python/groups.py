"""Put many small trees into functions of a few trees each, which makes them run faster.

CPython has a short instruction for loading a function's first 256 constants, and fuses it with
the instructions around it. Its quick comparison of floats likewise needs a short jump.
"""

import math
from collections.abc import Sequence

import numpy as np

from treegen.emit.procedural.groups import Group, grouped
from treegen.emit.procedural.program import Program
from treegen.emit.procedural.statements import Writer
from treegen.emit.python.syntax import Python
from treegen.ir import LEAF, Tree

_SHORT_CONSTANTS = 254
_FEWEST_NODES = 1_000  # below this, one function is quick enough and reads better
_CALL_COST = 10  # in instructions, besides one for each argument


class _ShortJumps(Python):
    max_nesting = 0  # so the smaller side of each split is the one that is jumped over


def groups_of(program: Program) -> list[tuple[Group, list[str]]]:
    """Each group with its lines, or none if calling them would cost about as much as they save."""
    trees = program.model.trees
    if not program.has_statements or len(trees) == 1 or program.model.n_nodes < _FEWEST_NODES:
        return []
    groups = grouped(program, _starts(trees))
    saved = sum(2 * math.log2(tree.n_leaves) + 1 for tree in trees)
    spent = sum(_CALL_COST + 3 * len(group.totals) + len(group.variables) for group in groups)
    if saved < 1.5 * spent:
        return []
    writer = Writer(_ShortJumps(), program.columns)
    return [(group, group.lines(program, writer)[1:]) for group in groups]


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

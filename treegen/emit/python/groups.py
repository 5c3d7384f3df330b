"""Put many small trees into functions of a few trees each, which makes them run faster.

CPython has a short instruction for loading a function's first 256 constants, and fuses it with
the instructions around it. Its quick comparison of floats likewise needs a short jump.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treegen.emit.procedural.program import Program
from treegen.emit.procedural.statements import Writer
from treegen.emit.python.syntax import Python
from treegen.ir import LEAF, Tree

_SHORT_CONSTANTS = 254
_FEWEST_NODES = 1_000  # below this, one function is quick enough and reads better
_CALL_COST = 10  # in instructions, besides one for each argument


class Group(NamedTuple):
    name: str
    totals: list[str]
    """The scores that it takes and gives back."""
    parameters: list[str]
    lines: list[str]


class _ShortJumps(Python):
    max_nesting = 0  # so the smaller side of each split is the one that is jumped over


def groups_of(program: Program) -> list[Group]:
    """The groups, or none if calling them would cost about as much as they save."""
    trees = program.model.trees
    if not program.has_statements or len(trees) == 1 or program.model.n_nodes < _FEWEST_NODES:
        return []
    spans = _spans(trees)
    inputs = [_inputs(program, trees[span]) for span in spans]
    saved = sum(2 * math.log2(tree.n_leaves) + 1 for tree in trees)
    spent = sum(_CALL_COST + 3 * len(totals) + len(columns) for totals, columns in inputs)
    if saved < 1.5 * spent:
        return []
    writer = Writer(_ShortJumps(), program.columns)
    return [
        Group(
            name=f"_trees_{span.start + 1}_to_{span.stop}",
            totals=totals,
            parameters=totals + columns,
            lines=writer.summing(trees[span], program.totals, span.start + 1)[1:],
        )
        for span, (totals, columns) in zip(spans, inputs, strict=True)
    ]


def _spans(trees: Sequence[Tree]) -> list[slice]:
    starts = [0]
    constants: set[float] = set()
    for position, tree in enumerate(trees):
        is_leaf = tree.feature == LEAF
        own = {*tree.threshold[~is_leaf].tolist(), *np.abs(tree.value[is_leaf]).ravel().tolist()}
        if position and len(constants | own) > _SHORT_CONSTANTS:
            starts.append(position)
            constants = set()
        constants |= own
    return list(map(slice, starts, [*starts[1:], len(trees)]))


def _inputs(program: Program, trees: Sequence[Tree]) -> tuple[list[str], list[str]]:
    """The variables of the scores that these trees feed, and of the columns that they test."""
    scores = {tree.output + offset for tree in trees for offset in range(tree.width)}
    tested = {index for tree in trees for index in tree.feature.tolist()} - {LEAF}
    return (
        [program.totals[score] for score in sorted(scores)],
        [program.columns[index].variable for index in sorted(tested)],
    )

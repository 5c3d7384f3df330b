"""Share a model's trees among several functions, for runtimes that run small functions faster."""

from collections.abc import Sequence
from typing import NamedTuple

from treegen.emit.procedural.program import Program
from treegen.ir import LEAF, Tree


class Group(NamedTuple):
    """Trees that follow one another."""

    trees: Sequence[Tree]
    first: int
    last: int
    """Both count from 1."""
    totals: dict[int, str]
    """The variable of each score that they feed."""
    variables: list[str]
    """Of the columns that they test."""

    def lines(self, program: Program) -> list[str]:
        return program.writer().summing(self.trees, program.totals, self.first)


def grouped(program: Program, starts: Sequence[int]) -> list[Group]:
    """The groups that begin at these positions in the model's trees."""
    groups = []
    for start, stop in zip(starts, [*starts[1:], len(program.model.trees)], strict=True):
        trees = program.model.trees[start:stop]
        scores = {tree.output + offset for tree in trees for offset in range(tree.width)}
        tested = {index for tree in trees for index in tree.feature.tolist()} - {LEAF}
        totals = {score: program.totals[score] for score in sorted(scores)}
        variables = [program.parameters[index] for index in sorted(tested)]
        groups.append(Group(trees, start + 1, stop, totals, variables))
    return groups

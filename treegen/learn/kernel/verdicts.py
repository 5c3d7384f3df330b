"""Add up what the trees of a forest say about the rows that were out of their bags."""

from typing import NamedTuple

from treegen.jit import record
from treegen.learn.kernel.primitives import Doubles, Indexes


@record
class Verdicts(NamedTuple):
    n_verdicts: int
    rows: Indexes
    nodes: Indexes
    """Each verdict is a row of the table and the node that answers for it."""
    value: Doubles
    labels: Doubles
    seats: Indexes
    """Where each row of the table has its sums in the three arrays below."""
    answers: Doubles
    squared_errors: Doubles
    n_judges: Doubles


def add_verdicts(verdicts: Verdicts, n_classes: int) -> None:
    value, answers, width = verdicts.value, verdicts.answers, n_classes or 1
    for position in range(verdicts.n_verdicts):
        row, first = verdicts.rows[position], verdicts.nodes[position] * width
        seat, label, squares = verdicts.seats[row], verdicts.labels[row], 0.0
        for offset in range(width):
            answer = value[first + offset]
            answers[seat * width + offset] += answer
            squares += answer * answer
        if n_classes:
            verdicts.squared_errors[seat] += squares - 2 * value[first + int(label)] + 1
        else:
            verdicts.squared_errors[seat] += (value[first] - label) * (value[first] - label)
        verdicts.n_judges[seat] += 1

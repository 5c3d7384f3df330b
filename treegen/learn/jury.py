"""Judge a forest's trees by the rows that were left out of their bags."""

import math
from dataclasses import dataclass

import numpy as np

from treegen.ir import Floats, Ints
from treegen.learn.bins import sample_rows
from treegen.learn.grown import Grown
from treegen.learn.kernel.verdicts import Verdicts, add_verdicts
from treegen.learn.problem import Problem

MAX_JUDGED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Hearing:
    """For each row that was judged, sums over the trees that judged it."""

    rows: Ints
    answers: Floats
    squared_errors: Floats
    n_judges: Floats


@dataclass(frozen=True, eq=False)
class Jury:
    """The rows that out-of-bag error is measured on."""

    problem: Problem
    rows: Ints
    seats: Ints
    """For each row of the table that is in `rows`, its position there."""

    @classmethod
    def of(cls, problem: Problem) -> "Jury":
        rows = sample_rows(problem.table.n_rows, MAX_JUDGED_ROWS).astype(np.int32)
        seats = np.zeros(problem.table.n_rows, np.int32)
        seats[rows] = np.arange(len(rows))
        return cls(problem, rows, seats)

    def hear(self, rows: Ints, nodes: Ints, value: Floats, least_judges: int = 1) -> Hearing:
        """Each of the `rows` is answered with the `value` of its one of the `nodes`."""
        engine, n_classes = self.problem.engine, self.problem.rules.n_classes
        n_seats, labels = len(self.rows), self.problem.table.labels
        answers, (squares, n_judges) = np.zeros((n_seats, n_classes or 1)), np.zeros((2, n_seats))
        sums = answers.ravel(), squares, n_judges
        verdicts = Verdicts(len(rows), rows, nodes, value.ravel(), labels, self.seats, *sums)
        engine.run(add_verdicts, verdicts, n_classes)
        (seats,) = (n_judges >= least_judges).nonzero()
        return Hearing(self.rows[seats], answers[seats], squares[seats], n_judges[seats])

    def describe_error(self, forest: Grown, is_vote: bool) -> str:
        value = forest.nodes.value
        if is_vote:
            value = np.eye(forest.nodes.width)[value.argmax(axis=1)]
        heard = self.hear(forest.held_rows, forest.held_leaves, value)
        if not len(heard.rows):
            return "no row was out of bag"
        mass = self.problem.mass(self.problem.counts, heard.rows)
        answers = heard.answers / heard.n_judges[:, None]
        return f"out-of-bag {describe_error(self.problem, heard.rows, mass, answers)}"


def misses(problem: Problem, rows: Ints, answers: Floats) -> Floats:
    """Each answer less the truth, where a class is a 1 among zeros. Overwrites `answers`."""
    labels = problem.table.labels[rows]
    if problem.rules.n_classes:
        answers[np.arange(len(rows)), labels.astype(np.intp)] -= 1
    else:
        answers[:, 0] -= labels
    return answers


def describe_error(problem: Problem, rows: Ints, mass: Floats, answers: Floats) -> str:
    labels = problem.table.labels[rows]
    if problem.rules.n_classes:
        return f"error {np.average(answers.argmax(axis=1) != labels, weights=mass):.2%}"
    error = math.sqrt(np.average((answers[:, 0] - labels) ** 2, weights=mass))
    return f"error {error * problem.label_unit:.4g} (RMSE)"

"""Helper columns, and the stages in which a query can compute them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto

_MARK = "\ud800"
"""Stands on each side of a reference to a step. No text of the user's may hold a lone surrogate."""


class Role(Enum):
    TABLE = auto()  # a query that depends on no row, which goes into the opening WITH
    LIST = auto()  # a constant list of texts
    CLEANING = auto()  # on the way from a raw cell to an input
    INPUT = auto()  # a cleaned input. All of them share one stage.
    TREE = auto()  # computed just before its first use, so that few are carried at once
    RESULT = auto()  # worth storing between the statements of a script


EARLY = (Role.LIST, Role.CLEANING)
"""The roles of the stages before the inputs, which still pass on the raw cells."""


@dataclass(frozen=True)
class Step:
    name: str
    sql: str
    role: Role
    is_text: bool
    uses: Counter[str]
    column: str
    """For an input, the name of the table's column."""
    sql_type: str
    """For an input that is neither text nor a double."""


Stages = list[list[Step]]


class Plan:
    def __init__(self, user_names: Iterable[str] = ()) -> None:
        taken = [name.lower() for name in user_names]
        self.prefix = "tg_"
        while any(name.startswith(self.prefix) for name in taken):
            self.prefix += "_"
        self.steps: dict[str, Step] = {}
        """Each comes after those that it uses."""
        self._by_sql: dict[tuple[str, Role], str] = {}
        self._counts: dict[str, int] = {}

    def new_name(self, stem: str) -> str:
        plain = self.prefix + (re.sub("[^a-z0-9]+", "_", stem.lower()).strip("_")[:40] or "input")
        name = plain
        while name in self._counts:
            self._counts[plain] += 1
            name = f"{plain}_{self._counts[plain]}"
        self._counts[name] = 1
        return name

    def add(
        self,
        stem: str,
        sql: str,
        role: Role = Role.RESULT,
        *,
        is_text: bool = False,
        column: str = "",
        sql_type: str = "",
    ) -> str:
        """A reference to a helper column that holds `sql`. Equal ones are computed once."""
        if role is not Role.INPUT and self.step_of(sql):
            return sql
        if (sql, role) not in self._by_sql:
            name = self._by_sql[sql, role] = self.new_name(stem)
            uses = Counter(references(sql))
            self.steps[name] = Step(name, sql, role, is_text, uses, column, sql_type)
        return reference(self._by_sql[sql, role])

    def step_of(self, sql: str) -> Step | None:
        """The step that `sql` refers to, if it does nothing else."""
        return self.steps.get(sql[1:-1]) if sql.startswith(_MARK) else None

    def needed_by(self, expressions: Iterable[str], stored: Collection[str] = ()) -> list[Step]:
        """The steps that these lead back to, in order. The search ends at a stored step."""
        names = {name for sql in expressions for name in references(sql)}
        for step in reversed(self.steps.values()):
            if step.name in names and step.name not in stored:
                names.update(step.uses)
        return [step for step in self.steps.values() if step.name in names]


def in_stages(steps: list[Step]) -> Stages:
    """Each stage uses only those before it."""
    level: dict[str, int] = {}

    def place(roles: Collection[Role], least: int) -> int:
        for step in steps:
            if step.role in roles:
                level[step.name] = max([least, *(level.get(name, -1) + 1 for name in step.uses)])
        return max(level.values(), default=-1) + 1

    n_stages = place((Role.TREE, Role.RESULT), place([Role.INPUT], place(EARLY, 0)))
    stages: Stages = [[] for _ in range(n_stages)]
    first_use: dict[str, int] = {}
    for step in reversed(steps):
        if step.role is not Role.TABLE:
            is_put_off = step.role is Role.TREE
            at = first_use.get(step.name, n_stages) - 1 if is_put_off else level[step.name]
            stages[at].append(step)
            first_use |= {name: min(first_use.get(name, at), at) for name in step.uses}
    return [stage[::-1] for stage in stages if stage]


def reference(name: str) -> str:
    return _MARK + name + _MARK


def references(sql: str) -> list[str]:
    return sql.split(_MARK)[1::2]


def resolved(sql: str, spelling: Callable[[str], str]) -> str:
    """`sql` with each reference replaced by the spelling of its step's name."""
    pieces = sql.split(_MARK)
    pieces[1::2] = map(spelling, pieces[1::2])
    return "".join(pieces)

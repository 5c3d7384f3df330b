"""Helper columns, and the stages in which a query can compute them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

QUOTED_NEWLINE = "\0"
"""Stands for a line break between quotes until the text is finished, so that none is indented."""

_SHORT, _WIDTH = 60, 90


@dataclass(frozen=True)
class Step:
    """A helper column. Its name is never quoted or qualified."""

    name: str
    sql: str
    is_text: bool
    uses: frozenset[str]
    stage: int
    column: str = ""
    """The quoted name of the table's column, if this is its finished reading."""


class Plan:
    def __init__(self, user_texts: Iterable[str] = ()) -> None:
        """No name of ours occurs in `user_texts`, so a search of the SQL finds only ours."""
        taken = "\n".join(user_texts).lower()
        self.prefix = "tg_"
        while self.prefix in taken:
            self.prefix += "_"
        self.pattern = re.compile(self.prefix + r"\w+")
        self.steps: dict[str, Step] = {}
        self.faults: list[str] = []
        """Conditions under which a row must stop the query, where no helper column sees to that."""
        self._trees: set[str] = set()
        self._counts: dict[str, int] = {}

    def new_name(self, stem: str) -> str:
        plain = self.prefix + (re.sub("[^a-z0-9]+", "_", stem.lower()).strip("_")[:40] or "input")
        name = plain
        while name in self._counts:
            self._counts[plain] += 1
            name = f"{plain}_{self._counts[plain]}"
        self._counts[name] = 1
        return name

    def add(self, stem: str, sql: str, *, is_text: bool = False, column: str = "") -> str:
        """The name of a helper column that holds `sql`."""
        if sql in self.steps:
            return sql
        uses = self._used_by(sql)
        stage = max((self.steps[used].stage + 1 for used in uses), default=0)
        name = self.new_name(stem)
        self.steps[name] = Step(name, sql, is_text, uses, stage, column)
        return name

    def add_tree(self, stem: str, sql: str) -> str:
        """As `add`, but computed just before its first use, so that few are carried at once."""
        name = self.add(stem, sql)
        self._trees.add(name)
        return name

    def stages_for(self, expressions: Iterable[str]) -> list[list[Step]]:
        """Just the steps that these expressions need. Each stage uses only those before it."""
        first_use = dict.fromkeys(set().union(*map(self._used_by, expressions)), math.inf)
        stages: dict[float, list[Step]] = {}
        for step in reversed(self.steps.values()):
            if step.name in first_use:
                is_put_off = step.name in self._trees and first_use[step.name] < math.inf
                stage = first_use[step.name] - 1 if is_put_off else step.stage
                stages.setdefault(stage, []).append(step)
                for used in step.uses:
                    first_use[used] = min(first_use.get(used, math.inf), stage)
        return [stages[stage][::-1] for stage in sorted(stages)]

    def substituted(self, sql: str, replacements: Mapping[str, str]) -> str:
        return self.pattern.sub(lambda found: replacements.get(found[0], found[0]), sql)

    def _used_by(self, sql: str) -> frozenset[str]:
        return frozenset(self.steps.keys() & self.pattern.findall(sql))


def indented(sql: str, levels: int = 1) -> str:
    """`sql` with all lines but the first moved right."""
    return sql.replace("\n", "\n" + "  " * levels)


def listed(items: Sequence[str]) -> str:
    """Items for between brackets, with commas, on lines of their own if they are many."""
    if sum(map(len, items)) + 2 * len(items) < _SHORT:
        return ", ".join(items)
    lines = [items[0]]
    for item in items[1:]:
        if len(lines[-1]) + len(item) > _WIDTH:
            lines.append(item)
        else:
            lines[-1] += f", {item}"
    return "\n  " + ",\n  ".join(lines) + "\n"


def case(arms: Sequence[tuple[str, str]], otherwise: str = "NULL", subject: str = "") -> str:
    """A CASE of (condition, result) pairs, on one line if that is short."""
    lines = []
    for condition, result in arms:
        is_long = len(condition.rpartition("\n")[2] + result.partition("\n")[0]) > _WIDTH - 20
        when = "WHEN " + re.sub(r"\n(?=AND |OR )", "\n  ", condition)
        lines += [when, indented(f"  THEN {result}")] if is_long else [f"{when} THEN {result}"]
    lines += [f"ELSE {otherwise}"] * (otherwise != "NULL")
    opening = f"CASE {subject}".strip()
    if len(short := " ".join([opening, *lines, "END"])) < _WIDTH and "\n" not in short:
        return short
    return indented("\n".join([opening, *lines])) + "\nEND"

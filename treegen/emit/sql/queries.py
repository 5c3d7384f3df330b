"""Arrange helper columns and outputs as a query or as one expression.

There is one layout: a stage cleans the inputs, and each later stage adds helper columns. Engines
differ only in how they keep those columns out of the result, which `Dialect.hiding` says.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from treegen.emit.sql.dialects import Dialect, Except, Lateral, PackedRow
from treegen.emit.sql.formatting import bracketed, indented, listed, names_pattern
from treegen.emit.sql.limits import Load, check
from treegen.emit.sql.plan import EARLY, Plan, Role, Stages, Step, in_stages, references, resolved
from treegen.emit.templates import render
from treegen.errors import LimitError

ALIAS = "t"
"""What a query calls the table, and each stage that carries the table's columns."""

_INPUTS = "inputs"
_STEMS = {
    Role.INPUT: _INPUTS,
    Role.CLEANING: "cleaning",
    Role.LIST: "lists",
    Role.TREE: "trees",
    Role.RESULT: "scores",
}
"""A stage of several roles takes the first of these names."""
_MOST_INLINED_CHARACTERS = 2_000_000
_MOST_ARGUMENTS = 100
_CLASH = "-- Fails as ambiguous if the table already has such a column."

Ctes = list[tuple[str, str, bool]]
"""Each has a name, a query, and whether the engine must be kept from copying it into its uses."""


def outputs_share_work(dialect: Dialect, keep: Sequence[str]) -> bool:
    """Otherwise the engine cannot hide a helper column, and each output is a subquery."""
    return dialect.hiding is not None or bool(keep)


@dataclass(frozen=True)
class Queries:
    plan: Plan
    dialect: Dialect
    stored: Mapping[str, str] = field(default_factory=dict)
    """The steps that the table already holds, each with the SQL that reads it."""
    repeats_cleaning: bool = False
    """Whether the engine may clean a cell again in each test, which is quicker for one tree."""
    into: str = ""
    """The table to fill, in a dialect that has SELECT INTO."""
    is_stored: bool = True
    """Whether the result becomes a view or a table, which cannot have two columns of one name."""

    def select(self, table: str, keep: Sequence[str], outputs: Mapping[str, str]) -> str:
        """A query for the `keep` columns of `table`, or else all, and for the outputs by name."""
        dialect, source = self.dialect, f"{table} AS {ALIAS}"
        if not outputs_share_work(dialect, keep):
            return self._with_subqueries(table, outputs)
        steps, bodies = self._steps(list(outputs.values()))
        stages, spelled = self._stages(steps, bodies), self._spellings(steps)
        columns = [f"{sql} AS {name}" for name, sql in zip(outputs, bodies, strict=True)]
        kept = [dialect.column(ALIAS, column) for column in keep]
        row = _Row(self, keep, list(outputs))
        if isinstance(dialect.hiding, Lateral) or not (stages or row.renames_old_outputs):
            joins = self._laterals(stages, spelled, False)
            columns = [resolved(sql, spelled.__getitem__) for sql in columns]
            return self._query((kept or [f"{ALIAS}.*"]) + columns, [source, *joins], into=self.into)
        if not stages:
            source = f"{bracketed(self._query(row.beside(Role.INPUT, True), [source]))} AS {ALIAS}"
        return self._chain(stages, spelled, columns, source, row, _tables(steps))

    def expression(self, sql: str) -> str:
        """`sql` with the helper columns that it needs, as one expression."""
        dialect = self.dialect
        steps, (body,) = self._steps([sql])
        stages, spelled = self._stages(steps, [body]), self._spellings(steps)
        if all(step.name in self.stored for step in steps):
            return bracketed(resolved(body, self.stored.__getitem__))
        if not dialect.has_correlated_subqueries:
            return bracketed(self._nested(stages, body) or self._inlined(stages, body))
        if isinstance(dialect.hiding, Lateral):
            joins = self._laterals(stages, spelled, True)
            return bracketed(self._query([resolved(body, spelled.__getitem__)], joins))
        # DuckDB 1.5 would fail to find these tables in a WITH outside the subquery.
        return bracketed(self._chain(stages, spelled, [body], None, None, _tables(steps)))

    def variables(
        self, outputs: Mapping[str, str]
    ) -> tuple[list[tuple[Step, str, str]], list[str]]:
        """For a procedural function: each step with its name and SQL, and the outputs' SQL."""
        steps = self.plan.needed_by(outputs.values())
        # A variable would hide an output of the same name.
        spelled = {a: a if b in outputs else b for a, b in self._spellings(steps).items()}
        spelling = spelled.__getitem__
        declared = [(step, spelling(step.name), resolved(step.sql, spelling)) for step in steps]
        return declared, [resolved(sql, spelling) for sql in outputs.values()]

    def _clash(self, outputs: Sequence[str]) -> tuple[str, str]:
        """A row of NULLs named as the outputs, and a NULL that reads them all without its alias."""
        names = list({name.lower(): name for name in outputs}.values())
        nulls = listed([f"NULL AS {name}" for name in names])
        while len(names) > _MOST_ARGUMENTS:
            names = [*names[_MOST_ARGUMENTS:], f"COALESCE({listed(names[:_MOST_ARGUMENTS])})"]
        select = "SELECT" + (nulls if nulls[0] == "\n" else f" {nulls}")
        null = names[0] if len(names) == 1 else f"COALESCE({listed(names)})"
        return f"({select}) AS {self.plan.prefix}new", null

    def _with_subqueries(self, table: str, outputs: Mapping[str, str]) -> str:
        """An output that builds on an earlier one reads it from a query inside.

        These engines would leave an output's name with an old column, so that is made an error.
        """
        tables: Ctes = []
        nulls, null = self._clash(list(outputs))
        checked = f"{table} AS {ALIAS}\n{_CLASH}\nJOIN {nulls} ON {null} IS NULL"
        source = checked if self.is_stored else f"{table} AS {ALIAS}"
        queries, columns, given = self, [f"{ALIAS}.*"], dict[str, str]()
        for name, sql in outputs.items():
            needed = self.plan.needed_by([sql], queries.stored) if given else []
            if any(step.name in given for step in needed):
                inner = self._query(columns, [source if tables else checked])
                tables.append((f"{self.plan.prefix}outputs{len(tables)}", inner, True))
                queries = replace(queries, stored={**queries.stored, **given})
                source, columns, given = f"{tables[-1][0]} AS {ALIAS}", [f"{ALIAS}.*"], {}
            columns.append(f"{queries.expression(sql)} AS {name}")
            if (step := self.plan.step_of(sql)) and step.name not in queries.stored:
                given[step.name] = f"{ALIAS}.{name}"
        if self.is_stored:
            return self._query(columns, [source], tables)
        guard = f"{_CLASH}\n(SELECT {null} FROM {table} AS {ALIAS}, {nulls} LIMIT 0)"
        order = self.dialect.row_order
        if order and not tables:
            order += indented(f",\n{guard}")
        elif not tables:  # an ORDER BY of its own would make the engine sort
            last = columns[-1].removesuffix(f" AS {name}")
            columns[-1] = f"COALESCE({last},\n{guard}) AS {name}"
        return self._query(columns, [source], tables, fence=order)

    def with_leaf_table(
        self, table: str, position: str, columns: Mapping[str, Sequence[str]]
    ) -> str:
        """A lone tree's outputs, where they cannot share a helper column: a join to its leaves."""
        leaves, key = f"{self.plan.prefix}leaves", f"{self.plan.prefix}leaf"
        names, sources = list(columns), [f"{table} AS {ALIAS}"]
        selected = list(names)  # unqualified, so that a column of the same name is an error
        if len({name.lower() for name in names}) < len(names):  # which only a result may have
            names = [f"{self.plan.prefix}output{number}" for number in range(len(names))]
            selected = [f"{leaves}.{a} AS {b}" for a, b in zip(names, columns, strict=True)]
        rows = enumerate(zip(*columns.values(), strict=True), 1)
        values = ",\n".join(f"  ({number}, {', '.join(row)})" for number, row in rows)
        tables = [(f"{leaves} ({', '.join([key, *names])})", f"VALUES\n{values}", False)]
        sources.append(f"LEFT JOIN {leaves} ON {leaves}.{key} = {self.expression(position)}")
        order = "" if self.is_stored else self.dialect.row_order
        return self._query([f"{ALIAS}.*", *selected], sources, tables, fence=order)

    def _steps(self, outputs: list[str]) -> tuple[list[Step], list[str]]:
        """What the outputs need. One that is a step which nothing else uses is written out."""
        steps = [
            replace(step, sql=self.stored[step.name], role=Role.INPUT, uses=Counter())
            if step.name in self.stored
            else step
            for step in self.plan.needed_by(outputs, self.stored)
        ]
        n_uses = Counter(name for sql in outputs for name in references(sql))
        n_uses.update(name for step in steps for name in step.uses)
        lone = {s.name: s.sql for s in steps if n_uses[s.name] == 1 and s.role is not Role.INPUT}
        names = [step.name if (step := self.plan.step_of(sql)) else "" for sql in outputs]
        bodies = [lone.get(name, sql) for name, sql in zip(names, outputs, strict=True)]
        written_out = lone.keys() & names
        return [step for step in steps if step.name not in written_out], bodies

    def _stages(self, steps: list[Step], outputs: Sequence[str]) -> Stages:
        dialect, limits, stages = self.dialect, self.dialect.limits, in_stages(steps)
        widths = [len(a) + len(b) for a, b in zip(stages, _carried(stages, outputs), strict=True)]
        check(dialect, len(stages), limits.stages, "stages")
        check(dialect, max([len(outputs), *widths]), limits.columns, "columns")
        if limits.expression_items:
            load, texts = Load(self.plan, dialect), [*(step.sql for step in steps), *outputs]
            n_items = max(load.n_items(sql, self.stored) for sql in texts)
            what = "names and constants in one expression"
            check(dialect, n_items, limits.expression_items, what)
        return stages

    def _spellings(self, steps: Sequence[Step]) -> dict[str, str]:
        """A cleaned input takes the name of its column, if it can."""
        dialect, spelled = self.dialect, {step.name: step.name for step in steps}
        for step in steps:
            # Such an engine carries the table's own columns beside ours, under their own names.
            name = f"clean {step.column}" if isinstance(dialect.hiding, Except) else step.column
            is_legal = dialect.legal_name(name) == name and len(name) <= dialect.longest_name
            if step.column and is_legal:
                spelled[step.name] = dialect.identifier(name)
        return spelled

    def _laterals(self, stages: Stages, spelled: dict[str, str], stands_alone: bool) -> list[str]:
        """A join for each stage. This also qualifies the names of inputs in `spelled`."""
        joins: list[str] = []
        for stage, name in zip(stages, _names(stages, self.plan.prefix), strict=True):
            assert isinstance(self.dialect.hiding, Lateral)
            is_inputs = stage[0].role is Role.INPUT
            alias = _INPUTS if is_inputs else name
            items = [
                (spelled[step.name], resolved(step.sql, spelled.__getitem__), step.is_text)
                for step in stage
            ]
            join = self.dialect.lateral(items, alias, stage[0].role in (Role.TREE, Role.RESULT))
            is_first = stands_alone and not joins
            joins.append(join if is_first else f"{self.dialect.hiding.keyword} {join}")
            if is_inputs:
                spelled |= {step.name: f"{alias}.{spelled[step.name]}" for step in stage}
        return joins

    def _chain(
        self,
        stages: Stages,
        spelled: Mapping[str, str],
        columns: Sequence[str],
        source: str | None,
        row: "_Row | None",
        tables: Ctes,
    ) -> str:
        """A CTE for each stage. Without a `source`, the cells come from the query around it."""
        dialect, prefix, ctes = self.dialect, self.plan.prefix, list(tables)
        sources, at_hand = [source] if source else [], list[str]()
        named = zip(stages, _names(stages, prefix), _carried(stages, columns), strict=True)
        for stage, name, carried in named:
            role = stage[0].role
            added = [
                f"{resolved(step.sql, spelled.__getitem__)} AS {spelled[step.name]}"
                for step in stage
            ]
            if role in (Role.TREE, Role.RESULT):
                added = dialect.stage_columns(added, len(stages))
            needed = [spelled[name] for name in carried]
            is_whole = row is not None and role in EARLY
            beside = row.beside(role, not at_hand) if row else []
            if is_whole:
                # The star is last, since some engines take the first of two columns of one name.
                selected = [*beside, *added, f"{ALIAS}.*"]
            elif row and row.is_carried_as_it_is:
                selected = [row.all_but(sorted(set(at_hand) - set(needed))), *added]
            else:
                selected = [*beside, *([_in_a_row(needed)] if needed else []), *added]
            at_hand = [spelled[step.name] for step in stage] + (at_hand if is_whole else needed)

            is_constant = all(step.role is Role.LIST for step in stage)
            is_fenced = not is_constant and not (self.repeats_cleaning and role is Role.INPUT)
            query = self._query(selected, sources, fence=dialect.fence * is_fenced)
            if source is None and not dialect.correlates_ctes:
                sources = [f"{bracketed(query)} AS {name}"]
            else:
                ctes.append((name, query, is_fenced))
                sources = [f"{name} AS {ALIAS}" if source else name]
        first = row.restored(at_hand) if row else []
        columns = [resolved(sql, spelled.__getitem__) for sql in columns]
        return self._query(first + columns, sources, ctes)

    def _query(
        self,
        columns: Sequence[str],
        sources: Sequence[str],
        ctes: Sequence[tuple[str, str, bool]] = (),
        fence: str = "",
        into: str = "",
    ) -> str:
        how = self.dialect.materialized
        return render(
            "sql/query.sql.jinja",
            ctes=[(name, how * is_fenced, indented(query)) for name, query, is_fenced in ctes],
            columns=[indented(column) for column in columns],
            sources=sources,
            into=into,
            fence=fence,
        ).rstrip("\n")

    def _nested(self, stages: Stages, sql: str) -> str | None:
        """Each stage binds its names around the next, where the dialect has lambdas."""
        spelled: dict[str, str] = {}
        ends = []
        for number, stage in enumerate(stages, 1):
            items = {step.name: resolved(step.sql, spelled.__getitem__) for step in stage}
            if stage[0].role is Role.LIST and self.dialect.is_vectorized:
                spelled |= items  # or it would work out a cell's error outside the lambda, always
                continue
            if (bound := self.dialect.let(items, f"{self.plan.prefix}stage{number}")) is None:
                return None
            opening, closing, readings = bound
            spelled |= dict(zip(items, readings, strict=True))
            ends.append((opening, closing))
        body = resolved(sql, spelled.__getitem__)
        for opening, closing in reversed(ends):
            body = opening + indented(body) + closing
        return body

    def _inlined(self, stages: Stages, sql: str) -> str:
        written: dict[str, str] = {}
        steps = [step for stage in stages for step in stage]
        n_terms = sum(step.sql.count("\n+ ") for step in steps)

        def expanded(text: str) -> str:
            size = sum(len(written[name]) for name in references(text))
            if size > _MOST_INLINED_CHARACTERS or n_terms > self.dialect.limits.terms:
                raise LimitError(
                    f"In the {self.dialect.name} dialect an expression cannot name its parts, and "
                    "this model is too large to repeat them."
                )
            return resolved(text, written.__getitem__)

        for step in steps:
            written[step.name] = "(" + re.sub(r"\n *", " ", expanded(step.sql)) + ")"
        return expanded(sql)


class _Row:
    """The table's own columns, on their way through a chain of stages."""

    def __init__(self, queries: Queries, keep: Sequence[str], outputs: Sequence[str]) -> None:
        dialect, prefix = queries.dialect, queries.plan.prefix
        hiding = None if keep else dialect.hiding
        self.renames_old_outputs = isinstance(hiding, PackedRow) and hiding.renames_old_outputs
        self._except = hiding.keyword if isinstance(hiding, Except) else None
        self.is_carried_as_it_is = self._except is not None
        self._entering, self._carried, self._leaving = list[str](), list[str](), list[str]()
        if isinstance(hiding, PackedRow):
            forms = (hiding.pack, hiding.carry, hiding.unpack)
            self._entering, self._carried, self._leaving = (
                [form.format(row=f"{prefix}row", outputs=names_pattern(outputs))] for form in forms
            )
        for number, column in enumerate(keep, 1):  # renamed, since an input may take the name
            name = f"{prefix}kept{number}"
            self._entering.append(f"{dialect.column(ALIAS, column)} AS {name}")
            self._carried.append(name)
            self._leaving.append(f"{name} AS {dialect.identifier(column)}")

    def beside(self, role: Role, is_first: bool) -> list[str]:
        """What a stage selects for the table's sake."""
        if is_first:
            return self._entering
        return [] if role in EARLY else self._carried

    def restored(self, at_hand: Sequence[str]) -> list[str]:
        return [self.all_but(at_hand)] if self._except else self._leaving

    def all_but(self, helpers: Sequence[str]) -> str:
        return f"{ALIAS}.* {self._except} ({listed(helpers)})" if helpers else f"{ALIAS}.*"


def _names(stages: Stages, prefix: str) -> list[str]:
    """Each stage is named for what it computes, with a number if several compute that."""
    stems = [next(_STEMS[r] for r in _STEMS if any(s.role is r for s in stage)) for stage in stages]
    return [
        prefix + stem + str(stems[: at + 1].count(stem)) * (stems.count(stem) > 1)
        for at, stem in enumerate(stems)
    ]


def _tables(steps: Sequence[Step]) -> Ctes:
    return [(step.name, step.sql, False) for step in steps if step.role is Role.TABLE]


def _in_a_row(names: Sequence[str]) -> str:
    return listed(names).strip().replace("\n  ", "\n")


def _carried(stages: Stages, columns: Sequence[str]) -> list[list[str]]:
    """For each stage, the earlier helper columns that are still needed after it."""
    last_use = {name: n for n, stage in enumerate(stages) for step in stage for name in step.uses}
    for column in columns:
        last_use |= dict.fromkeys(references(column), len(stages))
    carried: list[list[str]] = [[]]
    for number, stage in enumerate(stages[:-1], 1):
        earlier = carried[-1] + [step.name for step in stage]
        carried.append([name for name in earlier if last_use[name] > number])
    return carried[: len(stages)]

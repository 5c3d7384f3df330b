"""The steps that every form of SQL shares, from raw cells to a file with its header."""

import logging
from collections.abc import Sequence

import numpy as np

from treegen.emit.header import header_lines
from treegen.emit.job import Job
from treegen.emit.sql.cases import Cases
from treegen.emit.sql.cells import Cell
from treegen.emit.sql.dialects import Dialect
from treegen.emit.sql.formatting import QUOTED_NEWLINE
from treegen.emit.sql.inputs import read_inputs
from treegen.emit.sql.limits import check, n_bytes
from treegen.emit.sql.names import Names
from treegen.emit.sql.outputs import Outputs
from treegen.emit.sql.plan import Plan, Role
from treegen.emit.sql.queries import ALIAS, Queries, outputs_share_work
from treegen.emit.sql.sums import Sums
from treegen.emit.templates import render
from treegen.ir.rules import leaf_rules
from treegen.passes.leaves import node_classes

_MOST_QUICK_SUBQUERIES = 20
_MOST_LEAVES_WORTH_COMPILING = 100
_MOST_REPEATED_CLEANING = 10_000
_LONGEST_CHEAP_CLEANING = 100


class Writer:
    """One job in one dialect."""

    def __init__(self, job: Job, dialect: Dialect) -> None:
        self.job, self.dialect, self.names = job, dialect, Names(job, dialect)
        self.model, self.table = self.names.model, self.names.quoted(self.names.table)
        self.plan = self.new_plan()

    def new_plan(self) -> Plan:
        names = self.names
        return Plan([*names.columns.values(), *names.table, *names.keep, *names.outputs])

    def cells(self, qualifier: str) -> list[str]:
        columns = (self.names.columns[name] for name in self.model.features)
        return [self.dialect.column(qualifier, column) for column in columns]

    def outputs(
        self,
        columns: list[str] | None = None,
        is_typed: bool = False,
        is_split: bool = False,
        share_work: bool = True,
    ) -> dict[str, str]:
        """The SQL of each output, by quoted name. `columns` are the raw cells, if not a query's."""
        dialect = self.dialect
        if columns is None:
            columns, share_work = self.cells(ALIAS), outputs_share_work(dialect, self.names.keep)
        cases = self._cases(columns, is_typed, is_split)
        sums = Sums(dialect, self.plan, self.model.divisor, is_split)
        expressions = Outputs(self.job.options, self.names, cases, sums, share_work).expressions()
        return dict(zip(map(dialect.identifier, self.names.outputs), expressions, strict=True))

    def queries(self) -> Queries:
        """A row meets few of one tree's tests, so cleaning in each beats cleaning every input."""
        roles = (Role.CLEANING, Role.INPUT)
        cleaning = [step for step in self.plan.steps.values() if step.role in roles]
        longest = max((len(step.sql) for step in cleaning), default=0)
        is_light = longest <= _LONGEST_CHEAP_CLEANING
        is_light |= longest * self.model.n_leaves <= _MOST_REPEATED_CLEANING
        is_flat = all(step.role is Role.INPUT for step in cleaning)
        is_repeated = self.model.is_single_tree and is_flat and is_light
        is_stored = self.job.options.form not in (None, "select")
        return Queries(self.plan, self.dialect, repeats_cleaning=is_repeated, is_stored=is_stored)

    def query(self, table: str) -> str:
        dialect, keep = self.dialect, self.names.keep
        if outputs_share_work(dialect, keep):
            outputs = self.outputs()
            return self.queries().select(table, keep, outputs)
        if (query := self._joined_to_leaves(table)) is None:
            outputs = self.outputs()
            query = self.queries().select(table, keep, outputs)
            if len(outputs) > _MOST_QUICK_SUBQUERIES:
                logging.getLogger("treegen").warning(
                    "Each of the %d outputs is a subquery of its own in the %s dialect, which is "
                    "slow. Pass --keep COLUMNS, or --dialect duckdb or postgres for those engines.",
                    *(len(outputs), dialect.name),
                )
        return query

    def expressions(self, outputs: dict[str, str]) -> dict[str, str]:
        queries = self.queries()
        return {name: queries.expression(sql) for name, sql in outputs.items()}

    def file(
        self, template: str, *notes: str, is_one_statement: bool = True, **finished: object
    ) -> str:
        job, dialect = self.job, self.dialect
        note = f"Dialect: {dialect.name}" + ("" if dialect.is_run else " (not run on its engine)")
        if dialect.name == "ansi" and self.model.n_leaves > _MOST_LEAVES_WORTH_COMPILING:
            notes += ("On PostgreSQL, run this first: SET LOCAL jit = off",)
        header = header_lines(job.original, self.model.inputs, job.options, [note, *notes])
        comments = [dialect.comment(line) for line in header]
        text = render(f"sql/{template}.sql.jinja", header=comments, **finished)
        if is_one_statement:
            check(dialect, n_bytes(text), dialect.limits.bytes, "bytes of SQL")
        return text.replace(QUOTED_NEWLINE, "\n")

    def _cases(self, columns: Sequence[str], is_typed: bool, is_split: bool) -> Cases:
        model, dialect = self.model, self.dialect
        cells = [
            Cell(column, feature, dialect, self.plan, self.names.columns[feature.name], is_typed)
            for column, feature in zip(columns, model.inputs, strict=True)
        ]
        most_leaves = dialect.limits.script_leaves if is_split else None
        return Cases(model, read_inputs(model, cells), dialect, self.plan, most_leaves)

    def _joined_to_leaves(self, table: str) -> str | None:
        """A lone tree with several outputs, where each would otherwise repeat the tree."""
        model, options, dialect = self.model, self.job.options, self.dialect
        is_simple = model.is_plain_tree and model.n_leaves > 1 and not (options.shap or options.top)
        if not is_simple or len(self.names.outputs) == 1:
            return None
        (tree,) = model.trees
        position, leaves = self._cases(self.cells(ALIAS), False, False).position(tree)
        numbers = [
            [dialect.double(column[0]), *map(dialect.leaf, column[1:])]
            for column in np.transpose(tree.value[leaves]).tolist()
        ]
        columns = [numbers[self.names.proba_of or 0]]
        if model.classes and self.names.proba_of is None:
            labels = [dialect.label(model.classes[at]) for at in node_classes(model)[leaves]]
            columns = [labels, *numbers * options.proba]
        if options.reasons:
            rules = leaf_rules(model)
            columns.append([dialect.string(rules.get(leaf, "")) for leaf in leaves])
        named = dict(zip(map(dialect.identifier, self.names.outputs), columns, strict=True))
        return self.queries().with_leaf_table(table, position, named)

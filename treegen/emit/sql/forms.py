"""The kinds of SQL that `--form` chooses between."""

import logging
import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from treegen.emit.header import header_lines
from treegen.emit.job import Job
from treegen.emit.sql import datetimes, numbers, scripts
from treegen.emit.sql.cases import Cases
from treegen.emit.sql.cells import Cell
from treegen.emit.sql.dialects import DIALECTS, Dialect, dialect_named
from treegen.emit.sql.dialects.traits import Function
from treegen.emit.sql.formatting import QUOTED_NEWLINE, indented, listed
from treegen.emit.sql.inputs import read_inputs
from treegen.emit.sql.limits import check, n_bytes
from treegen.emit.sql.names import Names
from treegen.emit.sql.outputs import Outputs
from treegen.emit.sql.plan import Plan, Role
from treegen.emit.sql.queries import ALIAS, Queries, outputs_share_work
from treegen.emit.sql.sums import Sums
from treegen.emit.templates import render
from treegen.errors import LimitError, OptionError
from treegen.ir import Feature, Kind
from treegen.ir.cells import is_finite_number
from treegen.ir.rules import leaf_rules
from treegen.passes.leaves import node_classes

_JINJA = re.compile(r"\{(?=[{%#])|\r")
_MOST_QUICK_SUBQUERIES = 20
_MOST_FULLY_OVERLOADED = 3
_MOST_LEAVES_WORTH_COMPILING = 100
_MOST_REPEATED_CLEANING = 10_000
_LONGEST_CHEAP_CLEANING = 100


def _has_own_text(feature: Feature) -> bool:
    """Whether a cast could give its text another value, as to 01/02/2024, 1.500 or -999."""
    if feature.kind is Kind.NUMBER:
        return feature.number_format.decimal == "," or any(map(is_finite_number, feature.missing))
    return feature.kind.is_temporal


class Forms:
    """One job in one dialect. Each form is the method of its name."""

    def __init__(self, job: Job, dialect: Dialect) -> None:
        self.job, self.dialect, self.names = job, dialect, Names(job, dialect)
        self.model, self.table = self.names.model, self.names.quoted(self.names.table)
        self.plan = self._new_plan()

    def select(self) -> str:
        query = self._query(self.table)
        return self._file("select", query=query, settings=self.dialect.settings(query))

    def view(self) -> str:
        dialect, name, query = self.dialect, self.names.created(), self._query(self.table)
        check(dialect, len(query), dialect.limits.view_characters, "characters in a view")
        settings, function = dialect.settings(query), ""
        if settings and dialect.function and dialect.function.has_variables:
            function, query, settings = *self._view_on_function(name), []
        notes = [f"Whoever reads the view must first run: {setting}" for setting in settings]
        if len(name) > (n_parts := dialect.limits.view_name_parts):
            notes.append(f"Run this in the database {name[0]!a}.")
        return self._file(
            "view",
            *notes,
            function=function,
            create=dialect.create_view,
            name=self.names.quoted(name[-n_parts:]),
            query=query,
            settings=settings,
        )

    def script(self) -> str:
        outputs = self._outputs(is_split=True)
        statements = scripts.statements(self._queries(), self.names, outputs)
        for statement in statements:
            check(self.dialect, n_bytes(statement), self.dialect.limits.bytes, "bytes in one part")
        notes = ["Run these statements in order, and stop at the first error."]
        return self._file("script", *notes, statements=statements, is_one_statement=False)

    def dbt(self) -> str:
        """A model too large for a view is a table. Past that, hooks compute its first parts."""
        dialect, calls = self.dialect, dict[str, str]()

        def jinja(call: str) -> str:
            """A stand-in that escaping leaves alone, and that no text of the user's can hold."""
            return calls.setdefault(call, f"\udc00{len(calls)}\udc00")

        def escaped(sql: str) -> str:
            sql = _JINJA.sub(lambda found: f"{{{{ {found[0]!a} }}}}", sql)
            for call, stand_in in calls.items():
                sql = sql.replace(stand_in, f"{{{{ {call} }}}}")
            return sql

        def work(number: int) -> str:
            name = f"this.identifier ~ '__treegen_{number}'"
            return jinja(f"this.incorporate(path={{'identifier': {name}}})")

        source = jinja(self.names.dbt_table) if self.names.dbt_table else self.table
        before: list[str] = []
        after: list[str] = []
        try:
            query = self._query(source)
            text = self._file("select", query=query)
            is_table = len(text) > (dialect.limits.view_characters or len(text))
            before += dialect.settings(query)
        except LimitError:
            self.plan, is_table = self._new_plan(), True
            outputs, spelling = self._outputs(is_split=True), dialect.tables
            arguments = (self._queries(), source, work, self.names.keep, outputs)
            parts = scripts.in_parts(*arguments)
            earlier = scripts.in_parts(*arguments, spelling.selects_into).queries[:-1]
            for number, part in enumerate(earlier, 1):
                check(dialect, n_bytes(part), dialect.limits.bytes, "bytes in one part")
                opening = f"CREATE TABLE {work(number)}{spelling.options} AS\n"
                after.append(f"DROP TABLE IF EXISTS {work(number)}")
                before += [*dialect.settings(part), after[-1]]
                before.append(part if spelling.selects_into else opening + part)
            after += [f"ALTER TABLE {jinja('this')} DROP COLUMN {x}" for x in parts.helpers]
            text = self._file("select", query=parts.queries[-1])
        hooks = [
            (kind, f"tg_{kind}_{number}", escaped(sql))
            for kind, each in (("pre_hook", before), ("post_hook", after))
            for number, sql in enumerate(each, 1)
        ]
        settings = ["materialized='table'"] * is_table
        for kind in dict.fromkeys(kind for kind, _, _ in hooks):
            settings.append(f"{kind}=[{', '.join(name for k, name, _ in hooks if k == kind)}]")
        blocks = [
            f"{{% set {name} %}}{{% raw %}}{sql}{{% endraw %}}{{% endset %}}\n"
            for _, name, sql in hooks
        ]
        config = [f"{{{{ config({', '.join(settings)}) }}}}\n"] if settings else []
        return "".join([escaped(text), *blocks, *config]).replace(QUOTED_NEWLINE, "\n")

    def expression(self) -> str:
        """Several outputs make a select list."""
        columns = self._cells(self.dialect.identifier(self.names.table[-1]))
        outputs = self._expressions(self._outputs(columns, share_work=False))
        named = [f"{sql} AS {name}" for name, sql in outputs.items()]
        text = ",\n".join(named if len(outputs) > 1 else outputs.values())
        advice = [f"Run this first: {setting}" for setting in self.dialect.settings(text)]
        return self._file("select", *advice, query=text)

    def function(self) -> str:
        dialect, model = self.dialect, self.model
        if (function := dialect.function) is None:
            able = " or ".join(name for name in DIALECTS if dialect_named(name).function)
            raise OptionError(f"--form function needs --dialect {able}, not {dialect.name}.")
        check(dialect, len(model.inputs), function.max_arguments, "arguments of a function")
        arguments = [self.plan.new_name(f"in {name}") for name in model.features]
        outputs = self._outputs(arguments, function.is_typed, share_work=function.has_variables)
        types = [self._argument_type(feature, function) for feature in model.inputs]
        typed = list(zip(arguments, types, strict=True))
        definitions = [self._function(self.names.created(), typed, outputs)]
        if function.has_overloads:
            # Of several, the engine prefers the one that takes a quoted literal as text.
            doubtful = [at for at, feature in enumerate(model.inputs) if _has_own_text(feature)]
            count = len(doubtful)
            sizes = range(1, count + 1) if count <= _MOST_FULLY_OVERLOADED else (1, count)
            choices = [each for size in sizes for each in combinations(doubtful, size)]
            definitions += [self._overload(typed, positions) for positions in choices]
        return self._file("select", query="\n\n".join(definitions))

    def _overload(self, arguments: Sequence[tuple[str, str]], positions: Sequence[int]) -> str:
        """A function that reads these arguments from text, and passes them on."""
        dialect, name = self.dialect, self.names.created()
        self.plan, taken, passed = self._new_plan(), [], dict[str, str]()
        for at, (feature, (_, kind)) in enumerate(zip(self.model.inputs, arguments, strict=True)):
            argument = value = self.plan.new_name(f"in {feature.name}")
            if at in positions:
                cell = Cell(argument, feature, dialect, self.plan, "")
                is_number = feature.kind is Kind.NUMBER
                value = numbers.number(cell, False) if is_number else datetimes.cleaned(cell)
                value = f"CAST({cell.cleaned(value) if is_number else value} AS {kind})"
            taken.append((argument, dialect.text_type if at in positions else kind))
            passed[argument] = value
        call = f"{self.names.quoted(name)}({listed(list(passed.values()))})"
        outputs = dict.fromkeys(map(dialect.identifier, self.names.outputs), call)
        note = "-- The same for text, which the engine would otherwise read by its own rules."
        return f"{note}\n{self._function(name, taken, outputs, is_one_call=True)}"

    def _view_on_function(self, view: Sequence[str]) -> tuple[str, str]:
        """A view can hold no setting, but the planner leaves the inside of a function alone."""
        self.plan, name = self._new_plan(), self.names.beside(view, "_model")
        row = self.plan.new_name("row")
        outputs = self._outputs(self._cells(row))
        kept = [self.dialect.column(ALIAS, column) for column in self.names.keep] or [f"{ALIAS}.*"]
        call = f"{self.names.quoted(name)}({ALIAS}.*)"
        query = f"SELECT {', '.join(kept)}, scored.*\nFROM {self.table} AS {ALIAS}\n"
        query += f"CROSS JOIN LATERAL {call} AS scored ({', '.join(outputs)})"
        return self._function(name, [(row, "record")], outputs), query

    def _function(
        self,
        name: Sequence[str],
        arguments: list[tuple[str, str]],
        outputs: dict[str, str],
        is_one_call: bool = False,
    ) -> str:
        dialect, function, variables = self.dialect, self.dialect.function, []
        assert function is not None
        if function.has_variables:
            steps, bodies = self._queries().variables(outputs)
            types = {True: dialect.text_type, False: dialect.double_type}
            for step, spelled, sql in steps:
                kind = step.sql_type or types[step.is_text] + "[]" * (step.role is Role.LIST)
                variables.append((spelled, kind, indented(sql)))
            keys = list(outputs)
        else:
            quoted = dialect.string if function.returns_json else dialect.identifier
            keys = list(map(quoted, self.names.outputs))
            bodies = list(self._expressions(outputs).values())
        tag = f"${self.plan.prefix}body$"
        while any(tag in sql for sql in [*bodies, *("".join(each) for each in variables)]):
            tag = f"{tag[:-1]}_$"
        return render(
            f"sql/{function.template}.sql.jinja",
            name=self.names.quoted(name),
            arguments=arguments,
            variables=variables,
            outputs=list(zip(keys, self._output_types(), map(indented, bodies), strict=True)),
            tag=tag,
            is_one_call=is_one_call,
        ).rstrip("\n")

    def _new_plan(self) -> Plan:
        names = self.names
        return Plan([*names.columns.values(), *names.table, *names.keep, *names.outputs])

    def _cells(self, qualifier: str) -> list[str]:
        columns = (self.names.columns[name] for name in self.model.features)
        return [self.dialect.column(qualifier, column) for column in columns]

    def _cases(self, columns: Sequence[str], is_typed: bool, is_split: bool) -> Cases:
        model, dialect = self.model, self.dialect
        cells = [
            Cell(column, feature, dialect, self.plan, self.names.columns[feature.name], is_typed)
            for column, feature in zip(columns, model.inputs, strict=True)
        ]
        most_leaves = dialect.limits.script_leaves if is_split else None
        return Cases(model, read_inputs(model, cells), dialect, self.plan, most_leaves)

    def _outputs(
        self,
        columns: list[str] | None = None,
        is_typed: bool = False,
        is_split: bool = False,
        share_work: bool = True,
    ) -> dict[str, str]:
        """The SQL of each output, by quoted name. `columns` are the raw cells, if not a query's."""
        dialect = self.dialect
        if columns is None:
            columns, share_work = self._cells(ALIAS), outputs_share_work(dialect, self.names.keep)
        cases = self._cases(columns, is_typed, is_split)
        sums = Sums(dialect, self.plan, self.model.divisor, is_split)
        expressions = Outputs(self.job.options, self.names, cases, sums, share_work).expressions()
        return dict(zip(map(dialect.identifier, self.names.outputs), expressions, strict=True))

    def _queries(self) -> Queries:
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

    def _query(self, table: str) -> str:
        dialect, keep = self.dialect, self.names.keep
        if outputs_share_work(dialect, keep):
            outputs = self._outputs()
            return self._queries().select(table, keep, outputs)
        if (query := self._joined_to_leaves(table)) is None:
            outputs = self._outputs()
            query = self._queries().select(table, keep, outputs)
            if len(outputs) > _MOST_QUICK_SUBQUERIES:
                logging.getLogger("treegen").warning(
                    "Each of the %d outputs is a subquery of its own in the %s dialect, which is "
                    "slow. Pass --keep COLUMNS, or --dialect duckdb or postgres for those engines.",
                    *(len(outputs), dialect.name),
                )
        return query

    def _joined_to_leaves(self, table: str) -> str | None:
        """A lone tree with several outputs, where each would otherwise repeat the tree."""
        model, options, dialect = self.model, self.job.options, self.dialect
        is_simple = model.is_plain_tree and model.n_leaves > 1 and not (options.shap or options.top)
        if not is_simple or len(self.names.outputs) == 1:
            return None
        (tree,) = model.trees
        position, leaves = self._cases(self._cells(ALIAS), False, False).position(tree)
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
        return self._queries().with_leaf_table(table, position, named)

    def _expressions(self, outputs: dict[str, str]) -> dict[str, str]:
        queries = self._queries()
        return {name: queries.expression(sql) for name, sql in outputs.items()}

    def _argument_type(self, feature: Feature, function: Function) -> str:
        if feature.kind is Kind.NUMBER or (feature.is_categorical and feature.match.is_numeric):
            return self.dialect.double_type
        if not function.has_overloads:
            return self.dialect.text_type
        if feature.kind.is_temporal:
            return "timestamp" if feature.kind is Kind.DATETIME else feature.kind
        return "boolean" if feature.categories[0] is False else self.dialect.text_type

    def _output_types(self) -> list[str]:
        model, names = self.model, self.names
        double, text = self.dialect.double_type, self.dialect.text_type
        types = [double] * names.first_rank + [text] * (self.job.options.top or 0)
        if model.classes and names.proba_of is None:
            by_label = {str: text, int: "bigint", bool: "boolean"}
            types[0] = by_label.get(type(model.classes[0]), double)
        if self.job.options.reasons and model.is_single_tree:
            types[names.first_reason] = text
        return types

    def _file(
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

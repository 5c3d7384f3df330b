"""Turn any form of SQL into one query on the temporary table, and read its results."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from treegen.databases import QueryError
from treegen.emit.sql.formatting import QUOTED_NEWLINE
from treegen.emit.sql.names import Names
from treegen.verifier.compare import RankedResults
from treegen.verifier.runners import CodeError, Results, Trial
from treegen.verifier.runners.sql.engines import ROW, Engine

_COMMENTS = r"(?:\s|--[^\n]*+|/\*.*?\*/)*+"
_NAME = r"""(?:"[^"]*"|`[^`]*`|[\w.$])+"""
_FLAGS = re.IGNORECASE | re.DOTALL
# Only the settings that treegen writes are applied. Any other might outlast the connection.
_SETTING = re.compile(rf"{_COMMENTS}(SET\s+(?:LOCAL\s+)?(?:jit|max_query_size)\b[^;]*);", _FLAGS)
# An expression or an ansi query has no place for a setting but its opening comment.
_ADVICE = re.compile(r"^-- (?:Run|On (\w+), run) this first: (.*)", re.MULTILINE)
_CREATE = rf"{_COMMENTS}CREATE\s+(?:OR\s+REPLACE\s+)?"
_VIEW = re.compile(rf"{_CREATE}VIEW\s+{_NAME}\s+AS\b(.*)", _FLAGS)
_FUNCTION = re.compile(rf"{_CREATE}(?:FUNCTION|MACRO)\s+{_NAME}\s*(\(.*)", _FLAGS)
_QUERY = re.compile(rf"{_COMMENTS}(?:SELECT\b|WITH\b|\()", _FLAGS)
_PART = re.compile(rf"{_CREATE}TABLE\s+({_NAME})[^\n]*? AS\n(.*)", _FLAGS)
_PUBLISHING = re.compile(rf"{_CREATE}TABLE IF NOT EXISTS", _FLAGS)
# A semicolon ends a statement only outside quotes and comments.
_STATEMENT = r"""((?:--[^\n]*+|'(?:{escape}[^'])*+'|"[^"]*+"|`[^`]*+`|[^;])*+);\r?\n"""
_FUNCTION_AND_MORE = re.compile(
    rf"{_CREATE}FUNCTION\s+({_NAME})\s*(\(.*?(\$\w*\$).*?\3);(.*)", _FLAGS
)


class Statements:
    def __init__(self, trial: Trial, names: Names, engine: Engine) -> None:
        self.job, self.names, self.engine = trial.job, names, engine
        self.form = trial.job.options.form or "select"
        self.table = engine.stand_in(names.table[-1])
        self.hooks: list[str] = []
        self.settings: list[str] = []
        code = self._without_jinja(trial.code) if self.form == "dbt" else trial.code
        if (advice := _ADVICE.search(code)) and advice[1] in (None, engine.name):
            self.settings += _SETTING.findall(f"{advice[2]};")
        while setting := _SETTING.match(code):
            self.settings.append(setting[1])
            code = code[setting.end() :]
        code = re.sub(r";(?:\s|--[^\n']*+)*+\Z", "", code)
        self.code = code.replace(f"FROM {self._quoted(names.table)} ", f"FROM {self.table} ")
        self._stored: dict[str, str] = {}
        """The work tables of a script, each with the name that the engine keeps it under."""

    def results(self) -> Results:
        """What the code gives for the rows now in the temporary table."""
        try:
            for setting in self.settings:
                self.engine.execute(setting)
            columns, rows = self.engine.query(self._query())
            while self._stored:
                self.engine.discard(self._stored.popitem()[1])
        except QueryError as error:
            raise CodeError(f"{self.engine.name}: {error}") from None
        if ROW in columns:
            rows.sort(key=lambda row: row[columns.index(ROW)])
        outputs = self.names.outputs
        if self.form == "function":
            return self._results([_unpacked(row[-1], outputs) for row in rows])
        if self.form == "expression" and len(columns) == len(outputs) + 1:
            return self._results([row[1:] for row in rows])
        if absent := [output for output in outputs if output not in columns]:
            raise CodeError(f"Its result has no column {absent[0]!r}.")
        positions = [columns.index(output) for output in outputs]
        return self._results([[row[position] for position in positions] for row in rows])

    def _quoted(self, parts: Sequence[str]) -> str:
        return self.names.quoted(parts).replace(QUOTED_NEWLINE, "\n")

    def _query(self) -> str:
        if self.form == "script":
            escape = r"\\.|" if self.engine.dialect.has_backslash_escapes else ""
            self._run_parts(re.findall(_STATEMENT.format(escape=escape), f"{self.code};\n", re.S))
            if not self._stored:
                raise CodeError("It is not a script that fills a table.")
            return f"SELECT * FROM {self.engine.stand_in([*self._stored.values()][-1])}"
        if self.form == "expression":
            alias = self._quoted(self.names.table[-1:])
            return f"SELECT {ROW},\n{self.code}\nFROM {self.table} AS {alias}"
        if self.form == "function":
            columns = [self.names.columns[name] for name in self.names.model.features]
            first = _FUNCTION_AND_MORE.match(self.code)  # overloads follow, which only call it
            definition = first[2] if first else self._inside(_FUNCTION, self.code)
            return self.engine.calling(definition, columns, len(self.names.outputs))
        query = self.code
        if self.form == "view":
            if found := _FUNCTION_AND_MORE.match(query):
                query = found[4].replace(f"{found[1]}(", f"{self.engine.define(found[2])}(")
            query = self._inside(_VIEW, query)
        self._run_parts(self.hooks)
        query = self._on_stored(query)
        if not _QUERY.match(query):
            raise CodeError("It is not a query. If it was compiled with --form, pass that too.")
        return query

    def _run_parts(self, statements: Sequence[str]) -> None:
        """Fill temporary tables in place of the work tables. What follows them would publish."""
        for statement in statements:
            if _PUBLISHING.match(statement):
                return
            if setting := _SETTING.match(f"{statement};"):
                self.engine.execute(setting[1])
            elif part := _PART.match(statement):
                if not _QUERY.match(part[2]):
                    raise CodeError("One of its parts is not a query.")
                name = f"treegen_part_{len(self._stored) + 1}"
                self.engine.store(name, self._on_stored(part[2]))
                self._stored[part[1]] = name

    def _on_stored(self, query: str) -> str:
        for table, name in self._stored.items():
            query = re.sub(rf"{re.escape(table)}(?!\w)", self.engine.stand_in(name), query)
        return query

    def _inside(self, pattern: re.Pattern[str], code: str) -> str:
        if found := pattern.match(code):
            return found[1]
        raise CodeError(f"It does not create a {self.form}.")

    def _without_jinja(self, code: str) -> str:
        def config(pre_hook: str | Sequence[str] = (), **_: object) -> str:
            hooks = [pre_hook] if isinstance(pre_hook, str) else pre_hook
            self.hooks += [environment.from_string(hook).render(names) for hook in hooks]
            return ""

        environment = SandboxedEnvironment(undefined=jinja2.StrictUndefined)
        this = {"identifier": "model", "incorporate": lambda path: path["identifier"]}
        names = {"ref": lambda *_: self.table, "source": lambda *_: self.table, "this": this}
        try:
            return environment.from_string(code).render(names, config=config)
        except jinja2.TemplateError as error:
            raise CodeError(f"Its Jinja does not render: {error}") from None

    def _results(self, rows: Sequence[Sequence[Any]]) -> Results:
        names, options = self.names, self.job.options
        rows = [[float(x) if isinstance(x, Decimal) else x for x in row] for row in rows]
        first, first_shap, first_rank = names.first_reason, names.first_shap, names.first_rank

        def by_column(columns: Sequence[str], amounts: Sequence[Any]) -> dict[str, Any]:
            return dict(zip(columns, amounts, strict=False))

        reasons: list[Any] | None = None
        if options.reasons and names.model.is_single_tree:
            reasons = [row[first] for row in rows]
        elif options.reasons:
            used = names.model.features
            reasons = [(row[first], by_column(used, row[first + 1 :])) for row in rows]
        shap = [
            (row[first_rank - 1], by_column(names.shap_features, row[first_shap:]))
            for row in (rows if options.shap else ())
        ]
        return RankedResults(
            [row[0] for row in rows],
            [row[1:first] for row in rows] if options.proba else None,
            reasons,
            shap=shap or None,
            ranks=[row[first_rank:] for row in rows],
        )


def _unpacked(value: Any, outputs: Sequence[str]) -> Sequence[Any]:
    """A function's several outputs come as a record, a struct or a JSON object."""
    if len(outputs) == 1:
        return [value]
    try:
        fields = json.loads(value) if isinstance(value, str) else value
        return [fields[output] for output in outputs]
    except (KeyError, TypeError, ValueError):
        raise CodeError(f"It does not return {', '.join(outputs)}.") from None

"""Turn any form of SQL into one query on the temporary table, and read its results."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from treegen.databases import QueryError
from treegen.emit.sql.names import Names
from treegen.emit.sql.plan import QUOTED_NEWLINE
from treegen.verifier.runners import CodeError, Results, Trial
from treegen.verifier.runners.sql.engines import ROW, Engine

_COMMENTS = r"(?:\s|--[^\n]*+|/\*.*?\*/)*+"
_NAME = r"""(?:"[^"]*"|`[^`]*`|[\w.$])+"""
_FLAGS = re.IGNORECASE | re.DOTALL
# Only the settings that treegen writes are applied. Any other might outlast the connection.
_SETTING = re.compile(rf"{_COMMENTS}(SET\s+(?:LOCAL\s+)?(?:jit|max_query_size)\b[^;]*);", _FLAGS)
# An expression has no place for a setting but its opening comment.
_ADVICE = re.compile(r"^-- Run this first: (.*)", re.MULTILINE)
_CREATE = rf"{_COMMENTS}CREATE\s+(?:OR\s+REPLACE\s+)?"
_VIEW = re.compile(rf"{_CREATE}VIEW\s+{_NAME}\s+AS\b(.*)", _FLAGS)
_FUNCTION = re.compile(rf"{_CREATE}(?:FUNCTION|MACRO)\s+{_NAME}\s*(\(.*)", _FLAGS)
_QUERY = re.compile(rf"{_COMMENTS}(?:SELECT\b|WITH\b|\()", _FLAGS)


class Statements:
    def __init__(self, trial: Trial, names: Names, engine: Engine) -> None:
        self.job, self.names, self.engine = trial.job, names, engine
        self.form = trial.job.options.form or "select"
        self.table = self._quoted(names.table[-1:])
        self.settings: list[str] = []
        code = self._without_jinja(trial.code) if self.form == "dbt" else trial.code
        if advice := _ADVICE.search(code):
            self.settings += _SETTING.findall(f"{advice[1]};")
        while setting := _SETTING.match(code):
            self.settings.append(setting[1])
            code = code[setting.end() :]
        code = re.sub(r";(?:\s|--[^\n']*+)*+\Z", "", code)
        self.code = code.replace(f"FROM {self._quoted(names.table)}", f"FROM {self.table}")

    def results(self) -> Results:
        """What the code gives for the rows now in the temporary table."""
        try:
            for setting in self.settings:
                self.engine.execute(setting)
            columns, rows = self.engine.query(self._query())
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
        if self.form == "expression":
            return f"SELECT {ROW},\n{self.code}\nFROM {self.table}"
        if self.form == "function":
            columns = [self.names.columns[name] for name in self.job.model.features]
            return self.engine.calling(self._inside(_FUNCTION), columns, len(self.names.outputs))
        query = self._inside(_VIEW) if self.form == "view" else self.code
        if not _QUERY.match(query):
            raise CodeError("It is not a query. If it was compiled with --form, pass that too.")
        return query

    def _inside(self, pattern: re.Pattern[str]) -> str:
        if found := pattern.match(self.code):
            return found[1]
        raise CodeError(f"It does not create a {self.form}.")

    def _without_jinja(self, code: str) -> str:
        def config(pre_hook: str = "", **_: object) -> str:
            self.settings += _SETTING.findall(f"{pre_hook};")
            return ""

        try:
            template = SandboxedEnvironment(undefined=jinja2.StrictUndefined).from_string(code)
            table = {"ref": lambda *_: self.table, "source": lambda *_: self.table}
            return template.render(config=config, **table)
        except jinja2.TemplateError as error:
            raise CodeError(f"Its Jinja does not render: {error}") from None

    def _results(self, rows: Sequence[Sequence[Any]]) -> Results:
        model, options = self.job.model, self.job.options
        rows = [[float(x) if isinstance(x, Decimal) else x for x in row] for row in rows]
        first = 1 + len(model.classes) * options.proba
        reasons: list[Any] | None = None
        if options.reasons and model.is_single_tree:
            reasons = [row[first] for row in rows]
        elif options.reasons:
            names = self.names.explained
            reasons = [
                (row[first], dict(zip(names, row[first + 1 :], strict=True))) for row in rows
            ]
        probabilities = [row[1:first] for row in rows] if options.proba else None
        return Results([row[0] for row in rows], probabilities, reasons)


def _unpacked(value: Any, outputs: Sequence[str]) -> Sequence[Any]:
    """A function's several outputs come as a record, a struct or a JSON object."""
    if len(outputs) == 1:
        return [value]
    try:
        fields = json.loads(value) if isinstance(value, str) else value
        return [fields[output] for output in outputs]
    except (KeyError, TypeError, ValueError):
        raise CodeError(f"It does not return {', '.join(outputs)}.") from None

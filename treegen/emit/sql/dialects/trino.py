"""Trino 434 or later, and Athena's engine version 3. https://trino.io/docs/current/language.html"""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from treegen.emit.sql.dialects.base import Item
from treegen.emit.sql.dialects.casting import JvmDialect
from treegen.emit.sql.dialects.traits import (
    BY_RENAMING,
    Calendar,
    Lateral,
    Limits,
    LocalTime,
    Loops,
    Tables,
    as_json,
)
from treegen.emit.sql.formatting import bracketed, indented, listed
from treegen.emit.sql.plan import Plan
from treegen.ir import Kind

_MOST_ARGUMENTS = 100


class TrinoLoops(Loops):
    least_leaves = 1_000

    def constants(self, numbers: Sequence[float], kind: str) -> str:
        return f"CAST(JSON_PARSE('{as_json(numbers)}') AS ARRAY({kind}))"

    def item(self, array: str, position: str) -> str:
        return f"{array}[{position} + 1]"

    def flag(self, flags: Sequence[int], position: str) -> str:
        packed = "".join("01"[flag] for flag in flags)
        return f"SUBSTR(TO_UTF8('{packed}'), {position} + 1, 1) = X'31'"

    def repeat(self, count: str) -> str:
        return f"repeat(0, {count})"

    def fold(self, array: str, start: str, parameters: str, body: str) -> str:
        return indented(f"reduce({array},\n{start},\n({parameters}) -> {body},\ntg_x -> tg_x)")


class TrinoCalendar(Calendar):
    fields: ClassVar[Mapping[str, str]] = {**Calendar.fields, "B": "%M", "M": "%i"}
    skips_spaces = False

    def parsed(self, text: str, date_format: str, kind: Kind) -> str:
        parsed = f"date_parse({text}, '{date_format}')"
        return self.cast(parsed, kind) if kind is Kind.DATE else parsed

    def local(self, text: str) -> str:
        return super().local(f"REPLACE({text}, 'T', ' ')")

    def in_utc(self, text: str) -> str:
        # A cast would round the fraction, and takes no T.
        plain = f"regexp_replace(regexp_replace({text}, '[.][0-9]*'), '^(.{{10}})T', '$1 ')"
        moment = f"CAST({plain} AS TIMESTAMP WITH TIME ZONE) AT TIME ZONE 'UTC'"
        return self.cast(moment, Kind.DATETIME)


class Trino(JvmDialect):
    name = "trino"
    nan_texts = ("NaN",)
    trims_other_spaces = True
    calendar = TrinoCalendar()
    local_time = LocalTime(
        "typeof({0}) LIKE 'timestamp%zone' AND NOT regexp_like({text}, '(UTC|[+]00:00)$')",
        "convert it with AT TIME ZONE 'UTC', or cast it to TIMESTAMP",
    )
    hiding = Lateral("CROSS JOIN")
    has_correlated_subqueries = False  # but for the simplest
    has_arrays = True
    loops = TrinoLoops()
    # Each expression becomes one Java method, which holds 64 KB.
    limits = Limits(
        terms_per_sum=50,
        bytes=1_000_000,
        expression_items=4_000,
        script_bytes=700_000,
        script_leaves=600,
    )
    tables = Tables(
        BY_RENAMING,
        without="SELECT * FROM TABLE(exclude_columns(TABLE({table}), DESCRIPTOR({columns})))",
    )

    def folded(self, name: str) -> str:
        return name.lower()

    def array(self, items: Sequence[str]) -> str:
        starts = range(0, len(items), _MOST_ARGUMENTS)
        parts = [f"ARRAY[{listed(items[at : at + _MOST_ARGUMENTS])}]" for at in starts]
        return parts[0] if len(parts) == 1 else f"flatten({self.array(parts)})"

    def look_up(self, literals: Sequence[str], position: str) -> str:
        return f"({self.array(literals)})[{position}]"

    def look_up_number(self, values: Sequence[float], position: str) -> str:
        return f"{self.loops.constants(values, 'DOUBLE')}[{position}]"

    def is_unlisted(self, text: str, listed: str) -> str:
        return f"NOT contains({listed}, {text})"

    def is_typed(self, cell: str) -> str:
        return f"typeof({cell}) NOT LIKE '%char%'"

    def typed_number(self, cell: str) -> str:
        return f"TRY_CAST({cell} AS DOUBLE)"

    def casts_to_a_number(self, cell: str) -> str:
        return f"NOT is_nan({self.typed_number(cell)})"

    def digits_arms(self, cell: str, text: str) -> list[tuple[str, str]]:
        # As text, a double has an exponent.
        is_double, number = f"typeof({cell}) IN ('double', 'real')", self.typed_number(cell)
        whole = self.as_text(f"TRY_CAST({cell} AS DECIMAL(38, 0))")
        is_whole = f"{self.is_typed(cell)} AND {number} % 1 = 0"
        return [(is_whole, whole), (is_double, f"IF({cell} IS NULL, NULL, format('%s', {cell}))")]

    def without_nan(self, number: str) -> str:
        return f"IF(is_nan({number}), NULL, {number})"

    def fail(self, message: str, cell: str, plan: Plan | None) -> str:
        return f"CAST({self.concat(self.string(message), self.as_text(cell))} AS INTEGER)"

    def lateral(self, items: Sequence[Item], alias: str, is_heavy: bool) -> str:
        if not is_heavy:
            return "LATERAL " + super().lateral(items, alias, is_heavy)
        # The optimiser would merge a chain of lateral sums into one expression again.
        arrays = bracketed(",\n".join(f"ARRAY[{sql}]" for _, sql, _ in items))
        return f"UNNEST{arrays} AS {alias} ({', '.join(name for name, _, _ in items)})"

    def let(self, items: Mapping[str, str], alias: str) -> tuple[str, str, list[str]] | None:
        # Planning takes twice as long for each lambda inside another, so a stage shares one.
        row = "ROW" + bracketed(",\n".join(items.values()))
        fields = [f"{alias}[{number}]" for number in range(1, len(items) + 1)]
        return indented(f"transform(\nARRAY[{row}],\n{alias} -> "), "\n)[1]", fields


DIALECT = Trino()

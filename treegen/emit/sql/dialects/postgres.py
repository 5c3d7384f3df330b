"""PostgreSQL 12 or later. https://www.postgresql.org/docs/current/limits.html"""

import string
from collections.abc import Mapping, Sequence
from typing import ClassVar

from treegen.emit.sql.dialects.casting import CastingDialect
from treegen.emit.sql.dialects.traits import (
    BY_DROPPING,
    Calendar,
    Function,
    Limits,
    LocalTime,
    PackedRow,
    Tables,
)
from treegen.emit.sql.formatting import listed
from treegen.emit.sql.plan import Plan
from treegen.ir import Kind, Label

_MOST_TESTS_WORTH_COMPILING = 100

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class PostgresCalendar(Calendar):
    fields: ClassVar[Mapping[str, str]] = {
        "Y": "YYYY",
        "m": "MM",
        "b": "Mon",
        "B": "Month",
        "d": "DD",
        "H": "HH24",
        "I": "HH12",
        "M": "MI",
        "S": "SS",
        "p": "AM",
    }

    def own_type_arms(self, cell: str, kind: Kind) -> list[tuple[str, str]]:
        is_own = f"pg_typeof({cell}) IN ('date', 'timestamp')"
        if kind is Kind.DATE:
            return [(is_own, f"{cell}::date")]
        return [
            (is_own, f"date_trunc('second', {cell}::timestamp)"),
            (
                f"pg_typeof({cell}) = 'timestamptz'::regtype",
                f"date_trunc('second', {_in_utc(cell)})",
            ),
        ]

    def parsed(self, text: str, date_format: str, kind: Kind) -> str:
        if kind is Kind.DATE:
            return f"to_date({text}, '{date_format}')"
        # The session's own zone may skip an hour.
        return f"to_timestamp({text} || ' +0', '{date_format} TZH') AT TIME ZONE 'UTC'"

    def in_utc(self, text: str) -> str:
        return _in_utc(f"regexp_replace({text}, '[.][0-9]+', '')")  # a cast would round


def _in_utc(moment: str) -> str:
    return f"{moment}::timestamptz AT TIME ZONE 'UTC'"


def unless_json(text: str, cell: str) -> str:
    """`text`, but PostgreSQL refuses the query if the cell is JSON, whose text keeps its quotes.

    The type json has no `=` for NULLIF, and `||` gives jsonb no text. Other types fold to NULL.
    """
    return f"COALESCE({text}, /* not JSON */ NULLIF({cell}, NULL) || NULL)"


class Postgres(CastingDialect):
    name = "postgres"
    ignores_case = False
    longest_name = 63
    cuts_long_names = True

    double_type = "float8"
    text_type = "text"
    compares_booleans_to_words = True
    regex_test = "{0} ~ {1}"
    regex_group = "substring({0} FROM {1})"
    calendar = PostgresCalendar()
    # A domain has a type of its own, so this goes by the text.
    local_time = LocalTime("{typed} AND {text} ~ ' .*[-+](?!00$)'")

    # A bare `t` would mean a column, if the table has one of that name.
    hiding = PackedRow("t.*::record AS {row}", "{row}", "({row}).*")
    fence = "LIMIT ALL"  # OFFSET 0 would also rule out a parallel plan
    has_arrays = True
    function = Function("postgres_function", 100, has_variables=True, has_overloads=True)
    limits = Limits(terms_per_sum=1_000, terms=2_000, columns=1_600, script_leaves=20_000)
    tables = Tables(("BEGIN", *BY_DROPPING, "COMMIT"), row='ROW(t.*)::text COLLATE "C"')

    def folded(self, name: str) -> str:
        return name.translate(_ASCII_LOWER)

    def plain_string(self, text: str) -> str:
        # With an E, a backslash means the same whatever standard_conforming_strings is.
        quoted = super().plain_string(text)
        return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted

    def number(self, value: float) -> str:
        return repr(value)  # a NUMERIC, which converts exactly

    def double(self, value: float) -> str:
        return f"({value!r})::float8" if repr(value)[0] == "-" else f"{value!r}::float8"

    def label(self, value: Label) -> str:
        return self.double(value) if isinstance(value, float) else super().label(value)

    def array(self, items: Sequence[str]) -> str:
        return f"(ARRAY[{listed(items)}])"

    def look_up_number(self, values: Sequence[float], position: str) -> str:
        return f"('{{{','.join(map(repr, values))}}}'::float8[])[{position}]"

    def is_unlisted(self, text: str, listed: str) -> str:
        return f"{text} <> ALL({listed})"

    def is_typed(self, cell: str) -> str:
        return f"pg_typeof({cell}) NOT IN ('text', 'varchar', 'bpchar')"

    def is_number_or_boolean(self, cell: str) -> str:
        # The literal takes the column's type, and only text keeps its space. The planner works
        # this out once, while `pg_typeof` costs as much for each row as a small tree does.
        return f"COALESCE(' 0', {cell})::text <> ' 0'"

    def as_text(self, cell: str) -> str:
        return f"{cell}::text"

    def as_exact_text(self, cell: str) -> str:
        return f'{unless_json(self.as_text(cell), cell)} COLLATE "C"'

    def has_rare_character(self, text: str, plan: Plan) -> str:
        return f"{text} ~ '[^ !#-~]'"  # A double quote counts too, since a JSON string has them.

    def as_double(self, cell: str) -> str:
        return f"{cell}::float8"

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, 'NaN')"

    def fail(self, message: str, cell: str, plan: Plan | None) -> str:
        return f"({self.string(message)} || {cell}::text)::int"

    def settings(self, query: str, is_script: bool = False) -> list[str]:
        # The planner counts every arm of a CASE, so it spends seconds on compiling them all.
        return ["SET LOCAL jit = off"] if query.count("WHEN ") > _MOST_TESTS_WORTH_COMPILING else []


DIALECT = Postgres()

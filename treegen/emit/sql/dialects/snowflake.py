"""Snowflake, from its manual alone. https://docs.snowflake.com/en/user-guide/query-size-limits"""

from collections.abc import Mapping
from typing import ClassVar

from treegen.emit.sql.dialects.casting import CastingDialect
from treegen.emit.sql.dialects.traits import Calendar, Except, Limits, LocalTime, Tables
from treegen.emit.sql.plan import Plan
from treegen.ir import Kind


class SnowflakeCalendar(Calendar):
    datetime_type = "TIMESTAMP_NTZ"
    fields: ClassVar[Mapping[str, str]] = {
        "Y": "YYYY",
        "m": "MM",
        "d": "DD",
        "H": "HH24",
        "M": "MI",
        "S": "SS",
    }

    def literal(self, text: str, kind: Kind) -> str:
        return f"{text}::{self.type_of(kind)}"

    def parsed(self, text: str, date_format: str, kind: Kind) -> str:
        return f"TO_{self.type_of(kind)}({text}, '{date_format}')"

    def in_utc(self, text: str) -> str:
        moment = f"CONVERT_TIMEZONE('UTC', {text}::TIMESTAMP_TZ)"
        return f"DATE_TRUNC('second', {moment}::TIMESTAMP_NTZ)"


class Snowflake(CastingDialect):
    name = "snowflake"
    is_run = False
    ignores_case = False

    double_type = "FLOAT"
    has_backslash_escapes = True
    nan_texts = ("NaN",)
    regex_test = "{0} RLIKE {1}"
    regex_group = "REGEXP_SUBSTR({0}, {1}, 1, 1, 'e')"
    calendar = SnowflakeCalendar()
    local_time = LocalTime("{typed} AND {text} RLIKE '.* .*[-+].*[1-9].*'")

    hiding = Except("EXCLUDE")
    has_correlated_subqueries = False  # not without a table of their own
    limits = Limits(bytes=1_000_000, script_bytes=700_000)
    tables = Tables(without="SELECT * EXCLUDE ({columns}) FROM {table}")

    def folded(self, name: str) -> str:
        return name.upper()

    def number(self, value: float) -> str:
        return f"'{value!r}'::FLOAT"  # a bare number is fixed-point, even with an exponent

    def is_unlisted(self, text: str, listed: str) -> str:
        return f"NOT ARRAY_CONTAINS(TO_VARIANT({text}), {listed})"

    def has_rare_character(self, text: str, plan: Plan) -> str:
        return f"REGEXP_INSTR({text}, '[^ -~]') > 0"  # its patterns take no flags

    def is_typed(self, cell: str) -> str:
        return f"NOT IS_VARCHAR(TO_VARIANT({cell}))"

    def as_exact_text(self, cell: str) -> str:
        return f"COLLATE({self.as_text(cell)}, '')"

    def fail(self, message: str, cell: str, plan: Plan | None) -> str:
        return self.as_double(self.concat(self.string(message), self.as_text(cell)))


DIALECT = Snowflake()

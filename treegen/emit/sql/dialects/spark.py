"""Spark SQL 4.0 or later. https://spark.apache.org/docs/latest/sql-ref-literals.html"""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from treegen.emit.sql.dialects.casting import JvmDialect
from treegen.emit.sql.dialects.traits import (
    BY_RENAMING,
    Calendar,
    Limits,
    LocalTime,
    Loops,
    PackedRow,
    Tables,
    as_json,
)
from treegen.emit.sql.formatting import indented, listed
from treegen.emit.sql.plan import Plan
from treegen.errors import OptionError
from treegen.ir import Kind

_SIDES = {"L": "LEADING", "R": "TRAILING", "": "BOTH"}


class SparkLoops(Loops):
    least_leaves = 2_000

    def constants(self, numbers: Sequence[float], kind: str) -> str:
        return f"from_json('{as_json(numbers)}', 'ARRAY<{kind}>')"

    def item(self, array: str, position: str) -> str:
        return f"{array}[{position}]"

    def flag(self, flags: Sequence[int], position: str) -> str:
        packed = "".join("01"[flag] for flag in flags)
        array = f"from_json('[' || regexp_replace('{packed}', '(?<=.)(?=.)', ',') || ']', "
        return f"{array}'ARRAY<TINYINT>')[{position}] = 1Y"

    def repeat(self, count: str) -> str:
        return f"array_repeat(0, {count})"

    def fold(self, array: str, start: str, parameters: str, body: str) -> str:
        return indented(f"aggregate({array},\n{start},\n({parameters}) -> {body})")


class SparkCalendar(Calendar):
    datetime_type = "TIMESTAMP_NTZ"
    fields: ClassVar[Mapping[str, str]] = {
        "Y": "yyyy",
        "m": "M",
        "b": "MMM",
        "B": "MMMM",
        "d": "d",
        "H": "H",
        "I": "h",
        "M": "m",
        "S": "s",
        "p": "a",
    }
    skips_spaces = False
    may_give_null = True  # where spark.sql.ansi.enabled is off

    def parsed(self, text: str, date_format: str, kind: Kind) -> str:
        function = "to_date" if kind is Kind.DATE else "to_timestamp_ntz"
        return f"{function}({text}, '{date_format}')"

    def in_utc(self, text: str) -> str:
        # Spark reads a zone only after the seconds.
        whole = f"regexp_replace({text}, '^(.{{16}})(?!:)', '$1:00')"
        seconds = f"unix_seconds(CAST({whole} AS TIMESTAMP))"
        return f"TIMESTAMP_NTZ '1970-01-01' + make_dt_interval(0, 0, 0, {seconds})"


class Spark(JvmDialect):
    """Spark replaces `${...}` anywhere in a statement, before it is parsed."""

    name = "spark"
    quote = "`"

    text_type = "STRING"
    has_backslash_escapes = True
    nan_texts = ("NaN",)
    calendar = SparkCalendar()
    local_time = LocalTime(
        "typeof({0}) = 'timestamp' AND current_timezone() NOT RLIKE '^(Etc/)?(UTC|GMT|Z|.00:00)$'",
        "set the time zone to UTC, or cast it to TIMESTAMP_NTZ",
        shows_zone=False,
    )

    hiding = PackedRow("struct(t.*) AS {row}", "{row}", "{row}.*")
    has_correlated_subqueries = False  # not in every clause
    has_arrays = True
    loops = SparkLoops()
    limits = Limits(stages=40, columns=100_000, script_bytes=4_000_000, script_leaves=1_000_000)
    tables = Tables(
        BY_RENAMING, without="SELECT * EXCEPT ({columns}) FROM {table}", row="to_json(struct(*))"
    )

    def identifier(self, name: str) -> str:
        if "${" in name:
            raise OptionError(f"Spark would replace the ${{...}} in {name!r}. Choose another name.")
        return super().identifier(name)

    def column(self, table: str, name: str) -> str:
        if "${" not in name:
            return super().column(table, name)
        return f"IDENTIFIER({self.string(table + '.`' + name.replace('`', '``') + '`')})"

    def legal_name(self, name: str) -> str:
        return name.replace("${", "_{")

    def string(self, text: str) -> str:
        return super().string(text).replace("${", "$\\{")

    def character(self, code: int) -> str:
        return f"\\u{code:04x}"

    def array(self, items: Sequence[str]) -> str:
        return f"array({listed(items)})"

    def look_up(self, literals: Sequence[str], position: str) -> str:
        return f"element_at({self.array(literals)}, {position})"

    def is_unlisted(self, text: str, listed: str) -> str:
        return f"NOT array_contains({listed}, {text})"

    def casts_to_a_number(self, cell: str) -> str:
        return f"TRY_CAST({cell} AS DOUBLE) <> DOUBLE('NaN')"

    def is_typed(self, cell: str) -> str:
        return f"typeof({cell}) NOT LIKE 'string%'"

    def as_exact_text(self, cell: str) -> str:
        return f"CAST({cell} AS STRING COLLATE UTF8_BINARY)"

    def trim(self, text: str, characters: str = " ", side: str = "") -> str:
        if characters == " ":
            return super().trim(text, characters, side)
        return f"TRIM({_SIDES[side]} {self.string(characters)} FROM {text})"

    def fail(self, message: str, cell: str, plan: Plan | None) -> str:
        return "raise_" + super().fail(message, cell, plan)

    def stage_columns(self, columns: list[str], n_stages: int) -> list[str]:
        if n_stages < 6:
            return columns
        # The optimiser would merge a chain of sums into one, deep enough to overflow its stack.
        return [f"inline(array({_struct(columns)}))"]

    def let(self, items: Mapping[str, str], alias: str) -> tuple[str, str, list[str]] | None:
        fields = _struct([f"{sql} AS {name}" for name, sql in items.items()])
        opening = indented(f"transform(\narray({fields}),\n{alias} -> ")
        return opening, "\n)[0]", [f"{alias}.{name}" for name in items]

    def comment(self, text: str) -> str:
        # A backslash at the end would carry the comment on to the next line.
        return super().comment(text.replace("${", "$ {") + " " * text.endswith("\\"))


def _struct(columns: Sequence[str]) -> str:
    return indented("struct(\n" + ",\n".join(columns)) + "\n)"


DIALECT = Spark()

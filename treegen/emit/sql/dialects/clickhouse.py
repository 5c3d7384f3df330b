"""ClickHouse. https://clickhouse.com/docs/operations/settings/settings#max_query_size"""

from collections.abc import Mapping, Sequence

from treegen.emit.sql.dialects.base import Dialect
from treegen.emit.sql.dialects.traits import Except, Limits, LocalTime, Tables
from treegen.emit.sql.formatting import indented, listed
from treegen.emit.sql.plan import Plan

_SIDES = {"L": "LEADING", "R": "TRAILING", "": "BOTH"}
_BYTES_THAT_ALWAYS_FIT = 60_000
_LONGEST_PLAIN_SUM = 20


class ClickHouse(Dialect):
    name = "clickhouse"
    exp = "pow(e(), {0})"  # exp() and log() are good to only nine digits or so
    log = "(log2({0}) * 0.6931471805599453)"
    ignores_case = False
    longest_name = 10_000

    double_type = "Float64"
    text_type = "String"
    has_backslash_escapes = True
    nan_texts = ("nan", "-nan")
    length_function = "lengthUTF8"
    substring_function = "substringUTF8"
    regex_test = "match({0}, {1})"
    regex_group = "extract({0}, {1})"
    local_time = LocalTime(
        "toTypeName({0}) LIKE '%DateTime%'\n"
        "AND NOT match(if(toTypeName({0}) LIKE '%\\'%', toTypeName({0}), timezone()), 'UTC')",
        "convert it with toTimeZone to UTC, or with toString",
        shows_zone=False,
    )

    hiding = Except("EXCEPT")
    has_correlated_subqueries = False
    is_vectorized = has_arrays = True
    # Each term is a column of a block in memory. A script stays within the default settings.
    limits = Limits(
        terms_per_sum=400, terms=400, columns=100_000, script_bytes=120_000, script_leaves=600
    )
    tables = Tables(
        without="SELECT * EXCEPT ({columns}) FROM {table}",
        options=" ENGINE = MergeTree ORDER BY tuple()",
    )

    def identifier(self, name: str) -> str:
        return super().identifier(name.replace("\\", "\\\\"))

    def number(self, value: float) -> str:
        return repr(value)

    def is_unlisted(self, text: str, listed: str) -> str:
        return f"NOT has({listed}, {text}) AND {text} IS NOT NULL"

    def is_typed(self, cell: str) -> str:
        return f"toTypeName({cell}) NOT LIKE '%String%'"

    def as_text(self, cell: str) -> str:
        return f"toString({cell})"

    def as_double(self, cell: str) -> str:
        # A cast in an arm that no row takes can still fail, so this one never does.
        return f"toFloat64OrNull({cell})"

    def typed_number(self, cell: str) -> str:
        # A Decimal converts exactly only by way of text.
        by_text = f"match(toTypeName({cell}), 'Decimal|String')"
        text = self.trim(self.as_text(cell), " \t\r\n")
        return f"if({by_text}, {self.as_double(text)}, toFloat64({cell}))"

    def number_arms(self, cell: str, is_flag: bool, is_code: bool) -> list[tuple[str, str]]:
        return [(f"NOT isNaN({self.typed_number(cell)})", self.typed_number(cell))]

    def without_nan(self, number: str) -> str:
        return f"if(isNaN({number}), NULL, {number})"

    def trim(self, text: str, characters: str = " ", side: str = "") -> str:
        if characters == " " and not side:
            return f"trim({text})"
        return f"trim({_SIDES[side]} {self.string(characters)} FROM {text})"

    def utc_text(self, text: str) -> str | None:
        return f"toString(parseDateTime64BestEffortOrNull({text}, 6, 'UTC'))"

    def fail(self, message: str, cell: str, plan: Plan | None) -> str:
        return f"throwIf({cell} IS NOT NULL, {self.string(message.rstrip(': '))})"

    def add_up(self, terms: Sequence[str]) -> str:
        if len(terms) <= _LONGEST_PLAIN_SUM:
            return super().add_up(terms)
        return f"arraySum([{listed(terms)}])"  # planning a + b + ... takes quadratic time

    def let(self, items: Mapping[str, str], alias: str) -> tuple[str, str, list[str]] | None:
        values = indented("".join(f",\n[{sql}]" for sql in items.values()))
        return f"arrayMap(\n  ({', '.join(items)}) -> ", f"{values}\n)[1]", list(items)

    def settings(self, query: str, is_script: bool = False) -> list[str]:
        size = len(query.encode(errors="surrogatepass"))
        if is_script or size <= _BYTES_THAT_ALWAYS_FIT:
            return []
        room = 10 ** len(str(2 * size))
        names = ("max_query_size", "max_ast_elements", "max_expanded_ast_elements")
        return ["SET " + ", ".join(f"{name} = {room}" for name in names)]


DIALECT = ClickHouse()

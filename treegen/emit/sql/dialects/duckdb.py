"""DuckDB 1.2 or later."""

from collections.abc import Sequence

from treegen.emit.sql.dialects.base import are_short_decimals
from treegen.emit.sql.dialects.casting import CastingDialect
from treegen.emit.sql.dialects.traits import (
    Calendar,
    CategoryFlags,
    Function,
    Limits,
    LocalTime,
    PackedRow,
    Tables,
)
from treegen.emit.sql.formatting import Outline
from treegen.ir import Kind

_LONGEST_PLAIN_LIST = 4
_LONGEST_LIST_OF_LITERALS = 10


class Bits(CategoryFlags):
    def position(self, value: str, array: str) -> str:
        found = f"COALESCE(list_position({array}, {value}), 0)"
        return f"CASE WHEN {value} IS NOT NULL THEN {found} END"

    def is_set(self, flags: Sequence[bool], position: str) -> str:
        return f"get_bit('{''.join('01'[flag] for flag in flags)}'::BIT, {position}) = 1"


class DuckDBCalendar(Calendar):
    def own_type_arms(self, cell: str, kind: Kind) -> list[tuple[str, str]]:
        # A cast would round a TIMESTAMP_NS, so that goes by way of text.
        is_own = f"typeof({cell}) IN ('DATE', 'TIMESTAMP')"
        if kind is Kind.DATE:
            return [(is_own, f"{cell}::DATE")]
        return [
            (is_own, f"date_trunc('second', {cell}::TIMESTAMP)"),
            (f"typeof({cell}) LIKE 'TIMESTAMP WITH%'", f"date_trunc('second', {_in_utc(cell)})"),
        ]

    def parsed(self, text: str, date_format: str, kind: Kind) -> str:
        return f"strptime({text}, '{date_format}')" + "::DATE" * (kind is Kind.DATE)

    def in_utc(self, text: str) -> str:
        # DuckDB would round the fraction, and takes no space before the zone.
        plain = f"regexp_replace({text}, '([.][0-9]+)?( UTC)? ?(Z|[-+][0-9:]+)?$', '\\2\\3')"
        return _in_utc(plain)


def _in_utc(moment: str) -> str:
    return f"make_timestamp(epoch_us({moment}::TIMESTAMPTZ))"


class DuckDB(CastingDialect):
    name = "duckdb"
    longest_name = 10_000

    nan_texts = ("nan",)
    too_lenient = r"[_(]|\+-"  # as in "1_0", "nan(1)" and "+-1"
    compares_booleans_to_words = trims_other_spaces = True
    regex_test = "{0} ~ {1}"
    space_pattern = r"\pZ"
    regex_group = "regexp_extract({0}, {1}, 1)"
    calendar = DuckDBCalendar()
    local_time = LocalTime("typeof({0}) LIKE 'TIMESTAMP WITH%' AND {text} NOT LIKE '%+00'")

    # A struct would keep a view's filters from the table, so the columns are only renamed.
    hiding = PackedRow(
        "-- The table's own columns are marked, so that the inputs can take their names.\n"
        "COLUMNS(t.*) AS '{row}:\\0_input'",
        "COLUMNS('^{row}:')",
        "-- The table's own columns. One that has an output's name keeps the ending _input.\n"
        "COLUMNS('(?s)^{row}:(?:((?i:{outputs})_input)|(.*)_input)$') AS '\\1\\2'",
    )
    is_vectorized = has_arrays = True
    flags = Bits()
    function = Function("duckdb_macro", 10_000, is_typed=False)
    # Planning a sum takes far more than linear time.
    limits = Limits(terms_per_sum=40, terms=600, stages=90, columns=100_000, script_leaves=20_000)
    tables = Tables(
        without="SELECT * EXCLUDE ({columns}) FROM {table}",
        row='COLUMNS(*)::VARCHAR COLLATE "binary"',
    )

    def lone_tree(self, outline: Outline, values: Sequence[float]) -> str | None:
        if not are_short_decimals(values):
            return None
        return self.as_double(outline.filled(list(map(self.leaf, values))))

    def one_of_many(self, threshold: float, value: str) -> str:
        return self.number(threshold)  # the planner would cast each DECIMAL

    def look_up_number(self, values: Sequence[float], position: str) -> str:
        # One string is much quicker to parse and bind than a list of literals.
        return f"('[{','.join(map(repr, values))}]'::DOUBLE[])[{position}]"

    def bit(self, condition: str) -> str:
        return f"(({condition}) IS TRUE)::INTEGER"

    def is_unlisted(self, text: str, listed: str) -> str:
        return f"{text} NOT IN {listed}"

    def is_typed(self, cell: str) -> str:
        return f"typeof({cell}) !~ 'VARCHAR|ENUM.*'"

    def as_text(self, cell: str) -> str:
        return f"{cell}::VARCHAR"

    def as_exact_text(self, cell: str) -> str:
        return f'{cell}::VARCHAR COLLATE "binary"'

    def as_double(self, cell: str) -> str:
        return f"{cell}::DOUBLE"

    def typed_flag(self, cell: str) -> str:
        return self.as_double(cell)

    def code_arm(self, cell: str) -> tuple[str, str]:
        return f"TRY_CAST({self.spoiled(cell)} AS DOUBLE) <> 'NaN'", self.as_double(cell)

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, 'NaN')"

    def is_in(self, text: str, choices: Sequence[str], negated: bool = False) -> str:
        if len(choices) <= _LONGEST_LIST_OF_LITERALS or any("|" in choice for choice in choices):
            return super().is_in(text, choices, negated)
        # Each literal takes as long to plan as a test does.
        return _is_listed(text, f"string_split({self.string('|'.join(choices))}, '|')", negated)

    def is_among(self, value: str, literals: Sequence[str], negated: bool = False) -> str:
        if len(literals) <= _LONGEST_PLAIN_LIST:
            return super().is_among(value, literals, negated)
        return _is_listed(value, self.array(literals), negated)


def _is_listed(value: str, items: str, negated: bool) -> str:
    """A long IN becomes a join, which runs for every row and loses their order."""
    position = f"list_position({items}, {value})"
    return f"({position} IS NULL\n  AND {value} IS NOT NULL)" if negated else f"{position} > 0"


DIALECT = DuckDB()

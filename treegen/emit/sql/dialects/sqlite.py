"""SQLite 3.35 or later. https://sqlite.org/limits.html"""

from collections.abc import Iterable, Sequence

from treegen.emit.sql.dialects.base import Dialect
from treegen.emit.sql.dialects.sqlite_numbers import is_read_exactly, long_number, misreads_across
from treegen.emit.sql.dialects.traits import BY_DROPPING, Limits, Tables
from treegen.emit.sql.formatting import listed
from treegen.emit.sql.plan import Plan
from treegen.ir import Kind


def values(literals: Iterable[str]) -> str:
    rows = listed([f"({literal})" for literal in literals]).rstrip()
    return "VALUES" + (rows if rows[0] == "\n" else f" {rows}")


def with_rollback(on_conflict: str) -> tuple[str, ...]:
    """Statements that publish a result, even for a shell and a transaction that carry on."""
    return (
        "BEGIN",
        "CREATE TABLE {old} (ok BIGINT NOT NULL)",
        *BY_DROPPING,
        "-- If an error was ignored above, there is no count, and the DROPs are rolled back.\n"
        "INSERT INTO {old} SELECT COUNT(*) FROM {result}",
        f"INSERT {on_conflict}INTO {{old}} SELECT MAX(ok) FROM {{old}}",
        "COMMIT",
    )


def has_foreign_key(name: str) -> str:
    """Whether one refers to the table whose name is this literal."""
    return (
        "EXISTS (SELECT * FROM sqlite_master AS m, pragma_foreign_key_list(m.name)"
        f" WHERE m.type = 'table' AND \"table\" COLLATE NOCASE = {name})"
    )


class SQLite(Dialect):
    name = "sqlite"
    longest_name = 10_000

    double_type = "REAL"
    text_type = "TEXT"
    trim_drops_collation = True
    has_booleans = tells_timestamps = False
    greatest = "MAX({all})"

    fence = "LIMIT -1 OFFSET 0"
    create_view = "CREATE VIEW"
    # Before 3.46, the parser's stack has only 100 entries.
    limits = Limits(nesting=8, terms=700, stages=200, columns=1_900, script_leaves=20_000)
    tables = Tables(with_rollback("OR ROLLBACK "))

    def character(self, code: int) -> str:
        return f"CHAR({code})"

    def number(self, value: float) -> str:
        return repr(value) if is_read_exactly(value) else long_number(value)

    def leaf(self, value: float) -> str:
        return self.number(value)

    def one_of_many(self, threshold: float, value: str) -> str:
        # SQLite compares each constant with all before it, so this one is made to look variable.
        return f"COALESCE({self.threshold(threshold)}, {value})"

    def misreads_across(self, threshold: float) -> bool:
        return misreads_across(threshold)

    def boolean(self, value: bool) -> str:
        return str(int(value))

    def is_typed(self, cell: str) -> str:
        return f"TYPEOF({cell}) <> 'text'"

    def as_exact_text(self, cell: str) -> str:
        return f"({cell} || '')"  # a cast would keep a collation such as NOCASE

    def is_number(self, text: str) -> str:
        # The comparison turns the text into a number only if all of it is one.
        return f"{text} = CAST({text} AS NUMERIC)"

    def has_rare_character(self, text: str, plan: Plan) -> str:
        return f"{text} GLOB '*[^ -~]*'"

    def number_arms(self, cell: str, is_flag: bool, is_code: bool) -> list[tuple[str, str]]:
        return [(self.is_number(cell), self.as_double(cell))]

    def text_list(self, texts: Sequence[str], is_for_numbers: bool) -> str | None:
        return values(map(self.string, texts))

    def is_unlisted(self, text: str, listed: str) -> str:
        return f"{text} NOT IN (SELECT * FROM {listed})"

    def is_referred_to(self, name: str) -> str:
        return has_foreign_key(self.string(name))

    def utc_text(self, text: str) -> str | None:
        return f"DATETIME({text})"

    def usual_date_arms(self, text: str, kind: Kind) -> list[tuple[str, str]]:
        # Adding no days turns 30 February into March, so only a real date comes back as it was.
        own = {each: f"{each.upper()}({text}, '+0 days')" for each in (kind, Kind.DATETIME)}
        if kind is Kind.TIME:
            return [(f"{text} = {own[kind]}", text)]
        is_own = f"{self.is_among(text, list(own.values()))} AND {text} >= '0001'"
        return [(is_own, self.substring(text, 1, 10) if kind is Kind.DATE else text)]

    def fail(self, message: str, cell: str, plan: Plan | None) -> str:
        # A bad JSON path is the one error that repeats its argument.
        return f"JSON_EXTRACT('0', {self.string(message)} || {cell})"


DIALECT = SQLite()

"""What SQLite, DuckDB and PostgreSQL all read, and read alike."""

import re
import string
from collections.abc import Sequence
from dataclasses import replace

from treegen.emit.sql.dialects.base import Dialect, are_short_decimals
from treegen.emit.sql.dialects.postgres import Postgres, unless_json
from treegen.emit.sql.dialects.sqlite import (
    SQLite,
    has_foreign_key,
    values,
    with_rollback,
)
from treegen.emit.sql.dialects.sqlite_numbers import is_read_exactly, long_number
from treegen.emit.sql.dialects.traits import Tables
from treegen.emit.sql.formatting import AND, Outline
from treegen.emit.sql.plan import Plan, Role

_TYPE_ERROR = """\
-- SQLite would read stray text as 0. This is its way to raise an error instead.
SELECT 0 LIMIT NULL"""
_ASCII_NOTE = "-- Any other character, such as a no-break space, may hide a known value."


def _only_on_sqlite(sql: str) -> str:
    """The other two nest comments, and so skip this. It must end its line."""
    return f"/* only SQLite reads the rest of this line /* */ {sql} -- */"


class Ansi(SQLite):
    name = "ansi"
    longest_name = Postgres.longest_name
    cuts_long_names = True

    double_type = "DOUBLE PRECISION"
    text_type = "VARCHAR"
    trim_drops_collation = False
    trims_other_spaces = True  # on DuckDB
    # The query lists these, and a driver may take a mark such as % for a placeholder.
    usual_characters = f"{string.ascii_lowercase}{string.digits} #+-./<>?_\\"
    has_booleans = compares_booleans_to_words = True
    greatest = "CASE WHEN {0} >= {1} THEN {0} ELSE {1} END"  # the three share no GREATEST

    fence = ""
    materialized = "MATERIALIZED "
    row_order = "-- Without this, DuckDB would reorder the rows.\nORDER BY ROW_NUMBER() OVER ()"
    limits = replace(SQLite.limits, terms=300, stages=90, columns=Postgres.limits.columns)
    tables = Tables(with_rollback(_only_on_sqlite("OR ROLLBACK") + "\n"))

    folded = Postgres.folded
    boolean = Dialect.boolean
    utc_text = Dialect.utc_text
    usual_date_arms = Dialect.usual_date_arms
    shows_iso_dates = (
        "/* DateStyle is ISO */ CAST(CAST('2001-02-03' AS DATE) AS VARCHAR) LIKE '2001%'"
    )

    def is_referred_to(self, name: str) -> str:
        # No mark in the name may open or close a comment.
        literal = self.concat(*map(SQLite().string, re.split("(?<=[*/])(?=.)", name)))
        return f"({_only_on_sqlite(has_foreign_key(literal) + ' OR')}\nFALSE)"

    def string(self, text: str) -> str:
        # The three share no CHR. This gives one backslash even where a backslash escapes.
        first, *rest = map(self.plain_string, text.split("\\"))
        pieces = [first, *(x for piece in rest for x in ("SUBSTR('\\\\', 1, 1)", piece))]
        return f"({self.concat(*(x for x in pieces if x != repr('')))})" if rest else first

    def number(self, value: float) -> str:
        return Dialect.number(self, value) if is_read_exactly(value) else long_number(value)

    def leaf(self, value: float) -> str:
        return Dialect.leaf(self, value) if is_read_exactly(value) else long_number(value)

    def double(self, value: float) -> str:
        return self.as_double(self.leaf(value))  # PostgreSQL reads even 1e0 as NUMERIC

    def lone_tree(self, outline: Outline, values: Sequence[float]) -> str:
        results = list(map(self.leaf, values))
        if not are_short_decimals(values):  # DuckDB would round a longer DECIMAL wrongly
            for at in outline.closing:
                results[at] = self.number(values[at])
        return self.as_double(outline.filled(results))

    def text_list(self, texts: Sequence[str], is_for_numbers: bool) -> str | None:
        # Only SQLite gets as far as looking for a number's text in the list. It has no escapes.
        is_plain = is_for_numbers and all("\\" not in text or text == "\\N" for text in texts)
        return values(map(self.plain_string if is_plain else self.string, texts))

    def is_typed(self, cell: str) -> str:
        # In SQLite every number sorts before any text. In the others, a literal takes the type of
        # the column beside it, and only text keeps its leading space.
        return (
            "/* the cell is a number, not text */\n"
            f"  ((COALESCE({cell}, {cell}) < '-0') <> (CAST({cell} AS VARCHAR) < '-0')\n"
            f"OR CAST(COALESCE(NULLIF({cell}, {cell}), ' 0') AS VARCHAR) <> ' 0')"
        )

    def as_exact_text(self, cell: str) -> str:
        # SQLite has no such collation, but ignores any inside a subquery, and then compares bytes.
        return f'(SELECT {unless_json(self.as_text(cell), cell)} COLLATE "C")'

    def is_number(self, text: str) -> str:
        rest = f"LTRIM(LTRIM({text}, '+-'), '0123456789.')"
        has_exponent = f"LOWER(RTRIM({rest}, '0123456789')) IN ('e', 'e+', 'e-')"
        conditions = [
            f"{text} NOT LIKE '%.%.%' AND SUBSTR({text}, 2, 1) NOT IN ('+', '-')",
            f"SUBSTR(LTRIM({text}, '+-.'), 1, 1) BETWEEN '0' AND '9'",
            f"({rest} = ''\nOR {has_exponent}\nAND RTRIM({text}, '0123456789') <> {text})",
        ]
        return AND.join(conditions)

    def has_rare_character(self, text: str, plan: Plan) -> str:
        query = f"{_ASCII_NOTE}\nSELECT {self.string(self.usual_characters)}"
        listed = plan.add("ascii", query, Role.TABLE)
        return f"LTRIM(LOWER({text}), (SELECT * FROM {listed})) <> ''"

    def number_arms(self, cell: str, is_flag: bool, is_code: bool) -> list[tuple[str, str]]:
        # SQLite casts any text to a number, but sorts it after that number unless it was one.
        # DuckDB, which would read "1_0" as ten, refuses either comparison on a column of text.
        number = self.as_double(cell)
        is_number = f"COALESCE({cell}, 0) = {number}" if is_flag else f"{cell} <= {number}"
        return [(is_number, self.without_nan(number))]

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, 'NaN')"

    def last_resort(self, cell: str, plan: Plan) -> str:
        return f"(SELECT * FROM {plan.add('error', _TYPE_ERROR, Role.TABLE)})"

    def fail(self, message: str, cell: str, plan: Plan | None) -> str:
        # The cast stops DuckDB and PostgreSQL. SQLite takes it for 0, and stops at the rest.
        cast = f"CAST({self.string(message)} || {self.as_text(cell)} AS INTEGER)"
        return f"{cast} + {self.last_resort(cell, plan) if plan else '(SELECT 0 LIMIT NULL)'}"


DIALECT = Ansi()

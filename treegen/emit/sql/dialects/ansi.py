"""What SQLite, DuckDB and PostgreSQL all read, and read alike."""

from treegen.emit.sql.dialects.base import Dialect
from treegen.emit.sql.dialects.postgres import Postgres
from treegen.emit.sql.dialects.sqlite import SQLite, is_read_exactly


class Ansi(SQLite):
    name = "ansi"
    longest_name = Postgres.longest_name
    cuts_long_names = True

    double_type = "DOUBLE PRECISION"
    fence = "LIMIT 9223372036854775807 OFFSET 0"
    max_terms = 300
    max_stages = 90
    max_columns = Postgres.max_columns
    max_arguments = 0  # the three share no GREATEST

    folded = Postgres.folded
    boolean = Dialect.boolean
    in_utc = Dialect.in_utc

    def string(self, text: str) -> str:
        return self.plain_string(text)  # the three share no CHR

    def number(self, value: float) -> str:
        return Dialect.number(self, value) if is_read_exactly(value) else self.long_number(value)

    def doubles(self, case: str) -> str:
        return self.as_double(case)  # PostgreSQL reads even 1e0 as NUMERIC

    def is_text(self, cell: str) -> str:
        # In SQLite every number sorts before any text. In the others, a literal takes the type of
        # the column beside it, and only text keeps its leading space.
        return (
            f"((COALESCE({cell}, {cell}) < '-0') = (CAST({cell} AS TEXT) < '-0')"
            f" AND CAST(COALESCE(NULLIF({cell}, {cell}), ' 0') AS TEXT) = ' 0')"
        )

    def as_text(self, cell: str) -> str:
        return f"(CAST({cell} AS TEXT) || '')"

    def is_number(self, text: str) -> str:
        rest = f"LTRIM(LTRIM({text}, '+-'), '0123456789.')"
        has_exponent = f"RTRIM({rest}, '0123456789') IN ('e', 'e+', 'e-', 'E', 'E+', 'E-')"
        is_shaped = f"{text} NOT LIKE '%.%.%' AND {rest} <> LTRIM({text}, '+-')"
        return f"({is_shaped} AND ({rest} = '' OR {has_exponent}))"

    def plain_number_arms(self, cell: str, is_missing: str) -> list[tuple[str, str]]:
        # SQLite casts any text to a number, but finds them equal only if it was one. Integers
        # past 2^53 are not equal to their doubles either.
        number = self.as_double(cell)
        return [(is_missing, "NULL"), (f"{cell} = {number} OR ABS({number}) > 9e15", number)]

    def fail(self, message: str, cell: str) -> str:
        # An overflow in SQLite. The others fail sooner, in the cast of the cell.
        return "ABS(CAST(-9223372036854775808 AS DECIMAL(19)))"

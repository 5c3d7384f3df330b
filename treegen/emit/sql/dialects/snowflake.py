"""Snowflake, from its manual alone. https://docs.snowflake.com/en/user-guide/query-size-limits"""

from treegen.emit.sql.dialects.base import Dialect


class Snowflake(Dialect):
    name = "snowflake"
    is_run = False
    ignores_case = False

    double_type = "FLOAT"
    has_backslash_escapes = True
    reads_missing_text = False

    except_keyword = "EXCLUDE"
    has_correlated_subqueries = False  # not without a table of their own

    max_bytes = 1_000_000

    def folded(self, name: str) -> str:
        return name.upper()

    def number(self, value: float) -> str:
        return f"'{value!r}'::FLOAT"  # a bare number is fixed-point, even with an exponent

    def is_typed(self, cell: str) -> str:
        return f"NOT IS_VARCHAR(TO_VARIANT({cell}))"

    def as_exact_text(self, cell: str) -> str:
        return f"COLLATE({self.as_text(cell)}, '')"

    def fail(self, message: str, cell: str) -> str:
        return self.as_double(self.concat(self.string(message), self.as_text(cell)))


DIALECT = Snowflake()

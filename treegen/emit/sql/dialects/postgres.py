"""PostgreSQL 12 or later. https://www.postgresql.org/docs/current/limits.html"""

import string
from collections.abc import Sequence

from treegen.emit.sql.dialects.base import Dialect, Function, Layout
from treegen.emit.sql.plan import indented

NUMBER_PATTERN = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"
MOST_TESTS_WORTH_COMPILING = 100

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class Postgres(Dialect):
    name = "postgres"
    ignores_case = False
    longest_name = 63
    cuts_long_names = True

    double_type = "float8"
    text_type = "text"
    reads_missing_text = False
    has_words_for_booleans = True

    layout = Layout.RECORD
    fence = row_fence = "LIMIT ALL"  # OFFSET 0 would also rule out a parallel plan
    has_arrays = True
    gains_by_margins = True
    function = Function("postgres_function", has_variables=True)

    terms_per_sum = 1_000
    max_terms = 2_000
    max_columns = 1_600

    def folded(self, name: str) -> str:
        return name.translate(_ASCII_LOWER)

    def plain_string(self, text: str) -> str:
        # With an E, a backslash means the same whatever standard_conforming_strings is.
        quoted = super().plain_string(text)
        return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted

    def number(self, value: float) -> str:
        return f"'{value!r}'::float8"

    def look_up(self, values: Sequence[float], position: str) -> str:
        return f"('{{{','.join(map(repr, values))}}}'::float8[])[{position}]"

    def is_typed(self, cell: str) -> str:
        return f"pg_typeof({cell}) NOT IN ('text', 'varchar', 'bpchar')"

    def as_text(self, cell: str) -> str:
        return f"{cell}::text"

    def as_exact_text(self, cell: str) -> str:
        return f'{cell}::text COLLATE "C"'

    def as_double(self, cell: str) -> str:
        return f"{cell}::float8"

    def is_number(self, text: str) -> str:
        return f"{text} ~ '{NUMBER_PATTERN}'"

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, 'NaN')"

    def is_number_above(self, number: str, threshold: str) -> str:
        return f"{number} > {threshold} AND {number} <> 'NaN'"  # most rows stop at the first test

    def in_utc(self, text: str) -> str | None:
        return f"to_char({text}::timestamptz AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS')"

    def fail(self, message: str, cell: str) -> str:
        return f"({self.string(message)} || {cell}::text)::int"

    def settings(self, query: str) -> list[str]:
        # The planner counts every arm of a CASE, so it spends seconds on compiling them all.
        return ["SET jit = off"] if query.count("WHEN ") > MOST_TESTS_WORTH_COMPILING else []

    def without_settings(self, expression: str) -> str | None:
        # The planner does not count the cost of a subquery in a list of rows, so long as it depends
        # on a column beside the list.
        return "\n".join(
            [
                "(",
                "  " + self.comment("VALUES keeps the JIT compiler away from the model."),
                "  SELECT column1 FROM (SELECT TRUE AS tg_always OFFSET 0) AS tg_once, LATERAL (",
                f"    VALUES ((SELECT {indented(expression, 2)} WHERE tg_always)), (NULL)",
                "  ) AS tg_values LIMIT 1",
                ")",
            ]
        )


DIALECT = Postgres()

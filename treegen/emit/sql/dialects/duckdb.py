"""DuckDB 1.2 or later."""

from collections.abc import Sequence

from treegen.emit.sql.dialects.base import Dialect, Function, with_nan
from treegen.emit.sql.plan import case, listed

_LONGEST_PLAIN_LIST = 4
_LONGEST_LIST_OF_LITERALS = 10


class DuckDB(Dialect):
    name = "duckdb"
    longest_name = 10_000

    has_words_for_booleans = True

    except_keyword = "EXCLUDE"
    plans_casts_slowly = True
    names_each_tree = True
    scans_lists = True
    has_arrays = True
    gains_by_margins = True
    function = Function("duckdb_macro", is_typed=False)

    terms_per_sum = 40  # planning a sum takes far more than linear time
    max_terms = 600
    max_stages = 90
    max_columns = 100_000
    max_arguments = 10_000

    def look_up(self, values: Sequence[float], position: str) -> str:
        # One string is much quicker to parse and bind than a list of literals.
        return f"('[{','.join(map(repr, values))}]'::DOUBLE[])[{position}]"

    def is_typed(self, cell: str) -> str:
        return f"typeof({cell}) <> 'VARCHAR'"

    def as_text(self, cell: str) -> str:
        return f"{cell}::VARCHAR"

    def as_exact_text(self, cell: str) -> str:
        return f'{cell}::VARCHAR COLLATE "binary"'

    def as_double(self, cell: str) -> str:
        return f"{cell}::DOUBLE"

    def plain_number(
        self, cell: str, missing: Sequence[str], otherwise: str, is_small: bool
    ) -> str | None:
        text = self.trim(self.as_text(cell))
        if not is_small:  # the cast itself refuses other text. Planning drops the rest for numbers.
            is_missing = f"typeof({cell}) ~ 'VARCHAR|ENUM.*'\nAND {self.is_in(text, missing)}"
            return case([(is_missing, "NULL")], f"NULLIF({self.as_double(cell)}, 'NaN')")
        arms = [(f"NOT isnan(TRY_CAST({cell} AS DOUBLE))", self.as_double(cell))]
        if otherwise != "NULL":
            arms += [(self.is_in(text, with_nan(missing), negated=True), otherwise)]
        return case(arms)

    def is_in(self, text: str, choices: Sequence[str], negated: bool = False) -> str:
        if len(choices) <= _LONGEST_LIST_OF_LITERALS or any("|" in choice for choice in choices):
            return super().is_in(text, choices, negated)
        # Each literal takes as long to plan as a test does.
        return _is_listed(text, f"string_split({self.string('|'.join(choices))}, '|')", negated)

    def is_among(self, value: str, literals: Sequence[str], negated: bool = False) -> str:
        if len(literals) <= _LONGEST_PLAIN_LIST:
            return super().is_among(value, literals, negated)
        return _is_listed(value, f"[{listed(literals)}]", negated)

    def in_utc(self, text: str) -> str | None:
        return f"make_timestamp(epoch_us({text}::TIMESTAMPTZ))::VARCHAR"


def _is_listed(value: str, items: str, negated: bool) -> str:
    """A long IN plans slowly, and becomes a join that runs for every row and loses their order."""
    position = f"list_position({items}, {value})"
    return f"({position} IS NULL\n  AND {value} IS NOT NULL)" if negated else f"{position} > 0"


DIALECT = DuckDB()

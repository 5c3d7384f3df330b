"""Engines whose own cast reads the text of a number, but takes more than `predict` does."""

from treegen.emit.sql.dialects.base import Dialect
from treegen.emit.sql.formatting import case
from treegen.emit.sql.plan import Plan

_NUMBER = " *[-+]?([0-9]+[.]?|[0-9]*[.][0-9]+)([eE][-+]?[0-9]+)? *"


class CastingDialect(Dialect):
    """The planner sees a column's type, and for a column of numbers keeps only a cast."""

    too_lenient = "[xX(]"
    """A pattern that is found in each text that only the cast reads, such as "0x10" or "nan(1)"."""

    def is_number_or_boolean(self, cell: str) -> str:
        """As `is_typed`, for a column that must hold numbers, booleans or text."""
        return self.is_typed(cell)

    def typed_flag(self, cell: str) -> str:
        # Most of these engines cast a boolean only by way of text.
        text = self.as_text(cell)
        return case([("'true'", "1"), ("'false'", "0")], self.as_double(text), text)

    def code_arm(self, cell: str) -> tuple[str, str]:
        """An arm of a CASE that reads the text of a number, and passes over a word."""
        text = self.as_text(cell)
        return self.matches(text, _NUMBER), self.as_double(text)

    def number_arms(self, cell: str, is_flag: bool, is_code: bool) -> list[tuple[str, str]]:
        typed = self.typed_flag(cell) if is_flag else self.typed_number(cell)
        arms = [(self.is_number_or_boolean(cell), self.without_nan(typed))]
        return [*arms, self.code_arm(cell)] if is_code else arms

    def last_resort(self, cell: str, plan: Plan) -> str:
        return self.without_nan(self.as_double(self.spoiled(cell)))

    def spoiled(self, cell: str) -> str:
        """The text, changed so that the cast fails wherever `predict` would."""
        return f"regexp_replace({self.as_text(cell)}, {self.string(self.too_lenient)}, '?')"


class JvmDialect(Dialect):
    """An engine that is written in Java, whose cast would take "5d" and "0x1p3" for numbers."""

    regex_test = "regexp_like({0}, {1})"
    regex_group = "regexp_extract({0}, {1}, 1)"

    def casts_to_a_number(self, cell: str) -> str:
        """Whether the engine's own cast gives a double other than NaN."""
        raise NotImplementedError

    def number_arms(self, cell: str, is_flag: bool, is_code: bool) -> list[tuple[str, str]]:
        is_java_literal = f"regexp_like({self.as_text(cell)}, '[0-9.][dfDF]|[xX]')"
        is_sound = f"{self.is_typed(cell)} OR NOT {is_java_literal}"
        return [(f"{self.casts_to_a_number(cell)} AND ({is_sound})", self.as_double(cell))]

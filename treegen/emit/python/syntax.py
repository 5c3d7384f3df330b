"""How Python spells literals, names and tests."""

import keyword
import math
from collections.abc import Iterable, Mapping, Sequence

from treegen.display import printable
from treegen.emit.branches import Step
from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.language import Language
from treegen.ir import Label
from treegen.ir.cells import clean_value

# What the functions that take the columns as arguments refer to, and names that linters refuse.
RESERVED = (
    *keyword.kwlist,
    "CLASSES",
    "dt",
    "float",
    "isinstance",
    "math",
    "max",
    "scores",
    "I",
    "O",
    "l",
)


class Python(Language):
    semicolon = ""
    comment_mark = "#"
    or_word = "or"
    steps: Mapping[Step, tuple[str, str]] = {
        Step.IF: ("if ", ":"),
        Step.ELIF: ("elif ", ":"),
        Step.ELSE: ("else:", ""),
        Step.END: ("", ""),
    }

    def number(self, value: float) -> str:
        # A whole number keeps its ".0": comparing a float with an int is several times slower.
        return repr(value) if math.isfinite(value) else repr(value).replace("inf", "math.inf")

    def literal(self, value: Label) -> str:
        if not isinstance(value, str):
            return str(value)
        escaped = printable(value.replace("\\", "\\\\").replace('"', '\\"'))
        return f'"{escaped}"'

    def listed(self, opening: str, items: Iterable[str], closing: str, margin: int = 30) -> str:
        items = list(items)
        if opening == "(" and len(items) == 1:
            return f"({items[0]},)"
        return super().listed(opening, items, closing, margin)

    def is_missing(self, column: Column) -> str:
        if column.feature.kind.is_temporal:
            return f"{column.variable} is None"
        return f"math.isnan({column.variable})"

    def is_present(self, column: Column) -> str:
        if column.feature.kind.is_temporal:
            return f"{column.variable} is not None"
        return f"not {self.is_missing(column)}"

    def is_among(self, column: Column, codes: Sequence[int], or_missing: bool) -> str:
        symbols = [column.feature.symbols[code] for code in codes]
        if not symbols:
            return f"{column.variable} is None" if or_missing else "False"
        if len(symbols) == 1 and not or_missing and not isinstance(symbols[0], bool):
            return f"{column.variable} == {self.literal(symbols[0])}"
        members = [*map(self.literal, symbols), *["None"] * or_missing]
        return f"{column.variable} in {self.listed('{', members, '}')}"

    def negated(self, condition: str) -> str:
        variable, operator, rest = [*condition.split(" ", 2), "", ""][:3]
        if operator in ("==", "in") or (operator, rest) == ("is", "None"):
            opposite = {"==": "!=", "in": "not in", "is": "is not"}[operator]
            return f"{variable} {opposite} {rest}"
        return f"not ({condition})"

    def compare(self, column: Column, operator: str, threshold: float) -> str:
        if column.is_number:
            return f"{column.variable} {operator} {threshold!r}"
        # The repr of each of these types is the call that builds it.
        moment = repr(clean_value(column.feature, threshold)).replace("datetime.", "dt.", 1)
        return f"{self.is_present(column)} and {column.variable} {operator} {moment}"


PYTHON = Python()

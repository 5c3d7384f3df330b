"""How JavaScript spells literals, names and tests."""

import json
import re
from collections.abc import Mapping, Sequence

from treegen.emit.procedural.columns import Parameter, ValueType
from treegen.emit.procedural.language import Language, Limits
from treegen.emit.procedural.names import Namer
from treegen.ir import Label
from treegen.ir.feature import LARGEST_WHOLE_CATEGORY
from treegen.ir.formula import Op

_KEYWORDS = """
    arguments await break case catch class const continue debugger default delete do else enum
    eval export extends false finally for function if implements import in instanceof interface
    let new null package private protected public return static super switch this throw true try
    typeof undefined var void while with yield
"""
# What the functions that take the columns as arguments refer to.
_OUR_NAMES = """
    CLASSES CODES CODE_OF Infinity Math NaN Number SLOTS addUp decide fillSlots link probabilities
    rawScores scores
"""

_MOST_EQUALITY_TESTS = 4


class JavaScript(Language):
    is_typed = False
    indent = "  "
    equals = "==="
    # V8 does not optimise a function with more than about 60 KB of bytecode.
    limits = Limits(tree=3000, forest=1500, depth=500)
    type_names: Mapping[ValueType, str] = {
        ValueType.DOUBLE: "number",
        ValueType.INT32: "number",
        ValueType.INT64: "number | bigint",
        ValueType.BOOLEAN: "boolean",
        ValueType.TEXT: "string",
    }
    operations: Mapping[Op, str] = {
        Op.ABS: "Math.abs({0})",
        Op.MAX: "Math.max({all})",
        Op.EXP: "Math.exp({0})",
        Op.LOG: "Math.log({0})",
        Op.LOG1P: "Math.log1p({0})",
        Op.SIGMOID: "1 / (1 + Math.exp(-{0}))",
        Op.IF_AT_MOST: "({0} <= {1}\n  ? {2}\n  : {3})",
    }

    @staticmethod
    def in_comment(text: str) -> str:
        """Also for a string, so that the module can stand inside a script element."""
        return re.sub(r"<(?=[/!])", r"\\x3c", text)

    def namer(self) -> Namer:
        return Namer([*_KEYWORDS.split(), *_OUR_NAMES.split()])

    def number(self, value: float) -> str:
        return repr(value).removesuffix(".0").replace("inf", "Infinity")

    def literal(self, value: Label) -> str:
        if isinstance(value, bool):
            return "true" if value else "false"
        if isinstance(value, int):
            return f"{value}n" if abs(value) > LARGEST_WHOLE_CATEGORY else str(value)
        if isinstance(value, float):
            return self.number(value)
        quoted = json.dumps(value, ensure_ascii=False)
        if not quoted.isprintable():
            quoted = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in quoted)
        return self.in_comment(quoted)

    def is_missing(self, column: Parameter) -> str:
        return f"Number.isNaN({column.variable})"

    def is_among(self, column: Parameter, codes: Sequence[int], or_missing: bool) -> str:
        categories = [self.literal(column.feature.categories[code]) for code in codes]
        if len(categories) > _MOST_EQUALITY_TESTS:
            return f"{self.members(categories + ['NaN'] * or_missing)}.includes({column.variable})"
        tests = [f"{self.subject(column)} === {category}" for category in categories]
        return " || ".join(tests + [self.is_missing(column)] * or_missing) or "false"

    def subject(self, column: Parameter) -> str:
        """What is compared with a category."""
        return column.variable

    def members(self, literals: Sequence[str]) -> str:
        return self.listed("[", literals, "]")

    def type_of(self, column: Parameter) -> str:
        """Of its clean value, which is NaN if it is missing."""
        if column.has_text:
            return "string | number"
        return "boolean | string | number" if column.converter == "boolean" else "number"


JAVASCRIPT = JavaScript()

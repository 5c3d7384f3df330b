"""How Python spells literals, names and tests."""

import keyword
import math
from collections.abc import Iterable, Mapping, Sequence

from treegen.display import printable
from treegen.emit.branches import Step
from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.language import Language
from treegen.emit.procedural.names import Namer
from treegen.emit.procedural.paths import shares
from treegen.ir import LEAF, Label, Link, Tree
from treegen.ir.cells import clean_value

# What the functions that take the columns as arguments refer to, and names that linters refuse.
_OUR_NAMES = "CLASSES FEATURES KeyError abs dt float isinstance math max row scores str I O l"

# The nodes whose instructions a jump of one byte can pass.
_SHORT_JUMP = 40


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
    # Past these scores, `math.exp` would raise an error.
    links: Mapping[Link, str] = {
        Link.SIGMOID: "1.0 / (1.0 + math.exp(-{x})) if {x} > -700.0 else math.exp({x})",
        Link.EXP: "math.exp({x}) if {x} <= 709.782712893384 else math.inf",
        Link.SOFTPLUS: "max({x}, 0.0) + math.log1p(math.exp(-abs({x})))",
        Link.SIGNED_SQUARE: "{x} * abs({x})",
        Link.STEP: "1.0 if {x} > 0.0 else 0.0",
    }

    def namer(self) -> Namer:
        return Namer([*keyword.kwlist, *_OUR_NAMES.split()])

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

    def sequence(self, items: Sequence[str]) -> str:
        return self.listed("(", items, ")", 20)

    def is_missing(self, column: Column) -> str:
        if column.feature.kind.is_temporal:
            return f"{column.variable} is None"
        return f"math.isnan({column.variable})"

    def is_present(self, column: Column) -> str:
        if column.feature.kind.is_temporal:
            return f"{column.variable} is not None"
        return f"not {self.is_missing(column)}"

    def is_among(self, column: Column, codes: Sequence[int], or_missing: bool) -> str:
        return self._membership(column, codes, or_missing, is_wanted=True)

    def is_not_among(self, column: Column, codes: Sequence[int], or_missing: bool) -> str:
        return self._membership(column, codes, or_missing, is_wanted=False)

    def _membership(
        self, column: Column, codes: Sequence[int], or_missing: bool, is_wanted: bool
    ) -> str:
        name, no = column.variable, "" if is_wanted else "not "
        symbols = [column.feature.symbols[code] for code in codes]
        if not symbols:
            return f"{name} is {no}None" if or_missing else str(not is_wanted)
        if len(symbols) == 1 and not or_missing and not isinstance(symbols[0], bool):
            return f"{name} {'==' if is_wanted else '!='} {self.literal(symbols[0])}"
        members = [*map(self.literal, symbols), *["None"] * or_missing]
        return f"{name} {no}in {self.listed('{', members, '}')}"

    def negated(self, condition: str) -> str:
        return f"not ({condition})"

    def compare(self, column: Column, operator: str, threshold: float) -> str:
        if column.is_number:
            return f"{column.variable} {operator} {threshold!r}"
        # The repr of each of these types is the call that builds it.
        moment = repr(clean_value(column.feature, threshold)).replace("datetime.", "dt.", 1)
        return f"{self.is_present(column)} and {column.variable} {operator} {moment}"


class TunedPython(Python):
    """Orders each split's sides for CPython's sake."""

    def prefers_left(self, tree: Tree) -> list[bool]:
        """The side that most rows take comes first, so that its constants are quick to load.

        But the quick comparison of floats needs a short jump, so a side that alone allows one wins.
        """
        left, right, share = tree.left.tolist(), tree.right.tolist(), shares(tree).tolist()
        sizes, is_first = [1] * len(left), [True] * len(left)
        for node in reversed(range(len(left))):
            if (a := left[node]) != LEAF:
                b = right[node]
                sizes[node] += sizes[a] + sizes[b]
                is_short = sizes[a] <= _SHORT_JUMP
                is_even = is_short == (sizes[b] <= _SHORT_JUMP)
                is_first[node] = share[a] >= share[b] if is_even else is_short
        return is_first


PYTHON = Python()

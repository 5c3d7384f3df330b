"""How Python spells literals, names and tests."""

import keyword
import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from treegen.display import printable
from treegen.emit.branches import Step
from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.language import Language
from treegen.emit.procedural.names import Namer
from treegen.emit.procedural.paths import Paths
from treegen.ir import Label, Link
from treegen.ir.cells import clean_value
from treegen.options import CompileOptions

# What the functions that take the columns as arguments refer to, and names that linters refuse.
_OUR_NAMES = "CLASSES abs dt float isinstance math max scores I O l"

# CPython needs about 3 KB for each node while it compiles statements, and recurses on `elif`.
_MOST_NODES_AS_STATEMENTS = 200_000
_DEEPEST_STATEMENTS = 500
# A larger model is laid out for speed, since nobody reads it from end to end.
_MOST_NODES_TO_READ = 400
_SHORT_JUMP = 40  # the nodes whose instructions a jump of one byte can pass


class Python(Language):
    semicolon = ""
    assignment = "{} = {}"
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

    def suits_statements(self, paths: Paths, options: CompileOptions) -> bool:
        n_copies = 2 if options.reasons else 1
        return paths.is_modest(_MOST_NODES_AS_STATEMENTS // n_copies, _DEEPEST_STATEMENTS)

    def prefers_left(self, paths: Paths) -> NDArray[np.bool_] | None:
        """The side that most rows take comes first, so that its constants are quick to load.

        But the quick comparison of floats needs a short jump, so a side that alone allows one wins.
        """
        if paths.trees.n_nodes <= _MOST_NODES_TO_READ:
            return None
        left, right, is_short = paths.left, paths.right, paths.sizes <= _SHORT_JUMP
        is_heavier = paths.shares[left] >= paths.shares[right]
        is_tied = is_short[left] == is_short[right]
        is_first: NDArray[np.bool_] = np.where(is_tied, is_heavier, is_short[left])
        return is_first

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

    def sequence(self, items: Sequence[str], margin: int = 20) -> str:
        return f"({items[0]},)" if len(items) == 1 else self.listed("(", items, ")", margin)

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


PYTHON = Python()

"""What a language must say about itself for the shared code to write it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from treegen.emit.branches import Step
from treegen.emit.job import Job
from treegen.emit.procedural.columns import Parameter, ValueType
from treegen.emit.procedural.names import Namer
from treegen.emit.procedural.paths import Paths
from treegen.ir import Label
from treegen.ir.cells import clean_value
from treegen.ir.formula import Formula, Op

WIDTH = 88


class Limits(NamedTuple):
    """The most nodes and levels to write as if/else. A larger model becomes tables."""

    tree: int
    forest: int
    depth: int
    function: int = 0
    """A forest's trees are shared among functions of about this size. 0 keeps them in one."""


class Language(ABC):
    """The defaults suit languages with braces."""

    indent = "    "
    semicolon = ";"
    constant = "const {} = {};"
    """Declares a variable that holds a double."""
    comment_mark = "//"
    or_word = "||"
    equals = "=="
    max_nesting = 32
    steps: Mapping[Step, tuple[str, str]] = {
        Step.IF: ("if (", ") {"),
        Step.ELIF: ("} else if (", ") {"),
        Step.ELSE: ("} else {", ""),
        Step.END: ("}", ""),
    }
    """What stands before and after the condition of each step."""
    limits: Limits
    type_names: Mapping[ValueType, str] = {}
    operations: Mapping[Op, str]
    guarded_operations: Mapping[Op, str] = {}
    """See `Printer` for these two."""
    puts_likelier_side_first = False
    """Whether to order each split's sides for speed, in a model that is too large to read."""
    has_batch_function = False
    joins_equal_branches = True

    @staticmethod
    def in_comment(text: str) -> str:
        """Printable `text`, changed where it would end a comment or act inside one."""
        return text

    @abstractmethod
    def namer(self) -> Namer:
        """A namer for columns and totals, which avoids the language's and the template's names."""

    @abstractmethod
    def number(self, value: float) -> str:
        """A literal that reads back as exactly `value`."""

    @abstractmethod
    def literal(self, value: Label) -> str:
        """A name, category or class as data."""

    @abstractmethod
    def is_missing(self, column: Parameter) -> str:
        """A test of a column that is not categorical."""

    @abstractmethod
    def is_among(self, column: Parameter, codes: Sequence[int], or_missing: bool) -> str:
        """A test for these categories."""

    def takes_statements(self, paths: Paths, job: Job) -> bool:
        """False if tables are still the better form for a model that is within `limits`."""
        return True

    def prepared(self, formula: Formula) -> Formula:
        """The formula, with names for any more parts that need a statement of their own."""
        return formula

    def is_not_among(self, column: Parameter, codes: Sequence[int], or_missing: bool) -> str:
        return self.negated(self.is_among(column, codes, or_missing))

    def is_present(self, column: Parameter) -> str:
        return f"!{self.is_missing(column)}"

    def either(self, first: str, second: str) -> str:
        return f"{first} {self.or_word} {second}"

    def negated(self, condition: str) -> str:
        return f"!({condition})"

    def compare(self, column: Parameter, operator: str, threshold: float) -> str:
        """A comparison that is false for a missing value."""
        comparison = f"{column.variable} {operator} {self.number(threshold)}"
        if column.is_number:
            return comparison
        return f"{comparison} /* {clean_value(column.feature, threshold)} */"

    def sequence(self, items: Sequence[str], margin: int = 20) -> str:
        """A literal that holds these values in order."""
        return self.listed("[", items, "]", margin)

    def listed(self, opening: str, items: Iterable[str], closing: str, margin: int = 30) -> str:
        """Items between brackets: on one line if they fit after `margin`, or else on several."""
        items = list(items)
        line = f"{opening}{', '.join(items)}{closing}"
        if margin + len(line) <= WIDTH or len(items) < 2:
            return line
        return "\n".join([opening, *(self.indent + row for row in filled(items)), closing])


def filled(items: Iterable[str], mark: str = ",") -> list[str]:
    """Lines of items with a mark after each, broken only between items."""
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) < WIDTH - 10:
            lines[-1] += f" {item}{mark}"
        else:
            lines.append(item + mark)
    return lines


def in_rows(items: Sequence[str], per_line: int) -> list[str]:
    """Lines of so many items, with a comma after each. Quicker than `filled`."""
    return [f"{', '.join(items[at : at + per_line])}," for at in range(0, len(items), per_line)]

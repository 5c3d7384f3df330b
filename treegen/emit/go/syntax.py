"""How Go spells literals, names and tests, as gofmt would leave them."""

import re
from collections.abc import Mapping, Sequence

from treegen.emit.branches import Step
from treegen.emit.expressions import inner_parts, with_more_names
from treegen.emit.job import Job
from treegen.emit.procedural.columns import Parameter, ValueType
from treegen.emit.procedural.language import Limits
from treegen.emit.procedural.names import Namer, camel_case, only_ascii, pascal_case
from treegen.emit.procedural.paths import Paths
from treegen.emit.procedural.tables import LANES
from treegen.emit.procedural.typed import TypedLanguage
from treegen.errors import OptionError
from treegen.ir import Feature, Label, Match
from treegen.ir.cells import grouped_number_pattern
from treegen.ir.formula import Expression, Formula, Op

_KEYWORDS = """
    break case chan const continue default defer else fallthrough for func go goto if import
    interface map package range return select struct switch type var
"""
# What the functions that have columns or parts of the formula as variables refer to, and
# the names that a column's constants could take.
_OUR_NAMES = """
    false falseWords float64 ifAtMost larger lowIfMissing math missingTexts numberFormat row scores
    trimmed true trueWords unlessListed unlessWithin
"""
_MOST_NODES_TO_READ = 256
_LEAST_SHARE_OF_USEFUL_STEPS = 0.8
_ARITHMETIC = {Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE, Op.SIGMOID}
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


class Go(TypedLanguage):
    indent = "\t"
    semicolon = ""
    constant = "{} := {}"
    steps: Mapping[Step, tuple[str, str]] = {
        Step.IF: ("if ", " {"),
        Step.ELIF: ("} else if ", " {"),
        Step.ELSE: ("} else {", ""),
        Step.END: ("}", ""),
    }
    limits = Limits(tree=4096, forest=20_000, depth=100)
    puts_likelier_side_first = True
    joins_equal_branches = False  # go vet refuses a category that a condition lists twice
    type_names: Mapping[ValueType, str] = {
        ValueType.DOUBLE: "float64",
        ValueType.INT32: "int",
        ValueType.INT64: "int64",
        ValueType.BOOLEAN: "bool",
        ValueType.TEXT: "string",
    }
    operations: Mapping[Op, str] = {
        # Without the conversion, Go may fuse a product with a later sum, even in another statement.
        Op.MULTIPLY: "float64({0} * {1})",
        Op.ABS: "math.Abs({0})",
        Op.MAX: "larger({0}, {1})",
        Op.EXP: "math.Exp({0})",
        Op.LOG: "math.Log({0})",
        Op.LOG1P: "math.Log1p({0})",
        Op.SIGMOID: "1.0 / (1.0 + math.Exp(-{0}))",
        Op.IF_AT_MOST: "ifAtMost({0}, {1}, {2}, {3})",
    }
    rounding: Mapping[Match, str] = {
        Match.TRUNCATED: "math.Trunc({})",
        Match.FLOORED: "math.Floor(float64(float32({})))",
    }

    @staticmethod
    def in_comment(text: str) -> str:
        """go vet takes any comment with +build in it for a mistaken build constraint."""
        return text.replace("+build", "+ build")

    def namer(self) -> Namer:
        return Namer(f"{_KEYWORDS} {_OUR_NAMES}".split(), plain=only_ascii, joined=camel_case)

    def fields(self, names: Sequence[str]) -> list[str]:
        return Namer((), plain=only_ascii, joined=pascal_case).names(names)

    def constant_name(self, identifier: str) -> str:
        return identifier

    def takes_statements(self, paths: Paths, job: Job) -> bool:
        """Unbalanced trees are faster as statements, since lanes wait for the deepest walk."""
        if job.model.is_single_tree or job.model.n_nodes <= _MOST_NODES_TO_READ:
            return True
        n_tests = paths.shares[paths.is_split].sum()
        return bool(n_tests < _LEAST_SHARE_OF_USEFUL_STEPS * paths.usual_depths(LANES).sum())

    def prepared(self, formula: Formula) -> Formula:
        """One operator to a statement, since gofmt spaces operators by how they are nested."""
        n_outputs = len(formula.outputs)
        parts = with_more_names(
            formula.outputs + formula.decision_values,
            lambda part, operand: (
                (len(part.operands) > 1 or part.op is Op.SIGMOID) and _has_arithmetic(operand)
            ),
        )
        values = (x.named("value") if _has_arithmetic(x) else x for x in parts[n_outputs:])
        return Formula(tuple(parts[:n_outputs]), tuple(values))

    def number(self, value: float) -> str:
        return {"inf": "math.Inf(1)", "-inf": "math.Inf(-1)"}.get(text := repr(value), text)

    def literal(self, value: Label) -> str:
        if isinstance(value, bool):
            return "true" if value else "false"
        if isinstance(value, str):
            return f'"{"".join(map(_escaped, value))}"'
        return repr(value)

    def sequence(self, items: Sequence[str], margin: int = 20) -> str:
        return self.listed(f"[{len(items)}]float64{{", items, "}", margin)

    def local(self, column: Parameter, value: str) -> str:
        return self.constant.format(column.variable, value)

    def text_set(self, texts: Sequence[str]) -> tuple[str, str]:
        return "", self.listed("setOf(", map(self.literal, texts), ")")

    def codes(self, categories: Sequence[str] | Sequence[float]) -> tuple[str, str]:
        return "", self.listed("codesOf(", map(self.literal, categories), ")")

    def date_patterns(self, patterns: Sequence[str]) -> tuple[str, str]:
        # Before Go 1.22, a named group needs the P.
        compiled = (self._pattern("(?i)" + x.replace("(?<", "(?P<")) for x in patterns)
        return "", self.listed("[]*regexp.Regexp{", compiled, "}")

    def number_format(self, feature: Feature) -> tuple[str, str]:
        form = feature.number_format
        grouping = self._pattern(f"^{grouped_number_pattern(form)}$") if form.thousands else "nil"
        units = ", ".join(map(self.literal, sorted(form.units, key=len, reverse=True)))
        marks = map(self.literal, (form.decimal, form.thousands))
        details = [*marks, grouping, f"[]string{{{units}}}", self.literal(form.lenient)]
        return "", self.listed("numberFormat{", details, "}")

    def _pattern(self, pattern: str) -> str:
        return f"regexp.MustCompile({self.literal(pattern)})"

    def is_category(self, column: Parameter, literal: str) -> str:
        return f"{column.variable} == {literal}"

    def is_missing(self, column: Parameter) -> str:
        name = column.variable
        return f"{name} == Missing" if column.has_text else f"math.IsNaN({name})"


def _has_arithmetic(part: Expression) -> bool:
    return not part.name and any(each.op in _ARITHMETIC for each in inner_parts(part))


def _escaped(char: str) -> str:
    if char in _ESCAPES or char.isprintable():
        return _ESCAPES.get(char, char)
    return "".join(f"\\x{byte:02x}" for byte in char.encode(errors="surrogatepass"))


def check_package(package: str) -> None:
    if not re.fullmatch(r"[A-Za-z]\w*", package, re.ASCII) or package in _KEYWORDS.split():
        raise OptionError(f"--package {package!r} is not the name of a Go package, such as risk.")


GO = Go()

"""How Java spells literals, names and tests. The file is ASCII, whatever javac takes it to be."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from treegen.emit.job import Job
from treegen.emit.procedural.columns import Parameter, ValueType
from treegen.emit.procedural.language import Limits
from treegen.emit.procedural.names import Namer, camel_case, only_ascii
from treegen.emit.procedural.paths import Paths
from treegen.emit.procedural.typed import TypedLanguage
from treegen.errors import OptionError
from treegen.ir import Feature, Label, Match
from treegen.ir.cells import grouped_number_pattern, unit_pattern
from treegen.ir.formula import Op

LARGEST_COMPILED_METHOD = 8_000
"""Bytes of bytecode. HotSpot only ever interprets a larger method."""

_KEYWORDS = """
    abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface
    long native new null package permits private protected public record return sealed short static
    strictfp super switch synchronized this throw throws transient true try var void volatile while
    yield
"""
# What the methods that have columns or parts of the formula as variables refer to.
_OUR_NAMES = "falseWords missingTexts row scores trueWords"
_OUR_TYPES = """
    ArrayList Arrays BigDecimal Boolean Cell Cells CharSequence Character DateTimeException Double
    HashMap HashSet IllegalArgumentException Integer List LocalDate LocalDateTime Locale Long Map
    Matcher Math Normalizer Number NumberFormat Object Pattern Row Set String StringBuilder System
    Temporal ZoneOffset ZonedDateTime java
"""
_LONGEST_STRING = 20_000  # a constant holds 65,535 bytes, and a character takes up to three
_LONGEST_PACKED_LINE = 80


class Java(TypedLanguage):
    constant = "double {} = {};"
    limits = Limits(tree=4096, forest=256, depth=60)
    puts_likelier_side_first = True
    type_names: Mapping[ValueType, str] = {
        ValueType.DOUBLE: "double",
        ValueType.INT32: "int",
        ValueType.INT64: "long",
        ValueType.BOOLEAN: "boolean",
        ValueType.TEXT: "String",
    }
    operations: Mapping[Op, str] = {
        Op.ABS: "Math.abs({0})",
        Op.MAX: "Math.max({0}, {1})",
        Op.EXP: "Math.exp({0})",
        Op.LOG: "Math.log({0})",
        Op.LOG1P: "Math.log1p({0})",
        Op.SIGMOID: "1.0 / (1.0 + Math.exp(-{0}))",
        Op.IF_AT_MOST: "({0} <= {1}\n  ? {2}\n  : {3})",
    }
    rounding: Mapping[Match, str] = {
        Match.TRUNCATED: "truncated({})",
        Match.FLOORED: "Math.floor((float) {})",
    }

    @staticmethod
    def in_comment(text: str) -> str:
        """Printable text after //. javac reads \\u000a as a line break even there."""
        text = re.sub(r"\\+(?=u|[^ -~])", lambda run: run[0] + "\\" * (len(run[0]) % 2), text)
        return re.sub("[^ -~]+", lambda run: _quoted(run[0])[1:-1], text)

    def namer(self) -> Namer:
        return Namer(f"{_KEYWORDS} {_OUR_NAMES}".split(), plain=only_ascii, joined=camel_case)

    def fields(self, names: Sequence[str]) -> list[str]:
        return self.namer().names(names)

    def constant_name(self, identifier: str) -> str:
        """Distinct identifiers stay distinct."""
        return re.sub("(?=[A-Z])", "_", identifier).upper()

    def takes_statements(self, paths: Paths, job: Job) -> bool:
        """Whether HotSpot would compile them, by the most bytes that javac takes for each."""
        model, nodes = job.model, paths.trees
        leaves = nodes.value[~paths.is_split]
        size = 11 * int(paths.is_split.sum()) + 13 * len(nodes.left_categories.codes)
        n_cleaned = sum(f.is_categorical or bool(f.missing_range) for f in model.inputs)
        size += 20 * n_cleaned + 20 * model.n_scores + 5 * len(leaves)
        if not model.is_plain_tree:
            size += 12 * int(np.count_nonzero(leaves, axis=1).clip(1).sum())
        elif job.options.proba:
            # Each item of an array is stored by code, which is shorter for 0, 1 and small indexes.
            each = sum(4 + (at > 5) + (at > 127) for at in range(nodes.width))
            size += each * len(leaves) + 2 * int(np.isin(leaves, (0, 1), invert=True).sum())
        return size < LARGEST_COMPILED_METHOD

    def number(self, value: float) -> str:
        infinite = {"inf": "Double.POSITIVE_INFINITY", "-inf": "Double.NEGATIVE_INFINITY"}
        return infinite.get(text := repr(value), text)

    def literal(self, value: Label) -> str:
        if isinstance(value, bool):
            return "true" if value else "false"
        if isinstance(value, int):
            return f"{value}L" if abs(value) >= 2**31 else str(value)
        if isinstance(value, float):
            return self.number(value)
        if len(value) <= _LONGEST_STRING:
            return _quoted(value)
        return f'String.join("", {", ".join(map(_quoted, _pieces(value, _LONGEST_STRING)))})'

    def sequence(self, items: Sequence[str], margin: int = 20) -> str:
        return self.listed("new double[] {", items, "}", margin)

    def arguments(self, function: str, items: Iterable[str], margin: int = 50) -> str:
        """A call, whose last argument cannot have a comma after it."""
        return re.sub(r",\n\)$", ")", self.listed(f"{function}(", items, ")", margin))

    def texts(self, texts: Sequence[str], most_listed: int = 32) -> str:
        """A List<String>. A long one is packed, since each item would be code and a constant."""
        if len(texts) <= most_listed:
            return self.arguments("List.of", map(self.literal, texts))
        lengths = (len(text.encode("utf-16-le", "surrogatepass")) // 2 for text in texts)
        whole = "".join(f"{length}:{text}" for length, text in zip(lengths, texts, strict=True))
        return self.packed("texts", _pieces(whole, _LONGEST_PACKED_LINE))

    def numbers(self, function: str, words: Sequence[str]) -> str:
        """An array that `function` parses from text when the class is loaded."""
        longest = max(map(len, words), default=0) + 1
        n = max(_LONGEST_PACKED_LINE // longest, 1)
        lines = [f"{' '.join(words[at : at + n])} " for at in range(0, len(words), n)]
        return self.packed(function, lines)

    def packed(self, function: str, lines: Sequence[str]) -> str:
        """javac joins the lines of each argument into one constant."""
        n, literals = _LONGEST_STRING // 2 // _LONGEST_PACKED_LINE, list(map(_quoted, lines))
        parts = (f"\n{self.indent}+ ".join(literals[at : at + n]) for at in range(0, len(lines), n))
        return f"{function}(\n{self.indent}" + f",\n{self.indent}".join(parts) + ")"

    def local(self, column: Parameter, value: str) -> str:
        return f"{self.type_names[column.value_type]} {column.variable} = {value};"

    def text_set(self, texts: Sequence[str]) -> tuple[str, str]:
        return "Set<String>", f"Set.copyOf({self.texts(texts)})"

    def codes(self, categories: Sequence[str] | Sequence[float]) -> tuple[str, str]:
        words = list(map(str, categories))
        if categories and not isinstance(categories[0], str):
            listed = f"doubles({_quoted(' '.join(words))})"
            value = listed if len(words) <= 10 else self.numbers("doubles", words)
            return "Map<Object, Integer>", f"codes(Arrays.stream({value}).boxed().toArray())"
        return "Map<Object, Integer>", f"codes({self.texts(words)}.toArray())"

    def date_patterns(self, patterns: Sequence[str]) -> tuple[str, str]:
        compiled = (f"Pattern.compile({self.literal(f'(?i){each}')})" for each in patterns)
        return "List<Pattern>", self.arguments("List.of", compiled)

    def number_format(self, feature: Feature) -> tuple[str, str]:
        form = feature.number_format
        grouping = grouped_number_pattern(form) if form.thousands else ""
        unit = unit_pattern(form) if form.units else ""
        details: list[Label] = [form.decimal, form.thousands, grouping, unit, form.lenient]
        return "NumberFormat", self.arguments("new NumberFormat", map(self.literal, details))

    def is_category(self, column: Parameter, literal: str) -> str:
        return f"{literal}.equals({column.variable})"

    def is_missing(self, column: Parameter) -> str:
        name = column.variable
        return f"{name} == null" if column.has_text else f"Double.isNaN({name})"


def _quoted(text: str) -> str:
    """JSON's escapes are Java's too, and it never writes a line break or a quote as \\uXXXX."""
    return json.dumps(text).replace("\x7f", "\\u007f")


def _pieces(text: str, length: int) -> list[str]:
    return [text[at : at + length] for at in range(0, len(text), length)]


def check_names(name: str, package: str | None) -> None:
    def is_legal(word: str) -> bool:
        return bool(re.fullmatch(r"[A-Za-z]\w*", word, re.ASCII)) and word not in _KEYWORDS.split()

    if not is_legal(name):
        raise OptionError(
            f"{name!r} cannot name a Java class, which its file is named after. For --name and -o, "
            "use a letter and then letters, digits or '_', and no keyword."
        )
    if name in _OUR_TYPES.split() or re.fullmatch(r"Columns\d+", name):
        raise OptionError(f"The Java class uses the name {name!r} itself. Choose another --name.")
    if package is not None and not all(map(is_legal, package.split("."))):
        raise OptionError(f"--package {package!r} is not a Java package, such as com.example.risk.")


JAVA = Java()

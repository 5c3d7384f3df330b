"""How C spells literals, names and tests."""

import re
from collections.abc import Mapping, Sequence

from treegen.emit.procedural.columns import Parameter, ValueType
from treegen.emit.procedural.language import WIDTH, Language, Limits
from treegen.emit.procedural.names import Namer, lower_ascii
from treegen.errors import LimitError, OptionError
from treegen.ir import Label
from treegen.ir.formula import Op

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t char32_t
    char8_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
    virtual void volatile wchar_t while xor xor_eq
"""
# Macros in lower case, from compilers and from headers that may be included first.
_MACROS = """
    complex errno far i386 imaginary interface linux math_errhandling mips near noreturn small
    sparc stderr stdin stdout sun unix
"""
# What the function that holds the trees refers to.
_OUR_NAMES = "exp fabs floor isnan log log1p probabilities row size_t sums trunc unwanted"
_OUR_PREFIXED_NAMES = "best classes find_text finish largest text_columns values"

_ESCAPES = {ord('"'): '\\"', ord("\\"): "\\\\", ord("\n"): "\\n", ord("\t"): "\\t"}
_BYTES = [
    _ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")
    for byte in range(256)
]


class C(Language):
    constant = "const double {} = {};"
    has_batch_function = True
    # Past these, tables are much quicker to build, and for a forest also to run. C99 promises only
    # 127 nested blocks, and an `else if` counts as two.
    limits = Limits(tree=4096, forest=256, depth=60)
    type_names: Mapping[ValueType, str] = {
        ValueType.DOUBLE: "double ",
        ValueType.INT32: "int ",
        ValueType.INT64: "long long ",
        ValueType.BOOLEAN: "int ",
        ValueType.TEXT: "const char *",
    }
    operations: Mapping[Op, str] = {
        Op.ABS: "fabs({0})",
        Op.MAX: "({0} > {1} ? {0} : {1})",
        Op.EXP: "exp({0})",
        Op.LOG: "log({0})",
        Op.LOG1P: "log1p({0})",
        Op.SIGMOID: "1.0 / (1.0 + exp(-{0}))",
        Op.IF_AT_MOST: "({0} <= {1}\n  ? {2}\n  : {3})",
    }

    def __init__(self, name: str | None) -> None:
        if name is not None and not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
            raise OptionError(
                f"--name {name!r} cannot start a C name. Use a letter, then letters, digits or '_'."
            )
        self.prefix = name or "model"
        self.missing = f"{self.prefix.upper()}_MISSING"
        self._constant_namer = Namer((), plain=lower_ascii)
        self._constants: dict[str, dict[int, str]] = {}

    @staticmethod
    def in_comment(text: str) -> str:
        """Printable text that cannot close a comment, open one, or hold a trigraph."""
        return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text)

    def namer(self) -> Namer:
        """Its names are in lower case, since any header may define a macro in upper case."""
        ours = [f"{self.prefix}_{name}" for name in _OUR_PREFIXED_NAMES.split()]
        return Namer([*f"{_KEYWORDS} {_MACROS} {_OUR_NAMES}".split(), *ours], plain=lower_ascii)

    def constants(self, column: Parameter) -> dict[int, str]:
        """The name by which statements know each category of a text column that is tested."""
        field, name = column.variable, self._constant_namer.name
        if field not in self._constants:
            self._constants[field] = {
                code: f"{self.prefix}_IS_{name(f'{field} {category}')}".upper()
                for code, category in zip(
                    column.tested_codes, column.tested_categories, strict=True
                )
            }
        return self._constants[field]

    def number(self, value: float) -> str:
        return c_number(value)

    def literal(self, value: Label) -> str:
        return c_literal(value)

    def is_missing(self, column: Parameter) -> str:
        if column.has_text:
            return f"{column.variable} == {self.missing}"
        return f"isnan({column.variable})"

    def is_among(self, column: Parameter, codes: Sequence[int], or_missing: bool) -> str:
        if column.has_text:
            categories = [self.constants(column)[code] for code in codes]
        else:
            categories = [str(column.category_number(code)) for code in codes]
        tests = [f"{column.variable} == {category}" for category in categories]
        tests += [self.is_missing(column)] * or_missing
        is_short = sum(map(len, tests)) < WIDTH - 30
        return (" || " if is_short else f" ||\n{self.indent * 2}").join(tests) or "0"


def c_number(value: float) -> str:
    return repr(value).replace("inf", "HUGE_VAL")


def c_literal(value: Label) -> str:
    if isinstance(value, float):
        return c_number(value)
    if not isinstance(value, str):
        if abs(value) >= 2**63:
            raise LimitError(f"The class {value} is too large for a C integer.")
        return str(int(value))
    escaped = "".join(map(_BYTES.__getitem__, utf8(value)))
    return '"' + re.sub(r"(?<=\?)\?", r"\\?", escaped) + '"'  # "??" could start a trigraph


def utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")

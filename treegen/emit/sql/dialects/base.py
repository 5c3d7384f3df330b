"""How SQL is spelled unless a dialect says otherwise. All quoting happens here or in a dialect."""

import re
import string
from collections.abc import Mapping, Sequence
from typing import ClassVar

from treegen.emit.sql.dialects.traits import (
    Calendar,
    CategoryFlags,
    Except,
    Function,
    Lateral,
    Limits,
    LocalTime,
    Loops,
    PackedRow,
    Tables,
)
from treegen.emit.sql.formatting import QUOTED_NEWLINE, Outline, bracketed, case, indented, listed
from treegen.emit.sql.plan import Plan
from treegen.errors import ModelError
from treegen.ir import Kind, Label
from treegen.ir.formula import Op

_CONTROL = re.compile(r"([\x01-\x1f\x7f])")
_UNWRITABLE = re.compile(r"[\x00\ud800-\udfff]")

_SHORT_NUMBER = re.compile(r"(?=-?.{3,16}$)-?\d+\.\d+")
_LONGEST_PLAIN_LOOK_UP = 8

Item = tuple[str, str, bool]
"""A column of a stage: its name, its SQL, and whether it is text."""


class Dialect:
    name: ClassVar[str]
    is_run = True
    """Whether treegen's tests run this dialect on its engine."""

    # Names
    quote = '"'
    ignores_case = True
    longest_name = 255
    cuts_long_names = False
    """Whether the engine shortens a longer name by itself, counting bytes."""

    # Types and functions
    double_type = "DOUBLE"
    text_type = "VARCHAR"
    nan_texts: tuple[str, ...] = ()
    """What the engine makes of a NaN as text. Empty if it has no NaN."""
    has_backslash_escapes = False
    trim_drops_collation = False
    trims_other_spaces = False
    """Whether a plain TRIM also removes a tab or a no-break space."""
    has_booleans = True
    """Whether a boolean column is 'true' or 'false' as text, and not 1 or 0."""
    has_zerofill = False
    """Whether a column of numbers can have leading zeros as text."""
    compares_booleans_to_words = False
    """Whether such a column can equal 'Yes', which is shorter to ask than `is_typed`."""
    length_function = "LENGTH"
    substring_function = "SUBSTR"
    greatest = "GREATEST({all})"
    exp = "EXP({0})"
    log = "LN({0})"
    regex_test = ""
    """Whether the text {0} has a match of the pattern {1}. Empty if the engine cannot tell."""
    regex_group = ""
    """What the one group of that pattern matches."""
    usual_characters = f"{string.ascii_lowercase}{string.digits} {string.punctuation}"
    """Those that `has_rare_character` lets pass, in either case."""
    space_pattern = " "
    """Any one character that TRIM removes."""
    calendar: Calendar | None = None
    local_time: LocalTime | None = None
    tells_timestamps = True
    """Whether `is_typed` can tell a timestamp from its text."""
    shows_iso_dates = ""
    """Whether a DATE is ISO as text, where a setting can make it look like a table's own format."""

    # Shape
    hiding: PackedRow | Except | Lateral | None = None
    """How helper columns stay out of the result. With no way, each output is a subquery."""
    fence = ""
    """Ends a stage that the optimiser would otherwise copy into each of its uses."""
    materialized = ""
    """The same, as a word before the stage."""
    has_correlated_subqueries = True
    correlates_ctes = True
    row_order = ""
    """Ends a query whose correlated subqueries would put its rows in another order."""
    is_vectorized = False
    has_arrays = False
    flags: CategoryFlags | None = None
    loops: Loops | None = None
    function: Function | None = None
    create_view = "CREATE OR REPLACE VIEW"
    limits = Limits()
    tables = Tables()

    def identifier(self, name: str) -> str:
        return self.quote + writable(name).replace(self.quote, self.quote * 2) + self.quote

    def column(self, table: str, name: str) -> str:
        return f"{table}.{self.identifier(name)}"

    def legal_name(self, name: str) -> str:
        """`name`, with an underscore for each character that a new column cannot have."""
        return name

    def folded(self, name: str) -> str:
        """How the engine stores `name` when a table is created without quotes."""
        return name

    def string(self, text: str) -> str:
        """A literal on one line, which survives a change of line endings."""
        if self.has_backslash_escapes:
            escaped = text.replace("\\", "\\\\").replace("'", "\\'")
            escaped = _CONTROL.sub(lambda found: self.character(ord(found[0])), escaped)
            return f"'{writable(escaped)}'"
        pieces = [
            self.character(ord(piece)) if position % 2 else self.plain_string(piece)
            for position, piece in enumerate(_CONTROL.split(text))
            if piece or not text
        ]
        return pieces[0] if len(pieces) == 1 else f"({self.concat(*pieces)})"

    def plain_string(self, text: str) -> str:
        return "'" + writable(text).replace("'", "''") + "'"

    def character(self, code: int) -> str:
        return f"\\x{code:02x}" if self.has_backslash_escapes else f"CHR({code})"

    def number(self, value: float) -> str:
        """Exactly this double. Without an exponent, most engines would read a DECIMAL."""
        text = repr(value)
        return text if "e" in text else text.removesuffix(".0") + "e0"

    def leaf(self, value: float) -> str:
        """As `number`, for beside a `double`. Up to 15 digits convert exactly from DECIMAL."""
        return repr(value) if _SHORT_NUMBER.fullmatch(repr(value)) else self.number(value)

    def double(self, value: float) -> str:
        """As `number`, and sure to have the type of a double."""
        return self.number(value)

    def lone_tree(self, outline: Outline, values: Sequence[float]) -> str | None:
        """The CASE with plain leaves and one cast, if that gives exactly these doubles.

        It costs a conversion for each row, which is too much for each tree of a forest.
        """
        return None

    def threshold(self, value: float) -> str:
        """As `number`, to compare with a double."""
        return self.leaf(value).removesuffix(".0")

    def one_of_many(self, threshold: float, value: str) -> str:
        """A threshold of `value`, in a model that has thousands."""
        return self.threshold(threshold)

    def misreads_across(self, threshold: float) -> bool:
        """Whether the engine may read a number's text to the wrong side of `threshold`."""
        return False

    def boolean(self, value: bool) -> str:
        return "TRUE" if value else "FALSE"

    def label(self, value: Label) -> str:
        if isinstance(value, str):
            return self.string(value)
        if isinstance(value, bool):
            return self.boolean(value)
        return self.number(value) if isinstance(value, float) else str(value)

    def array(self, items: Sequence[str]) -> str:
        """Needed if `has_arrays`."""
        return f"[{listed(items)}]"

    def look_up(self, literals: Sequence[str], position: str) -> str:
        """One of `literals`, counting from 1."""
        if self.has_arrays:
            return f"{self.array(literals)}[{position}]"

        def among(low: int, high: int) -> str:
            size = 1
            while size * _LONGEST_PLAIN_LOOK_UP < high - low:
                size *= _LONGEST_PLAIN_LOOK_UP
            ends = [*range(low + size, high, size), high]
            *results, last = [
                literals[start] if end - start == 1 else among(start, end)
                for start, end in zip([low, *ends], ends, strict=False)
            ]
            if size == 1:
                arms = [f"WHEN {end} THEN {x}" for end, x in zip(ends, results, strict=False)]
                return f"CASE {position} {' '.join(arms)} ELSE {last} END"
            tests = [f"{position} <= {end}" for end in ends]
            return case(list(zip(tests, results, strict=False)), last)

        return among(0, len(literals))

    def look_up_number(self, values: Sequence[float], position: str) -> str:
        return self.look_up(list(map(self.double, values)), position)

    def bit(self, condition: str) -> str:
        return f"CASE WHEN {condition} THEN 1 ELSE 0 END"

    def text_list(self, texts: Sequence[str], is_for_numbers: bool) -> str | None:
        """These texts as one helper for `is_unlisted`, if the dialect can hold them so.

        That is a value, or a query in a dialect that has no `hiding`.
        """
        return self.array(list(map(self.string, texts)))

    def is_unlisted(self, text: str, listed: str) -> str:
        """Whether `text` is neither NULL nor in a `text_list`."""
        raise NotImplementedError

    def is_typed(self, cell: str) -> str:
        """Whether the cell is anything but text."""
        raise NotImplementedError

    def as_text(self, cell: str) -> str:
        return f"CAST({cell} AS {self.text_type})"

    def as_exact_text(self, cell: str) -> str:
        """As `as_text`, and free of the column's collation, unless `is_in` sees to that."""
        return self.as_text(cell)

    def as_double(self, cell: str) -> str:
        return f"CAST({cell} AS {self.double_type})"

    def is_number(self, text: str) -> str:
        """Whether all of `text` is a plain number. Needed if there is no `regex_test`."""
        raise NotImplementedError

    def has_rare_character(self, text: str, plan: Plan) -> str:
        """Whether `text` holds a tab, a line break or anything else that is not plain ASCII."""
        if self.regex_test:
            return self.regex_test.format(text, self.string("(?s).*[^ -~].*"))
        return f"{self.trim(f'LOWER({text})', self.usual_characters, 'L')} <> ''"

    def number_arms(self, cell: str, is_flag: bool, is_code: bool) -> list[tuple[str, str]]:
        """Arms of a CASE that give a number or its plain text as a double, but never NaN.

        If it `is_flag`, the column may be a boolean one. Unless it `is_code`, text that is not
        missing goes on to `last_resort`.
        """
        raise NotImplementedError

    def digits_arms(self, cell: str, text: str) -> list[tuple[str, str]]:
        """Arms of a CASE for where the cell is a number, and its `text` is not its plain digits."""
        stripped = self.trim(text, "0", "R")
        return [
            (f"{stripped} LIKE '%.' AND {self.is_typed(cell)}", f"REPLACE({stripped}, '.', '')")
        ]

    def plain_number(self, text: str) -> str:
        """A number's text without needless zeros. Needed if a function `takes_numbers_as_text`."""
        raise NotImplementedError

    def typed_number(self, cell: str) -> str:
        """A cell that is not text, as a double that `without_nan` can clean."""
        return self.as_double(cell)

    def typed_flag(self, cell: str) -> str:
        """As `typed_number`, for a column that may be a boolean one."""
        return self.typed_number(cell)

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, {self.as_double(repr('NaN'))})" if self.nan_texts else number

    def is_in(self, text: str, choices: Sequence[str], negated: bool = False) -> str:
        """Whether `text` is exactly one of these texts."""
        return self.is_among(text, [self.string(choice) for choice in choices], negated)

    def is_among(self, value: str, literals: Sequence[str], negated: bool = False) -> str:
        if not literals:
            return f"{value} IS NOT NULL" if negated else "1 = 0"
        if len(literals) == 1:
            return f"{value} {'<>' if negated else '='} {literals[0]}"
        return f"{value} {'NOT IN' if negated else 'IN'} ({listed(literals)})"

    def matches(self, text: str, pattern: str) -> str:
        """Whether all of `text` fits a regular expression. It needs a `regex_test`."""
        return self.regex_test.format(text, self.string(f"^{pattern}$"))

    def trim(self, text: str, characters: str = " ", side: str = "") -> str:
        """`side` is "L", "R", or empty for both."""
        rest = "" if characters == " " else f", {self.string(characters)}"
        return f"{side}TRIM({text}{rest})"

    def trim_exactly(self, text: str, characters: str) -> str:
        """As `trim`, where no other kind of space may go with the plain one."""
        if self.trims_other_spaces:
            return f"TRIM({text}, {self.string(characters)})"
        return self.trim(text, characters)

    def concat(self, *texts: str) -> str:
        return " || ".join(texts)

    def substring(self, text: str, start: int | str, length: int | str = 99) -> str:
        return f"{self.substring_function}({text}, {start}, {length})"

    def utc_text(self, text: str) -> str | None:
        """ISO text with an offset, as ISO text in UTC, if the dialect can without a calendar."""
        return None

    def usual_date_arms(self, text: str, kind: Kind) -> list[tuple[str, str]]:
        """Arms of a CASE that spare the engine's own way to write a date the slower checks."""
        return []

    def parsed_timestamp(self, text: str, date_format: str) -> str | None:
        """The text as ISO if it has this format, or else NULL. None if the engine cannot."""
        return None

    def fail(self, message: str, cell: str, plan: Plan | None) -> str:
        """An expression of any type that stops the query, if and only if a row reaches it."""
        return f"error({self.concat(self.string(message), self.as_text(cell))})"

    def last_resort(self, cell: str, plan: Plan) -> str | None:
        """For text that `number_arms` passed over: its number, or a shorter `fail`."""
        return None

    def add_up(self, terms: Sequence[str]) -> str:
        """The sum, added from left to right."""
        return "\n+ ".join(terms)

    @property
    def operations(self) -> dict[Op, str]:
        """See `Printer`."""
        return {
            Op.ABS: "ABS({0})",
            Op.MAX: self.greatest,
            Op.EXP: self.exp,
            Op.LOG: self.log,
            Op.LOG1P: self.log.format("1 + {0}"),
            Op.SIGMOID: f"1 / (1 + {self.exp.format('-{0}')})",
            Op.IF_AT_MOST: "CASE\n  WHEN {0} <= {1} THEN {2}\n  ELSE {3}\nEND",
        }

    def stage_columns(self, columns: list[str], n_stages: int) -> list[str]:
        """The select list of a stage of trees or sums."""
        return columns

    def lateral(self, items: Sequence[Item], alias: str, is_heavy: bool) -> str:
        """One stage as an item of FROM. It `is_heavy` if it holds trees or sums."""
        columns = indented(",\n".join(f"{sql} AS {name}" for name, sql, _ in items))
        return bracketed(f"SELECT\n  {columns}") + f" AS {alias}"

    def let(self, items: Mapping[str, str], alias: str) -> tuple[str, str, list[str]] | None:
        """What goes before and after an expression to bind these names, and how to read each."""
        return None

    def is_referred_to(self, name: str) -> str:
        """Whether a foreign key refers to this table, where dropping it would then delete rows."""
        return ""

    def settings(self, query: str, is_script: bool = False) -> list[str]:
        """The SET statements that `query` needs before it."""
        return []

    def comment(self, text: str) -> str:
        return f"-- {text}"


def are_short_decimals(values: Sequence[float]) -> bool:
    """Whether one DECIMAL type holds them all, and converts each to its double exactly."""
    texts = [repr(value) for value in values]
    if not all(map(_SHORT_NUMBER.fullmatch, texts)):
        return False
    wholes, fractions = zip(*(text.lstrip("-").split(".") for text in texts), strict=True)
    return max(map(len, wholes)) + max(map(len, fractions)) <= 15


def writable(text: str) -> str:
    """The user's text, ready to go between quotes."""
    if _UNWRITABLE.search(text):
        raise ModelError(
            f"SQL cannot hold {text!r}, which has a NUL or a broken character. "
            "Remove that from the table and train again."
        )
    return text.replace("\n", QUOTED_NEWLINE)

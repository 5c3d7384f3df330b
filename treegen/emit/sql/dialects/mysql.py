"""MySQL 8.0.17 or later, and MariaDB 10.6 or later."""

import re
from collections.abc import Sequence

from treegen.emit.sql.dialects.base import Dialect, Item
from treegen.emit.sql.dialects.traits import Function, Lateral, Limits, Tables
from treegen.emit.sql.formatting import indented
from treegen.emit.sql.plan import Plan
from treegen.errors import OptionError

_TEXT = "LONGTEXT CHARACTER SET utf8mb4"
_NUMBER = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?[[:space:]]*$"


class MySQL(Dialect):
    name = "mysql"
    quote = "`"
    longest_name = 64

    text_type = _TEXT
    has_booleans = False
    has_zerofill = True
    length_function = "CHAR_LENGTH"
    regex_test = "{0} REGEXP {1}"

    hiding = Lateral("CROSS JOIN")
    function = Function("mysql_function", 1_000, returns_json=True, takes_numbers_as_text=True)
    # A query joins at most 61 tables, and MariaDB's max_allowed_packet is 16 MiB.
    limits = Limits(terms_per_sum=200, terms=400, stages=50, bytes=16_000_000, script_leaves=20_000)
    tables = Tables(
        (
            "CREATE TABLE {spare} AS\n{fresh}",
            "RENAME TABLE {result} TO {old}, {spare} TO {result},\n"
            "  {copy} TO {spare}, {new} TO {copy}",
        )
    )

    def column(self, table: str, name: str) -> str:
        if self.legal_name(name) != name:
            raise OptionError(
                f"No MySQL column is called {name!r}, as none ends in a space or holds an emoji. "
                "Pass --rename OLD=NEW with its name in the database."
            )
        return super().column(table, name)

    def legal_name(self, name: str) -> str:
        return re.sub(r"[\U00010000-\U0010ffff]|[ \t-\r]\Z", "_", name)

    def string(self, text: str) -> str:
        plain = self.plain_string(text)
        if "\\" in text and len(text) > 20:  # keeps the rest of a long text readable
            pieces = re.split(r"(\\)", text)
            if max(map(len, pieces)) > 1:
                return self.concat(*(self.string(piece) for piece in pieces if piece))
        if "\\" in text or not text.isprintable():  # what a backslash means depends on sql_mode
            return f"_utf8mb4 X'{text.encode().hex().upper()}'"
        return plain if text.isascii() else f"_utf8mb4{plain}"

    def is_typed(self, cell: str) -> str:
        return f"CHARSET({cell}) = 'binary'"

    def as_text(self, cell: str) -> str:
        return f"CONVERT({cell} USING utf8mb4)"

    def number_arms(self, cell: str, is_flag: bool, is_code: bool) -> list[tuple[str, str]]:
        is_number = f"{self.trim(self.as_text(cell))} REGEXP '{_NUMBER}'"
        return [(f"{self.is_typed(cell)} OR {is_number}", self.as_double(cell))]

    def digits_arms(self, cell: str, text: str) -> list[tuple[str, str]]:
        return [(f"{self.is_typed(cell)} AND {text} REGEXP '^[-.0-9]+$'", self.plain_number(text))]

    def plain_number(self, text: str) -> str:
        return f"REGEXP_REPLACE({text}, '^0+(?=[0-9])|^-(?=0$)|[.]0+$', '')"

    def matches(self, text: str, pattern: str) -> str:
        return super().matches(text, f"(?-i){pattern}")  # or the collation would ignore case

    def is_in(self, text: str, choices: Sequence[str], negated: bool = False) -> str:
        # No collation that both engines have tells 'a' from 'a '.
        return super().is_in(f"CAST({text} AS BINARY)", choices, negated)

    def text_list(self, texts: Sequence[str], is_for_numbers: bool) -> str | None:
        return None if any("," in text for text in texts) else self.string(",".join(texts))

    def is_unlisted(self, text: str, listed: str) -> str:
        return f"FIND_IN_SET(CAST({text} AS BINARY), CAST({listed} AS BINARY)) = 0"

    def trim(self, text: str, characters: str = " ", side: str = "") -> str:
        if characters == " ":
            return super().trim(text, characters, side)
        escaped = (c if c.isalnum() else f"\\x{{{ord(c):x}}}" for c in characters)
        run = f"[{''.join(escaped)}]+"
        pattern = {"L": f"^{run}", "R": f"{run}$", "": f"^{run}|{run}$"}[side]
        return f"REGEXP_REPLACE({text}, {self.string(pattern)}, '')"

    def concat(self, *texts: str) -> str:
        return f"CONCAT({', '.join(texts)})"

    def fail(self, message: str, cell: str, plan: Plan | None) -> str:
        # The overflow's message quotes the expression, and so this text.
        return f"EXP(999 + LENGTH({self.concat(self.string(message), cell)}))"

    def lateral(self, items: Sequence[Item], alias: str, is_heavy: bool) -> str:
        # MariaDB has no LATERAL, but JSON_TABLE sees the tables before it, and keeps doubles exact.
        values = indented(",\n".join(sql for _, sql, _ in items), 2)
        columns = ",\n    ".join(
            f"{name} {_TEXT if is_text else 'DOUBLE'} PATH '$[{position}]'"
            for position, (name, _, is_text) in enumerate(items)
        )
        return (
            f"JSON_TABLE(\n  JSON_ARRAY(\n    {values}\n  ),\n"
            f"  '$' COLUMNS (\n    {columns}\n  )\n) AS {alias}"
        )


DIALECT = MySQL()

"""SQL Server 2022 or later, from its manual alone.

https://learn.microsoft.com/sql/sql-server/maximum-capacity-specifications-for-sql-server
"""

import sys
from collections.abc import Sequence

from treegen.emit.sql.dialects.base import Dialect, writable
from treegen.emit.sql.dialects.traits import Lateral, Limits, Tables
from treegen.emit.sql.plan import Plan
from treegen.errors import OptionError

_DATE_STYLES = {"%m/%d/%Y": 101, "%d/%m/%Y": 103, "%d.%m.%Y": 104, "%d-%m-%Y": 105, "%m-%d-%Y": 110}


class TransactSQL(Dialect):
    name = "tsql"
    log = "LOG({0})"
    is_run = False
    longest_name = 128

    double_type = "float(53)"
    has_booleans = tells_timestamps = False
    length_function = "LEN"
    substring_function = "SUBSTRING"

    hiding = Lateral("CROSS APPLY")
    create_view = "CREATE OR ALTER VIEW"
    limits = Limits(
        nesting=8,  # of the 10 levels, reading a cell may take two
        bytes=65_536 * 4_096 // 2,  # a batch is sent as UTF-16
        view_name_parts=2,
        expression_items=65_535,
        expands_helpers=True,
        script_leaves=300,
    )
    tables = Tables(
        (
            "BEGIN TRY BEGIN TRANSACTION DROP TABLE {result}\n"
            "  SELECT * INTO {result} FROM ({fresh}) AS fresh\n"
            "  DROP TABLE {copy} SELECT * INTO {copy} FROM ({fresh}) AS fresh\n"
            "COMMIT END TRY\n"
            "BEGIN CATCH IF @@TRANCOUNT > 0 ROLLBACK; THROW END CATCH",
        ),
        selects_into=True,
    )

    def identifier(self, name: str) -> str:
        return "[" + writable(name).replace("]", "]]") + "]"

    def plain_string(self, text: str) -> str:
        return "N" + super().plain_string(text)

    def character(self, code: int) -> str:
        return f"NCHAR({code})"

    def number(self, value: float) -> str:
        if 0 < abs(value) < sys.float_info.min:
            raise OptionError(f"The model holds {value!r}, which is too small for SQL Server.")
        return super().number(value)

    def threshold(self, value: float) -> str:
        if abs(value) < sys.float_info.min:  # no cell lies between this and the next float down
            return "0" if value >= 0 else self.number(-sys.float_info.min)
        return super().threshold(value)

    def leaf(self, value: float) -> str:
        # The manual does not say how a decimal is rounded to a float, so these must need none.
        return super().leaf(value) if (value * 256).is_integer() else self.number(value)

    def boolean(self, value: bool) -> str:
        return f"CAST({int(value)} AS bit)"

    def is_typed(self, cell: str) -> str:
        # ISNULL gives its second argument the type of its first, and only text keeps the space.
        as_own_type = f"ISNULL(NULLIF({cell}, {cell}), ' 0')"
        return f"{self.as_text(as_own_type)} NOT LIKE ' %'"

    def is_number(self, text: str) -> str:
        # An empty text is cast to 0.
        casts = f"TRY_CAST({text} AS {self.double_type}) IS NOT NULL"
        return f"{casts} AND {self.as_text(text)} LIKE '%[0-9]%'"

    def has_rare_character(self, text: str, plan: Plan) -> str:
        return f"{text} COLLATE Latin1_General_BIN2 LIKE '%[^ -~]%'"

    def number_arms(self, cell: str, is_flag: bool, is_code: bool) -> list[tuple[str, str]]:
        return [(self.is_number(cell), self.as_double(cell))]

    def digits_arms(self, cell: str, text: str) -> list[tuple[str, str]]:
        # As text, a float keeps only six digits.
        whole, number = (f"TRY_CAST({cell} AS {kind})" for kind in ("decimal(38)", "float"))
        is_typed = self.is_typed(cell)
        return [
            (f"{is_typed} AND {whole} = {number}", self.as_text(whole)),
            (is_typed, f"FORMAT({number}, 'G15', 'en-US')"),
        ]

    def text_list(self, texts: Sequence[str], is_for_numbers: bool) -> str | None:
        return None if any("|" in text for text in texts) else self.string("|".join(texts))

    def is_unlisted(self, text: str, listed: str) -> str:
        marked = f"({text} + N'|') COLLATE Latin1_General_BIN2"
        return f"{marked} NOT IN (SELECT value + N'|' FROM STRING_SPLIT({listed}, '|'))"

    def parsed_timestamp(self, text: str, date_format: str) -> str | None:
        day, _, clock = date_format.partition(" ")
        if day not in _DATE_STYLES or clock not in ("", "%H:%M", "%H:%M:%S"):
            return None
        shape = f"[0-9]%{day[2]}%[0-9]{day[2]}{'[0-9]' * 4}{' %' * bool(clock)}"
        parsed = self.as_text(f"TRY_CONVERT(datetime2(0), {text}, {_DATE_STYLES[day]})")
        return f"IIF({text} LIKE '{shape}', {parsed}, NULL)"

    def as_text(self, cell: str) -> str:
        return f"CONVERT(nvarchar(4000), {cell}, 121)"  # style 121 writes dates as ISO

    def is_in(self, text: str, choices: Sequence[str], negated: bool = False) -> str:
        # Every collation ignores trailing spaces, so both sides get an end mark.
        marked = f"({text} + N'|') COLLATE Latin1_General_BIN2"
        return super().is_in(marked, [choice + "|" for choice in choices], negated)

    def trim(self, text: str, characters: str = " ", side: str = "") -> str:
        if characters == " ":
            return super().trim(text, characters, side)
        if side:  # only ever "L". With two arguments, LTRIM needs compatibility level 160.
            others = "".join(sorted(characters, key=lambda character: character != "-"))
            return f"SUBSTRING({text}, PATINDEX('%[^{others}]%', {text} + '|'), 4000)"
        return f"TRIM({self.string(characters)} FROM {text})"

    def concat(self, *texts: str) -> str:
        return " + ".join(texts)

    def fail(self, message: str, cell: str, plan: Plan | None) -> str:
        return f"CAST({self.concat(self.string(message), self.as_text(cell))} AS int)"


DIALECT = TransactSQL()

"""SQL that reads a date or a time from a raw cell, or fails.

Where the engine has a strict `Calendar`, its own types and functions do the work. Otherwise
`date_texts` checks the cell by hand, which takes several stages.
"""

import re

from treegen.emit.sql import date_texts
from treegen.emit.sql.cells import Cell
from treegen.emit.sql.date_texts import CLOCK, YEAR, ZONE
from treegen.emit.sql.dialects.traits import Calendar
from treegen.emit.sql.formatting import bracketed, case
from treegen.ir import Kind
from treegen.ir.cells import clean_value

_DAY = f"{YEAR}-[0-9]{{2}}-[0-9]{{2}}"
_CLOCK = f"[T ]{CLOCK}"
# Some engines have a year 0, or take a day or a month of 0 for 1, or a 60th second.
_STRICT = {"Y": YEAR, "d": "(0?[1-9]|[1-3][0-9])", "m": "(0?[1-9]|1[0-2])", "S": "[0-5]?[0-9]"}


def cleaned(cell: Cell) -> str:
    """A helper column that can be compared with a `literal`."""
    if calendar := _calendar(cell):
        return cell.cleaned(_typed(cell, calendar), sql_type=calendar.type_of(cell.feature.kind))
    return cell.cleaned(date_texts.iso_text(cell), is_text=True)


def literal(cell: Cell, threshold: float) -> str:
    text = cell.dialect.string(str(clean_value(cell.feature, threshold)))
    return calendar.literal(text, cell.feature.kind) if (calendar := _calendar(cell)) else text


def _calendar(cell: Cell) -> Calendar | None:
    return None if cell.feature.kind is Kind.TIME else cell.dialect.calendar


def _typed(cell: Cell, calendar: Calendar) -> str:
    dialect, kind, text = cell.dialect, cell.feature.kind, cell.text
    arms = calendar.own_type_arms(cell.sql, kind)
    if arms and cell.is_typed:
        return arms[0][1]
    arms += [(test, calendar.cast(error, kind)) for test, error in cell.local_time_arms()]
    if any(re.search("[0-9]", spelling) for spelling in cell.feature.missing):
        arms += [(f"NOT ({cell.is_present(text)})", "NULL")]  # such as 1900-01-01

    date_format = date_texts.sql_format(cell.feature)
    if translated := _translated(date_format, calendar):
        # Each engine's parser is lenient in its own way, so it sees only text of the right shape.
        shape = date_texts.pattern(date_format, _STRICT)
        is_padded = " " in date_format and not calendar.skips_spaces
        squeezed = f"regexp_replace({text}, ' +', ' ')" if is_padded else text
        arms += [(dialect.matches(text, shape), calendar.parsed(squeezed, translated, kind))]
    elif date_format:
        text = date_texts.as_iso(cell)
    arms += _iso_arms(cell, calendar, text)

    is_present = cell.is_present(cell.text)
    if calendar.may_give_null:
        return "COALESCE" + bracketed(f"{case(arms)},\n{case([(is_present, cell.failure())])}")
    # No engine takes the message for a date, and each repeats it in its error.
    message = dialect.concat(dialect.string(cell.problem), cell.text)
    return case([*arms, (is_present, calendar.cast(message, kind))])


def _translated(date_format: str, calendar: Calendar) -> str:
    """The format in the engine's own codes, or empty if its parser cannot be given it."""
    field = f"%[{''.join(calendar.fields)}]"
    if not re.fullmatch(f"{field}(?:[-/.,: ]+{field})*", date_format):
        return ""
    return re.sub("%(.)", lambda found: calendar.fields[found[1]], date_format)


def _iso_arms(cell: Cell, calendar: Calendar, text: str) -> list[tuple[str, str]]:
    dialect, kind = cell.dialect, cell.feature.kind
    if kind is Kind.DATE:
        day = calendar.cast(dialect.substring(text, 1, 10), kind)
        return [(dialect.matches(text, f"{_DAY}({_CLOCK}{ZONE}?)?"), day)]
    to_the_second = dialect.substring(text, 1, 19)
    return [
        (dialect.matches(text, f"{_DAY}({_CLOCK})?"), calendar.local(to_the_second)),
        (dialect.matches(text, _DAY + _CLOCK + ZONE), calendar.in_utc(text)),
    ]

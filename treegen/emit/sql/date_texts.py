"""SQL that reads a date or a time with string functions alone, or fails.

The result is ISO 8601 text, to the second. Every engine can write its own types that way, and such
text sorts as the datetimes do.
"""

import calendar
import re
from collections.abc import Mapping

from treegen.emit.sql.cells import Cell
from treegen.emit.sql.formatting import AND, as_pattern, case, packed_case
from treegen.ir import Feature, Kind

_DIGITS = "0123456789"
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_WIDTHS = {"Y": 4, "y": 2, "m": 2, "d": 2, "H": 2, "I": 2, "M": 2, "S": 2, "f": 6}
_SHAPES = {"Y": "[0-9]{4}", "y": "[0-9]{2}", "f": "[0-9]+", "p": "[AaPp][Mm]"}
_SHAPES |= dict.fromkeys("bBaA", "[A-Za-z]+") | dict.fromkeys("mdHIMS", "[0-9]{1,2}")
_NAMES = {"Y": "year", "y": "year", "m": "month", "b": "month", "B": "month", "d": "day"}
_NAMES |= {"a": "weekday", "A": "weekday", "H": "hour", "I": "hour", "p": "half"}
_NAMES |= {"M": "minute", "S": "second", "f": "fraction"}
_MONTHS = "january february march april may june july august september october november december"
_PARTS = {Kind.DATE: (1, 10), Kind.DATETIME: (1, 19), Kind.TIME: (12, 8)}
_DAY_ENDINGS = ("", " ", "T")
_UTC_ENDINGS = ("", "Z", "+00", "+00:00", "+0000")


def sql_format(feature: Feature) -> str:
    """The format that SQL reads besides ISO 8601, if any. It fails on cells in another."""
    date_format = feature.date_formats[0] if feature.date_formats else ""
    codes = re.findall("%(.)", date_format)
    # A DATE column's own text would pass for year, day, month.
    is_ambiguous = date_format.startswith("%Y-%d")
    return date_format if codes and not is_ambiguous and set(codes) <= set(_SHAPES) else ""


def iso_text(cell: Cell) -> str:
    text = cell.staged("text", cell.text)
    date_format = sql_format(cell.feature)
    parsed = date_format and cell.dialect.parsed_timestamp(text, date_format)
    iso = as_iso(cell) if date_format and not parsed else text
    as_text = cell.dialect.as_text
    arms = [(condition, as_text(error)) for condition, error in cell.local_time_arms()]
    read = case(arms + _iso_arms(cell, iso), as_text(cell.failure()))
    if parsed:
        read = f"COALESCE({cell.dialect.substring(parsed, *_PARTS[cell.feature.kind])}, {read})"
    return case([(cell.is_present(text), read)])


def _iso_arms(cell: Cell, text: str) -> list[tuple[str, str]]:
    dialect = cell.dialect
    day, is_day = dialect.substring(text, 1, 10), _is_day(cell, text)
    if cell.feature.kind is Kind.DATE:
        return [(is_day, day)]
    is_day = cell.staged("is day", case([(is_day, "1")], "0"), is_text=False) + " = 1"
    # What follows the date, if there is one, with midnight and the seconds filled in.
    clock = cell.staged("clock", case([(is_day, dialect.substring(text, 12))], text))
    has_seconds = f"{clock} LIKE '__:__:__%'"
    with_seconds = dialect.concat(
        dialect.substring(clock, 1, 5), "':00'", dialect.substring(clock, 6)
    )
    arms = [(f"{clock} = '' AND {is_day}", "'00:00:00'"), (has_seconds, clock)]
    clock = cell.staged("time", case([*arms, (f"{clock} LIKE '__:__%'", with_seconds)]))
    time = dialect.substring(clock, 1, 8)
    is_time = _are_between(cell, clock, {1: ("00", "23"), 4: ("00", "59"), 7: ("00", "59")})
    if cell.feature.kind is Kind.TIME:
        return [(is_time, time)]
    zone = dialect.trim(dialect.substring(clock, 9), f".{_DIGITS} ", "L")
    local = dialect.concat(day, "' '", time)
    arms = [(AND.join([is_day, is_time, dialect.is_in(zone, _UTC_ENDINGS)]), local)]
    if in_utc := dialect.utc_text(f"({dialect.concat(local, zone)})"):
        has_offset = f"{dialect.substring(zone, 1, 1)} IN ('+', '-')"
        is_read = AND.join([is_day, is_time, has_offset, f"{in_utc} IS NOT NULL"])
        arms += [(is_read, dialect.substring(in_utc, 1, 19))]
    return arms


def _is_day(cell: Cell, text: str) -> str:
    dialect = cell.dialect
    no_days = [f"{month:02}-{day}" for month in range(1, 13) for day in (30, 31)]
    no_days = [day for day in no_days if int(day[3:]) > calendar.monthrange(4, int(day[:2]))[1]]
    ranges = {1: ("0001", "9999"), 6: ("01", "12"), 9: ("01", "31")}
    has_ended = dialect.is_in(dialect.substring(text, 11, 1), _DAY_ENDINGS)
    is_real = dialect.is_in(dialect.substring(text, 6, 5), no_days, negated=True)
    return AND.join(
        [f"{text} LIKE '____-__-__%' AND {has_ended}", _are_between(cell, text, ranges), is_real]
    )


def _are_between(cell: Cell, text: str, ranges: dict[int, tuple[str, str]]) -> str:
    return AND.join(
        f"{cell.dialect.substring(text, start, len(low))} BETWEEN '{low}' AND '{high}'"
        for start, (low, high) in ranges.items()
    )


def as_iso(cell: Cell) -> str:
    """A helper column: the cell as ISO text if it has the feature's format, or else as it is."""
    dialect, text = cell.dialect, cell.staged("text", cell.text)
    find_fields = _fields_by_pattern if dialect.regex_group else _fields_by_hand
    fields, conditions = find_fields(cell, text)
    conditions += [dialect.shows_iso_dates] if dialect.shows_iso_dates else []
    two = {
        code: dialect.substring(dialect.concat("'0'", field), _length(cell, field), 2)
        for code, field in fields.items()
    }
    year = fields.get("Y", "'1900'")
    if "y" in fields:
        year = _in_century(cell, fields["y"])
        conditions.append(f"{year} <= '{cell.feature.short_years[1]}'")
    for code, length in (("b", 3), ("B", None)):
        if code in fields:
            names = enumerate(_MONTHS.split(), 1)
            arms = [(f"'{name[:length]}'", f"'{number:02}'") for number, name in names]
            two["m"] = packed_case(arms, "'00'", fields[code])
    if "I" in fields:
        half = fields.get("p", "'am'")
        hours = [(f"'{(h - 1) % 12 + 1:02}{'ap'[h // 12]}m'", f"'{h:02}'") for h in range(24)]
        two["H"] = packed_case(hours, "'99'", dialect.concat(two["I"], half))
    parts = [year]
    layout = zip("-- ::", "mdHMS", ("01", "01", "00", "00", "00"), strict=True)
    for mark, code, default in list(layout)[: 2 if cell.feature.kind is Kind.DATE else None]:
        parts += [f"\n'{mark}'", two.get(code, f"'{default}'")]
    joined = dialect.concat(*parts).replace(" \n", "\n")
    return cell.staged("iso", case([(AND.join(conditions), joined)], text))


def _in_century(cell: Cell, digits: str) -> str:
    """The first year that ends in these two digits and is not before the feature's first."""
    century, first = divmod(cell.feature.short_years[0], 100)
    start = case([(f"{digits} < '{first:02}'", f"'{century + 1}'")], f"'{century}'")
    return cell.dialect.concat(start, digits)


def pattern(date_format: str, shapes: Mapping[str, str] = {}) -> str:
    """A regular expression for the format, with other `shapes` for some of its fields."""
    pieces = re.split("%(.)", date_format)
    pieces[::2] = (as_pattern(mark).replace(" ", " +") for mark in pieces[::2])
    pieces[1::2] = (shapes.get(code, _SHAPES[code]) for code in pieces[1::2])
    return "".join(pieces)


def _fields_by_pattern(cell: Cell, text: str) -> tuple[dict[str, str], list[str]]:
    """Each of the format's fields in lower case, and the conditions that all were there."""
    dialect, text = cell.dialect, f"LOWER({text})"
    date_format = re.sub("(?<!%).", lambda mark: mark[0].lower(), sql_format(cell.feature))
    fields = {}
    for code in re.findall("%(.)", date_format):
        with_group = pattern(date_format, {code: f"({_SHAPES[code]})"})
        field = dialect.regex_group.format(text, dialect.string(f"^{with_group}"))
        fields[code] = cell.staged(_NAMES[code], field)
    return fields, [dialect.matches(text, pattern(date_format))]


def _fields_by_hand(cell: Cell, text: str) -> tuple[dict[str, str], list[str]]:
    """As `_fields_by_pattern`, with a stage for each field that is taken off the text."""
    dialect = cell.dialect
    opening, *pieces = re.split("%(.)", sql_format(cell.feature))
    codes, marks = pieces[::2], pieces[1::2]

    def starts_with(rest: str, mark: str) -> str:
        return dialect.is_in(dialect.substring(rest, 1, len(mark)), [mark.lower()])

    def after(rest: str, mark: str) -> str:
        rest = dialect.substring(rest, len(mark) + 1) if mark else rest
        return dialect.trim(rest, side="L") if mark.endswith(" ") else rest

    rest = f"LOWER({text})" if re.search("[a-zA-Z]", "".join([opening, *marks])) else text
    fields, conditions = {}, [starts_with(rest, opening)] if opening else []
    rest = after(rest, opening)
    for code, mark, following in zip(codes, marks, [*codes[1:], ""], strict=True):
        width = _WIDTHS.get(code, 9)
        if not mark and code in _WIDTHS and following in _WIDTHS:  # only its width ends it
            field, others = dialect.substring(rest, 1, width), dialect.substring(rest, width + 1)
            conditions.append(f"{dialect.trim(field, _DIGITS, 'L')} = ''")
        else:
            rest = rest if code in _WIDTHS else f"LOWER({rest})"
            others = dialect.trim(rest, _DIGITS if code in _WIDTHS else _LETTERS, "L")
            field = dialect.substring(rest, 1, f"{_length(cell, rest)} - {_length(cell, others)}")
        fields[code] = cell.staged(_NAMES[code], field)
        size = f"= {width}" if code in "Yy" else f"BETWEEN 1 AND {9 if code == 'f' else width}"
        tests = [f"{_length(cell, fields[code])} {size}"]
        tests += [starts_with(others, mark)] if mark else []
        rest = after(others, mark)
        rest = cell.staged(f"after {_NAMES[code]}", rest) if following else rest
        conditions.append(" AND ".join(tests))
    return fields, [*conditions, f"{rest} = ''"]


def _length(cell: Cell, text: str) -> str:
    return f"{cell.dialect.length_function}({text})"

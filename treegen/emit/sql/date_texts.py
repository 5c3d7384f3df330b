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
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_PARTS = {Kind.DATE: (1, 10), Kind.DATETIME: (1, 19), Kind.TIME: (12, 8)}
_UTC_ENDINGS = ("", "Z", "+00", "+00:00", "+0000")

YEAR = "([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
CLOCK = "([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
ZONE = "( ?(Z|UTC|[-+]([01][0-9]|2[0-3])(:?[0-5][0-9])?))"
_UTC_ZONE = "( ?(Z|UTC|[-+]00(:?00)?))"
_LEAP = "(0[48]|[2468][048]|[13579][26])"
_REAL_DAY = (
    f"({YEAR}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
    f"|([0-9]{{2}}{_LEAP}|{_LEAP}00)-02-29)"
)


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
    arms = cell.local_time_arms() + cell.dialect.usual_date_arms(iso, cell.feature.kind)
    arms += _iso_arms(cell, iso)
    read = case(arms, cell.dialect.as_text(cell.failure()))
    if parsed:
        read = f"COALESCE({cell.dialect.substring(parsed, *_PARTS[cell.feature.kind])}, {read})"
    return case([(cell.is_present(text), read)])


def _iso_arms(cell: Cell, text: str) -> list[tuple[str, str]]:
    dialect, kind = cell.dialect, cell.feature.kind
    day, clock = dialect.substring(text, 1, 10), _clock(cell, text, 12)
    is_iso = _is_iso_by_pattern if dialect.regex_test else _is_iso_by_hand
    if kind is Kind.DATE:
        return [(is_iso(cell, text, True, True), day)]
    if kind is Kind.TIME:
        arms = [(is_iso(cell, text, False, True), _clock(cell, text, 1))]
        if dialect.tells_timestamps:  # `predict` takes the time of a timestamp, but not of its text
            is_timestamp = f"{dialect.is_typed(cell.sql)} AND {text} LIKE '____-__-__ __:__:__%'"
            arms += [(is_timestamp, dialect.substring(text, 12, 8))]
        return arms
    local = dialect.concat(day, "' '", clock)
    arms = [(is_iso(cell, text, True, False), local)]
    zone = dialect.trim(dialect.substring(text, 17), f":.{_DIGITS} ", "L")
    if in_utc := dialect.utc_text(f"({dialect.concat(local, zone)})"):
        is_read = f"{is_iso(cell, text, True, True)}{AND}{in_utc} IS NOT NULL"
        arms += [(is_read, dialect.substring(in_utc, 1, 19))]
    return arms


def _clock(cell: Cell, text: str, at: int) -> str:
    """The time that starts at this position, with midnight and the seconds filled in."""
    dialect = cell.dialect
    arms = [(f"{dialect.substring(text, at + 5, 1)} = ':'", dialect.substring(text, at, 8))]
    arms += [(f"{_length(cell, text)} < 16", "'00:00:00'")] if at > 1 else []
    return case(arms, dialect.concat(dialect.substring(text, at, 5), "':00'"))


def _is_iso_by_pattern(cell: Cell, text: str, has_day: bool, takes_offset: bool) -> str:
    """Whether all of `text` is a day with perhaps a time, or else a time alone."""
    time = f"{CLOCK}{ZONE if takes_offset else _UTC_ZONE}?"
    return cell.dialect.matches(text, f"{_REAL_DAY}([T ]{time})?" if has_day else time)


def _is_iso_by_hand(cell: Cell, text: str, has_day: bool, takes_offset: bool) -> str:
    """As `_is_iso_by_pattern`. Only a dialect that can convert an offset can check one."""
    dialect, at = cell.dialect, 12 if has_day else 1
    zone = _zone(cell, text, at)
    endings = [*_UTC_ENDINGS, *(f" {ending}" for ending in _UTC_ENDINGS[1:]), " UTC"]
    if dialect.utc_text(text):  # a stage runs for every row, so the usual ones are let off
        usual = [(test, "''") for test, _ in dialect.usual_date_arms(text, cell.feature.kind)]
        zone = cell.staged("zone", case(usual, zone))
    is_time = dialect.is_in(zone, endings)
    if takes_offset and (in_utc := dialect.utc_text(dialect.concat("'00:00'", zone))):
        has_offset = f"({zone} LIKE '___:__' OR {zone} LIKE ' ___:__') AND {in_utc} IS NOT NULL"
        is_time = f"({is_time}\nOR {has_offset})"
    return AND.join([_is_day(cell, text), is_time]) if has_day else is_time


def _zone(cell: Cell, text: str, at: int) -> str:
    """What follows the time that starts at this position. It is NULL if that is no proper time."""
    dialect, skipped = cell.dialect, "_" * (at - 1)
    conditions = [f"{text} LIKE '{skipped}__:__%'"]
    conditions += [dialect.is_in(dialect.substring(text, at - 1, 1), [" ", "T"])] if at > 1 else []
    conditions += [_are_between(cell, text, {at: ("00", "23"), at + 3: ("00", "59")})]
    has_seconds = f"{text} LIKE '{skipped}__:__:__%'"
    fraction = dialect.substring(text, at + 9)
    rest = dialect.trim(fraction, _DIGITS, "L")
    has_fraction = f"{dialect.substring(text, at + 8, 1)} = '.' AND {rest} <> {fraction}"
    after_seconds = case([(has_fraction, rest)], dialect.substring(text, at + 8))
    arms = [(f"{_length(cell, text)} = 10", "''")] if at > 1 else []
    arms += [(f"NOT ({AND.join(conditions)})", "NULL")]
    arms += [(has_seconds + AND + _are_between(cell, text, {at + 6: ("00", "59")}), after_seconds)]
    return case(arms, dialect.substring(text, at + 5))


def _is_day(cell: Cell, text: str) -> str:
    dialect = cell.dialect
    ends = [(month, day) for month in range(1, 13) for day in (29, 30, 31)]
    rare = [f"{month:02}-{day}" for month, day in ends if day > calendar.monthrange(1, month)[1]]
    ranges = {1: ("0001", "9999"), 6: ("01", "12"), 9: ("01", "31")}
    century, year = dialect.substring(text, 1, 2), dialect.substring(text, 3, 2)
    fourths = [f"'{number:02}'" for number in range(4, 100, 4)]
    is_leap = dialect.is_among(f"COALESCE(NULLIF({year}, '00'), {century})", fourths)
    day = dialect.substring(text, 6, 5)
    is_real = f"({dialect.is_in(day, rare, negated=True)}\nOR {day} = '02-29' AND {is_leap})"
    return AND.join([f"{text} LIKE '____-__-__%'", _are_between(cell, text, ranges), is_real])


def _are_between(cell: Cell, text: str, ranges: dict[int, tuple[str, str]]) -> str:
    """Whether the field at each position is all digits, and in its range."""
    dialect = cell.dialect
    fields = {dialect.substring(text, at, len(ends[0])): ends for at, ends in ranges.items()}
    conditions = [f"{field} BETWEEN '{low}' AND '{high}'" for field, (low, high) in fields.items()]
    others = dialect.trim(dialect.concat(*fields, "'x'"), _DIGITS, "L")
    return AND.join([*conditions, f"{others} = 'x'"])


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
    for code, length in (("a", 3), ("A", None)):
        if code in fields:
            conditions.append(dialect.is_in(fields[code], [x[:length] for x in _WEEKDAYS.split()]))
    if "I" in fields:
        half = fields.get("p", "'am'")
        hours = [(f"'{(h - 1) % 12 + 1:02}{'ap'[h // 12]}m'", f"'{h:02}'") for h in range(24)]
        two["H"] = packed_case(hours, "'99'", dialect.concat(two["I"], half))
    parts = [year]
    layout = zip("-- ::", "mdHMS", ("01", "01", "00", "00", "00"), strict=True)
    for mark, code, default in list(layout)[: 2 if cell.feature.kind is Kind.DATE else None]:
        parts += [f"\n'{mark}'", two.get(code, f"'{default}'")]
    if cell.feature.kind is Kind.TIME:
        parts = parts[-5:]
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

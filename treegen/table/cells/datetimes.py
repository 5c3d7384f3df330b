"""Find the formats of dates and times written as text, and the order of day, month and year."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date

from treegen.ir import Kind
from treegen.table.cells.numbers import Shapes

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

Readings = Mapping[str, Mapping[str, date]]
"""For texts such as 01/02/24, the date in each order that has one."""

# Patterns are left to compile when first used, since most tables have no dates.
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_WEEKDAY = "(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
_FIELD = rf"(\d{{4}}|\d\d?|{_MONTH})"
_GAP = r"([-/]|[.,]? |\.|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d))"
_DATE = rf"(?ai)(?:({_WEEKDAY})(,? ))?{_FIELD}{_GAP}{_FIELD}(?:{_GAP}{_FIELD})?(T|:|,? +| at )?"
_ZONE = r" ?(?:Z|(?:UTC|GMT)(?:[+-]\d\d?(?::?\d\d)?)?|[+-]\d\d(?::?\d\d)?)"
_HALF = "[ \u202f]?[AaPp][Mm]"
_CLOCK = rf"(?a)(?<!\d)\d\d?:\d\d(:\d\d)?(\.\d+)?({_HALF})?({_ZONE})?$"
_ISO_CLOCK = r"\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(Z|[-+]\d\d(?::?\d\d)?)?"
_ISO = rf"(?a)\d{{4}}-\d\d-\d\d(?:[T ]{_ISO_CLOCK})?|{_ISO_CLOCK}"
_THREE_FIELDS = r"(?a)(?:[A-Za-z]+,? )?(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)"
_MOST_FORMATS = 8


def is_iso(text: str) -> bool:
    return re.fullmatch(_ISO, text) is not None


def has_open_order(text: str) -> bool:
    """Whether it starts like 01/02/24, whatever its digits."""
    return re.match(_THREE_FIELDS, text) is not None


def has_date(date_format: str) -> bool:
    return "%y" in date_format.lower()


def date_formats(shapes: Shapes, order: str, kind: Kind) -> tuple[str, ...]:
    """The formats besides ISO 8601 that hold this kind of value, the commonest first."""
    counts: Counter[str] = Counter()
    for text, count in shapes.items():
        date_format = None if is_iso(text) else format_of(text, order)
        if date_format and ("%M" in date_format if kind is Kind.TIME else has_date(date_format)):
            counts[date_format] += count
    # "May" looks like an abbreviation, but is also read by the format that reads "June".
    for date_format in [each for each in counts if "%B" in each]:
        is_may = [x for x in shapes if format_of(x, order) == date_format.replace("%B", "%b")]
        if all("may" in text.lower() for text in is_may):
            counts[date_format] += counts.pop(date_format.replace("%B", "%b"), 0)
    return tuple(date_format for date_format, _ in counts.most_common(_MOST_FORMATS))


def order_readings(texts: Iterable[str]) -> Readings:
    """For one text of each day that is written in a way that leaves the order open."""
    by_hour: dict[str, str] = {}
    for text in texts:
        by_hour.setdefault(text.partition(":")[0], text)
    matches = filter(None, map(re.compile(_THREE_FIELDS).match, by_hour.values()))
    examples: dict[tuple[str, ...], str] = {}
    for match in matches:
        examples.setdefault(match.group(1, 3, 4), match.string)
    readings: dict[str, dict[str, date]] = {}
    for fields, text in examples.items():
        for order in ORDERS:
            year, month, day = (fields[order.index(part)] for part in "ymd")
            century = 0 if len(year) == 4 else 2000 if year < "69" else 1900
            with suppress(ValueError):
                if format_of(text, order):
                    found = date(int(year) + century, int(month), int(day))
                    readings.setdefault(text, {})[order] = found
    return readings


def likeliest_orders(readings: Readings) -> list[str]:
    """The orders that read the most days, unless they all give the same dates."""
    dates = {order: [each.get(order) for each in readings.values()] for order in ORDERS}
    found = {order: [day.toordinal() for day in dates[order] if day] for order in ORDERS}
    most = max(map(len, found.values()))
    orders = [order for order in ORDERS if len(found[order]) == most]
    if most and "ymd" in orders[1:]:
        # Nearly any 25/12/19 could be in 2025, but days read as years spread over decades.
        spans = [max(found[order]) - min(found[order]) for order in orders]
        if spans[-1] == 0 or spans[-1] >= min(spans[:-1]):
            orders.remove("ymd")
    return orders[:1] if all(dates[order] == dates[orders[0]] for order in orders) else orders


def opposite(order: str) -> str:
    return "mdy" if order == "dmy" else "dmy"


def order_of(formats: Iterable[str]) -> str | None:
    """The order that these formats settle. One such as %Y-%m-%d says nothing about 01/02/2024."""
    orders = ("".join(re.findall("%([dmyY])", each)) for each in formats)
    return next((each.lower() for each in orders if each.lower() in ORDERS and each != "Ymd"), None)


def format_of(text: str, order: str) -> str | None:
    """The `strptime` format that `text` seems to have."""
    if len(text) > 60:
        return None
    clock = re.search(_CLOCK, text)
    if clock is None:
        return _date_format(text, order)
    seconds, fraction, half, zone = clock.groups("")
    time_format = ("%I" if half else "%H") + ":%M" + ":%S" * bool(seconds) + ".%f" * bool(fraction)
    time_format += half and half[:-2] + "%p"
    time_format += re.sub("[-+Z].*", "%z", zone)
    date_format = _date_format(text[: clock.start()], order) if clock.start() else ""
    return None if date_format is None else date_format + time_format


def _date_format(text: str, order: str) -> str | None:
    if (match := re.fullmatch(_DATE, text)) is None:
        return None
    weekday, after_weekday, first, gap, second, last_gap, third, end = match.groups("")
    fields = [first, second, third] if third else [first, second]
    if not third:
        order = "ym" if first.isdigit() and len(first) == 4 else "my"
    elif first.isalpha() or (len(first) == 4 and first.isdigit()):
        order = "mdy" if first.isalpha() else "ymd"
    elif second.isalpha():
        order = "dmy"
    elif len(third) == 4 and order == "ymd":
        return None
    parts = dict(zip(order, fields, strict=True))
    year, month, day = parts["y"], parts["m"], parts.get("d", "1")
    is_version = gap == "." and len(year) == 2 and min(len(month), len(day)) == 1
    if not (year + day).isdigit() or len(year) == 1 or len(day) > 2 or is_version:
        return None
    if month.isdigit() and (gap not in "-/." or last_gap not in (gap, "") or len(month) > 2):
        return None
    is_short_month = first.isalpha() and gap == "-"  # Jan-24, as spreadsheets write a month
    if not third and not is_short_month and (len(year) < 4 or gap in ("", ".")):
        return None
    month_code = (
        "%m" if month.isdigit() else "%b" if len(month) == 3 or month.lower() == "sept" else "%B"
    )
    codes = {"y": "%Y" if len(year) == 4 else "%y", "m": month_code, "d": "%d"}
    gaps = zip(order, (gap, last_gap, ""), strict=False)
    start = weekday and ("%a" if len(weekday) == 3 else "%A") + after_weekday
    return start + "".join(codes[part] + after for part, after in gaps) + end

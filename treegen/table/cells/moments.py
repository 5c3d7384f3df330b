"""Dates and times, whether typed or written as text."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from treegen.ir import Floats, Kind
from treegen.table.raw.column import to_doubles

SECONDS_PER_DAY = 86_400
ORDERS = ("dmy", "mdy", "ymd")
NO_FORMAT_FOR = r"(?i:sept)[^eE]|(?:GMT|UTC)[-+]\d(?:\d|:?\d\d)?$"
"""Spellings that no `strptime` format reads: Sept, and GMT+1."""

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
_ISO = r"^(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]+(?:Z|[-+][\d:]+)?)?|\d\d:[\d:.]+)$"
_MOST_FORMATS = 8
_TEXTS_TO_TRY = 50


@dataclass(frozen=True, eq=False)
class MomentReading:
    kind: Kind
    date_format: str
    """The format of most of the texts. Empty for ISO 8601."""
    seconds: Floats
    """Since 1970, or since midnight. NaN where the text is not of this kind."""
    depends_on_order: bool = False

    @property
    def n_read(self) -> int:
        return int(np.count_nonzero(self.seconds == self.seconds))


def looks_like_moment(text: str) -> bool:
    return format_of(text.strip(), "dmy") is not None


def in_units(seconds: Floats, kind: Kind) -> Floats:
    """What trees see."""
    if kind is Kind.DATE:
        return np.floor(seconds / SECONDS_PER_DAY)
    return seconds % SECONDS_PER_DAY if kind is Kind.TIME else seconds


def typed_reading(cells: pl.Series, wanted: Kind | None) -> MomentReading:
    """For a Date, Datetime or Time series."""
    if cells.dtype == pl.Time:
        return MomentReading(Kind.TIME, "", to_doubles(cells.to_physical() // 10**9))
    has_zone = getattr(cells.dtype, "time_zone", None) is not None
    if has_zone and wanted in (Kind.DATE, Kind.TIME):
        cells = cells.dt.replace_time_zone(None)
    seconds = _seconds(cells)
    return MomentReading(_date_kind(seconds, has_zone), "", seconds)


def moment_readings(
    texts: pl.Series, orders: tuple[str, ...], wanted: Kind | None
) -> dict[str, MomentReading]:
    """How these trimmed texts read in each order of day, month and year, if that matters."""
    if wanted in (Kind.DATE, Kind.TIME):  # these go by the local clock
        texts = texts.str.replace(rf"(:\d\d(?:\.\d+)?(?:{_HALF})?){_ZONE}$", "$1")
    first = _reading(texts, orders[0], wanted)
    others = orders[1:] if first.depends_on_order else ()
    return {orders[0]: first} | {order: _reading(texts, order, wanted) for order in others}


def likeliest_orders(readings: dict[str, MomentReading]) -> list[str]:
    """The orders that read the most cells, and that give different dates."""
    most = max(reading.n_read for reading in readings.values())
    orders = [order for order, reading in readings.items() if reading.n_read == most]
    if most and "ymd" in orders[1:]:
        # Nearly any 25/12/19 could be in 2025, but days read as years spread over decades.
        spans = {order: np.ptp(_present(readings[order].seconds)) for order in orders}
        if spans["ymd"] == 0 or spans["ymd"] >= min(spans[order] for order in orders[:-1]):
            orders.remove("ymd")
    first = readings[orders[0]].seconds
    is_same = all(np.array_equal(first, readings[order].seconds, True) for order in orders)
    return orders[:1] if is_same else orders


def order_of(date_format: str) -> str | None:
    """The order that a format settles. One such as %Y-%m-%d says nothing about 01/02/2024."""
    order = "".join(re.findall("%([dmyY])", date_format))
    return order.lower() if order.lower() in ORDERS and order != "Ymd" else None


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


def _reading(texts: pl.Series, order: str, wanted: Kind | None) -> MomentReading:
    """A column can mix formats, such as dates with and without a time."""
    seconds = np.full(len(texts), np.nan)
    counts: dict[str, int] = {}
    depends_on_order = False
    unread = np.flatnonzero(texts.is_not_null().to_numpy())
    while len(unread) and len(counts) < _MOST_FORMATS:
        rest = texts if len(unread) == len(texts) else texts.gather(unread)
        if (found := _next_format(rest, order, counts, wanted)) is None:
            break
        text, date_format = found
        depends_on_order |= format_of(text, "dmy") != format_of(text, "mdy")
        seconds[unread] = _parse(rest, date_format)
        is_unread = np.isnan(seconds[unread])
        counts[date_format] = len(unread) - int(is_unread.sum())
        unread = unread[is_unread]
    # "May" looks like an abbreviation, but is also read by the format that reads "June".
    ranks = {each: (count > 0 and "%B" in each, count) for each, count in counts.items()}
    main = max(ranks, key=ranks.__getitem__, default="")
    has_zone = any("%z" in each for each in counts)
    kind = _date_kind(seconds, has_zone) if _has_date(main) else Kind.TIME
    if wanted is None and texts.filter(seconds == seconds).str.contains(_ISO).all():
        main = ""
    return MomentReading(kind, main, seconds, depends_on_order)


def _next_format(
    texts: pl.Series, order: str, tried: Collection[str], wanted: Kind | None
) -> tuple[str, str] | None:
    """A text, and its format, that is worth trying on the others."""
    for text in texts.gather_every(len(texts) // _TEXTS_TO_TRY + 1):
        date_format = format_of(text, order)
        if date_format is None or date_format in tried:
            continue
        if wanted is None:
            fits = all(_has_date(each) == _has_date(date_format) for each in tried)
        else:
            fits = "%M" in date_format if wanted is Kind.TIME else _has_date(date_format)
        if fits:
            return text, date_format
    return None


def _has_date(date_format: str) -> bool:
    return "%y" in date_format.lower()


def _parse(texts: pl.Series, date_format: str) -> Floats:
    polars_format = date_format.replace(".%f", "%.f").replace("%z", "%#z")
    if "%b" in date_format:
        texts = texts.str.replace("(?i)(sep)t([^e])", "$1$2")
    if date_format.endswith(("GMT%z", "UTC%z")):
        texts = texts.str.replace(r"([TC][-+])(\d(?::?\d\d)?)$", "${1}0$2")
    if not _has_date(date_format):
        texts = "1970-01-01 " + texts.str.replace(f"{_ZONE}$", "")
        polars_format = "%Y-%m-%d " + re.sub(" ?(%#z|UTC|GMT)", "", polars_format)
    elif "%d" not in date_format:
        texts, polars_format = "01 " + texts, "%d " + polars_format
    moments = texts.str.to_datetime(polars_format, time_unit="us", strict=False, cache=False)
    if "%y" in date_format:  # Python reads 69 as 1969, and Polars as 2069
        moments = moments.dt.offset_by("-100y").zip_with(moments.dt.year() == 2069, moments)
    seconds = _seconds(moments)
    if "%Y" in date_format and (seconds < -30_610_224_000).any():  # before the year 1000
        has_year = texts.str.contains(r"\d{4}") & moments.dt.year().is_between(1, 9999)
        seconds = np.where(has_year.fill_null(False).to_numpy(), seconds, np.nan)
    return seconds


def _date_kind(seconds: Floats, has_zone: bool) -> Kind:
    days = seconds / SECONDS_PER_DAY
    return Kind.DATETIME if has_zone or (days > np.floor(days)).any() else Kind.DATE


def _seconds(moments: pl.Series) -> Floats:
    if moments.dtype == pl.Date:
        return to_doubles(moments.to_physical()) * SECONDS_PER_DAY
    per_second = {"ms": 10**3, "us": 10**6, "ns": 10**9}[moments.dtype.time_unit]  # type: ignore[attr-defined]
    return to_doubles(moments.to_physical() // per_second)


def _present(seconds: Floats) -> Floats:
    return np.compress(seconds == seconds, seconds)

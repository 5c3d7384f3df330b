"""Texts that one engine or another reads in its own way, and a comparison with `predict`."""

import math
import random

import treegen
from tests.support.engines import ALL, ANSI, POSTGRES, SPARK, WAREHOUSES, on
from tests.support.models import Split, categorical, model_of
from treegen.databases import QueryError
from treegen.errors import TableError
from treegen.ir import Feature, Kind, Match, NumberFormat
from treegen.ir.cells import read_cell

ERROR = "an error"


def each(text):
    return text.split("|")


PLAIN = each(
    "5|+5| 5 |5.|.5|5e1|5E+1|007|-0|0x10|0X1p3|-0x10|0b11|0o7|1_0|5d|5f|5L|1d2|1e|1e+|e5|"
    ".e5|5e1.5|+|--5|+-5|-+5|- 5|5-|5 5|1.2.3|..5|1,5|$5|5%|(5)|1e999|-1e999|1e-999|inf|"
    "-inf|Infinity|infinit|NAN|-nan|+NaN|nan(1)|nanx|true|t|yes|５|٥|5\n|\t5|5\u00a0|5\nx|"
    "x\n5|1/2|12:30|2020-01-02|na|NA\t"
)
MONEY = each(
    "$5|5$|$5$|$$5|$ 5|5 $|-$5|$-5|-$-5|- $5|-$ 5|$- 5|$|-$|$.|5$5|5.$5|5$.5|$5e1|5e$1|"
    "$1,234|$1,234.5|1,234.|1,23|1,2345|1234,567|12,34,567|1,2,345|0,123|,123|1,|1,,234|"
    "1.234,567|1,234e1|1,2e3|1,23e|1,e10|1e,123|1.5,000|1, 234|1 ,234|1,234,56|1,234.5.6|"
    "-,123|$0x10|$inf|$NaN|$NA|($5)|$5\n|1,234,5e1|1,23,4.5|1, 23|1,+23|$\u00a05|$\t5"
)
EUROPEAN = each(
    "1,5|1.500|1.5|1.234,5|1,234.5|1.23,4|0.500|,5|5,|1,5,5|1,5 €|1,5\u00a0€|€1,5€|"
    "€\u00a01,5|1.500 €|-1.500|+1.500|1 500|1 500,5|1 50|1  500|1 500.5|1.5e3|1,5e3|1.2e3|"
    "12.345.678|1.500\u00a0€|€ 1.500|- 1,5"
)
UNITS = each("5 kg|5kg|kg5|5 KG|5 g|5 kgg|5 gg|g5g|5 kkg|5 k g|5kg5|kg|5 g kg|5 k|5e1g|k5g|5 g ")
PERCENT = each("45%|45 %|%45|%45%|45%%|0.45|0.45%|-0.45|0|1|45|4%5|.%5|1e-1")
DATES = each(
    "2020-02-29|2021-02-29|1900-02-29|2000-02-29|2100-02-29|2020-02-30|2020-04-31|"
    "2020-13-01|2020-00-10|2020-01-00|0000-01-01|0001-01-01|9999-12-31|1582-10-10|2020-1-2|"
    "20200102|2020/01/02|20x0-01-02|2 20-01-02|2020-0x-02|2020-01-1x|2020-01-1 |2020-01-2.|"
    "202.-01-02|-020-01-02|12020-01-02|2020-01-02x|2020-01-02 x|2020-01-02T|2020-01-02 BC|"
    "2020-01-02 to 2020-01-05|2020-01-02\n|2020-01-02\nx|2020-W01-1|today|epoch|infinity|"
    "2020|43831|２０２０-01-02|2020-01-02Z|2020-01-02+01:00"
)
CLOCKS = each(
    "12:30|12:30:45|12:30:45.9|12:30:45.9999999|12:30:45,9|12|1230|1:30|24:00|24:00:00|"
    "25:00|12:60|23:59:60|12:30:|12:30:4|12:30:456|12:305|12:30.5|12:30:45.|12:30:45.1.2|"
    "12:30:45 5|1x:30|12:3x|12:30:4x|12:30x45|12:30 x|12:30:45 x|01:30 PM|01:30:45 PM|"
    "12:30Z|12:30z|12:30:45 Z|12:30:45 UTC|12:30:45UTC|12:30:45 EST|12:30:45+00|"
    "12:30:45-00:00|23:30:45-05:00|00:30+01|00:30:45+0130|12:30:45 +01:00|12:30:45.5 +01:00|"
    "12:30:45  +01:00|12:30:45+1|12:30:45+1:00|12:30:45+130|12:30:45+01:|12:30:45+24:00|"
    "12:30:45+15:00|12:30:45+99|12:30:45+01:60|12:30:45+01:00:30|12:30:45+|12:30:45+01:00x|"
    "12:30:45+01:00 x|12:30:45Z+01|12:30:45+:|-1:30|12:30:45\n"
)
MOMENTS = [f"2020-01-02 {clock}" for clock in CLOCKS] + each(
    "2020-01-02T12:30|2020-01-02t12:30|2020-01-02  12:30|2021-02-29 12:30|"
    "2021-02-29 12:30+01:00|1800-01-02 12:30+01:00|2400-01-02 12:30+01:00"
)
PAST_THE_CALENDAR = each("0001-01-01 00:30+01:00|9999-12-31 23:30-01:00")
SLASHED = each(
    "1/2/2020|01/02/2020|29/02/2020|29/02/2021|29/02/1900|31/04/2020|32/01/2020|0/1/2020|"
    "1/0/2020|1/13/2020|1/2/20|1/2/0000|1/2/0020|1/2/02020|001/2/2020|1/2/2020 x|"
    "1/2/2020 12:30|1-2-2020|1/ 2/2020|1/2/2020\n|10/10/1582|+1/2/2020"
)
NAMED = each(
    "Jan 2, 2020|JAN  2, 2020|January 2, 2020|Janx 2, 2020|Ja 2, 2020|Feb 29, 2021|"
    "Feb 30, 2020|Sept 2, 2020|Jan 2,2020|Jan 0, 2020|Jan2, 2020|Mayo 2, 2020|May 2, 2020"
)
WEEKDAYS = each(
    "Thursday 2 January 20|Monday 2 January 20|Thu 2 January 20|Noday 2 January 20|"
    "Monday 2 Jan 20|Monday 29 February 21|Monday 29 February 00|Monday 2 Januaryx 20|"
    "Monday 2 January 2020"
)
HALVES = each(
    "1/2/2020 1:05 PM|1/2/2020 12:05 am|1/2/2020 0:05 AM|1/2/2020 13:05 PM|"
    "1/2/2020 13:05 AM|1/2/2020 1:60 PM|1/2/2020 1:5 PM|1/2/2020 1:05 XM|1/2/2020 1:05PM|"
    "1/2/2020 1:05|2/29/2021 1:05 PM"
)
SECONDS = each(
    "2.1.2020 12:30:45|2.1.2020 24:00:00|2.1.2020 23:59:60|2.1.2020 23:59:61|"
    "2.1.2020 12:60:00|2.1.2020 1:2:3|2.1.2020 12:30|2.1.2020 12:30:45.5|2x1x2020 12:30:45"
)
PACKED = each("20200102|2020012|202012|20201301|20210229|2020010|202001022|2020 102|20200100")
CODES = each(
    "4|4.0|4.|+4| 4 |04|4e0|40e-1|4.5|0x4|4d|4f|4_0|0_4|+-4|4 4|4x|V8|４|4\n|\t4|4\u00a0|"
    "true|inf|NAN|-nan|NA|NA\t|?||1e999|4,0|$4|16|0x10"
)
WORDS = each(
    "true|TRUE| yes |y|t|1|1.0|1.00|01|+1|2|on|off|tr|no|N|0|0.0|-0|false|yes\t|\nno|"
    "yes\u00a0|ｙ|ÿ|maybe|NA|NA\t| NA|?"
)
TEXTS = each("a|A|a | a|á|a\t|a\n|4|4.0|04|NA| NA|NA |na|?|true|b")


def dated(kind, date_format=None):
    return Feature("x", kind, date_formats=(date_format,) if date_format else ())


def formatted(*details, **more):
    return Feature("x", number_format=NumberFormat(*details, **more))


GROUPS = {
    "plain": (Feature("x"), PLAIN),
    "flag": (Feature("x"), WORDS + each("0x1|1d|1_0")),
    "money": (formatted(".", ",", ("$",)), MONEY),
    "dotted": (formatted(",", ".", ("€",)), EUROPEAN),
    "spaced": (formatted(",", " ", ("€",)), EUROPEAN),
    "units": (formatted(units=("kg", "g")), UNITS),
    "percent": (formatted(units=("%",), largest_fraction=1.0), PERCENT),
    "date": (dated(Kind.DATE), DATES + MOMENTS + PAST_THE_CALENDAR),
    "datetime": (dated(Kind.DATETIME), DATES + MOMENTS),
    "time": (
        dated(Kind.TIME),
        CLOCKS + each("2020-01-02|2020-01-02 12:30:45|T12:30"),
    ),
    "slashed": (dated(Kind.DATE, "%d/%m/%Y"), SLASHED),
    "named": (dated(Kind.DATE, "%b %d, %Y"), NAMED),
    "weekday": (dated(Kind.DATE, "%A %d %B %y"), WEEKDAYS),
    "halves": (dated(Kind.DATETIME, "%m/%d/%Y %I:%M %p"), HALVES),
    "seconds": (dated(Kind.DATETIME, "%d.%m.%Y %H:%M:%S"), SECONDS),
    "packed": (dated(Kind.DATE, "%Y%m%d"), PACKED),
    "code": (categorical("x", 4, 16, 6), CODES),
    "rounded": (Feature("x", Kind.CATEGORY, (4, 16, 6), Match.TRUNCATED), CODES),
    "flag code": (categorical("x", 0, 1), WORDS),
    "boolean": (Feature("x", Kind.CATEGORY, (False, True), Match.BOOLEAN), WORDS),
    "text": (categorical("x", "a", "4", "c"), TEXTS),
    "padded": (
        categorical("x", "a", "b", "c", padding=" "),
        each(" a |a\t|a\n|a\u00a0|\u00a0a|a\u2009|a\u3000|NA\u00a0"),
    ),
}


def telling_model(group, text):
    """It tells the value that `predict` reads from any other, and from a missing one."""
    feature, _ = GROUPS[group]
    if feature.is_categorical:
        first, second, *_ = feature.categories
        rest = Split("x", [first], 1.0, Split("x", [second], 2.0, 3.0))
        return model_of([feature], Split("x", [], 0.0, rest, missing_left=True))
    if group == "flag":
        return model_of([feature], Split("x", 0.5, 1.0, 2.0))
    try:
        value = read_cell(feature, text)
    except TableError:
        value = math.nan
    value = (
        value
        if math.isfinite(value) and value and not text.startswith(("0001", "9999"))
        else 1000.0
    )
    below = value - 1 if feature.kind.is_temporal else value - abs(value) / 1024
    present = Split("x", value, Split("x", below, 1.0, 2.0), 3.0)
    return model_of([feature], Split("x", math.inf, present, 0.0))


def predicted(model, cell):
    try:
        return treegen.predict(model, [{"x": cell}])[0]
    except TableError:
        return ERROR


def readings(database, cells):
    """For each group and text, what SQL gives and what `predict` gives."""
    with database.opened() as engine:
        engine.load("data", {"id": range(len(cells)), "x": [text for _, text in cells]})
        table = engine.dialect.identifier("data")
        for number, (group, text) in enumerate(cells):
            model = telling_model(group, text)
            row = f"(SELECT * FROM {engine.stand_in('data')} WHERE id = {number})"
            sql = database.compile(model).replace(f"FROM {table} ", f"FROM {row} ")
            try:
                ((*_, value),) = engine.query(sql)[1]
            except QueryError:
                value = ERROR
                if database.engine == "postgres":
                    engine.execute("ROLLBACK TO treegen")
            yield group, text, value, predicted(model, text)


@on(*ALL, *WAREHOUSES)
def test_an_odd_cell_has_the_value_that_predict_gives_or_is_an_error(database):
    cells = [(group, text) for group, (_, texts) in GROUPS.items() for text in texts]
    if database in (SPARK, *WAREHOUSES):  # where a query takes a good part of a second
        cells = random.Random(0).sample(cells, 60)
    assert [x for x in readings(database, cells) if x[2] not in (x[3], ERROR)] == []


@on(*ALL, *WAREHOUSES)
def test_a_moment_that_is_too_far_off_for_predict_is_on_its_own_side_or_an_error(database):
    early, late = readings(database, [("datetime", text) for text in PAST_THE_CALENDAR])
    assert early[2] in (1.0, ERROR)
    assert late[2] in (3.0, ERROR)


@on(*ALL, *WAREHOUSES)
def test_text_that_only_a_cast_takes_for_a_number_is_unseen_or_an_error(database):
    cells = [("plain", "0x10"), ("plain", "nan(1)"), ("flag", "0x1"), ("rounded", "0x10")]
    cells += [("code", "0x10"), ("code", "NAN"), ("code", "-nan"), ("code", "4-5")]
    wrong = [x for x in readings(database, cells) if x[2] != x[3]]
    assert [x for x in wrong if database not in ANSI or x[2] != ERROR] == []


@on(*ALL, *WAREHOUSES)
def test_the_usual_cells_among_them_are_read(database):
    cells = [("money", "-$5"), ("dotted", "1,5\u00a0€"), ("units", "5 kg"), ("units", "5 g ")]
    cells += [("date", "2000-02-29"), ("date", "2020-01-02 12:30:45.9"), ("time", "12:30")]
    cells += [("datetime", "2020-02-29"), ("datetime", "2020-01-02 12:30:45 UTC")]
    cells += [("slashed", "29/02/2020"), ("weekday", "Thursday 2 January 20"), ("boolean", "maybe")]
    if database.dialect != "ansi":
        cells += [("date", "2020-01-02 23:30:45-05:00"), ("time", "23:30:45-05:00")]
        cells += [("code", "4\r")]
    assert [x for x in readings(database, cells) if not x[2] == x[3] != ERROR] == []


@on(*ALL, *WAREHOUSES)
def test_a_category_loses_only_the_padding_that_training_trimmed(database):
    cells = [("padded", text) for text in GROUPS["padded"][1]]
    assert [x for x in readings(database, cells) if not x[2] == x[3] != ERROR] == []


@on(POSTGRES)
def test_a_default_query_has_no_mark_that_a_driver_takes_for_a_placeholder(database):
    model = telling_model("code", "4")
    with database.opened() as engine:
        engine.load("data", {"x": [4]})
        sql = treegen.compile(model, "sql", table="data")
        # pandas passes empty parameters like these, through SQLAlchemy.
        assert engine.connection.driver.execute(sql, ()).fetchone()[-1] == 1

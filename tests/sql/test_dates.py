"""Dates and times, as the engine's own types and as text."""

from contextlib import nullcontext
from datetime import date, datetime

import pytest

import treegen
from tests.sql.test_cells import HIGH, LOW, MISSING, cut_at, predictions
from tests.support.engines import (
    ALL,
    ANSI,
    CLICKHOUSE,
    DUCKDB,
    MARIADB,
    MYSQL,
    NAMED,
    POSTGRES,
    SPARK,
    SQLITE,
    TRINO,
    WAREHOUSES,
    on,
)
from tests.support.models import random_model
from treegen.databases import QueryError
from treegen.ir import Feature, Kind
from treegen.ir.cells import read_cell
from treegen.ir.feature import USUAL_MISSING

DAY = read_cell(Feature("x", Kind.DATE), date(2020, 2, 1))
NOON = read_cell(Feature("x", Kind.DATETIME), datetime(2020, 1, 2, 12))


@on(*NAMED, *WAREHOUSES)
@pytest.mark.parametrize(
    ("kind", "date_format"),
    [
        (Kind.DATE, "%b %d, %Y"),
        (Kind.DATE, "%A %d %B %y"),
        (Kind.DATE, "%Y%m%d"),
        (Kind.DATE, "%Y-%m"),
        (Kind.DATETIME, "%m/%d/%Y %I:%M:%S %p"),
        (Kind.DATETIME, "%d.%m.%Y %H:%M:%S.%f"),
        (Kind.DATE, "%d %B %Y"),
        (Kind.DATETIME, "%Y/%m/%d %H:%M"),
        (Kind.TIME, "%I:%M%p"),
    ],
)
def test_date_formats(database, kind, date_format):
    database.verify(random_model(inputs=[Feature("x", kind, date_formats=(date_format,))], depth=3))


@on(*ALL, *WAREHOUSES)
def test_fractions_of_a_second_are_dropped(database):
    cells = ["'2020-01-02 12:00:00.4'", "'2020-01-02 12:00:01'"]
    assert predictions(database, cut_at(NOON, kind=Kind.DATETIME), "TIMESTAMP", cells) == [
        LOW,
        HIGH,
    ]


@on(SQLITE, DUCKDB, POSTGRES, CLICKHOUSE, SPARK, *WAREHOUSES)
def test_moments_with_a_zone_are_taken_in_utc(database):
    cells = ["'2020-01-02T14:00:00+02:00'", "'2020-01-02 07:01-05:00'", "'2020-01-02T12:00:00Z'"]
    cells += ["'2020-01-02 13:00:00.5 +01:00'"]
    model = cut_at(NOON, kind=Kind.DATETIME)
    assert predictions(database, model, "TEXT", cells) == [LOW, HIGH, LOW, LOW]


@on(*ALL, *WAREHOUSES)
def test_a_date_has_one_value_however_it_is_stored(database):
    model = cut_at(DAY, kind=Kind.DATE, date_formats=("%d/%m/%Y",))
    cells = ["'2020-02-01'", "'2020-02-02'", "NULL"]
    assert predictions(database, model, "DATE", cells) == [LOW, HIGH, MISSING]
    cells = ["'2020-02-01 23:59:59'", "'2020-02-02 00:00:00'"]
    assert predictions(database, model, "TIMESTAMP", cells) == [LOW, HIGH]
    cells = ["'1/2/2020'", "' 02/02/2020 '", "'2020-02-01T23:00'", "'?'", "''", "NULL"]
    assert predictions(database, model, "TEXT", cells) == [LOW, HIGH, LOW] + [MISSING] * 3


@on(*ALL, *WAREHOUSES)
def test_iso_text_may_end_at_any_field(database):
    cells = ["2020-01-02", "2020-01-02T12:00", "2020-01-02 12:00:00.9999", "2020-01-02T12:00Z"]
    cells += ["2020-01-02 12:00:00.9999999+00:00", "2020-01-02T12:01", "2020-01-03"]
    found = predictions(database, cut_at(NOON, kind=Kind.DATETIME), "TEXT", map(repr, cells))
    assert found == [LOW] * 5 + [HIGH] * 2


@on(*NAMED, *WAREHOUSES)
def test_names_of_months_and_halves_may_be_in_any_case(database):
    model = cut_at(NOON, kind=Kind.DATETIME, date_formats=("%b %d, %Y %I:%M %p",))
    cells = ["'JAN 2, 2020 12:00 pm'", "'jan  2, 2020 12:30 AM'", "'Jan 2, 2020 1:00 PM'"]
    assert predictions(database, model, "TEXT", cells) == [LOW, LOW, HIGH]


@on(*ALL, *WAREHOUSES)
@pytest.mark.parametrize(
    "text", ["30/02/2020", "00/03/2020", "1/2/20", "2020-13-01", "2020-03-101", "today"]
)
def test_what_is_no_date_is_an_error(database, text):
    model = cut_at(DAY, kind=Kind.DATE, date_formats=("%d/%m/%Y",))
    with pytest.raises(QueryError):
        predictions(database, model, "TEXT", [repr(text)])


@on(*ALL, *WAREHOUSES)
def test_a_date_that_spells_missing_is_missing(database):
    model = cut_at(DAY, kind=Kind.DATE, missing=(*USUAL_MISSING, "0000-00-00", "1900-01-01"))
    cells = ["'0000-00-00'", "'1900-01-01'", "'1900-01-02'"]
    assert predictions(database, model, "TEXT", cells) == [MISSING, MISSING, LOW]


@on(*ALL, *WAREHOUSES)
def test_two_digit_years_lie_in_the_model_s_range(database):
    model = cut_at(DAY, kind=Kind.DATE, date_formats=("%d/%m/%y",), short_years=(1940, 2025))
    cells = ["'1/1/40'", "'1/2/20'", "'31/12/25'"]
    assert predictions(database, model, "TEXT", cells) == [LOW, LOW, HIGH]
    with pytest.raises(QueryError):
        predictions(database, model, "TEXT", ["'1/1/26'"])


def in_zone(database, model, kind, cells, zone="Europe/Berlin"):
    setting = "SET session_timezone = " if database is CLICKHOUSE else "SET TIME ZONE "
    sql = f"{setting}'{zone}';\n{database.compile(model, keep='id')}"
    return [row["prediction"] for row in database.query(sql, {"x": kind}, [[x] for x in cells])]


@on(DUCKDB, POSTGRES, SPARK)
def test_the_session_s_zone_moves_no_clock_time(database):
    skipped_hour = read_cell(Feature("x", Kind.DATETIME), datetime(2020, 3, 29, 2, 30))
    model = cut_at(skipped_hour, kind=Kind.DATETIME, date_formats=("%d/%m/%Y %H:%M",))
    cells = ["'29/03/2020 02:30'", "'2020-03-29 02:30'", "'2020-03-29 02:31:00Z'"]
    text = "STRING" if database is SPARK else "TEXT"
    assert in_zone(database, model, text, cells) == [LOW, LOW, HIGH]


@on(DUCKDB, POSTGRES)
def test_a_timestamp_with_a_zone_is_taken_in_utc(database):
    cells = ["'2020-01-02 13:00:00.5+01'", "'9999-12-31 23:59:59+00'"]
    cells += ["'0001-01-01 00:00+00'", "'2020-01-02 13:00:01+01'"]
    model = cut_at(NOON, kind=Kind.DATETIME)
    assert in_zone(database, model, "TIMESTAMPTZ", cells) == [LOW, HIGH] * 2


@on(DUCKDB, POSTGRES, SPARK, *WAREHOUSES)
def test_utc_may_be_spelled_out(database):
    cells = ["'2020-01-02 12:00:00.9999999 UTC'", "'2020-01-02 12:00:01 UTC'"]
    assert predictions(database, cut_at(NOON, kind=Kind.DATETIME), "TEXT", cells) == [LOW, HIGH]


@on(POSTGRES, ANSI[2])
def test_no_date_style_swaps_day_and_month(database):
    model = cut_at(DAY, kind=Kind.DATE, date_formats=("%m/%d/%Y",))
    sql = f"SET datestyle = 'SQL, DMY';\n{database.compile(model, keep='id')}"
    with nullcontext() if database is POSTGRES else pytest.raises(QueryError, match="not a date"):
        assert database.query(sql, {"x": "DATE"}, [["'2020-01-05'"]])[0]["prediction"] == LOW


@on(SPARK, CLICKHOUSE)
def test_a_moment_that_is_shown_in_local_time_is_refused(database):
    model, cells = cut_at(NOON, kind=Kind.DATETIME), ["'2020-01-02 12:00:00'"]
    local, clear = (
        ("TIMESTAMP", "TIMESTAMP_NTZ") if database is SPARK else ("DateTime", "DateTime('UTC')")
    )
    with pytest.raises(QueryError, match="may mean UTC or local time"):
        in_zone(database, model, local, cells)
    assert in_zone(database, model, clear, cells) == [LOW]


@on(DUCKDB, POSTGRES, *ANSI[1:], SPARK, CLICKHOUSE)
@pytest.mark.parametrize(("kind", "cut"), [(Kind.DATE, DAY), (Kind.TIME, 84_599.0)])
def test_the_day_or_time_of_a_moment_is_read_only_in_utc(database, kind, cut):
    model, column, cell = cut_at(cut, kind=kind), "TIMESTAMPTZ", "'2020-02-01 23:30:00+00:00'"
    if database is SPARK:
        column = "TIMESTAMP"
    elif database is CLICKHOUSE:
        column, cell = "DateTime", "1580599800"
    with pytest.raises(QueryError, match="not a" if database in ANSI else "may mean UTC or local"):
        in_zone(database, model, column, [cell])
    if database not in ANSI or kind is Kind.DATE:
        expected = LOW if kind is Kind.DATE else HIGH
        assert in_zone(database, model, column, [cell], "UTC") == [expected]


@on(TRINO)
@pytest.mark.parametrize(("kind", "cut"), [(Kind.DATE, DAY), (Kind.TIME, 84_600.0)])
def test_trino_reads_the_day_or_time_of_a_moment_only_in_utc(database, kind, cut):
    model, column = cut_at(cut, kind=kind), "TIMESTAMP WITH TIME ZONE"
    assert database.predictions(model, column, ["'2020-02-01 23:30:00 UTC'"]) == [LOW]
    for zone in ("+01:00", "Europe/Berlin"):
        with pytest.raises(QueryError, match="may mean UTC or local time"):
            database.predictions(model, column, [f"'2020-02-02 00:30:00 {zone}'"])


@on(MYSQL, MARIADB)
@pytest.mark.parametrize(("zone", "expected"), [("+00:00", LOW), ("+01:00", HIGH)])
def test_mysql_gives_predict_and_the_query_the_same_clock_time(database, zone, expected):
    model = cut_at(DAY, kind=Kind.DATE)
    with database.opened() as engine:
        engine.execute("SET time_zone = '+00:00'")
        engine.execute("CREATE TEMPORARY TABLE data (x TIMESTAMP NULL)")
        engine.execute("INSERT INTO data VALUES ('2020-02-01 23:30:00')")
        engine.execute(f"SET time_zone = '{zone}'")
        ((cell, prediction),) = engine.query(database.compile(model))[1]
    assert prediction == treegen.predict(model, [{"x": cell}])[0] == expected


@on(*(database for database in NAMED if database is not SQLITE), *WAREHOUSES)
def test_a_timestamp_has_a_time_but_a_date_has_none(database):
    model, cells = (
        cut_at(43_200.0, kind=Kind.TIME),
        ["'2020-01-02 12:00:00'", "'2020-01-02 12:00:01'"],
    )
    assert predictions(database, model, "TIMESTAMP", cells) == [LOW, HIGH]
    with pytest.raises(QueryError):
        predictions(database, model, "DATE", ["'2020-01-02'"])


@on(DUCKDB)
def test_nanoseconds_are_not_rounded_up(database):
    cells = ["'2020-01-02 12:00:00.999999999'"]
    for kind in ("TIMESTAMP_NS", "TEXT"):
        assert predictions(database, cut_at(NOON, kind=Kind.DATETIME), kind, cells) == [LOW]


@on(SPARK)
def test_spark_refuses_a_bad_date_even_where_its_casts_give_null(database):
    sql = f"SET spark.sql.ansi.enabled = false;\n{database.compile(cut_at(DAY, kind=Kind.DATE))}"
    with pytest.raises(QueryError, match="not a date in x"):
        database.query(sql, {"x": "STRING"}, [["'2020-02-30'"]])

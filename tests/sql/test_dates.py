"""Dates and times, as the engine's own types and as text."""

from contextlib import nullcontext
from datetime import date, datetime

import pytest

from tests.sql.test_cells import HIGH, LOW, MISSING, cut_at, predictions
from tests.support.engines import (
    ALL,
    ANSI,
    CLICKHOUSE,
    DUCKDB,
    NAMED,
    POSTGRES,
    SPARK,
    SQLITE,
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


def in_berlin(database, model, kind, cells):
    setting = "SET session_timezone = " if database is CLICKHOUSE else "SET TIME ZONE "
    sql = f"{setting}'Europe/Berlin';\n{database.compile(model, keep='id')}"
    return [row["prediction"] for row in database.query(sql, {"x": kind}, [[x] for x in cells])]


@on(DUCKDB, POSTGRES, SPARK)
def test_the_session_s_zone_moves_no_clock_time(database):
    skipped_hour = read_cell(Feature("x", Kind.DATETIME), datetime(2020, 3, 29, 2, 30))
    model = cut_at(skipped_hour, kind=Kind.DATETIME, date_formats=("%d/%m/%Y %H:%M",))
    cells = ["'29/03/2020 02:30'", "'2020-03-29 02:30'", "'2020-03-29 02:31:00Z'"]
    text = "STRING" if database is SPARK else "TEXT"
    assert in_berlin(database, model, text, cells) == [LOW, LOW, HIGH]


@on(DUCKDB, POSTGRES)
def test_a_timestamp_with_a_zone_is_taken_in_utc(database):
    cells = ["'2020-01-02 13:00:00.5+01'", "'9999-12-31 23:59:59+00'"]
    cells += ["'0001-01-01 00:00+00'", "'2020-01-02 13:00:01+01'"]
    model = cut_at(NOON, kind=Kind.DATETIME)
    assert in_berlin(database, model, "TIMESTAMPTZ", cells) == [LOW, HIGH] * 2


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
        in_berlin(database, model, local, cells)
    assert in_berlin(database, model, clear, cells) == [LOW]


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

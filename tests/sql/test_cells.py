"""Columns of every type, and cells as a careless import leaves them."""

import math
import random
from contextlib import nullcontext, suppress

import pytest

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
from tests.support.models import Split, categorical, model_of, random_model
from treegen.databases import QueryError
from treegen.ir import Feature, Kind, Match, NumberFormat
from treegen.ir.feature import ALWAYS_MISSING

MISSING, LOW, HIGH = 0.0, 1.0, 2.0

_TYPES = {
    "INTEGER": {"zetasql": "INT64"},
    "REAL": {"mariadb": "FLOAT", "mysql": "FLOAT", "clickhouse": "Float32"},
    "DOUBLE": {"postgres": "float8", "zetasql": "FLOAT64"},
    "TEXT": {
        "spark": "STRING",
        "trino": "VARCHAR",
        "mariadb": "TEXT CHARACTER SET utf8mb4",
        "zetasql": "STRING",
    },
    "TIMESTAMP": {"clickhouse": "DateTime64(3)"},
}


def predictions(database, model, kind, literals):
    return database.predictions(model, _TYPES.get(kind, {}).get(database.engine, kind), literals)


def cut_at(threshold, **details):
    """Tells apart missing, at most the threshold, and above it."""
    present = Split("x", threshold, LOW, HIGH)
    return model_of([Feature("x", **details)], Split("x", float("inf"), present, MISSING))


@on(*ALL)
def test_numeric_types(database):
    model = cut_at(2.0)
    for kind in ("INTEGER", "BIGINT", "REAL", "DOUBLE", "DECIMAL(12, 4)"):
        assert predictions(database, model, kind, ["2", "3", "NULL"]) == [LOW, HIGH, MISSING]
    assert predictions(database, cut_at(1.1), "DECIMAL(12, 4)", ["1.1", "1.1001"]) == [LOW, HIGH]
    big = [str(2**53 + 1), str(2**53 + 2)]
    if database is ANSI[0]:  # which cannot tell an integer that no double equals from stray text
        with pytest.raises(QueryError, match="datatype mismatch"):
            predictions(database, cut_at(2.0**53), "BIGINT", big)
    else:
        assert predictions(database, cut_at(2.0**53), "BIGINT", big) == [LOW, HIGH]
    if database.engine != "sqlite":  # which has no narrow type
        assert predictions(database, cut_at(1.1), "REAL", ["1.1"]) == [HIGH]


@on(*NAMED, *ANSI[:2])
def test_a_boolean_column_as_a_number_or_a_category(database):
    for feature, left in [
        (Feature("x"), 0.5),
        (categorical("x", 0, 1), [0]),
        (categorical("x", False, True), [False]),
    ]:
        model = model_of([feature], Split("x", left, LOW, HIGH, missing_left=True))
        assert predictions(database, model, "BOOLEAN", ["FALSE", "TRUE", "NULL"]) == [
            LOW,
            HIGH,
            LOW,
        ]


@on(*NAMED, ANSI[0])
def test_a_boolean_saved_as_text_is_a_number(database):
    model = model_of([Feature("x")], Split("x", 0.5, LOW, HIGH))
    assert predictions(database, model, "TEXT", ["'False'", "'TRUE'", "'0'"]) == [LOW, HIGH, LOW]


@on(*NAMED, ANSI[0])
def test_a_boolean_saved_as_text_is_a_code(database):
    model = model_of([categorical("x", 0, 1)], Split("x", [1], HIGH, LOW))
    assert predictions(database, model, "TEXT", ["'False'", "'TRUE'", "'1'"]) == [LOW, HIGH, HIGH]


@on(POSTGRES, ANSI[2])
@pytest.mark.parametrize("kind", ["json", "jsonb"])
@pytest.mark.parametrize("categories", [("no", "yes", "maybe"), (False, True)])
def test_a_json_string_is_never_unseen_for_its_quotes(database, kind, categories):
    model = model_of([categorical("x", *categories)], Split("x", [categories[1]], HIGH, LOW))
    assert predictions(database, model, "TEXT", ["'yes'", "NULL"]) == [HIGH, LOW]
    with pytest.raises(QueryError):
        predictions(database, model, kind, ["""'"yes"'"""])


@on(MARIADB, MYSQL)
def test_a_number_that_is_shown_with_leading_zeros_matches_its_category(database):
    model = model_of([categorical("x", "0", "40", "n")], Split("x", ["0", "40"], LOW, HIGH))
    for kind in ("INT(4) ZEROFILL", "DECIMAL(6, 2) ZEROFILL"):
        assert predictions(database, model, kind, ["0", "40", "4"]) == [LOW, LOW, HIGH]
    model = model_of([categorical("x", "4.5", "n")], Split("x", ["4.5"], LOW, HIGH))
    assert predictions(database, model, "DECIMAL(5, 1) ZEROFILL", ["4.5", "4"]) == [LOW, HIGH]


@on(*ALL)
def test_whole_numbers_match_categories_of_text(database):
    model = model_of([categorical("x", "40", "4.5", "n")], Split("x", ["40"], LOW, HIGH))
    for kind in ("INTEGER", "DOUBLE", "DECIMAL(12, 4)"):
        assert predictions(database, model, kind, ["40", "4", "400"]) == [LOW, HIGH, HIGH]


@on(*ALL)
def test_a_collation_does_not_change_which_category_matches(database):
    kind = {
        "sqlite": "TEXT COLLATE NOCASE",
        "duckdb": "TEXT COLLATE NOCASE.NOACCENT",
        "postgres": "TEXT COLLATE blind",
        "spark": "STRING COLLATE UNICODE_CI_AI",
        "mariadb": "VARCHAR(9) CHARACTER SET latin1",
    }.get(database.engine, "TEXT")
    if database.engine == "postgres":
        with database.opened() as engine:
            rules = "provider = icu, locale = 'und-u-ks-level1', deterministic = false"
            engine.execute(f"CREATE COLLATION IF NOT EXISTS blind ({rules})")
            engine.driver.commit()
    feature = categorical("x", "a", "á", "A", "a ", missing=ALWAYS_MISSING)
    model = model_of([feature], Split("x", ["a"], LOW, Split("x", ["á"], HIGH, 3.0)))
    assert database.predictions(model, kind, ["'a'", "'á'", "'A'", "'a '"]) == [LOW, HIGH, 3, 3]


@on(ANSI[0], *NAMED, *WAREHOUSES)
def test_numbers_as_text(database):
    cells = ["'9'", "' 10.5 '", "'1e1'", "''", "'?'", "'NA'", "'nan'", "NULL"]
    assert predictions(database, cut_at(10.0), "TEXT", cells) == [LOW, HIGH, LOW] + [MISSING] * 5


@on(SQLITE, ANSI[0])
def test_text_that_sqlite_may_misround_takes_its_own_side_of_a_threshold(database):
    rng = random.Random(0)
    texts = [f"{rng.uniform(-180, 180):.6f}" for _ in range(20_000)]
    with database.opened() as engine:
        engine.load("data", {"x": texts})
        read = engine.query("SELECT x, CAST(x AS REAL) FROM data")[1]
    misread = [text for text, number in read if number != float(text)]
    for text in ["0.656028", "4.3e-200", *misread]:
        on_it, below = float(text), math.nextafter(float(text), -math.inf)
        cells = [f"'{text}'", f"' {text} '"]
        assert predictions(database, cut_at(on_it), "TEXT", cells) == [LOW, LOW]
        assert predictions(database, cut_at(below), "TEXT", cells) == [HIGH, HIGH]


@on(SQLITE, ANSI[0])
def test_formatted_text_and_the_next_double_are_put_right_too(database):
    model = cut_at(0.656028, number_format=NumberFormat(",", ".", ("€",)))
    cells = ["'0,656028 €'", "'0,6560280000000001'"]
    assert predictions(database, model, "TEXT", cells) == [LOW, HIGH]


@on(SQLITE, *ANSI)
def test_the_guard_against_misrounded_text_leaves_numbers_alone(database):
    model = cut_at(0.656028)
    assert "round these texts" in database.compile(model)
    assert predictions(database, model, "INTEGER", ["0", "1", "NULL"]) == [LOW, HIGH, MISSING]
    database.verify(model)
    database.verify(model, form="expression")
    database.verify(cut_at(0.656028, number_format=NumberFormat(".", ",", ("$",))))


@on(SQLITE, ANSI[0])
def test_another_spelling_of_misrounded_text_is_right_or_an_error(database):
    with suppress(QueryError):
        assert predictions(database, cut_at(0.656028), "TEXT", ["'6.56028e-1'"]) == [LOW]


@on(*ANSI[1:])
def test_ansi_refuses_numbers_as_text_where_columns_have_types(database):
    with pytest.raises(QueryError):
        predictions(database, cut_at(10.0), "TEXT", ["'9'", "'?'"])


@on(*ANSI)
@pytest.mark.parametrize("missing_left", [False, True])
@pytest.mark.parametrize("n_trees", [1, 2])
def test_missing_takes_its_side_of_any_threshold(database, missing_left, n_trees):
    odd = ["''", "'?'", "' NA '"] if database.engine == "sqlite" else ["'NaN'"]
    for threshold in (-(2.0**60), -2.5, 0.0, 0.5, 7.0, 2.0**60):
        model = model_of(
            [Feature("x")], *[Split("x", threshold, LOW, HIGH, missing_left)] * n_trees
        )
        numbers = [-(2**61), -3, -2, 0, 1, 8, 2**60 + 2**8, 2**61]
        expected = [LOW if float(number) <= threshold else HIGH for number in numbers]
        expected += [LOW if missing_left else HIGH] * (len(odd) + 1)
        cells = [*(f"'{number}'" for number in numbers), *odd, "NULL"]
        for kind in ("NUMERIC", "TEXT", "BLOB") if database.engine == "sqlite" else ("DOUBLE",):
            assert predictions(database, model, kind, cells) == expected


@on(ANSI[0])
@pytest.mark.parametrize("options", [{}, {"keep": ["id"]}, {"form": "expression"}])
def test_ansi_checks_for_stray_text_in_every_shape_of_query(database, options):
    sql = database.compile(random_model("class tree", inputs=[Feature("x")]), **options)
    sql = f"SELECT id, {sql} FROM data" if "form" in options else sql
    assert database.query(sql, {"x": "REAL"}, [["'?'"]])
    with pytest.raises(QueryError, match="datatype mismatch"):
        database.query(sql, {"x": "REAL"}, [["1"], ["'1,234'"]])


@on(SQLITE, ANSI[0])
def test_text_left_in_a_numeric_column(database):
    cells = ["'9'", "''", "'?'"]
    assert predictions(database, cut_at(10.0), "REAL", cells) == [LOW, MISSING, MISSING]


@on(*ALL, *WAREHOUSES)
def test_a_bare_fraction_among_percentages_is_an_error(database):
    model = cut_at(45.0, number_format=NumberFormat(units=("%",), largest_fraction=1.0))
    assert predictions(database, model, "TEXT", ["'0.45%'", "'46'", "'0'"]) == [LOW, HIGH, LOW]
    assert predictions(database, model, "DOUBLE", ["1.5", "46", "NULL"]) == [LOW, HIGH, MISSING]
    for kind, cell in (("TEXT", "'0.45'"), ("DOUBLE", "-0.45")):
        with pytest.raises(QueryError):
            predictions(database, model, kind, [cell])


@on(*ALL, *WAREHOUSES)
def test_a_unit_is_read_as_plain_text(database):
    model = cut_at(5.0, number_format=NumberFormat(",", " ", ("Rs.", "[m^2]")))
    assert predictions(database, model, "TEXT", ["'Rs. -6'", "'1 000,5\u00a0[m^2]'"]) == [LOW, HIGH]
    for text in ("Rs1 5", "5 rs.", "1Rs.5", "1.500 Rs."):
        with pytest.raises(QueryError):
            predictions(database, model, "TEXT", [repr(text)])


@on(*ALL, *WAREHOUSES)
def test_formatted_numbers(database):
    model = cut_at(1234.0, number_format=NumberFormat(".", ",", ("$",)))
    cells = ["'$1,234'", "'1,234.5'", "'12,34,567'", "'-$5'", "'?'"]
    assert predictions(database, model, "TEXT", cells) == [LOW, HIGH, HIGH, LOW, MISSING]
    assert predictions(database, model, "TEXT", ["'.'"]) == [MISSING]
    commas = cut_at(1.0, number_format=NumberFormat(","))
    assert predictions(database, commas, "TEXT", ["'1,500'", "'0.500'"]) == [HIGH, LOW]
    european = cut_at(2.0, number_format=NumberFormat(",", "."))
    assert predictions(database, european, "TEXT", ["'1.234'"]) == [HIGH]
    assert predictions(database, european, "DOUBLE", ["1.234"]) == [LOW]


@on(SQLITE, DUCKDB, *ANSI)
def test_a_whole_number_is_not_the_category_that_spells_it_with_a_point(database):
    model = model_of([categorical("x", "4.0", "4", "beta")], Split("x", ["4.0"], LOW, HIGH))
    assert predictions(database, model, "DOUBLE", ["4.0"]) == [HIGH]
    assert predictions(database, model, "TEXT", ["'4.0'", "'4'"]) == [LOW, HIGH]


@on(*ALL)
def test_a_number_that_spells_missing_does_so_only_as_text(database):
    model = cut_at(0.0, missing=("", "-999"))
    assert predictions(database, model, "TEXT", ["'-999'", "'-998'"]) == [MISSING, LOW]
    assert predictions(database, model, "INTEGER", ["-999"]) == [LOW]


@on(*ALL)
@pytest.mark.parametrize(
    ("details", "text"),
    [
        ({}, "12 apples"),
        ({}, "2020-01-02"),
        ({"number_format": NumberFormat(".", ",")}, "1,5"),
        ({"number_format": NumberFormat(",")}, "1.500"),
        ({"number_format": NumberFormat(units=("%",))}, "1-2%"),
        ({"number_format": NumberFormat(units=("%",))}, "1e"),
        ({"kind": Kind.DATE}, "01/02/2020"),
        ({"kind": Kind.DATE, "date_formats": ("%d/%m/%Y",)}, "31/04/2020"),
        ({"kind": Kind.TIME}, "25:00"),
    ],
)
def test_text_that_makes_no_sense_is_an_error(database, details, text):
    with pytest.raises(QueryError):
        predictions(database, cut_at(10.0, **details), "TEXT", [f"'{text}'"])


@on(*ALL, TRINO)
@pytest.mark.parametrize("text", ["1_0", "+-1", "5d"])
def test_text_that_only_the_engine_takes_for_a_number_is_an_error(database, text):
    flag = model_of([Feature("x")], Split("x", 0.5, LOW, HIGH))
    for model in (cut_at(10.0), flag, cut_at(10.0, number_format=NumberFormat(units=("%",)))):
        with pytest.raises(QueryError):
            predictions(database, model, "TEXT", [f"'{text}'"])


@on(SQLITE, DUCKDB, ANSI[0])
def test_codes_and_booleans_are_trimmed_as_in_training(database):
    for low, high in ((4, 6), ("no", "yes")):
        match = Match.WHOLE if low == 4 else Match.BOOLEAN
        feature = Feature("x", Kind.CATEGORY, (low, high), match, padding=" \u00a0")
        model = model_of([feature], Split("x", [low], LOW, HIGH))
        assert predictions(database, model, "TEXT", [f"'{low}\u00a0'", f"'{high}'"]) == [LOW, HIGH]


@on(SQLITE, DUCKDB, ANSI[0])
def test_an_unseen_word_among_codes_is_only_unseen(database):
    model = model_of([categorical("x", 4, 6)], Split("x", [4], LOW, HIGH, missing_left=True))
    cells = ["'4.0'", "'V8'", "'4WD'", "'0_4'", "'?'"]
    assert predictions(database, model, "TEXT", cells) == [LOW, HIGH, HIGH, HIGH, LOW]


@on(*ALL, *WAREHOUSES)
@pytest.mark.parametrize("missing_left", [False, True])
def test_a_number_that_has_lost_its_zeros_is_an_error(database, missing_left):
    model = model_of([categorical("x", "007", "120")], Split("x", ["007"], LOW, HIGH, missing_left))
    assert predictions(database, model, "TEXT", ["'007'", "'7'"]) == [LOW, HIGH]
    found = predictions(database, model, "INTEGER", ["120", "NULL"])
    assert found == [HIGH, LOW if missing_left else HIGH]
    for kind in ("INTEGER", "DOUBLE"):
        with pytest.raises(QueryError):
            predictions(database, model, kind, ["7"])


@on(DUCKDB, POSTGRES, *ANSI[1:], CLICKHOUSE, SPARK, *WAREHOUSES)
@pytest.mark.parametrize("others", [(), ("2",)])
def test_yes_and_no_still_match_once_a_loader_has_made_them_booleans(database, others):
    feature = categorical("x", "No", "Yes", *others, match=Match.TEXT)
    model = model_of([feature], Split("x", ["Yes"], HIGH, Split("x", ["No"], LOW, MISSING)))
    with pytest.raises(QueryError) if others and database in ANSI else nullcontext():
        assert predictions(database, model, "BOOLEAN", ["TRUE", "FALSE", "NULL"]) == [2, 1, 0]
    assert predictions(database, model, "TEXT", ["'Yes'", "'yes'", "'true'"]) == [2, 0, 0]


@on(DUCKDB)
@pytest.mark.parametrize("missing_left", [False, True])
@pytest.mark.parametrize("categories", ["abcdef", range(3, 9)])
def test_a_large_model_tests_categories_by_number(database, monkeypatch, missing_left, categories):
    monkeypatch.setattr("treegen.emit.sql.inputs._MANY_LEAVES", 0)
    a, b, c, d, *_ = categories
    inner = Split("x", [c, d], 3.0, Split("z", 0.0, 4.0, 5.0))
    roots = Split("x", [a, c], LOW, HIGH, missing_left), Split("x", [a, b], inner, 7.0), inner
    model = model_of([categorical("x", *categories), Feature("z")], *roots)
    assert "get_bit" in database.compile(model)
    database.verify(model, shap=True)
    database.verify(model, form="function")


@on(DUCKDB, *ANSI)
@pytest.mark.parametrize("missing_left", [False, True])
def test_a_long_list_of_categories(database, missing_left):
    categories = [f"{'é' * (n % 3)}s{n}" for n in range(300)]
    database.verify(
        model_of(
            [categorical("x", *categories)],
            Split("x", categories[::-1][:250], LOW, HIGH, missing_left),
        )
    )

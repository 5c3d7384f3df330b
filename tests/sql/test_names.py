"""Tables, columns and outputs, and the options that name them."""

import re

import pytest

import treegen
from tests.support.engines import ALL, ANSI, DUCKDB, POSTGRES, SQLITE, TRINO, WAREHOUSES, on
from tests.support.models import Split, categorical, model_of, random_model
from treegen.databases import QueryError
from treegen.errors import LimitError, ModelError, OptionError
from treegen.ir import Feature

FOREST = random_model("mean forest", inputs=[Feature("x")], depth=2)


def stump(*names, **details):
    inputs = [Feature(name) for name in names]
    return model_of(inputs, *(Split(name, 2.0, 1.0, 2.0) for name in names), **details)


def sql(model, **options):
    return treegen.compile(model, "sql", **options)


@on(*ALL)
def test_the_result_is_the_table_and_then_the_outputs(database):
    types, rows = {"t": "INTEGER", "x": "INTEGER"}, [["7", "1"]]
    (row,) = database.query(database.compile(FOREST, proba=True), types, rows)
    assert list(row) == ["id", "t", "x", "prediction", "proba_3", "proba_7", "proba_42"]
    assert row["t"] == 7
    options = {"keep": ["id"], "output_name": "My class", "rename": {"x": "t"}}
    (row,) = database.query(database.compile(FOREST, **options), types, rows)
    assert list(row) == ["id", "My class"]


@on(*ALL)
def test_an_absent_column_is_an_error(database):
    model = model_of([categorical("city", "city", "Oslo")], Split("city", ["city"], 1.0, 2.0))
    with pytest.raises(QueryError, match="city"):
        database.query(database.compile(model), {"town": "INTEGER"}, [["1"]])


@on(*ALL)
def test_inputs_named_as_our_own_helpers_and_aliases(database):
    database.verify(
        stump("x", "tg_x", "t", "tg_inputs", "scores", "order", "a b", "a_b"), reasons=True
    )


@on(SQLITE, *ANSI)
@pytest.mark.parametrize("kind", ["class tree", "mean forest"])
@pytest.mark.parametrize(("proba", "column"), [(False, "prediction"), (True, "proba_7")])
def test_a_table_that_was_scored_before_is_refused(database, kind, proba, column):
    model = random_model(kind, inputs=[Feature("x")], depth=2)
    types, rows = {"x": "INTEGER", column: "INTEGER"}, [["1", "-5"]]
    _, query = database.compile(model, proba=proba, form="view").split('"data_scored" AS\n')
    with pytest.raises(QueryError, match=r"(?i)ambiguous"):
        database.query(query.rstrip(";\n"), types, rows)
    with pytest.raises(QueryError, match=r"(?i)ambiguous"):
        database.query(database.compile(model, proba=proba), types, rows)
    (row,) = database.query(database.compile(model, proba=proba, keep="id"), types, rows)
    assert row[column] != -5


@on(DUCKDB)
@pytest.mark.parametrize("root", [Split("x", 2.0, 1.0, 2.0), 2.0])
@pytest.mark.parametrize("name", ["prediction", 'it\'s "a.b"\n(é)'])
def test_duckdb_renames_an_old_output_as_predict_does(database, root, name):
    sql = database.compile(model_of([Feature("x")], root), output_name=name)
    types = dict.fromkeys(["x", name, f"{name}s", "x_input"], "INTEGER")
    (row,) = database.query(f"SELECT * FROM ({sql})", types, [["3", "-5", "6", "7"]])
    assert list(row) == ["id", "x", f"{name}_input", f"{name}s", "x_input", name]
    assert list(row.values()) == [0, 3, -5, 6, 7, 2]


@on(*ALL, *WAREHOUSES)
@pytest.mark.parametrize("root", [Split("x", 2.0, 1.0, 2.0), 2.0])
def test_a_query_around_the_select_never_reads_an_old_prediction(database, root):
    sql = database.compile(model_of([Feature("x")], root))
    with database.opened() as engine:
        engine.load("data", {"x": [3.0], "prediction": [-5.0]})
        sql = sql.replace('FROM "data"', f"FROM {engine.stand_in('data')}")
        try:
            assert list(engine.query(f"SELECT prediction FROM ({sql}) AS scored")[1][0]) == [2]
        except QueryError as error:
            assert re.search("(?i)ambiguous|duplicate", str(error))


@on(*ALL, TRINO)
@pytest.mark.parametrize("column", ["tg_missing", "tg_leaf", "tg_row", "tg_c_text", "clean x"])
def test_a_column_named_as_a_helper_is_passed_on_or_refused(database, column):
    root = Split("x", 2.0, [0.2, 0.8], Split("c", ["4"], [0.7, 0.3], [0.4, 0.6]))
    model = model_of([Feature("x"), categorical("c", "4", "b")], root, classes="ab")
    types = {"x": "INTEGER", "c": "INTEGER", column: "INTEGER"}
    try:
        rows = database.query(database.compile(model, proba=True), types, [["3", "4", "1"]])
    except QueryError:
        assert database.engine not in ("sqlite", "duckdb")
    else:
        name = f"t.{column}" if f"t.{column}" in rows[0] else column  # as ClickHouse calls it
        assert [(row[name], row["proba_a"]) for row in rows] == [(1, 0.7)]


@on(POSTGRES, ANSI[2])
def test_fold_case_finds_unquoted_columns(database):
    model, types = stump("MonthlyCharges"), {"monthlycharges": "INTEGER"}
    with pytest.raises(QueryError, match="MonthlyCharges"):
        database.query(database.compile(model), types, [["3"]])
    query = database.compile(model, fold_case=True, table="Data")
    assert database.query(query, types, [["3"]])[0]["prediction"] == 2


@on(POSTGRES, SQLITE)
def test_long_names(database):
    labels = ("é" * 40 + "a", "é" * 40 + "b")
    model = random_model("class tree", inputs=[Feature("ü" * 50)], classes=labels)
    database.verify(model, proba=True)


def test_fold_case_is_upper_in_snowflake():
    text = sql(stump("MonthlyCharges"), dialect="snowflake", fold_case=True, table='a."b"')
    assert 't."MONTHLYCHARGES"' in text
    assert 'FROM "A"."b" AS t' in text


def test_a_table_may_have_a_schema_but_a_file_stem_is_one_name(tmp_path):
    assert 'FROM "sales"."my.cars" AS t' in sql(FOREST, table='sales."my.cars"')
    treegen.save(FOREST, tmp_path / "cars.v2.json")
    assert 'FROM "cars.v2" AS t' in sql(tmp_path / "cars.v2.json")


def test_classes_that_differ_by_case_get_distinct_columns_in_a_view(caplog):
    model = random_model("class tree", classes=("a", "A"))
    assert '"proba_A"' in sql(model, proba=True)
    assert '"proba_A_2"' in sql(model, proba=True, form="view")
    assert "'proba_A' is called 'proba_A_2'" in caplog.text


def test_a_subquery_for_each_of_many_outputs_comes_with_advice(caplog):
    model = random_model("mean forest", inputs=[Feature("x")], classes=tuple(range(20)), depth=1)
    sql(model, proba=True, keep="id")
    assert not caplog.text
    sql(model, proba=True)
    assert "21 outputs is a subquery" in caplog.text


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (stump("age", "Age"), {}, OptionError, "'age' and 'Age' would be read from the same"),
        (stump("x" * 63 + "a", "x" * 63 + "b"), {"dialect": "postgres"}, OptionError, "--rename"),
        (stump("x" * 65), {"dialect": "mysql"}, LimitError, "1 to 64 characters"),
        (stump("x "), {"dialect": "mysql"}, OptionError, "ends in a space"),
        (stump("Prediction"), {}, OptionError, "already has a column.*--output-name"),
        (stump("a\0"), {}, ModelError, "NUL"),
        (stump("weight"), {"rename": "wieght=w"}, OptionError, "Did you mean 'weight'"),
        (stump("weight"), {"rename": "weight"}, OptionError, "OLD=NEW"),
        (stump("x"), {"table": "a..b"}, OptionError, "not a name"),
        (stump("x"), {"dialect": "postgress"}, OptionError, "Did you mean 'postgres'"),
        (stump("x"), {"form": "function"}, OptionError, "needs --dialect duckdb or postgres"),
        (stump("x"), {"form": "expression", "keep": "id"}, OptionError, "--keep applies only"),
        (stump("x"), {"name": "v"}, OptionError, "--name applies only"),
    ],
)
def test_refusals(model, options, error, message):
    with pytest.raises(error, match=message):
        sql(model, **options)


@on(SQLITE)
def test_an_input_called_prediction_works_with_another_output_name(database):
    database.verify(stump("prediction"), output_name="score")


@on(POSTGRES)
def test_the_table_may_be_a_cte(database):
    scored = database.compile(FOREST, table="cars")
    query = f"WITH cars AS (SELECT * FROM data) SELECT * FROM ({scored}) AS scored"
    (row,) = database.query(query, {"x": "INTEGER"}, [["1"]])
    assert list(row) == ["id", "x", "prediction"]


@on(POSTGRES)
def test_an_input_called_prediction_does_not_hide_a_function_s_output(database):
    database.verify(stump("prediction"), form="function")


@on(DUCKDB)
def test_a_helper_column_is_not_taken_for_one_of_the_table_s(database):
    model = model_of([categorical("row id", "1", "b")], Split("row id", ["1"], 1.0, 2.0))
    (row,) = database.query(database.compile(model), {"row id": "TEXT"}, [["'1'"]])
    assert row == {"id": 0, "row id": "1", "prediction": 1}

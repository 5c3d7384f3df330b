"""Each form, created and used as its user would."""

import itertools
import os
import subprocess
import uuid
from contextlib import contextmanager

import pytest

from tests.sql.test_odd_cells import ERROR, predicted, telling_model
from tests.support.engines import ALL, DUCKDB, POSTGRES, SERVERS, on, unavailable
from tests.support.models import (
    EVERY_KIND_OF_INPUT,
    HOSTILE_TEXT,
    Split,
    categorical,
    model_of,
    random_model,
)
from treegen.databases import QueryError
from treegen.ir import Feature, Kind

X = Feature("x")
MODEL = model_of(
    [X, categorical("city", "Oslo", "oslo", "$$")],
    Split("x", 2.0, 1.0, Split("city", ["Oslo", "$$"], 2.0, 3.0), missing_left=True),
    Split("x", 5.0, 1.0, 5.0),
)


@on(*ALL)
@pytest.mark.parametrize("form", ["expression", "view", "dbt"])
def test_forms_verify(database, form):
    database.verify(random_model("softmax", depth=2), form=form, proba=True)


@on(*ALL)
def test_an_expression_is_one_operand(database):
    expression = database.compile(random_model("boosted", inputs=[X], depth=1), form="expression")
    query = f"SELECT id, {expression} AS once, {expression} * 2 AS twice FROM data"
    (row,) = database.query(query, {"x": "INTEGER"}, [["1"]])
    assert row["twice"] == 2 * row["once"]


@on(DUCKDB, *SERVERS)
def test_functions_verify(database):
    database.verify(random_model("class tree", inputs=EVERY_KIND_OF_INPUT), form="function")
    database.verify(random_model("softmax", depth=2), form="function", proba=True, reasons=True)
    words = random_model("softmax", inputs=[X], depth=1, classes=("a", "A", "b"))
    database.verify(words, form="function", reasons=True)


@on(DUCKDB, *SERVERS)
def test_a_function_and_a_view_can_be_created_and_used(database):
    table = f"cars_{uuid.uuid4().hex}"
    with database.opened() as engine:
        try:
            engine.execute(f"CREATE TABLE {table} (id INTEGER, x INTEGER, city VARCHAR(9))")
            rows = "(1, NULL, NULL), (2, 3, 'Oslo'), (3, 3, 'oslo'), (4, 9, '$$')"
            engine.execute(f"INSERT INTO {table} VALUES {rows}")
            for form in ("function", "view"):
                engine.execute(database.compile(MODEL, form=form, table=table))
            query = f"SELECT prediction, predict_{table}(x, city) FROM {table}_scored ORDER BY id"
            assert engine.query(query)[1] == [(3, 3), (1.5, 1.5), (2, 2), (3.5, 3.5)]
        finally:
            if database.dialect == "mysql":  # the others forget them when they close
                engine.execute(f"DROP FUNCTION IF EXISTS predict_{table}")
                engine.execute(f"DROP VIEW IF EXISTS {table}_scored")
                engine.execute(f"DROP TABLE {table}")


@contextmanager
def function_of(database, model, **options):
    """A way to call the function with some literals."""
    name = f"predict_{uuid.uuid4().hex}"
    with database.opened() as engine:
        if database is POSTGRES:
            engine.driver.autocommit, name = True, f"pg_temp.{name}"
        code = database.compile(model, form="function", name=name, **options)
        for statement in code.split("$;\n\n"):
            engine.execute(statement if statement.endswith(";\n") else f"{statement}$")

        def fetch(query):
            if database is POSTGRES:  # whose `query` needs a transaction
                return engine.driver.execute(query, binary=True).fetchone()[0]
            return engine.query(query)[1][0][0]

        def call(arguments, setting=""):
            if setting:
                engine.execute(setting)
            try:
                return engine.connection.attempt(lambda: fetch(f"SELECT {name}({arguments})"))
            except QueryError:
                return ERROR

        try:
            yield call
        finally:
            if database.dialect == "mysql":
                engine.execute("SET SESSION TRANSACTION READ WRITE")
                engine.execute(f"DROP FUNCTION {name}")


def called(database, group, text, setting=""):
    model = telling_model(group, text)
    with function_of(database, model) as call:
        return call(f"'{text}'", setting), predicted(model, text)


@on(DUCKDB, *SERVERS)
@pytest.mark.parametrize("is_strict", [True, False])
def test_a_function_reads_dates_from_text_as_predict_does(database, is_strict):
    setting = "SET sql_mode = ''" if database.dialect == "mysql" and not is_strict else ""
    cells = [("slashed", x) for x in ("01/02/2024", "2024-02-01", "29/02/2021", "?")]
    cells += [("date", "2020-01-02 23:59:59.9999999"), ("date", "today"), ("time", "12:00:00.9")]
    cells += [("time", "24:00"), ("datetime", "2020-01-02T12:00Z"), ("boolean", "yes")]
    for cell in cells:
        found, expected = called(database, *cell, setting)
        assert found == expected, cell
    found, expected = called(database, "datetime", "2020-01-02 14:00:00+02:00", setting)
    assert found == (ERROR if database.dialect == "mysql" else expected)


@on(DUCKDB, *SERVERS)
def test_a_function_gives_formatted_text_its_value_or_an_error(database):
    cells = [("money", "$1,234"), ("money", "1,5"), ("dotted", "1,5"), ("plain", "NA")]
    cells += [("code", "4.0"), ("code", "V8"), ("code", "true"), ("flag code", "true")]
    cells += [("slashed", "01/02/03")]
    if database.dialect != "mysql":
        cells += [("dotted", "1.500"), ("spaced", "1.500")]
    for cell in cells:
        found, expected = called(database, *cell)
        assert found in (expected, ERROR), cell
    for group in ("code", "flag code"):
        model = telling_model(group, "")
        with function_of(database, model) as call:
            assert call("TRUE") in (predicted(model, True), ERROR)


@on(DUCKDB, *SERVERS)
def test_a_function_never_takes_a_number_for_an_unseen_category(database):
    feature = categorical("x", "4", "007", "9.0", "n")
    model = model_of([feature], Split("x", ["4", "007"], 1.0, 2.0))
    with function_of(database, model) as call:
        assert [call(x) for x in ("'4'", "'007'", "'9.0'", "'8'", "NULL")] == [1, 1, 2, 2, 2]
        assert call("7") == ERROR
        assert call("4.0") in (1, ERROR)
        assert [call("'008'"), call("'8.0'")] == [2, 2]
    model = model_of([categorical("x", "1", "01", "n")], Split("x", ["1"], 1.0, 2.0))
    database.verify(model, form="function")


@on(POSTGRES)
def test_each_date_of_a_function_may_be_text(database):
    inputs = [Feature(name, Kind.DATE, date_formats=("%d/%m/%Y",)) for name in "abc"]
    root = [0.25, 0.75]
    for name in "abc":
        root = Split(name, 10.0, [1.0, 0.0], root)
    model, february = model_of(inputs, root, classes="xy"), ("'01/02/1970'", "DATE '1970-02-01'")
    with function_of(database, model, proba=True) as call:
        for dates in itertools.product(february, repeat=3):
            assert call(", ".join(dates)) == ("y", 0.25, 0.75)


def test_dbt_builds_the_model_and_user_text_stays_text(tmp_path):
    program = os.environ.get("TREEGEN_TEST_DBT") or unavailable("TREEGEN_TEST_DBT is not set")
    name, label = "{{ 1 / 0 }}\r{# x", "{% endraw %}{{ env_var('HOME') }}"
    model = model_of(
        [categorical(name, *HOSTILE_TEXT, label)],
        Split(name, [*HOSTILE_TEXT, label], [1.0, 0.0], [0.0, 1.0]),
        classes=(label, "{#"),
        label="{{ label }}",
    )
    with DUCKDB.opened() as engine:
        cars = f"SELECT unnest([{engine.dialect.string(label)}, 'x']) AS {engine.quoted(name)}"
    files = {
        "dbt_project.yml": "{name: cars, profile: cars, flags: {send_anonymous_usage_stats: no}}",
        "profiles.yml": "cars: {target: a, outputs: {a: {type: duckdb, path: out.duckdb}}}",
        "models/cars.sql": "{{ " + ascii(cars).replace("{", r"\x7b").replace("}", r"\x7d") + " }}",
        "models/scored.sql": DUCKDB.compile(model, form="dbt", table="cars"),
    }
    (tmp_path / "models").mkdir()
    for path, text in files.items():
        (tmp_path / path).write_bytes(text.encode())

    done = subprocess.run([program, "run"], cwd=tmp_path, capture_output=True, timeout=300)

    assert done.returncode == 0, done.stdout.decode()
    with pytest.importorskip("duckdb").connect(tmp_path / "out.duckdb") as database:
        assert set(database.sql("SELECT * FROM scored").fetchall()) == {(label, label), ("x", "{#")}

"""`--form script`, and dbt models that are cut up in the same way."""

import os
import re
import sqlite3
import subprocess
import uuid
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import pytest

import treegen
from tests.support import large_models
from tests.support.engines import ALL, ANSI, DUCKDB, POSTGRES, SPARK, SQLITE, TRINO, on, unavailable
from tests.support.models import HOSTILE_TEXT, Split, categorical, model_of, random_model
from treegen.databases import QueryError
from treegen.emit.sql.dialects import dialect_named
from treegen.errors import OptionError
from treegen.ir import Feature

X = Feature("x")


@pytest.fixture
def small_statements(database, monkeypatch):
    """An engine with little room, so that a small model needs several parts."""
    dialect = dialect_named(database.dialect)
    limits = replace(dialect.limits, script_bytes=5_000, script_leaves=16, bytes=15_000)
    monkeypatch.setattr(dialect, "limits", limits)


@contextmanager
def cars_in(database):
    """A real table of this test's own, and a way to run a script as its user would."""
    table = f"cars_{uuid.uuid4().hex[:8]}"
    with database.opened() as engine:
        if database.engine == "postgres":
            engine.driver.autocommit = True

        def run(script):
            for statement in script.split(";\n")[:-1]:
                engine.execute(statement)

        def rows(query):
            if database.engine == "postgres":
                return engine.driver.execute(query).fetchall()
            return list(map(tuple, engine.query(query)[1]))

        def create(name, query):
            engine.execute(f"CREATE TABLE {name}{engine.dialect.tables.options} AS {query}")

        create(table, "SELECT 1 AS id, 1 AS x UNION ALL SELECT 2, 900")
        try:
            yield table, run, rows, create
        finally:
            script = database.compile(stumps(2.0), form="script", table=table)
            for name in {table, *re.findall(rf"{table}_scored\w*", script)}:
                engine.execute(f"DROP TABLE IF EXISTS {name}")


def stumps(high, name="x"):
    return model_of([Feature(name)], *(Split(name, n + 2.0, 1.0, high) for n in range(128)))


@on(*ALL, TRINO)
def test_a_script_replaces_only_its_own_result(database, small_statements):
    with cars_in(database) as (table, run, rows, create):
        scored = f"SELECT * FROM {table}_scored ORDER BY id"
        script = database.compile(stumps(2.0), form="script", table=table)
        assert "Part 2 of" in script
        run(script)
        assert rows(scored) == [(1, 1, 1), (2, 900, 2)]
        run(database.compile(stumps(3.0), form="script", table=table))
        with pytest.raises(QueryError):
            run(database.compile(stumps(4.0, "absent"), form="script", table=table))
        if database is not ANSI[2]:
            with suppress(QueryError):
                run("ROLLBACK;\n")
        assert rows(scored) == [(1, 1, 1), (2, 900, 3)]

        # Another's table, with the same predictions as the last result or as the next.
        for columns in ("id + 1 AS id, x, prediction", "id, x, prediction, 'mine' AS note"):
            create(f"{table}_theirs", f"SELECT {columns} FROM {table}_scored")
            run(f"DROP TABLE {table}_scored;\n")
            create(f"{table}_scored", f"SELECT * FROM {table}_theirs")
            before = rows(scored)
            with pytest.raises(QueryError):
                run(script)
            assert rows(scored) == before
            run(f"DROP TABLE {table}_theirs;\nDROP TABLE {table}_scored;\n")
            run(script)
            assert rows(scored) == [(1, 1, 1), (2, 900, 2)]


@on(*ALL, TRINO)
def test_a_script_notices_a_row_that_became_a_copy_of_another(database):
    with cars_in(database) as (table, run, rows, create):
        script = database.compile(
            model_of([X], Split("x", 2.0, 1.0, 2.0)), form="script", table=table
        )
        run(script)
        first = f"SELECT * FROM {table}_scored WHERE id = 1"
        create(f"{table}_theirs", f"{first} UNION ALL {first}")
        run(f"DROP TABLE {table}_scored;\n")
        create(f"{table}_scored", f"SELECT * FROM {table}_theirs")
        run(f"DROP TABLE {table}_theirs;\n")
        with pytest.raises(QueryError):
            run(script)
        assert rows(f"SELECT * FROM {table}_scored") == [(1, 1, 1)] * 2


@on(SQLITE, ANSI[0], DUCKDB)
def test_a_script_notices_an_edit_that_a_collation_hides(database):
    with cars_in(database) as (table, run, rows, _):
        run(f"ALTER TABLE {table} ADD COLUMN note TEXT COLLATE NOCASE DEFAULT 'a';\n")
        script = database.compile(stumps(2.0), form="script", table=table)
        run(f"{script}{script}UPDATE {table}_scored SET note = 'A';\n")
        with pytest.raises(QueryError):
            run(script)
        assert rows(f"SELECT note FROM {table}_scored") == [("A",)] * 2


@on(SQLITE, *ANSI, DUCKDB, POSTGRES)
def test_a_client_that_carries_on_after_errors_loses_nothing(database):
    with cars_in(database) as (table, run, rows, _):

        def carry_on(model):
            for statement in database.compile(model, form="script", table=table).split(";\n")[:-1]:
                with suppress(QueryError):
                    run(f"{statement};\n")
            return rows(f"SELECT * FROM {table}_scored ORDER BY id")

        assert carry_on(stumps(2.0)) == [(1, 1, 1), (2, 900, 2)]
        assert carry_on(stumps(3.0, "absent")) == [(1, 1, 1), (2, 900, 2)]
        assert carry_on(stumps(3.0)) == [(1, 1, 1), (2, 900, 3)]
        run(f"UPDATE {table}_scored SET x = 5 WHERE id = 1;\n")
        assert carry_on(stumps(4.0)) == [(1, 5, 1), (2, 900, 3)]


@on(SQLITE, ANSI[0])
@pytest.mark.parametrize("name", ["theirs", "main.theirs"])
def test_sqlite_carries_on_without_harming_a_foreign_table(database, name):
    with cars_in(database) as (table, run, rows, _):
        run("CREATE TABLE theirs (prediction PRIMARY KEY, b);\nCREATE INDEX by_b ON theirs (b);\n")
        run("INSERT INTO theirs VALUES (1, 2);\n")
        schema = "SELECT sql FROM sqlite_master WHERE tbl_name = 'theirs'"
        before = rows(schema)
        script = database.compile(stumps(2.0), form="script", table=table, name=name)
        for statement in script.split(";\n")[:-1]:
            with suppress(QueryError):
                run(f"{statement};\n")
        assert (rows(schema), rows("SELECT * FROM theirs")) == (before, [(1, 2)])


@pytest.mark.parametrize(
    ("dialect", "error"), [("sqlite", "a foreign key refers"), ("ansi", "datatype mismatch")]
)
def test_sqlite_deletes_no_rows_that_refer_to_the_result(dialect, error):
    script = treegen.compile(stumps(2.0), "sql", dialect=dialect, form="script", table="cars")
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript("CREATE TABLE cars AS SELECT 1 AS id, 1 AS x;" + script)
        connection.executescript(
            "PRAGMA foreign_keys = ON; CREATE UNIQUE INDEX by_id ON cars_scored (id);"
            "CREATE TABLE notes (id REFERENCES cars_scored (id) ON DELETE CASCADE);"
            "INSERT INTO notes VALUES (1);"
        )
        with pytest.raises(sqlite3.Error, match=error):
            connection.executescript(script)
        for statement in script.split(";\n")[:-1]:
            with suppress(sqlite3.Error):
                connection.execute(statement)
        assert connection.execute("SELECT * FROM notes").fetchall() == [(1,)]
        assert connection.execute("SELECT * FROM cars_scored").fetchall() == [(1, 1, 1)]


@on(SQLITE, *ANSI, DUCKDB, POSTGRES)
def test_a_result_with_an_index_and_a_hostile_name_is_replaced(database):
    with cars_in(database) as (table, run, rows, _):
        name = f'"{table}*/ /*/ --\'"'
        scripts = [
            database.compile(stumps(x), form="script", table=table, name=name) for x in (2.0, 3.0)
        ]
        run(f"{scripts[0]}CREATE UNIQUE INDEX {table}_by_id ON {name} (id);\n{scripts[1]}")
        assert rows(f"SELECT MAX(prediction) FROM {name}") == [(3,)]
        copy = re.search('"[^"]*_copy"', scripts[0])[0]
        run(f"DROP TABLE {name};\nDROP TABLE {copy};\n")


@pytest.mark.parametrize("dialect", ["sqlite", "ansi"])
def test_python_s_sqlite_driver_can_send_a_script_statement_by_statement(dialect):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE cars AS SELECT 1 AS id, 900 AS x")
        for high in (2.0, 3.0):
            script = treegen.compile(
                stumps(high), "sql", dialect=dialect, form="script", table="cars"
            )
            for statement in script.split(";\n")[:-1]:
                connection.execute(statement)
        assert connection.execute("SELECT * FROM cars_scored").fetchall() == [(1, 900, 3)]


@on(SQLITE, *ANSI, DUCKDB, POSTGRES)
def test_a_script_runs_twice_on_a_table_with_a_schema(database):
    with cars_in(database) as (table, run, rows, _):
        schema = "public" if database.engine == "postgres" else "main"
        if database is POSTGRES:  # whose json has no equality
            run(f"ALTER TABLE {table} ADD COLUMN notes json DEFAULT '[1]';\n")
        for high in (2.0, 3.0):
            run(database.compile(stumps(high), form="script", table=f"{schema}.{table}"))
        assert rows(f"SELECT MAX(prediction) FROM {table}_scored") == [(3,)]
        run(f"DROP TABLE {table}_scored;\n")
        script = database.compile(stumps(2.0), form="script", table=f"{schema}.{table}")
        (copy,) = set(re.findall(r"\w+_copy", script))
        run(f"DROP TABLE {copy};\n")


@on(SQLITE, *ANSI[:2], DUCKDB)
def test_a_view_on_the_result_outlasts_a_run(database):
    with cars_in(database) as (table, run, rows, _):
        run(database.compile(stumps(2.0), form="script", table=table))
        run(f"CREATE VIEW highest AS SELECT MAX(prediction) FROM {table}_scored;\n")
        run(database.compile(stumps(3.0), form="script", table=table))
        assert rows("SELECT * FROM highest") == [(3,)]


@on(*(database for database in ALL if database is not SPARK))
@pytest.mark.parametrize("n_trees", [1, 10])
def test_verify_runs_a_script_of_several_parts(database, small_statements, n_trees):
    model = large_models.forest(n_trees, depth=6 if n_trees == 1 else 4)
    assert "Part 2 of" in database.compile(model, form="script", proba=True)
    database.verify(model, form="script", proba=True)


def test_verify_leaves_a_database_without_the_scored_table(tmp_path):
    with closing(sqlite3.connect(tmp_path / "cars.db")) as database, database:
        database.execute("CREATE TABLE cars AS SELECT 5 AS x")
    url, before = f"sqlite:///{tmp_path}/cars.db", (tmp_path / "cars.db").read_bytes()
    assert treegen.verify(stumps(2.0), "sql", url=url, table="cars", form="script")
    assert (tmp_path / "cars.db").read_bytes() == before


@on(ANSI[0], DUCKDB)
def test_hostile_text_in_a_script(database):
    texts = [*HOSTILE_TEXT, "a;\nb"]
    database.verify(random_model("class tree", classes=texts, depth=5), form="script")


@on(DUCKDB)
def test_dbt_builds_a_model_in_parts_from_a_source(database, small_statements, tmp_path):
    program = os.environ.get("TREEGEN_TEST_DBT") or unavailable("TREEGEN_TEST_DBT is not set")
    duckdb, text = pytest.importorskip("duckdb"), "{% endraw %}{{ 1 / 0 }}"
    roots = [Split("x", n + 2.0, 1.0, Split("c", [text], 2.0, 3.0)) for n in range(128)]
    model = model_of([X, categorical("c", text)], *roots)
    code = database.compile(model, form="dbt", table="source('crm', 'cars')")
    assert "tg_pre_hook_4" in code
    assert treegen.verify(model, "sql", dialect="duckdb", form="dbt")
    files = {
        "dbt_project.yml": "{name: cars, profile: cars, flags: {send_anonymous_usage_stats: no}}",
        "profiles.yml": "cars: {target: a, outputs: {a: {type: duckdb, path: out.duckdb}}}",
        "models/sources.yml": "sources: [{name: crm, schema: main, tables: [{name: cars}]}]",
        "models/scored.sql": code,
    }
    (tmp_path / "models").mkdir()
    for path, content in files.items():
        (tmp_path / path).write_text(content)
    # dbt has a DuckDB of its own, which may not read this one's files.
    fill = "import duckdb, sys; duckdb.connect('out.duckdb').execute(sys.argv[1])"
    table = f"CREATE TABLE cars AS SELECT 900 AS x, '{text}' AS c"
    python = os.path.join(os.path.dirname(program), "python")
    subprocess.run([python, "-c", fill, table], cwd=tmp_path, check=True)

    done = subprocess.run([program, "run"], cwd=tmp_path, capture_output=True, timeout=300)

    assert done.returncode == 0, done.stdout.decode()
    with duckdb.connect(tmp_path / "out.duckdb") as built:
        assert built.sql("SELECT * FROM scored").fetchall() == [(900, text, 2.0)]
        assert built.sql("SHOW TABLES").fetchall() == [("cars",), ("scored",)]


def test_a_source_is_only_for_dbt():
    with pytest.raises(OptionError, match="needs --form dbt"):
        treegen.compile(stumps(2.0), "sql", table="source('crm', 'cars')")

"""Large models, with each engine's default settings."""

import functools

import pytest

import treegen
from tests.support import large_models
from tests.support.engines import ANSI, NAMED, POSTGRES, on
from tests.support.models import Split, model_of, symbolic
from treegen.emit.job import Job
from treegen.errors import LimitError
from treegen.ir import Feature
from treegen.options import CompileOptions
from treegen.verifier.compare import mismatches
from treegen.verifier.runners import Trial
from treegen.verifier.runners.sql import run
from treegen.verifier.samples import make_samples


@functools.cache
def large(name):
    return getattr(large_models, name)()


def assert_agrees(database, model, **options):
    """On a few hundred rows, since `verify` would make one for each leaf."""
    job = Job(model, CompileOptions(target="sql", dialect=database.dialect, **options))
    samples = make_samples(model, large_models.rows(300))[:1]
    ((sample, results),) = run(
        Trial(database.compile(model, **options), job, samples, database.url)
    )
    assert not list(mismatches(job, sample, results))


def test_the_large_tree_is_as_large_as_it_says():
    (tree,) = large("large_tree").trees
    assert (tree.n_leaves, len(tree.split_levels())) == (5_000, 40)


@on(*NAMED, ANSI[0], ANSI[2])
@pytest.mark.parametrize("name", ["large_tree", "stumps", "forest"])
def test_large_models_run(database, name):
    assert_agrees(database, large(name))


@on(POSTGRES)
def test_more_trees_than_a_query_has_columns(database):
    assert_agrees(database, large_models.forest(1_700, depth=2))


@on(ANSI[1])
def test_a_long_sum_in_ansi_runs_on_duckdb(database):
    assert_agrees(database, large("stumps"))


@on(ANSI[1])
def test_ansi_keeps_the_order_of_rows_for_a_tree_on_duckdb(database):
    inputs = [Feature("x"), symbolic("code", *range(9)), symbolic("word", "a", "b")]
    by_word = Split("word", ["a"], 1.5, 2.5, missing_left=True)
    by_code = Split("code", [1, 2, 3, 5, 7], 3.5, 4.5, missing_left=True)
    model = model_of(inputs, Split("x", 500.0, by_word, by_code, missing_left=True))
    sql = database.compile(model)
    assert sql.count("SELECT") == 1
    with database.opened() as engine:
        engine.execute(
            "CREATE TEMP TABLE data AS SELECT range AS id, range * 7919 % 1009 AS x,"
            " range % 9 AS code, ['a', 'b', '?'][range % 3 + 1] AS word FROM range(20000)"
        )
        rows = engine.query(sql)[1]
    assert [row[0] for row in rows] == list(range(20_000))
    assert {row[-1] for row in rows} == {1.5, 2.5, 3.5, 4.5}


@on(ANSI[0])
def test_a_large_tree_leaves_room_for_a_query_around_it(database):
    sql = database.compile(large("large_tree"), keep=["id"]), database.compile(large("large_tree"))
    types = dict.fromkeys(large("large_tree").features, "REAL")
    for query in sql:
        wrapped = f"CREATE TABLE out AS WITH a AS (SELECT * FROM ({query})) SELECT * FROM a"
        assert database.query(wrapped, types, [["1"] * len(types)]) == []


@on(POSTGRES)
@pytest.mark.parametrize("form", ["select", "view", "expression"])
def test_postgres_does_not_compile_a_forest(database, form):
    model = large_models.forest(30)
    assert_agrees(database, model, form=form)
    sql = database.compile(model, form=form)
    with database.opened() as engine:
        columns = ", ".join(f"random() AS {name}" for name in model.features)
        engine.execute(f"CREATE TEMP TABLE data AS SELECT {columns} FROM generate_series(1, 1e5)")
        if form == "select":
            setting, sql = sql.split(";\n")
            engine.execute(setting)
        elif form == "view":
            engine.execute(sql)
            sql = "SELECT * FROM data_scored"
        else:
            sql = f"SELECT {sql} FROM data"
        assert ("JIT:",) not in engine.query(f"EXPLAIN {sql}")[1]


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_too_much_text_is_refused_with_the_limit(dialect):
    with pytest.raises(LimitError, match=r"bytes of SQL.* allows 1,000,000.*--trees"):
        treegen.compile(large("forest"), "sql", dialect=dialect)


def test_too_many_columns_are_refused_with_the_limit():
    inputs = [Feature(f"x{n}") for n in range(1_700)]
    model = model_of(inputs, *(Split(feature.name, 2.0, 0.0, 1.0) for feature in inputs))
    with pytest.raises(LimitError, match="columns, and the postgres dialect has room for 1,600"):
        treegen.compile(model, "sql", dialect="postgres")
    with pytest.raises(LimitError, match="at most 100 arguments"):
        treegen.compile(model, "sql", dialect="postgres", form="function")

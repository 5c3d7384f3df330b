"""What a reviewer sees, and what a user is told when a model is too large."""

import functools
import re

import numpy as np
import pytest

import treegen
from tests.support import large_models
from tests.support.engines import ANSI, DUCKDB, POSTGRES, on
from tests.support.models import Split, categorical, model_of
from treegen.errors import LimitError
from treegen.ir import Combine, Feature, Kind, NumberFormat
from treegen.options.compiling import DIALECTS

INPUTS = [Feature("horsepower"), Feature("weight")]
each_dialect = pytest.mark.parametrize("dialect", DIALECTS)


def tree(a, b, c, **details):
    return model_of(
        INPUTS, Split("horsepower", 139.0, Split("weight", 2216.5, a, b), c, True), **details
    )


def body(model, dialect, **options):
    return re.sub(r"(?m)^ *--.*\n", "", treegen.compile(model, "sql", dialect=dialect, **options))


@each_dialect
def test_a_tree_has_real_names_and_plain_literals(dialect):
    sql = body(tree(14.25, 20.5, 30.5), dialect)
    assert re.search(r"WHEN \S*(clean )?horsepower. > 139 THEN 30\.5\n", sql)
    assert sql.count("#N/A") <= 1
    assert "WHERE" not in sql
    assert " ON " not in sql
    view = body(tree(14.25, 20.5, 30.5), dialect, form="view")
    if dialect in ("ansi", "sqlite"):  # whose views look for an old output in another way
        sql = re.sub(r"(?m)^ORDER BY ROW_NUMBER.*\n|^.* AS tg_new LIMIT 0.*\n", "", sql)
        sql = sql.replace("COALESCE((\n", "(\n").replace("\n  ),\n", '\n  ) AS "prediction"\n')
    assert sql.strip() in view


@pytest.mark.parametrize(
    "dialect", ["duckdb", "postgres", "spark", "trino", "bigquery", "snowflake"]
)
@pytest.mark.parametrize(
    "details",
    [
        {"kind": Kind.DATE, "date_formats": ("%d/%m/%Y",)},
        {"kind": Kind.DATETIME, "date_formats": ("%m/%d/%Y %H:%M",)},
        {"number_format": NumberFormat(".", ",", ("$",))},
    ],
)
def test_a_formatted_input_is_cleaned_in_one_expression(dialect, details):
    model = model_of([Feature("x", **details)], Split("x", 10.0, 1.0, 2.0))
    assert "tg_x" not in body(model, dialect)


@each_dialect
def test_a_tree_is_written_once_for_all_its_outputs(dialect):
    model = tree([0.1, 0.2, 0.7], [0.5, 0.3, 0.2], [0.3, 0.4, 0.3], classes="abc")
    assert body(model, dialect, proba=True).count("2216.5") == 1


@pytest.mark.parametrize("dialect", ["ansi", "sqlite", "duckdb", "postgres"])
def test_an_input_is_cleaned_only_for_the_categories_that_are_tested(dialect):
    model = model_of([categorical("x", "DSL", "No")], Split("x", ["DSL"], 1.5, 2.5))
    assert "'No'" not in body(model, dialect)


@on(*ANSI, DUCKDB)
def test_a_lone_tree_is_cast_once_and_stays_exact(database):
    results = re.findall(r"(?:THEN|ELSE) (\S+)\n", body(tree(14.29, 20.1, 30.7), database.dialect))
    assert results[-3:] == ["30.7", "14.29", "20.1"]
    database.verify(tree(14.29, 20.1, 30.7))
    database.verify(tree(123456789.1, 0.1234567890123, 30.7))


@on(ANSI[2])
def test_ansi_reads_a_backslash_alike_where_it_escapes(database):
    model = model_of([categorical("x", "a\\b", "ends\\")], Split("x", ["a\\b", "ends\\"], 1.0, 2.0))
    with database.opened() as engine:
        engine.load("data", {"x": ["a\\b", "ends\\", "a\b"]})
        engine.execute("SET standard_conforming_strings = off")
        assert [row[-1] for row in engine.query(database.compile(model))[1]] == [1, 1, 2]


@on(DUCKDB, POSTGRES)
def test_symmetric_trees_are_look_ups(database):
    rng = np.random.default_rng(0)
    levels = [("x", 0.25, True), ("c", ["a"], False), ("z", 1.75, False), ("x", 3.5, True)]

    def grow(depth):
        if depth == len(levels):
            return rng.normal()
        name, test, missing_left = levels[depth]
        return Split(name, test, grow(depth + 1), grow(depth + 1), missing_left)

    inputs = [Feature("x"), categorical("c", "a", "b"), Feature("z")]
    model = model_of(inputs, grow(0), grow(0), combine=Combine.SUM)
    assert database.compile(model).count("<= 1.75") == 1
    database.verify(model)


@functools.cache
def standard_large_case():
    return large_models.boosted()


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "trino"])
def test_the_standard_large_case_fits_as_a_script(dialect):
    script = treegen.compile(standard_large_case(), "sql", dialect=dialect, form="script")
    assert len(script) > 1_000_000 > max(map(len, script.split(";\n")))


def test_a_refusal_suggests_a_script_only_if_that_fits():
    model = model_of([Feature("x")], Split("x", 1.0, [1, 0], [0, 1]), classes=("a" * 10**6, "b"))
    with pytest.raises(LimitError, match="--mimic") as refusal:
        treegen.compile(model, "sql", dialect="bigquery")
    assert "script" not in str(refusal.value)


def test_a_tree_too_slow_to_use_comes_with_a_warning(caplog):
    model = large_models.forest(1, depth=14, classes=())
    treegen.compile(model, "sql", dialect="postgres")
    assert not caplog.text
    treegen.compile(model, "sql", dialect="duckdb")
    assert re.search("16,384 leaves is slow.*treegen predict", caplog.text)


@on(POSTGRES)
def test_verify_names_fold_case(database):
    model = model_of([Feature("Datname")], Split("Datname", 1.0, 1.0, 2.0))
    report = treegen.verify(model, "sql", url=database.url, table="pg_catalog.pg_database")
    assert "has 'datname'. Pass --fold-case" in report.failure

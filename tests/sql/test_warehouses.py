"""Trino on a real server, and BigQuery's dialect on ZetaSQL."""

from dataclasses import replace

import pytest

import treegen
from tests.sql.test_sizes import assert_agrees
from tests.support import large_models
from tests.support.engines import BIGQUERY, SPARK, TRINO, on
from tests.support.models import (
    EVERY_KIND_OF_INPUT,
    HOSTILE_TEXT,
    Split,
    categorical,
    model_of,
    random_model,
)
from treegen.emit.sql.dialects import dialect_named
from treegen.ir import Feature

X = Feature("x")


@on(TRINO, BIGQUERY)
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ("class tree", {"proba": True, "reasons": True}),
        ("mean forest", {"proba": True, "form": "view"}),
        ("softmax", {"proba": True, "form": "expression"}),
        ("logistic", {"shap": True, "top": 2}),
        ("calibrated", {"proba": True, "form": "dbt"}),
    ],
)
def test_shapes_and_forms(database, shape, options):
    database.verify(random_model(shape, inputs=[X, Feature("z")], depth=2), **options)


@on(TRINO, BIGQUERY)
def test_every_kind_of_input(database):
    database.verify(random_model("boosted", inputs=EVERY_KIND_OF_INPUT, n_trees=8, depth=4))


@on(TRINO, BIGQUERY)
def test_hostile_categories_and_labels(database):
    inputs = [categorical("it's `x`", *HOSTILE_TEXT)]
    database.verify(random_model("class tree", inputs=inputs, classes=HOSTILE_TEXT, depth=4))


@on(TRINO, BIGQUERY)
def test_a_script_of_several_parts(database, monkeypatch):
    dialect = dialect_named(database.dialect)
    monkeypatch.setattr(dialect, "limits", replace(dialect.limits, script_bytes=2_000))
    model = model_of([X], *(Split("x", n + 0.1, 0.1, n / 7) for n in range(60)))
    assert "Part 2 of" in database.compile(model, form="script")
    database.verify(model, form="script")


@on(TRINO, SPARK)
@pytest.mark.parametrize("shape", ["boosted", "mean forest"])
def test_trees_as_arrays_read_every_kind_of_input(database, shape, monkeypatch):
    monkeypatch.setattr(dialect_named(database.dialect).loops, "least_leaves", 0)
    model = random_model(shape, inputs=EVERY_KIND_OF_INPUT, n_trees=8, depth=4)
    assert "transform(sequence" in database.compile(model)
    database.verify(model, proba=bool(model.classes))


@on(TRINO)
def test_whole_doubles_match_categories_of_text(database):
    model = model_of([categorical("x", "12345678", "4.5")], Split("x", ["12345678", "4.5"], 1, 2))
    assert database.predictions(model, "DOUBLE", ["12345678", "4.5", "4"]) == [1, 1, 2]


@on(BIGQUERY)
def test_a_large_dbt_view_becomes_a_table(database):
    model = large_models.forest(100, classes=())
    assert "materialized='table'" in database.compile(model, form="dbt")
    with pytest.raises(treegen.LimitError, match=r"in a view.*--form script"):
        database.compile(model, form="view")


@on(TRINO)
@pytest.mark.parametrize(
    ("n_trees", "depth", "form"), [(1, 9, "select"), (15, 6, "select"), (300, 6, "script")]
)
def test_large_models_fit_trino_s_compiler(database, n_trees, depth, form):
    assert_agrees(database, large_models.forest(n_trees, depth, classes=()), form=form)

"""Raw frames and CSV files, against the library's own predictions for the frame."""

import csv
import sqlite3

import catboost
import duckdb
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

import treegen
from tests.importers.checks import QUIET_CATBOOST, QUIET_LIGHTGBM, numbers, target

COLUMNS = {
    "gaps": ["S", "S", "C", np.nan, "Q", "S"],
    "yes and no": ["Yes", "No", "No"] * 2,
    "true and false as text": ["True", "False", "False"] * 2,
    "nullable booleans": pd.array([True, False, None, False, False, True], "boolean"),
    "booleans": [True, False, False] * 2,
    "digits": ["007", "7", "07"] * 2,
}


def assert_predicts(model, frame, expected, path):
    frame.to_csv(path, index=False, na_rep="NA")
    module = {}
    exec(treegen.compile(model, target="python"), module)
    for table in (frame, path):
        assert treegen.predict(model, table) == pytest.approx(expected)
    for rows in (frame.to_dict("records"), csv.DictReader(path.read_text().splitlines())):
        assert list(map(module["predict"], rows)) == pytest.approx(expected)


@pytest.mark.parametrize("name", COLUMNS)
def test_an_imputed_and_encoded_column(name, tmp_path):
    frame = pd.DataFrame({"x": COLUMNS[name], "deck": [3] * 6})
    fitted = make_pipeline(
        SimpleImputer(strategy="most_frequent"),
        OneHotEncoder(handle_unknown="ignore"),
        DecisionTreeRegressor(random_state=0),
    ).fit(frame, 2.0 ** np.arange(6))
    model, expected, path = treegen.convert(fitted), fitted.predict(frame), tmp_path / "t.csv"
    assert_predicts(model, frame, expected, path)
    query = treegen.compile(model, target="sql", table="t")
    with duckdb.connect() as engine:
        engine.read_csv(str(path)).create("t")
        assert engine.sql(query).df().prediction.tolist() == pytest.approx(expected)
    engine = sqlite3.connect(":memory:")
    frame.to_sql("t", engine)
    assert pd.read_sql(query, engine).prediction.tolist() == pytest.approx(expected)
    engine.close()


def test_lightgbm_takes_the_names_that_it_was_trained_with(tmp_path):
    frame = numbers(0).set_axis(["petal width (cm)", "n_rows", "a b", "c"], axis=1)
    fitted = LGBMRegressor(n_estimators=3, **QUIET_LIGHTGBM).fit(frame, target(frame))
    assert_predicts(treegen.convert(fitted), frame, fitted.predict(frame), tmp_path / "t.csv")


def test_catboost_tells_a_tested_numeral_from_one_with_leading_zeros(tmp_path):
    frame = pd.DataFrame({"code": ["7", "007", "x"] * 9})
    pool = catboost.Pool(frame, (frame.code == "7") * 1.0, ["code"])
    fitted = catboost.CatBoostRegressor(
        iterations=1, depth=1, one_hot_max_size=3, random_strength=0, **QUIET_CATBOOST
    ).fit(pool)
    fitted.save_model(str(tmp_path / "m"), format="json", pool=pool)
    model = treegen.load(tmp_path / "m")
    assert model.inputs[0].symbols == ("7",)
    assert_predicts(model, frame, fitted.predict(frame), tmp_path / "t.csv")


def test_a_catboost_category_of_booleans_takes_their_text(tmp_path):
    frame = pd.DataFrame({"alone": [True, False, False] * 9})
    pool = catboost.Pool(frame, frame.alone * 1.0, ["alone"])
    fitted = catboost.CatBoostRegressor(iterations=1, depth=1, **QUIET_CATBOOST).fit(pool)
    fitted.save_model(str(tmp_path / "m"), format="json", pool=pool)
    assert_predicts(treegen.load(tmp_path / "m"), frame, fitted.predict(frame), tmp_path / "t.csv")


def test_the_dead_nodes_of_a_pruned_tree_are_dropped(tmp_path):
    frame = numbers(0, 0.1)
    fitted = XGBRegressor(n_estimators=3, tree_method="exact", gamma=0.5, n_jobs=1)
    booster = fitted.fit(frame, target(frame)).get_booster()
    assert b"2147483647" in booster.save_raw("json")
    assert_predicts(treegen.convert(fitted), frame, fitted.predict(frame), tmp_path / "t.csv")

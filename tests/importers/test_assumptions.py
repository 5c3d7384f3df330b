"""Rows that speak against what an import of XGBoost assumed are an error, and no wrong answer."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

import treegen

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=(600, 4))
LABELS = VALUES @ [1, 2, -1, 0.5]
IS_GAP = RANDOM.random(VALUES.shape) < 0.15
IS_HOT = np.eye(3)[RANDOM.integers(0, 3, 600)]


def fit(table, labels=LABELS, **settings):
    return xgboost.XGBRegressor(n_estimators=20, max_depth=4, n_jobs=1, **settings).fit(
        table, labels
    )


def assert_alike(model, rows, expected):
    assert treegen.predict(model, rows) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("code", [-999, 9999, -1])
def test_a_code_in_the_scored_rows_is_asked_about(code, tmp_path):
    table = np.where(IS_GAP, code, VALUES + 10)
    fitted = fit(table, missing=code)
    fitted.save_model(tmp_path / "xgboost.json")
    treegen.save(treegen.load(tmp_path / "xgboost.json"), tmp_path / "own.json")
    is_whole = ~IS_GAP.any(axis=1)
    for path in (tmp_path / "xgboost.json", tmp_path / "own.json"):
        with pytest.raises(treegen.TableError, match=f"--missing-value {code} "):
            treegen.predict(path, table)
        assert_alike(path, table[is_whole], fitted.predict(table[is_whole]))
    for model in (fitted, treegen.load(tmp_path / "xgboost.json", missing_value=code)):
        assert_alike(model, table, fitted.predict(table))


def test_every_command_that_scores_rows_checks_them(tmp_path):
    table = pd.DataFrame(np.where(IS_GAP, -999, VALUES), columns=list("abcd"))
    model = treegen.convert(fit(table, missing=-999).get_booster())
    table.assign(target=LABELS).to_csv(rows := tmp_path / "rows.csv", index=False)
    for call in (
        lambda: treegen.predict(model, rows, shap=True),
        lambda: treegen.shap_values(model, rows),
        lambda: treegen.evaluate(rows, model=model),
        lambda: treegen.verify(model, data=rows),
        lambda: treegen.show(model, rows),
        lambda: treegen.train(rows, mimic=model),
    ):
        with pytest.raises(treegen.TableError, match="--missing-value -999"):
            call()


def test_a_code_that_training_took_for_a_number_is_scored():
    table = np.where(IS_GAP, -999, VALUES)
    fitted = fit(table)
    assert_alike(fitted.get_booster(), table, fitted.predict(table))


def test_a_number_among_its_like_is_no_code():
    table = np.where(IS_GAP, np.nan, VALUES * 900).round()
    fitted = fit(table)
    table[:3] = [[999], [-999], [-1]]
    assert_alike(fitted.get_booster(), table, fitted.predict(table))


def test_a_well_filled_sparse_matrix_is_caught_by_its_rows():
    table = np.where(IS_GAP, 0, VALUES)
    matrix = sparse.csr_matrix(table)
    fitted = fit(matrix)
    model = treegen.convert(fitted)
    for rows in (table, matrix, matrix[:20]):
        with pytest.raises(treegen.TableError, match=r"--sparse.*--no-sparse"):
            treegen.predict(model, rows)
    assert_alike(treegen.convert(fitted, sparse=True), matrix, fitted.predict(matrix))
    assert_alike(treegen.convert(fitted, sparse=False), table, fitted.predict(table))


def test_a_frame_is_never_sparse_but_its_zeros_may_be_missing():
    frame = pd.DataFrame(np.where(RANDOM.random(VALUES.shape) < 0.7, np.nan, VALUES))
    frame.columns = list("abcd")
    fitted, filled = fit(frame), frame.fillna(0)
    assert_alike(fitted, filled, fitted.predict(filled))
    with pytest.raises(treegen.TableError, match="missing=0"):
        treegen.predict(fit(filled, missing=0).get_booster(), filled)


def test_zeros_that_a_sparse_matrix_stores_are_refused():
    matrix = sparse.csr_matrix(np.where(IS_GAP, 0, VALUES))
    model = treegen.convert(fit(matrix), data=matrix)
    matrix.data[:50] = 0
    with pytest.raises(treegen.TableError, match="eliminate_zeros"):
        treegen.predict(model, matrix)


@pytest.mark.parametrize("method", ["hist", "approx", "exact"])
@pytest.mark.parametrize("scale", [1, 2.37])
def test_one_hot_columns_beside_full_ones_are_asked_about(method, scale):
    matrix = sparse.hstack([sparse.csr_matrix(IS_HOT * scale), VALUES]).tocsr()
    fitted = fit(matrix, LABELS + IS_HOT @ [0, 5, 9], tree_method=method)
    with pytest.raises(treegen.ModelError, match="--sparse"):
        treegen.convert(fitted)


@pytest.mark.parametrize("step", [MaxAbsScaler(), VarianceThreshold()])
def test_a_pipeline_that_hands_on_a_sparse_matrix_is_asked_about(step):
    matrix = sparse.hstack([sparse.csr_matrix(IS_HOT), VALUES]).tocsr()
    fitted = make_pipeline(step, xgboost.XGBRegressor(n_estimators=20, n_jobs=1))
    fitted.fit(matrix, LABELS + IS_HOT @ [0, 5, 9])
    with pytest.raises(treegen.ModelError, match="--sparse"):
        treegen.convert(fitted)
    assert_alike(treegen.convert(fitted, data=matrix), matrix, fitted.predict(matrix))


def test_a_pipeline_that_centres_its_columns_is_dense():
    table = np.where(RANDOM.random(VALUES.shape) < 0.7, np.nan, VALUES)
    fitted = make_pipeline(StandardScaler(), xgboost.XGBRegressor(n_estimators=20, n_jobs=1))
    assert_alike(fitted.fit(table, LABELS), table, fitted.predict(table))

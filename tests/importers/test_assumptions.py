"""Rows that speak against what an import of XGBoost assumed are an error, and no wrong answer."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, StandardScaler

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


@pytest.mark.parametrize("code", [-999, 9999, -1, -9, 99])
def test_a_code_in_the_scored_rows_is_asked_about(code, tmp_path):
    table = np.where(IS_GAP, code, VALUES + 10)
    fitted = fit(table, missing=code)
    fitted.save_model(tmp_path / "xgboost.json")
    treegen.save(treegen.load(tmp_path / "xgboost.json"), tmp_path / "own.json")
    (tmp_path / "own.txt").write_text(treegen.compile(tmp_path / "own.json", "text"))
    is_whole = ~IS_GAP.any(axis=1)
    for path in (tmp_path / "xgboost.json", tmp_path / "own.json", tmp_path / "own.txt"):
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


def test_a_sparse_matrix_with_zeros_in_one_column_is_caught_by_its_rows():
    table = np.where(IS_GAP & [True, False, False, False], 0, VALUES)
    with pytest.raises(treegen.TableError, match=r"'x0'.*--sparse"):
        treegen.predict(fit(sparse.csr_matrix(table)), table)


def test_a_frame_whose_zeros_were_missing_in_one_column_is_caught_by_its_rows():
    frame = pd.DataFrame(np.where(IS_GAP & [True, False, False, False], 0, VALUES + 9))
    with pytest.raises(treegen.TableError, match="missing=0"):
        treegen.predict(fit(frame.add_prefix("c"), missing=0).get_booster(), frame.add_prefix("c"))


def test_complete_rows_are_good_examples_if_the_splits_show_zeros():
    frame = pd.DataFrame({"count": IS_HOT @ [0, 1, 2], "b": VALUES[:, 1]})
    fitted = fit(frame.mask(IS_GAP[:, :2] & [True, False]), frame.sum(axis=1))
    assert_alike(treegen.convert(fitted.get_booster(), data=frame), frame, fitted.predict(frame))


def test_a_cut_past_all_values_shows_gaps_and_hides_no_zeros():
    codes = np.c_[IS_HOT @ [0, 1, 2], VALUES[:, 1:]]
    labels = LABELS + IS_HOT @ [9, 0, 0]
    with pytest.raises(treegen.TableError, match="--sparse"):
        treegen.predict(fit(sparse.csr_matrix(codes), IS_HOT @ [9, 0, 0]), codes)
    codes[IS_GAP[:, 0], 0] = np.nan
    fitted, complete = fit(codes, labels + 30 * IS_GAP[:, 0]), codes[~IS_GAP[:, 0]]
    assert_alike(fitted, complete, fitted.predict(complete))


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


def test_float32_rows_are_refused_where_a_scaler_was_taken_to_get_doubles(tmp_path):
    frame = pd.DataFrame((VALUES * 10).round(), columns=list("abcd"))
    fitted = make_pipeline(StandardScaler(), xgboost.XGBRegressor(n_estimators=20, n_jobs=1))
    model, narrow = treegen.convert(fitted.fit(frame, LABELS)), frame.astype("float32")
    assert_alike(model, frame, fitted.predict(frame))
    assert_alike(model, narrow + 0.5, fitted.predict(narrow + 0.5))
    narrow.to_parquet(file := tmp_path / "rows.parquet")
    for rows in (narrow, narrow.to_numpy(), dict(narrow.items()), file):
        with pytest.raises(treegen.TableError, match="--dtype float32"):
            treegen.predict(model, rows)
    assert_alike(treegen.convert(fitted, dtype="float32"), narrow, fitted.predict(narrow))


def test_a_logarithm_that_both_types_cut_alike_needs_no_question():
    flags = IS_HOT.copy()
    fitted = make_pipeline(FunctionTransformer(np.log1p), xgboost.XGBRegressor(n_jobs=1))
    assert_alike(fitted.fit(flags, flags @ [1, 2, 4]), flags, fitted.predict(flags))


def test_the_options_that_settled_an_import_are_in_its_code(tmp_path):
    model = treegen.convert(fit(VALUES).get_booster(), sparse=False, missing_value=np.nan)
    treegen.save(model, tmp_path / "m.json")
    for target in ("python", "text"):
        code = treegen.compile(tmp_path / "m.json", target=target)
        assert "--no-sparse" in code and "--missing-value" in code


@pytest.mark.parametrize("has_offset", [False, True])
@pytest.mark.parametrize("name", ["base_margin", "init_score"])
def test_an_offset_that_shows_in_the_model_is_mentioned(name, has_offset, caplog):
    offset = {name: np.full(len(VALUES), -3.0)} if has_offset else {}
    if name == "base_margin":
        fitted = xgboost.XGBRegressor(n_estimators=3, objective="count:poisson", n_jobs=1)
    else:
        fitted = lightgbm.LGBMRegressor(n_estimators=3, objective="poisson", n_jobs=1, verbose=-1)
    fitted.fit(VALUES, np.exp(LABELS / 5).round(), **offset)
    assert_alike(fitted, VALUES, fitted.predict(VALUES))
    assert (name in caplog.text) == has_offset


def test_example_rows_with_a_code_in_one_column_and_blanks_in_others_are_asked_about():
    table = np.where(IS_GAP, [-999, np.nan, np.nan, np.nan], VALUES)
    with pytest.raises(treegen.TableError, match="--missing-value -999"):
        treegen.convert(fit(table, missing=-999).get_booster(), data=table)


def test_float16_rows_are_refused_behind_a_scaler():
    table = RANDOM.integers(0, 6, (400, 3)).astype("float16")
    fitted = make_pipeline(StandardScaler(), xgboost.XGBRegressor(n_estimators=10, n_jobs=1))
    with pytest.raises(treegen.TableError, match="The rows are float16"):
        treegen.predict(fitted.fit(table, np.sin(2.0 * table).sum(axis=1)), table)


def test_a_frame_of_sparse_columns_reaches_xgboost_as_a_sparse_matrix():
    frame = pd.DataFrame(np.c_[IS_HOT, VALUES], columns=list("abcdefg"))
    fitted = make_pipeline(MaxAbsScaler(), xgboost.XGBRegressor(n_estimators=20, n_jobs=1))
    fitted.fit(frame.astype(pd.SparseDtype(float, 0)), LABELS + IS_HOT @ [0, 5, 9])
    with pytest.raises(treegen.ModelError, match="--sparse"):
        treegen.convert(fitted)


def test_lightgbm_stops_early_by_its_objective_and_not_by_its_wrapper():
    settings = {"n_estimators": 3, "pred_early_stop": True, "n_jobs": 1, "verbose": -1}
    fitted = lightgbm.LGBMRegressor(**settings).fit(VALUES, LABELS)
    assert_alike(fitted, VALUES, fitted.predict(VALUES))
    with pytest.raises(treegen.ModelError, match="pred_early_stop"):
        treegen.convert(fitted.set_params(objective="binary").fit(VALUES, LABELS > 0))


def test_compiling_warns_of_what_only_rows_could_show(caplog):
    rows = np.random.default_rng(0).normal(size=(400, 3))
    labels = rows.sum(axis=1)
    full = xgboost.XGBRegressor(n_estimators=20, n_jobs=1).fit(rows, labels).get_booster()
    rows[::7, 0] = np.nan
    with_gaps = xgboost.XGBRegressor(n_estimators=20, n_jobs=1).fit(rows, labels).get_booster()
    treegen.compile(full)
    treegen.compile(with_gaps, data=rows)
    treegen.compile(with_gaps, sparse=False, missing_value=np.nan)
    assert not caplog.records
    treegen.compile(with_gaps)
    assert "--missing-value nan --no-sparse" in caplog.text


def test_a_code_beside_blanks_is_asked_about():
    table = np.where(IS_GAP, -999, VALUES)
    booster = fit(table, missing=-999).get_booster()
    table[0] = np.nan
    with pytest.raises(treegen.TableError, match="--missing-value -999"):
        treegen.predict(booster, table)


@pytest.mark.parametrize("real", [[-1, 0, 1], [0, 0, 5, 70], [20, 30, 40, 50] * 9 + [999]])
def test_real_values_that_look_like_codes_are_scored_in_any_batch(real):
    frame = pd.DataFrame(VALUES, columns=list("abcd"))
    frame["a"] = np.resize(real, len(frame))
    labels = LABELS + frame["a"].clip(upper=9)
    frame.loc[IS_GAP[:, 0], ["a", "b"]] = np.nan
    fitted = fit(frame, labels)
    model = treegen.convert(fitted.get_booster())
    for rows in (frame, frame.dropna(), *(frame[at : at + 1] for at in range(40))):
        assert_alike(model, rows, fitted.predict(rows))


def test_example_rows_with_gaps_settle_how_gaps_are_given(caplog):
    table = np.where(IS_GAP, np.nan, VALUES)
    fitted = fit(table)
    model = treegen.convert(fitted.get_booster(), data=table)
    treegen.compile(model)
    assert not caplog.records
    assert_alike(model, np.full((1, 4), -999.0), fitted.predict(np.full((1, 4), -999.0)))


def test_verify_says_that_it_assumed_no_code():
    table = np.where(IS_GAP, -7, VALUES)
    booster = fit(table, missing=-7).get_booster()
    assert "--missing-value" in str(treegen.verify(booster, data=table))
    assert "--missing-value" not in str(treegen.verify(booster, data=table, missing_value=-7))

"""What a library's model does not record is taken from evidence or example rows, or asked for."""

import json

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.tree import DecisionTreeRegressor

import treegen
from tests.importers.checks import QUIET_CATBOOST, QUIET_LIGHTGBM
from treegen.errors import UnavailableError

FINALS = {
    "xgboost": xgboost.XGBRegressor(n_estimators=20, max_depth=4, n_jobs=1),
    "lightgbm": lightgbm.LGBMRegressor(n_estimators=20, **QUIET_LIGHTGBM),
    "forest": RandomForestRegressor(5, random_state=0),
    "boosting": GradientBoostingRegressor(n_estimators=20, random_state=0),
}


def measurements(seed, n_rows=400, decimals=2):
    random = np.random.default_rng(seed)
    values = (random.normal(size=(n_rows, 4)) * [1, 10, 3, 50] + [5, 40, 0, 300]).round(decimals)
    labels = values @ [1, 0.1, -0.4, 0.02] + random.normal(size=n_rows) / 10
    return pd.DataFrame(values, columns=list("abcd")), labels


def assert_predicts_alike(model, fitted, rows):
    assert treegen.predict(model, rows) == pytest.approx(fitted.predict(rows), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("final", FINALS)
def test_thresholds_show_which_type_a_scaler_was_given(final, dtype):
    frame, labels = measurements(0)
    frame = frame.astype(dtype)
    fitted = make_pipeline(StandardScaler(), clone(FINALS[final])).fit(frame, labels)
    assert_predicts_alike(treegen.convert(fitted), fitted, frame)


@pytest.mark.parametrize("final", FINALS)
def test_a_scaler_of_unrounded_doubles_converts_without_example_rows(final):
    frame, labels = measurements(1, decimals=15)
    fitted = make_pipeline(StandardScaler(), clone(FINALS[final])).fit(frame, labels)
    assert_predicts_alike(treegen.convert(fitted), fitted, frame)


def test_a_scaler_of_unrounded_float32_needs_example_rows_or_a_type():
    frame, labels = measurements(2, decimals=15)
    frame = frame.astype("float32")
    fitted = make_pipeline(StandardScaler(), DecisionTreeRegressor(max_depth=1)).fit(frame, labels)
    with pytest.raises(treegen.ModelError, match="--data"):
        treegen.convert(fitted)
    for options in ({"data": frame}, {"dtype": "float32"}):
        assert_predicts_alike(treegen.convert(fitted, **options), fitted, frame)


def test_example_rows_on_which_the_library_differs_stop_the_import():
    frame, labels = measurements(2, decimals=15)
    frame = frame.astype("float32")
    fitted = make_pipeline(StandardScaler(), clone(FINALS["xgboost"])).fit(frame, labels)
    with pytest.raises(treegen.ModelError, match=r"differs on \d+ of the 400 rows of --data"):
        treegen.convert(fitted, data=frame, dtype="float64")


def test_a_model_of_sparse_flags_is_known_by_its_splits():
    random = np.random.default_rng(0)
    flags = (random.random((400, 12)) < 0.2).astype(float)
    fitted = clone(FINALS["xgboost"]).fit(sparse.csr_matrix(flags), flags @ np.arange(12))
    expected = fitted.predict(sparse.csr_matrix(flags))
    assert treegen.predict(treegen.convert(fitted), flags) == pytest.approx(expected, abs=1e-4)


def test_a_model_of_sparse_amounts_needs_example_rows():
    random = np.random.default_rng(0)
    amounts = random.normal(size=(600, 8)) * (random.random((600, 8)) < 0.2)
    matrix = sparse.csr_matrix(amounts)
    fitted = clone(FINALS["xgboost"]).fit(matrix, np.abs(amounts) @ np.arange(8))
    with pytest.raises(treegen.ModelError, match=r"--sparse.*data="):
        treegen.convert(fitted)
    for options in ({"data": matrix}, {"sparse": True}):
        found = treegen.predict(treegen.convert(fitted, **options), amounts)
        assert found == pytest.approx(fitted.predict(matrix), abs=1e-4)


@pytest.mark.parametrize("density", [0.4, 0.6, 0.9])
@pytest.mark.parametrize(("kind", "n_trees"), [("counts", 20), ("fractions", 20), ("fractions", 5)])
def test_a_well_filled_sparse_matrix_is_not_taken_for_a_table_with_gaps(kind, n_trees, density):
    random = np.random.default_rng(0)
    values = random.poisson(2, (600, 8)) + 1.0 if kind == "counts" else random.random((600, 8))
    values *= random.random(values.shape) < density
    fitted = clone(FINALS["xgboost"]).set_params(n_estimators=n_trees)
    fitted.fit(sparse.csr_matrix(values), values @ np.arange(8))
    with pytest.raises(treegen.ModelError, match=r"--sparse.*data="):
        treegen.convert(fitted)


@pytest.mark.parametrize("share", [0, 0.05, 0.2])
@pytest.mark.parametrize("seed", range(3))
def test_a_table_with_gaps_in_every_column_converts_without_example_rows(seed, share):
    frame, labels = measurements(seed)
    frame = frame.mask(np.random.default_rng(seed).random(frame.shape) < share)
    fitted = clone(FINALS["xgboost"]).fit(frame, labels)
    assert_predicts_alike(treegen.convert(fitted), fitted, frame.fillna({"a": 0}))


def test_example_rows_show_the_code_that_xgboost_took_for_missing(tmp_path, caplog):
    frame, labels = measurements(3)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2, -999)
    fitted = clone(FINALS["xgboost"]).set_params(missing=-999).fit(frame, labels)
    fitted.get_booster().save_model(tmp_path / "m.json")
    assert_predicts_alike(treegen.load(tmp_path / "m.json", data=frame), fitted, frame)
    assert "-999" in caplog.text


def test_example_rows_name_the_categories_that_a_file_has_only_codes_for(tmp_path):
    frame, labels = measurements(4)
    frame["kind"] = pd.Categorical(np.where(frame.a > 5, "p", "q"), ["q", "r", "p"])
    fitted = clone(FINALS["xgboost"]).set_params(enable_categorical=True)
    fitted.fit(frame, labels + 9 * (frame.kind == "p"))
    document = json.loads(fitted.get_booster().save_raw("json"))
    document["learner"]["gradient_booster"]["model"]["cats"] = {
        "enc": [],
        "feature_segments": [],
        "sorted_idx": [],
    }
    (tmp_path / "m.json").write_text(json.dumps(document))
    assert_predicts_alike(treegen.load(tmp_path / "m.json", data=frame), fitted, frame)


@pytest.mark.parametrize("loss", ["Poisson", "Tweedie:variance_power=1.5"])
def test_catboost_predicts_counts_only_through_its_regressor(loss):
    frame, labels = measurements(5)
    settings = {"loss_function": loss, "iterations": 5, **QUIET_CATBOOST}
    for fitted in (
        catboost.train(catboost.Pool(frame, labels), settings),
        catboost.CatBoostRegressor(**settings).fit(frame, labels),
    ):
        assert_predicts_alike(treegen.convert(fitted), fitted, frame)


def test_a_catboost_file_of_counts_warns_that_it_has_two_readings(tmp_path, caplog):
    frame, labels = measurements(5)
    fitted = catboost.CatBoostRegressor(loss_function="Poisson", iterations=5, **QUIET_CATBOOST)
    fitted.fit(frame, labels).save_model(path := tmp_path / "m.cbm")
    treegen.convert(fitted)
    assert not caplog.text
    assert_predicts_alike(treegen.load(path), fitted, frame)
    assert "WARNING" in caplog.text and "catboost.train" in caplog.text
    caplog.clear()
    assert_predicts_alike(treegen.load(path, raw_scores=False), fitted, frame)
    raw = treegen.load(path, raw_scores=True)
    assert_predicts_alike(raw, catboost.CatBoost().load_model(str(path)), frame)
    assert treegen.verify(path, raw_scores=True) and "--raw-scores" in treegen.compile(raw)
    assert "WARNING" not in caplog.text
    with pytest.raises(treegen.OptionError, match="--raw-scores applies only"):
        treegen.convert(fitted, raw_scores=True)


@pytest.mark.parametrize("library", ["catboost", "lightgbm"])
def test_a_library_s_own_training_rows_have_no_unseen_categories(library, caplog):
    frame, labels = measurements(6)
    frame["kind"] = np.arange(len(frame)) % 7
    labels += 9 * (frame.kind == 3)
    if library == "catboost":
        fitted = catboost.CatBoostRegressor(iterations=3, one_hot_max_size=9, **QUIET_CATBOOST)
        fitted.fit(frame, labels, cat_features=["kind"])
    else:
        fitted = clone(FINALS["lightgbm"]).fit(frame, labels, categorical_feature=["kind"])
    assert_predicts_alike(treegen.convert(fitted), fitted, frame)
    assert "unseen" not in caplog.text and "not seen" not in caplog.text


def test_catboost_codes_in_a_file_of_example_rows_keep_their_zeros(tmp_path):
    frame, labels = measurements(7)
    frame["code"] = np.array(["007", "7", "010"])[np.arange(len(frame)) % 3]
    fitted = catboost.CatBoostRegressor(iterations=9, one_hot_max_size=9, **QUIET_CATBOOST)
    fitted.fit(frame, labels + 9 * (frame.code == "007"), cat_features=["code"])
    fitted.save_model(str(tmp_path / "m.json"), format="json")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    model = treegen.load(tmp_path / "m.json", data=tmp_path / "rows.csv")
    assert_predicts_alike(model, fitted, frame)


@pytest.mark.filterwarnings("ignore:Found unknown categories")
def test_an_encoder_that_warns_of_an_unseen_category_is_followed_in_every_release():
    frame = pd.DataFrame({"kind": ["p"] * 9 + ["q"] * 9 + ["r", "s"]})
    fitted = make_pipeline(
        OneHotEncoder(handle_unknown="warn", min_frequency=5, drop=None),
        RandomForestRegressor(20, max_features=1, random_state=0),
    ).fit(frame, [1] * 9 + [2] * 9 + [30, 30])
    assert_predicts_alike(treegen.convert(fitted), fitted, pd.DataFrame({"kind": ["new", "r"]}))


def test_a_classifier_of_one_class_with_two_probabilities_is_refused():
    frame, _ = measurements(0, 30)
    fitted = lightgbm.LGBMClassifier(n_estimators=2, **QUIET_LIGHTGBM).fit(frame, ["no"] * 30)
    with pytest.raises(treegen.ModelError, match="one class, 'no'"):
        treegen.convert(fitted)


def test_example_rows_with_other_columns_are_refused():
    frame, labels = measurements(0, 30)
    fitted = DecisionTreeRegressor().fit(frame, labels)
    with pytest.raises(treegen.TableError, match="the model takes 4"):
        treegen.convert(fitted, data=frame[["a", "b"]])


def test_a_scaler_of_centred_float32_is_not_taken_for_doubles():
    X, y = load_diabetes(return_X_y=True)
    fitted = make_pipeline(StandardScaler(), clone(FINALS["forest"]))
    assert_predicts_alike(treegen.convert(fitted.fit(X, y)), fitted, X)
    with pytest.raises(treegen.ModelError, match="--data"):
        treegen.convert(fitted.fit(X.astype("float32"), y))


@pytest.mark.parametrize(("code", "advice"), [(0, "--sparse"), (999, "--missing-value 999")])
def test_a_value_that_may_or_may_not_be_missing_is_asked_about(code, advice, tmp_path):
    frame, labels = measurements(8)
    frame["d"] = frame.d * (frame.a > 4) if code == 0 else (frame.d * 3).clip(upper=999)
    holed = frame.assign(d=frame.d.mask(frame.d == 0 if code == 0 else frame.a > 5.5))
    clone(FINALS["xgboost"]).fit(holed, labels).get_booster().save_model(tmp_path / "m.json")
    with pytest.raises(treegen.ModelError, match=advice):
        treegen.load(tmp_path / "m.json", data=frame)


def test_example_rows_may_have_the_columns_in_another_order_and_come_from_parquet(tmp_path):
    frame, labels = measurements(9)
    frame["kind"] = pd.Categorical(np.arange(len(frame)) % 3 + 10)
    fitted = clone(FINALS["lightgbm"]).fit(frame, labels + 9 * (frame.kind == 11))
    frame.iloc[:, ::-1].to_parquet(tmp_path / "rows.parquet")
    for data in (frame.iloc[:, ::-1], tmp_path / "rows.parquet"):
        assert_predicts_alike(treegen.convert(fitted, data=data), fitted, frame)


def test_a_selector_may_drop_every_column_that_a_text_became():
    frame, labels = measurements(0)
    frame["noise"] = np.array(["p", "q"])[np.arange(len(frame)) % 2]
    encoded = make_column_transformer((OneHotEncoder(), ["noise"]), remainder="passthrough")
    fitted = make_pipeline(encoded, SelectKBest(f_regression, k=2), clone(FINALS["forest"]))
    model = treegen.convert(fitted.fit(frame, labels), data=frame)
    assert treegen.verify(model)


@pytest.mark.parametrize("target", ["python", "javascript", "c", "go", "java", "sql"])
def test_xgboost_rounds_a_code_to_float32_before_it_rounds_it_down(target):
    codes = np.arange(200.0)[:, None] % 5
    fitted = clone(FINALS["xgboost"]).set_params(enable_categorical=True, feature_types=["c"])
    model = treegen.convert(fitted.fit(codes, codes[:, 0] ** 2))
    rows = np.array([[2.999999999], [2.9999998], [2.5], [0.99999999], [3.0]])
    assert_predicts_alike(model, fitted, rows)
    try:
        assert treegen.verify(model, target, data=rows)
    except UnavailableError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("names", [[1, 2, 3, 4], list("pqrs")])
def test_xgboost_that_lost_the_names_of_its_categories_asks_for_them(names, tmp_path):
    codes = np.arange(200) % 4
    frame = pd.DataFrame({"kind": pd.Categorical.from_codes(codes, names)})
    fitted = clone(FINALS["xgboost"]).set_params(enable_categorical=True).fit(frame, codes**2)
    document = json.loads(fitted.get_booster().save_raw("json"))
    document["learner"]["gradient_booster"]["model"]["cats"].update(
        enc=[], feature_segments=[], sorted_idx=[]
    )
    (path := tmp_path / "m.json").write_text(json.dumps(document))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    for options in ({}, {"data": tmp_path / "rows.csv"}, {"data": frame.astype(type(names[0]))}):
        with pytest.raises(treegen.ModelError, match=r"'kind'.*--data.*--category-codes"):
            treegen.load(path, **options)
    assert_predicts_alike(treegen.load(path, data=frame), fitted, frame)
    coded = treegen.load(path, category_codes=True)
    assert treegen.predict(coded, {"kind": codes}) == pytest.approx(fitted.predict(frame), abs=1e-4)
    assert "--category-codes" in treegen.compile(coded)
    assert treegen.convert(fitted, category_codes=True).fingerprint == coded.fingerprint
    with pytest.raises(treegen.TableError, match="'p' in row 1 is not a number"):
        treegen.predict(coded, {"kind": ["p"]})


@pytest.mark.parametrize("final", ["xgboost", "lightgbm"])
def test_an_array_of_codes_is_not_taken_for_the_categories_themselves(final):
    codes = np.arange(200) % 4
    estimator = clone(FINALS[final]).set_params(enable_categorical=True)
    frames = [pd.DataFrame({"kind": pd.Categorical(codes + first)}) for first in (0, 1)]
    assert_predicts_alike(estimator.fit(frames[0], codes**2), estimator, codes[:, None])
    model = treegen.convert(estimator.fit(frames[1], codes**2))
    for rows in (codes[:, None], [[2]]):
        with pytest.raises(treegen.TableError, match="'kind' by name"):
            treegen.predict(model, rows)
    found = treegen.predict(model, codes[:, None] + 1)
    assert found == pytest.approx(estimator.predict(frames[1]), abs=1e-4)


@pytest.mark.parametrize("first", [20240101, 1_700_000_000])
@pytest.mark.parametrize("has_steps", [False, True])
def test_lightgbm_rounds_an_array_of_integers(first, has_steps):
    offsets = np.random.default_rng(0).integers(0, 28, (400, 1))
    rows = first + offsets * (1 if first < 1e9 else 100)
    fitted = clone(FINALS["lightgbm"])
    if has_steps:
        fitted = make_pipeline(make_column_transformer(("passthrough", [0])), fitted)
    fitted.fit(rows, offsets.ravel() % 7)
    with pytest.raises(treegen.ModelError, match=r"array of integers.*--dtype"):
        treegen.convert(fitted)
    for options in ({"data": rows}, {"dtype": "float32"}):
        assert_predicts_alike(model := treegen.convert(fitted, **options), fitted, rows)
        assert treegen.verify(model, data=rows)
    doubles = rows + 1.0
    assert_predicts_alike(fitted.fit(doubles, offsets.ravel() % 7), fitted, doubles)


def test_lightgbm_may_have_names_for_an_array_of_integers():
    rows = 20240101 + np.random.default_rng(0).integers(0, 28, (400, 1))
    booster = lightgbm.train(
        QUIET_LIGHTGBM, lightgbm.Dataset(rows, rows[:, 0] % 7, feature_name=["day"]), 9
    )
    with pytest.raises(treegen.ModelError, match="array of integers"):
        treegen.convert(booster)
    assert_predicts_alike(treegen.convert(booster, data=rows), booster, rows)


def test_lightgbm_makes_an_array_of_a_list_of_integers():
    days = 20240101 + np.arange(400)[:, None] % 28
    fitted = clone(FINALS["lightgbm"]).fit(days, days[:, 0] % 7)
    assert_predicts_alike(treegen.convert(fitted, data=days.tolist()), fitted, days.tolist())
    model = treegen.convert(fitted.fit(days + 0.0, days[:, 0] % 7))
    with pytest.raises(treegen.TableError, match="rounds an array of integers"):
        treegen.predict(model, days.tolist())


def test_a_lightgbm_booster_rounds_rows_that_hold_a_none():
    days = 20240101.0 + np.arange(400)[:, None] % 28
    booster = clone(FINALS["lightgbm"]).fit(days, days[:, 0] % 7).booster_
    rows = [[None], *days.tolist()]
    for table in (rows, np.array(rows)):
        with pytest.raises(treegen.TableError, match="holds a None"):
            treegen.predict(treegen.convert(booster), table)
        rounded = treegen.predict(treegen.convert(booster, dtype="float32"), table)
        assert rounded == pytest.approx(booster.predict(table))


def test_lightgbm_rounds_decimals_in_lists_that_hold_a_none():
    places = (52.52 + np.random.default_rng(0).random((300, 1)) / 1000).round(6)
    fitted = clone(FINALS["lightgbm"]).fit(places, places[:, 0].argsort().argsort() * 1.0)
    rows, clean = [[None], *places.tolist()], [[np.nan], *places.tolist()]
    for each in (fitted, fitted.booster_):
        model = treegen.convert(each)
        assert treegen.predict(model, clean) == pytest.approx(each.predict(clean))
        with pytest.raises(treegen.TableError, match="holds a None"):
            treegen.predict(model, rows)
        with pytest.raises(treegen.TableError, match="holds a None"):
            treegen.convert(each, data=rows)
        for dtype, same in (("float32", rows), ("float64", clean)):
            found = treegen.predict(treegen.convert(each, dtype=dtype), rows)
            assert found == pytest.approx(each.predict(same))
    far = [[None], [52.1], [52.9]]
    assert treegen.predict(model, far) == pytest.approx(fitted.booster_.predict(far))


def test_lightgbm_gets_integers_from_an_encoder_that_gives_them():
    frame = pd.DataFrame({"day": 20240101 + np.arange(400) % 28, "kind": ["p", "q"] * 200})
    for dtype in (float, int):
        encoder = (OrdinalEncoder(dtype=dtype), ["kind"])
        steps = make_column_transformer(encoder, remainder="passthrough")
        fitted = make_pipeline(steps, clone(FINALS["lightgbm"])).fit(frame, frame.day % 7)
        assert_predicts_alike(treegen.convert(fitted, data=frame), fitted, frame)
    with pytest.raises(treegen.ModelError, match="array of integers"):
        treegen.convert(fitted)
    assert_predicts_alike(treegen.convert(fitted, dtype="float32"), fitted, frame)


@pytest.mark.parametrize("step", [1e6, 86_400])
def test_lightgbm_on_large_round_numbers_needs_no_question(step):
    rows = np.random.default_rng(0).integers(19_000, 19_200, (400, 1)) * step
    fitted = clone(FINALS["lightgbm"]).fit(rows, np.sin(rows[:, 0]))
    model = treegen.convert(fitted)
    assert_predicts_alike(model, fitted, rows)
    with pytest.raises(treegen.TableError, match="--dtype float32"):
        treegen.predict(model, model.thresholds_of(0).astype(int)[:, None] + 1)


@pytest.mark.parametrize("dtype", ["bool", "int8", "int16"])
@pytest.mark.parametrize("is_scaled", [False, True])
def test_a_function_computes_each_column_in_a_type_of_its_own(dtype, is_scaled):
    frame, labels = measurements(0)
    frame = frame.abs().assign(count=(np.arange(len(frame)) % 40).astype(dtype))
    steps = [FunctionTransformer(np.log1p), *[StandardScaler()] * is_scaled]
    fitted = make_pipeline(*steps, clone(FINALS["xgboost"]))
    fitted.fit(frame, labels + 9 * np.sin(frame["count"].astype(float)))
    for options in ({}, {"data": frame}):
        assert_predicts_alike(model := treegen.convert(fitted, **options), fitted, frame)
        assert treegen.verify(model)


def test_narrow_integers_are_refused_where_thresholds_cannot_show_them():
    rows = np.random.default_rng(0).poisson(20, (1000, 3)).astype("uint8")
    fitted = make_pipeline(FunctionTransformer(np.log1p), ExtraTreesRegressor(5, random_state=0))
    fitted.fit(rows, rows.sum(axis=1))
    with pytest.raises(treegen.TableError, match=r"float16.*--data"):
        treegen.predict(fitted, rows)
    assert_predicts_alike(treegen.convert(fitted, data=rows), fitted, rows)


def test_an_imputer_finds_its_code_among_float32():
    rows = np.resize(np.float32([-999.9, 1, 2, 6]), (200, 1))
    imputer = SimpleImputer(missing_values=-999.9, add_indicator=True)
    fitted = make_pipeline(imputer, DecisionTreeRegressor()).fit(rows, np.abs(rows).ravel())
    assert_predicts_alike(model := treegen.convert(fitted), fitted, rows)
    assert treegen.predict(model, [[-999.9]]) == pytest.approx(999.9)


def test_a_dropped_column_of_dates_does_not_matter():
    frame, labels = measurements(0)
    frame["seen"] = pd.date_range("2024", periods=len(frame))
    steps = make_column_transformer((StandardScaler(), ["a", "b"]))
    fitted = make_pipeline(steps, DecisionTreeRegressor(max_depth=3)).fit(frame, labels)
    assert_predicts_alike(treegen.convert(fitted, data=frame), fitted, frame)
    fitted = make_pipeline(StandardScaler(), DecisionTreeRegressor()).fit(frame[["seen"]], labels)
    with pytest.raises(treegen.TableError, match=r"'seen'.*not a number"):
        treegen.convert(fitted, data=frame[["seen"]])


def test_a_sum_of_catboost_s_counts_stays_raw(tmp_path):
    frame, labels = measurements(5)
    part = catboost.CatBoostRegressor(iterations=3, loss_function="Poisson", **QUIET_CATBOOST)
    fitted = catboost.to_regressor(catboost.sum_models([part.fit(frame, labels)] * 2))
    fitted.save_model(str(tmp_path / "m.cbm"))
    for source in (fitted, tmp_path / "m.cbm"):
        assert_predicts_alike(source, fitted, frame)


def test_catboost_models_that_cannot_be_read_are_not_called_damaged():
    frame, labels = measurements(5)
    fitted = catboost.CatBoostRegressor(iterations=3, ignored_features=["a"], **QUIET_CATBOOST)
    fitted.fit(frame, labels).drop_unused_features()
    with pytest.raises(treegen.ModelError, match="drop_unused_features"):
        treegen.convert(fitted)
    frame["b"] = np.resize([-np.inf, 0, 1], len(frame))
    with pytest.raises(treegen.ModelError, match="-inf"):
        treegen.convert(fitted.fit(frame, np.exp(frame.b)))


def test_catboost_that_counts_few_categories_does_not_call_the_others_unseen(caplog):
    frame = pd.DataFrame({"kind": np.arange(400) % 20})
    fitted = catboost.CatBoostRegressor(iterations=5, ctr_leaf_count_limit=4, **QUIET_CATBOOST)
    fitted.fit(frame, frame.kind**2, cat_features=["kind"])
    assert_predicts_alike(treegen.convert(fitted, data=frame), fitted, frame)
    assert "not seen" not in caplog.text


def test_raw_scores_are_not_taken_for_a_member_s_probabilities():
    frame, labels = measurements(0)
    member = xgboost.XGBClassifier(n_estimators=2, objective="binary:logitraw", n_jobs=1)
    with pytest.raises(treegen.ModelError, match="logitraw"):
        treegen.convert(OneVsRestClassifier(member).fit(frame, np.arange(len(labels)) % 3))


def test_large_doubles_are_not_taken_for_narrow_integers():
    frame, labels = measurements(0)
    frame = frame.abs().assign(people=np.resize([5e6, 20_000_031], len(frame)))
    fitted = make_pipeline(FunctionTransformer(np.log1p), clone(FINALS["xgboost"]))
    fitted.fit(frame, labels + 9 * (frame.people > 1e7))
    assert treegen.convert(fitted).fingerprint == treegen.convert(fitted, data=frame).fingerprint


@pytest.mark.parametrize("code", [-1, 9999, -2])
def test_gaps_in_one_column_do_not_hide_a_code_in_another(code):
    frame, labels = measurements(3)
    is_gap = np.random.default_rng(0).random((2, len(frame))) < 0.2
    frame = frame.abs().assign(a=frame.a.abs().mask(is_gap[0], code), b=frame.b.mask(is_gap[1]))
    fitted = clone(FINALS["xgboost"]).set_params(missing=code).fit(frame, labels + 9 * is_gap[0])
    with pytest.raises(treegen.TreegenError, match=f"--missing-value {code}"):
        treegen.convert(fitted.get_booster(), data=frame)
    if code != -2:  # which only example rows can show
        with pytest.raises(treegen.TableError, match=f"--missing-value {code}"):
            treegen.predict(fitted.get_booster(), frame)


def test_a_reloaded_wrapper_does_not_vouch_for_its_missing_value(tmp_path):
    frame, labels = measurements(3)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2)
    fitted = clone(FINALS["xgboost"]).set_params(missing=-999).fit(frame.fillna(-999), labels)
    fitted.save_model(path := tmp_path / "m.json")
    (reloaded := xgboost.XGBRegressor()).load_model(path)
    assert_predicts_alike(reloaded, fitted, frame)
    with pytest.raises(treegen.TableError, match="--missing-value -999"):
        treegen.predict(reloaded, frame.fillna(-999))
    for options in ({"data": frame.fillna(-999)}, {"missing_value": -999}):
        model = treegen.convert(reloaded, **options)
        assert_predicts_alike(model, fitted, frame.fillna(-999))
        assert treegen.verify(model)


def test_gaps_in_one_column_do_not_hide_zeros_in_another():
    frame, labels = measurements(3)
    is_gap = np.random.default_rng(0).random((2, len(frame))) < 0.2
    frame = frame.assign(a=frame.a.mask(is_gap[0], 0), b=frame.b.mask(is_gap[1]))
    fitted = clone(FINALS["xgboost"]).set_params(missing=0).fit(frame, labels + 9 * is_gap[0])
    with pytest.raises(treegen.ModelError, match="--sparse"):
        treegen.convert(fitted.get_booster(), data=frame)


def test_a_negative_number_that_a_split_sets_apart_is_no_code():
    frame, labels = measurements(3)
    frame["a"] = np.resize([-2.0, 0, 1, 2, 5], len(frame))
    gapped = frame.assign(a=frame.a.mask(frame.index % 7 == 0))
    fitted = clone(FINALS["xgboost"]).fit(gapped, labels + 9 * gapped.a.fillna(-1))
    assert_predicts_alike(treegen.convert(fitted.get_booster(), data=frame), fitted, frame)


@pytest.mark.parametrize("has_examples", [False, True])
@pytest.mark.parametrize(
    "steps", [[StandardScaler()], [SimpleImputer(), StandardScaler()], [MinMaxScaler()]], ids=str
)
def test_a_pipeline_of_doubles_stops_at_float32_that_it_would_round(steps, has_examples):
    frame, labels = measurements(0)
    fitted = clone(make_pipeline(*steps, FINALS["xgboost"])).fit(frame, labels)
    model = treegen.convert(fitted, data=frame if has_examples else None)
    assert_predicts_alike(model, fitted, frame)
    with pytest.raises(treegen.TableError, match="float32"):
        treegen.predict(model, frame.astype("float32"))


def test_dense_example_rows_for_a_model_of_sparse_flags_get_a_warning(caplog):
    codes = np.random.default_rng(0).integers(0, 4, (200, 2))
    matrix = OneHotEncoder().fit_transform(codes)
    fitted = clone(FINALS["xgboost"]).fit(matrix, codes.sum(axis=1))
    assert_predicts_alike(treegen.convert(fitted, data=matrix.toarray()), fitted, matrix.toarray())
    assert "every row one prediction" in caplog.text


def test_a_cell_of_spaces_in_a_file_is_not_taken_for_a_gap_unasked(tmp_path):
    frame = pd.DataFrame({"town": ["Oslo", "Oslo", "Lima", np.nan] * 20, "n": 1}, dtype=object)
    steps = SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    fitted = make_pipeline(*steps, GradientBoostingRegressor(n_estimators=20, random_state=0))
    fitted.fit(frame, (frame.town == "Lima") * 1.0)
    (path := tmp_path / "new.csv").write_text("town,n\nLima,1\n ,1\n")
    with pytest.raises(treegen.TableError, match=r"line 3 .*missing value.*--tidy"):
        treegen.predict(fitted, path)
    expected = fitted.predict(pd.read_csv(path).astype(object))
    assert treegen.predict(fitted, path, tidy=False) == pytest.approx(expected)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_text_file_names_catboost_s_booleans(as_text, tmp_path):
    frame, labels = measurements(2)
    frame["paid"], frame["town"] = frame.a > 5, np.resize(["Oslo", "Lima"], len(frame))
    labels += 9 * frame.paid + 5 * (frame.town == "Oslo")
    frame = frame.astype({"paid": str}) if as_text else frame
    fitted = catboost.CatBoostRegressor(iterations=9, **QUIET_CATBOOST)
    fitted.fit(frame, labels, cat_features=["paid", "town"]).save_model(str(tmp_path / "m.cbm"))
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    model = treegen.load(tmp_path / "m.cbm", data=path)
    assert treegen.predict(model, path) == pytest.approx(fitted.predict(frame))

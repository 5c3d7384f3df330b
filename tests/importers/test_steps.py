"""Steps that are folded by search or by trial, against the pipeline's own predictions."""

import category_encoders as ce
import numpy as np
import pandas as pd
import pytest
import xgboost
from feature_engine import encoding, imputation, outliers, selection
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier
from packaging.version import Version
from sklearn import preprocessing as steps
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from xgboost import XGBClassifier

import treegen
from tests.importers.checks import (
    QUIET_LIGHTGBM,
    assert_matches_library,
    assert_predicts_as,
    awkward_rows,
    converted,
    examples,
    mixed,
    numbers,
    target,
)
from treegen.ir.cells import UNSEEN

pytestmark = pytest.mark.filterwarnings("ignore")

FOREST = RandomForestClassifier(3, max_depth=5, random_state=0)
XGBOOST = XGBClassifier(n_estimators=3, max_depth=4, n_jobs=1)
FINALS = [FOREST, XGBOOST, LGBMClassifier(n_estimators=3, num_leaves=8, **QUIET_LIGHTGBM)]
seeds, finals = st.integers(0, 999), st.sampled_from(FINALS)

CURVES = {
    **{f.__name__: [steps.FunctionTransformer(f)] for f in (np.log, np.log1p, np.sqrt, np.exp)},
    "filled log": [SimpleImputer(), steps.FunctionTransformer(np.log), steps.StandardScaler()],
    "yeo-johnson": [steps.PowerTransformer()],
    "box-cox": [steps.PowerTransformer("box-cox", standardize=False)],
    "uniform": [steps.QuantileTransformer(n_quantiles=30)],
    "normal": [steps.QuantileTransformer(n_quantiles=30, output_distribution="normal")],
    "bins": [SimpleImputer(), steps.KBinsDiscretizer(4, encode="ordinal", strategy="uniform")],
    "one-hot bins": [SimpleImputer(), steps.KBinsDiscretizer(4)],
    "binarizer": [SimpleImputer(), steps.Binarizer(threshold=1.1)],
    "selector": [SelectFromModel(FOREST, threshold="median")],
    "union": [make_union(steps.MinMaxScaler(), steps.FunctionTransformer(np.sqrt))],
}
TEXT = ["city", "doors"]
ENCODERS = {
    "target": [make_column_transformer((steps.TargetEncoder(), TEXT), remainder="passthrough")],
    "ordinal": [ce.OrdinalEncoder(cols=TEXT)],
    "strict": [ce.OrdinalEncoder(handle_unknown="error")],
    "one-hot": [ce.OneHotEncoder(cols=TEXT, use_cat_names=True, handle_unknown="indicator")],
    "gaps": [ce.OneHotEncoder(handle_missing="return_nan", drop_invariant=True)],
    "count": [ce.CountEncoder(cols=TEXT, min_group_size=12)],
    "mean": [ce.TargetEncoder(cols=TEXT), steps.StandardScaler()],
    "evidence": [ce.WOEEncoder(), SimpleImputer()],
    "two": [ce.BinaryEncoder(cols=["doors"]), ce.CatBoostEncoder(cols=["city"])],
    "rare": [
        imputation.CategoricalImputer(),
        encoding.RareLabelEncoder(tol=0.1, n_categories=2),
        encoding.OneHotEncoder(drop_last=True),
    ],
    "rare before filling": [
        encoding.RareLabelEncoder(tol=0.1, n_categories=2, missing_values="ignore"),
        imputation.CategoricalImputer(imputation_method="frequent"),
        encoding.MeanEncoder(),
    ],
    "filled": [
        imputation.AddMissingIndicator(),
        imputation.MeanMedianImputer(variables=["decimal"]),
        imputation.EndTailImputer(variables=["zeros"]),
        imputation.ArbitraryNumberImputer(-1, variables=["count"]),
        encoding.CountFrequencyEncoder(missing_values="ignore", unseen="encode"),
    ],
    "capped": [
        outliers.Winsorizer("iqr", "both", 0.5, True, ["decimal"], missing_values="ignore"),
        selection.DropFeatures(["zeros"]),
        encoding.OrdinalEncoder(missing_values="ignore"),
    ],
}


@pytest.mark.parametrize("name", CURVES)
@examples(2)
@given(seeds, finals, st.sampled_from(["float64", "float32"]))
def test_steps_that_keep_numbers_in_order(name, seed, final, dtype):
    # scikit-learn's forests cannot be fitted on a frame of float32 that has gaps.
    missing = 0.1 if dtype == "float64" else 0
    frame = (numbers(seed, missing).drop(columns="wide").abs() + 0.25).astype(dtype)
    fitted = clone(make_pipeline(*CURVES[name], final)).fit(frame, target(frame, 2))
    imported = converted(fitted, data=frame)
    assert_predicts_as(imported.model, fitted, frame)
    rows = awkward_rows(imported.model)
    # Box-Cox refuses a row that has a zero, as most of these do.
    assert_matches_library(imported, np.where(rows == 0, 1, rows) if name == "box-cox" else rows)


@pytest.mark.parametrize("name", ENCODERS)
@examples(2)
@given(seeds, finals, st.sampled_from([0, 0.1]))
def test_encoders(name, seed, final, missing):
    frame = mixed(seed, 0.1).drop(columns="wide").assign(city=mixed(seed, missing).city)
    frame["city"] = frame.city.replace("NA", "Bern")
    fitted = clone(make_pipeline(*ENCODERS[name], final)).fit(frame, target(frame, 2))
    imported = converted(fitted, data=frame)
    assert_predicts_as(imported.model, fitted, frame)
    assert_matches_library(imported)


def test_a_target_encoder_gives_a_column_for_each_of_several_classes():
    frame = mixed(0, 0.1)[TEXT]
    fitted = make_pipeline(steps.TargetEncoder(), clone(FOREST)).fit(frame, target(frame, 3))
    assert_matches_library(converted(fitted))


@pytest.mark.parametrize("final", [*FINALS, GradientBoostingClassifier(n_estimators=3)])
def test_a_number_that_has_no_logarithm_is_missing(final, tmp_path):
    frame = numbers(0)[["decimal", "count"]].abs() + 0.5
    fitted = make_pipeline(SimpleImputer(), steps.FunctionTransformer(np.log), clone(final))
    model = treegen.convert(fitted.fit(frame, target(frame, 2)))
    assert treegen.verify(model, target="python")
    treegen.save(model, tmp_path / "m.json")
    assert treegen.load(tmp_path / "m.json").fingerprint == model.fingerprint
    if final in FINALS:
        assert_predicts_as(model, fitted, frame - 1.25)


@pytest.mark.parametrize("target_name", ["python", "sql", "text"])
def test_a_logarithm_alone_takes_no_extra_splits(target_name, tmp_path):
    frame = numbers(0, 0.1)[["decimal", "count"]].abs()
    fitted = make_pipeline(steps.FunctionTransformer(np.log1p), clone(FINALS[2]))
    model = treegen.convert(fitted.fit(frame, target(frame, 2)))
    assert model.n_nodes == treegen.convert(fitted[-1]).n_nodes
    treegen.save(model, tmp_path / "m")
    if target_name == "text":
        (tmp_path / "m").write_text(treegen.compile(model, target="text"))
    else:
        assert treegen.verify(model, target=target_name)
    assert_predicts_as(treegen.load(tmp_path / "m"), fitted, frame - 2)


def test_a_logarithm_before_xgboost_asks_for_the_type_unless_its_cuts_show_it():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1e-6, 1e-5, (300, 2)).astype("float32"))
    fitted = make_pipeline(steps.FunctionTransformer(np.log), clone(XGBOOST))
    fitted.fit(frame, target(frame, 2))
    with pytest.raises(treegen.ModelError, match="--data"):
        treegen.convert(fitted)
    assert_predicts_as(treegen.convert(fitted, data=frame), fitted, frame)


def test_a_function_that_was_never_fitted_still_counts():
    frame = numbers(0)[["decimal", "count"]].abs()
    forest = clone(FOREST).fit(np.log1p(frame), target(frame, 2))
    fitted = make_pipeline(steps.FunctionTransformer(np.log1p), forest)
    assert_predicts_as(treegen.convert(fitted), fitted, frame)


def test_samplers_do_nothing_in_a_prediction():
    frame = numbers(0)
    fitted = make_sampling_pipeline(
        SMOTE(), steps.MinMaxScaler(), RandomUnderSampler(), clone(FOREST)
    ).fit(frame, target(frame, 4) == 0)
    assert_matches_library(converted(fitted))


@pytest.mark.parametrize("labels", [["low", "middle", "high"], [30, 20, 10]])
def test_xgboost_on_the_categories_of_pd_cut(labels):
    frame = numbers(0, 0.1)
    frame["decimal"] = pd.cut(frame.decimal, 3, labels=labels)
    fitted = clone(XGBOOST).set_params(enable_categorical=True).fit(frame, target(frame, 2))
    assert_predicts_as(treegen.convert(fitted), fitted, frame)


def test_a_refusal_names_the_step_and_a_way_that_gives_right_answers():
    frame = mixed(0)
    columns = make_column_transformer(
        (steps.OneHotEncoder(), TEXT),
        (make_pipeline(steps.MaxAbsScaler(), PCA(1)), ["decimal", "count"]),
        sparse_threshold=1,
    )
    pipeline = Pipeline([("prep", columns), ("model", clone(XGBOOST))])
    pipeline.fit(frame, target(frame, 2))
    with pytest.raises(
        treegen.ModelError, match="sklearn's PCA, at 'prep__pipeline__pca'"
    ) as error:
        treegen.convert(pipeline)
    assert "convert(pipeline[-1], data=pipeline[:-1].transform(rows))" in str(error.value)
    given = pipeline[:-1].transform(frame)
    found = treegen.predict(treegen.convert(pipeline[-1], data=given), given.toarray())
    assert found.tolist() == pipeline.predict(frame).tolist()


@pytest.mark.parametrize(
    "step",
    [encoding.RareLabelEncoder(0.1, 2), imputation.CategoricalImputer()],
    ids=lambda step: type(step).__name__,
)
@pytest.mark.parametrize("final", [FINALS[2], clone(XGBOOST).set_params(enable_categorical=True)])
def test_a_step_that_hands_on_a_pandas_category_verifies_without_rows(step, final):
    frame = mixed(0, missing=0.1 * hasattr(step, "fill_value")).replace("NA", "Bern")
    frame = frame.astype({"city": "category"})
    fitted = make_pipeline(step, clone(final)).fit(frame, frame.city.isin(["Oslo", "it's"]))
    model = treegen.convert(fitted)
    assert_predicts_as(model, fitted, frame)
    report = treegen.verify(model)
    assert report and "rows made by treegen" in str(report), report
    if not isinstance(step, encoding.RareLabelEncoder):  # which gives unseen values a known name
        return
    if isinstance(final, XGBClassifier) and Version(xgboost.__version__) >= Version("3.4"):
        # The step leaves the old name among the column's categories, which these versions refuse.
        with pytest.raises(xgboost.core.XGBoostError, match="not in the training set"):
            fitted.predict(frame.assign(city="Zug").astype({"city": "category"}))
    else:
        rows = np.ones((3, len(model.inputs)))
        rows[:, model.features.index("city")] = UNSEEN
        assert assert_matches_library(converted(fitted), rows) == len(rows)

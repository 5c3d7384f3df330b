"""Preprocessing folded into splits, against the pipeline's own predictions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from sklearn import preprocessing as steps
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from tests.importers.checks import (
    QUIET_LIGHTGBM,
    assert_matches_library,
    converted,
    examples,
    interpret,
    mixed,
    numbers,
    target,
)
from treegen.estimators import TreeClassifier

NUMERIC, CATEGORICAL = ["decimal", "count", "zeros"], ["city", "doors"]
IMPUTERS = [
    "passthrough",
    SimpleImputer(),
    SimpleImputer(strategy="median", add_indicator=True),
    SimpleImputer(strategy="constant", fill_value=0),
]
SCALERS = [
    "passthrough",
    steps.StandardScaler(),
    steps.StandardScaler(with_mean=False),
    steps.MinMaxScaler(clip=True),
    steps.MaxAbsScaler(),
    steps.RobustScaler(),
]
ENCODERS = [
    steps.OneHotEncoder(),
    steps.OneHotEncoder(handle_unknown="ignore", drop="first"),
    steps.OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=25, drop="first"),
    steps.OrdinalEncoder(),
    steps.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, max_categories=3),
    steps.OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=np.nan, encoded_missing_value=-2
    ),
    make_pipeline(
        SimpleImputer(strategy="most_frequent"), steps.OneHotEncoder(handle_unknown="ignore")
    ),
    make_pipeline(steps.OrdinalEncoder(), SimpleImputer(), steps.StandardScaler()),
]
FINALS = [
    RandomForestClassifier(3, random_state=0),
    XGBClassifier(n_estimators=3, max_depth=4, n_jobs=1),
    LGBMClassifier(n_estimators=3, num_leaves=8, zero_as_missing=True, **QUIET_LIGHTGBM),
]


@examples(25)
@given(
    st.integers(0, 999), *map(st.sampled_from, (IMPUTERS, SCALERS, ENCODERS, FINALS)), st.booleans()
)
def test_pipelines(seed, imputer, scaler, encoder, final, is_sparse):
    # scikit-learn's forests take no NaN in a sparse matrix.
    frame = mixed(seed, 0 if is_sparse and final is FINALS[0] else 0.15)
    numeric = make_pipeline(imputer, scaler, steps.FunctionTransformer())
    columns = make_column_transformer(
        (encoder, CATEGORICAL),
        (numeric, NUMERIC),
        remainder="passthrough",
        sparse_threshold=float(is_sparse),
    )
    pipeline = clone(make_pipeline(columns, final)).fit(frame, target(frame, 2))
    imported = converted(pipeline)
    assert imported.model.features == tuple(frame)
    is_tested = len(frame.columns) - 1 in imported.model.used_inputs
    assert set(imported.model.inputs[-1].categories) == ({2, 4, 5} if is_tested else set())
    assert_matches_library(imported)


@pytest.mark.parametrize(
    "first",
    [
        [SimpleImputer(missing_values=-1, add_indicator=True), steps.StandardScaler()],
        [steps.StandardScaler(), SelectKBest(k=2)],
        [
            make_column_transformer(
                ("passthrough", [0, 1]),
                (steps.OneHotEncoder(handle_unknown="ignore"), [1]),
                sparse_threshold=0,
            )
        ],
    ],
    ids=["sentinel", "selector", "number and category at once"],
)
@pytest.mark.parametrize("final", [DecisionTreeClassifier(random_state=0), TreeClassifier()])
def test_steps_on_an_array(first, final):
    frame = numbers(3)
    pipeline = clone(make_pipeline(*first, final)).fit(frame.to_numpy(), target(frame, 3))
    assert_matches_library(converted(pipeline))


def test_a_search_converts_as_its_best_pipeline_and_keeps_its_labels():
    frame = mixed(0, 0.1)
    columns = make_column_transformer(
        (steps.OrdinalEncoder(), CATEGORICAL), remainder="passthrough"
    )
    pipeline = make_pipeline(columns, HistGradientBoostingClassifier(categorical_features=[0, 1]))
    search = GridSearchCV(pipeline, {"histgradientboostingclassifier__max_iter": [2, 3]}, cv=2)
    imported = converted(search.fit(frame, np.array(["no", "yes"])[target(frame, 2)]))
    assert imported.model.classes == ("no", "yes")
    assert_matches_library(imported)


def test_none_is_missing_where_training_spelled_it_so():
    frame = mixed(0, 0.2)[["city"]]
    frame.loc[frame.city.isna(), "city"] = None
    pipeline = make_pipeline(steps.OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier())
    assert_matches_library(converted(pipeline.fit(frame, frame.city.isna())))


def test_an_estimator_of_treegen_gives_its_own_model():
    fitted = TreeClassifier().fit(numbers(0), target(numbers(0), 2))
    assert converted(fitted).model is fitted.model_


@pytest.mark.parametrize("final", FINALS[:2], ids=["forest", "XGBoost"])
@pytest.mark.parametrize(
    ("first", "options"),
    [
        ([steps.MinMaxScaler(clip=True)], {}),
        ([steps.MaxAbsScaler()], {}),
        ([steps.RobustScaler()], {}),
        ([SimpleImputer(), steps.StandardScaler()], {}),
        ([make_column_transformer((steps.RobustScaler(), [0, 1]), ("passthrough", [0, 2]))], {}),
        ([steps.StandardScaler()], {"dtype": "float32"}),
    ],
)
def test_scalers_compute_in_float32_for_a_float32_table(first, options, final):
    frame, other = (numbers(seed, n_rows=240).add(7).astype(np.float32) for seed in (0, 1))
    pipeline = clone(make_pipeline(*first, final)).fit(frame, target(frame, 2))
    imported = converted(pipeline, **options)
    for table in (frame, other):
        expected = pipeline.predict_proba(table)
        assert interpret(imported.model, table.to_numpy())[0] == pytest.approx(expected, abs=1e-6)
    assert_matches_library(imported)


def test_a_pipeline_fitted_on_float32_can_be_converted_for_doubles():
    frame = numbers(0).add(7)
    pipeline = clone(make_pipeline(steps.MinMaxScaler(), FINALS[1]))
    pipeline.fit(frame.astype(np.float32), target(frame, 2))
    imported = converted(pipeline, dtype="float64")
    assert all(raw.float_type is float for raw in imported.library.inputs)
    assert_matches_library(imported)

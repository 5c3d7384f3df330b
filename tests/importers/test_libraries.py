"""Models of random settings and data, against the libraries that made them."""

import inspect

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble, tree

from tests.importers.checks import (
    QUIET_CATBOOST,
    QUIET_LIGHTGBM,
    assert_matches_library,
    converted,
    examples,
    loaded,
    mixed,
    numbers,
    target,
)

seeds = st.integers(0, 999)
gaps = st.sampled_from([0.0, 0.15])
class_counts = st.sampled_from([0, 2, 3])
CATEGORIES = {"city": "category", "doors": "category"}
HAS_TREE_CATEGORIES = (
    "categorical_features"
    in inspect.getfullargspec(ensemble.RandomForestRegressor.__init__).kwonlyargs
)


def of_task(module, family, n_classes):
    return getattr(module, family + ("Classifier" if n_classes else "Regressor"))


def table(seed, missing, form):
    if form == "numbers":
        return numbers(seed, missing)
    frame = mixed(seed, missing).astype(CATEGORIES)
    if form == "codes":
        return frame.assign(
            city=frame.city.cat.codes.replace(-1, np.nan), doors=frame.doors.cat.codes
        )
    return frame


@pytest.mark.parametrize("has_categories", [False, True])
@examples(8)
@given(seeds, gaps, class_counts, st.sampled_from(["DecisionTree", "RandomForest", "ExtraTrees"]))
def test_trees_and_forests(has_categories, seed, missing, n_classes, family):
    if has_categories and not HAS_TREE_CATEGORIES:
        pytest.skip("Trees take categories from scikit-learn 1.10 on.")
    model = of_task(tree if family == "DecisionTree" else ensemble, family, n_classes)()
    model.set_params(random_state=seed, **{} if family == "DecisionTree" else {"n_estimators": 4})
    frame = table(seed, missing, "named" if has_categories else "numbers")
    if has_categories:
        n_classes = min(n_classes, 2)
        model.set_params(categorical_features=list(CATEGORIES))
    assert_matches_library(converted(model.fit(frame, target(frame, n_classes))))


@examples(8)
@given(
    seeds,
    st.sampled_from([None, "zero"]),
    st.sampled_from(
        [
            (0, "squared_error"),
            (0, "huber"),
            (0, "quantile"),
            (2, "log_loss"),
            (2, "exponential"),
            (3, "log_loss"),
        ]
    ),
)
def test_gradient_boosting(seed, init, task):
    n_classes, loss = task
    model = of_task(ensemble, "GradientBoosting", n_classes)(
        n_estimators=4, loss=loss, init=init, random_state=seed
    )
    assert_matches_library(converted(model.fit(numbers(seed), target(numbers(seed), n_classes))))


@examples(8)
@given(
    seeds,
    gaps,
    st.sampled_from(["numbers", "named"]),
    st.sampled_from(
        [(0, "squared_error"), (0, "poisson"), (0, "gamma"), (2, "log_loss"), (3, "log_loss")]
    ),
)
def test_histogram_boosting(seed, missing, form, task):
    (n_classes, loss), frame = task, table(seed, missing, form)
    model = of_task(ensemble, "HistGradientBoosting", n_classes)(
        max_iter=4, loss=loss, min_samples_leaf=4
    )
    assert_matches_library(converted(model.fit(frame, target(frame, n_classes))))


XGBOOST_TASKS = [
    *(
        (0, name)
        for name in (
            "reg:squarederror",
            "reg:absoluteerror",
            "count:poisson",
            "reg:gamma",
            "survival:cox",
        )
    ),
    *((2, name) for name in ("binary:logistic", "binary:hinge", "binary:logitraw")),
    *((3, name) for name in ("multi:softprob", "multi:softmax")),
]
XGBOOST_SETTINGS = [
    {},
    {"booster": "dart", "rate_drop": 0.5},
    {"num_parallel_tree": 2, "subsample": 0.7},
    {"gamma": 1.0, "tree_method": "approx"},
    {"missing": 0.0},
    {"missing": -1.0},
]
forms = st.sampled_from(["numbers", "named", "codes"])


@examples(20)
@given(seeds, gaps, forms, st.sampled_from(XGBOOST_TASKS), st.sampled_from(XGBOOST_SETTINGS))
def test_xgboost(tmp_path_factory, seed, missing, form, task, settings):
    (n_classes, objective), frame = task, table(seed, missing, form)
    model = of_task(xgboost, "XGB", n_classes)(
        n_estimators=3,
        max_depth=3,
        n_jobs=1,
        objective=objective,
        enable_categorical=True,
        **settings,
    )
    if form == "codes":
        frame = frame.astype(float)
        model.set_params(feature_types=list("qqqqcc"))
    model.fit(frame.to_numpy() if form == "codes" else frame, target(frame, n_classes))
    assert_matches_library(converted(model))
    path = tmp_path_factory.mktemp("xgboost") / ("model.json" if seed % 2 else "model.ubj")
    (model if seed % 3 else model.get_booster()).save_model(path)
    assert_matches_library(loaded(path, missing_value=settings.get("missing")))


LIGHTGBM_TASKS = [
    *((0, {"objective": name}) for name in ("regression", "quantile", "poisson", "tweedie")),
    (0, {"reg_sqrt": True}),
    (2, {"sigmoid": 0.7}),
    (2, {"objective": "cross_entropy"}),
    (3, {}),
    (3, {"objective": "multiclassova", "sigmoid": 2}),
]
LIGHTGBM_SETTINGS = [
    {},
    {"zero_as_missing": True},
    {"use_missing": False},
    {"boosting_type": "dart"},
    {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1},
    {"min_split_gain": 1e9},
]


@examples(20)
@given(seeds, gaps, forms, st.sampled_from(LIGHTGBM_TASKS), st.sampled_from(LIGHTGBM_SETTINGS))
def test_lightgbm(tmp_path_factory, seed, missing, form, task, settings):
    (n_classes, objective), frame = task, table(seed, missing, form)
    model = of_task(lightgbm, "LGBM", n_classes)(
        n_estimators=3, num_leaves=8, **objective, **settings, **QUIET_LIGHTGBM
    )
    model.fit(
        frame, target(frame, n_classes), categorical_feature=[4, 5] if form == "codes" else "auto"
    )
    assert_matches_library(converted(model))
    path = tmp_path_factory.mktemp("lightgbm") / "model.txt"
    model.booster_.save_model(path)
    assert_matches_library(loaded(path))


CATBOOST_TASKS = [
    (0, "RMSE"),
    (0, "Poisson"),
    (2, "Logloss"),
    (2, "CrossEntropy"),
    (3, "MultiClass"),
    (3, "MultiClassOneVsAll"),
]


@examples(12)
@given(
    seeds,
    st.booleans(),
    st.sampled_from(CATBOOST_TASKS),
    st.sampled_from(["SymmetricTree", "Depthwise", "Lossguide"]),
    st.sampled_from(["Min", "Max"]),
)
def test_catboost(tmp_path_factory, seed, has_categories, task, grow_policy, nan_mode):
    (n_classes, loss), frame = task, numbers(seed, 0.15)
    if has_categories:
        frame = mixed(seed, 0.15).fillna({"city": "nowhere"})
    pool = catboost.Pool(frame, target(frame, n_classes), list(CATEGORIES) * has_categories)
    model = of_task(catboost, "CatBoost", n_classes)(
        iterations=3,
        depth=3,
        loss_function=loss,
        grow_policy=grow_policy,
        nan_mode=nan_mode,
        one_hot_max_size=9,
        **QUIET_CATBOOST,
    ).fit(pool)
    if loss == "Logloss":
        model.set_probability_threshold(0.4)
    if not has_categories:
        assert_matches_library(converted(model))
    path = tmp_path_factory.mktemp("catboost") / "model.json"
    model.save_model(str(path), format="json", pool=pool)
    assert_matches_library(loaded(path))


def test_early_stopping_follows_whichever_interface_saved_the_model(tmp_path):
    frame, other = numbers(0), numbers(1)
    model = xgboost.XGBRegressor(n_estimators=30, early_stopping_rounds=3, n_jobs=1)
    model.fit(frame, target(frame), eval_set=[(other, target(other)[::-1])], verbose=False)
    model.save_model(tmp_path / "wrapper.json")
    for imported, extra in (
        (converted(model), 0),
        (loaded(tmp_path / "wrapper.json"), 0),
        (converted(model.get_booster()), 3),
    ):
        assert len(imported.model.trees) == model.best_iteration + 1 + extra
        assert_matches_library(imported)


def test_lightgbm_splits_an_ordered_category_as_a_number():
    frame = mixed(0, 0.1).drop(columns="doors").astype({"city": "category"})
    frame["city"] = frame.city.cat.as_ordered()
    model = lightgbm.LGBMRegressor(n_estimators=4, **QUIET_LIGHTGBM).fit(frame, target(frame))
    imported = converted(model)
    assert "Oslo" in imported.model.inputs[-1].categories
    assert_matches_library(imported)

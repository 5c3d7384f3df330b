"""Other libraries' models, run as SQL and compared with those libraries."""

import numpy as np
import pytest

import treegen
from tests.support.engines import ALL, on

ensemble = pytest.importorskip("sklearn.ensemble")

_RNG = np.random.default_rng(0)
X = _RNG.normal(size=(120, 3)).round(3)
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2]
TYPES = {"postgres": "float8"}


def scored(database, fitted, **options):
    model = treegen.convert(fitted)
    types = dict.fromkeys(model.features, TYPES.get(database.engine, "DOUBLE"))
    rows = [[f"{x!r}e0" for x in row] for row in X.tolist()]
    return database.query(database.compile(model, **options), types, rows)


@on(*ALL)
def test_xgboost_keeps_its_start_score(database):
    xgboost = pytest.importorskip("xgboost")
    fitted = xgboost.XGBClassifier(n_estimators=10, max_depth=1, base_score=0.2, n_jobs=1)
    rows = scored(database, fitted.fit(X, SIGNAL > 0), proba=True)
    got = [list(row.values())[-2:] for row in rows]
    np.testing.assert_allclose(got, fitted.predict_proba(X), atol=1e-6)


@on(*ALL)
def test_both_probabilities_of_gradient_boosting_match(database):
    fitted = ensemble.GradientBoostingClassifier(n_estimators=10, random_state=0)
    rows = scored(database, fitted.fit(X, (SIGNAL > 0).astype(int)), proba=True)
    got = np.array([[row["proba_0"], row["proba_1"]] for row in rows])
    np.testing.assert_allclose(got, fitted.predict_proba(X), atol=1e-12)
    np.testing.assert_allclose(got.sum(axis=1), 1, atol=1e-15)


@on(*ALL)
def test_a_three_class_forest_gives_its_label(database):
    labels = np.array(["low", "mid", "high"])[np.digitize(SIGNAL, [-0.5, 0.5])]
    fitted = ensemble.RandomForestClassifier(100, max_depth=2, random_state=0).fit(X, labels)
    assert [row["prediction"] for row in scored(database, fitted)] == fitted.predict(X).tolist()


@on(*ALL)
def test_leaves_of_mixed_size_add_up_as_doubles(database):
    fitted = ensemble.GradientBoostingRegressor(n_estimators=20, random_state=0)
    fitted.fit(X, np.exp(6 * SIGNAL))
    assert [row["prediction"] for row in scored(database, fitted)] == fitted.predict(X).tolist()

"""The fitted models on which generated code is timed."""

from functools import cache

import lightgbm
import numpy as np
from sklearn import ensemble, tree

from benchmarks.common import TABLES, as_numbers, flights

_FLIGHTS_LEARNED = 30_000


@cache
def problem(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Shuffled rows of numbers, and labels. No cell is missing, since m2cgen cannot say so."""
    if name in ("delay", "late", "origin"):
        frame, label = _flights(), "origin" if name == "origin" else "arr_delay"
    else:
        table = next(table for table in TABLES if table.name == name)
        frame, label = as_numbers(table.load()).dropna(), table.label
    frame = frame.sample(frac=1, random_state=0)
    y = frame[label].to_numpy()
    return np.ascontiguousarray(frame.drop(columns=label)), y > 15 if name == "late" else y


@cache
def _flights():
    return as_numbers(flights())


def fitted(estimator, name: str):
    X, y = problem(name)
    return estimator.fit(X[:_FLIGHTS_LEARNED], y[:_FLIGHTS_LEARNED])


def boosted(kind: str, trees: int, leaves: int):
    estimator = getattr(lightgbm, f"LGBM{kind}")
    return estimator(n_estimators=trees, num_leaves=leaves, n_jobs=1, verbose=-1, random_state=0)


def forest(kind: str, trees: int, depth: int):
    estimator = getattr(ensemble, f"RandomForest{kind}")
    return estimator(n_estimators=trees, max_depth=depth, max_features=0.4, random_state=0)


def single(kind: str, depth: int):
    return getattr(tree, f"DecisionTree{kind}")(max_depth=depth, random_state=0)


# Three each of trees, forests and boosted models: a number, two classes, and more classes.
ROW_BY_ROW_CASES = (
    ("tree of depth 10, a number", single("Regressor", 10), "delay"),
    ("tree of depth 6, 2 classes", single("Classifier", 6), "late"),
    ("tree of depth 8, 10 classes", single("Classifier", 8), "digits"),
    ("50 trees of depth 8, a number", forest("Regressor", 50, 8), "diamonds"),
    ("30 trees of depth 6, 2 classes", forest("Classifier", 30, 6), "late"),
    ("30 trees of depth 8, 3 classes", forest("Classifier", 30, 8), "origin"),
    ("100 rounds of 31 leaves, a number", boosted("Regressor", 100, 31), "delay"),
    ("100 rounds of 8 leaves, 2 classes", boosted("Classifier", 100, 8), "late"),
    ("30 rounds of 16 leaves, 3 classes", boosted("Classifier", 30, 16), "origin"),
)

"""`treegen.evaluate` beside scikit-learn's `cross_validate` and `permutation_importance`.

Both use five folds, the same measures, and as many shuffled rows. The peer gets text already
coded as numbers. Its tree is tuned over a few sizes wherever treegen sizes its own from the data.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from sklearn import ensemble, tree
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_validate

import treegen
from benchmarks.common import TABLES, as_numbers, best_seconds, flights, geometric_mean, report
from treegen.evaluation.importance import sample_shape

CLOCK = time.process_time if "--cpu-time" in sys.argv else time.perf_counter

MEASURES = {
    "classification": ["accuracy", "neg_log_loss", "roc_auc_ovr", "precision_macro"],
    "regression": ["neg_root_mean_squared_error", "neg_mean_absolute_error", "r2"],
}
TREES = {"classification": tree.DecisionTreeClassifier, "regression": tree.DecisionTreeRegressor}
FORESTS = {
    "classification": ensemble.RandomForestClassifier,
    "regression": ensemble.RandomForestRegressor,
}


def peer_model(task, options):
    if options.get("learner") == "forest":
        return FORESTS[task](options["trees"], random_state=0)
    if "max_depth" in options:
        return TREES[task](max_depth=options["max_depth"], random_state=0)
    return GridSearchCV(TREES[task](random_state=0), {"max_leaf_nodes": [4, 16, 64, 256]}, cv=3)


def peer_evaluation(X, y, task, options):
    folds = (KFold if task == "regression" else StratifiedKFold)(5, shuffle=True, random_state=0)
    measures, keep = MEASURES[task], {"return_estimator": True, "return_indices": True}
    result = cross_validate(peer_model(task, options), X, y, cv=folds, scoring=measures, **keep)
    for fitted, held in zip(result["estimator"], result["indices"]["test"], strict=True):
        n_rows, n_shuffles = sample_shape(len(held), X.shape[1])
        rows = np.random.default_rng(0).choice(held, n_rows, replace=False)
        permutation_importance(fitted, X[rows], y[rows], n_repeats=n_shuffles, random_state=0)
    return abs(result[f"test_{measures[0]}"].mean())


def compare(name, frame, label, task, **options):
    numbers = as_numbers(frame)
    y, X = numbers.pop(label).to_numpy(), numbers.to_numpy()
    said = {}

    def ours():
        said["treegen"] = treegen.evaluate(frame, label=label, task=task, jobs=1, **options)

    def theirs():
        said["peer"] = peer_evaluation(X, y, task, options)

    own_seconds, peer_seconds = best_seconds(ours, 2, CLOCK), best_seconds(theirs, 1, CLOCK)
    measure = "rmse" if task == "regression" else "accuracy"
    quality = f"{measure} {said['treegen'][measure]:.4g} against {said['peer']:.4g}"
    return report(f"{name} ({quality})", own_seconds, {"scikit-learn": peer_seconds})


def main():
    warnings.simplefilter("ignore")
    tables, forest = {table.name: table for table in TABLES}, {"learner": "forest", "trees": 30}
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 500))).add_prefix("x")
    wide["y"] = wide.iloc[:, :5].sum(axis=1)
    ratios = [
        compare("flights, depth 10", flights(), "arr_delay", "regression", max_depth=10),
        compare("500 columns, depth 6", wide, "y", "regression", max_depth=6),
    ]
    for name in ("penguins", "oj", "digits", "college", "bikeshare"):
        table = tables[name]
        ratios.append(compare(f"{name}, default tree", table.load(), table.label, table.task))
        ratios.append(compare(f"{name}, 30 trees", table.load(), table.label, table.task, **forest))
    print(f"{geometric_mean(ratios):7.2f}x  geometric mean; the lowest is {min(ratios):.2f}x")


if __name__ == "__main__":
    main()

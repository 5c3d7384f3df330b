"""Time to train the default forest on tables of awkward shapes, beside the peers' defaults.

The peers' forests would take about an hour. Each grows only a few trees, and that time is scaled to
100 trees, as many as treegen may grow. So only treegen's error is shown.
"""

import os
import time

from sklearn import ensemble

import treegen
from benchmarks.common import as_numbers, report
from benchmarks.learners import Ydf, error
from benchmarks.training_shapes import tasks

N_TREES = 100


class YdfForest(Ydf):
    def __init__(self, task, n_trees):
        import ydf

        self.has_classes = task.has_classes
        kind = ydf.Task.CLASSIFICATION if task.has_classes else ydf.Task.REGRESSION
        self.learner = ydf.RandomForestLearner(label="label", task=kind, num_trees=n_trees)


def scikit_learn(task, n_trees):
    kind = "Classifier" if task.has_classes else "Regressor"
    return getattr(ensemble, f"RandomForest{kind}")(n_trees, n_jobs=-1, random_state=0)


def seconds(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def scaled_seconds(task, make_peer):
    """From the rise between two sizes of forest, so that preparing the table counts only once."""
    X, y = task.parts(as_numbers(task.frame))[0].iloc[:, :-1], task.parts(task.frame)[0][task.label]
    make_peer(task, 1).fit(X.head(1000), y.head(1000))  # imports and first calls
    few = min(os.cpu_count() * (1 if len(X) > 50_000 else 4), N_TREES // 2)
    first, second = (seconds(lambda n=n: make_peer(task, n).fit(X, y))[0] for n in (few, 2 * few))
    return second + max(second - first, 0) * (N_TREES - 2 * few) / few


def main():
    for task in tasks():
        train, test = task.parts(task.frame)
        kind = "classification" if task.has_classes else "regression"
        options = {"label": task.label, "task": kind, "learner": "forest"}
        treegen.train(train, **options, trees=1)  # compiles the kernels if need be
        ours, model = seconds(lambda train=train, options=options: treegen.train(train, **options))
        peers = {"scikit-learn": scikit_learn, "YDF": YdfForest}
        theirs = {name: scaled_seconds(task, peer) for name, peer in peers.items()}
        wrong = error(treegen.predict(model, test), test[task.label], task.has_classes)
        report(f"{task.name}, default forest (error {wrong:.4g})", ours, theirs)


if __name__ == "__main__":
    main()

"""Time to train on small and middling tables: in a warm process, in a fresh one, and by command.

The default tree is raced against trees that are also sized on held-out rows. A fresh process and
the command find the kernels already compiled, as after any earlier large job.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeRegressor

from benchmarks.common import best_seconds, report
from benchmarks.learners import compare, race, time_peer, time_treegen
from benchmarks.training_shapes import PrunedCart, make_task

OURS = "import sys, treegen; treegen.train(sys.argv[1], learner=sys.argv[2])"
PEER = """
import pickle, sys, pandas
if sys.argv[2] == "tree":
    from sklearn.tree import DecisionTreeRegressor
    model = DecisionTreeRegressor(min_samples_leaf=10)
else:
    from sklearn.ensemble import RandomForestRegressor
    model = RandomForestRegressor(n_jobs=-1)
table = pandas.read_csv(sys.argv[1])
model.fit(table, table.pop("y"))
for path in sys.argv[3:]:
    pickle.dump(model, open(path, "wb"))
"""


def warm(task):
    compare(task, depth=6)
    tuned = GridSearchCV(DecisionTreeRegressor(), {"max_leaf_nodes": [4, 16, 64, 256]}, cv=3)
    sized = {"YDF CART": PrunedCart(task), "scikit-learn, tuned": tuned}
    theirs = {name: time_peer(task, peer) for name, peer in sized.items()}
    race(f"{task.name}, default tree", time_treegen(task, jobs=1), theirs)
    theirs = {"scikit-learn": time_peer(task, RandomForestRegressor(n_jobs=-1))}
    race(f"{task.name}, default forest", time_treegen(task, learner="forest"), theirs)


def seconds(*arguments):
    command = [sys.executable, *arguments]
    return best_seconds(lambda: subprocess.run(command, check=True, capture_output=True), 2)


def fresh(task, folder):
    table, model = Path(folder, "table.csv"), Path(folder, "model.json")
    task.parts(task.frame)[0].to_csv(table, index=False)
    for learner in ("tree", "forest"):
        case = f"{task.name}, default {learner}"
        script = {"script": seconds("-c", PEER, table, learner)}
        report(f"{case}, fresh process", seconds("-c", OURS, table, learner), script)
        script = {"script": seconds("-c", PEER, table, learner, model)}
        ours = seconds("-m", "treegen", "train", table, "--learner", learner, "-o", model)
        report(f"{case}, whole command", ours, script)


def main():
    # The largest comes first, to have the kernels compiled.
    tasks = [make_task(f"{n:,} rows", n * 5 // 4, 10) for n in (30_000, 3000, 300)]
    with tempfile.TemporaryDirectory() as folder:
        for task in tasks:
            warm(task)
            fresh(task, folder)


if __name__ == "__main__":
    main()

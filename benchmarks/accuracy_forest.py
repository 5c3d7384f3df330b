"""Held-out error and size of forests: the default, within --max-nodes, and the classic one."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split

import treegen
from benchmarks.accuracy import summarise, trials
from benchmarks.common import TABLES


def wisconsin():
    frame = pd.read_csv(Path(__file__).parent.parent / "data/wisconsin.csv", na_values="?")
    accuracies = []
    for seed in range(20):
        train, test = train_test_split(frame, test_size=0.25, random_state=seed)
        model = treegen.train(train, learner="forest", preset="classic", seed=seed)
        accuracies.append(np.mean(treegen.predict(model, test) == test.iloc[:, -1]))
    print(
        f"Classic forest on the Wisconsin table: accuracy {np.mean(accuracies):.4f}\n", flush=True
    )


def main():
    wisconsin()
    default, small = {}, {}
    for table in TABLES:
        for trial in trials(table):
            forest = RandomForestClassifier if trial.has_classes else RandomForestRegressor
            theirs, peer = trial.peer(forest(random_state=0, n_jobs=-1))
            n_nodes = sum(tree.tree_.node_count for tree in peer.estimators_)
            for results, max_nodes in ((default, None), (small, n_nodes // 20)):
                ours, model = trial.treegen(learner="forest", max_nodes=max_nodes)
                results.setdefault(table.name, []).append((ours, model.n_nodes, theirs, n_nodes))
    summarise("Default forest, to scikit-learn's", "nodes", default)
    summarise("Forest in a twentieth of the nodes of scikit-learn's", "nodes", small)


if __name__ == "__main__":
    main()

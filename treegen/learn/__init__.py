"""Learn a tree or a forest from a dataset."""

import math
from dataclasses import replace

from treegen.ir import Combine, Cutoff, Model
from treegen.learn.engine import Engine
from treegen.learn.forest import learn_forest
from treegen.learn.problem import pose
from treegen.learn.settings import Settings, find_positive, settle
from treegen.learn.single import count_folds, learn_tree
from treegen.learn.weights import weigh_rows, without_weightless_rows
from treegen.options.learning import LearnOptions
from treegen.table.dataset import Dataset

__all__ = ["learn"]


def learn(dataset: Dataset, options: LearnOptions) -> Model:
    """The same dataset and options give the same model, however the work is run."""
    settings = settle(options, dataset)
    positive = find_positive(options, dataset.classes)
    dataset = without_weightless_rows(dataset)
    engine = Engine.for_work(_count_visits(dataset, settings), options.jobs)
    problem = pose(dataset, weigh_rows(dataset, bool(options.balance)), settings, engine)
    if settings.is_forest:
        trees = learn_forest(problem, settings, options.scheduler)
    else:
        trees = [learn_tree(problem, settings)]
    if problem.label_unit != 1:
        trees = [replace(tree, value=tree.value * problem.label_unit) for tree in trees]
    given = options.given()
    return Model(
        inputs=dataset.inputs,
        trees=tuple(trees),
        label=dataset.label,
        classes=dataset.classes,
        start=(0.0,) * max(len(dataset.classes), 1),
        combine=Combine(settings.combine),
        positive=positive,
        cutoff=None if options.cutoff is None else Cutoff(options.cutoff),
        options={name: given[name] for name in given if name not in ("jobs", "scheduler")},
    )


def _count_visits(dataset: Dataset, settings: Settings) -> float:
    """About how many cells the trees will read, counting each once for every level."""
    n_rows, depth = dataset.n_rows, math.log2(dataset.n_rows + 1)
    if settings.max_depth is not None:
        depth = min(depth, settings.max_depth + 1)
    n_trees = (
        settings.trees * 0.6
        if settings.is_forest
        else 1 + settings.prune * count_folds(n_rows) * 0.8
    )
    return n_rows * (settings.n_draws + 2) * depth * n_trees * max(len(dataset.classes) / 2, 1)

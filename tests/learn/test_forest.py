import logging
import re
from dataclasses import replace

import numpy as np
import pytest

from tests.support.datasets import dataset, fit, mixed, outputs, squared_error
from treegen.errors import LimitError
from treegen.ir import Combine
from treegen.learn import forest


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_sized_forest_beats_a_tree_with_half_the_nodes_of_a_full_one(n_classes):
    data, new = mixed(1, 400, n_classes), mixed(2, 150, n_classes)

    sized = fit(data, learner="forest")

    assert squared_error(sized, new) < squared_error(fit(data), new)
    assert sized.n_nodes < fit(data, learner="forest", prune=False).n_nodes / 2


def test_options_shape_the_trees():
    model = fit(mixed(0, 200), learner="forest", trees=12, sample_size=0.5, max_depth=3, min_leaf=9)

    assert len(model.trees) == 12
    assert {tree.weight[0] for tree in model.trees} == {100}
    assert max(len(tree.split_levels()) for tree in model.trees) == 3
    assert min(tree.weight.min() for tree in model.trees) == 9


def test_columns_are_drawn_anew_at_each_split():
    model = fit(mixed(0), learner="forest", trees=40, max_features=1, max_depth=2)
    assert {tree.feature[0] for tree in model.trees} == set(range(5))
    assert max(len(set(tree.feature)) for tree in model.trees) > 2


@pytest.mark.parametrize("options", [{}, {"combine": "mean"}, {"preset": "classic"}, {"trees": 1}])
@pytest.mark.parametrize("max_nodes", [1, 2, 9, 150])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_max_nodes_holds(n_classes, max_nodes, options):
    data = mixed(0, 100, n_classes)

    model = fit(data, learner="forest", max_nodes=max_nodes, **options)

    assert model.n_nodes <= max_nodes
    if n_classes:
        np.testing.assert_allclose(outputs(model, data).sum(axis=1), 1, rtol=1e-12)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_tight_budget_goes_to_summed_trees_where_they_are_better(n_classes):
    data, new = mixed(1, 1500, n_classes, missing=0), mixed(2, 300, n_classes, missing=0)

    summed = fit(data, learner="forest", max_nodes=200)
    averaged = fit(data, learner="forest", max_nodes=200, combine="mean")

    assert (summed.combine, averaged.combine) == (Combine.SUM, Combine.MEAN)
    assert squared_error(summed, new) < squared_error(averaged, new)


def test_a_loose_budget_changes_nothing():
    data = mixed(0)
    loose = fit(data, learner="forest", max_nodes=10**6)
    assert loose.fingerprint == fit(data, learner="forest").fingerprint


def test_out_of_bag_error_is_near_the_error_on_new_rows(caplog):
    with caplog.at_level(logging.INFO, "treegen"):
        model = fit(mixed(1, 1000), learner="forest", trees=30, prune=False)

    reported = float(re.search(r"out-of-bag error ([\d.]+)", caplog.text)[1])
    assert reported == pytest.approx(squared_error(model, mixed(2, 400)) ** 0.5, rel=0.15)


def test_rows_of_negligible_weight_get_no_leaves():
    data = mixed(0, 200, 2)
    model = fit(replace(data, weights=np.where(data.y, 1e-7, 1)), learner="forest")
    assert (outputs(model, data)[:, 0] > 0.99).all()


def test_rounding_keeps_a_rare_class():
    y = np.arange(60_000) == 0
    model = fit(dataset(y, 2, x=np.zeros(60_000)), learner="forest", trees=10)
    assert 0 < outputs(model, dataset([0], x=[0]))[0, 1] < 1e-4


def test_a_forest_past_the_limit_is_refused_early(monkeypatch):
    monkeypatch.setattr(forest, "MAX_NODES", 1000)
    with pytest.raises(LimitError, match="--max-nodes"):
        fit(mixed(0), learner="forest", trees=100_000, prune=False)

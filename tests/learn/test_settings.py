from dataclasses import replace

import pytest

from tests.support.datasets import dataset, fit, mixed
from treegen.errors import OptionError, TableError
from treegen.ir import Cutoff

FOREST = {"learner": "forest"}


@pytest.mark.parametrize(
    ("n_classes", "options", "message"),
    [
        (2, {"trees": 5}, "--trees applies to a forest"),
        (2, {"combine": "vote"}, "--combine applies to a forest"),
        (0, {"cutoff": 0}, "--cutoff applies to classes"),
        (0, {"balance": True}, "--balance applies to classes"),
        (0, {**FOREST, "combine": "vote"}, "--combine vote applies to classes"),
        (0, {"criterion": "gini"}, "Use sd or variance"),
        (2, {"criterion": "sd"}, "Use entropy or gini"),
        (2, {"cutoff": 0.2}, "--cutoff needs --positive"),
        (2, {"positive": "7"}, "'7' is not a class"),
        (2, {"max_features": 6}, "a count from 1 to 5"),
        (2, {"max_features": "many"}, "cannot be 'many'"),
        (2, {**FOREST, "sample_size": 0}, "--sample-size is a share"),
        (2, {**FOREST, "trees": 9, "max_nodes": 8}, "cannot fit"),
        (2, {"jobs": 0}, "--jobs must be"),
    ],
)
def test_options_that_do_not_apply_are_refused(n_classes, options, message):
    with pytest.raises(OptionError, match=message):
        fit(mixed(0, 20, n_classes), **options)


@pytest.mark.parametrize(
    ("classes", "positive"),
    [
        ((2, 4), "4.0"),
        ((2.5, 4.0), 4),
        ((False, True), "true"),
        (("04", "4"), 4),
        (("a", "b"), "b"),
    ],
)
def test_the_positive_class_matches_by_value_and_is_saved(classes, positive):
    model = fit(replace(mixed(0, 20, 2), classes=classes), positive=positive, cutoff=0.2, jobs=1)
    assert (model.positive, model.cutoff) == (1, Cutoff(0.2))
    assert set(model.options) == {"positive", "cutoff"}


@pytest.mark.parametrize("weights", [[0, 0], [1, -1], [1, float("nan")]])
def test_impossible_weights_are_refused(weights):
    with pytest.raises(TableError, match="weight"):
        fit(dataset([0, 1], weights=weights, x=[0, 1]))

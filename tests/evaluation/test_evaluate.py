"""`treegen.evaluate` and the command, as a user meets them."""

import json
import logging
import pickle

import numpy as np
import polars as pl
import pytest
from pytest import approx

import treegen
from treegen.evaluation import folds, trials
from treegen.table import Dataset


def churn(n_rows=300):
    """A rare class that only `usage` explains."""
    rng = np.random.default_rng(0)
    usage = rng.normal(size=n_rows).round(2)
    leaves = usage + rng.normal(scale=0.2, size=n_rows) < -1.1
    return pl.DataFrame(
        {
            "noise": rng.normal(size=n_rows).round(2),
            "usage": usage,
            "plan": rng.choice(["basic", "plus"], n_rows),
            "status": np.where(leaves, "left", "stayed"),
        }
    )


def test_a_classifier_is_shown_beside_its_baseline():
    table = churn()

    result = treegen.evaluate(table, max_depth=2)

    assert result.baseline["accuracy"] == approx((table["status"] == "stayed").mean())
    assert result["accuracy"] > result.baseline["accuracy"] + 0.05
    assert (result.folds, result.rows, result.positive) == (5, 300, "left")
    assert np.sum(result.confusion_matrix) == 300
    assert np.mean(result.by_fold) == approx(result.accuracy)
    assert next(iter(result.importance)) == "usage"
    assert result.importance["usage"] > 10 * abs(result.importance["noise"])
    for heading in ("Log loss", "PR AUC", "Recall", "Confusion", "Cut-off", "size", "importance"):
        assert heading in str(result)


def test_noise_scores_no_better_than_chance_however_well_it_is_memorised():
    rng = np.random.default_rng(1)
    table = pl.DataFrame({"a": rng.normal(size=200), "y": rng.normal(size=200)})

    assert treegen.evaluate(table, prune=False).r2 < 0
    assert treegen.evaluate(table, model=treegen.train(table, prune=False)).r2 > 0.9


def test_each_fold_learns_from_the_other_folds_alone(monkeypatch):
    seen, learn = [], trials.learn

    def spy(dataset, options):
        seen.append(set(dataset.y.tolist()))
        return learn(dataset, options)

    monkeypatch.setattr(trials, "learn", spy)
    y = np.arange(12) ** 2 + 0.5

    result = treegen.evaluate(pl.DataFrame({"a": np.arange(12) % 5 + 0.1, "y": y}), folds=3)

    held = [set(y.tolist()) - rows for rows in seen]
    assert sorted(value for rows in held for value in rows) == y.tolist()
    errors = [v - np.mean(list(seen[fold])) for fold in range(3) for v in held[fold]]
    assert result.baseline["mae"] == approx(np.abs(errors).mean())


def test_folds_are_stratified():
    y = np.repeat([0.0, 1.0, 2.0], [83, 10, 7])

    dealt = folds.deal(Dataset((), (), "y", (0, 1, 2), y), 5, np.random.default_rng(0))

    assert np.bincount(dealt).tolist() == [20] * 5
    assert np.bincount(dealt[y == 1]).tolist() == [2] * 5
    assert sorted(np.bincount(dealt[y == 2])) == [1, 1, 1, 2, 2]


def test_the_seed_decides_the_result_and_threads_do_not():
    options = {"table": churn(100), "learner": "forest", "trees": 3, "folds": 2}

    first = treegen.evaluate(**options, jobs=1)

    assert first == treegen.evaluate(**options, jobs=2)
    assert first.log_loss != treegen.evaluate(**options, seed=1).log_loss


def test_a_cutoff_trades_precision_for_recall():
    options = {"table": churn(), "positive": "left", "learner": "forest", "trees": 5}

    usual, eager = treegen.evaluate(**options), treegen.evaluate(**options, cutoff=0.15)

    assert eager.per_class[0]["recall"] > usual.per_class[0]["recall"]
    (own,) = [each for each in eager.cutoffs if each["cutoff"] == 0.15]
    assert own["precision"] == approx(eager.per_class[0]["precision"])
    assert "0.15 (the model's)" in str(eager)


def test_weights_count_as_repeated_rows():
    table = churn(60).with_columns(times=np.arange(60) % 3)
    repeated = table[np.repeat(np.arange(60), table["times"])]
    model = treegen.train(table, label="status", ignore="times", max_depth=1)

    weighted = treegen.evaluate(table, model=model, weight="times")
    plain = treegen.evaluate(repeated, model=model)

    for name in ("accuracy", "log_loss", "roc_auc", "pr_auc"):
        assert weighted[name] == approx(plain[name])
    assert weighted.confusion_matrix == plain.confusion_matrix


def test_a_class_with_one_row_gets_a_warning_and_the_learner_is_quiet(caplog):
    table = churn(60)
    table[0, "status"] = "paused"

    with caplog.at_level(logging.INFO, "treegen"):
        result = treegen.evaluate(table, max_depth=2)

    assert "paused (1 row)" in caplog.text
    assert "Grew" not in caplog.text
    paused = result.per_class[result.classes.index("paused")]
    assert (paused["precision"], paused["recall"]) == (None, 0)


@pytest.mark.parametrize(
    ("labels", "task", "undefined"),
    [(["a"] * 6, "classification", "roc_auc"), ([2.5] * 6, "regression", "r2")],
)
def test_what_is_undefined_is_null(labels, task, undefined):
    result = treegen.evaluate(pl.DataFrame({"x": [0.5, 0.1, 0.9] * 2, "y": labels}), task=task)

    assert result[undefined] is None
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    assert " -" in str(result)


def test_leaving_one_out_still_finds_the_column_that_matters():
    x = np.linspace(0, 1, 12) ** 2

    result = treegen.evaluate(pl.DataFrame({"x": x, "y": x * 10}), folds=12, max_depth=2)

    assert result.importance["x"] > 1


def test_classes_that_the_model_does_not_know(caplog):
    table = churn(60)
    model = treegen.train(table, max_depth=1)
    table[0, "status"] = "paused"

    assert treegen.evaluate(table, model=model).confusion_matrix[2] in ([1, 0, 0], [0, 1, 0])
    assert "does not know some classes (paused)" in caplog.text
    with pytest.raises(treegen.TableError, match="--label"):
        treegen.evaluate(table, model=model, label="plan")


def test_the_report_escapes_control_characters_and_stays_short():
    names = [f"c{number}\x1b[2J" for number in range(30)]
    table = pl.DataFrame({"x\x07": np.arange(150) % 30 + 0.5, "y\x1b": names * 5})

    report = str(treegen.evaluate(table, max_depth=2, task="classification"))

    assert all(line.isprintable() for line in report.split("\n"))
    assert "Commonest mistakes" in report


def test_the_result_is_a_plain_dict_with_attributes():
    result = treegen.evaluate(churn(40), folds=2, max_depth=1)

    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert "accuracy" in dir(result)
    assert not hasattr(result, "rmse")


@pytest.mark.parametrize(
    ("has_model", "options", "message"),
    [
        (False, {"folds": 1}, "at least 2"),
        (False, {"folds": 2.5}, "whole number"),
        (False, {"folds": 41}, "more than the 40 rows"),
        (False, {"fold": 3}, "no option 'fold'"),
        (False, {"trust_pickle": True}, "--trust-pickle applies only"),
        (True, {"folds": 3}, "--folds is for cross-validation"),
        (True, {"max_depth": 3}, "--max-depth is a learning option"),
        (True, {"ignore": "plan"}, "--ignore is a learning option"),
        (True, {"positive": "gone"}, "not a class"),
    ],
)
def test_bad_options(has_model, options, message):
    table = churn(40)
    model = treegen.train(table, max_depth=1) if has_model else None

    with pytest.raises(treegen.OptionError, match=message):
        treegen.evaluate(table, model=model, **options)


def test_the_command_gives_the_same_figures(tmp_path, run_treegen):
    table, model = tmp_path / "churn.csv", tmp_path / "model.json"
    churn(80).write_csv(table)
    treegen.save(treegen.train(table, label="usage", max_depth=2), model)

    as_json = run_treegen("evaluate", table, "--json", "--folds", 3, "--max-depth", 2)
    as_text = run_treegen("evaluate", table, "--model", model)
    refused = run_treegen("evaluate", table, "--model", model, "--trees", 2)

    assert json.loads(as_json.stdout) == treegen.evaluate(table, folds=3, max_depth=2)
    assert as_text.stdout == f"{treegen.evaluate(table, model=model)}\n"
    assert (refused.returncode, refused.stdout) == (2, "")

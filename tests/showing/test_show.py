"""What `show` says of a model, as figures, as text and as a page."""

import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestRegressor, VotingRegressor
from sklearn.inspection import partial_dependence
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBRegressor

import treegen
from tests.support.models import (
    EVERY_KIND_OF_INPUT,
    HOSTILE_INPUTS,
    SHAPES,
    Split,
    categorical,
    deep_model,
    model_of,
    random_model,
    random_rows,
)
from treegen.ir import Feature
from treegen.showing.profile import measure
from treegen.showing.summary import summarise
from treegen.table import Dataset

DIABETES = Path(__file__).parents[2] / "data" / "diabetes.csv"

PAGE_TAGS = {"html", "head", "meta", "title", "style", "body", "section", "h1", "h2", "p", "div"}
PAGE_TAGS |= {"table", "thead", "tr", "th", "td"}
PICTURE_TAGS = {"svg", "metadata", "g", "rect", "path", "circle", "text"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


def with_rows(model, n_rows=60):
    """The summary of a random model, with a profile and labelled rows."""
    matrix = random_rows(model, n_rows)
    model = replace(model, profile=measure(model, list(matrix.T), n_rows, "training"))
    y = np.arange(n_rows, dtype=float) % (len(model.classes) or 7)
    labelled = Dataset(model.inputs, tuple(matrix.T), model.label, model.classes, y)
    return summarise(model, random_rows(model, n_rows, seed=1), labelled, 1)


def numbers(n_rows=400):
    X = pd.DataFrame(np.random.default_rng(0).integers(20, size=(n_rows, 3)), columns=list("abc"))
    return X.astype(float), X.a * X.b + 3 * X.c


@pytest.mark.parametrize("shape", SHAPES)
def test_every_kind_of_model_is_shown(shape):
    summary = with_rows(
        random_model(shape, inputs=EVERY_KIND_OF_INPUT, depth=0 if shape == "lone leaf" else 4)
    )
    page = Page(summary.to_html())

    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert summary.fingerprint in str(summary)
    assert {"Calibration", "Drift", "Inputs"} <= set(page.texts)
    assert ("ROC curve" if summary.classes else "Residuals") in page.texts
    assert ("Rules" in page.texts) == (summary.size["trees"] == 1)


@pytest.mark.parametrize("leaves", [(0.0, 0.0), (1e307, -1e307), (5e-324, 0.0)])
def test_extreme_values_are_plotted(leaves):
    html = treegen.show(model_of([Feature("x")], Split("x", -1e300, *leaves))).to_html()

    assert "Effects of the main inputs" in html
    assert not re.search(r"\b(nan|inf)\b", html)


def test_users_text_stays_text_and_the_page_fetches_nothing():
    attack = '</title></style>--><script src="x">\x1b[31m\n<img src=x>'
    inputs = [categorical(attack, attack, "b"), *HOSTILE_INPUTS[:5]]
    model = random_model("class tree", 3, inputs, label=attack, classes=(attack, "", "&lt;"))
    summary = with_rows(
        replace(model, origin=attack, options={attack: attack}, held_out={attack: 1})
    )
    html = summary.to_html()
    page = Page(html)

    assert page.tags <= PAGE_TAGS | PICTURE_TAGS
    assert not [name for name in page.attributes if re.match("on|src|href|style", name)]
    assert not re.search(r"<script|<img|https?:|url\(|@import|\x1b", html)
    assert "&lt;" in page.texts
    assert all(line.isprintable() for line in str(summary).split("\n"))


def test_importance_is_scikit_learns_for_a_tree():
    X, y = numbers()
    fitted = DecisionTreeClassifier(max_depth=5, random_state=0).fit(X, pd.qcut(y, 3, labels=False))

    importance = {each["name"]: each["importance"] for each in treegen.show(fitted).inputs}

    assert_allclose([importance[name] for name in X], fitted.feature_importances_)


def test_effects_are_partial_dependence():
    X, y = numbers()
    fitted = RandomForestRegressor(3, max_depth=6, random_state=0).fit(X, y)
    mean = treegen.shap_values(fitted, X[:1])[0, -1]

    for effect in treegen.show(fitted).effects:
        name, values = effect["name"], np.arange(20.0)
        expected = partial_dependence(fitted, X, [name], custom_values={name: values})["average"]
        changes = np.take(effect["changes"][0], np.searchsorted(effect["edges"], values))
        assert_allclose(changes + mean, expected[0])


def test_effects_of_categories_and_missing_values():
    inputs = [categorical("city", "Bern", "Oslo", "Rome"), Feature("age")]
    root = Split(
        "city", ["Oslo"], 12.0, Split("age", 30, 0.0, Split("city", ["Bern"], 4.0, 0.0)), True
    )

    city = treegen.show(model_of(inputs, root)).effects[0]

    assert (city["categories"], city["if_missing"]) == (["Oslo", "Rome", "Bern"], [8])
    assert_allclose(city["changes"], [[8, -4, 8 / 3 - 4]])


def test_rules_leave_out_only_what_training_never_had():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"age": rng.integers(20, 60, 600), "debt": rng.integers(9, size=600) * 1.0})
    rows["city"] = rng.choice(["Bern", "Oslo", "Rome"], 600)
    rows["price"] = 100.5 * (rows.age > 40) + 10 * (rows.city == "Oslo") + (rows.debt > 4)
    rows.loc[rows.debt == 8, "debt"] = np.nan
    model = treegen.train(rows, max_leaves=8, task="regression")

    summary = treegen.show(model, rows)

    assert all(
        re.fullmatch(r"age \S+ \d+\S* and city .* and \(?debt .*", x["rule"]) for x in summary.rules
    )
    assert [x["rule"].count("missing") for x in summary.rules] == [1, 0] * 4
    assert not any("unseen" in x["rule"] for x in summary.rules)
    assert sum(x["rows"] for x in summary.rules) == 600
    for rule in summary.rules:
        assert rule["data_rows"] == rule["rows"]
        assert rule["data_actual"] == pytest.approx(rule["prediction"], abs=0.01)
    assert len(summary.unexpected) == 3
    for each in summary.unexpected:
        cell = {"missing": None, "unseen": "Lima"}[each["value"]]
        predicted = set(treegen.predict(model, rows.assign(**{each["name"]: cell})))
        assert predicted == {summary.rules[number - 1]["prediction"] for number in each["rules"]}


def test_without_a_profile_rules_say_everything():
    model = model_of([Feature("x")], Split("x", 1, [0.9, 0.1], [0.2, 0.8]), classes=("no", "yes"))

    rules = treegen.show(model, positive="no").rules

    assert [(x["rule"], x["rate"]) for x in rules] == [("x <= 1", 0.9), ("(x > 1 or missing)", 0.2)]


def test_a_large_tree_lists_its_largest_rules():
    summary = treegen.show(deep_model(700))

    assert len(summary.rules) > 500
    assert f"other {len(summary.rules) - 500} smaller rules" in str(summary)


def test_a_wide_model_keeps_long_tables_for_an_appendix():
    inputs = [Feature(f"column {number}") for number in range(70)]
    model = model_of(inputs, *(Split(each.name, 0, 0.0, 1.0) for each in inputs))

    main, appendix = treegen.show(model).to_html().split("Appendix: inputs")

    assert (main.count("<td>column"), appendix.count("<td>column")) == (12, 70)


def test_figures_on_labelled_rows():
    model = treegen.train(DIABETES, max_leaves=8)
    model = replace(model, held_out={"roc_auc": 0.75})
    rows = pd.read_csv(DIABETES)
    proba = treegen.predict(model, rows, proba=True)[:, 1]
    expected = roc_auc_score(rows["!class"] == model.classes[1], proba)

    summary = treegen.show(model, DIABETES)

    [curve] = summary.roc
    area = np.trapezoid(curve["true_positive_rate"], curve["false_positive_rate"])
    assert [summary.evaluation["roc_auc"], area] == pytest.approx([expected, expected])
    assert re.search(rf"ROC AUC +0.7500 +{expected:.4f} +0.5000", str(summary))
    for unlabelled in (rows.drop(columns="!class"), rows.assign(**{"!class": None})):
        assert treegen.show(model, unlabelled).evaluation is None


def test_the_command(run_treegen, tmp_path):
    treegen.save(treegen.train(DIABETES, max_leaves=4), tmp_path / "model.json")

    plain = run_treegen("show", "model.json")
    piped = run_treegen("show", "model.json", "--data", "-", "--json", input=DIABETES.read_text())
    run_treegen("show", "model.json", "-o", "report.html")

    assert "Learned by treegen from 768 rows" in plain.stdout
    figures = json.loads(piped.stdout)
    assert (figures["drifted"], figures["evaluation"]["rows"]) == ([], 768)
    assert "The tree" in Page((tmp_path / "report.html").read_text(encoding="utf-8")).texts


def test_mistakes_are_named():
    model = treegen.train(DIABETES, max_leaves=2)
    for arguments, message in [
        ({"model": DIABETES}, "this is a table"),
        ({"label": "class"}, "name columns of --data"),
        ({"output": "report.pdf"}, "End -o in .html"),
        ({"data": pd.read_csv(DIABETES)[:0]}, "has no rows"),
        ({"data": DIABETES, "label": "outcome"}, "outcome"),
    ]:
        with pytest.raises(treegen.TreegenError, match=message):
            treegen.show(**{"model": model, **arguments})


def test_help_starts_with_the_common_options(run_treegen):
    listed = re.findall(r"^[│|] (--[a-z-]+)", run_treegen("compile", "--help").stdout, re.MULTILINE)

    assert listed[:4] == ["--output", "--target", "--label", "--learner"]


def test_a_mean_of_regressors_is_not_called_boosted():
    members = [(name, DecisionTreeRegressor(max_depth=1)) for name in "ab"]
    text = repr(treegen.show(treegen.convert(VotingRegressor(members).fit([[0], [1]], [0, 1]))))
    assert "The sum of 2 trees" in text and "VotingRegressor" in text
    assert "boosted" not in text


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (DecisionTreeRegressor(), ["x0 > 1.5", "0.5 < x0 <= 1.5", "x0 <= 0.5"]),
        (XGBRegressor(n_estimators=1, n_jobs=1), ["x0 >= 2", "1 <= x0 < 2", "x0 < 1"]),
        (
            LGBMRegressor(n_estimators=1, n_jobs=1, verbose=-1),
            ["x0 > 1.5", "0 < x0 <= 1.5", "x0 <= 0"],
        ),
    ],
)
def test_rules_on_an_imported_column_of_whole_numbers_have_round_thresholds(tree, expected):
    x = np.arange(90.0) % 3
    model = treegen.convert(tree.fit(x[:, None], x), data=x[:, None])
    assert [each["rule"] for each in treegen.show(model).rules] == expected


@pytest.mark.parametrize(("class_weight", "heading"), [(None, "Rows"), ({0: 1, 1: 5}, "Weight")])
def test_whole_class_weights_are_not_called_rows(class_weight, heading, tmp_path):
    fitted = DecisionTreeClassifier(class_weight=class_weight).fit([[0], [1], [1]], [0, 1, 1])
    treegen.save(treegen.convert(fitted), tmp_path / "model.json")
    model = treegen.load(tmp_path / "model.json")
    assert re.search(rf"{heading} +When", repr(treegen.show(model)))
    assert ("(weight 10)" if class_weight else "(2 rows)") in treegen.compile(model, reasons=True)

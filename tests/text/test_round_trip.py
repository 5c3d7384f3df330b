import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests.support.models import (
    EVERY_KIND_OF_INPUT,
    HOSTILE_INPUTS,
    HOSTILE_TEXT,
    TEXT_SHAPES,
    Split,
    categorical,
    deep_model,
    model_of,
    random_model,
    random_rows,
)
from treegen import emit
from treegen.emit.job import Job
from treegen.interpret import batch
from treegen.ir import CategorySets, Combine, Feature, Kind
from treegen.modelfile.text import recognise
from treegen.modelfile.text.reading import parse
from treegen.options import CompileOptions
from treegen.verifier.check import check

PIECES = [*"$|#*:,[]{}()'\"\\=<!. \n\0é", "..", " or ", " is ", "missing", "other", "a", "1", " # "]
awkward_text = st.lists(st.sampled_from(PIECES), max_size=5).map("".join) | st.text(max_size=4)


def text_of(model, exact=False):
    return emit.generate(model, CompileOptions(target="text", exact=exact))


def branches(text):
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def verdict(model, text, exact=False):
    return check(Job(model, CompileOptions(target="text", exact=exact)), text)


def passes(model, text, exact=False):
    report = verdict(model, text, exact)
    return report.failure is None and report.n_differences == 0


def assert_nothing_is_lost(model):
    text = text_of(model, exact=True)
    back = parse(text)

    assert recognise(text[:65_536])
    assert all(line.isprintable() for line in text.split("\n"))
    for name in ("inputs", "label", "classes", "start", "combine", "link", "positive", "cutoff"):
        assert repr(getattr(back, name)) == repr(getattr(model, name))
    rows = random_rows(model)
    assert np.array_equal(batch.scores(back, rows), batch.scores(model, rows))


@pytest.mark.parametrize("shape", TEXT_SHAPES)
@pytest.mark.parametrize("inputs", [EVERY_KIND_OF_INPUT, HOSTILE_INPUTS], ids=["kinds", "hostile"])
def test_every_shape_reads_back(shape, inputs):
    model = random_model(shape, seed=len(shape), inputs=inputs, depth=4 * (shape != "lone leaf"))
    assert_nothing_is_lost(model)
    assert passes(model, text_of(model))


@pytest.mark.parametrize("seed", range(15))
def test_chains_of_categorical_splits_read_back(seed):
    model = random_model(
        seed=seed, inputs=[categorical("s", *"abcdef", "NA"), categorical("n", 1, 2, 3)]
    )
    assert_nothing_is_lost(model)
    assert passes(model, text_of(model))


@pytest.mark.parametrize(
    "classes", [HOSTILE_TEXT, ("2", "4"), (0.5, 1.0), (-1, 1), ("False", "True"), ("<=50K", ">50K")]
)
def test_classes_keep_their_type(classes):
    assert_nothing_is_lost(random_model("mean forest", classes=classes, label=HOSTILE_TEXT[4]))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(awkward_text, min_size=3, max_size=3, unique=True))
def test_any_text_is_a_name_a_category_or_a_class(texts):
    a, b, c = texts
    inputs = [
        categorical(a, a, b, c),
        Feature(b, missing=(a.strip(), c.strip())),
        Feature(c, Kind.DATE),
    ]
    leaves = np.eye(3)
    root = Split(a, [a, b], Split(b, 1, *leaves[:2], True), Split(a, [c], leaves[2], leaves[0]))
    model = model_of(inputs, root, label=c, classes=texts)
    assert_nothing_is_lost(model)
    assert_nothing_is_lost(random_model("softmax", classes=tuple(texts), inputs=inputs, depth=1))
    assert passes(model, text_of(model))


def test_a_deep_tree_reads_back():
    assert_nothing_is_lost(deep_model())


def test_a_chain_is_written_as_sorted_siblings():
    inputs = [categorical("cylinders", 3, 4, 6, 8), Feature("weight")]
    light = Split("weight", 2219, 28.254, 20.0)
    model = model_of(
        inputs, Split("cylinders", [6], 25.631, Split("cylinders", [8], 9.87654, light))
    )
    tree = model.trees[0]
    named = CategorySets.of([[1] if node == 2 else [] for node in range(tree.n_nodes)])

    assert branches(text_of(model.with_trees([replace(tree, right_categories=named)]))) == [
        "cylinders = 4 *",
        "|   $weight = -inf .. 2219  : 28.25 (1)",
        "|   $weight = 2219 .. inf * : 20.0 (1)",
        "cylinders = 6  : 25.63 (1)",
        "cylinders = 8  : 9.877 (1)",
    ]


def test_branches_say_where_missing_and_other_values_go():
    inputs = [categorical("city", "New York", "Oslo, NO", "other"), Feature("day", Kind.DATE)]
    dated = Split("day", np.inf, Split("day", 365, 1.0, 2.0), 3.0)
    model = model_of(inputs, Split("city", ["New York", "Oslo, NO"], dated, 4.0, True))

    assert branches(text_of(model)) == [
        "city = New York, 'Oslo, NO' *",
        "|   $day = -inf .. inf *",
        "|   |   $day = -inf .. 1971-01-01  : 1.0 (1)",
        "|   |   $day = 1971-01-01 .. inf * : 2.0 (1)",
        "|   $day is missing  : 3.0 (1)",
        "city = other or other  : 4.0 (1)",
    ]


def test_exact_text_shows_class_counts():
    model = model_of([Feature("x")], Split("x", 1, [0.25, 0.75], [1.0, 0.0]), classes=("no", "yes"))
    model = model.with_trees([replace(model.trees[0], weight=[20.0, 12.0, 8.0])])

    assert branches(text_of(model, exact=True)) == [
        "$x = -inf .. 1 * : yes (12) [no 3, yes 9]",
        "$x = 1 .. inf or missing  : no (8) [no 8]",
    ]


@pytest.mark.parametrize(
    ("means", "written"),
    [
        ((1.23456e-7, 5.4321e-6), ["1.235e-07", "5.432e-06"]),
        ((100.00123456, 100.00234567), ["100.001235", "100.002346"]),
        ((123456.789, 7654321.123), ["123456.79", "7654321.12"]),
    ],
)
def test_rounded_means_keep_the_digits_that_matter(means, written):
    assert (
        re.findall(r" : (\S+)", text_of(model_of([Feature("x")], Split("x", 1, *means)))) == written
    )


def test_scores_are_never_rounded():
    model = model_of([Feature("x")], Split("x", 1, 1 / 3, 0.0), 0.1, combine=Combine.SUM)
    assert repr(1 / 3) in text_of(model)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("33.33 ", "33.34 "),
        ("33.33 ", "33.331 "),
        ("0.001111", "0.001112"),
        (" 1.5", " 1.5000000000000002"),
        ("2.5  :", "2.5 or missing :"),
        ("$x", "$z"),
        ("-inf", "oops"),
    ],
)
def test_verify_catches_a_change(old, new):
    root = Split("x", 1.5, 100 / 3, Split("x", 2.5, 0.01 / 9, 70.005001))
    model = model_of([Feature("x")], root)
    text = text_of(model)

    assert passes(model, text)
    assert passes(model, text_of(model, exact=True))
    assert not passes(model, text.replace(old, new))


def test_a_saved_text_loads_with_its_columns_in_training_order(tmp_path):
    inputs = [Feature("unused"), Feature("b"), Feature("a")]
    path = tmp_path / "tree.txt"
    path.write_text(text_of(model_of(inputs, Split("a", 0, Split("b", 0, 1.0, 2.0), 3.0))))

    assert treegen.load(path).features == ("unused", "b", "a")


def test_rounding_passes_verify_where_it_tips_the_last_bit_of_a_huge_sum():
    model = model_of([], 4e14, 1000.0313)
    assert passes(model, text_of(model))


def test_tiny_weights_read_back():
    model = random_model("class tree", depth=2)
    tree = model.trees[0]
    assert_nothing_is_lost(model.with_trees([replace(tree, weight=tree.weight * 1e-120)]))


@pytest.mark.parametrize("options", [{"target": "text"}, {"reasons": True}])
def test_what_cannot_show_a_formula_says_so(options):
    with pytest.raises(treegen.OptionError, match="formula"):
        treegen.compile(random_model("stacked"), **options)


def test_text_without_class_mixes_gives_classes_but_no_probabilities(tmp_path):
    table = {"x": list(range(40)), "y": [*"aaab" * 5, *"bbba" * 5]}
    model = treegen.train(table, max_depth=1, prune=False, numeric=["x"])
    treegen.save(parse(text_of(model)), tmp_path / "m.json")
    plain = treegen.load(tmp_path / "m.json")
    assert list(treegen.predict(plain, table)) == list(treegen.predict(model, table))
    for asked in ({"proba": True}, {"shap": True}, {"positive": "a", "cutoff": 0.1}):
        with pytest.raises(treegen.OptionError, match="--exact"):
            treegen.predict(plain, table, **asked)
    with pytest.raises(treegen.OptionError, match="only each leaf's class"):
        treegen.compile(plain, "text", exact=True)
    summary = treegen.show(plain, table)
    assert summary.evaluation.log_loss is summary.rules[0]["rate"] is None
    assert summary.evaluation.accuracy > 0.7 and "Accuracy" in summary.to_html()
    assert treegen.verify(plain, "text")
    assert treegen.predict(parse(text_of(model, exact=True)), table, proba=True).min() > 0

import re
import unicodedata
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

import treegen
from tests.support.models import (
    EVERY_KIND_OF_INPUT,
    HOSTILE_INPUTS,
    HOSTILE_TEXT,
    SHAPES,
    Split,
    categorical,
    deep_model,
    model_of,
    random_model,
)
from treegen import emit
from treegen.errors import OptionError
from treegen.ir import Feature
from treegen.options import CompileOptions

SVG = "{http://www.w3.org/2000/svg}"

LONG_INPUTS = (
    Feature("WHOLESALE_MARGIN_WITHOUT_WARRANTY_AND_MAINTENANCE"),
    Feature("顧客の年間購入金額と平均注文単価の比率"),
    Feature("Среднемесячная заработная плата"),
    categorical(
        "x" * 5000, *(f"a rather long name for region {n} of the country" for n in range(9))
    ),
)


def draw(model, **options):
    return emit.generate(model, CompileOptions(target="svg", **options))


def texts(svg, tag="text"):
    return [element.text for element in ElementTree.fromstring(svg).iter(SVG + tag)]


def ems(char):
    """Roughly as in DejaVu Sans, the widest of the usual fallbacks."""
    if unicodedata.east_asian_width(char) in "WF" or char in "MWmw%…":
        return 1.0
    if char in "≤≥<>=+":
        return 0.84
    return 0.33 if char in " ijltfrI.,'-" else 0.7 if char.isupper() else 0.63


def assert_labels_are_apart(svg):
    root = ElementTree.fromstring(svg)
    boxes = []
    for text in root.iter(SVG + "text"):
        x, y, size = (float(text.get(name)) for name in ("x", "y", "font-size"))
        width = size * sum(map(ems, text.text))
        left = x - width * {None: 0, "middle": 0.5, "end": 1}[text.get("text-anchor")]
        boxes.append((left, left + width, y - 0.85 * size, y + 0.25 * size, text.text))
    for left, right, top, bottom, text in boxes:
        assert 0 <= left <= right <= float(root.get("width")), text
        assert 0 <= top < bottom <= float(root.get("height")), text
    for a, b in combinations(boxes, 2):
        assert a[1] <= b[0] or b[1] <= a[0] or a[3] <= b[2] or b[3] <= a[2], (a, b)


def balanced(inputs, leaves, level=0):
    if len(leaves) == 1:
        return leaves[0]
    half, feature = len(leaves) // 2, inputs[level % len(inputs)]
    test = feature.categories[:4] if feature.is_categorical else half + 0.123456789
    sides = (balanced(inputs, side, level + 1) for side in (leaves[:half], leaves[half:]))
    return Split(feature.name, test, *sides)


@pytest.mark.parametrize("shape", SHAPES)
def test_no_labels_overlap(shape):
    for seed, inputs in enumerate([EVERY_KIND_OF_INPUT, HOSTILE_INPUTS, LONG_INPUTS]):
        assert_labels_are_apart(draw(random_model(shape, seed, inputs, depth=3 + 2 * seed)))


def test_sixty_leaves_of_fifty_classes_with_long_names_are_all_drawn():
    classes = [f"the customer segment numbered {n} in this year's plan" for n in range(50)]
    leaves = [np.eye(50)[n % 50] for n in range(60)]
    svg = draw(model_of(LONG_INPUTS, balanced(LONG_INPUTS, leaves), classes=classes))

    assert_labels_are_apart(svg)
    assert texts(svg).count("100%") == 60
    assert len({text for text in texts(svg) if text.endswith("plan")}) == 50
    assert any(LONG_INPUTS[0].name in title for title in texts(svg, "title"))


def many_siblings():
    feature, node = categorical("code", *range(500)), -1.0
    for code in range(499):
        node = Split("code", [code], float(code), node)
    return model_of([feature], node)


def bushy():
    return model_of(LONG_INPUTS, balanced(LONG_INPUTS, [float(n) for n in range(1000)]))


@pytest.mark.parametrize("make", [deep_model, many_siblings, bushy])
def test_a_large_tree_folds_to_fit_a_slide_and_accounts_for_every_row(make):
    model = make()
    svg = draw(model)
    root = ElementTree.fromstring(svg)
    figures = [text for text in root.iter(SVG + "text") if text.get("text-anchor") == "end"]
    column = next(text.get("x") for text in figures if text.text == "rows")
    rows = [text.text.replace(",", "") for text in figures if text.get("x") == column][1:]

    assert_labels_are_apart(svg)
    assert float(root.get("width")) <= 1200
    assert float(root.get("height")) <= 950
    assert any(re.fullmatch(r"[\d,]+ leaves", text) for text in texts(svg))
    assert sum(map(int, rows)) == model.n_leaves


def test_branches_show_their_condition_and_are_as_wide_as_their_rows():
    model = model_of(
        [Feature("age")], Split("age", 30, [0.25, 0.75], [1, 0]), classes=("no", "yes")
    )
    svg = draw(model.with_trees([replace(model.trees[0], weight=[40.0, 30.0, 10.0])]))
    widths = [float(width) for width in re.findall(r'<path .*stroke-width="([\d.]+)"', svg)]

    assert {"age ≤ 30", "age > 30", "yes", "75%", "no", "100%", "30", "10"} <= set(texts(svg))
    assert [width / widths[0] for width in widths] == [1, 0.75, 0.25]


def test_a_threshold_that_is_rounded_up_becomes_strict():
    svg = draw(model_of([Feature("x")], Split("x", 127.99999618530272, 0.0, 1.0)))

    assert {"x < 128", "x ≥ 128"} <= set(texts(svg))
    assert "x ≤ 127.99999618530272" in texts(svg, "title")


@pytest.mark.parametrize("leaves", [(0.0, 0.0), (1e308, -1e308), (5e-324, 0.0), (1e-9, 3e-9)])
def test_extreme_values_are_drawn(leaves):
    assert_labels_are_apart(draw(model_of([Feature("x")], Split("x", -1e300, *leaves))))


def test_users_text_stays_text():
    attack = '--><script href="x">]]>\0\ufffe\ud800--->'
    inputs = [categorical(attack, attack, "b"), *HOSTILE_INPUTS]
    classes = (attack, "", *HOSTILE_TEXT[-4:])
    root = Split(attack, [attack], np.eye(6)[0], balanced(HOSTILE_INPUTS, list(np.eye(6))))
    svg = draw(model_of(inputs, root, label=attack, classes=classes), tree=1)
    elements = list(ElementTree.fromstring(svg.encode()).iter())

    tags = {element.tag.removeprefix(SVG) for element in elements}
    assert tags == {"svg", "metadata", "title", "g", "rect", "path", "circle", "text"}
    assert not any({"id", "class", "href"} & set(element.attrib) for element in elements)
    assert "<script" not in svg
    assert "100% ?? <b>&" in texts(svg)


def test_one_tree_of_a_forest_is_drawn_and_named():
    model = random_model("softmax")

    assert re.search("Tree 1 of 6 .* class 3<", draw(model))
    assert re.search("Tree 5 of 6 .* class 7<", draw(model, tree=5))
    with pytest.raises(OptionError, match="no --tree 7: the model has 6 trees"):
        draw(model, tree=7)


def test_names_are_whole_where_there_is_room():
    name, label = "months_since_the_last_missed_payment_on_any_card", "defaults_within_two_years"
    region = "Yorkshire and the Humber"
    inputs = [Feature(name), categorical("region", region, "Wales")]
    classes = ("repays the whole loan on time", "defaults on at least one payment")
    root = Split(name, 6, Split("region", inputs[1].categories[:1], [0, 1], [1, 0]), [1, 0])
    svg = draw(model_of(inputs, root, label=label, classes=classes))

    assert_labels_are_apart(svg)
    assert not any("…" in text for text in texts(svg))
    assert {f"{name} ≤ 6", label, *classes} <= set(texts(svg))


@pytest.mark.parametrize("categories", [tuple("ABCDEFGHIJK"), ("a" * 200, "b")])
def test_a_count_never_stands_in_for_something_shorter(categories):
    feature = categorical("grade", *categories, "z")
    svg = draw(model_of([feature], Split("grade", categories, 0.0, 1.0)))

    assert "more" not in "".join(texts(svg))
    assert any(text.endswith(f", {categories[-1]}") for text in texts(svg))


def test_every_leaf_shows_the_rate_of_the_positive_class():
    root = Split("age", 30, [0.25, 0.75], Split("age", 60, [0.977, 0.023], [1, 0]))
    model = model_of([Feature("age")], root, classes=("no", "yes"))
    svg = treegen.compile(model, target="svg", positive="yes")

    assert_labels_are_apart(svg)
    assert [text for text in texts(svg) if "%" in text] == ["75%", "2.3%", "0%"]
    assert "rate of yes" in texts(svg)


@pytest.mark.parametrize("details", [{}, {"is_wide": True}])
@pytest.mark.parametrize("shape", ["calibrated", "stacked"])
def test_the_picture_says_that_it_leaves_out_a_formula(shape, details):
    svg = draw(random_model(shape, **details), tree=2)

    scores = "the scores" if details else "score 2 of 2"
    assert f"leaves add to {scores} · a formula, not drawn, gives the prediction" in svg


def test_a_model_shows_itself_in_a_notebook(tmp_path):
    path = tmp_path / "tree.txt"
    path.write_text("colour = red : stop\ncolour = green : go\n")

    assert "colour = red" in texts(treegen.load(path)._repr_svg_())

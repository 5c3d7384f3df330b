"""Read CatBoost's .json models and fitted objects."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from treegen.errors import ModelError, import_extra
from treegen.importers.document import Field, parse_json
from treegen.importers.ensemble import Ensemble, Predict, check_count, unsupported
from treegen.importers.inputs import whole_numbers_or_text
from treegen.importers.nodes import Nodes
from treegen.importers.stages import FLOAT32, Column, Lookup
from treegen.ir import LEAF, Cutoff, Floats, Label, Link
from treegen.ir.cells import is_finite_number
from treegen.limits import MAX_CLASSES, MAX_COLUMNS, MAX_TREES

_LOSSES = {
    Link.IDENTITY: (
        "RMSE MAE Quantile MAPE Huber Expectile Lq LogCosh LogLinQuantile YetiRank "
        "YetiRankPairwise PairLogit PairLogitPairwise QueryRMSE QuerySoftMax LambdaMart"
    ),
    Link.EXP: "Poisson Tweedie",
    Link.SIGMOID: "Logloss CrossEntropy MultiClassOneVsAll",
    Link.SOFTMAX: "MultiClass",
}
_LINKS = {name: link for link, names in _LOSSES.items() for name in names.split()}
_MAX_SYMMETRIC_DEPTH = 16


@dataclass(frozen=True)
class _Test:
    column: int
    threshold: float = 0.0
    missing_left: bool = False
    code: int | None = None
    """The category that a one-hot test picks out. It goes left, where CatBoost sends it right."""


def read_fitted(fitted: Any) -> Ensemble:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        fitted.save_model(str(path), format="json")
        return read_json(path.read_bytes())


def read_json(content: bytes) -> Ensemble:
    document = parse_json(content)
    info = document["model_info"]
    loss = info["params"]["loss_function"]["type"].text()
    if loss not in _LINKS:
        raise unsupported(f"CatBoost's loss {loss!r}")
    if len(document["scale_and_bias"]) != 2:
        raise document["scale_and_bias"].wrong("is not a scale and a list of biases")
    scale, bias = document["scale_and_bias"]
    classes = _classes(info, loss)
    n_scores = len(classes) if loss.startswith("MultiClass") else 1
    features = _Features(document["features_info"])
    is_symmetric = "oblivious_trees" in document
    listed = document["oblivious_trees" if is_symmetric else "trees"]
    check_count(len(listed), "trees", MAX_TREES)
    read_tree = _symmetric_tree if is_symmetric else _nested_tree
    nodes = Nodes.joined([read_tree(each, features, n_scores) for each in listed])
    return Ensemble(
        library="CatBoost",
        estimator=loss,
        n_inputs=len(features.names),
        names=features.names if all(features.names) and not features.are_numbered else (),
        columns=features.columns(),
        nodes=nodes.scaled(scale.number()),
        predict=_file_predict(content, _LINKS[loss], classes),
        start=bias.numbers(n_scores).tolist() if len(bias) else [0.0] * n_scores,
        classes=classes,
        link=_LINKS[loss],
        cutoff=_cutoff(info),
    )


def _classes(info: Field, loss: str) -> Sequence[Label]:
    if _LINKS[loss] not in (Link.SIGMOID, Link.SOFTMAX):
        return ()
    parameters = info.get("class_params", {})
    names = parameters.get("class_names", [])
    check_count(len(names), "classes", MAX_CLASSES)
    labels = [each.value if isinstance(each.value, int | float) else each.text() for each in names]
    if parameters.get("class_label_type", "").text() == "Float":
        labels = [each.number() for each in names]
    if not loss.startswith("MultiClass"):
        if len(labels) not in (0, 2):
            raise names.wrong("does not name two classes")
        return labels or (0, 1)
    positions = parameters["class_to_label"].integers(most=MAX_CLASSES).tolist()
    n_declared = max(len(labels), parameters.get("classes_count", 0).integer(), len(positions), 2)
    if len(positions) != n_declared or sorted(positions) != list(range(n_declared)):
        raise unsupported("a CatBoost model with classes that its training rows lacked")
    if positions != sorted(positions):
        raise parameters["class_to_label"].wrong("is out of order")
    return labels or positions


def _cutoff(info: Field) -> Cutoff:
    probability = info.get("binclass_probability_threshold", 0.5).number()
    if not 0 < probability < 1:
        raise unsupported(f"CatBoost's probability threshold of {probability}")
    return Cutoff(-math.log(1 / probability - 1) + 0.0, inclusive=False)


class _Features:
    """CatBoost numbers its numeric and its categorical columns apart."""

    def __init__(self, info: Field) -> None:
        for kind in ("text", "embedding"):
            if f"{kind}_features" in info:
                raise unsupported(f"CatBoost's {kind} features")
        self.numeric = list(info.get("float_features", []))
        self.categorical = list(info.get("categorical_features", []))
        every = self.numeric + self.categorical
        check_count(len(every), "columns", MAX_COLUMNS)
        name_at = {_position(each): each.get("feature_id", "").text() for each in every}
        if sorted(name_at) != list(range(len(every))):
            raise info.wrong("does not list each column once")
        self.names = [name_at[index] for index in range(len(every))]
        self.are_numbered = self.names == [str(index) for index in range(len(every))]
        hashes = info.get("cat_features_hash", [])
        self.text_of = {_hash(each["hash"]): each["value"].text() for each in hashes}
        # One table of names serves all columns. Where it has "007", the cell "007" is not 7.
        numerals = [text for text in self.text_of.values() if is_finite_number(text)]
        self.are_numbers_plain = str not in map(type, whole_numbers_or_text(numerals))
        self.codes: dict[int, dict[str, int]] = {_position(each): {} for each in self.categorical}
        self.numeric_details = [
            (_position(each), each.get("nan_value_treatment", "").text() != "AsTrue")
            for each in self.numeric
        ]

    def test(self, split: Field) -> _Test:
        kind = split["split_type"].text()
        if kind == "FloatFeature":
            index = split["float_feature_index"].integer(most=len(self.numeric) - 1)
            column, missing_left = self.numeric_details[index]
            return _Test(column, float(np.float32(split["border"].number())), missing_left)
        if kind != "OneHotFeature":
            raise unsupported(
                f"CatBoost's {kind!r} splits, which test statistics of the target,",
                "Train with one_hot_max_size at least as large as any column's categories.",
            )
        index = split["cat_feature_index"].integer(most=len(self.categorical) - 1)
        column, text = _position(self.categorical[index]), self.text_of.get(_hash(split["value"]))
        if text is None:
            raise ModelError(
                "CatBoost keeps only hashes of this model's categories. Save it with their names, "
                "by save_model('model.json', format='json', pool=training_pool), and load that."
            )
        return _Test(column, code=self.codes[column].setdefault(text, len(self.codes[column])))

    def columns(self) -> list[Column]:
        return [
            Column(index, (self._lookup(index),), has_sets=True)
            if index in self.codes
            else Column(index, (FLOAT32,))
            for index in range(len(self.names))
        ]

    def _lookup(self, column: int) -> Lookup:
        """Only the categories that splits test are known to be this column's."""
        tested = list(self.codes[column])
        symbols = whole_numbers_or_text(tested) if self.are_numbers_plain else tested
        return Lookup.positions(symbols, unseen=-1)


def _position(feature: Field) -> int:
    return feature["flat_feature_index"].integer()


def _hash(field: Field) -> int:
    """Splits write it signed, and the table of names unsigned."""
    return field.integer(-(2**31), 2**32 - 1) % 2**32


def _symmetric_tree(fields: Field, features: _Features, n_scores: int) -> Nodes:
    splits = fields.get("splits", [])
    if len(splits) > _MAX_SYMMETRIC_DEPTH:
        raise splits.wrong("is deeper than CatBoost allows")
    # Split d sets bit d of the leaf's number, so the last split is the root of a heap.
    tests = [features.test(split) for split in splits][::-1]
    n_leaves = 2 ** len(tests)
    values = fields["leaf_values"].numbers(n_leaves * n_scores).reshape(n_leaves, n_scores)
    weights = fields["leaf_weights"].numbers(n_leaves)
    level = np.repeat(np.arange(len(tests)), 2 ** np.arange(len(tests)))
    nodes = np.arange(n_leaves - 1)
    return _tree(tests, level, np.column_stack([2 * nodes + 1, 2 * nodes + 2]), values, weights)


def _nested_tree(root: Field, features: _Features, n_scores: int) -> Nodes:
    splits, leaves = ([root], []) if "split" in root else ([], [root])
    children = []
    for node in splits:
        for child in (node["left"], node["right"]):
            children.append(len(splits) if "split" in child else ~len(leaves))
            (splits if "split" in child else leaves).append(child)
    values = [
        leaf["value"].numbers(n_scores) if n_scores > 1 else [leaf["value"].number()]
        for leaf in leaves
    ]
    pairs = np.array(children, np.intp).reshape(-1, 2)
    return _tree(
        [features.test(node["split"]) for node in splits],
        np.arange(len(splits)),
        np.where(pairs < 0, len(splits) + ~pairs, pairs),
        np.array(values),
        np.array([leaf["weight"].number() for leaf in leaves]),
    )


def _tree(
    tests: Sequence[_Test], test_of: Any, children: Any, values: Floats, weights: Floats
) -> Nodes:
    """The splits come first, each with a test and its children for false and true, then leaves."""
    n_splits, n_leaves = len(test_of), len(values)

    def per_node(of_tests: Sequence[Any]) -> Any:
        return np.concatenate([np.array(of_tests, np.float64)[test_of], np.zeros(n_leaves)])

    children = np.vstack([children, np.full((n_leaves, 2), LEAF)])
    has_set = per_node([test.code is not None for test in tests]) > 0
    codes = per_node([test.code or 0 for test in tests])
    return Nodes(
        feature=per_node([test.column for test in tests]),
        threshold=per_node([test.threshold for test in tests]),
        left=np.where(has_set, children[:, 1], children[:, 0]),
        right=np.where(has_set, children[:, 0], children[:, 1]),
        missing_left=per_node([test.missing_left for test in tests]),
        weight=np.concatenate([np.zeros(n_splits), weights]),
        value=np.vstack([np.zeros((n_splits, values.shape[1])), values]),
        sets={node: [int(codes[node])] for node in np.flatnonzero(has_set).tolist()},
        sizes=[n_splits + n_leaves],
    )


def _file_predict(content: bytes, link: Link, classes: Sequence[Label]) -> Predict:
    @cache
    def model() -> Any:
        catboost = import_extra("catboost", "test", "Comparing with CatBoost")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            path.write_bytes(content[content.index(b"{") :])
            return catboost.CatBoost().load_model(str(path), format="json")

    def predict(table: Any) -> tuple[Any, Any]:
        if not classes:
            return model().predict(table, "Exponent" if link is Link.EXP else "RawFormulaVal"), None
        position = {str(label): at for at, label in enumerate(classes)}
        labels = model().predict(table, "Class").ravel().tolist()
        return model().predict(table, "Probability"), [position[str(label)] for label in labels]

    return predict

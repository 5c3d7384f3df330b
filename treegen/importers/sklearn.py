"""Read scikit-learn's trees, forests and boosted models."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from treegen.importers.ensemble import Ensemble, Predict, unsupported
from treegen.importers.nodes import Nodes, set_bits
from treegen.importers.stages import FLOAT32, Column, Lookup
from treegen.ir import LEAF, Combine, Cutoff, Label, Link

_NUMERIC, _BITSET, _HASHED = range(3)

_CONSTANT_STARTS = ("DummyRegressor", "DummyClassifier", "str")

_HISTOGRAM_LINKS = {
    "HalfSquaredError": Link.IDENTITY,
    "AbsoluteError": Link.IDENTITY,
    "PinballLoss": Link.IDENTITY,
    "HuberLoss": Link.IDENTITY,
    "HalfPoissonLoss": Link.EXP,
    "HalfGammaLoss": Link.EXP,
    "HalfTweedieLoss": Link.EXP,
    "HalfBinomialLoss": Link.SIGMOID,
    "HalfMultinomialLoss": Link.SOFTMAX,
}


def estimator_predict(estimator: Any, has_classes: bool) -> Predict:
    """Ask anything that has scikit-learn's interface."""

    def predict(table: Any) -> tuple[Any, Any]:
        if not has_classes:
            return estimator.predict(table), None
        probabilities, labels = estimator.predict_proba(table), estimator.predict(table)
        if np.size(labels) != len(probabilities):  # XGBoost's softmax of two classes gives flags
            return probabilities, probabilities.argmax(axis=1)
        position = {str(label): at for at, label in enumerate(np.asarray(estimator.classes_))}
        return probabilities, [position[str(label)] for label in np.ravel(labels)]

    return predict


def class_labels(estimator: Any) -> list[Label]:
    labels = [plain(label) for label in estimator.classes_]
    if not all(isinstance(label, str | int | float) for label in labels):
        raise unsupported(f"class labels of type {type(labels[0]).__name__}")
    return labels


def plain(value: Any) -> Any:
    is_simple = isinstance(value, np.generic) and value.dtype.kind in "biufU"
    return value.item() if is_simple else value


def _forest(fitted: Any) -> Ensemble:
    if fitted.n_outputs_ > 1:
        raise unsupported("a model of several outputs", "Fit one model for each.")
    columns = [Column(index, (FLOAT32,)) for index in range(fitted.n_features_in_)]
    n_categories = {}
    for index, lookup in _native_categories(fitted, "categorical").items():
        columns[index] = Column(index, (lookup,), has_sets=True)
        n_categories[index] = len(lookup.categories)
    members = getattr(fitted, "estimators_", [fitted])
    nodes = Nodes.joined([_tree(member.tree_, n_categories) for member in members])
    return _ensemble(
        fitted,
        columns,
        nodes,
        start=[0.0] * nodes.value.shape[1],
        combine=Combine.MEAN,
        has_split_values=True,
    )


def _tree(arrays: Any, n_categories: dict[int, int], output: int = 0) -> Nodes:
    nodes = arrays.__getstate__()["nodes"]
    kinds = getattr(arrays, "split_kind", np.zeros(len(nodes), np.int8))
    sets = {}
    for node in np.flatnonzero((kinds != _NUMERIC) & (nodes["left_child"] != LEAF)).tolist():
        if kinds[node] not in (_BITSET, _HASHED) or nodes["feature"][node] not in n_categories:
            raise unsupported(f"scikit-learn's split kind {kinds[node]}")
        words = nodes["left_cat_bitset"][node]
        count = n_categories[nodes["feature"][node]]
        sets[node] = set_bits(words) if kinds[node] == _BITSET else _hashed_set(words[0], count)
    return Nodes(
        feature=nodes["feature"],
        threshold=nodes["threshold"],
        left=nodes["left_child"],
        right=nodes["right_child"],
        missing_left=nodes["missing_go_to_left"],
        weight=nodes["weighted_n_node_samples"],
        value=arrays.value[:, 0],
        sets=sets,
        sizes=[len(nodes)],
        outputs=[output],
    )


def _hashed_set(seed: Any, n_categories: int) -> list[int]:
    """The codes that a random categorical split of ExtraTrees sends left."""
    mixed = np.arange(n_categories, dtype=np.uint32) ^ np.uint32(seed)
    mixed = (mixed ^ mixed >> 16) * np.uint32(0x7FEB352D)
    mixed = (mixed ^ mixed >> 15) * np.uint32(0x846CA68B)
    codes: list[int] = np.flatnonzero((mixed ^ mixed >> 16) & 1).tolist()
    return codes


def _native_categories(fitted: Any, encoder_name: str) -> dict[int, Lookup]:
    if getattr(fitted, "_preprocessor", None) is None or fitted.is_categorical_ is None:
        return {}
    encoder = fitted._preprocessor.named_transformers_[encoder_name]
    columns = np.flatnonzero(fitted.is_categorical_).tolist()
    return {
        column: encoder_lookup(categories, range(len(categories)), math.nan, math.nan)
        for column, categories in zip(columns, encoder.categories_, strict=True)
    }


def encoder_lookup(
    categories: Sequence[Any], codes: Sequence[float], unseen: float, missing: float
) -> Lookup:
    """`codes` has an entry per category. `missing` is the code of NaN."""
    known = [(plain(c), code) for c, code in zip(categories, codes, strict=True) if c == c]
    of_none = [code for category, code in known if category is None]
    if of_none and len(known) < len(categories) and of_none[0] != missing:
        raise unsupported(
            "an encoder that has both None and NaN as categories",
            "Spell a missing value one way, and fit again.",
        )
    known = [(category, code) for category, code in known if category is not None]
    return Lookup(
        categories=[category for category, _ in known],
        codes=[code for _, code in known],
        unseen=unseen,
        missing=of_none[0] if of_none else missing,
        is_missing_none=bool(of_none),
    )


def _gradient_boosting(fitted: Any) -> Ensemble:
    # Checked on init_, which is about to be run, and which a file could fill with unchecked trees.
    if (init := type(fitted.init_).__name__) not in _CONSTANT_STARTS or fitted.init not in (
        None,
        "zero",
    ):
        raise unsupported(f"gradient boosting that starts from a {init}")
    if getattr(fitted, "is_categorical_", None) is not None:
        raise unsupported("GradientBoosting with categorical features")
    link, slope = Link.IDENTITY, 2.0 if fitted.loss == "exponential" else 1.0
    if hasattr(fitted, "classes_"):
        link = Link.SIGMOID if len(fitted.classes_) == 2 else Link.SOFTMAX
    start = fitted._raw_predict_init(np.zeros((1, fitted.n_features_in_), np.float32))[0]
    trees = [
        _tree(member.tree_, {}, output)
        for members in fitted.estimators_
        for output, member in enumerate(members)
    ]
    return _ensemble(
        fitted,
        [Column(index, (FLOAT32,)) for index in range(fitted.n_features_in_)],
        Nodes.joined(trees).scaled(fitted.learning_rate * slope),
        start=(start * slope).tolist(),
        link=link,
        cutoff=Cutoff(0.0, inclusive=True),
    )


def _histogram_boosting(fitted: Any) -> Ensemble:
    loss = type(fitted._loss).__name__
    if loss not in _HISTOGRAM_LINKS:
        raise unsupported(f"scikit-learn's loss {loss}")
    # Its trees count the categorical columns first.
    lookups = _native_categories(fitted, "encoder")
    columns = [Column(index, (lookup,), has_sets=True) for index, lookup in lookups.items()]
    columns += [Column(index) for index in range(fitted.n_features_in_) if index not in lookups]
    trees = [
        _histogram_tree(predictor, output)
        for predictors in fitted._predictors
        for output, predictor in enumerate(predictors)
    ]
    return _ensemble(
        fitted,
        columns,
        Nodes.joined(trees),
        start=np.ravel(fitted._baseline_prediction).tolist(),
        link=_HISTOGRAM_LINKS[loss],
        cutoff=Cutoff(0.0, inclusive=False),
    )


def _histogram_tree(predictor: Any, output: int) -> Nodes:
    nodes = predictor.nodes
    is_split = nodes["is_leaf"] == 0
    return Nodes(
        feature=nodes["feature_idx"],
        threshold=nodes["num_threshold"],
        left=np.where(is_split, nodes["left"].astype(np.int64), LEAF),
        right=np.where(is_split, nodes["right"].astype(np.int64), LEAF),
        missing_left=nodes["missing_go_to_left"],
        weight=nodes["count"],
        value=nodes["value"][:, None],
        sets={
            node: set_bits(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
            for node in np.flatnonzero(is_split & (nodes["is_categorical"] > 0)).tolist()
        },
        sizes=[len(nodes)],
        outputs=[output],
    )


def _ensemble(fitted: Any, columns: list[Column], nodes: Nodes, **details: Any) -> Ensemble:
    names = [str(name) for name in getattr(fitted, "feature_names_in_", ())]
    return Ensemble(
        library="scikit-learn",
        estimator=type(fitted).__name__,
        n_inputs=fitted.n_features_in_,
        names=names,
        columns=columns,
        nodes=nodes,
        predict=estimator_predict(fitted, hasattr(fitted, "classes_")),
        needs_frame=any(column.has_sets for column in columns),
        **details,
    )


READERS: dict[str, Callable[[Any], Ensemble]] = {
    family + task: reader
    for family, reader in {
        "DecisionTree": _forest,
        "ExtraTree": _forest,
        "RandomForest": _forest,
        "ExtraTrees": _forest,
        "GradientBoosting": _gradient_boosting,
        "HistGradientBoosting": _histogram_boosting,
    }.items()
    for task in ("Classifier", "Regressor")
}

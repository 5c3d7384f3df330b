"""Read XGBoost's .json and .ubj models, boosters and scikit-learn wrappers."""

import logging
import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from treegen.errors import ModelError, import_extra
from treegen.importers.document import Field, parse_json
from treegen.importers.doubles import just_below
from treegen.importers.ensemble import FLOAT32_ROUNDOFF, Ensemble, Predict, check_count, unsupported
from treegen.importers.nodes import Nodes
from treegen.importers.stages import FLOAT32, Column, Fill, Lookup
from treegen.importers.ubjson import parse_ubjson
from treegen.ir import LEAF, Floats, Link, Match
from treegen.limits import MAX_CLASSES, MAX_COLUMNS, MAX_TREES

logger = logging.getLogger("treegen")

_OBJECTIVES = {
    Link.IDENTITY: (
        "reg:squarederror reg:linear reg:squaredlogerror reg:absoluteerror reg:pseudohubererror "
        "reg:quantileerror reg:expectileerror rank:pairwise rank:ndcg rank:map binary:logitraw"
    ),
    Link.SIGMOID: "binary:logistic reg:logistic",
    Link.EXP: "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    Link.STEP: "binary:hinge",
    Link.SOFTMAX: "multi:softprob multi:softmax",
}
_LINKS = {name: link for link, names in _OBJECTIVES.items() for name in names.split()}
# By XGBoost's own numbering of value types.
_CATEGORY_DTYPES = dict(
    enumerate(["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"], 9)
)


def read_json(content: bytes) -> Ensemble:
    return _read_file(parse_json(content), content[content.index(b"{") :])


def read_ubjson(content: bytes) -> Ensemble:
    return _read_file(parse_ubjson(content), content)


def read_fitted(fitted: Any) -> Ensemble:
    is_wrapper = hasattr(fitted, "get_booster")
    content = bytes((fitted.get_booster() if is_wrapper else fitted).save_raw("ubj"))
    if not is_wrapper:
        return _read(parse_ubjson(content), content, role=None)
    role = "classifier" if hasattr(fitted, "predict_proba") else "regressor"
    missing = math.nan if fitted.missing is None else float(np.float32(fitted.missing))
    return _read(parse_ubjson(content), content, role, missing)


def _read_file(document: Field, content: bytes) -> Ensemble:
    attributes = document["learner"].get("attributes", {})
    if "scikit_learn" not in attributes:
        return _read(document, content, role=None)
    saved = parse_json(attributes["scikit_learn"].text(), attributes["scikit_learn"].path)
    return _read(document, content, saved.get("_estimator_type", "").text())


def _read(document: Field, content: bytes, role: str | None, missing: float = math.nan) -> Ensemble:
    """`role` is that of the scikit-learn wrapper, or None for a plain booster."""
    learner = document["learner"]
    parameters, objective = learner["learner_model_param"], learner["objective"]["name"].text()
    if objective not in _LINKS:
        raise unsupported(f"XGBoost's objective {objective!r}")
    if parameters.get("num_target", 1).integer() > 1:
        raise unsupported("an XGBoost model of several targets or quantiles", "Fit one for each.")
    link = _LINKS[objective]
    n_inputs = check_count(parameters["num_feature"].integer(), "columns", MAX_COLUMNS)
    n_scores = check_count(max(parameters["num_class"].integer(), 1), "classes", MAX_CLASSES)
    if (link is Link.SOFTMAX) != (n_scores > 1):
        raise unsupported(f"XGBoost's objective {objective!r} with num_class={n_scores}")
    model, weights = _tree_model(learner["gradient_booster"])
    n_rounds, n_trees = _rounds(learner, model, n_scores, stops_early=role is not None)
    types = [each.text() for each in learner.get("feature_types", [])]
    nodes = _nodes(model, weights, n_trees, n_scores)
    categorical = {index for index, kind in enumerate(types) if kind == "c"}
    version = tuple(document["version"].integers(3).tolist())
    names = [name.text() for name in learner.get("feature_names", [])]
    has_classes = role == "classifier" if role else objective in ("binary:logistic", "binary:hinge")
    n_classes = n_scores if n_scores > 1 else 2 * has_classes
    columns = _columns(n_inputs, categorical, nodes, _category_names(model, version), missing)
    return Ensemble(
        library="XGBoost",
        estimator=objective,
        n_inputs=n_inputs,
        names=names,
        columns=columns,
        nodes=nodes,
        predict=_booster_predict(content, n_rounds, n_classes),
        start=_start(parameters["base_score"], link, n_scores),
        classes=range(n_classes),
        link=link,
        roundoff=FLOAT32_ROUNDOFF,
        is_sparse_zero_missing=True,
        needs_frame=any(getattr(c.first_reader, "pandas_dtype", None) for c in columns),
    )


def _tree_model(booster: Field) -> tuple[Field, Floats]:
    """The object that holds the trees, and each tree's dropout weight."""
    name = booster["name"].text()
    if name not in ("gbtree", "dart"):
        raise unsupported(f"XGBoost's booster {name!r}, which is not made of trees,")
    model = (booster["gbtree"] if name == "dart" else booster)["model"]
    n_trees = check_count(len(model["trees"]), "trees", MAX_TREES)
    if model["gbtree_model_param"]["num_trees"].integer() != n_trees:
        raise model["gbtree_model_param"]["num_trees"].wrong(f"does not match the {n_trees} trees")
    weights = booster["weight_drop"] if name == "dart" else model.get("weight_drop", [])
    return model, weights.numbers(n_trees) if len(weights) or name == "dart" else np.ones(n_trees)


def _rounds(learner: Field, model: Field, n_scores: int, stops_early: bool) -> tuple[int, int]:
    """The rounds that count, or 0 for all of them, and the trees in those rounds."""
    attributes, n_trees = learner.get("attributes", {}), len(model["trees"])
    if "best_iteration" not in attributes:
        return 0, n_trees
    n_rounds = attributes["best_iteration"].integer() + 1
    per_round = n_scores * model["gbtree_model_param"].get("num_parallel_tree", 1).integer(1)
    if n_rounds * per_round > n_trees and stops_early:
        raise attributes["best_iteration"].wrong("is past the last round")
    if n_rounds * per_round >= n_trees:
        return 0, n_trees
    if stops_early:
        logger.info(f"Using the best {n_rounds} rounds, as XGBoost's scikit-learn wrapper does.")
        return n_rounds, n_rounds * per_round
    logger.info(
        f"Using all rounds, as Booster.predict does. For the best {n_rounds} alone, "
        f"save booster[:{n_rounds}]."
    )
    return 0, n_trees


def _start(base_score: Field, link: Link, n_scores: int) -> list[float]:
    text = base_score.text().strip("[]").replace(",", " ")
    numbers = Field(text, base_score.path).words()
    base = np.resize(numbers.numbers(1 if len(numbers) == 1 else n_scores), n_scores)
    base = base.astype(np.float32)
    if link is Link.SIGMOID:
        base = -np.log((1 / base - 1).astype(np.float64))
    elif link is Link.EXP:
        base = np.log(base.astype(np.float64))
    start: list[float] = (base.astype(np.float32) + 0).tolist()
    return start


def _nodes(model: Field, weights: Floats, n_trees: int, n_scores: int) -> Nodes:
    """The first trees."""
    trees = list(model["trees"])[:n_trees]
    if not trees:
        raise ModelError("The model has no trees.")
    if any(tree["tree_param"].get("size_leaf_vector", 1).integer() > 1 for tree in trees):
        raise unsupported("XGBoost's vector leaves (multi_strategy='multi_output_tree')")
    sizes = [tree["tree_param"]["num_nodes"].integer(1) for tree in trees]

    def joined(key: str) -> Field:
        arrays = [tree[key].array(size) for tree, size in zip(trees, sizes, strict=True)]
        return Field(np.concatenate(arrays), f"A tree's {key}")

    left, right = (joined(f"{side}_children").integers(least=LEAF) for side in ("left", "right"))
    conditions = joined("split_conditions").numbers(finite=False).astype(np.float32)
    has_set = np.zeros(len(left), np.bool_)
    if "split_type" in trees[0]:
        has_set = (joined("split_type").integers(most=1) == 1) & (left != LEAF)
    if np.isnan(conditions[~has_set]).any():
        raise joined("split_conditions").wrong("holds NaN")
    sets: dict[int, set[int]] = {}
    root = 0
    for tree, size in zip(trees, sizes, strict=True):
        if own := has_set[root : root + size].nonzero()[0].tolist():
            sets |= {root + node: codes for node, codes in _sets(tree, own).items()}
        root += size
    leaves = conditions * np.repeat(weights[:n_trees].astype(np.float32), sizes)
    # XGBoost sends the listed categories right.
    return Nodes(
        feature=joined("split_indices").integers(),
        threshold=just_below(conditions.astype(np.float64)),
        left=np.where(has_set, right, left),
        right=np.where(has_set, left, right),
        missing_left=(joined("default_left").integers(most=1) == 1) != has_set,
        weight=joined("sum_hessian").numbers(),
        value=np.where(left == LEAF, leaves, 0).astype(np.float64)[:, None],
        sets=sets,
        sizes=sizes,
        outputs=model["tree_info"].integers(len(weights), most=n_scores - 1)[:n_trees].tolist(),
    )


def _sets(fields: Field, nodes: Sequence[int]) -> dict[int, set[int]]:
    codes, owners = fields["categories"].integers().tolist(), fields["categories_nodes"].integers()
    starts = fields["categories_segments"].integers(len(owners), most=len(codes))
    sizes = fields["categories_sizes"].integers(len(owners), most=len(codes))
    is_in_step = sizes.sum() == len(codes) and (starts == np.cumsum(sizes) - sizes).all()
    if not is_in_step or not set(nodes) <= set(owners.tolist()):
        raise fields["categories"].wrong("does not match the categorical splits")
    spans = zip(owners.tolist(), starts.tolist(), sizes.tolist(), strict=True)
    found = {node: set(codes[start : start + size]) for node, start, size in spans}
    return {node: found[node] for node in nodes}


def _category_names(model: Field, version: tuple[int, ...]) -> dict[int, Lookup]:
    """An unseen name is missing, which is what pandas makes of it under the training dtype."""
    lookups = {}
    for index, encoding in enumerate(model.get("cats", {}).get("enc", [])):
        if not len(encoding["values"]):
            continue
        if "offsets" in encoding:
            lookups[index] = Lookup.positions(_texts(encoding, version), pandas_dtype="object")
        elif dtype := _CATEGORY_DTYPES.get(encoding["type"].integer()):
            # Unsigned values are stored in signed arrays of the same width.
            values = encoding["values"].integers(None, -(2**63), 2**63 - 1).astype(dtype)
            lookups[index] = Lookup.positions(values.tolist(), pandas_dtype=dtype)
        else:
            raise unsupported("XGBoost categories that are neither text nor whole numbers")
    return lookups


def _texts(encoding: Field, version: tuple[int, ...]) -> list[str]:
    content = encoding["values"].integers(None, -128, 255).astype(np.uint8).tobytes()
    if not content.isascii() and version < (3, 4):
        raise ModelError(
            "XGBoost before 3.4 garbles category names that are not ASCII, and this model has "
            "some. Train it with XGBoost 3.4 or later, or behind an OrdinalEncoder."
        )
    offsets = encoding["offsets"].integers(most=len(content)).tolist()
    if offsets != sorted(offsets) or offsets[:1] != [0] or offsets[-1] != len(content):
        raise encoding["offsets"].wrong("does not match the category names")
    try:
        return [content[start:end].decode() for start, end in pairwise(offsets)]
    except UnicodeDecodeError:
        raise encoding["values"].wrong("is not UTF-8") from None


def _columns(
    n_inputs: int,
    categorical: set[int],
    nodes: Nodes,
    named: dict[int, Lookup],
    missing: float,
) -> list[Column]:
    blank = () if math.isnan(missing) else (Fill(missing, math.nan),)
    codes = nodes.codes_by_column()
    columns = []
    for index in range(n_inputs):
        if index in named:
            columns.append(Column(index, (named[index], *blank), has_sets=True))
        elif index in categorical or index in codes:
            lookup = Lookup.bare_codes(codes.get(index, []), Match.FLOORED)
            columns.append(Column(index, (*blank, lookup), has_sets=True))
        else:
            columns.append(Column(index, (FLOAT32, *blank)))
    return columns


def _booster_predict(content: bytes, n_rounds: int, n_classes: int) -> Predict:
    @cache
    def booster() -> Any:
        xgboost = import_extra("xgboost", "test", "Comparing with XGBoost")
        return xgboost.Booster(model_file=bytearray(content))

    def predict(table: Any) -> tuple[Any, Any]:
        options = {"iteration_range": (0, n_rounds), "validate_features": False}
        outputs = booster().inplace_predict(table, **options)
        if outputs.ndim == 2:
            return outputs, outputs.argmax(axis=1)
        if not n_classes:
            return outputs, None
        margins = booster().inplace_predict(table, predict_type="margin", **options)
        if margins.ndim == 1:
            return np.column_stack([1 - outputs, outputs]), outputs > 0.5
        powers = np.exp(margins - margins.max(axis=1, keepdims=True))  # multi:softmax gives classes
        return powers / powers.sum(axis=1, keepdims=True), outputs

    return predict

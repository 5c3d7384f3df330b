"""Read XGBoost's .json and .ubj models, boosters and scikit-learn wrappers."""

import logging
import math
import re
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from treegen.errors import import_extra
from treegen.importers.ensemble import (
    Ensemble,
    InputHints,
    check_count,
    unsupported,
    warn_of_offset,
)
from treegen.importers.library import FLOAT32_ROUNDOFF, Predict
from treegen.importers.raw_trees import RawTrees
from treegen.importers.readers.fields import Field, parse_json
from treegen.importers.readers.xgboost.columns import (
    category_names,
    check_categories_are_named,
    read_columns,
)
from treegen.importers.readers.xgboost.missing import find_missing
from treegen.importers.readers.xgboost.trees import read_trees
from treegen.importers.readers.xgboost.ubjson import parse_ubjson
from treegen.importers.stages import Lookup
from treegen.ir import LEAF, Floats, Link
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
_MEAN_OBJECTIVES = (
    "reg:squarederror",
    "binary:logistic",
    "count:poisson",
    "reg:gamma",
    "reg:tweedie",
)
# XGBoost gives these types to the columns of a data frame. By hand, a number is "q".
_FRAME_TYPES = {"float", "int", "i"}
# Nearly half of a JSON model, which is far quicker to cut out than to parse.
_UNUSED = re.compile(rb'"(?:base_weights|loss_changes|parents)":\[[^\]]*')


def read_json(content: bytes, hints: InputHints) -> Ensemble:
    document = parse_json(content, shortened=_UNUSED.sub(b'"":[', content))
    return _read_file(document, content[content.index(b"{") :], hints)


def read_ubjson(content: bytes, hints: InputHints) -> Ensemble:
    return _read_file(parse_ubjson(content), content, hints)


def read_fitted(fitted: Any, hints: InputHints) -> Ensemble:
    is_wrapper = hasattr(fitted, "get_booster")
    content = bytes((fitted.get_booster() if is_wrapper else fitted).save_raw("ubj"))
    if not is_wrapper:
        return _read(parse_ubjson(content), content, hints)
    role = "classifier" if hasattr(fitted, "predict_proba") else "regressor"
    missing = math.nan if fitted.missing is None else fitted.missing
    recorded = None if has_lost_missing(fitted) else missing
    return _read(parse_ubjson(content), content, hints, role, recorded)


def has_lost_missing(wrapper: Any) -> bool:
    """Whether it came from load_model, which fills in a few settings but not `missing`."""
    is_filled = wrapper.base_score is not None and wrapper.booster is not None
    return is_filled and wrapper.max_depth is None and wrapper.missing != wrapper.missing


def _read_file(document: Field, content: bytes, hints: InputHints) -> Ensemble:
    attributes = document["learner"].get("attributes", {})
    if "scikit_learn" not in attributes:
        return _read(document, content, hints)
    saved = parse_json(attributes["scikit_learn"].text(), attributes["scikit_learn"].path)
    role, missing = saved.get("_estimator_type", "").text(), saved.get("missing", None).value
    # Only releases before 2.0 save the wrapper's `missing`.
    return _read(document, content, hints, role, missing if isinstance(missing, Real) else None)


def _read(
    document: Field, content: bytes, hints: InputHints, role: str | None = None, missing: Any = None
) -> Ensemble:
    """`role` and `missing` are those of the scikit-learn wrapper, or None if they are not known."""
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
    n_rounds, n_trees = _rounds(learner, model, n_scores, hints, stops_early=role is not None)
    nodes = read_trees(model, weights, n_scores).first(n_trees).with_split_values()
    version = tuple(document["version"].integers(3).tolist())
    types, named = learner.get("feature_types", []).texts(), category_names(model, version)
    if objective == "binary:logitraw" and version < (1, 4):
        raise unsupported(
            "binary:logitraw from before XGBoost 1.4, whose start score has changed meaning,",
            "Train it again with a later release.",
        )
    start = _start(parameters["base_score"], link, n_scores)
    starts_at_mean = parameters.get("boost_from_average", 0).integer() and version >= (3,)
    # A custom objective leaves the start at 0.5.
    if starts_at_mean and objective in _MEAN_OBJECTIVES and start != [0.5] and _is_shifted(nodes):
        warn_of_offset("base_margin")
    names = learner.get("feature_names", []).texts()
    examples = hints.examples_of(names, n_inputs)
    for index, categories in examples.categories.items() if examples else ():
        named.setdefault(index, Lookup.positions(categories, pandas_dtype="object"))
    nodes.check_columns(n_inputs)
    is_from_frame = bool(names) and not _FRAME_TYPES.isdisjoint(types)
    if hints.options.category_codes:
        named = {}
    elif names and "q" not in types:
        check_categories_are_named(nodes, named, names)
    missing, is_sparse, assumed = find_missing(nodes, hints, examples, missing, is_from_frame)
    has_classes = role == "classifier" if role else objective in ("binary:logistic", "binary:hinge")
    n_classes = n_scores if n_scores > 1 else 2 * has_classes
    return Ensemble(
        library="XGBoost",
        estimator=objective,
        n_inputs=n_inputs,
        names=names,
        columns=read_columns(types, nodes, named, n_inputs, [missing] + [0.0] * is_sparse),
        nodes=nodes,
        predict=_booster_predict(content, n_rounds, n_classes, missing),
        start=start,
        classes=range(n_classes),
        link=link,
        is_boosted=True,
        roundoff=FLOAT32_ROUNDOFF,
        is_sparse_zero_missing=True,
        is_sparse=is_sparse,
        needs_frame=bool(named),
        assumed=assumed,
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


def _rounds(
    learner: Field, model: Field, n_scores: int, hints: InputHints, stops_early: bool
) -> tuple[int, int]:
    """The rounds to use, or 0 for all of them, and the trees in those rounds."""
    attributes, n_trees = learner.get("attributes", {}), len(model["trees"])
    per_round = n_scores * model["gbtree_model_param"].get("num_parallel_tree", 1).integer(1)
    if hints.options.first_rounds is not None:
        n_rounds = hints.n_rounds(n_trees // per_round)
        return n_rounds, n_rounds * per_round
    if "best_iteration" not in attributes:
        return 0, n_trees
    n_rounds = attributes["best_iteration"].integer() + 1
    if n_rounds * per_round > n_trees and stops_early:
        raise attributes["best_iteration"].wrong("is past the last round")
    if n_rounds * per_round >= n_trees:
        return 0, n_trees
    if stops_early:
        logger.info(
            f"Using the best {n_rounds} rounds, as XGBoost's scikit-learn wrapper does. For all, "
            f"as Booster.predict uses, give --first-rounds {n_trees // per_round}."
        )
        return n_rounds, n_rounds * per_round
    logger.warning(
        f"Using all {n_trees // per_round} rounds, as Booster.predict does. XGBoost's scikit-learn "
        f"wrapper would use the best {n_rounds}. --first-rounds chooses."
    )
    return 0, n_trees


def _start(base_score: Field, link: Link, n_scores: int) -> list[float]:
    numbers = parse_json(f"[{base_score.text().strip('[]')}]", base_score.path)
    base = np.resize(numbers.numbers(1 if len(numbers) == 1 else n_scores), n_scores)
    base = base.astype(np.float32)
    if link is Link.SIGMOID:
        base = -np.log((1 / base - 1).astype(np.float64))
    elif link is Link.EXP:
        base = np.log(base.astype(np.float64))
    start: list[float] = (base.astype(np.float32) + 0).tolist()
    return start


def _is_shifted(nodes: RawTrees) -> bool:
    """Whether the first tree mostly shifts the rows, which it would not do from their mean."""
    leaves, mean = np.flatnonzero(nodes.left[: nodes.sizes[0]] == LEAF), nodes.value[0, 0]
    spread = nodes.weight[leaves] @ (nodes.value[leaves, 0] - mean) ** 2
    # A lone leaf spreads nothing, so its value must be more than rounding.
    return bool(nodes.weight[0] * mean**2 > spread and abs(mean) > 0.01)


def _booster_predict(content: bytes, n_rounds: int, n_classes: int, missing: float) -> Predict:
    @cache
    def booster() -> Any:
        xgboost = import_extra("xgboost", "test", "Comparing with XGBoost")
        return xgboost.Booster(model_file=bytearray(content))

    def predict(table: Any) -> tuple[Any, Any]:
        options = {"iteration_range": (0, n_rounds), "validate_features": False, "missing": missing}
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

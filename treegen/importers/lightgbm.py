"""Read LightGBM's text models, boosters and scikit-learn wrappers."""

import math
from dataclasses import replace
from functools import cache
from operator import methodcaller
from typing import Any

import numpy as np

from treegen.errors import import_extra
from treegen.importers.document import Field, damaged, parse_json
from treegen.importers.ensemble import Ensemble, Predict, check_count, unsupported
from treegen.importers.lightgbm_categories import match_categories
from treegen.importers.lightgbm_trees import read_trees
from treegen.importers.nodes import Nodes
from treegen.importers.stages import Column, Fill, Lookup, Monotone, Stage
from treegen.ir import LEAF, Combine, Floats, Link, Match
from treegen.limits import MAX_CLASSES, MAX_COLUMNS, MAX_TREES

_OBJECTIVES = {
    Link.IDENTITY: (
        "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom"
    ),
    Link.EXP: "poisson gamma tweedie",
    Link.SIGMOID: "binary multiclassova cross_entropy",
    Link.SOFTPLUS: "cross_entropy_lambda",
    Link.SOFTMAX: "multiclass",
}
_LINKS = {name: link for link, names in _OBJECTIVES.items() for name in names.split()}

_parts = methodcaller("partition", "=")

_TINY = float(np.float32(1e-35))


def _pull_back_flush(thresholds: Floats) -> Floats:
    edge = np.where(thresholds < 0, math.nextafter(-_TINY, -1), _TINY)
    return np.where(np.abs(thresholds) <= _TINY, edge, thresholds)


# LightGBM reads numbers this close to zero as zero.
_FLUSH = Monotone(lambda x: np.where(np.abs(x) <= _TINY, 0.0, x), _pull_back_flush)


def read_fitted(fitted: Any) -> Ensemble:
    ensemble = _read(getattr(fitted, "booster_", fitted).model_to_string())
    if not hasattr(fitted, "booster_"):
        return ensemble
    if hasattr(fitted, "predict_proba") and callable(fitted.objective_):
        raise unsupported("an LGBMClassifier with a custom objective", "Convert its booster_.")
    is_regression = not hasattr(fitted, "predict_proba") and len(ensemble.start) == 1
    return replace(ensemble, classes=()) if is_regression else ensemble


def read_text(content: bytes) -> Ensemble:
    try:
        return _read(content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeDecodeError as error:
        raise damaged(f"Byte {error.start:,} is not UTF-8") from None


def _read(text: str) -> Ensemble:
    body, end, footer = text.partition("\nend of trees")
    if not end:
        raise damaged("The line 'end of trees' is missing")
    head, *blocks = body.split("\nTree=")
    header = _fields(head, "header")
    check_count(len(blocks), "trees", MAX_TREES)
    n_inputs = check_count(header["max_feature_idx"].integer() + 1, "columns", MAX_COLUMNS)
    n_scores = check_count(header["num_tree_per_iteration"].integer(1), "classes", MAX_CLASSES)
    n_listed = len(header["tree_sizes"].words()) if "tree_sizes" in header else len(blocks)
    if n_listed != len(blocks) or len(blocks) % n_scores:
        raise damaged(f"There are {len(blocks):,} trees, which does not match the header")
    objective, link, slope = _objective(header, n_scores)
    fields = [_fields(block, f"Tree={index}") for index, block in enumerate(blocks)]
    nodes = read_trees(fields, n_inputs, n_scores, slope)
    names = header["feature_names"].text().split(" ")
    has_names = names != [f"Column_{index}" for index in range(n_inputs)]
    n_classes = n_scores if n_scores > 1 else 2 * (objective == "binary")
    return Ensemble(
        library="LightGBM",
        estimator=objective,
        n_inputs=n_inputs,
        names=names if has_names else (),
        columns=_columns(header, footer, n_inputs, nodes),
        nodes=nodes,
        predict=_booster_predict(text, n_classes),
        start=[0.0] * n_scores,
        classes=range(n_classes),
        combine=Combine.MEAN if "average_output" in header else Combine.SUM,
        link=link,
        has_lost_spaces=True,
    )


def _fields(block: str, path: str) -> Field:
    return Field({key: value for key, _, value in map(_parts, block.split("\n"))}, path)


def _objective(header: Field, n_scores: int) -> tuple[str, Link, float]:
    """Its name, its link, and the factor on a score before the link."""
    name, *words = header.get("objective", "custom").text().split(" ")
    if name not in _LINKS:
        raise unsupported(f"LightGBM's objective {name!r}")
    if name.startswith("multiclass") != (n_scores > 1):
        raise unsupported(f"LightGBM's objective {name!r} with num_class={n_scores}")
    settings = Field(dict(word.partition(":")[::2] for word in words), "objective")
    link = _LINKS[name]
    if "sqrt" in settings and link is Link.IDENTITY:
        link = Link.SIGNED_SQUARE
    return name, link, settings["sigmoid"].number() if name in ("binary", "multiclassova") else 1.0


def _columns(header: Field, footer: str, n_inputs: int, nodes: Nodes) -> list[Column]:
    """All inputs three times over: as numbers, with zero as missing, and as categories."""
    tested = set(np.flatnonzero(np.bincount(nodes.feature[nodes.left != LEAF] % n_inputs)).tolist())
    named = match_categories(header["feature_infos"], n_inputs, _category_lists(footer), tested)
    codes = nodes.codes_by_column()
    numeric, zero_as_missing, categorical = [], [], []
    for index in range(n_inputs):
        first: tuple[Stage, ...] = (named[index],) if index in named else ()
        numeric.append(Column(index, (*first, _FLUSH)))
        zero_as_missing.append(Column(index, (*first, _FLUSH, Fill(0.0, math.nan))))
        if not first and index + 2 * n_inputs in codes:
            first = (Lookup.bare_codes(codes[index + 2 * n_inputs], Match.TRUNCATED),)
        categorical.append(Column(index, first, has_sets=True))
    return numeric + zero_as_missing + categorical


def _category_lists(footer: str) -> Field:
    _, found, lists = footer.rpartition("\npandas_categorical:")
    # A file cut short here has all its trees, but has lost the names of its categories.
    if not found and not footer.rstrip().endswith("\nend of parameters"):
        raise damaged("The last line is neither 'end of parameters' nor 'pandas_categorical'")
    parsed = parse_json(lists if found else "null", "pandas_categorical")
    return Field([]) if parsed.value is None else parsed


def _booster_predict(text: str, n_classes: int) -> Predict:
    @cache
    def booster() -> Any:
        return import_extra("lightgbm", "test", "Comparing with LightGBM").Booster(model_str=text)

    def predict(table: Any) -> tuple[Any, Any]:
        outputs = booster().predict(table)
        if not n_classes:
            return outputs, None
        outputs = np.column_stack([1 - outputs, outputs]) if outputs.ndim == 1 else outputs
        return outputs, outputs.argmax(axis=1)

    return predict

"""Read LightGBM's text models, boosters and scikit-learn wrappers."""

import logging
import math
from dataclasses import replace
from functools import cache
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
from treegen.importers.examples import Examples
from treegen.importers.integers import with_evidence
from treegen.importers.library import Predict
from treegen.importers.raw_trees import RawTrees
from treegen.importers.readers.fields import Field, damaged, parse_json
from treegen.importers.readers.lightgbm.categories import match_categories
from treegen.importers.readers.lightgbm.trees import (
    AS_CODE,
    AS_NUMBER,
    AS_NUMBER_BUT_ZERO,
    READINGS,
    Blocks,
    read_trees,
)
from treegen.importers.readers.objects import saved_by
from treegen.importers.stages import DerivedColumn, Fill, Lookup, Monotone, Stage
from treegen.ir import Combine, Floats, Link, Match
from treegen.ir.formula import score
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
# Two classes are left out, because even ones start from exactly zero.
_MEAN_OBJECTIVES = ("regression", "poisson", "gamma", "tweedie")


def _pull_back_flush(thresholds: Floats, tiny: float) -> Floats:
    edge = np.where(thresholds < 0, math.nextafter(-tiny, -1), tiny)
    return np.where(np.abs(thresholds) <= tiny, edge, thresholds)


# LightGBM reads numbers this close to zero as zero.
_FLUSH = Monotone(
    lambda x, tiny: np.where(np.abs(x) <= tiny, 0.0, x), _pull_back_flush, float(np.float32(1e-35))
)
_STAGES: dict[int, tuple[Stage, ...]] = {
    AS_NUMBER: (_FLUSH,),
    AS_NUMBER_BUT_ZERO: (_FLUSH, Fill(0.0, math.nan)),
    AS_CODE: (),
}


def read_fitted(fitted: Any, hints: InputHints) -> Ensemble:
    # model_to_string writes a large model twice, the first time only to learn its length.
    save = getattr(fitted, "booster_", fitted).save_model
    # Unless told otherwise, it leaves out the rounds after the best.
    n_rounds = None if hints.options.first_rounds is None else -1
    ensemble = read_text(saved_by(lambda path: save(path, num_iteration=n_rounds)), hints)
    if not hasattr(fitted, "booster_"):
        return ensemble
    may_stop = ensemble.classes or "rank" in ensemble.estimator
    if may_stop and fitted.get_params().get("pred_early_stop"):
        raise unsupported(
            "LightGBM's pred_early_stop, which adds only some of the trees,",
            "Call set_params(pred_early_stop=False) first.",
        )
    if hasattr(fitted, "predict_proba") and callable(fitted.objective_):
        raise unsupported("an LGBMClassifier with a custom objective", "Convert its booster_.")
    is_regression = not hasattr(fitted, "predict_proba") and len(ensemble.start) == 1
    return ensemble._replace(classes=()) if is_regression else ensemble


def read_text(content: bytes, hints: InputHints) -> Ensemble:
    lines = content.splitlines()
    # LightGBM 2.0 goes straight from its trees to their importances.
    ends = (
        at for at, line in enumerate(lines) if line in (b"end of trees", b"feature importances:")
    )
    if (end := next(ends, None)) is None:
        raise damaged("The line 'end of trees' is missing")
    blocks = Blocks(lines[:end])
    header = blocks.header()
    n_trees = check_count(blocks.n_trees, "trees", MAX_TREES)
    n_inputs = check_count(header["max_feature_idx"].integer() + 1, "columns", MAX_COLUMNS)
    n_scores = check_count(header["num_tree_per_iteration"].integer(1), "classes", MAX_CLASSES)
    n_listed = len(header["tree_sizes"].text().split()) if "tree_sizes" in header else n_trees
    if n_listed != n_trees or n_trees % n_scores:
        raise damaged(f"There are {n_trees:,} trees, which does not match the header")
    objective, link, slope = _objective(header, n_scores)
    n_rounds, is_mean = hints.n_rounds(n_trees // n_scores), "average_output" in header
    nodes = read_trees(blocks, n_inputs, n_scores, slope).first(n_rounds * n_scores)
    if objective in _MEAN_OBJECTIVES and _lacks_start(blocks, lines[end:]):
        warn_of_offset("init_score")
    to_raw = (n_rounds if is_mean else 1) / (slope or 1)
    names = header["feature_names"].text().split(" ")
    has_names = names != [f"Column_{index}" for index in range(n_inputs)]
    examples = hints.examples_of(names if has_names else (), n_inputs)
    numeric = nodes.splits[nodes.feature[nodes.splits] % len(READINGS) != AS_CODE]
    sources = nodes.feature[numeric] // len(READINGS)
    nodes, columns = _columns(header, _category_lists(lines[end:]), n_inputs, nodes, examples)
    n_classes = n_scores if n_scores > 1 else 2 * (objective == "binary")
    ensemble = Ensemble(
        library="LightGBM",
        estimator=objective,
        n_inputs=n_inputs,
        names=names if has_names else (),
        columns=columns,
        nodes=nodes.with_split_values(),
        predict=_booster_predict(content, n_rounds, n_classes),
        start=[0.0] * n_scores,
        classes=range(n_classes),
        combine=Combine.MEAN if is_mean else Combine.SUM,
        link=link,
        margins=[score(at) if to_raw == 1 else to_raw * score(at) for at in range(n_scores)],
        is_boosted=True,
        has_lost_spaces=True,
    )
    return with_evidence(ensemble, sources, nodes.threshold[numeric])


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


def _lacks_start(blocks: Blocks, footer: list[bytes]) -> bool:
    """Whether LightGBM left out the mean. Adding it sets the first tree's shrinkage to 1."""
    if b"[boost_from_average: 1]" not in footer or b"[boosting: gbdt]" not in footer:
        return False
    return blocks.first("shrinkage") not in (b"", b"1") and blocks.first("internal_value") != b"0"


def _columns(
    header: Field, lists: Field, n_inputs: int, nodes: RawTrees, examples: Examples | None
) -> tuple[RawTrees, list[DerivedColumn]]:
    """A column for each way in which splits read an input, and the nodes numbered to match."""
    is_used = np.bincount(nodes.feature[nodes.splits], minlength=n_inputs * len(READINGS)) > 0
    tested = set((is_used.nonzero()[0] // len(READINGS)).tolist())
    named = match_categories(header["feature_infos"], n_inputs, lists, tested, examples)
    is_used[AS_NUMBER :: len(READINGS)] = True  # an untested input still has a type
    columns = []
    for index in is_used.nonzero()[0].tolist():
        source, reading = divmod(index, len(READINGS))
        first: tuple[Stage, ...] = (named[source],) if source in named else ()
        if reading == AS_CODE and not first:
            first = (Lookup.bare_codes(nodes.codes_in(index), Match.TRUNCATED),)
        columns.append(DerivedColumn(source, first + _STAGES[reading], has_sets=reading == AS_CODE))
    return replace(nodes, feature=(is_used.cumsum() - 1)[nodes.feature]), columns


def _category_lists(footer: list[bytes]) -> Field:
    last = next(line for line in reversed(footer) if line.strip()).rstrip()
    key, _, lists = last.partition(b":")
    if key == b"pandas_categorical":
        parsed = parse_json(lists, "pandas_categorical")
        return Field([]) if parsed.value is None else parsed
    if key != b"end of parameters":  # which ends a whole file that Python did not write
        logging.getLogger("treegen").warning(
            "The file has all its trees, but not its usual end, unless it is from LightGBM 2. If "
            "it was trained on pandas categories, their names are lost: save it again."
        )
    return Field([])


def _booster_predict(content: bytes, n_rounds: int, n_classes: int) -> Predict:
    @cache
    def booster() -> Any:
        lightgbm = import_extra("lightgbm", "test", "Comparing with LightGBM")
        text = b"\n".join([*content.splitlines(), b""]).decode("utf-8-sig")
        return lightgbm.Booster(model_str=text)

    def predict(table: Any) -> tuple[Any, Any]:
        outputs = booster().predict(table, num_iteration=n_rounds)
        if not n_classes:
            return outputs, None
        outputs = np.column_stack([1 - outputs, outputs]) if outputs.ndim == 1 else outputs
        return outputs, outputs.argmax(axis=1)

    return predict

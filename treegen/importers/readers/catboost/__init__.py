"""Read CatBoost's .json and .cbm models and fitted objects."""

import logging
import math
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from treegen.errors import ModelError, OptionError, import_extra
from treegen.importers.ensemble import Ensemble, InputHints, check_count, unsupported
from treegen.importers.library import Predict
from treegen.importers.readers.catboost.features import Features
from treegen.importers.readers.catboost.trees import read_trees
from treegen.importers.readers.fields import Field, damaged, parse_json
from treegen.importers.readers.objects import kind_of, saved_by
from treegen.ir import Cutoff, Label, Link
from treegen.limits import MAX_CLASSES, MAX_TREES
from treegen.table.raw.column import as_text

logger = logging.getLogger("treegen")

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
# One-hot columns have at most 255 categories, which are often coded as small numbers.
_GUESSED_CATEGORIES = [str(number) for number in range(-1, 256)]


def read_fitted(fitted: Any, hints: InputHints) -> Ensemble:
    # A plain CatBoost object, as `train` and `sum_models` give, predicts before any exp.
    return _with_names(fitted, hints, is_raw=kind_of(fitted)[1] == "CatBoost")


def read_json(content: bytes, hints: InputHints) -> Ensemble:
    model = cache(lambda: _loaded(content[content.index(b"{") :], "json"))
    tests_categories = b'"OneHotFeature"' in content or b'"OnlineCtr"' in content
    lacks_names = tests_categories and b'"cat_features_hash"' not in content
    if hints.options.categories or (hints.examples and lacks_names):
        return _with_names(model(), hints, is_raw=None)
    return _read(content, model, hints, is_guessed=False, is_raw=None)


def read_binary(content: bytes, hints: InputHints) -> Ensemble:
    return _with_names(_loaded(content, "cbm"), hints, is_raw=None)


def _with_names(model: Any, hints: InputHints, is_raw: bool | None) -> Ensemble:
    names, categories = model.feature_names_, list(hints.options.categories)
    if examples := hints.examples_of(() if _are_numbered(names) else names, len(names)):
        for index in model.get_cat_feature_indices():
            cells = examples.columns[index].distinct().values.tolist()
            categories += [as_text(int(x) if isinstance(x, bool) else x) for x in cells]
    if {"true", "false"}.intersection(map(str.lower, categories)):
        categories += ["0", "1"]  # a text file does not show that the column held booleans
    content = _saved(model, sorted(set(categories)) or _GUESSED_CATEGORIES)
    return _read(content, lambda: model, hints, not categories, is_raw)


def _are_numbered(names: Sequence[str]) -> bool:
    return not all(names) or list(names) == [str(index) for index in range(len(names))]


def _saved(model: Any, categories: Sequence[str]) -> bytes:
    """As JSON, where CatBoost names the hashes of those categories that a pool has."""
    pool = None
    if categorical := model.get_cat_feature_indices():
        rows = np.zeros((len(categories), len(model.feature_names_)), object)
        rows[:, categorical] = np.array(categories, object)[:, None]
        pool = _catboost().Pool(rows, None, categorical, feature_names=model.feature_names_)
    try:
        return saved_by(lambda path: model.save_model(path, format="json", pool=pool))
    except _catboost().CatBoostError as error:
        raise ModelError(
            f"CatBoost cannot write this model as JSON ({str(error)[-80:]!r}). That happens if a "
            "training column held -inf: replace it with a low number, and fit again."
        ) from None


def _loaded(content: bytes, form: str) -> Any:
    catboost = _catboost()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        path.write_bytes(content)
        try:
            return catboost.CatBoost().load_model(str(path), format=form)
        except catboost.CatBoostError as error:
            raise damaged(f"CatBoost cannot load it ({str(error)[-200:]!r})") from None


def _catboost() -> Any:
    return import_extra("catboost", "test", "Running CatBoost's own code")


def _read(
    content: bytes,
    model: Callable[[], Any],
    hints: InputHints,
    is_guessed: bool,
    is_raw: bool | None,
) -> Ensemble:
    """`is_raw` is None for a file, which does not say what kind of object saved it."""
    document = parse_json(content)
    info = document["model_info"]
    if "loss_function" in info:  # as a sum of models has it, which even a regressor leaves raw
        is_raw = True
        loss = parse_json(info["loss_function"].text(), info["loss_function"].path)["type"].text()
    else:
        loss = info["params"]["loss_function"]["type"].text()
    if loss not in _LINKS:
        raise unsupported(f"CatBoost's loss {loss!r}")
    if len(document["scale_and_bias"]) != 2:
        raise document["scale_and_bias"].wrong("is not a scale and a list of biases")
    scale, bias = document["scale_and_bias"]
    classes, link = _classes(info, loss), _link(loss, is_raw, hints.options.raw_scores)
    n_scores = len(classes) if loss.startswith("MultiClass") else 1
    features = Features(document["features_info"], document.get("ctr_data", {}), is_guessed)
    counts_all = "ctr_leaf_count_limit" not in info.get("params", {}).get("flat_params", {})
    is_symmetric = "oblivious_trees" in document
    listed = document["oblivious_trees" if is_symmetric else "trees"]
    n_rounds = hints.n_rounds(check_count(len(listed), "trees", MAX_TREES))
    listed = Field(listed.value[:n_rounds], listed.path)
    nodes = read_trees(listed, is_symmetric, features, n_scores, scale.number())
    return Ensemble(
        library="CatBoost",
        estimator=loss,
        n_inputs=len(features.names),
        names=() if _are_numbered(features.names) else features.names,
        columns=features.columns(counts_all),
        nodes=nodes.with_split_values(),
        predict=_predict(model, n_rounds, link, classes),
        start=bias.numbers(n_scores).tolist() if len(bias) else [0.0] * n_scores,
        classes=classes,
        link=link,
        cutoff=_cutoff(info),
        is_boosted=True,
    )


def _link(loss: str, is_raw: bool | None, raw_scores: bool | None) -> Link:
    """`is_raw` is what the model shows, and `raw_scores` is what the user says."""
    link = _LINKS[loss]
    if link is not Link.EXP or is_raw is not None:
        if raw_scores is not None:
            raise OptionError(
                "--raw-scores applies only to the file of one CatBoost model with a Poisson or "
                "Tweedie loss. Leave it out."
            )
        return Link.IDENTITY if link is Link.EXP and is_raw else link
    if raw_scores is None:
        logger.warning(
            f"This {loss} model will predict exp(score), as a CatBoostRegressor does. The file is "
            "the same if catboost.train made it, which predicts the score itself. Give "
            "--raw-scores for that, or --no-raw-scores to confirm exp."
        )
    return Link.IDENTITY if raw_scores else link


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


def _predict(
    model: Callable[[], Any], n_rounds: int, link: Link, classes: Sequence[Label]
) -> Predict:
    def predict(table: Any) -> tuple[Any, Any]:
        def ask(what: str) -> Any:
            return model().predict(table, prediction_type=what, ntree_end=n_rounds)

        if not classes:
            return ask("Exponent" if link is Link.EXP else "RawFormulaVal"), None
        position = {str(label): at for at, label in enumerate(classes)}
        return ask("Probability"), [position[str(label)] for label in ask("Class").ravel().tolist()]

    return predict

"""Find the reader for a fitted object, looking inside searches, pipelines and wrappers."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from treegen.errors import ModelError, OptionError
from treegen.importers.blends import Outputs, joined, outputs_of, with_outputs
from treegen.importers.ensemble import Ensemble, InputHints, unsupported
from treegen.importers.examples import Examples
from treegen.importers.library import Predict
from treegen.importers.readers import catboost, lightgbm, sklearn, xgboost
from treegen.importers.readers.objects import check_fitted, described, inside, kind_of
from treegen.importers.readers.own import read_own
from treegen.importers.readers.sklearn import wrappers
from treegen.importers.readers.sklearn.conventions import (
    class_labels,
    column_names,
    estimator_predict,
)
from treegen.importers.readers.sklearn.pipeline import (
    Step,
    Subset,
    behind_steps,
    first_fitted,
    is_pipeline,
    may_keep_sparse,
    steps_of,
)
from treegen.ir import Link, Model
from treegen.ir.formula import mean
from treegen.options import ReadOptions

_BOOSTERS = {"xgboost": xgboost, "lightgbm": lightgbm, "catboost": catboost}
_PREFIXES = ("Booster", "XGB", "LGBM", "CatBoost")


def read_fitted(fitted: Any, hints: InputHints) -> Ensemble:
    blend = _Blend(hints)
    if kind_of(fitted) == ("lightgbm", "CVBooster"):
        fitted = list(fitted.boosters)
    if isinstance(fitted, list | tuple):
        outputs, predict = _mean(blend, fitted)
        return blend.ensemble(outputs)._replace(
            estimator=f"mean of {len(fitted)} models", predict=predict
        )
    outputs, predict = blend.add_whole(fitted)
    ensemble, final = blend.ensemble(outputs), _unwrap(Step("", fitted))[1].fitted
    if _is_wrapper(final):
        libraries = dict.fromkeys(["scikit-learn", *ensemble.library.split(" + ")])
        ensemble = ensemble._replace(library=" + ".join(libraries), estimator=kind_of(final)[1])
    return ensemble._replace(predict=predict)


def own_model(fitted: Any) -> Model | None:
    """A treegen model, or the one inside its estimator, if no steps are in front of it."""
    steps, (_, final) = _unwrap(Step("", fitted))
    model = getattr(final, "model_", final)
    return model if isinstance(model, Model) and not steps else None


class _Part(NamedTuple):
    """A model of trees, and every step between the user's columns and it."""

    steps: Sequence[Step]
    ensemble: Ensemble
    outputs: Outputs


class _Blend:
    """Gathers the models of trees that a fitted object holds."""

    def __init__(self, hints: InputHints) -> None:
        self.hints, self.n_scores = hints, 0
        self.parts: list[_Part] = []

    def add_whole(self, fitted: Any, place: str = "") -> tuple[Outputs, Predict | None]:
        """Add a model that the user passed. Also gives a function for its own predictions."""
        outputs = self._add(Step(place, fitted), [])
        steps, (_, final) = _unwrap(Step(place, fitted))
        has_first_rounds = self.hints.options.first_rounds is not None
        if has_first_rounds and (_is_wrapper(final) or not self.parts[-1].ensemble.is_boosted):
            raise OptionError(
                f"--first-rounds applies only to a boosted model, not to a {type(final).__name__}. "
                "Leave it out."
            )
        # These have classes, but no predict_proba to ask for them.
        is_booster = kind_of(final)[1] == "Booster" or (
            kind_of(final)[1] in ("CatBoost", "XGBRegressor") and outputs.classes
        )
        if hasattr(final, "get_booster"):  # which may not know the `missing` that the import has
            is_booster = is_booster or xgboost.has_lost_missing(final)
        if has_first_rounds or is_booster or isinstance(final, Model):
            return outputs, _after(steps, self.parts[-1].ensemble.predict)
        return outputs, estimator_predict(fitted, bool(outputs.classes))

    def _add(self, whole: Step, earlier: Sequence[Step]) -> Outputs:
        own_steps, (place, final) = _unwrap(whole)
        steps = [*earlier, *own_steps]
        if not _is_wrapper(final):
            ensemble = _read_final(final, place, _hints_after(steps, final, self.hints))
            self.parts.append(_Part(steps, ensemble, outputs_of(ensemble, self.n_scores)))
            self.n_scores += len(ensemble.start)
            return self.parts[-1].outputs

        def member(fitted: Any, name: str, columns: Sequence[int] | None = None) -> Outputs:
            given = steps
            # These two give their members an array, so only they know the columns' names.
            if kind_of(final)[1].startswith(("Bagging", "AdaBoost")):
                n_inputs = final.n_features_in_
                subset = Subset(n_inputs, column_names(final), columns or range(n_inputs))
                given = [*steps, Step(place, subset)]
            last = _unwrap(Step("", fitted))[1].fitted
            if kind_of(last)[1] == "XGBClassifier" and last.objective == "binary:logitraw":
                raise unsupported(
                    f"binary:logitraw, which gives no probabilities, in {described(final, place)}",
                    "Use binary:logistic.",
                )
            return self._add(Step(inside(place, name), fitted), given)

        check_fitted(
            getattr(final, "estimator_", final.estimator) if _has_fixed_threshold(final) else final
        )
        return wrappers.READERS[kind_of(final)[1]](final, member)

    def ensemble(self, outputs: Outputs) -> Ensemble:
        steps, first, own = self.parts[0]
        if len(self.parts) == 1 and outputs.values is own.values:
            if outputs is own:
                return behind_steps(first, steps, self.hints)
            is_on_probability = outputs.decision_values is own.values
            if is_on_probability and outputs.cutoff and first.link is not Link.FORMULA:
                first = first._replace(threshold=(outputs.positive or 0, outputs.cutoff.score))
                return behind_steps(first, steps, self.hints)
        # Trees behind the same steps are folded together, so their thresholds count as one sample.
        groups = []
        for _, alike in groupby(self.parts, _library_and_steps):
            parts = list(alike)
            groups.append((joined([part.ensemble for part in parts]), parts[0].steps))
        found = [behind_steps(*group, self.hints) for group in groups]
        float32_inputs = {source for each in found for source in each.float32_inputs}
        if any(set(each.float32_inputs) != float32_inputs for each in found):
            found = [behind_steps(*group, self.hints, float32_inputs) for group in groups]
        return with_outputs(joined(found), outputs)


def _hints_after(steps: Sequence[Step], final: Any, hints: InputHints) -> InputHints:
    if (first := first_fitted(steps)) is None:
        return hints
    # CatBoost needs the names of its categories as the steps hand them on.
    if kind_of(final)[0] == "catboost" and final.get_cat_feature_indices():
        examples = hints.examples_of(column_names(first), first.n_features_in_)
        if examples and examples.table is not None:
            try:
                table = _transformed(steps, examples.table)
            except (ValueError, KeyError) as error:
                raise ModelError(f"The pipeline's steps refuse --data: {error!r}") from None
            return hints.behind_steps()._replace(examples=Examples.read(table, ReadOptions()))
    return hints.behind_steps(may_keep_sparse(steps))


def _transformed(steps: Sequence[Step], table: Any) -> Any:
    for _, step in steps:
        table = step.transform(table)
    return table


def _library_and_steps(part: _Part) -> tuple[Any, ...]:
    steps = [each if isinstance(each, Subset) else id(each) for _, each in part.steps]
    return part.ensemble.library, steps


def _has_fixed_threshold(wrapper: Any) -> bool:
    """A fixed threshold may be put on a fitted classifier without being fitted itself."""
    return kind_of(wrapper)[1] == "FixedThresholdClassifier"


def _is_wrapper(fitted: Any) -> bool:
    library, name = kind_of(fitted)
    return library == "sklearn" and name in wrappers.READERS and not sklearn.reader_of(fitted)


def _mean(blend: _Blend, models: Sequence[Any]) -> tuple[Outputs, Predict | None]:
    if not models:
        raise ModelError("The list of models is empty.")
    members = [blend.add_whole(each, f"[{at}]") for at, each in enumerate(models)]
    classes = list(members[0][0].classes)
    for at, (outputs, _) in enumerate(members):
        if list(outputs.classes) != classes:
            raise ModelError(
                f"To have a mean, the models must predict the same, but model 0 predicts "
                f"{classes or 'a number'} and model {at} {list(outputs.classes) or 'a number'}."
            )
    predicts = [predict for _, predict in members if predict]

    def predict(table: Any) -> tuple[Any, Any]:
        found = [np.asarray(each(table)[0], np.float64) for each in predicts]
        means = sum(each if classes else each.ravel() for each in found) / len(found)
        return means, np.argmax(means, axis=1) if classes else None

    values = [mean(each) for each in zip(*(outputs.values for outputs, _ in members), strict=True)]
    return Outputs.of(values, classes), predict if len(predicts) == len(members) else None


def _after(steps: Sequence[Step], predict: Predict | None) -> Predict | None:
    return predict and (lambda table: predict(_transformed(steps, table)))


def _read_final(final: Any, place: str, hints: InputHints) -> Ensemble:
    if isinstance(getattr(final, "model_", final), Model):
        return read_own(final)
    library, name = kind_of(final)
    if library in _BOOSTERS and name.startswith(_PREFIXES):
        check_fitted(final)
        ensemble: Ensemble = _BOOSTERS[library].read_fitted(final, hints)
    elif reader := sklearn.reader_of(final):
        check_fitted(final)
        ensemble = reader(final, hints)
    else:
        if library == "treegen":
            check_fitted(final)
        raise unsupported(
            described(final, place),
            "Convert each of its estimators_, which have one output each."
            if name.startswith(("MultiOutput", "_MultiOutput"))
            else "It converts models that are made of trees. --mimic learns a close copy of any.",
        )
    if name in ("Booster", "CatBoost"):
        return ensemble
    has_labels = hasattr(final, "predict_proba") and len(final.classes_) > 0
    if has_labels and len(final.classes_) == 1 < len(ensemble.classes):
        raise ModelError(
            f"This {name} was fitted on one class, {final.classes_.tolist()[0]!r}, but it "
            "gives probabilities for two. Fit it on rows of at least two classes."
        )
    return ensemble._replace(
        estimator=name, classes=class_labels(final) if has_labels else ensemble.classes
    )


def _unwrap(whole: Step) -> tuple[list[Step], Step]:
    """The steps in front of the final estimator, and that estimator."""
    steps: list[Step] = []
    while True:
        (library, name), (place, fitted) = kind_of(whole.fitted), whole
        if is_pipeline(fitted) and (own := list(steps_of(whole))):
            *first, whole = own
            steps += first
        elif (library, name) == ("sklearn", "FrozenEstimator"):
            whole = Step(place, fitted.estimator)
        elif any(base.__name__ == "BaseSearchCV" for base in type(fitted).__mro__):
            if not hasattr(fitted, "best_estimator_"):
                raise ModelError(f"This {name} has no best estimator. Fit it with refit=True.")
            whole = Step(inside(place, "estimator"), fitted.best_estimator_)
        else:
            return steps, whole

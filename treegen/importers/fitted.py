"""Find the reader for a fitted object, looking inside searches and pipelines."""

from dataclasses import replace
from typing import Any

from treegen.errors import ModelError
from treegen.importers import catboost, lightgbm, sklearn, xgboost
from treegen.importers.ensemble import Ensemble, unsupported
from treegen.importers.kinds import check_fitted, kind_of
from treegen.importers.nodes import Nodes
from treegen.importers.pipeline import behind_steps
from treegen.importers.stages import Column, Lookup
from treegen.ir import Model, Tree

_BOOSTER_READERS = {
    "xgboost": xgboost.read_fitted,
    "lightgbm": lightgbm.read_fitted,
    "catboost": catboost.read_fitted,
}
_BOOSTERS = ("Booster", "CatBoost")
_WRAPPERS = ("XGB", "LGBM", "CatBoost")


def read_fitted(fitted: Any) -> Ensemble:
    steps, final = _unwrap(fitted)
    if isinstance(getattr(final, "model_", None), Model):
        return behind_steps(_read_own(final, fitted), steps)
    library, name = kind_of(final)
    if library == "treegen":
        check_fitted(final)
    is_wrapper = library in _BOOSTER_READERS and name.startswith(_WRAPPERS)
    if library == "sklearn" and name in sklearn.READERS:
        reader = sklearn.READERS[name]
    elif is_wrapper or (library in _BOOSTER_READERS and name in _BOOSTERS):
        reader = _BOOSTER_READERS[library]
    else:
        raise unsupported(
            f"a {type(final).__name__}",
            "It converts scikit-learn's trees, forests and gradient boosting, XGBoost, LightGBM "
            "and CatBoost, alone or at the end of a pipeline.",
        )
    check_fitted(final)
    ensemble = reader(final)
    if name not in _BOOSTERS:
        has_labels = hasattr(final, "predict_proba") and len(final.classes_) > 0
        ensemble = replace(
            ensemble,
            estimator=name,
            classes=sklearn.class_labels(final) if has_labels else ensemble.classes,
            predict=sklearn.estimator_predict(fitted, hasattr(final, "predict_proba")),
        )
    return behind_steps(ensemble, steps)


def own_model(fitted: Any) -> Model | None:
    """A treegen model, or the one inside its estimator, if no steps are in front of it."""
    steps, final = _unwrap(fitted)
    model = getattr(final, "model_", final)
    return model if isinstance(model, Model) and not steps else None


def _read_own(final: Any, outermost: Any) -> Ensemble:
    model: Model = final.model_
    if any(f.kind.is_temporal or not f.number_format.is_plain for f in model.inputs):
        raise unsupported("dates or formatted numbers that pass through a pipeline")
    return Ensemble(
        library="treegen",
        estimator=type(final).__name__,
        n_inputs=len(model.inputs),
        names=model.features,
        columns=[
            Column(index, (Lookup.positions(feature.symbols, unseen=-1),), has_sets=True)
            if feature.is_symbolic
            else Column(index)
            for index, feature in enumerate(model.inputs)
        ],
        nodes=Nodes.joined([_own_nodes(tree) for tree in model.trees]),
        predict=sklearn.estimator_predict(outermost, bool(model.classes)),
        start=model.start,
        classes=model.classes,
        combine=model.combine,
        link=model.link,
        cutoff=model.cutoff,
        positive=model.positive,
        has_split_values=True,
        needs_frame=True,
    )


def _own_nodes(tree: Tree) -> Nodes:
    return Nodes(
        feature=tree.feature,
        threshold=tree.threshold,
        left=tree.left,
        right=tree.right,
        missing_left=tree.missing_left,
        weight=tree.weight,
        value=tree.value,
        sets={node: codes for node in range(tree.n_nodes) if (codes := tree.left_symbols[node])},
        sizes=[tree.n_nodes],
        outputs=[tree.output],
    )


def _unwrap(fitted: Any) -> tuple[list[Any], Any]:
    """The steps in front of the final estimator, and that estimator."""
    steps = []
    while True:
        library, name = kind_of(fitted)
        if (library, name) == ("sklearn", "Pipeline"):
            *first, fitted = (step for _, step in fitted.steps)
            steps += first
        elif (library, name) == ("sklearn", "FrozenEstimator"):
            fitted = fitted.estimator
        elif any(base.__name__ == "BaseSearchCV" for base in type(fitted).__mro__):
            if not hasattr(fitted, "best_estimator_"):
                raise ModelError(f"This {name} has no best estimator. Fit it with refit=True.")
            fitted = fitted.best_estimator_
        else:
            return steps, fitted

"""Make a model of an ensemble: name its inputs and classes, and fold its stages."""

import logging
import math
from collections.abc import Collection, Sequence

from treegen.errors import ModelError, OptionError
from treegen.importers.assumptions import Assumption, are_codes
from treegen.importers.ensemble import Ensemble, InputHints
from treegen.importers.folding.categories import fold_categories
from treegen.importers.folding.inputs import describe_inputs
from treegen.importers.folding.intervals import expand_intervals
from treegen.importers.folding.numbers import fold_numbers
from treegen.importers.folding.splits import FoldedSplits
from treegen.importers.library import Imported, Input, Library
from treegen.importers.stages import whole_numbers_or_text
from treegen.ir import Label, Model
from treegen.ir.decisions import with_decision
from treegen.options import flag

logger = logging.getLogger("treegen")

_OWN_OPTIONS = {
    "missing_value": "an XGBoost",
    "category_codes": "an XGBoost",
    "categories": "a CatBoost",
    "raw_scores": "a CatBoost",
}
_SHAPING = ("first_rounds", "dtype", "sparse", "missing_value", "category_codes", "raw_scores")


def assemble(ensemble: Ensemble, hints: InputHints) -> Imported:
    options, examples = hints.options, hints.examples_of(ensemble.names, ensemble.n_inputs)
    for name in options.given().keys() & _OWN_OPTIONS.keys():
        if (owner := _OWN_OPTIONS[name]).split()[-1] not in ensemble.library:
            raise OptionError(f"{flag(name)} applies only to {owner} model. Leave it out.")
    given_names = options.features
    if ensemble.has_lost_spaces or not ensemble.names:
        recorded = hints.signature.names if hints.signature else ()
        is_same = [name.replace(" ", "_") for name in recorded] == list(ensemble.names)
        if is_same or (len(recorded) == ensemble.n_inputs and not ensemble.names):
            given_names = given_names or tuple(recorded)
        given_names = given_names or tuple(examples.names if examples else ())
    classes, names = _classes(ensemble, options.classes), _names(ensemble, given_names)
    splits = FoldedSplits(ensemble.nodes, ensemble.columns)
    headers = _with_spaces(names) if ensemble.has_lost_spaces and not given_names else {}
    features, inputs = describe_inputs(ensemble, names, headers, splits.tested)
    fold_categories(splits, features, inputs)
    features, intervals = fold_numbers(splits, features)
    positive, cutoff = ensemble.decision
    shaped_by: dict[str, Label] = {"data": "ROWS"} if examples else {}
    for name in _SHAPING:
        if (value := getattr(options, name)) is not None:
            fits_json = not isinstance(value, float) or math.isfinite(value)
            shaped_by[name] = value if fits_json else str(value)
    model = Model(
        inputs=tuple(features),
        trees=splits.trees(),
        label="target",
        classes=classes,
        start=tuple(map(float, ensemble.start)),
        combine=ensemble.combine,
        link=ensemble.link,
        formula=ensemble.formula,
        positive=positive,
        cutoff=cutoff,
        origin=f"{ensemble.library} {ensemble.estimator}",
        options=shaped_by,
        is_weighted=ensemble.is_weighted,
        assumed={
            assumption.value: tuple(names[at] for at in sorted(sources))
            for assumption, sources in {**ensemble.assumed, **_named(inputs)}.items()
        },
    ).without_unused_values()
    if ensemble.threshold:
        model = with_decision(model, *ensemble.threshold)
    if intervals:
        model = expand_intervals(model, intervals)
    if coded := [f.name for f in model.inputs if f.match.is_rounded]:
        logger.info(
            f"The model has no names for the categories of {', '.join(map(repr, coded))}. "
            "Give it the same whole-number codes as in training."
        )
    if ensemble.predict is None:
        return Imported(model, None)
    library = Library(
        name=ensemble.library,
        roundoff=ensemble.roundoff,
        inputs=inputs,
        frame_names=ensemble.names if ensemble.needs_frame else (),
        predict=ensemble.predict,
        is_sparse=ensemble.is_sparse,
    )
    return Imported(model, library)


def _named(inputs: Sequence[Input]) -> dict[Assumption, Collection[int]]:
    """The pandas categories that the library would also take as codes, and read otherwise."""
    named = [
        at
        for at, raw in enumerate(inputs)
        if raw.pandas_dtype and not raw.is_transformed and not are_codes(raw.categories)
    ]
    return {Assumption.NO_CATEGORY_CODES: named} if named else {}


def _names(ensemble: Ensemble, given: Sequence[str]) -> Sequence[str]:
    if given:
        _check_given("--features", given, ensemble.n_inputs, "columns")
    if len(ensemble.names) not in (0, ensemble.n_inputs):
        raise ModelError(f"The model names {len(ensemble.names)} of {ensemble.n_inputs} columns.")
    if not given and not ensemble.names:
        logger.info(
            "The model has no column names, so they are x0, x1, ... --features or --data sets them."
        )
    return given or ensemble.names or [f"x{index}" for index in range(ensemble.n_inputs)]


def _with_spaces(names: Sequence[str]) -> dict[str, str]:
    """Let tables and rows spell each name either way."""
    spaced = {name: name.replace("_", " ") for name in names if "_" in name}
    # n_rows is most likely the true name, and petal_width_(cm) most likely not.
    if name := next((name for name in spaced if not name.isidentifier()), None):
        logger.info(
            f"LightGBM writes spaces in names as underscores, so {name!r} is also found as "
            f"{spaced[name]!r}. SQL takes one spelling, which --features sets."
        )
    return spaced


def _classes(ensemble: Ensemble, given: Sequence[str]) -> tuple[Label, ...]:
    if not given:
        return tuple(ensemble.classes)
    if not ensemble.classes:
        raise OptionError("--classes does not apply, because this model predicts a number.")
    _check_given("--classes", given, len(ensemble.classes), "classes")
    if set(given) == {"False", "True"}:
        return tuple(name == "True" for name in given)
    return tuple(whole_numbers_or_text(given))


def _check_given(flag: str, given: Sequence[str], count: int, what: str) -> None:
    if len(given) != count:
        raise OptionError(f"{flag} gives {len(given)} names, but the model has {count} {what}.")
    if len(set(given)) < count:
        raise OptionError(f"{flag} gives the same name twice.")

"""Make a model of an ensemble: name its inputs and classes, and fold its stages."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from treegen.errors import ModelError, OptionError
from treegen.importers.ensemble import Ensemble, unsupported
from treegen.importers.folding import fold
from treegen.importers.inputs import whole_numbers_or_text
from treegen.importers.library import Imported, Library
from treegen.ir import Cutoff, Feature, Label, Link, Match, Model
from treegen.options.importing import ImportOptions

logger = logging.getLogger("treegen")


def assemble(ensemble: Ensemble, options: ImportOptions) -> Imported:
    classes = _classes(ensemble, options.classes)
    inputs, trees = fold(ensemble, _names(ensemble, options.features))
    features = [raw.feature for raw in inputs]
    if ensemble.has_lost_spaces and not options.features:
        features = _with_spaces(features)
    has_shared_score = len(classes) == 2 and len(ensemble.start) == 1
    model = Model(
        inputs=tuple(features),
        trees=tuple(trees),
        label="target",
        classes=classes,
        start=tuple(map(float, ensemble.start)),
        combine=ensemble.combine,
        link=ensemble.link,
        positive=1 if has_shared_score else ensemble.positive,
        cutoff=_cutoff(ensemble, has_shared_score),
        origin=f"{ensemble.library} {ensemble.estimator}",
    )
    if coded := [f.name for f in model.inputs if f.match in (Match.TRUNCATED, Match.FLOORED)]:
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
        ask=ensemble.predict,
    )
    return Imported(model, library)


def _names(ensemble: Ensemble, given: Sequence[str]) -> Sequence[str]:
    if given:
        _check_given("--features", given, ensemble.n_inputs, "columns")
    if len(ensemble.names) not in (0, ensemble.n_inputs):
        raise ModelError(f"The model names {len(ensemble.names)} of {ensemble.n_inputs} columns.")
    if not given and not ensemble.names:
        logger.info("The model has no column names, so they are x0, x1, ... --features sets them.")
    return given or ensemble.names or [f"x{index}" for index in range(ensemble.n_inputs)]


def _with_spaces(features: list[Feature]) -> list[Feature]:
    """Let tables and rows spell each name either way."""
    if name := next((feature.name for feature in features if "_" in feature.name), None):
        logger.info(
            f"LightGBM writes spaces in names as underscores, so {name!r} is also found as "
            f"{name.replace('_', ' ')!r}. SQL takes one spelling, which --features sets."
        )
    return [replace(f, header=f.name.replace("_", " ")) if "_" in f.name else f for f in features]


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


def _cutoff(ensemble: Ensemble, has_shared_score: bool) -> Cutoff | None:
    if has_shared_score:
        return ensemble.cutoff or _even_cutoff(ensemble)
    return None if ensemble.positive is None else ensemble.cutoff


def _even_cutoff(ensemble: Ensemble) -> Cutoff:
    """The last score whose output the library does not see as above one half."""
    match ensemble.link:
        case Link.SIGMOID:
            # Up to here, 1 + exp(-score) rounds to 2 in the library's precision.
            return Cutoff(1.5 * ensemble.roundoff, inclusive=False)
        case Link.STEP:
            return Cutoff(0.0, inclusive=False)
        case Link.IDENTITY:
            return Cutoff(0.5, inclusive=False)
        case _:
            raise unsupported(f"a classifier whose objective has the {ensemble.link} link")

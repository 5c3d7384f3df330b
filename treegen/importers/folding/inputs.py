"""Work out each raw input's type from the stages that read it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treegen.importers.ensemble import Ensemble, unsupported
from treegen.importers.library import PANDAS_MISSING, Input
from treegen.importers.stages import (
    FLOAT16,
    DerivedColumn,
    Fill,
    Flag,
    Lookup,
    Stage,
    apply_stages,
    category_keys,
)
from treegen.ir import Feature, Kind, Match

_NUMBER, _FLOAT32 = Input(), Input(float_type=np.float32)

LeadingStages = tuple[Stage, ...]
"""A column's stages up to the first that is not a Fill, which shows what type the input has."""


def describe_inputs(
    ensemble: Ensemble, names: Sequence[str], headers: Mapping[str, str], tested: Iterable[int]
) -> tuple[list[Feature], list[Input]]:
    """Each input as the model has it, and as the library takes it. `tested` lists columns."""
    features = [Feature(name, header=headers.get(name, "")) for name in names]
    inputs = [_FLOAT32 if at in ensemble.float32_inputs else _NUMBER for at in range(len(names))]
    # For each input: the leading stages of its columns, and whether a split tests such a column.
    chains: dict[int, dict[LeadingStages, bool]] = defaultdict(dict)
    is_tested = set(tested).__contains__
    looked_up = {column.source for column in ensemble.columns if not column.is_number}
    for index, column in enumerate(ensemble.columns):
        if column.source in looked_up:
            own, leading = chains[column.source], leading_stages(column)
            own[leading] = own.get(leading) or is_tested(index)
    for source, own in chains.items():
        if lookups := list(dict.fromkeys(r[-1] for r in own if r and isinstance(r[-1], Lookup))):
            features[source], raw = _described(features[source], own, lookups)
            inputs[source] = raw._replace(float_type=inputs[source].float_type)
    for column in ensemble.columns:
        if column.stages[:1] == (FLOAT16,):
            inputs[column.source] = inputs[column.source]._replace(float_type=np.float16)
        if column.source in looked_up:
            inputs[column.source] = _behind_step(inputs[column.source], column.stages)
    return features, inputs


def _behind_step(raw: Input, stages: Sequence[Stage]) -> Input:
    """Note whether the library gets the input as a pandas category, after some other stage."""
    for at, stage in enumerate(stages):
        if at and isinstance(stage, Lookup) and stage.pandas_dtype:
            is_unknown = np.isnan(apply_stages(stages[: at + 1], np.array([object()]))[0])
            hands_on = raw.hands_on_unseen or bool(is_unknown)
            return raw._replace(
                pandas_dtype="object", is_transformed=True, hands_on_unseen=hands_on
            )
    return raw


def leading_stages(column: DerivedColumn) -> LeadingStages:
    return column.stages[: column.n_leading_fills + 1]


def _described(
    number: Feature, chains: Mapping[LeadingStages, bool], lookups: Sequence[Any]
) -> tuple[Feature, Input]:
    if any(len(lookup.code_of) < len(lookup.categories) for lookup in lookups):
        raise unsupported(f"column {number.name!r}, which has two categories with the same text,")
    known: dict[Any, Any] = {}
    for lookup in lookups:
        known.update(zip(lookup.code_of, lookup.categories, strict=True))
    sentinels = [s.sentinel for each in chains for s in each if isinstance(s, Fill | Flag)]
    sentinels = [sentinel for sentinel in sentinels if sentinel == sentinel]
    known.update(zip(category_keys(sentinels), sentinels, strict=True))
    categories = list(known.values())
    types = set(map(type, categories))
    # An imputer, or a gap among them, turns booleans into 0.0 and 1.0.
    are_flags = types == {bool} or (types == {float} and set(categories) == {0, 1})
    if are_flags:
        categories = [False, True] if bool in types else [0.0, 1.0]
    missing = None if any(lookup.is_missing_none for lookup in lookups) else math.nan
    raw = Input(categories, missing, next(filter(None, (x.pandas_dtype for x in lookups)), None))
    if len({lookup.rounding for lookup in lookups}) > 1:
        raise unsupported(
            f"column {number.name!r}, which its models round to a category in different ways,",
            "Train them on a pandas category.",
        )

    tested = [leading for leading, is_tested in chains.items() if is_tested]
    is_only_matched = all(each and isinstance(each[-1], Lookup | Flag) for each in tested)
    if not is_only_matched or not all(issubclass(each, str) for each in set(map(type, known))):
        if all(issubclass(each, int | float) for each in types):  # fractions, say
            return number, raw
        kinds = " and ".join(sorted(each.__name__ for each in types))
        advice = "Give pd.cut its labels=." if kinds == "Interval" else "Train on text."
        raise unsupported(f"column {number.name!r}, whose categories are {kinds},", advice)
    details: dict[str, Any]
    if are_flags:
        details = {"categories": (False, True), "match": Match.BOOLEAN}
    elif any(issubclass(each, str) for each in types) or not (known or lookups[0].rounding):
        details = {"categories": tuple(known), "missing": PANDAS_MISSING}
    else:
        details = {
            "categories": tuple(map(int, known)),
            "match": lookups[0].rounding or Match.WHOLE,
        }
    details["knows_all_categories"] = not all(lookup.is_partial for lookup in lookups)
    return replace(number, kind=Kind.CATEGORY, **details), raw

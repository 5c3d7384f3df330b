"""The inputs of generated code, with what the trees ask of each."""

import math
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.display import shown
from treegen.ir import Category, Feature, Kind, Label, Match, Model
from treegen.ir.cells import read_cell

_MOST_CATEGORIES_LISTED = 6
_UNITS = {
    Kind.NUMBER: "a number",
    Kind.DATE: "whole days since 1970-01-01",
    Kind.DATETIME: "whole seconds since 1970-01-01 00:00 UTC",
    Kind.TIME: "whole seconds since midnight",
}


class ValueType(Enum):
    """The types that a statically typed language must name, for inputs and for predictions."""

    DOUBLE, INT32, INT64, BOOLEAN, TEXT = range(5)

    @classmethod
    def of_labels(cls, labels: Sequence[Label]) -> "ValueType":
        """The type of a prediction. A model without classes predicts a number."""
        if not labels or isinstance(labels[0], float):
            return cls.DOUBLE
        if isinstance(labels[0], str | bool):
            return cls.TEXT if isinstance(labels[0], str) else cls.BOOLEAN
        return cls.INT32 if all(abs(int(label)) < 2**31 for label in labels) else cls.INT64


class Parameter(NamedTuple):
    feature: Feature
    variable: str
    """The expression for its clean value."""
    converter: str
    """The helper that makes a clean value of a cell. "number" and "string" are the simplest."""
    missing_texts: tuple[str, ...]
    """The spellings of missing that are not known categories."""
    is_plain: bool
    """Whether a cell can be parsed or trimmed without first testing if it is missing."""
    is_number: bool = False
    is_categorical: bool = False
    has_text: bool = False
    tested_codes: tuple[int, ...] = ()
    """The categories that some split lists. Any other is treated as unseen."""
    missing_goes_left: bool = False
    """Whether any split sends a missing category left. If not, it is treated as unseen."""

    @property
    def value_type(self) -> ValueType:
        """Of its clean value. Codes, booleans and dates are doubles, so that NaN can be missing."""
        return ValueType.TEXT if self.has_text else ValueType.DOUBLE

    @property
    def tested_categories(self) -> list[Category]:
        return [self.feature.categories[code] for code in self.tested_codes]

    @property
    def boolean_texts(self) -> tuple[str, ...]:
        """The categories that false and true match, unless those are the usual words."""
        texts = self.feature.boolean_texts if self.converter == "text" else ()
        return () if texts == ("False", "True") else texts

    @property
    def refused_numbers(self) -> tuple[str, ...]:
        return self.feature.refused_numbers(self.tested_categories)

    def category_number(self, code: int) -> int:
        """What a statically typed row holds for a category that is not text."""
        return code if self.feature.match is Match.BOOLEAN else int(self.feature.categories[code])

    def description(self, field: str) -> str:
        """For a comment beside its field in a row type."""
        name, holds = self.feature.name, _holds(self.feature)
        return holds if name == field else f"{shown(name)}: {holds}"


def columns_of(model: Model, variables: Sequence[str]) -> list[Parameter]:
    nodes, features = model.nodes, model.inputs
    goes_left = set(nodes.feature[nodes.missing_left].tolist())
    # Number the categories of all columns in one run, to find those that are listed all at once.
    firsts = np.cumsum([0, *(len(feature.categories) for feature in features)])
    owners = np.repeat(nodes.feature, np.diff(nodes.left_categories.starts))
    is_tested = np.bincount(firsts[owners] + nodes.left_categories.codes, minlength=firsts[-1]) > 0
    return [
        _categorical(feature, variable, is_tested[firsts[at] : firsts[at + 1]], at in goes_left)
        if feature.is_categorical
        else _ordered(feature, variable)
        for at, (feature, variable) in enumerate(zip(features, variables, strict=True))
    ]


def _ordered(feature: Feature, variable: str) -> Parameter:
    is_number = feature.kind is Kind.NUMBER
    converter = "formatted" if is_number and not feature.number_format.is_plain else feature.kind
    is_plain = converter == "number" and not _has_number(feature.missing)
    return Parameter(feature, variable, str(converter), feature.missing, is_plain, is_number)


def _categorical(
    feature: Feature, variable: str, is_tested: NDArray[np.bool_], goes_left: bool
) -> Parameter:
    codes = tuple(np.flatnonzero(is_tested).tolist())
    return Parameter(
        feature,
        variable,
        converter=_category_converter(feature, codes),
        missing_texts=tuple(x for x in feature.missing if math.isnan(read_cell(feature, x))),
        is_plain=not goes_left and feature.match is not Match.BOOLEAN,
        is_categorical=True,
        has_text=feature.has_text,
        tested_codes=codes,
        missing_goes_left=goes_left,
    )


def _category_converter(feature: Feature, tested_codes: Sequence[int]) -> str:
    if feature.match is not Match.TEXT:
        return "flag" if feature.has_flag_codes else feature.match.value
    # Only then does it matter how a number or a boolean is turned into text.
    texts = (str(feature.categories[code]) for code in tested_codes)
    is_ambiguous = any(_spells_a_value(text) or text in feature.boolean_texts for text in texts)
    return "text" if is_ambiguous else "string"


@lru_cache(maxsize=16)  # most columns have the same spellings
def _has_number(texts: tuple[str, ...]) -> bool:
    return any(_spells_a_value(text) and text.lower() != "nan" for text in texts)


def _spells_a_value(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return text.lower() in ("true", "false")
    return True


def _holds(feature: Feature) -> str:
    if feature.number_format.is_percentage:
        return "a percentage, with 45 for 45%"
    if not feature.is_categorical:
        return _UNITS[feature.kind]
    categories = [shown(category) for category in feature.categories[:_MOST_CATEGORIES_LISTED]]
    if feature.match is Match.BOOLEAN:
        return f"0 for {categories[0]}, 1 for {categories[1]}"
    kind = "text" if feature.match is Match.TEXT else "a code"
    return f"{kind} such as {', '.join(categories)}" if categories else kind

"""What happens to a raw value before a library's trees test it, as a chain of stages.

Encoders, imputers, scalers and each library's own quirks are all made of four kinds of stage:
Monotone, Fill, Flag and Lookup. The last field of the first three is the stage's operand. Folding
makes that an array, with a row per split, to run the stages of many columns at once.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.importers.doubles import just_below, last_double_where, last_double_within_float32
from treegen.ir import Floats, Match

Values = NDArray[Any]
"""Doubles, or objects for a categorical column before its first Lookup. NaN is missing."""

Operation = Callable[[Floats, Any], Floats]


class Monotone(NamedTuple):
    """A function of doubles that never decreases, and keeps NaN."""

    function: Operation
    inverse: Operation
    operand: Any = 0.0

    def apply(self, values: Values) -> Floats:
        return self.function(values.astype(np.float64, copy=False), self.operand)

    def pull_back(self, thresholds: Floats) -> Floats:
        """The largest input whose output is at most each threshold, or NaN if there is none."""
        return self.inverse(thresholds, self.operand)

    def of(self, operand: float) -> "Monotone":
        return Monotone(self.function, self.inverse, operand)


def _arithmetic(function: Operation, guess: Operation) -> Monotone:
    """Rounding leaves no exact inverse, so search from a guess."""

    def inverse(limits: Floats, operand: Any) -> Floats:
        return last_double_where(lambda x: function(x, operand) <= limits, guess(limits, operand))

    return Monotone(function, inverse)


def monotone(function: Callable[[Floats], Any]) -> Monotone:
    """From any function of a flat array that never decreases. It is given no NaN."""

    def apply(values: Floats, _: Any = None) -> Floats:
        results, is_present = np.full(values.shape, np.nan), values == values
        if is_present.any():
            with np.errstate(all="ignore"):
                results[is_present] = np.ravel(function(values[is_present]))
        return results

    def inverse(thresholds: Floats, _: Any) -> Floats:
        limits, position = np.unique(thresholds, return_inverse=True)
        guesses = np.where(apply(np.array([-np.inf])) <= limits, 0.0, np.nan)
        last = last_double_where(lambda x: apply(x) <= limits, guesses)
        return last[position].reshape(thresholds.shape)

    return Monotone(apply, inverse)


def bins(edges: Any, side: Literal["left", "right"]) -> Monotone:
    """The number of the value's bin. `side` says which bin a value on an edge is in."""
    return monotone(lambda values: np.searchsorted(edges, values, side))


def _guess_addend(sums: Floats, other: Any) -> Floats:
    # A sum up to half an ulp larger rounds to the same, and that is many ulps of a small addend.
    step = -just_below(-sums) - sums
    guesses: Floats = sums - other + np.where(np.isfinite(step), step / 2, 0)
    return guesses


ADD = _arithmetic(np.add, _guess_addend)
MULTIPLY = _arithmetic(np.multiply, np.divide)
DIVIDE = _arithmetic(np.divide, np.multiply)
AT_MOST = Monotone(np.minimum, lambda limits, most: np.where(limits >= most, np.inf, limits))
AT_LEAST = Monotone(np.maximum, lambda limits, least: np.where(limits < least, np.nan, limits))
FLOAT32 = Monotone(
    lambda values, _: values.astype(np.float32).astype(np.float64),
    lambda limits, _: last_double_within_float32(limits),
)
FLOAT16 = monotone(lambda values: values.astype(np.float16))


class Fill(NamedTuple):
    """Replace `sentinel`, and a missing value, with `value`."""

    sentinel: Any
    value: Any

    def apply(self, values: Values) -> Values:
        values = values.astype(object) if isinstance(self.value, str) else values
        return np.where(_is_hit(values, self.sentinel), self.value, values)


class Flag(NamedTuple):
    """1 for `sentinel` or a missing value, and 0 for any other."""

    sentinel: Any

    def apply(self, values: Values) -> Floats:
        return _is_hit(values, self.sentinel).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Lookup:
    """Replace each category with its code, or with another category."""

    categories: Sequence[Any]
    codes: Sequence[Any]
    unseen: Any = math.nan
    missing: float = math.nan
    rounding: Match | None = None
    """How the library makes a whole number of its input, if it takes bare codes."""
    pandas_dtype: str | None = None
    """The dtype of the categories, if the library wants this column as a pandas category."""
    is_missing_none: bool = False
    """Whether training spelled a missing value as None, which encoders tell from NaN."""

    is_partial: bool = False
    """Whether it lists only the categories that some split tests."""

    @classmethod
    def positions(cls, categories: Sequence[Any], **details: Any) -> "Lookup":
        return cls(categories, range(len(categories)), **details)

    @classmethod
    def bare_codes(cls, codes: Sequence[int], rounding: Match) -> "Lookup":
        return cls(codes, codes, unseen=-1, rounding=rounding, is_partial=True)

    @cached_property
    def code_of(self) -> dict[Any, Any]:
        """By `category_keys`."""
        return dict(zip(category_keys(self.categories), self.codes, strict=True))

    @cached_property
    def gives_text(self) -> bool:
        return str in map(type, (self.unseen, *self.codes))

    def apply(self, values: Values) -> Values:
        cells = values.ravel().tolist()
        if self.rounding is not None:
            whole = math.floor if self.rounding is Match.FLOORED else int
            cells = [whole(x) if isinstance(x, float) and math.isfinite(x) else x for x in cells]
        codes = map(self.code_of.get, category_keys(cells), repeat(self.unseen))
        found = np.fromiter(codes, object if self.gives_text else np.float64).reshape(values.shape)
        return np.where(values != values, self.missing, found)


Stage = Monotone | Fill | Flag | Lookup


class DerivedColumn(NamedTuple):
    """A column as the trees see it: one input, after some stages."""

    source: int
    stages: tuple[Stage, ...] = ()
    has_sets: bool = False
    """Whether its splits test a set of codes, and not a threshold."""

    def then(self, *stages: Stage) -> "DerivedColumn":
        return DerivedColumn(self.source, self.stages + stages, self.has_sets)

    @property
    def is_number(self) -> bool:
        return Lookup not in map(type, self.stages)

    @property
    def is_float32(self) -> bool:
        return self.is_number and FLOAT32 in self.stages

    def from_float32(self) -> "DerivedColumn":
        """The same column, where the library is given the input as float32."""
        is_changed = self.is_number and self.stages[:1] != (FLOAT32,)
        return self._replace(stages=(FLOAT32, *self.stages)) if is_changed else self

    @property
    def n_leading_fills(self) -> int:
        for at, stage in enumerate(self.stages):
            if not isinstance(stage, Fill):
                return at
        return len(self.stages)


def apply_stages(stages: Sequence[Stage], values: Values) -> Values:
    for stage in stages:
        values = stage.apply(values)
    return values


def pull_back(stages: Sequence[Stage], thresholds: Floats) -> Floats:
    """The largest raw number whose result is at most each threshold, special values aside."""
    for stage in reversed(stages):
        if isinstance(stage, Monotone):
            thresholds = stage.pull_back(thresholds)
    return thresholds


def category_keys(values: Sequence[Any]) -> list[Any]:
    """Equal for categories that match by value: 4, 4.0 and "4"."""
    return [x if isinstance(x, str) or not _is_whole(x) else str(int(x)) for x in values]


def _is_whole(value: Any) -> bool:
    return isinstance(value, int) or (isinstance(value, Real) and float(value).is_integer())


def _is_hit(values: Values, sentinel: Any) -> NDArray[np.bool_]:
    is_hit: NDArray[np.bool_] = (values != values) | (values == sentinel)
    return is_hit


def whole_numbers_or_text(texts: Sequence[str]) -> list[Any]:
    """Integers if every text is one, written plainly, and otherwise the texts."""
    is_whole = all(
        len(text) < 16 and text.removeprefix("-").isdecimal() and str(int(text)) == text
        for text in texts
    )
    return [int(text) for text in texts] if is_whole else list(texts)

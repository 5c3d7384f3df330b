"""What happens to a raw value before a library's trees test it, as a chain of stages.

Encoders, imputers, scalers and each library's own quirks are all made of these few.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.importers.doubles import last_double_where, last_double_within_float32
from treegen.ir import Floats, Match

Values = NDArray[Any]
"""Doubles, or objects for a symbolic column that no Lookup has met yet. NaN is missing."""


@dataclass(frozen=True, eq=False)
class Monotone:
    """A function of doubles that never decreases, and keeps NaN."""

    function: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats] | None = None
    """`pull_back` in closed form, where there is one."""

    def apply(self, values: Values) -> Floats:
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):
            return self.function(values.astype(np.float64, copy=False))

    def pull_back(self, thresholds: Floats) -> Floats:
        """The largest input whose output is at most each threshold, or NaN if there is none."""
        if self.inverse is not None:
            return self.inverse(thresholds)
        distinct, position = np.unique(thresholds, return_inverse=True)
        return last_double_where(lambda x: self.apply(x) <= distinct, len(distinct))[position]


FLOAT32 = Monotone(lambda x: x.astype(np.float32).astype(np.float64), last_double_within_float32)


@dataclass(frozen=True, eq=False)
class Fill:
    """Replace `sentinel`, and a missing value, with `value`."""

    sentinel: Any
    value: Any

    def apply(self, values: Values) -> Values:
        filled = values.astype(object if isinstance(self.value, str) else values.dtype)
        filled[_is_hit(values, self.sentinel)] = self.value
        return filled


@dataclass(frozen=True, eq=False)
class Flag:
    """1 for `sentinel` or a missing value, and 0 for any other."""

    sentinel: Any

    def apply(self, values: Values) -> Floats:
        return _is_hit(values, self.sentinel).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Lookup:
    """Replace each category with its code."""

    categories: Sequence[Any]
    codes: Sequence[float]
    unseen: float = math.nan
    missing: float = math.nan
    rounding: Match | None = None
    """How the library makes a whole number of its input, if it takes bare codes."""
    pandas_dtype: str | None = None
    """The dtype of the categories, if the library wants this column as a pandas category."""
    is_missing_none: bool = False
    """Whether training spelled a missing value as None, which encoders tell from NaN."""

    @classmethod
    def positions(cls, categories: Sequence[Any], **details: Any) -> "Lookup":
        return cls(categories, range(len(categories)), **details)

    @classmethod
    def bare_codes(cls, codes: Sequence[int], rounding: Match) -> "Lookup":
        return cls(codes, codes, unseen=-1, rounding=rounding)

    @cached_property
    def _code_of(self) -> dict[Any, float]:
        return dict(zip(map(symbol_key, self.categories), self.codes, strict=True))

    def apply(self, values: Values) -> Floats:
        return np.array([self._code(value) for value in values.tolist()], np.float64)

    def _code(self, value: Any) -> float:
        if value != value:
            return self.missing
        if self.rounding is not None and isinstance(value, float) and math.isfinite(value):
            value = math.floor(value) if self.rounding is Match.FLOORED else int(value)
        return self._code_of.get(symbol_key(value), self.unseen)


Stage = Monotone | Fill | Flag | Lookup


@dataclass(frozen=True)
class Column:
    """A column as the trees see it: one input, after some stages."""

    source: int
    stages: tuple[Stage, ...] = ()
    has_sets: bool = False
    """Whether its splits test a set of codes, and not a threshold."""

    def then(self, *stages: Stage) -> "Column":
        return Column(self.source, self.stages + stages, self.has_sets)

    @property
    def n_leading_fills(self) -> int:
        others = (at for at, stage in enumerate(self.stages) if not isinstance(stage, Fill))
        return next(others, len(self.stages))

    @property
    def first_reader(self) -> Stage | None:
        """The first stage that is not a Fill. It shows what type the input must have."""
        return next(iter(self.stages[self.n_leading_fills :]), None)


def apply_stages(stages: Sequence[Stage], values: Values) -> Values:
    for stage in stages:
        values = stage.apply(values)
    return values


def symbol_key(value: Any) -> Any:
    """Equal for symbols that match by value: 4, 4.0 and "4"."""
    if isinstance(value, int) or (isinstance(value, Real) and float(value).is_integer()):
        return str(int(value))  # type: ignore[arg-type]
    return value


def _is_hit(values: Values, sentinel: Any) -> NDArray[np.bool_]:
    is_hit: NDArray[np.bool_] = (values != values) | (values == sentinel)
    return is_hit

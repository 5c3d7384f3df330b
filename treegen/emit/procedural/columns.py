"""The inputs of generated code, with what the trees ask of each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from treegen.ir import LEAF, Feature, Kind, Match, Model, Symbol
from treegen.ir.cells import read_cell


@dataclass(frozen=True)
class Column:
    feature: Feature
    variable: str
    """The expression for its clean value."""
    tested_codes: tuple[int, ...]
    """The symbols that some split lists. Any other is as good as unseen."""
    missing_goes_left: bool
    """Whether it does at any split. If not, a missing symbol is as good as unseen."""

    @property
    def tested_symbols(self) -> list[Symbol]:
        return [self.feature.symbols[code] for code in self.tested_codes]

    @cached_property
    def is_number(self) -> bool:
        return self.feature.kind is Kind.NUMBER

    @cached_property
    def is_symbolic(self) -> bool:
        return self.feature.is_symbolic

    @property
    def has_text(self) -> bool:
        return self.feature.is_symbolic and self.feature.match is Match.TEXT

    @cached_property
    def missing_texts(self) -> tuple[str, ...]:
        """The spellings of missing that are not known symbols."""
        feature = self.feature
        if not feature.is_symbolic:
            return feature.missing
        return tuple(text for text in feature.missing if math.isnan(read_cell(feature, text)))

    @property
    def is_plain(self) -> bool:
        """Whether a cell that parses as a number, or trims as text, needs no closer look."""
        if self.is_symbolic:  # a missing symbol may then pass for an unseen one
            return not self.missing_goes_left and self.feature.match is not Match.BOOLEAN
        return self.converter == "number" and not _has_number(self.missing_texts)

    @cached_property
    def converter(self) -> str:
        """The helper that makes a clean value of a cell. "number" and "string" are the simplest."""
        feature = self.feature
        if self.has_text:
            # Only then does it matter how a number or a boolean is turned into text.
            is_ambiguous = any(_spells_a_value(str(symbol)) for symbol in self.tested_symbols)
            return "text" if is_ambiguous else "string"
        if feature.is_symbolic:
            return "flag" if feature.has_flag_codes else feature.match.value
        is_formatted = self.is_number and not feature.number_format.is_plain
        return "formatted" if is_formatted else feature.kind.value


def columns_of(model: Model, variables: Sequence[str]) -> list[Column]:
    tested = np.concatenate([tree.feature for tree in model.trees])
    missing_left = np.concatenate([tree.missing_left for tree in model.trees])
    goes_left = np.bincount(tested[missing_left & (tested != LEAF)], minlength=len(variables))
    codes = _tested_codes(model)
    return [
        Column(feature, variable, codes.get(index, ()), bool(goes_left[index]))
        for index, (feature, variable) in enumerate(zip(model.inputs, variables, strict=True))
    ]


def _tested_codes(model: Model) -> dict[int, tuple[int, ...]]:
    firsts = np.cumsum([0, *(len(feature.symbols) for feature in model.inputs)])
    is_tested = np.zeros(firsts[-1], np.bool_)
    for tree in model.trees:
        if len(tree.left_symbols.codes):
            owners = np.repeat(tree.feature, np.diff(tree.left_symbols.starts))
            is_tested[firsts[owners] + tree.left_symbols.codes] = True
    return {
        index: tuple(np.flatnonzero(is_tested[firsts[index] : firsts[index + 1]]).tolist())
        for index, feature in enumerate(model.inputs)
        if feature.is_symbolic
    }


@lru_cache(maxsize=16)  # most columns have the same spellings
def _has_number(texts: tuple[str, ...]) -> bool:
    return any(_spells_a_value(text) and text.lower() != "nan" for text in texts)


def _spells_a_value(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return text.lower() in ("true", "false")
    return True

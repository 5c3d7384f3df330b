"""Work out each raw input's type from the stages that read it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from treegen.importers.ensemble import unsupported
from treegen.importers.stages import Column, Fill, Flag, Lookup, symbol_key
from treegen.ir import Feature, Kind, Match, Symbol

# DuckDB and pandas read columns of these words as booleans, which must still find their symbols.
_TRUTH_PAIRS = (["no", "yes"], ["false", "true"], ["f", "t"])


@dataclass(frozen=True)
class Input:
    feature: Feature
    categories: Sequence[Any] = ()
    """The values that some stage knows, in the library's own types. One per symbol, if any."""
    missing: float | None = math.nan
    """How the library spells a missing value."""
    pandas_dtype: str | None = None


def describe_input(name: str, columns: Sequence[Column], tested: Sequence[Column]) -> Input:
    """The input behind `columns`, of which the trees test `tested`."""
    readers = dict.fromkeys(column.first_reader for column in columns)
    lookups = [reader for reader in readers if isinstance(reader, Lookup)]
    if not lookups:
        return Input(Feature(name))
    known = [category for lookup in lookups for category in lookup.categories]
    known += [sentinel for column in columns for sentinel in _sentinels(column)]
    categories = list({symbol_key(category): category for category in known}.values())
    if any(len(set(map(symbol_key, each.categories))) < len(each.categories) for each in lookups):
        raise unsupported(f"column {name!r}, which has two categories that read alike,")
    if _are_flags(categories):
        categories = [False, True] if isinstance(categories[0], bool) else [0.0, 1.0]
    elif _are_truth_words(categories):
        categories.sort(key=str.lower)
    is_only_matched = all(isinstance(column.first_reader, Lookup | Flag) for column in tested)
    feature = _symbolic(name, categories, lookups[0].rounding) if is_only_matched else None
    if feature is None and not all(isinstance(category, int | float) for category in categories):
        kinds = " and ".join(sorted({type(category).__name__ for category in categories}))
        raise unsupported(f"column {name!r}, whose categories are {kinds},", "Train on text.")
    missing = None if any(lookup.is_missing_none for lookup in lookups) else math.nan
    return Input(feature or Feature(name), categories, missing, lookups[0].pandas_dtype)


def _are_flags(categories: Sequence[Any]) -> bool:
    """An imputer, or a gap among them, turns booleans into 0.0 and 1.0."""
    types = set(map(type, categories))
    return types == {bool} or (types == {float} and set(categories) == {0, 1})


def _are_truth_words(categories: Sequence[Any]) -> bool:
    is_pair = len(categories) == 2 and all(isinstance(category, str) for category in categories)
    return is_pair and sorted(map(str.lower, categories)) in _TRUTH_PAIRS


def _sentinels(column: Column) -> list[Any]:
    stages = column.stages[: column.n_leading_fills + 1]
    sentinels = [stage.sentinel for stage in stages if isinstance(stage, Fill | Flag)]
    return [sentinel for sentinel in sentinels if sentinel == sentinel]


def _symbolic(name: str, categories: Sequence[Any], rounding: Match | None) -> Feature | None:
    """None if the categories cannot be symbols: fractions, say."""
    keys = [symbol_key(category) for category in categories]
    if not all(isinstance(key, str) for key in keys):
        return None
    symbols: Sequence[Symbol]
    if _are_flags(categories):
        symbols, match = (False, True), Match.BOOLEAN
    elif _are_truth_words(categories):
        symbols, match = categories, Match.BOOLEAN
    elif any(isinstance(category, str) for category in categories) or not (keys or rounding):
        symbols, match = keys, Match.TEXT
    else:
        symbols, match = [int(key) for key in keys], rounding or Match.WHOLE
    return Feature(name, Kind.SYMBOL, tuple(symbols), match)


def whole_numbers_or_text(texts: Sequence[str]) -> list[Any]:
    """Integers if every text is one, written plainly, and otherwise the texts."""
    is_whole = all(
        len(text) < 16 and text.removeprefix("-").isdecimal() and str(int(text)) == text
        for text in texts
    )
    return [int(text) for text in texts] if is_whole else list(texts)

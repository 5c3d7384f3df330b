"""Turn encoded rows into the raw cells that generated code meets."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from enum import Enum
from functools import lru_cache
from itertools import compress, cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TableError
from treegen.ir import Category, Feature, Floats, Kind, Match, Model, NumberFormat
from treegen.ir.cells import UNSEEN, clean_value, has_percent_sign, may_be_fraction, read_cell
from treegen.ir.feature import FALSE_WORDS, TRUE_WORDS

_RESPELLED_ROWS = 1_000
_RESPELLED_CELLS = 50_000


class Spelling(Enum):
    """How a sample writes its cells. In a made column, all but None have one Python type."""

    CLEAN = "clean values"  # float, date, time or the category's own type; None if missing
    SPECIAL = "NaN and infinity"  # as CLEAN, but number columns hold NaN and infinities
    RETYPED = "other types"  # whole-number categories as floats; booleans and digits as ints
    TEXT = "text"  # as csv.DictReader gives them, with every spelling of missing and of categories
    GIVEN = "the user's own cells"  # of any types


@dataclass(frozen=True, eq=False)
class Sample:
    spelling: Spelling
    cells: Mapping[str, list[Any]]
    """A list for each input that the model uses, by name."""
    matrix: Floats
    """The same rows, encoded: (rows, all of the model's inputs)."""

    @classmethod
    def of_cells(
        cls, model: Model, spelling: Spelling, cells: Mapping[str, list[Any]], n_rows: int
    ) -> "Sample":
        matrix = np.full((n_rows, len(model.inputs)), np.nan)
        for index, feature in enumerate(model.inputs):
            if feature.name in cells:
                matrix[:, index] = [read_cell(feature, cell) for cell in cells[feature.name]]
        return cls(spelling, cells, matrix)

    @property
    def n_rows(self) -> int:
        return len(self.matrix)

    def part(self, is_kept: NDArray[np.bool_]) -> "Sample":
        if is_kept.all():
            return self
        flags = is_kept.tolist()
        cells = {name: list(compress(column, flags)) for name, column in self.cells.items()}
        return Sample(self.spelling, cells, self.matrix[is_kept])


def make_samples(model: Model, matrix: Floats) -> list[Sample]:
    """All rows as clean values, then a spread of them in each other spelling."""
    used = {index: model.inputs[index] for index in model.used_inputs}
    clean = {f.name: clean_cells(f, matrix[:, index]) for index, f in used.items()}
    samples = [Sample(Spelling.CLEAN, clean, matrix)]
    if (is_small := _small_percentages(model, matrix)).any():
        # Only text can hold these, since they need their sign.
        bare = np.where(is_small, np.nan, matrix)
        own = {f.name: clean_cells(f, bare[:, index]) for index, f in used.items()}
        rows = np.flatnonzero(is_small.any(axis=1)).tolist()
        samples = [Sample(Spelling.CLEAN, own, bare), _respelled(model, Spelling.TEXT, clean, rows)]
        clean = own
    n_rows = max(50, min(_RESPELLED_ROWS, _RESPELLED_CELLS // max(len(used), 1), 4 * len(matrix)))
    rows = np.resize(np.random.default_rng(0).permutation(len(matrix)), n_rows).tolist()
    return samples + [_respelled(model, spelling, clean, rows) for spelling in _SPELLERS]


def _small_percentages(model: Model, matrix: Floats) -> NDArray[np.bool_]:
    is_small = np.zeros(matrix.shape, np.bool_)
    for index in model.used_inputs:
        is_small[:, index] = may_be_fraction(model.inputs[index].number_format, matrix[:, index])
    return is_small


def _respelled(
    model: Model, spelling: Spelling, clean: Mapping[str, list[Any]], rows: list[int]
) -> Sample:
    cells = {}
    for feature in map(model.inputs.__getitem__, model.used_inputs):
        values = [clean[feature.name][row] for row in rows]
        # Each value takes its spellings in turn, so that all of them come up.
        turns = {value: cycle(_SPELLERS[spelling](feature, value)) for value in set(values)}
        cells[feature.name] = [next(turns[value]) for value in values]
    return Sample.of_cells(model, spelling, cells, len(rows))


def clean_cells(feature: Feature, column: Floats) -> list[Any]:
    cells: NDArray[np.object_]
    if feature.kind is Kind.NUMBER:
        cells = column.astype(object)
        cells[np.isnan(column)] = None
    else:
        distinct, position = np.unique(column, return_inverse=True)
        cells = np.array([_clean_cell(feature, x) for x in distinct.tolist()], object)[position]
    listed: list[Any] = cells.tolist()
    return listed


def _clean_cell(feature: Feature, encoded: float) -> Any:
    is_unseen = feature.is_categorical and encoded == UNSEEN
    return _unseen_category(feature) if is_unseen else clean_value(feature, encoded)


def _unseen_category(feature: Feature) -> str | int | None:
    if feature.match is Match.BOOLEAN:
        return None  # a typed column cannot hold a third value
    if feature.match.is_numeric:
        return next(n for n in range(len(feature.categories) + 1) if n not in feature.codes)
    text = "unseen"
    while text in feature.codes:
        text += "_"
    return text


def _special(feature: Feature, value: Any) -> list[Any]:
    if feature.kind is not Kind.NUMBER:
        return [value]
    if value is None:
        return [math.nan, *(feature.missing_range or ())]
    return [value] * 5 + [math.inf, -math.inf]


def _retyped(feature: Feature, value: Any) -> list[Any]:
    if not feature.is_categorical or value is None:
        return [value]
    if feature.match is Match.BOOLEAN:
        return [feature.codes[value]]
    if feature.match.is_numeric:
        return [float(value), float(value), value + 0.5, value - 0.5]
    if _are_plain_digits(feature.categories):
        return [int(value) if value in feature.codes else -1]
    return [value]


@lru_cache(maxsize=1)  # asked for each value of a column
def _are_plain_digits(categories: tuple[Category, ...]) -> bool:
    return all(re.fullmatch("0|[1-9][0-9]{0,8}", str(category)) for category in categories)


def _text(feature: Feature, value: Any) -> list[Any]:
    if value is None:
        return [text for text in feature.missing if text not in feature.codes] or [None]
    if feature.kind is Kind.NUMBER:
        return _number_texts(feature.number_format, value)
    if feature.kind.is_temporal:
        return _timestamp_texts(feature, value)
    if feature.match is Match.BOOLEAN:
        words = (FALSE_WORDS, TRUE_WORDS)[feature.codes[value]]
        return [str(value), words[0].upper(), *words]
    if feature.match.is_numeric:
        return [str(value), f"{value}.0"]
    padded = [f"{space}{value}{space}" for space in feature.padding or " "]
    return [value, *padded, value.swapcase()]


def _number_texts(number_format: NumberFormat, number: float) -> list[str]:
    marks = str.maketrans({".": number_format.decimal, ",": number_format.thousands})
    plain, grouped = repr(number).translate(marks), f"{number:,}".translate(marks)
    texts = [grouped + unit for unit in number_format.units] + [grouped, plain]
    return (
        list(filter(has_percent_sign, texts)) if may_be_fraction(number_format, number) else texts
    )


def _timestamp_texts(feature: Feature, timestamp: date | time) -> list[str]:
    texts = [str(timestamp), timestamp.isoformat()]
    for date_format in feature.date_formats[:1]:
        with suppress(TableError):  # such as a zone, which a plain timestamp leaves blank
            read_cell(feature, own := timestamp.strftime(date_format))
            texts.insert(0, own)
    return texts


_SPELLERS = {Spelling.SPECIAL: _special, Spelling.RETYPED: _retyped, Spelling.TEXT: _text}

"""Encode cells for a model's features, however this table spells them."""

import logging
import re
import unicodedata
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from treegen.display import counted
from treegen.errors import TableError
from treegen.ir import Feature, Floats, Kind, Match, Model
from treegen.ir.cells import UNSEEN, read_cell, symbol_codes
from treegen.ir.feature import FALSE_WORDS, TRUE_WORDS
from treegen.table.cells.conventions import Conventions
from treegen.table.cells.ordered import Ordered, read_moments, read_numbers
from treegen.table.cells.percentages import check_scale, shifted
from treegen.table.raw.column import Column, Mask, to_mask
from treegen.table.raw.rows import Rows
from treegen.table.raw.sharing import map_columns

logger = logging.getLogger("treegen")

_TRUTH = {word: float(word in TRUE_WORDS) for word in FALSE_WORDS + TRUE_WORDS}
_MOST_WARNINGS = 5


class Encoder:
    """Encodes the batches of one table, and keeps count of what to warn of."""

    def __init__(self, model: Model, positions: dict[int, int], conventions: Conventions) -> None:
        self.model, self.positions, self.conventions = model, positions, conventions
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._has_checked_scale: set[int] = set()

    def matrix(self, rows: Rows) -> Floats:
        # Pages of zeros cost nothing until they are touched, and unused inputs never are.
        matrix = np.zeros((rows.n_rows, len(self.model.inputs)), order="F")
        for index, feature in enumerate(self.model.inputs):
            if feature.is_symbolic and not feature.symbols:
                matrix[:, index] = np.nan

        def fill(index: int) -> None:
            matrix[:, index] = self._encode(index, rows)

        map_columns(fill, sorted(self.positions) if rows.n_rows else (), rows.n_rows)
        return matrix

    def warn(self) -> None:
        most_first = sorted(self._counts.items(), key=lambda item: (-item[1], item[0]))
        for name, count in most_first[:_MOST_WARNINGS]:
            logger.warning(
                f"Column {name!r} has {counted(count, 'cell')} with symbols that the model has not "
                f"seen, such as {self._examples[name]}. They match no symbol in any test."
            )
        if len(self._counts) > _MOST_WARNINGS:
            logger.warning(f"So have {len(self._counts) - _MOST_WARNINGS:,} more columns.")

    def _encode(self, index: int, rows: Rows) -> Floats:
        feature, position = self.model.inputs[index], self.positions[index]
        column = rows.spelled(position) if feature.is_symbolic else rows.column(position)
        if not column.is_readable:
            raise TableError(
                f"Column {column.name!r} holds {column.dtype.base_type()} cells, but the "
                f"model needs a {feature.kind}."
            )
        if feature.is_symbolic:
            return self._symbols(feature, column.distinct())
        if not column.is_text and not _has_fitting_type(column, feature.kind):
            cells = column.values
            is_present = to_mask(
                cells.is_not_nan() if cells.dtype.is_float() else cells.is_not_null()
            )
            if is_present.any():
                raise _unreadable(feature, column, is_present)
            return np.full(len(column), np.nan)
        if feature.kind.is_temporal:
            return _with_strays(feature, read_moments(column, self.conventions, feature)).per_row()
        found = _with_strays(feature, read_numbers(column, self.conventions, feature))
        return self._in_model_units(index, found).per_row()

    def _symbols(self, feature: Feature, column: Column) -> Floats:
        cells = column.values.to_list()
        codes = np.array(symbol_codes(feature, cells), float)
        was_unseen = codes == UNSEEN
        if feature.match is not Match.TEXT and column.is_text and column.is_saved_as_text:
            trimmed = column.values.str.strip_chars(feature.padding or " ")
            was_unseen |= to_mask(trimmed != column.values.str.strip_chars())
        if not was_unseen.any():
            return column.spread(codes)
        missing = self.conventions.added_missing
        for position in np.flatnonzero(was_unseen) if column.is_text else ():
            if column.is_saved_as_text:
                codes[position] = _respelled(feature, cells[position])
            if codes[position] == UNSEEN and cells[position].strip() in missing:
                codes[position] = np.nan
        is_respelled, is_unseen = was_unseen & (codes >= 0), codes == UNSEEN
        if is_respelled.any() and not self.conventions.options.tidy:
            raise TableError(
                f"Column {column.name!r}: {column.first(is_respelled)} is padded or spelled unlike "
                "the symbol that the model knows, so generated code would not match it. "
                "Give --tidy to match it here."
            )
        if is_unseen.any():
            self._counts[column.name] += int(column.counts[is_unseen].sum())
            self._examples.setdefault(column.name, column.first(is_unseen))
        return column.spread(codes)

    def _in_model_units(self, index: int, found: Ordered) -> Ordered:
        has_sign = "%" in found.number_format.units
        if has_sign == ("%" in self.model.inputs[index].number_format.units):
            return found
        if self.conventions.options.percent == "fraction":
            return replace(found, values=shifted(found.values, -2 if has_sign else 2))
        if self.conventions.options.percent is None and index not in self._has_checked_scale:
            self._has_checked_scale.add(index)
            check_scale(self.model, index, found)
        return found


def _has_fitting_type(column: Column, kind: Kind) -> bool:
    dtype = column.dtype
    if kind is Kind.TIME:
        return dtype in (pl.Time, pl.Datetime)
    if kind.is_temporal:
        return dtype in (pl.Date, pl.Datetime)
    return not column.holds_moments


def _with_strays(feature: Feature, found: Ordered) -> Ordered:
    """Read the cells that the model has a meaning for, and refuse the rest."""
    if not found.strays:
        return found
    texts = found.column.values.filter(found.is_stray).str.strip_chars()
    meanings = {}
    for text in texts.unique(maintain_order=True):
        try:
            meanings[text] = _stray_value(feature, text)
        except TableError:
            is_bad = to_mask(found.column.values.str.strip_chars() == text)
            raise _unreadable(feature, found.column, is_bad) from None
    values = found.values.copy()
    values[found.is_stray] = [meanings[text] for text in texts]
    return replace(found, values=values)


def _stray_value(feature: Feature, text: str) -> float:
    if feature.kind is not Kind.NUMBER or text in feature.missing:
        return read_cell(feature, text)
    if text.lower() not in _TRUTH:
        raise TableError(text)
    return _TRUTH[text.lower()]


def _unreadable(feature: Feature, column: Column, is_bad: Mask) -> TableError:
    advice = " Correct it, or name it with --missing." if column.is_text else ""
    return TableError(
        f"Column {column.name!r}: {column.first(is_bad)} is not a {feature.kind}, "
        f"which the model needs.{advice}"
    )


def _respelled(feature: Feature, text: str) -> float:
    text = text.strip()
    spellings = [text, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))]
    if feature.match.is_numeric:
        spellings.append(re.sub(r",0{1,2}$", "", text))
    codes = (read_cell(feature, spelling) for spelling in spellings)
    return next((code for code in codes if code != UNSEEN), UNSEEN)

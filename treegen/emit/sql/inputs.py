"""Each input of the model, read once, and the conditions that splits put on it."""

import math
import sys
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from treegen.emit.sql import cells
from treegen.emit.sql.cells import Cell
from treegen.emit.sql.dialects import Dialect
from treegen.emit.sql.moments import moment
from treegen.emit.sql.plan import case
from treegen.ir import Kind, Match, Model
from treegen.ir.cells import clean_value

_LARGEST = sys.float_info.max
_MOST_INPUTS_TO_FILL = 400
_MOST_LEAVES_READ_BY_PEOPLE = 200
_LONGEST_REPEATED_READING = 25


class OrderedInput:
    """A number, date or time."""

    def __init__(self, cell: Cell, is_flag: bool, may_repeat: bool, may_fill: bool) -> None:
        self.cell = cell
        dialect, feature = cell.dialect, cell.feature
        self.is_filled = may_fill and feature.kind is Kind.NUMBER
        self._literals: dict[float, str] = {}
        if feature.kind.is_temporal:
            self.value = self.or_nan = cell.staged("", moment(cell))
            return
        self.or_nan = cells.number(cell, is_flag)
        """As `value`, but perhaps NaN in place of NULL. No engine finds NaN at most a number."""
        self.value = dialect.without_nan(self.or_nan)
        if feature.missing_range is not None:
            self.value = _outside(cell, cell.staged("number", self.value, False))
        if feature.missing_range is not None or not (may_repeat and _is_short(cell, self.or_nan)):
            self.value = self.or_nan = cell.staged("", self.value, is_text=False)

    @cached_property
    def lowest_if_missing(self) -> str:
        return self._filled("low", -_LARGEST)

    @cached_property
    def highest_if_missing(self) -> str:
        return self._filled("high", _LARGEST)

    def _filled(self, part: str, filling: float) -> str:
        filled = f"COALESCE({self.value}, {self.cell.dialect.number(filling)})"
        return self.cell.staged(part, filled, is_text=False)

    def condition(self, threshold: float, missing_left: bool, tests_left: bool) -> str:
        """True for just the rows that go to the tested side. For the rest it may be NULL."""
        takes_missing = missing_left == tests_left
        if threshold == math.inf:
            return _all_or_none(self.value, tests_left, takes_missing)
        literal = self._literals.get(threshold) or self._literal(threshold)
        comparison = f"<= {literal}" if tests_left else f"> {literal}"
        if self.is_filled and threshold < _LARGEST:
            filled = self.lowest_if_missing if missing_left else self.highest_if_missing
            return f"{filled} {comparison}"
        if takes_missing:
            return f"({self.or_nan} {comparison} OR {self.value} IS NULL)"
        return f"{self.or_nan if tests_left else self.value} {comparison}"

    def _literal(self, threshold: float) -> str:
        dialect, feature = self.cell.dialect, self.cell.feature
        if feature.kind.is_temporal:
            literal = dialect.string(str(clean_value(feature, threshold)))
        else:
            literal = dialect.threshold(threshold)
        self._literals[threshold] = literal
        return literal


class SymbolInput:
    def __init__(self, cell: Cell, tells_missing: bool, may_repeat: bool) -> None:
        self.cell = cell
        match = cell.feature.match
        if match is Match.TEXT:
            reading = cells.text_symbol(cell, tells_missing)
        elif match is Match.BOOLEAN:
            reading = cells.boolean_symbol(cell)
        else:
            reading = cells.whole_symbol(cell)
            if tells_missing and match is Match.WHOLE:
                reading = cell.dialect.without_nan(reading)
        is_repeated = may_repeat and _is_short(cell, reading)
        self.value = reading if is_repeated else cell.staged("", reading, match is Match.TEXT)

    def condition(self, codes: Sequence[int], missing_left: bool, tests_left: bool) -> str:
        dialect, feature = self.cell.dialect, self.cell.feature
        takes_missing = missing_left == tests_left
        if not codes:
            return _all_or_none(self.value, not tests_left, takes_missing)
        symbols = codes if feature.match is Match.BOOLEAN else [feature.symbols[c] for c in codes]
        is_in = dialect.is_in if feature.match is Match.TEXT else dialect.is_among
        listed = is_in(self.value, list(map(str, symbols)), not tests_left)
        return f"({listed} OR {self.value} IS NULL)" if takes_missing else listed


Input = OrderedInput | SymbolInput


def read_inputs(model: Model, raw: Sequence[Cell], dialect: Dialect) -> list[Input]:
    """One for each of the model's inputs, from its raw cell."""
    tested, threshold, missing_left = (
        np.concatenate([getattr(tree, name) for tree in model.trees])
        for name in ("feature", "threshold", "missing_left")
    )
    may_repeat = model.is_single_tree
    # With the missing cells filled in, either side of any split is a single comparison.
    may_fill = is_tuned_for_speed(model, dialect) and len(model.inputs) <= _MOST_INPUTS_TO_FILL
    inputs: list[Input] = []
    for index, cell in enumerate(raw):
        splits = tested == index
        if cell.feature.is_symbolic:
            inputs.append(SymbolInput(cell, bool(missing_left[splits].any()), may_repeat))
        else:
            cuts = threshold[splits]
            is_flag = bool(0 <= cuts.min() == cuts.max() < 1)
            inputs.append(OrderedInput(cell, is_flag, may_repeat, may_fill))
    return inputs


def is_tuned_for_speed(model: Model, dialect: Dialect) -> bool:
    """Whether splits test their rarer side, rather than the one that reads best."""
    return dialect.is_vectorized and model.n_leaves > _MOST_LEAVES_READ_BY_PEOPLE


def _is_short(cell: Cell, reading: str) -> bool:
    return len(reading) <= len(cell.sql) + _LONGEST_REPEATED_READING


def _outside(cell: Cell, value: str) -> str:
    """`value`, or NULL in the feature's range of missing values."""
    bounds = zip("<>", cell.feature.missing_range or (), strict=True)
    tests = [
        f"{value} {sign} {cell.dialect.threshold(x)}" for sign, x in bounds if math.isfinite(x)
    ]
    return case([(" OR ".join(tests) or "1 = 0", value)])


def _all_or_none(value: str, takes_present: bool, takes_missing: bool) -> str:
    if takes_present == takes_missing:
        return f"1 = {int(takes_present)}"
    return f"{value} IS {'NOT ' * takes_present}NULL"

"""Each input of the model, read once, and the conditions that splits put on it."""

import math
from collections.abc import Sequence

import numpy as np

from treegen.emit.sql import cells
from treegen.emit.sql.cells import Cell
from treegen.emit.sql.in_place import CodeInPlace, NumberInPlace, suits
from treegen.emit.sql.moments import moment
from treegen.emit.sql.plan import case
from treegen.ir import Floats, Match, Model
from treegen.ir.cells import clean_value

_MANY_THRESHOLDS = 2_000
_LONGEST_REPEATED_READING = 30


class OrderedInput:
    """A number, date or time. `or_nan` is `value`, but may be NaN in place of NULL."""

    def __init__(self, cell: Cell, is_flag: bool, may_repeat: bool, is_crowded: bool) -> None:
        self.cell, self.is_crowded = cell, is_crowded
        self._literals: dict[float, str] = {}
        if cell.feature.kind.is_temporal:
            self.value = self.or_nan = cell.staged("", moment(cell))
            return
        self.value = cells.number(cell, is_flag)
        if cell.feature.missing_range is not None:
            self.value = _outside(cell, cell.staged("number", self.value, is_text=False))
        elif may_repeat and _is_short(cell, self.value):
            self.or_nan = cells.typed_number(cell, is_flag)
            return
        self.value = self.or_nan = cell.staged("", self.value, is_text=False)

    def condition(self, threshold: float, missing_left: bool, tests_left: bool) -> str:
        """True for just the rows that go to the tested side. For the rest it may be NULL."""
        takes_missing = missing_left == tests_left
        if threshold == math.inf:
            return _all_or_none(self.value, tests_left, takes_missing)
        literal = self._literals.get(threshold) or self._literal(threshold)
        # NaN is at most no number, but some engines put it above them all.
        test = f"{self.or_nan} <= {literal}" if tests_left else f"{self.value} > {literal}"
        return f"({test} OR {self.value} IS NULL)" if takes_missing else test

    def _literal(self, threshold: float) -> str:
        dialect, feature = self.cell.dialect, self.cell.feature
        if feature.kind.is_temporal:
            literal = dialect.string(str(clean_value(feature, threshold)))
        else:
            literal = dialect.threshold(threshold)
        if self.is_crowded:
            literal = dialect.one_of_many(literal, self.value)
        self._literals[threshold] = literal
        return literal


class SymbolInput:
    def __init__(self, cell: Cell, tells_missing: bool, may_repeat: bool) -> None:
        self.cell = cell
        match = cell.feature.match
        # Listing the spellings of missing beside the symbols spares a helper column.
        self.lists_missing = match is Match.TEXT and may_repeat and cell.dialect.tests_in_place
        if match is Match.TEXT:
            reading = cells.text_symbol(cell, tells_missing and not self.lists_missing)
        elif match is Match.BOOLEAN:
            reading = cells.boolean_symbol(cell)
        else:
            reading = cells.whole_symbol(cell, tells_missing)
        is_repeated = may_repeat and _is_short(cell, reading)
        self.value = reading if is_repeated else cell.staged("", reading, match is Match.TEXT)

    def condition(self, codes: Sequence[int], missing_left: bool, tests_left: bool) -> str:
        dialect, feature = self.cell.dialect, self.cell.feature
        takes_missing = missing_left == tests_left
        symbols = codes if feature.match is Match.BOOLEAN else [feature.symbols[c] for c in codes]
        texts = [*map(str, symbols), *self.cell.missing * (self.lists_missing and missing_left)]
        if not texts:
            return _all_or_none(self.value, not tests_left, takes_missing)
        is_in = dialect.is_in if feature.match is Match.TEXT else dialect.is_among
        listed = is_in(self.value, texts, not tests_left)
        return f"({listed} OR {self.value} IS NULL)" if takes_missing else listed


Input = OrderedInput | SymbolInput | NumberInPlace | CodeInPlace


def read_inputs(model: Model, raw: Sequence[Cell]) -> list[Input]:
    """One for each of the model's inputs, from its raw cell."""
    tested, threshold, missing_left = (
        np.concatenate([getattr(tree, name) for tree in model.trees])
        for name in ("feature", "threshold", "missing_left")
    )
    may_repeat = model.is_single_tree
    is_crowded = len(set(threshold.tolist())) > _MANY_THRESHOLDS
    inputs: list[Input] = []
    for index, cell in enumerate(raw):
        splits = tested == index
        is_in_place = suits(model, cell)
        if cell.feature.is_symbolic and is_in_place:
            inputs.append(CodeInPlace(cell, cell.feature.has_flag_codes))
        elif cell.feature.is_symbolic:
            inputs.append(SymbolInput(cell, bool(missing_left[splits].any()), may_repeat))
        elif is_in_place:
            is_flag = _parts_0_from_1(threshold[splits])
            inputs.append(NumberInPlace(cell, is_flag, not may_repeat, is_crowded))
        else:
            is_flag = _parts_0_from_1(threshold[splits])
            inputs.append(OrderedInput(cell, is_flag, may_repeat, is_crowded))
    return inputs


def _parts_0_from_1(thresholds: Floats) -> bool:
    """Whether these are what learners choose for a column of just 0 and 1."""
    cut = float(thresholds.min())
    return 0 <= cut == float(thresholds.max()) < 1 and abs(2 * cut - round(2 * cut)) < 1e-6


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

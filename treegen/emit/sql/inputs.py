"""Each input of the model, cleaned once, and the conditions that splits put on it.

A condition is true for just the rows that go to the tested side, and may be NULL for the rest.
`takes_missing` says whether missing values go to that side. It is None if none gets that far.
"""

import math
from collections.abc import Sequence
from functools import cache, cached_property

from treegen.emit.sql import categories, datetimes, numbers
from treegen.emit.sql.cells import Cell
from treegen.emit.sql.formatting import case
from treegen.emit.sql.plan import Role
from treegen.ir import Floats, Match, Model

_MANY_LEAVES = 2_000
_MOST_FLAGS_PER_CATEGORY = 64


class OrderedInput:
    """A number, date or time."""

    def __init__(self, cell: Cell, thresholds: Floats, is_model_large: bool) -> None:
        self.cell, self._is_model_large = cell, is_model_large
        if cell.feature.kind.is_temporal:
            self.value = datetimes.cleaned(cell)
        else:
            number = numbers.number(cell, _parts_0_from_1(thresholds))
            number = numbers.without_misreadings(cell, number, set(thresholds.tolist()))
            number = numbers.without_fractions(cell, number)
            self.value = cell.cleaned(_outside_gap(cell, number))
        self.literal = cache(self._literal)

    def condition(self, threshold: float, tests_left: bool, takes_missing: bool | None) -> str:
        if threshold == math.inf:
            return _all_or_none(self.value, tests_left, bool(takes_missing))
        test = f"{self.value} {'<=' if tests_left else '>'} {self.literal(threshold)}"
        return f"({test} OR {self.value} IS NULL)" if takes_missing else test

    def _literal(self, threshold: float) -> str:
        dialect = self.cell.dialect
        if self.cell.feature.kind.is_temporal:
            return datetimes.literal(self.cell, threshold)
        if self._is_model_large:
            return dialect.one_of_many(threshold, self.value)
        return dialect.threshold(threshold)


class CategoryInput:
    def __init__(
        self, cell: Cell, tested: Sequence[int], tells_missing: bool, is_model_large: bool
    ) -> None:
        """`tested` has the codes that some split lists. The rest go where an unseen one goes."""
        self.cell, self._tested = cell, tested
        self._flags = cell.dialect.flags if is_model_large else None
        self._is_text = cell.feature.match is Match.TEXT
        if self._is_text:
            reading = categories.text_category(cell, set(self.spellings(tested)), tells_missing)
        elif cell.feature.match is Match.BOOLEAN:
            reading = categories.boolean_category(cell, tells_missing)
        else:
            reading = categories.whole_category(cell, tells_missing)
        self.value = cell.cleaned(reading, is_text=self._is_text)

    def condition(self, codes: Sequence[int], tests_left: bool, takes_missing: bool | None) -> str:
        if not codes:
            return _all_or_none(self.value, not tests_left, bool(takes_missing))
        dialect, value = self.cell.dialect, self.value
        if self._flags and 1 < len(codes) >= len(self._tested) / _MOST_FLAGS_PER_CATEGORY:
            value, chosen = self._number, set(codes)
            flags = [(code in chosen) == tests_left for code in (None, *self._tested)]
            listed = self._flags.is_set(flags, value)
        else:
            is_in = dialect.is_in if self._is_text else dialect.is_among
            listed = is_in(value, self.spellings(codes), not tests_left)
        return f"({listed} OR {value} IS NULL)" if takes_missing else listed

    @cached_property
    def _number(self) -> str:
        """A helper column for the category's place among the tested ones."""
        cell, spellings = self.cell, self.spellings(self._tested)
        literals = list(map(cell.dialect.string, spellings)) if self._is_text else spellings
        assert self._flags is not None
        place = self._flags.position(self.value, cell.dialect.array(literals))
        return cell.plan.add(f"{cell.feature.name} code", place, Role.TREE)

    def spellings(self, codes: Sequence[int]) -> list[str]:
        """What `value` is for each of these categories."""
        feature = self.cell.feature
        return [str(c if feature.match is Match.BOOLEAN else feature.categories[c]) for c in codes]


Input = OrderedInput | CategoryInput


def read_inputs(model: Model, raw: Sequence[Cell]) -> list[Input]:
    """One for each of the model's inputs, from its raw cell."""
    nodes, inputs = model.nodes, list[Input]()
    is_large = model.n_leaves > _MANY_LEAVES
    for index, cell in enumerate(raw):
        splits = nodes.feature == index
        if cell.feature.is_categorical:
            listed = (nodes.left_categories[node] for node in splits.nonzero()[0].tolist())
            tested, tells_missing = sorted(set().union(*listed)), nodes.missing_left[splits].any()
            inputs.append(CategoryInput(cell, tested, bool(tells_missing), is_large))
        else:
            inputs.append(OrderedInput(cell, nodes.threshold[splits], is_large))
    return inputs


def _parts_0_from_1(thresholds: Floats) -> bool:
    """Whether these are what learners choose for a column of just 0 and 1."""
    cut = float(thresholds.min())
    return 0 <= cut == float(thresholds.max()) < 1 and abs(2 * cut - round(2 * cut)) < 1e-6


def _outside_gap(cell: Cell, number: str) -> str:
    """`number`, or NULL in the feature's range of missing values."""
    if cell.feature.missing_range is None:
        return number
    value = cell.staged("number", number, is_text=False)
    bounds = zip("<>", cell.feature.missing_range, strict=True)
    tests = [
        f"{value} {sign} {cell.dialect.threshold(x)}" for sign, x in bounds if math.isfinite(x)
    ]
    return case([(" OR ".join(tests) or "1 = 0", value)])


def _all_or_none(value: str, takes_present: bool, takes_missing: bool) -> str:
    if takes_present == takes_missing:
        return f"1 = {int(takes_present)}"
    return f"{value} IS {'NOT ' * takes_present}NULL"

"""Conditions on plain numbers and codes that need no helper column, for the ansi dialect.

DuckDB and PostgreSQL put NaN above every number. SQLite does the same with text such as '?', but
casts it to 0. It reads the text '12.5' as a number when the other side of a comparison is a CAST.
"""

import math
import re
from collections.abc import Sequence

from treegen.emit.sql.cells import Cell
from treegen.emit.sql.dialects.ansi import ON_SQLITE
from treegen.emit.sql.dialects.base import with_nan
from treegen.ir import Kind, Link, Match, Model

_EXACT_INTEGERS = 2**53  # SQLite compares larger ones without first rounding them to doubles
_STARTS_AS_NUMBER = re.compile(r"\s*[-+]?\.?\d")


def suits(model: Model, cell: Cell) -> bool:
    """Where a forest needs helper columns anyway, it is quicker to read each input once there."""
    is_one_sum = not model.classes and model.link is Link.IDENTITY
    is_one_sum = is_one_sum and len(model.trees) + any(model.start) <= cell.dialect.terms_per_sum
    return cell.dialect.tests_in_place and (model.is_single_tree or is_one_sum) and _is_plain(cell)


def _is_plain(cell: Cell) -> bool:
    feature = cell.feature
    if feature.is_symbolic:
        is_whole = feature.match is Match.WHOLE
        is_numeric = is_whole and all(abs(int(code)) < _EXACT_INTEGERS for code in feature.symbols)
    else:
        is_numeric = feature.kind is Kind.NUMBER and feature.missing_range is None
    needs_cleaning = feature.padding or any(map(_STARTS_AS_NUMBER.match, feature.missing))
    return is_numeric and feature.number_format.is_plain and not needs_cleaning


class _InPlace:
    def __init__(self, cell: Cell, is_flag: bool) -> None:
        self.cell, self.dialect = cell, cell.dialect
        self.double = cell.dialect.as_double(cell.sql)
        self.without_nan = f"NULLIF({self.double}, 'NaN')"
        self.words = {0: "false", 1: "true"} if is_flag else {}

    def _or_words(self, test: str, numbers: Sequence[int]) -> str:
        """`test`, or the word for one of these numbers: a boolean column may be saved as text."""
        if words := [self.words[number] for number in numbers if number in self.words]:
            is_word = self.dialect.is_in(f"LOWER({self.cell.text})", words)
            return f"({test}\n  OR {ON_SQLITE} AND {is_word})"
        return test


class NumberInPlace(_InPlace):
    def __init__(self, cell: Cell, is_flag: bool, is_in_forest: bool, is_crowded: bool) -> None:
        super().__init__(cell, is_flag)
        self.is_in_forest, self.is_crowded = is_in_forest, is_crowded
        self._tests: dict[tuple[float, bool], str] = {}
        spellings = ", ".join(map(self.dialect.string, with_nan(cell.missing)))
        tests = [f"{cell.sql} <> CAST({cell.sql} AS NUMERIC)", f"{cell.text} NOT IN ({spellings})"]
        tests += [f"LOWER({cell.text}) NOT IN ('false', 'true')"] * is_flag
        cell.plan.faults.append("\nAND ".join(tests))

    def condition(self, threshold: float, missing_left: bool, tests_left: bool) -> str:
        key = threshold, not missing_left
        if key not in self._tests:
            self._tests[key] = self._is_present_on_side(*key)
        return _negated(self._tests[key]) if missing_left == tests_left else self._tests[key]

    def _is_present_on_side(self, threshold: float, is_left: bool) -> str:
        cell, double = self.cell.sql, self.double
        is_not_text = f"({cell} = {double} OR {double} <> 0)"
        if threshold == math.inf:
            return f"{self.without_nan} IS NOT NULL AND {is_not_text}" if is_left else "1 = 0"
        is_negated = self.is_in_forest and not is_left  # quicker than NULLIF, but less plain
        literal = self.dialect.threshold(-threshold if is_negated else threshold)
        if self.is_crowded:
            literal = self.dialect.one_of_many(literal, double)
        if not is_left:
            test = f"-{double} < {literal}" if is_negated else f"{self.without_nan} > {literal}"
            test += f" AND {is_not_text}" * (threshold < 0)
        elif self.words or abs(threshold) >= _EXACT_INTEGERS:
            test = f"{double} <= {literal} AND {is_not_text}"
        else:
            test = f"{cell} <= {self.dialect.as_double(literal)}"
        return self._or_words(test, [0 if is_left else 1])


class CodeInPlace(_InPlace):
    def condition(self, codes: Sequence[int], missing_left: bool, tests_left: bool) -> str:
        cell, dialect = self.cell, self.dialect
        numbers = [int(cell.feature.symbols[code]) for code in codes]
        if len(numbers) == 1:
            test = f"{cell.sql} = {dialect.as_double(str(numbers[0]))}"
        else:
            listed = dialect.is_among(self.double, list(map(str, numbers)))
            test = f"{listed} AND {cell.sql} = {self.double}"
        test = self._or_words(test, numbers)
        if missing_left:
            is_spelled = dialect.is_in(cell.text, cell.missing)
            test = f"({test}\n  OR {self.without_nan} IS NULL\n  OR {ON_SQLITE} AND {is_spelled})"
        return test if tests_left else _negated(test)


def _negated(test: str) -> str:
    return f"NOT COALESCE({test}, 1 = 0)"  # on SQLite, FALSE may be the name of a column

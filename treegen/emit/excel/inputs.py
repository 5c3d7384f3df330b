"""How formulas read and test the cells that people type."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from treegen.emit.excel.sheet import ROW, Sheet, bound, letters, number
from treegen.emit.procedural.columns import Parameter, columns_of
from treegen.ir import Feature, Kind, Match, Model, Tree
from treegen.ir.cells import is_finite_number
from treegen.ir.feature import FALSE_WORDS, FLOAT32_SPLITTER, TRUE_WORDS

EPOCH_SERIAL = 25_569
"""The number that a spreadsheet holds for 1970-01-01."""

_MOST_TESTS_LISTED = 5
_MOST_COUNTS = 20
# A time is a fraction of a day, which may round to just below its whole second.
_CLEANING = {
    Kind.DATE: f"INT({{0}})-{EPOCH_SERIAL}",
    Kind.DATETIME: f"INT(ROUND(({{0}}-{EPOCH_SERIAL})*86400,3))",
    Kind.TIME: "MOD(INT(ROUND({0}*86400,3)),86400)",
    Match.TRUNCATED: "TRUNC({0})",
    Match.FLOORED: f"INT({{0}}*{FLOAT32_SPLITTER}-({{0}}*{FLOAT32_SPLITTER}-{{0}}))",
}


def holds_numbers(feature: Feature) -> bool:
    """Whether its cells are numbers or dates, so that any text is missing or a mistake."""
    return not feature.is_categorical or feature.match.is_numeric


def largest_percentages(model: Model) -> dict[str, int]:
    """By column of percentages, the largest fraction that it takes. Beyond it, 45 may mean 45%."""
    largest = {}
    for index, feature in enumerate(model.inputs):
        if feature.number_format.is_percentage:
            cuts = np.abs(model.thresholds_of(index))
            above_cuts = int(cuts[np.isfinite(cuts)].max(initial=0) // 100) + 1
            largest[feature.name] = max(
                math.ceil(feature.number_format.largest_fraction), above_cuts
            )
    return largest


class Inputs:
    """A column's variable is its cell, or a helper where that needs cleaning.

    Unless the column holds text, whatever is not a number there is missing.
    """

    def __init__(self, model: Model, headings: Sequence[str], sheet: Sheet) -> None:
        self._sheet, self._largest = sheet, largest_percentages(model)
        position = {name: at for at, name in enumerate(headings)}
        self._positions = [position[name] for name in model.features]
        self._raw = columns_of(model, [f"{letters(at)}{ROW}" for at in self._positions])
        self._columns = [each._replace(variable=self._clean(each)) for each in self._raw]

    def has_bad_cell(self) -> str:
        """A test for a cell that should be a number or missing, and is neither. May be empty."""
        numeric = [
            (at, _missing_words(column))
            for at, column in zip(self._positions, self._raw, strict=True)
            if holds_numbers(column.feature)
        ]
        counts = []
        # Neighbours with the same spellings of missing make one range.
        for (_, words), run in groupby(enumerate(numeric), lambda x: (x[1][0] - x[0], x[1][1])):
            ends = [f"{letters(at)}{ROW}" for _, (at, _) in run]
            cells = ":".join(dict.fromkeys((ends[0], ends[-1])))
            counts.append(f"COUNT({cells})+{self._count(f'TRIM({cells})', words)}")
        counts += [
            f"IF(ABS(N({column.variable}))>{self._largest[column.feature.name]},-1,0)"
            for column in self._raw
            if column.feature.name in self._largest
        ]
        counts += [
            f"IF(ISNUMBER({column.variable}),-{self._count(column.variable, numbers)},0)"
            for column in self._raw
            if (numbers := column.refused_numbers)
        ]
        if not counts:
            return ""
        return f"{self._sheet.total('usable cells', counts, _MOST_COUNTS)}<{len(numeric)}"

    def test(self, tree: Tree, node: int) -> tuple[str, bool]:
        """A test for one side of a split, and whether that is the left."""
        column, missing_left = self._columns[tree.feature[node]], bool(tree.missing_left[node])
        value, threshold = column.variable, float(tree.threshold[node])
        if column.is_categorical:
            return self._is_among(column, tree.left_categories[node], missing_left), True
        if threshold == math.inf:
            return ("TRUE" if missing_left else f"ISNUMBER({value})"), True
        is_closed, limit = bound(threshold)
        operator = ((">=", ">") if missing_left else ("<", "<="))[is_closed]
        return f"AND(ISNUMBER({value}),{value}{operator}{limit})", not missing_left

    def _is_among(self, column: Parameter, codes: Sequence[int], or_missing: bool) -> str:
        value = column.variable
        if column.has_text:
            # A blank is missing, even for a model that knows "" as a category.
            texts = [text for code in codes if (text := str(column.feature.categories[code]))]
            return self._is_text(value, texts + ["", *column.missing_texts] * or_missing)
        numbers = [column.category_number(code) for code in codes]
        if len(numbers) > _MOST_TESTS_LISTED:
            tests = [f"SUMPRODUCT(--({self._sheet.range_of(numbers)}={value}))>0"]
        else:
            tests = [f"{value}={each}" for each in numbers]
        if or_missing:
            return _any([f"NOT(ISNUMBER({value}))", *tests])
        # A blank is equal to 0.
        return f"AND(ISNUMBER({value}),{_any(tests)})" if 0 in numbers else _any(tests)

    def _is_text(self, value: str, texts: Sequence[str]) -> str:
        """Unlike = and MATCH, EXACT minds case and knows no wildcards."""
        texts = list(dict.fromkeys(texts))
        if len(texts) > _MOST_TESTS_LISTED:
            return f"{self._count(value, texts)}>0"
        return _any([f"EXACT({value},{self._sheet.literal(text)})" for text in texts])

    def _count(self, values: str, texts: Sequence[str]) -> str:
        return f"SUMPRODUCT(--EXACT({values},{self._sheet.range_of(texts)}))"

    def _clean(self, column: Parameter) -> str:
        feature, cell, sheet = column.feature, column.variable, self._sheet
        heading = f"{feature.name} as read"
        if column.has_text:
            text = self._trimmed(column)
            if set(feature.boolean_texts).isdisjoint(column.tested_categories):
                return text
            no, yes = map(sheet.literal, feature.boolean_texts)
            worded = f"IF(ISLOGICAL({cell}),IF({cell},{yes},{no}),{text})"
            return sheet.helper(f"{feature.name} as a word", worded)
        if not holds_numbers(feature):
            word = f"LOWER(TRIM({cell}))"
            no, yes = (self._is_text(word, words) for words in (FALSE_WORDS, TRUE_WORDS))
            is_missing = self._is_text(f"TRIM({cell})", ["", *column.missing_texts])
            read = f'IF({yes},1,IF({no},0,IF({is_missing},"",-1)))'
            return sheet.helper(heading, f"IF(ISLOGICAL({cell}),IF({cell},1,0),{read})")
        value = _CLEANING.get(feature.match if feature.is_categorical else feature.kind, "{0}")
        if feature.number_format.is_percentage:  # a spreadsheet holds 45% as 0.45
            value = "{0}*100"
        # Pasted text such as -999 becomes a number.
        spelled = dict.fromkeys(map(float, filter(is_finite_number, column.missing_texts)))
        gaps = [f"{cell}={number(each)}" for each in spelled]
        if feature.missing_range:
            low, high = feature.missing_range
            skips_low, least = bound(math.nextafter(low, -math.inf))
            has_high, most = bound(high)
            above, below = ">" if skips_low else ">=", "<=" if has_high else "<"
            gaps.append(f"AND({cell}{above}{least},{cell}{below}{most})")
        if gaps:
            value = f'IF({_any(gaps)},"",{value})'
        if value == "{0}":
            return cell
        return sheet.helper(heading, f'IF(ISNUMBER({cell}),{value.format(cell)},"")')

    def _trimmed(self, column: Parameter) -> str:
        feature, cell, sheet = column.feature, column.variable, self._sheet
        if not feature.padding:
            return cell
        # TRIM also shortens the spaces between words.
        texts = map(str, (*column.tested_categories, *column.missing_texts))
        if feature.padding == " " and not any(" " in text for text in texts):
            return f"TRIM({cell})"
        rest = cell
        for character in feature.padding:
            rest = f'SUBSTITUTE({rest},{sheet.literal(character)},"")'
        rest = sheet.helper(f"{feature.name} without spaces", rest)
        # The text runs from the first character of `rest` to its last. FIND cannot search
        # backward, so the last is replaced with a mark that cannot occur in the cell.
        last = f"RIGHT({rest})"
        mark = f'{last}&REPT(IF({last}="|","!","|"),LEN({cell}))'
        n_lasts = f'LEN({rest})-LEN(SUBSTITUTE({rest},{last},""))'
        end = f"FIND({mark},SUBSTITUTE({cell},{last},{mark},{n_lasts}))"
        text = f"MID(LEFT({cell},{end}),FIND(LEFT({rest}),{cell}),LEN({cell}))"
        return sheet.helper(f"{feature.name} as read", f'IF({rest}="","",{text})')


def _missing_words(column: Parameter) -> tuple[str, ...]:
    """A spelling that is a number is counted as one."""
    return tuple(dict.fromkeys(["", *(x for x in column.missing_texts if not is_finite_number(x))]))


def _any(tests: Sequence[str]) -> str:
    return f"OR({','.join(tests)})" if len(tests) > 1 else tests[0] if tests else "FALSE"

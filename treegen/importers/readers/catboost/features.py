"""CatBoost's columns, and the tests that its splits make on them."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from treegen.errors import ModelError
from treegen.importers.ensemble import check_count, unsupported
from treegen.importers.raw_trees import Indexes
from treegen.importers.readers.catboost.statistics import Statistic, read_statistic
from treegen.importers.readers.fields import Field
from treegen.importers.stages import FLOAT32, DerivedColumn, Lookup, whole_numbers_or_text
from treegen.ir import Floats
from treegen.ir.cells import is_finite_number
from treegen.ir.tree import Flags
from treegen.limits import MAX_COLUMNS


class Features:
    """CatBoost numbers its numeric and its categorical columns apart."""

    def __init__(self, info: Field, tables: Field, is_guessed: bool) -> None:
        """`is_guessed` says that the table of category names does not come from training."""
        for kind in ("text", "embedding"):
            if f"{kind}_features" in info:
                raise unsupported(f"CatBoost's {kind} features")
        numeric, categorical = info.get("float_features", []), info.get("categorical_features", [])
        check_count(len(numeric) + len(categorical), "columns", MAX_COLUMNS)
        self._numeric = numeric.each("flat_feature_index").integers()
        self._categorical = categorical.each("flat_feature_index").integers()
        positions = self._numeric.tolist() + self._categorical.tolist()
        if len(set(positions)) < len(positions):
            raise info.wrong("does not list each column once")
        if sorted(positions) != list(range(len(positions))):
            raise unsupported(
                "a CatBoost model that skips columns, as after drop_unused_features(),",
                "Convert it as it was before that.",
            )
        names = numeric.each("feature_id", "").texts() + categorical.each("feature_id", "").texts()
        self.names = [name for _, name in sorted(zip(positions, names, strict=True))]
        treatments = numeric.each("nan_value_treatment", "").texts()
        self._missing_left = np.array([each != "AsTrue" for each in treatments], np.bool_)
        table = info.get("cat_features_hash", [])
        self._text_of = dict(
            zip(_hashes(table.each("hash")), table.each("value").texts(), strict=True)
        )
        self._info, self._tables, self._is_guessed = info, tables, is_guessed
        # Each statistic that a split tests is one more column, after the inputs.
        self._statistics: list[Statistic] = []
        self._codes: dict[int, dict[str, int]] = {at: {} for at in self._categorical.tolist()}

    def tests(self, splits: Field) -> tuple[Indexes, Floats, Flags, Indexes]:
        """Each one's column, threshold, side for NaN, and the code that it picks out or -1."""
        kinds = splits.each("split_type").texts()
        if others := sorted(set(kinds) - {"FloatFeature", "OneHotFeature", "OnlineCtr"}):
            raise unsupported(f"CatBoost's {others[0]!r} splits")
        is_numeric, is_one_hot, is_statistic = (
            np.array([kind == wanted for kind in kinds], np.bool_)
            for wanted in ("FloatFeature", "OneHotFeature", "OnlineCtr")
        )
        column, code = np.zeros(len(kinds), np.int32), np.full(len(kinds), -1, np.int32)
        threshold, missing_left = np.zeros(len(kinds)), np.zeros(len(kinds), np.bool_)

        numeric = Field(list(compress(splits.value, is_numeric.tolist())), splits.path)
        index = numeric.each("float_feature_index").integers(most=len(self._numeric) - 1)
        column[is_numeric] = self._numeric[index]
        threshold[is_numeric] = numeric.each("border").numbers().astype(np.float32)
        missing_left[is_numeric] = self._missing_left[index]

        if is_statistic.any():
            on_statistics = Field(list(compress(splits.value, is_statistic.tolist())), splits.path)
            column[is_statistic] = self._statistic_columns(on_statistics)
            threshold[is_statistic] = on_statistics.each("border").numbers().astype(np.float32)

        one_hot = Field(list(compress(splits.value, is_one_hot.tolist())), splits.path)
        index = one_hot.each("cat_feature_index").integers(most=len(self._categorical) - 1)
        column[is_one_hot] = self._categorical[index]
        hashes = _hashes(one_hot.each("value"))
        code[is_one_hot] = list(map(self._code, self._categorical[index].tolist(), hashes))
        return column, threshold, missing_left, code

    def _statistic_columns(self, splits: Field) -> Indexes:
        """A split gives only its number among all tests, of which these come last."""
        info = self._info
        n_earlier = sum(
            len(each.get(key, []))
            for kind, key in (("float_features", "borders"), ("categorical_features", "values"))
            for each in info.get(kind, [])
        )
        ends = n_earlier + info["ctrs"].each("borders").lengths().cumsum()
        numbers = splits.each("split_index").integers(None, n_earlier, int(ends.max(initial=0)) - 1)
        used, position = np.unique(np.searchsorted(ends, numbers, "right"), return_inverse=True)
        described = list(info["ctrs"])
        self._statistics = [
            read_statistic(described[at], self._tables, len(self._categorical)) for at in used
        ]
        for statistic in self._statistics:
            for hashed in statistic.hashes:
                self._code(self._categorical.item(statistic.column), hashed)
        return len(self.names) + position

    def _code(self, column: int, hashed: int) -> int:
        if hashed not in self._text_of:
            name = self.names[column] or column
            raise ModelError(
                f"CatBoost keeps only hashes of the categories of {name!r}, and one of them has no "
                "name yet. Give --data (data= in Python) rows that hold every category of "
                "training, including any text that stood for a blank, or list them with "
                "--categories."
            )
        return self._codes[column].setdefault(self._text_of[hashed], len(self._codes[column]))

    def columns(self, counts_all: bool) -> list[DerivedColumn]:
        """Only the categories that `tests` has met are known to be a column's.

        `counts_all` says that a statistic lists every category of training.
        """
        columns = [DerivedColumn(index, (FLOAT32,)) for index in range(len(self.names))]
        # One table of names serves all columns. Where it has "007", the cell "007" is not 7.
        numerals = [text for text in self._text_of.values() if is_finite_number(text)]
        are_plain = str not in map(type, whole_numbers_or_text(numerals))
        counted = {self._categorical.item(each.column) for each in self._statistics if counts_all}
        for index, codes in self._codes.items():
            # Guessed names cannot rule that out, but 0 and 1 must stay numbers to match booleans.
            is_whole = codes.keys() <= {"0", "1"} if self._is_guessed else are_plain
            categories = whole_numbers_or_text(list(codes)) if is_whole else list(codes)
            lookup = Lookup.positions(categories, unseen=-1, is_partial=index not in counted)
            columns[index] = DerivedColumn(index, (lookup,), has_sets=True)
        for at, hashes, values, unseen in self._statistics:
            index = self._categorical.item(at)
            listed = [self._code(index, hashed) for hashed in hashes]
            lookup = Lookup(listed, values, unseen, missing=unseen)
            columns.append(DerivedColumn(index, (*columns[index].stages, lookup)))
        return columns


def _hashes(field: Field) -> Sequence[int]:
    """Splits write them signed, and the table of names unsigned."""
    hashes: list[int] = (field.integers(None, -(2**31), 2**32 - 1) % 2**32).tolist()
    return hashes

"""Encode a table's cells for a model's features."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

import numpy as np

from treegen.display import counted
from treegen.errors import TableError
from treegen.ir import Feature, Floats, Kind, Match, Model
from treegen.ir.cells import (
    AMBIGUOUS_DOT,
    UNSEEN,
    has_percent_sign,
    is_finite_number,
    may_be_fraction,
    read_cell,
    short_years_around,
)
from treegen.ir.feature import FALSE_WORDS, TRUE_WORDS, USUAL_SHORT_YEARS
from treegen.options.tables import ReadOptions
from treegen.table.cells.respelling import respelled, with_options
from treegen.table.cells.values import SECONDS_PER_DAY, read_values, years_of
from treegen.table.raw.column import CellType, Column, Mask, as_text
from treegen.table.raw.rows import Rows

logger = logging.getLogger("treegen")

_TRUTH = {word: float(word in TRUE_WORDS) for word in FALSE_WORDS + TRUE_WORDS}
_MOST_WARNINGS = 5
_ENOUGH_TO_JUDGE = 10
_FAR_ABOVE = 100


class Encoder:
    """Encodes the batches of one table, and keeps count of what to warn of."""

    def __init__(
        self,
        model: Model,
        positions: dict[int, int],
        options: ReadOptions,
        batches: Callable[[], Iterable[Rows]],
    ) -> None:
        """`positions` has the column of each used input, and `batches` gives the table again."""
        self.model, self.positions, self.options, self.batches = model, positions, options, batches
        self._features = {index: model.inputs[index] for index in positions}
        if options.missing or options.decimal or options.date_order or options.first_year:
            self._features = {at: with_options(f, options) for at, f in self._features.items()}
        self._respelled: dict[int, Feature] = {}
        self._unseen_counts: Counter[str] = Counter()
        self._unseen_examples: dict[str, str] = {}

    def matrix(self, rows: Rows) -> Floats:
        # Pages of zeros cost nothing until they are touched, and unused inputs never are.
        matrix = np.zeros((rows.n_rows, len(self.model.inputs)), order="F")
        for index in sorted(self.positions) if rows.n_rows else ():
            matrix[:, index] = self._encode(index, rows)
        return matrix

    def warn(self) -> None:
        most_first = sorted(self._unseen_counts.items(), key=lambda item: (-item[1], item[0]))
        for name, count in most_first[:_MOST_WARNINGS]:
            logger.warning(
                f"Column {name!r} has {counted(count, 'cell')} with categories that the model has "
                f"not seen, such as {self._unseen_examples[name]}. Each split treats them as "
                "none of the categories that it lists."
            )
        if len(most_first) > _MOST_WARNINGS:
            logger.warning(f"So have {len(most_first) - _MOST_WARNINGS:,} more columns.")

    def spelled(self, index: int, rows: Rows) -> Column:
        """An input's cells as they stand. A blank in a file is "" if that is a category."""
        column = rows.spelled(self.positions[index])
        if "" not in self._features[index].categories or not (rows.separator or rows.is_workbook):
            return column
        return replace(column, values=np.array(list(map(as_text, column.values.tolist())), object))

    def _encode(self, index: int, rows: Rows) -> Floats:
        feature, position = self._features[index], self.positions[index]
        is_plain = feature.kind is Kind.NUMBER and feature.number_format.decimal == "."
        if is_plain and rows.separator and not any(map(is_finite_number, feature.missing)):
            column = rows.column(position)
        else:
            column = self.spelled(index, rows)
        if column.cell_type is CellType.OTHER:
            raise TableError(
                f"Column {column.name!r} holds {CellType.OTHER.value}, but the model needs a "
                f"{feature.kind}."
            )
        if feature.is_categorical:
            return self._categories(index, column.distinct(), rows)
        values, is_unread = read_values(feature, column)
        if is_unread.any():
            values[is_unread] = self._read_respelled(index, column, is_unread)
        if is_plain and column.is_text and not self.options.decimal:
            self._check_dots(index, column, values)
        if feature.kind is Kind.NUMBER:
            values = self._on_model_scale(index, column, values, rows)
        return column.spread(values)

    def _read_respelled(self, index: int, column: Column, is_unread: Mask) -> Floats:
        """The values that do not fit the model, in the format that the whole column has."""
        feature = self._features[index]
        if index not in self._respelled:
            columns = (rows.spelled(self.positions[index]) for rows in self.batches())
            years = self._years(index)
            found = respelled(feature, columns, self.options, years)
            if found.has_short_years and not (feature.has_short_years or self.options.first_year):
                found = replace(found, short_years=_short_years(feature, years))
            self._respelled[index] = found
        rest = Column(column.values[is_unread])
        values, is_bad = read_values(self._respelled[index], rest)
        if feature.kind is Kind.NUMBER and is_bad.any():
            # Among larger numbers, N is likelier to mean "none given" than 0.
            words = _TRUTH if self._thresholds(index).max() <= 1 else ("false", "true")
            for at in np.flatnonzero(is_bad).tolist():
                if (word := rest.texts[at].lower()) in words:
                    values[at], is_bad[at] = _TRUTH[word], False
        if is_bad.any():
            is_unread = is_unread.copy()
            is_unread[is_unread] = is_bad
            self._check_centuries(self._respelled[index], column, is_unread)
            advice = " Correct it, or name it with --missing." if column.is_text else ""
            if column.is_saved_as_text:
                advice += " If that row is no data, see --comments, --footer and --header-rows."
            raise TableError(
                f"Column {column.name!r}: {column.first(is_unread)} is not a {feature.kind}, "
                f"which the model needs.{advice}"
            )
        return values

    def _years(self, index: int) -> Floats:
        """Those of a column's thresholds, if it holds dates."""
        kind = self._features[index].kind
        if kind not in (Kind.DATE, Kind.DATETIME):
            return np.empty(0)
        cuts = self.model.thresholds_of(index)
        return years_of(cuts[np.isfinite(cuts)] * (SECONDS_PER_DAY if kind is Kind.DATE else 1))

    def _check_centuries(self, feature: Feature, column: Column, is_unread: Mask) -> None:
        """Say so if a cell is refused only for its century."""
        if not feature.has_short_years or self.options.first_year:
            return
        is_bad = read_values(replace(feature, short_years=USUAL_SHORT_YEARS), column)[1]
        if (is_far := is_unread & ~is_bad).any():
            first, last = feature.short_years
            raise TableError(
                f"Column {column.name!r}: {column.first(is_far)} does not say which century it is "
                f"in, and is not in {first} to {last}, around the model's dates. Give the earliest "
                "possible year with --first-year."
            )

    def _check_dots(self, index: int, column: Column, values: Floats) -> None:
        """Cells such as 3.504 fit the model, but its thresholds may show that 3504 is meant."""
        is_dotted = np.zeros(len(values), np.bool_)
        for at, text in enumerate(column.texts):
            if "." in text and not np.isnan(values[at]):
                if not re.fullmatch(rf"\D*{AMBIGUOUS_DOT}\D*", text):
                    return  # as most columns do at their first cell
                is_dotted[at] = True
        if not is_dotted.any():
            return
        thresholds, typical = self._thresholds(index), np.median(np.abs(values[is_dotted]))
        if typical < thresholds.min() and _FAR_ABOVE * typical < np.median(thresholds):
            raise TableError(
                f"Column {column.name!r}: {column.first(is_dotted)} is far below the model's "
                "thresholds, unless its dot separates thousands. Give --decimal , if it does, or "
                "else --decimal ."
            )

    def _thresholds(self, index: int) -> Floats:
        """Their sizes, without those of splits that only test whether a cell is missing."""
        sizes = np.abs(self.model.thresholds_of(index))
        return sizes[np.isfinite(sizes)] if np.isfinite(sizes).any() else np.zeros(1)

    def _on_model_scale(self, index: int, column: Column, values: Floats, rows: Rows) -> Floats:
        """A percentage is 45 to one table and 0.45 to another."""
        percent, form = self.options.percent, self.model.inputs[index].number_format
        if not form.is_percentage and (percent != "fraction" or not column.is_text):
            return values
        has_sign = np.zeros(len(values), np.bool_)
        if column.is_text:
            has_sign = np.array(list(map(has_percent_sign, column.texts)))
        if not form.is_percentage:
            return np.where(has_sign, _shifted(values, -2), values)
        if percent == "fraction":
            return np.where(has_sign, values, _shifted(values, 2))
        is_doubtful = ~has_sign & (np.abs(values) > 0)
        # A spreadsheet shows 450%, but holds 4.5.
        if percent is None and is_doubtful.any() and not rows.is_workbook:
            if form.largest_fraction:
                is_doubtful &= may_be_fraction(form, values)
            else:
                n_cells = int(column.counts[is_doubtful].sum())
                is_doubtful &= self._look_like_fractions(index, values[is_doubtful], n_cells)
        if percent is None and is_doubtful.any():
            raise TableError(
                f"Column {column.name!r}: {column.first(is_doubtful)} may be a fraction, but the "
                "model learned percentages. Give --percent fraction if 0.45 means 45%, or "
                "--percent points if it means 0.45%."
            )
        return values

    def _look_like_fractions(self, index: int, values: Floats, n_cells: int) -> bool:
        """For a model that takes any bare number: whether these are far below its thresholds."""
        thresholds = self._thresholds(index)
        largest, typical = float(np.abs(values).max()), float(np.median(thresholds))
        if largest < 1 < thresholds.min():
            return True
        return n_cells >= _ENOUGH_TO_JUDGE and typical > 1 and largest <= max(1, typical / 10)

    def _categories(self, index: int, column: Column, rows: Rows) -> Floats:
        feature = self._features[index]
        codes, is_refused = read_values(feature, column)
        codes[is_refused] = UNSEEN
        is_saved_as_text = column.is_text and column.is_saved_as_text
        if self.options.tidy is not False and (is_saved_as_text or is_refused.any()):
            self._match_respelled(index, column, codes)
        if (
            not is_saved_as_text
            and column.is_text
            and rows.is_frame
            and self.model.origin != "treegen"
        ):
            self._check_missing_words(index, column, codes)
        if feature.match.is_rounded and (is_name := is_refused & (codes == UNSEEN)).any():
            raise TableError(
                f"Column {column.name!r}: {column.first(is_name)} is not a number, but the model "
                "knows its categories only by their codes. Give the same codes as in training."
            )
        if feature.has_text and column.values.dtype == np.float32:
            # As a float32, the category 1.1 is 1.10000002.
            for at in np.flatnonzero(codes == UNSEEN).tolist():
                codes[at] = read_cell(feature, str(column.values[at]))
        if (is_unseen := codes == UNSEEN).any() and feature.knows_all_categories:
            self._unseen_counts[column.name] += int(column.counts[is_unseen].sum())
            self._unseen_examples.setdefault(column.name, column.first(is_unseen))
        return column.spread(codes)

    def _match_respelled(self, index: int, column: Column, codes: Floats) -> None:
        """Match categories through spellings that generated code would not, if that is asked."""
        feature, was_unseen = self._features[index], codes == UNSEEN
        is_odd = was_unseen.copy()
        if feature.match is not Match.TEXT:
            cells = zip(column.values.tolist(), column.texts, strict=True)
            padding = feature.padding or " "
            is_odd |= [type(cell) is str and cell.strip(padding) != text for cell, text in cells]
        for position in np.flatnonzero(is_odd).tolist():
            codes[position] = _respelled_category(feature, column.texts[position])
        is_matched = is_odd & (codes >= 0)
        if (is_blanked := was_unseen & np.isnan(codes)).any() and self._tells_gaps_apart(index):
            is_matched |= is_blanked
        if is_matched.any() and not self.options.tidy:
            code = column.spread(codes)[column.spread(is_matched).argmax()]
            known = repr(feature.categories[int(code)]) if code >= 0 else "a missing value"
            raise TableError(
                f"Column {column.name!r}: {column.first(is_matched)} is padded or spelled unlike "
                f"{known}, which the model knows, so generated code may not match it. Give --tidy "
                "to match it here, or --no-tidy if it is another category."
            )

    def _tells_gaps_apart(self, index: int) -> bool:
        """Whether some split parts a missing value from an unseen category, which goes right."""
        nodes = self.model.nodes
        return bool(nodes.missing_left[nodes.feature == index].any())

    def _check_missing_words(self, index: int, column: Column, codes: Floats) -> None:
        """In a file, NA reaches another library as missing. In a frame, it would be unseen."""
        asked = self.options.missing
        is_word = np.isnan(codes) & [x is not None and x not in asked for x in column.values]
        if is_word.any() and self._tells_gaps_apart(index):
            raise TableError(
                f"Column {column.name!r}: {column.first(is_word)} is missing to treegen, but an "
                "unseen category to the model's library. Make it None or NaN, or name it with "
                "missing=."
            )


def _short_years(feature: Feature, years: Floats) -> tuple[int, int]:
    """For a model that learned years in full, those of its thresholds show which are meant."""
    if not len(years):
        return USUAL_SHORT_YEARS
    first, last = short_years_around(int(years.min()), int(years.max()))
    if first > last:
        raise TableError(
            f"Column {feature.name!r} has two-digit years, but the model's dates span centuries. "
            "Give the earliest possible year with --first-year."
        )
    return first, last


def _respelled_category(feature: Feature, text: str) -> float:
    spellings = [text, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))]
    if feature.match.is_numeric:
        spellings.append(re.sub(r",0{1,2}$", "", text))
    elif feature.has_text and text.lower() in ("false", "true"):
        spellings += [word for word in feature.boolean_texts if word.lower() == text.lower()]
    elif feature.lost_spellings:
        plain = re.sub(r"^(-?\d+)\.0$", r"\1", text)  # as pandas saves whole numbers beside a gap
        spellings += [plain, feature.lost_spellings.get(plain, plain)]
    for spelling in spellings:
        with suppress(TableError):
            if (code := read_cell(feature, spelling)) != UNSEEN:
                return code
    return UNSEEN


def _shifted(numbers: Floats, n_places: int) -> Floats:
    """Moving the decimal point, where dividing would not, makes 7% the same double as 0.07."""
    distinct, codes = np.unique(numbers, return_inverse=True)
    moved = [float(Decimal(repr(number)).scaleb(n_places)) for number in distinct.tolist()]
    return np.array(moved).take(codes)

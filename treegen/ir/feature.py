"""A model's input column: its type, and how its raw cells are read (see `cells`)."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from treegen.errors import LimitError, ModelError
from treegen.limits import MAX_CATEGORIES

Category = str | int | bool

ALWAYS_MISSING = ("", "?")
USUAL_MISSING = (
    *ALWAYS_MISSING,
    *("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT"),
    *("NULL", "null", "None", "\\N", "-", "."),
)
FALSE_WORDS = ("false", "no", "f", "n", "0", "0.0")
TRUE_WORDS = ("true", "yes", "t", "y", "1", "1.0")

PERCENT_SIGNS = ("%", "％")
USUAL_SHORT_YEARS = (1969, 2068)
"""How `strptime` reads a year of two digits."""

_DECIMAL = re.compile(r"[-+]?[0-9]{1,40}(?:\.[0-9]+)?")

# Past this, a double no longer holds every whole number, so such categories are kept as text.
LARGEST_WHOLE_CATEGORY = 2**53 - 1

FLOAT32_SPLITTER = 2**29 + 1
"""Where s is a double x times this, s - (s - x) is x rounded to float32 (Veltkamp's method)."""


class Kind(StrEnum):
    """What a column holds. Trees see each as a double, with NaN for a missing cell."""

    NUMBER = "number"
    CATEGORY = "symbol"  # the position in Feature.categories, or cells.UNSEEN
    DATE = "date"  # whole days since 1970-01-01
    DATETIME = "datetime"  # whole seconds since 1970-01-01 00:00, in UTC if it has a zone
    TIME = "time"  # whole seconds since midnight

    @property
    def is_temporal(self) -> bool:
        return self not in (Kind.NUMBER, Kind.CATEGORY)


class Match(StrEnum):
    """How a cell finds its category."""

    TEXT = "text"  # categories are str; the numbers 4 and 4.0 match "4"
    WHOLE = "whole"  # categories are int; 4, 4.0, "4" and "4.0" match 4
    BOOLEAN = "boolean"  # categories are (False, True), or two words such as ("No", "Yes")
    TRUNCATED = "truncated"  # as WHOLE, after rounding toward zero
    FLOORED = "floored"  # as WHOLE, after rounding to float32 and then down, as XGBoost does

    @property
    def is_numeric(self) -> bool:
        return self not in (Match.TEXT, Match.BOOLEAN)

    @property
    def is_rounded(self) -> bool:
        return self in (Match.TRUNCATED, Match.FLOORED)


@dataclass(frozen=True)
class NumberFormat:
    """How a column writes numbers as text. A unit is dropped: "45%" is 45."""

    decimal: str = "."
    thousands: str = ""
    units: tuple[str, ...] = ()
    lenient: bool = False
    """Whether it also has (5), 5- or a typeset minus for -5, `$-` for 0, or full-width digits."""
    largest_fraction: float = 0.0
    """Among percentages, 0.45 with no sign may mean 45% or 0.45%. It is refused up to this size."""

    @property
    def is_percentage(self) -> bool:
        return any(unit in PERCENT_SIGNS for unit in self.units)

    def with_largest_fraction(self, stated: float | None) -> "NumberFormat":
        """For a file that may not state it. Percentages are then taken to reach 100%."""
        return replace(
            self, largest_fraction=float(self.is_percentage) if stated is None else stated
        )

    @property
    def is_plain(self) -> bool:
        return self == NumberFormat()


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Kind = Kind.NUMBER
    categories: tuple[Category, ...] = ()
    match: Match = Match.TEXT
    missing: tuple[str, ...] = USUAL_MISSING
    """Texts that stand for a missing cell, unless they are known categories."""
    padding: str = ""
    """Characters trimmed from both ends of a Match.TEXT cell before it is looked up."""
    number_format: NumberFormat = NumberFormat()
    date_formats: tuple[str, ...] = ()
    """The `strptime` formats of temporal cells, the commonest first. ISO 8601 is always read."""
    short_years: tuple[int, int] = USUAL_SHORT_YEARS
    """The first and last year that `%y` can mean. Two digits that fit none of them are refused."""
    missing_range: tuple[float, float] | None = None
    """Numbers in this closed range take the missing side of every split."""
    header: str = ""
    """The table's own spelling of the name (`$weight`), where that differs."""
    knows_all_categories: bool = True
    """False where the model's library kept only the categories that its splits test."""

    def __post_init__(self) -> None:
        if len(self.categories) > MAX_CATEGORIES:
            raise LimitError(
                f"Column {self.name!r} has {len(self.categories):,} categories; "
                f"the limit is {MAX_CATEGORIES:,}."
            )
        if problem := self._problem():
            raise ModelError(f"Column {self.name!r} {problem}.")

    @property
    def is_categorical(self) -> bool:
        return self.kind is Kind.CATEGORY

    @property
    def has_text(self) -> bool:
        return self.is_categorical and self.match is Match.TEXT

    @property
    def has_short_years(self) -> bool:
        return any("%y" in date_format for date_format in self.date_formats)

    @cached_property
    def has_flag_codes(self) -> bool:
        """Whether its categories are 0 and 1, which is how CatBoost records booleans."""
        return self.is_categorical and self.match is Match.WHOLE and set(self.categories) <= {0, 1}

    @cached_property
    def boolean_texts(self) -> tuple[str, str]:
        """The text categories that false and true match, as when a loader retypes No and Yes."""

        def text(own: str, words: tuple[str, ...]) -> str:
            texts = (str(category) for category in self.categories if self.has_text)
            spelled = [x for x in texts if x.isascii() and x.isalpha() and x.lower() in words]
            return own if own in spelled or not spelled else max(spelled)

        return text("False", FALSE_WORDS), text("True", TRUE_WORDS)

    @cached_property
    def lost_spellings(self) -> dict[str, str]:
        """Maps 7 to the category 007, and 2.5 to 2.50, unless those are categories themselves.

        A cell that is such a number, and not text, is refused.
        """
        found = {}
        for text in filter(_DECIMAL.fullmatch, map(str, self.categories if self.has_text else ())):
            number = float(text)
            plain = str(int(number) if number.is_integer() else number)
            if plain not in self.codes and plain not in self.missing:
                found[plain] = text
        return found

    def refused_numbers(self, tested: Iterable[Category]) -> tuple[str, ...]:
        """As text, the numbers that may be one of these categories without its spelling."""
        wanted = set(tested)
        return tuple(number for number, known in self.lost_spellings.items() if known in wanted)

    @cached_property
    def codes(self) -> dict[Category, int]:
        """The position of each known category."""
        return {category: code for code, category in enumerate(self.categories)}

    def without_values(self) -> "Feature":
        """With no trace of the training table's cells, for a column that the model never tests."""
        categories = self.categories if self.match is Match.BOOLEAN else ()
        missing = tuple(text for text in self.missing if text in USUAL_MISSING)
        form = self.number_format
        units = tuple(unit for unit in form.units if unit in PERCENT_SIGNS)
        return replace(
            self,
            categories=categories,
            missing=missing,
            number_format=replace(
                form, units=units, largest_fraction=min(form.largest_fraction, 1.0)
            ),
            short_years=USUAL_SHORT_YEARS,
        )

    def _problem(self) -> str | None:
        if self.missing_range is not None and (
            self.kind is not Kind.NUMBER or not self.missing_range[0] <= self.missing_range[1]
        ):
            return "has a range of missing values that is not a range of numbers"
        decimal = self.number_format.decimal
        if decimal not in (".", ",") or decimal == self.number_format.thousands:
            return "needs '.' or ',' as its decimal mark, and another mark for thousands"
        largest = self.number_format.largest_fraction
        if largest and not (self.number_format.is_percentage and 0 < largest < math.inf):
            return "needs the unit % and a positive number to have a largest fraction"
        first, last = self.short_years
        if not 1000 <= first <= last <= min(first + 99, 9999):
            return "needs a first and a last four-digit year, at most 99 apart, for two-digit years"
        if not self.is_categorical:
            return "is not categorical, yet lists categories" if self.categories else None
        if len(self.codes) != len(self.categories):
            return "lists a category twice"
        types = set(map(type, self.categories))
        if self.match is Match.BOOLEAN:
            words = [str(category).lower() for category in self.categories]
            is_pair = len(words) == 2 and words[0] in FALSE_WORDS and words[1] in TRUE_WORDS
            is_typed = types in ({bool}, {str})
            return None if is_pair and is_typed else "needs one false and one true category"
        if self.match is Match.TEXT:
            return None if types <= {str} else "has categories that are not text"
        if types <= {int} and all(
            abs(int(code)) <= LARGEST_WHOLE_CATEGORY for code in self.categories
        ):
            return None
        return "has categories that are not whole numbers below 2^53"

"""What Java and Go share: a row type, a reader that fills it from a map, and walks of tables."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from treegen.emit.job import Job
from treegen.emit.procedural.cells import RowReader
from treegen.emit.procedural.columns import Parameter
from treegen.emit.procedural.dates import date_pattern
from treegen.emit.procedural.language import Language
from treegen.emit.procedural.program import Program
from treegen.emit.procedural.tables import LANES, LARGEST_BLOCK
from treegen.errors import LimitError
from treegen.ir import Feature, Floats, Match
from treegen.ir.feature import FALSE_WORDS, TRUE_WORDS

_MOST_SLOTS_IN_A_BLOCK = 8_192


class TypedLanguage(Language):
    """Its template defines the helpers that `TypedProgram` calls by name."""

    has_batch_function = True
    rounding: Mapping[Match, str]
    """A format of the number, for each kind of code that is rounded."""

    @abstractmethod
    def fields(self, names: Sequence[str]) -> list[str]:
        """The name of each column's field in the row type."""

    @abstractmethod
    def constant_name(self, identifier: str) -> str:
        """How an identifier from the namer is written when it names a constant."""

    @abstractmethod
    def local(self, column: Parameter, value: str) -> str:
        """The statement that gives the column's variable its value."""

    @abstractmethod
    def text_set(self, texts: Sequence[str]) -> tuple[str, str]:
        """The type and the value of a constant. So are the next three."""

    @abstractmethod
    def codes(self, categories: Sequence[str] | Sequence[float]) -> tuple[str, str]:
        """A map from each of these categories to its code in a slot."""

    @abstractmethod
    def date_patterns(self, patterns: Sequence[str]) -> tuple[str, str]: ...

    @abstractmethod
    def number_format(self, feature: Feature) -> tuple[str, str]: ...

    @abstractmethod
    def is_category(self, column: Parameter, literal: str) -> str:
        """A test of a text column."""

    def is_among(self, column: Parameter, codes: Sequence[int], or_missing: bool) -> str:
        if column.has_text:
            categories = (self.literal(column.feature.categories[code]) for code in codes)
            tests = [self.is_category(column, category) for category in categories]
        else:
            numbers = (column.category_number(code) for code in codes)
            tests = [f"{column.variable} == {self.literal(number)}" for number in numbers]
        return " || ".join(tests + [self.is_missing(column)] * or_missing) or "false"


@dataclass
class RowField:
    column: Parameter
    name: str
    type: str
    comment: str
    constants: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The type and value of each constant that only this column needs, by name."""
    missing: str = ""
    """The constant that holds its spellings of missing."""
    value: str = ""
    """The expression for its clean value, given `row`."""
    reading: str = ""
    """The expression for the field's value, given the cells."""
    slots: list[tuple[int, str]] = field(default_factory=list)
    """Each slot that it fills, and the expression for that."""


class TypedProgram(Program):
    language: TypedLanguage

    def __init__(self, job: Job, language: TypedLanguage) -> None:
        super().__init__(job, language)
        model = self.model
        if large := [x for x in model.classes if isinstance(x, int) and abs(x) >= 2**63]:
            raise LimitError(f"The class {large[0]} is too large for an integer of 64 bits.")
        self.predicts_at_leaves = self.leaves_return and not job.options.proba
        self.reading = TypedRowReader(self)
        self.fields = self.reading.fields
        if self.has_tables:
            self._add_slots()

    @cached_property
    def sum_lines(self) -> list[str]:
        """The body of the function that holds the trees' statements."""
        language, columns, lines = self.language, [], []
        for each in self.fields:
            is_bare = each.value == f"row.{each.name}"
            columns.append(each.column._replace(variable=each.value) if is_bare else each.column)
            lines += [] if is_bare else [language.local(each.column, each.value)]
        if self.leaves_return:
            return [language.indent + line for line in lines] + self.body(columns)
        lines += map(language.constant.format, self.totals, self.starts)
        result = self.packed(list(map(self.divided, self.totals)))
        closing = f"return {result}{language.semicolon}".split("\n")
        opening, closing = ([language.indent + x for x in each] for each in (lines, closing))
        return [*opening, *self.body(columns), "", *closing]

    @cached_property
    def finishing_lines(self) -> list[str]:
        finisher = self.finisher
        return finisher.returning_class() if self.model.classes else finisher.returning_outputs()

    @cached_property
    def probability_lines(self) -> list[str]:
        return self.finisher.returning_outputs() if self.has_raw_scores else []

    @property
    def block(self) -> int:
        """The rows of a batch that finish one tree before the next starts."""
        room = min(LARGEST_BLOCK, _MOST_SLOTS_IN_A_BLOCK // self.tables.n_slots)
        return max(room - room % LANES, LANES)

    @property
    def node_numbers(self) -> Floats:
        """Thresholds and leaf values. A categorical split has -1, below its slot's number, 0."""
        tables = self.tables
        return np.where(tables.slot >= tables.first_categorical_slot, -1.0, tables.number)

    def _add_slots(self) -> None:
        for slot, (position, missing_is_low) in enumerate(self.tables.slots, 1):
            each = self.fields[position]
            column, value = each.column, each.value
            if column.has_text:
                texts = list(map(str, column.tested_categories))
                codes = self.reading.constant(each, "codes", self.language.codes(texts))
                value = f"textCode({value}, {codes})"
            elif column.is_categorical:
                numbers = [float(column.category_number(code)) for code in column.tested_codes]
                codes = self.reading.constant(each, "codes", self.language.codes(numbers))
                value = f"numberCode({value}, {codes})"
            elif missing_is_low:
                value = f"lowIfMissing({value})"
            each.slots.append((slot, value))


class TypedRowReader(RowReader):
    def __init__(self, program: TypedProgram) -> None:
        super().__init__(program)
        self.language = language = program.language
        columns, self._namer = program.columns, program.namer
        self._usual_missing = next(iter(self.missing_sets), ())
        self.fields = [
            RowField(column, name, language.type_names[column.value_type], column.description(name))
            for column, name in zip(columns, language.fields(program.model.features), strict=True)
        ]
        self.has_padding = any(x.has_text and x.feature.padding for x in columns)
        self.has_missing_text = any(x.has_text and x.missing_goes_left for x in columns)
        self.has_ranges = any(column.feature.missing_range for column in columns)
        for each in self.fields:
            each.missing = language.constant_name("missingTexts")
            if (texts := each.column.missing_texts) != self._usual_missing:
                each.missing = self.constant(each, "missing", language.text_set(texts))
            each.value, each.reading = self._value(each), self._reading(each)

    @property
    def constants(self) -> dict[str, tuple[str, str]]:
        """Those that columns share."""
        sets = {"missingTexts": self._usual_missing} if self.fields else {}
        if self.needs("boolean"):
            sets |= {"falseWords": FALSE_WORDS, "trueWords": TRUE_WORDS}
        language = self.language
        return {language.constant_name(name): language.text_set(sets[name]) for name in sets}

    def constant(self, owner: RowField, what: str, declaration: tuple[str, str]) -> str:
        identifier = self._namer.name(f"{owner.column.variable} {what}")
        owner.constants[name := self.language.constant_name(identifier)] = declaration
        return name

    def _reading(self, each: RowField) -> str:
        column, feature, language = each.column, each.column.feature, self.language
        keys = dict.fromkeys(map(str, (feature.name, *self.other_keys.get(feature.name, ()))))
        converter, details = column.converter, [each.missing]
        if column.has_text:
            words = feature.boolean_texts * self.has_boolean_texts
            converter, details = "text", list(map(language.literal, words))
            if numbers := self.refused_numbers.get(feature.name):
                converter = "spelling"
                details.insert(0, self.constant(each, "lost", language.text_set(numbers)))
        elif converter == "whole":
            converter = "code"
        elif feature.match.is_rounded:
            converter = "number"
        elif converter == "formatted":
            details.append(self.constant(each, "format", language.number_format(feature)))
            if largest := feature.number_format.largest_fraction:
                converter, details = "percentage", [*details, language.number(float(largest))]
        elif feature.kind.is_temporal:
            patterns = [date_pattern(feature, form) for form in feature.date_formats]
            details.append(self.constant(each, "formats", language.date_patterns(patterns)))
            details += map(str, feature.short_years * self.has_short_years)
        cell = f"in.cell({', '.join(map(language.literal, keys))})"
        return f"{cell}.as{converter.title()}({', '.join(details)})"

    def _value(self, each: RowField) -> str:
        feature, language, value = each.column.feature, self.language, f"row.{each.name}"
        if each.column.has_text:
            if feature.padding:
                value = f"trimmed({value}, {language.literal(feature.padding)})"
            # Unless some split sends it left, a missing category is treated as an unseen one.
            if each.column.missing_goes_left:
                value = f"unlessListed({value}, {each.missing})"
            return value
        if feature.is_categorical and feature.match in language.rounding:
            return language.rounding[feature.match].format(value)
        if feature.missing_range:
            low, high = (language.number(float(end)) for end in feature.missing_range)
            return f"unlessWithin({value}, {low}, {high})"
        return value

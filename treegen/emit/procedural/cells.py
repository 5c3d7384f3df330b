"""What the code that reads a row of raw cells needs, whatever its language."""

import re
from collections import Counter
from collections.abc import Sequence

from treegen.emit.procedural.program import Program
from treegen.ir import Feature, Model
from treegen.ir.feature import FALSE_WORDS, TRUE_WORDS

Key = str | int

_NUMBERED = re.compile(r"(?P<label>0|-?[1-9][0-9]{0,14})|column (?P<count>[1-9][0-9]{0,8})")


class RowReader:
    """Says which helpers a template must write. Each language adds the calls of them."""

    def __init__(self, program: Program) -> None:
        original, columns = program.job.original, program.columns
        self.program = program
        self.converters = {column.converter for column in columns}
        self.has_text = any(column.has_text for column in columns)
        self.has_only_text = all(column.has_text for column in columns)
        self.has_dates = self.needs("date", "datetime", "time")
        self.has_plain_numbers = self.needs("number", "truncated", "floored")
        self.parses_numbers = self.has_plain_numbers or self.needs("whole", "formatted", "flag")
        self.is_lenient = any(column.feature.number_format.lenient for column in columns)
        self.has_boolean_texts = any(column.boolean_texts for column in columns)
        self.refused_numbers = {
            column.feature.name: numbers
            for column in columns
            if column.has_text and (numbers := column.refused_numbers)
        }
        self.has_fractions = any(x.feature.number_format.largest_fraction for x in columns)
        self.has_short_years = any(column.feature.has_short_years for column in columns)
        self.date_codes = "".join(form for x in columns for form in x.feature.date_formats)
        # Other libraries do not record that a number or a code was a boolean.
        self.may_have_flags = original.origin != "treegen" and self.has_plain_numbers

        counts = Counter(column.missing_texts for column in columns)
        self.missing_sets = {
            texts: f"MISSING_{number}" if number > 1 else "MISSING"
            for number, (texts, _) in enumerate(counts.most_common(), 1)
        }
        """A constant's name for each distinct set of spellings, with the commonest first."""

        self.other_keys = _other_keys(original, program.model.inputs)

    @property
    def word_sets(self) -> dict[str, tuple[str, ...]]:
        """The texts in each constant set, by its name."""
        sets = {name: texts for texts, name in self.missing_sets.items()}
        if self.needs("boolean"):
            sets |= {"FALSE_WORDS": FALSE_WORDS, "TRUE_WORDS": TRUE_WORDS}
        return sets

    def needs(self, *converters: str) -> bool:
        return not self.converters.isdisjoint(converters)


def _other_keys(model: Model, used: Sequence[Feature]) -> dict[str, list[Key]]:
    """The keys to try, in order, where a row lacks a column's name. None names another column."""
    names = model.features
    is_array = all(name == f"x{position}" for position, name in enumerate(names))
    taken, keys = set(names), {}
    for feature in used:
        numbered = [int(feature.name[1:])] if is_array else _numbered(feature.name)
        if found := [key for key in (*_headers(feature), *numbered) if key not in taken]:
            keys[feature.name] = found
    return keys


def _headers(feature: Feature) -> list[Key]:
    """The table's own spelling. A space also stands for its only empty heading."""
    if feature.header.isspace():
        return [feature.header, ""]
    return [feature.header] if feature.header else []


def _numbered(name: str) -> list[Key]:
    """What pandas calls a column that has a number for a name, or that had no name."""
    if not (match := _NUMBERED.fullmatch(name)):
        return []
    if match["label"]:
        return [int(name)]
    position = int(match["count"]) - 1
    return [position, f"Unnamed: {position}"]

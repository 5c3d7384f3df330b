"""Work out the model's inputs from its branches and from its `# DETAIL of COLUMN:` lines."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from treegen.errors import ModelError, suggest
from treegen.ir import Category, Feature, Kind, Match, NumberFormat
from treegen.ir.text_syntax import implied_match, typed_category, usual_feature
from treegen.modelfile.text.lines import brief, error_at
from treegen.modelfile.text.outline import Outline
from treegen.modelfile.text.settings import Setting, Settings

_TYPES: dict[str, Kind | Match] = {each: each for each in (*Kind, *Match) if each != Kind.CATEGORY}
_DATETIME_PATTERNS = {
    Kind.DATETIME: re.compile(r"\d{4}-\d\d-\d\d[T ]\d.*"),
    Kind.DATE: re.compile(r"\d{4}-\d\d-\d\d"),
    Kind.TIME: re.compile(r"\d\d:\d\d.*"),
}


@dataclass
class _Column:
    name: str
    is_numeric: bool
    number: int
    """The line that first names it."""
    texts: dict[str, int] = field(default_factory=dict)
    """Its categories, or the ends of its ranges, each with the first line that has it."""


def read_inputs(settings: Settings, outlines: Sequence[Outline]) -> tuple[Feature, ...]:
    columns = _columns(settings, outlines)
    for name, details in settings.details.items():
        if name not in columns:
            first = next(iter(details.values()))
            raise first.error(f"there is no column {brief(name)}. {suggest(name, columns)}")
    has_sigils = settings.choice("sigils", ("yes", "no"), "yes") == "yes"
    inputs = []
    for name, column in columns.items():
        takes_sigil = has_sigils and column.is_numeric and f"${name}" not in columns
        inputs.append(_feature(column, settings.details.get(name, {}), f"${name}" * takes_sigil))
    return tuple(inputs)


def _columns(settings: Settings, outlines: Sequence[Outline]) -> dict[str, _Column]:
    columns = {
        name: _Column(name, is_numeric, settings.model["columns"].number)
        for name, is_numeric in settings.columns.items()
    }
    for line in (line for outline in outlines for line in outline.lines[1:]):
        name, is_range = line.test.name, line.test.is_range
        if name not in columns:
            columns[name] = _Column(name, is_range, line.number)
            if settings.columns:
                logging.getLogger("treegen").info("Line %d adds the column %r.", line.number, name)
        column = columns[name]
        if column.is_numeric != is_range:
            kind, form = ("numeric", "$name = low .. high")
            if is_range:
                kind, form = ("categorical", "name = category")
            raise error_at(
                line.number, f"{brief(name)} is {kind} on line {column.number}. Write {form!r}."
            )
        for text in line.test.values:
            column.texts.setdefault(text, line.number)
    return columns


def _feature(column: _Column, details: Mapping[str, Setting], header: str) -> Feature:
    of_type = _type(column, details.get("type"))
    fields = {"header": header, **_given_fields(details)}
    if isinstance(of_type, Match):
        fields["categories"] = _categories(column, of_type, details.get("symbols"))
    try:
        return replace(usual_feature(column.name, of_type), **fields)
    except ModelError as problem:
        number = max((setting.number for setting in details.values()), default=column.number)
        raise error_at(number, problem) from None


def _type(column: _Column, given: Setting | None) -> Kind | Match:
    if given is not None:
        fitting = [name for name in _TYPES if isinstance(_TYPES[name], Kind) == column.is_numeric]
        return _TYPES[given.choice(fitting)]
    if not column.is_numeric:
        return implied_match(column.texts)
    first = next((text for text in column.texts if not text.endswith("inf")), "")
    return next(
        (kind for kind, form in _DATETIME_PATTERNS.items() if form.fullmatch(first)), Kind.NUMBER
    )


def _given_fields(details: Mapping[str, Setting]) -> dict[str, Any]:
    fields: dict[str, Any] = {
        detail: details[detail].one() for detail in ("padding", "header") if detail in details
    }
    if "missing" in details:
        fields["missing"] = details["missing"].values
    if "date format" in details:
        fields["date_formats"] = details["date format"].values
    if years := details.get("two-digit years"):
        if len(years.values) != 2 or not all(map(str.isdecimal, years.values)):
            raise years.error("this takes two years, the first and the last.")
        fields["short_years"] = tuple(map(int, years.values))
    if fraction := details.get("largest fraction"):
        fraction.one()
    if gap := details.get("missing range"):
        if len(gap.values) != 2:
            raise gap.error("this takes two numbers, the lowest and the highest.")
        fields["missing_range"] = gap.numbers(infinities=("-inf", "inf"))
    fields["number_format"] = NumberFormat(
        details["decimal mark"].one() if "decimal mark" in details else ".",
        details["thousands mark"].one() if "thousands mark" in details else "",
        details["units"].values if "units" in details else (),
        "signs" in details and details["signs"].choice(("plain", "lenient")) == "lenient",
    ).with_largest_fraction(fraction.numbers()[0] if fraction else None)
    return fields


def _categories(column: _Column, match: Match, given: Setting | None) -> tuple[Category, ...]:
    """Those that the opening lists, then any more that branches list."""

    def typed(text: str, number: int) -> Category:
        category = typed_category(match, text)
        if category is None:
            wanted = "True or False" if match is Match.BOOLEAN else "a whole number"
            raise error_at(number, f"{brief(text)} must be {wanted} in {brief(column.name)}.")
        return category

    in_branches = sorted({typed(text, number) for text, number in column.texts.items()})
    if match is Match.BOOLEAN:
        return given.values if given and given.values != ("False", "True") else (False, True)
    declared = [typed(text, given.number) for text in given.values] if given else []
    return tuple(dict.fromkeys(declared + in_branches))

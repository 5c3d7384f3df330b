"""Prepare the code that turns a row's cells into clean values."""

import re

from treegen.emit.javascript.dates import date_pattern
from treegen.emit.javascript.syntax import JAVASCRIPT
from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.program import Program
from treegen.emit.procedural.reading import Reading
from treegen.ir import Feature, Kind, Match
from treegen.ir.cells import grouped_number_pattern

_literal = JAVASCRIPT.literal


class JavaScriptReading(Reading):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._columns = columns = program.columns
        self.values = [self._value(column, position) for position, column in enumerate(columns)]
        """For each column, the expression for its clean value, given `row` and its `own` cells."""
        self.has_shortcuts = any(map(_shortcut, columns))
        self.opening = [
            _opening_line(c.variable, c.feature) for c in columns if c.feature.missing_range
        ]
        """What a function that takes the columns does to them before any test."""
        self.fields = [(_in_comment(c.feature.name), _cell_type(c.feature)) for c in columns]

    @property
    def constants(self) -> dict[str, str]:
        listed = JAVASCRIPT.listed
        constants = {
            name: listed("new Set([", map(_literal, texts), "])", 22)
            for name, texts in self.word_sets.items()
        }
        if self.other_keys:
            pairs = (
                f"[{_literal(name)}, [{', '.join(map(_literal, keys))}]]"
                for name, keys in self.other_keys.items()
            )
            constants["OTHER_KEYS"] = listed("new Map([", pairs, "])", 20)
        for position, column in enumerate(self._columns):
            if pattern := _pattern(column.feature):
                constants[f"FORMAT_{position}"] = f'new RegExp({_literal(pattern)}, "i")'
        return constants

    def _value(self, column: Column, position: int) -> str:
        arguments = ["row", _literal(column.feature.name), _converter(column, position)]
        missing = self.missing_sets[column.missing_texts]
        if column.has_text:
            arguments += [missing, _literal(column.feature.padding)]
        elif missing != "MISSING":
            arguments.append(missing)
        call = f"read({', '.join(arguments)})"
        return f"{shortcut} ?? {call}" if (shortcut := _shortcut(column)) else call


def _shortcut(column: Column) -> str:
    """What gives the value of a usual cell quickly, and else undefined. Empty if nothing does."""
    feature = column.feature
    if not column.is_plain or feature.match in (Match.TRUNCATED, Match.FLOORED):
        return ""
    is_word = re.fullmatch(r"[A-Za-z]\w*", feature.name, re.ASCII)
    cell = f"own.{feature.name}" if is_word else f"own[{_literal(feature.name)}]"
    return (
        f"trimmed({cell}, {_literal(feature.padding)})" if column.has_text else f"toNumber({cell})"
    )


def _opening_line(name: str, feature: Feature) -> str:
    low, high = (JAVASCRIPT.number(float(end)) for end in feature.missing_range or ())
    return f"if ({low} <= {name} && {name} <= {high}) {name} = NaN;"


def _in_comment(name: str) -> str:
    """A string literal that neither ends a JSDoc comment nor starts a tag in it."""
    return _literal(name).replace("*/", "*\\/").replace("@", "\\x40")


def _cell_type(feature: Feature) -> str:
    """For JSDoc, without the null and undefined that any cell may be."""
    if feature.kind.is_temporal:
        return "Date | string"
    if feature.is_symbolic and feature.match is Match.BOOLEAN:
        return "boolean | number | string"
    return "number | bigint | string"


def _pattern(feature: Feature) -> str:
    if feature.kind is Kind.NUMBER and feature.number_format.thousands:
        return f"^{grouped_number_pattern(feature.number_format)}$"
    return date_pattern(feature) if feature.kind.is_temporal and feature.date_format else ""


def _converter(column: Column, position: int) -> str:
    feature, details = column.feature, []
    if column.converter == "string":
        return "String"
    if column.converter == "formatted":
        form = feature.number_format
        details = [_literal(form.decimal), f"[{', '.join(map(_literal, form.units))}]"]
        details += [_literal(form.thousands)] if form.thousands else []
    elif column.converter == "boolean":
        details = list(map(_literal, feature.symbols))
    if _pattern(feature):
        details.append(f"FORMAT_{position}")
    function = f"to{column.converter.title()}"
    return f"(cell) => {function}(cell, {', '.join(details)})" if details else function

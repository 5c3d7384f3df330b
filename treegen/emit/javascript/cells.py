"""Prepare the code that turns a row's cells into clean values."""

import re

from treegen.emit.javascript.syntax import JAVASCRIPT
from treegen.emit.procedural.cells import RowReader
from treegen.emit.procedural.columns import Parameter
from treegen.emit.procedural.dates import date_pattern
from treegen.ir import Feature
from treegen.ir.cells import grouped_number_pattern, unit_pattern

_CELL_TYPES = {"Cell": "number | bigint | boolean | string", "DateCell": "Date | string"}

_literal = JAVASCRIPT.literal


class JavaScriptRowReader(RowReader):
    @property
    def has_shortcuts(self) -> bool:
        return any(map(_shortcut, self.program.columns))

    @property
    def cell_types(self) -> dict[str, str]:
        """The definition of each type alias that the row type uses."""
        names = sorted(set(map(_cell_type, self.program.model.inputs)))
        return {name: f"{_CELL_TYPES[name]} | null | undefined" for name in names}

    @property
    def fields(self) -> list[tuple[str, str]]:
        """The key and the type of each member of a row, for JSDoc."""
        return [(_in_comment(f.name), _cell_type(f)) for f in self.program.model.inputs]

    @property
    def properties(self) -> list[tuple[str, str]]:
        """The same, for TypeScript."""
        inputs = self.program.model.inputs
        return [(f.name if _is_word(f.name) else _literal(f.name), _cell_type(f)) for f in inputs]

    @property
    def constants(self) -> dict[str, str]:
        listed = JAVASCRIPT.listed
        constants = {
            name: listed("new Set([", map(_literal, texts), "])", 22)
            for name, texts in self.word_sets.items()
        }
        if self.refused_numbers:
            pairs = (
                f"[{_literal(name)}, {listed('new Set([', map(_literal, texts), '])', 20)}]"
                for name, texts in self.refused_numbers.items()
            )
            constants["LOST_SPELLINGS"] = listed("new Map([", pairs, "])", 24)
        if self.other_keys:
            pairs = (
                f"[{_literal(name)}, [{', '.join(map(_literal, keys))}]]"
                for name, keys in self.other_keys.items()
            )
            constants["OTHER_KEYS"] = listed("new Map([", pairs, "])", 20)
        for column in self.program.columns:
            if details := _format_of(column):
                constants[f"_FORMAT_{column.variable}"] = details
        return constants

    def value(self, column: Parameter) -> str:
        """The shortcut, and then `call` if that fails. `own` holds the row's own properties."""
        return " ?? ".join(filter(None, (_shortcut(column), self.call(column))))

    def call(self, column: Parameter) -> str:
        """An expression for the clean value of any cell of the column, given `row`."""
        arguments = ["row", _literal(column.feature.name), _converter(column)]
        missing = self.missing_sets[column.missing_texts]
        if column.has_text:
            arguments += [missing, _literal(column.feature.padding)]
        elif missing != "MISSING":
            arguments.append(missing)
        return f"read({', '.join(arguments)})"

    @property
    def opening(self) -> list[str]:
        """What a function that takes clean values does to them before any test."""
        return [line for column in self.program.columns for line in self._opening_lines(column)]

    def _opening_lines(self, column: Parameter) -> list[str]:
        if column.feature.missing_range is None:
            return []
        low, high = (JAVASCRIPT.number(float(end)) for end in column.feature.missing_range)
        name = column.variable
        return [f"if ({low} <= {name} && {name} <= {high}) {name} = NaN;"]


def _shortcut(column: Parameter) -> str:
    """A quick expression, which is undefined for an unusual cell. Empty if there is none."""
    feature = column.feature
    if not column.is_plain or feature.match.is_rounded:
        return ""
    is_word = _is_word(feature.name)
    cell = f"own.{feature.name}" if is_word else f"own[{_literal(feature.name)}]"
    return (
        f"trimmed({cell}, {_literal(feature.padding)})" if column.has_text else f"toNumber({cell})"
    )


def _is_word(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII))


def _in_comment(name: str) -> str:
    """A string literal that neither ends a JSDoc comment nor starts a tag in it."""
    return _literal(name).replace("*/", "*\\/").replace("@", "\\x40")


def _cell_type(feature: Feature) -> str:
    return "DateCell" if feature.kind.is_temporal else "Cell"


def _format_of(column: Parameter) -> str:
    """What the column's converter needs to know of its dates or its numbers, if anything."""
    feature, form = column.feature, column.feature.number_format
    if feature.kind.is_temporal and feature.date_formats:
        patterns = (_literal(date_pattern(feature, each)) for each in feature.date_formats)
        return JAVASCRIPT.listed("[", (f'new RegExp({each}, "i")' for each in patterns), "]")
    if column.converter != "formatted":
        return ""
    members = [f"decimal: {_literal(form.decimal)}"]
    if form.thousands:
        grouping = _literal(f"^{grouped_number_pattern(form)}$")
        members += [f"thousands: {_literal(form.thousands)}", f"grouping: new RegExp({grouping})"]
    members += [f"unit: new RegExp({_literal(unit_pattern(form))})"] * bool(form.units)
    if form.largest_fraction:
        members.append(f"largestFraction: {_literal(form.largest_fraction)}")
    return JAVASCRIPT.listed("{", members + ["lenient: true"] * form.lenient, "}")


def _converter(column: Parameter) -> str:
    feature, details = column.feature, []
    if column.converter == "string":
        return "String"
    if column.converter == "boolean":
        details = list(map(_literal, feature.categories))
    details += map(_literal, column.boolean_texts)
    if _format_of(column):
        details.append(f"_FORMAT_{column.variable}")
    if feature.has_short_years:
        details.append(str(list(feature.short_years)))
    is_percentage = feature.number_format.largest_fraction
    function = "toPercentage" if is_percentage else f"to{column.converter.title()}"
    return f"(cell) => {function}(cell, {', '.join(details)})" if details else function

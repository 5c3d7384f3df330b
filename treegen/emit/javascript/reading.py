"""Prepare the code that turns a row's cells into clean values."""

from treegen.emit.javascript.dates import date_pattern
from treegen.emit.javascript.syntax import JAVASCRIPT
from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.program import Program
from treegen.ir import Feature, Kind, Match
from treegen.ir.cells import grouped_number_pattern

_literal = JAVASCRIPT.literal


def read_call(program: Program, position: int) -> str:
    column = program.columns[position]
    arguments = ["row", _literal(column.feature.name), _converter(column, position)]
    missing = program.missing_sets[column.missing_texts]
    if column.has_text:
        arguments += [missing, _literal(column.feature.padding)]
    elif missing != "MISSING":
        arguments.append(missing)
    return f"read({', '.join(arguments)})"


def patterns(program: Program) -> dict[str, str]:
    """The regular expressions of the columns that have a format of their own, by constant."""
    return {
        f"FORMAT_{position}": f'new RegExp({_literal(pattern)}, "i")'
        for position, feature in enumerate(program.model.inputs)
        if (pattern := _pattern(feature))
    }


def opening_lines(column: Column) -> list[str]:
    """What a function that takes the column does to it before any test."""
    name = column.variable
    if column.feature.missing_range is None:
        return []
    low, high = (JAVASCRIPT.number(float(end)) for end in column.feature.missing_range)
    return [f"if ({low} <= {name} && {name} <= {high}) {name} = NaN;"]


def cell_type(feature: Feature) -> str:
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

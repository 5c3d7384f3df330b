"""Prepare the code that turns a row's cells into clean values."""

from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.program import Program
from treegen.emit.python.syntax import PYTHON
from treegen.ir import Kind, Match
from treegen.ir.cells import grouped_number_pattern

_literal = PYTHON.literal


def read_call(program: Program, column: Column) -> str:
    feature = column.feature
    arguments = ["row", _literal(feature.name), _converter(column)]
    if (missing := program.missing_sets[column.missing_texts]) != "MISSING":
        arguments.append(f"missing=_{missing}")
    if column.has_text:
        arguments.append(f"padding={_literal(feature.padding)}")
    return f"_read({', '.join(arguments)})"


def opening_lines(column: Column) -> list[str]:
    """What a function that takes the column does to it before any test."""
    feature, name = column.feature, column.variable
    lines = []
    if feature.missing_range:
        low, high = map(PYTHON.number, map(float, feature.missing_range))
        lines += [f"if {low} <= {name} <= {high}:", f"    {name} = math.nan"]
    if feature.is_symbolic and feature.match in (Match.TRUNCATED, Match.FLOORED):
        lines.append(f"{name} = _{column.converter}({name})")
    if feature.kind.is_temporal or (feature.is_symbolic and column.missing_goes_left):
        lines += [f"if isinstance({name}, float) and math.isnan({name}):", f"    {name} = None"]
    return lines


def _converter(column: Column) -> str:
    feature, details = column.feature, []
    if column.converter in ("number", "string"):
        return "float" if feature.kind is Kind.NUMBER else "str"
    if column.converter == "formatted":
        form = feature.number_format
        details = [_literal(form.decimal), _literal(form.thousands)]
        details.append(f"[{', '.join(map(_literal, form.units))}]")
        details.append(_literal(grouped_number_pattern(form) if form.thousands else ""))
    elif column.converter == "boolean":
        details = list(map(_literal, feature.symbols))
    elif feature.date_format and feature.kind.is_temporal:
        details = [_literal(feature.date_format)]
    if not details:
        return f"_{column.converter}"
    return f"lambda cell: _{column.converter}(cell, {', '.join(details)})"

"""Prepare the row type, and the code that reads its fields."""

from collections.abc import Sequence
from typing import NamedTuple

from treegen.emit.c.syntax import C, c_literal, c_number, utf8
from treegen.emit.procedural.columns import Parameter
from treegen.emit.procedural.tables import FIRST_CATEGORY, MISSING
from treegen.ir import Match

_ROUNDING = {Match.TRUNCATED: "trunc({})", Match.FLOORED: "floor((float){})"}


class TextColumn(NamedTuple):
    """The initialisers of the arrays with which a text column is looked up."""

    field: str
    texts: list[str]
    padding: list[str]


def field_lines(columns: Sequence[Parameter]) -> list[str]:
    """The members of the row type. Each column's variable is still the name of its field."""
    members = [f"{C.type_names[column.value_type]}{column.variable};" for column in columns]
    width = max(map(len, members), default=0)
    return [
        f"{member:{width}} /* {C.in_comment(column.description(column.variable))} */"
        for member, column in zip(members, columns, strict=True)
    ]


def missing_row(language: C, columns: Sequence[Parameter]) -> str:
    """An initialiser, laid out as the body of a macro."""
    values = ["NULL" if column.has_text else "NAN" for column in columns] or ["0"]
    return language.listed("{", values, "}", 20 + len(language.prefix)).replace("\n", " \\\n")


def constants(language: C, columns: Sequence[Parameter]) -> dict[str, int]:
    """What the look-up gives for each category that is tested, by its name in statements."""
    return {
        name: value
        for column in columns
        for value, name in enumerate(language.constants(column).values(), FIRST_CATEGORY)
    }


def text_column(column: Parameter) -> TextColumn:
    found = {
        str(category): at for at, category in enumerate(column.tested_categories, FIRST_CATEGORY)
    }
    if column.missing_goes_left or not found:
        found = dict.fromkeys(column.missing_texts, MISSING) | found
    ordered = sorted(found, key=lambda text: (len(utf8(text)), utf8(text)))
    return TextColumn(
        field=column.variable,
        texts=[_entry(text, found[text]) for text in ordered] or [_entry("\0", MISSING)],
        padding=[_entry(character, 0) for character in column.feature.padding],
    )


def clean_values(columns: Sequence[Parameter], prefix: str) -> list[str]:
    """The expression for each column's clean value, given `row`. Text becomes its code."""
    values, n_texts = [], 0
    for column in columns:
        feature, field = column.feature, f"row->{column.variable}"
        if column.has_text:
            field = f"{prefix}_find_text({field}, &{prefix}_text_columns[{n_texts}])"
            n_texts += 1
        elif feature.is_categorical and feature.match in _ROUNDING:
            field = _ROUNDING[feature.match].format(field)
        elif feature.missing_range:
            low, high = (c_number(float(end)) for end in feature.missing_range)
            field = f"{low} <= {field} && {field} <= {high} ? NAN : {field}"
        values.append(field)
    return values


def with_locals(
    columns: Sequence[Parameter], values: Sequence[str]
) -> tuple[list[Parameter], list[str]]:
    """The columns as statements refer to them, and the declarations that this needs."""
    referred, declarations = [], []
    for column, value in zip(columns, values, strict=True):
        if value == f"row->{column.variable}":
            referred.append(column._replace(variable=value))
        else:
            referred.append(column)
            kind = "unsigned" if column.has_text else "double"
            declarations.append(f"const {kind} {column.variable} = {value};")
    return referred, declarations


def _entry(text: str, value: int) -> str:
    return f"{{{c_literal(text)}, {len(utf8(text))}, {value}}}"

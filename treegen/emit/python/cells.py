"""Prepare the code that turns a row's cells into clean values."""

from treegen.emit.procedural.cells import RowReader
from treegen.emit.procedural.columns import Parameter
from treegen.emit.python.syntax import PYTHON
from treegen.ir import Feature
from treegen.ir.cells import grouped_number_pattern, unit_pattern

_NO_VALUE = {"None", "NaT", "<NA>"}  # what `str` makes of missing cells, besides NaN

_literal = PYTHON.literal


class PythonRowReader(RowReader):
    @property
    def has_shortcuts(self) -> bool:
        return any(column.is_plain for column in self.program.columns)

    @property
    def constants(self) -> dict[str, str]:
        listed = PYTHON.listed
        constants = {
            f"_{name}": listed("{", map(_literal, texts), "}", len(name) + 6) if texts else "set()"
            for name, texts in self.word_sets.items()
        }
        if self.refused_numbers:
            pairs = (
                f"{_literal(name)}: {listed('{', map(_literal, texts), '}', len(name) + 8)}"
                for name, texts in self.refused_numbers.items()
            )
            constants["_LOST_SPELLINGS"] = listed("{", pairs, "}", 18)
        if self.other_keys:
            pairs = (
                f"{_literal(name)}: [{', '.join(map(_literal, keys))}]"
                for name, keys in self.other_keys.items()
            )
            constants["_OTHER_KEYS"] = listed("{", pairs, "}", 14)
        return constants

    def shortcut(self, column: Parameter) -> str:
        """A quicker expression than `call`, which raises an error for any unusual cell."""
        if not column.is_plain:
            return self.call(column)
        cell, padding = f"row[{self._key(column.feature)}]", column.feature.padding
        if not column.has_text:
            return f"_number({cell})"
        if padding or column.converter == "text" or _NO_VALUE & {*column.tested_categories}:
            return f"{cell}.strip({_literal(padding)})"  # which also refuses all but text
        return f"str({cell})"

    def _key(self, feature: Feature) -> str:
        """Also try the training table's own heading, since an exception for each row is slow."""
        name, header = _literal(feature.name), feature.header
        is_key = header.strip() and header in self.other_keys.get(feature.name, ())
        if is_key and self.program.model.origin == "treegen":
            return f"{name} if {name} in row else {_literal(header)}"
        return name

    def call(self, column: Parameter) -> str:
        """An expression for the clean value of any cell of the column, given `row`."""
        arguments = ["row", _literal(column.feature.name)]
        if column.converter != "number":
            arguments.append(_converter(column))
        if (missing := self.missing_sets[column.missing_texts]) != "MISSING":
            arguments.append(f"missing=_{missing}")
        if column.has_text:
            arguments.append(f"padding={_literal(column.feature.padding)}")
        return f"_read({', '.join(arguments)})"

    @property
    def opening(self) -> list[str]:
        """What a function that takes clean values does to them before any test."""
        return [line for column in self.program.columns for line in self._opening_lines(column)]

    def _opening_lines(self, column: Parameter) -> list[str]:
        feature, name = column.feature, column.variable
        lines = []
        if feature.missing_range:
            low, high = map(PYTHON.number, map(float, feature.missing_range))
            lines += [f"if {low} <= {name} <= {high}:", f"    {name} = math.nan"]
        if column.is_categorical and feature.match.is_rounded:
            lines.append(f"{name} = _{column.converter}({name})")
        if column.missing_goes_left if column.is_categorical else not column.is_number:
            lines += [f"if isinstance({name}, float) and math.isnan({name}):", f"    {name} = None"]
        return lines


def _converter(column: Parameter) -> str:
    feature, details = column.feature, []
    if column.converter == "string":
        return "str"
    if column.converter == "formatted":
        form = feature.number_format
        details = [_literal(form.decimal), _literal(form.thousands)]
        details.append(_literal(grouped_number_pattern(form) if form.thousands else ""))
        details.append(_literal(unit_pattern(form) if form.units else ""))
        details += ["lenient=True"] * form.lenient
        if form.largest_fraction:
            details.append(f"largest_fraction={_literal(form.largest_fraction)}")
    elif column.converter == "boolean":
        details = list(map(_literal, feature.categories))
    elif column.has_text:
        details = list(map(_literal, column.boolean_texts))
    elif feature.kind.is_temporal:
        details = list(map(_literal, feature.date_formats))
        details += [f"years={feature.short_years}"] * feature.has_short_years
    if not details:
        return f"_{column.converter}"
    function = "percentage" if feature.number_format.largest_fraction else column.converter
    return f"lambda cell: _{function}(cell, {', '.join(details)})"

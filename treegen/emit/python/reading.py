"""Prepare the code that turns a row's cells into clean values."""

from dataclasses import replace

from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.paths import mean_tests
from treegen.emit.procedural.program import Program
from treegen.emit.procedural.reading import Reading
from treegen.emit.python.syntax import PYTHON
from treegen.ir import Match
from treegen.ir.cells import grouped_number_pattern

# Past both, a tree is written a second time, to convert only the cells that it tests.
_MOST_COLUMNS_CONVERTED = 32
_MOST_COLUMNS_FOR_A_TEST = 4

_literal = PYTHON.literal


class PythonReading(Reading):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        columns = program.columns
        self._program = program
        self.calls = list(map(self._call, columns))
        """For each column, an expression that reads any cell of it from `row`."""
        self.has_shortcuts = any(column.is_plain for column in columns)
        self.is_lazy = (
            program.leaves_return
            and len(columns) > _MOST_COLUMNS_CONVERTED
            and len(columns) > _MOST_COLUMNS_FOR_A_TEST * mean_tests(program.model.trees[0])
        )
        self.opening = [line for column in columns for line in _opening_lines(column)]
        """What a function that takes the columns does to them before any test."""

    @property
    def constants(self) -> dict[str, str]:
        listed = PYTHON.listed
        constants = {
            f"_{name}": listed("{", map(_literal, texts), "}", len(name) + 6) if texts else "set()"
            for name, texts in self.word_sets.items()
        }
        if self.other_keys:
            pairs = (
                f"{_literal(name)}: [{', '.join(map(_literal, keys))}]"
                for name, keys in self.other_keys.items()
            )
            constants["_OTHER_KEYS"] = listed("{", pairs, "}", 14)
        if self.is_lazy:
            constants["_ALL_CELLS"] = "operator.itemgetter(*FEATURES)"
        return constants

    @property
    def shortcuts(self) -> list[str]:
        """As `calls`, but quicker. Each gives as good a value, or else raises an error."""
        pairs = zip(self._program.columns, self.calls, strict=True)
        return [_shortcut(column) if column.is_plain else call for column, call in pairs]

    def lazy_body(self) -> list[str]:
        """The tree, on `row`. The few columns that need opening lines are read before it."""
        lines, columns = [], []
        for column, call in zip(self._program.columns, self.calls, strict=True):
            opening = _opening_lines(column)
            columns.append(column if opening else replace(column, variable=call))
            if opening:
                lines += [f"    {line}" for line in (f"{column.variable} = {call}", *opening)]
        return lines + self._program.body(columns)

    def _call(self, column: Column) -> str:
        arguments = ["row", _literal(column.feature.name)]
        if column.converter != "number":
            arguments.append(_converter(column))
        if (missing := self.missing_sets[column.missing_texts]) != "MISSING":
            arguments.append(f"missing=_{missing}")
        if column.has_text:
            arguments.append(f"padding={_literal(column.feature.padding)}")
        return f"_read({', '.join(arguments)})"


def _shortcut(column: Column) -> str:
    cell = f"row[{_literal(column.feature.name)}]"
    if column.has_text:
        return f"{cell}.strip({_literal(column.feature.padding)})"
    return f"float({cell})"


def _opening_lines(column: Column) -> list[str]:
    feature, name = column.feature, column.variable
    lines = []
    if feature.missing_range:
        low, high = map(PYTHON.number, map(float, feature.missing_range))
        lines += [f"if {low} <= {name} <= {high}:", f"    {name} = math.nan"]
    if column.is_symbolic and feature.match in (Match.TRUNCATED, Match.FLOORED):
        lines.append(f"{name} = _{column.converter}({name})")
    if column.missing_goes_left if column.is_symbolic else not column.is_number:
        lines += [f"if isinstance({name}, float) and math.isnan({name}):", f"    {name} = None"]
    return lines


def _converter(column: Column) -> str:
    feature, details = column.feature, []
    if column.converter == "string":
        return "str"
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

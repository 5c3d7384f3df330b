"""A model as a function that the database stores."""

from collections.abc import Sequence
from itertools import combinations

from treegen.emit.sql import datetimes, numbers
from treegen.emit.sql.cells import Cell
from treegen.emit.sql.dialects import DIALECTS, Dialect, dialect_named
from treegen.emit.sql.dialects.traits import Function
from treegen.emit.sql.formatting import indented, listed
from treegen.emit.sql.limits import check
from treegen.emit.sql.plan import Role
from treegen.emit.sql.queries import ALIAS
from treegen.emit.sql.writer import Writer
from treegen.emit.templates import render
from treegen.errors import OptionError
from treegen.ir import Feature, Kind
from treegen.ir.cells import is_finite_number

_MOST_FULLY_OVERLOADED = 3


def function(writer: Writer) -> str:
    dialect, model = writer.dialect, writer.model
    if (function := dialect.function) is None:
        able = " or ".join(name for name in DIALECTS if dialect_named(name).function)
        raise OptionError(f"--form function needs --dialect {able}, not {dialect.name}.")
    check(dialect, len(model.inputs), function.max_arguments, "arguments of a function")
    arguments = [writer.plan.new_name(f"in {name}") for name in model.features]
    outputs = writer.outputs(arguments, function.is_typed, share_work=function.has_variables)
    types = [_argument_type(feature, dialect, function) for feature in model.inputs]
    typed = list(zip(arguments, types, strict=True))
    definitions = [_function(writer, writer.names.created(), typed, outputs)]
    if function.has_overloads:
        # Of several, the engine prefers the one that takes a quoted literal as text.
        doubtful = [at for at, feature in enumerate(model.inputs) if _has_own_text(feature)]
        count = len(doubtful)
        sizes = range(1, count + 1) if count <= _MOST_FULLY_OVERLOADED else (1, count)
        choices = [each for size in sizes for each in combinations(doubtful, size)]
        definitions += [_overload(writer, typed, positions) for positions in choices]
    return writer.file("select", query="\n\n".join(definitions))


def view_on_function(writer: Writer, view: Sequence[str]) -> tuple[str, str]:
    """A view can hold no setting, but the planner leaves the inside of a function alone."""
    writer.plan, name = writer.new_plan(), writer.names.beside(view, "_model")
    row = writer.plan.new_name("row")
    outputs = writer.outputs(writer.cells(row))
    kept = [writer.dialect.column(ALIAS, column) for column in writer.names.keep] or [f"{ALIAS}.*"]
    call = f"{writer.names.quoted(name)}({ALIAS}.*)"
    query = f"SELECT {', '.join(kept)}, scored.*\nFROM {writer.table} AS {ALIAS}\n"
    query += f"CROSS JOIN LATERAL {call} AS scored ({', '.join(outputs)})"
    return _function(writer, name, [(row, "record")], outputs), query


def _has_own_text(feature: Feature) -> bool:
    """Whether a cast could give its text another value, as to 01/02/2024, 1.500 or -999."""
    if feature.kind is Kind.NUMBER:
        return feature.number_format.decimal == "," or any(map(is_finite_number, feature.missing))
    return feature.kind.is_temporal


def _overload(
    writer: Writer, arguments: Sequence[tuple[str, str]], positions: Sequence[int]
) -> str:
    """A function that reads these arguments from text, and passes them on."""
    dialect, name = writer.dialect, writer.names.created()
    writer.plan, taken, passed = writer.new_plan(), [], dict[str, str]()
    for at, (feature, (_, kind)) in enumerate(zip(writer.model.inputs, arguments, strict=True)):
        argument = value = writer.plan.new_name(f"in {feature.name}")
        if at in positions:
            cell = Cell(argument, feature, dialect, writer.plan, "")
            is_number = feature.kind is Kind.NUMBER
            value = numbers.number(cell, False) if is_number else datetimes.cleaned(cell)
            value = f"CAST({cell.cleaned(value) if is_number else value} AS {kind})"
        taken.append((argument, dialect.text_type if at in positions else kind))
        passed[argument] = value
    call = f"{writer.names.quoted(name)}({listed(list(passed.values()))})"
    outputs = dict.fromkeys(map(dialect.identifier, writer.names.outputs), call)
    note = "-- The same for text, which the engine would otherwise read by its own rules."
    return f"{note}\n{_function(writer, name, taken, outputs, is_one_call=True)}"


def _function(
    writer: Writer,
    name: Sequence[str],
    arguments: list[tuple[str, str]],
    outputs: dict[str, str],
    is_one_call: bool = False,
) -> str:
    dialect, function, variables = writer.dialect, writer.dialect.function, []
    assert function is not None
    if function.has_variables:
        steps, bodies = writer.queries().variables(outputs)
        types = {True: dialect.text_type, False: dialect.double_type}
        for step, spelled, sql in steps:
            kind = step.sql_type or types[step.is_text] + "[]" * (step.role is Role.LIST)
            variables.append((spelled, kind, indented(sql)))
        keys = list(outputs)
    else:
        quoted = dialect.string if function.returns_json else dialect.identifier
        keys = list(map(quoted, writer.names.outputs))
        bodies = list(writer.expressions(outputs).values())
    tag = f"${writer.plan.prefix}body$"
    while any(tag in sql for sql in [*bodies, *("".join(each) for each in variables)]):
        tag = f"{tag[:-1]}_$"
    return render(
        f"sql/{function.template}.sql.jinja",
        name=writer.names.quoted(name),
        arguments=arguments,
        variables=variables,
        outputs=list(zip(keys, _output_types(writer), map(indented, bodies), strict=True)),
        tag=tag,
        is_one_call=is_one_call,
    ).rstrip("\n")


def _argument_type(feature: Feature, dialect: Dialect, function: Function) -> str:
    if feature.kind is Kind.NUMBER or (feature.is_categorical and feature.match.is_numeric):
        return dialect.double_type
    if not function.has_overloads:
        return dialect.text_type
    if feature.kind.is_temporal:
        return "timestamp" if feature.kind is Kind.DATETIME else feature.kind
    return "boolean" if feature.categories[0] is False else dialect.text_type


def _output_types(writer: Writer) -> list[str]:
    model, names = writer.model, writer.names
    double, text = writer.dialect.double_type, writer.dialect.text_type
    types = [double] * names.first_rank + [text] * (writer.job.options.top or 0)
    if model.classes and names.proba_of is None:
        by_label = {str: text, int: "bigint", bool: "boolean"}
        types[0] = by_label.get(type(model.classes[0]), double)
    if writer.job.options.reasons and model.is_single_tree:
        types[names.first_reason] = text
    return types

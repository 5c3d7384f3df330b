"""Give commands their options, from the groups that the Python API shares."""

import csv
import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import Field, fields
from typing import Annotated, Any, get_args

import typer

from treegen.errors import OptionError
from treegen.options import OptionGroup, flag
from treegen.options.group import Names, value_type

Action = Callable[..., None]


def with_options(command: Action, groups: Sequence[type[OptionGroup]]) -> Action:
    """Add each group's options to a command, which gets the given ones as `**options`."""
    *own, _ = inspect.signature(command).parameters.values()
    declared = {each.name: (each, group.title) for group in groups for each in fields(group)}
    parameters = own + [_parameter(each, title) for each, title in declared.values()]
    annotations = {parameter.name: parameter.annotation for parameter in parameters}

    @functools.wraps(command)
    def run(**typed: Any) -> None:
        given = {name: value for name, value in typed.items() if value is not None}
        command(**{name: _value(name, annotations[name], given[name]) for name in given})

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = annotations
    return run


def _value(name: str, annotation: Any, typed: Any) -> Any:
    """What the API takes for this text. The API checks its range."""
    if isinstance(typed, list):
        return _split_names(typed)
    if name == "output" and typed == "-":
        return None
    for number, wanted in ((int, "a whole number"), (float, "a number")):
        if number in get_args(get_args(annotation)[0]):
            try:
                return number(typed)
            except ValueError:
                raise OptionError(f"{flag(name)} takes {wanted}, not {typed!r}.") from None
    return typed


def _parameter(declared: Field[Any], panel: str) -> inspect.Parameter:
    kind, spelling = value_type(declared), flag(declared.name)
    if kind is bool and declared.default is None:
        spelling += "/" + flag(f"no_{declared.name}")
    option = typer.Option(
        spelling,
        help=declared.metadata["help"],
        metavar=declared.metadata["metavar"],
        rich_help_panel=panel,
        show_default=False,
    )
    annotation = Annotated[(list[str] if kind == Names else kind) | None, option]  # type: ignore[valid-type]
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(declared.name, keyword, default=None, annotation=annotation)


def _split_names(values: list[str]) -> list[str]:
    """Each value is a line of CSV, so a name that holds a comma can be put in double quotes."""
    rows = (csv.reader(value.splitlines(keepends=True), skipinitialspace=True) for value in values)
    return [name for reader in rows for row in reader for name in row if name]

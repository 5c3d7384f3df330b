"""Give commands their options, from the groups that the Python API shares."""

import csv
import functools
import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Annotated, Any

import typer

from treegen.options import OptionGroup, flag
from treegen.options.group import Names, value_type

Action = Callable[..., None]

Output = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write here instead of to stdout.",
        callback=lambda value: None if value == "-" else value,
    ),
]


def with_options(*groups: type[OptionGroup]) -> Callable[[Action], Action]:
    """Add each group's options to a command, which gets the given ones as `**options`."""
    declared = {each.name: (each, group.title) for group in groups for each in fields(group)}

    def decorate(command: Action) -> Action:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            for name in declared:
                value = arguments.pop(name)
                if value is not None:
                    arguments[name] = _split_names(value) if isinstance(value, list) else value
            command(**arguments)

        *own, _ = inspect.signature(command).parameters.values()
        parameters = own + [_parameter(each, title) for each, title in declared.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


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

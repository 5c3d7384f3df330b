"""Build the Typer app for one command line. Building every command would slow each start."""

from typing import Annotated

import typer

import treegen
from treegen.cli.command import Command
from treegen.cli.commands import COMMANDS
from treegen.cli.output import write_text
from treegen.cli.parameters import with_options


def run(arguments: list[str]) -> None:
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # plain help appears in a third of the time
    )
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
    if arguments[:1] == ["--"]:
        arguments = arguments[1:]
    if arguments and arguments[0] in COMMANDS:
        app.command(cls=Command, context_settings=settings)(with_options(*COMMANDS[arguments[0]]))
        app(arguments[1:], prog_name=f"treegen {arguments[0]}")
    else:
        app.callback(no_args_is_help=True, context_settings=settings)(_overview)
        for name, (action, _) in COMMANDS.items():
            app.command(name, help=action.__doc__)(lambda: None)  # only listed here
        app(arguments, prog_name="treegen")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        write_text(f"treegen {treegen.__version__}\n")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn or import a decision tree or forest, and compile it to standalone code.

    \b
    Example:
      treegen compile auto.csv --target python
    """

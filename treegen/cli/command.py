"""What all commands do alike."""

import os
import sys
from typing import Any

import typer
from typer.core import TyperCommand

_CLOSED_PIPE_STATUS = 141  # what a shell reports for SIGPIPE; Typer's 1 would mean "differs"


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """List the options by group. Typer does that only through Rich, which is slow to start."""
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                title = getattr(parameter, "rich_help_panel", None)
                title = title or f"{parameter.param_type_name.capitalize()}s"
                sections.setdefault(title, []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            discard_stdout()
            raise typer.Exit(_CLOSED_PIPE_STATUS) from None


def discard_stdout() -> None:
    """After a failed write, keep Python from trying again, and complaining, on its way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

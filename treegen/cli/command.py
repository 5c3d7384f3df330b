"""What all commands do alike."""

from typing import Any

import typer
from typer.core import TyperCommand

from treegen.cli.output import discard_stdout

_CLOSED_PIPE_STATUS = 141  # what a shell reports for SIGPIPE; Typer's 1 would mean "differs"


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Leave the values as text. To convert them, Typer imports pydantic, which takes 0.1 s."""
        given, extra, _ = self.make_parser(ctx).parse_args(args=list(args))
        is_whole = all(isinstance(given.get(p.name or ""), str) for p in self.params if p.required)
        if "help" in given or extra or not is_whole:
            return super().parse_args(ctx, args)  # which shows the help or the error
        ctx.params = given
        return []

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
        from treegen.cli.notes import send_notes_to_stderr  # help need not wait for logging

        send_notes_to_stderr()
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            discard_stdout()
            raise typer.Exit(_CLOSED_PIPE_STATUS) from None

"""Show what the library logs: its decisions and its warnings."""

import logging

from treegen.cli.output import printable_lines


class _NoteFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable_lines(
            "Warning: " * (record.levelno >= logging.WARNING) + record.getMessage()
        )


def send_notes_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_NoteFormatter())
    logger = logging.getLogger("treegen")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False

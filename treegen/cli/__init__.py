"""The `treegen` command."""

import atexit
import gc
import logging
import os
import signal
import sys

from treegen.cli.command import discard_stdout
from treegen.cli.commands import app
from treegen.display import printable
from treegen.errors import TreegenError


def main() -> None:
    # Most objects here come from imports and live to the end, so collecting them is wasted time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # NumPy would start threads for linear algebra, which no command needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _send_notes_to_stderr()
    # Unwinding, where the default would die at once, removes a half-written file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="treegen")
    except TreegenError as error:
        _fail(str(error), error.exit_status)
    except MemoryError:
        _fail("There is not enough memory. Use fewer rows, columns or trees.", 2)


def _fail(message: str, status: int) -> None:
    print(_safe(f"Error: {message}"), file=sys.stderr)
    discard_stdout()
    sys.exit(status)


def _safe(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


class _NoteFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _safe("Warning: " * (record.levelno >= logging.WARNING) + record.getMessage())


def _send_notes_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_NoteFormatter())
    logger = logging.getLogger("treegen")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False

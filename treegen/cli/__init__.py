"""The `treegen` command."""

import atexit
import gc
import os
import signal
import sys

from treegen.cli.output import discard_stdout, printable_lines
from treegen.errors import TreegenError


def main() -> None:
    # Most objects here come from imports and live to the end, so collecting them is wasted time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # NumPy would start threads for linear algebra, which no command needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Unwinding, where the default would die at once, removes a half-written file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    from treegen.cli.app import run  # after the settings above, which speed up its imports

    try:
        run(sys.argv[1:])
    except TreegenError as error:
        _fail(str(error), error.exit_status)
    except MemoryError:
        _fail("There is not enough memory. Use fewer rows, columns or trees.", 2)


def _fail(message: str, status: int) -> None:
    print(printable_lines(f"Error: {message}"), file=sys.stderr)
    discard_stdout()
    sys.exit(status)

"""Where a command's result goes."""

import os
import sys

from treegen.display import printable
from treegen.errors import OptionError
from treegen.files import replacing, reporting_failure


def check_output(output: str | None, *inputs: str) -> None:
    """Before any long work, refuse an output that cannot be written or would destroy an input."""
    if output is None:
        return
    if os.path.isdir(output):
        raise OptionError(f"-o {output} is a folder. Give the name of a file.")
    if not os.path.isdir(os.path.dirname(output) or "."):
        raise OptionError(f"-o {output} is in a folder that does not exist. Create it first.")
    for path in inputs:
        if os.path.isfile(path) and os.path.isfile(output) and os.path.samefile(path, output):
            raise OptionError(f"-o {output} would overwrite the input. Choose another name.")


def write_text(text: str, output: str | None = None) -> None:
    """Write UTF-8 with Unix line ends on every system, so that the bytes are always the same."""
    if output is not None:
        with replacing(output) as stream:
            stream.write(text.encode())
        return
    with (
        reporting_failure("write", "the output"),
        open(sys.stdout.fileno(), "wb", closefd=False) as stream,
    ):
        stream.write(text.encode())


def discard_stdout() -> None:
    """After a failed write, keep Python from trying again, and complaining, on its way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))

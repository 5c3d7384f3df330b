"""Read whole files, and write files so that a failure leaves the old one in place."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from treegen.errors import FileError

StrPath = str | os.PathLike[str]

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def reporting_failure(action: str, path: StrPath) -> Iterator[None]:
    """Turn the system's refusal to `action` ("read", "write") `path` into a FileError."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = error.strerror or error
        raise FileError(f"Cannot {action} {os.fspath(path)}: {reason}.") from error


def read_bytes(path: StrPath) -> bytes:
    with reporting_failure("read", path):
        return Path(path).read_bytes()


def encoding_of(content: bytes) -> str | None:
    """UTF-8, UTF-16 or Windows-1252, or None if `content` is text in none of them."""
    from charset_normalizer import from_bytes

    # Tables and code are not prose, so take the first that fits and not the one that reads best.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1e9, steps=1)
    fitting = {name for match in matches for name in match.could_be_from_charset}
    return min(fitting, key=_ENCODINGS.index, default=None)


def decode(content: bytes, encoding: str | None = None) -> str:
    """The text, without a byte order mark. Raises UnicodeDecodeError if it is none."""
    return content.decode(encoding or encoding_of(content) or "utf_8").removeprefix("\ufeff")


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only if the block ends without an error."""
    with reporting_failure("write", path):
        if os.path.exists(path) and not os.path.isfile(path):
            # A device or a pipe cannot be renamed over.
            with open(path, "wb") as stream:
                yield stream
            return
        destination = Path(path).resolve()
        draft = destination.with_name(f".treegen-{os.urandom(6).hex()}.tmp")
        try:
            with draft.open("xb") as stream:
                if destination.exists():
                    shutil.copymode(destination, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)

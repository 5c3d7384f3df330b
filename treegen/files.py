"""Read whole files, and write files so that a failure leaves the old one in place."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from treegen.errors import FileError

StrPath = str | os.PathLike[str]

# These are searched for in bytes that were decoded as UTF-8 with "surrogateescape".
NOT_UTF_8 = re.compile(r"[\udc80-\udcff]")
# Windows-1252 is valid UTF-8 here and there, as in NESCAFÉ®, but that gives a lone, rare letter.
SURELY_UTF_8 = re.compile(
    r"[\x80-\u017f\u2000-\u2bff\ufeff\U0001f000-\U0001ffff]|[^\0-\x7f\udc80-\udcff]{2}"
)

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_UNREADABLE_FORMATS = {
    "an ARFF file": rb"(?i)(\s|%[^\n]*+\n)*+@relation\s",
    "a PMML model": rb"\s*(<[?!][^>]*+>\s*)*+<PMML\b",
    "an HTML page": rb"(?i)\s*(<\?[^>]*+>\s*)?<(!doctype html|html|table)[\s>]",
    "an XML file": rb"\s*(<\?xml\s|<!--|<[\w:]++[^<>,;]*+>\s*+<.*</)",
    "an ONNX model": rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a]",
    "a PDF document": rb"%PDF-\d",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a NumPy file": rb"\x93NUMPY",
    "an HDF5 file": rb"\x89HDF",
    "an SPSS file": rb"\$FL[23]@",
    "an R data file": rb"RD[AX][23]\n|X\n\0\0\0",
    "a LIBSVM file": rb"([-+]?[.\d]++( ++\d++:[-+.\deE]++)++ *+\r?\n){3}",
}


@contextmanager
def reporting_failure(action: str, path: StrPath) -> Iterator[None]:
    """Turn the system's refusal to `action` ("read", "write") `path` into a FileError."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = error.strerror or error
        raise FileError(f"Cannot {action} {os.fspath(path)}: {reason}.") from None


def standard_stream(name: str) -> BinaryIO:
    """The bytes of "stdin" or "stdout", which the caller's shell may have closed."""
    if (stream := getattr(sys, name)) is None:
        raise FileError(f"Cannot use {name}, which is closed.")
    buffer: BinaryIO = stream.buffer
    return buffer


def read_bytes(path: StrPath) -> bytes:
    """The content of a file, or of standard input for "-"."""
    with reporting_failure("read", path):
        return standard_stream("stdin").read() if path == "-" else Path(path).read_bytes()


def unreadable_format(start: bytes) -> str | None:
    """What a file is, if it starts as a common format that is neither a table nor a model here."""
    start = start[:65_536].removeprefix(b"\xef\xbb\xbf")
    found = (name for name, form in _UNREADABLE_FORMATS.items() if re.match(form, start, re.DOTALL))
    return next(found, None)


def encoding_of(content: bytes) -> str | None:
    """UTF-8, UTF-16 or Windows-1252, or None if `content` is text in none of them."""
    from charset_normalizer import from_bytes

    # Tables and code are not prose, so take the first that fits and not the one that reads best.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1e9, steps=1)
    fitting = {name for match in matches for name in match.could_be_from_charset}
    first = min(fitting, key=_ENCODINGS.index, default=None)
    return None if first == "cp1252" and has_utf_8(content) else first


def has_utf_8(content: bytes) -> bool:
    """Whether some of it is UTF-8, which Windows-1252 would accept and garble."""
    if content.decode(errors="ignore").isascii():  # which is far quicker than the search
        return False
    return SURELY_UTF_8.search(content.decode(errors="surrogateescape")) is not None


def decode(content: bytes, encoding: str | None = None) -> str:
    """The text, without a byte order mark. Raises UnicodeDecodeError if it is none."""
    return content.decode(encoding or encoding_of(content) or "utf_8").removeprefix("\ufeff")


def is_device(path: StrPath) -> bool:
    """Whether `path` is written to where it stands: a device, a pipe, or a name such as
    /dev/stdout, which may lead to a file that the shell has opened.
    """
    is_descriptor = re.match(r"/dev/(std|fd/)|/proc/\w+/fd/", os.path.abspath(path))
    return bool(is_descriptor) or (os.path.exists(path) and not os.path.isfile(path))


def check_writable(path: StrPath) -> None:
    """Renaming needs only the right to the folder, so the file's own is checked here."""
    with reporting_failure("write", path), suppress(FileNotFoundError):
        os.stat(path)  # which refuses a loop of links
        if not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if not is_device(path) and not os.access(Path(path).resolve().parent, os.W_OK):
            raise OSError("its folder is not writable, which replacing it safely needs")


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only if the block ends without an error."""
    with reporting_failure("write", path):
        if is_device(path):
            with open(path, "ab") as stream:
                yield stream
            return
        check_writable(path)
        destination = Path(os.path.realpath(path))
        draft = destination.with_name(f".treegen-{os.urandom(6).hex()}.tmp")
        try:
            with draft.open("xb") as stream:
                if destination.exists():
                    _copy_rights(destination, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)


def _copy_rights(old: Path, new: Path) -> None:
    """The owner and the group, as far as this user may, and the mode and any access list."""
    status = old.stat()
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    if sys.platform == "linux":
        with suppress(OSError):  # The folder may have given it a list that the old file lacked.
            os.removexattr(new, "system.posix_acl_access")
    shutil.copystat(old, new)
    if new.stat().st_gid != status.st_gid:
        # The new group had only the rights of everyone else, and must not gain any.
        others = status.st_mode & 0o007
        new.chmod(status.st_mode & (~0o070 | others << 3))

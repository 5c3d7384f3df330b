"""The bytes of a table file: from a path or a pipe, unpacked, and as UTF-8."""

import codecs
import gzip
import io
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from treegen.errors import FileError, LimitError, OptionError, TableError
from treegen.files import encoding_of, reporting_failure
from treegen.limits import MAX_CELL_CHARACTERS, MAX_ROW_BYTES

PIECE_BYTES = 1 << 18
BLOCK_BYTES = 1 << 22

_GUESSED = "took the text as Windows-1252 (--encoding)"


@dataclass(frozen=True)
class TableFile:
    """A file that can be read any number of times."""

    path: Path
    name: str
    encoding: str | None = None
    notes: list[str] = field(default_factory=list)
    """What was decided in reading it, for the user."""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with reporting_failure("read", self.name), self.path.open("rb") as stream:
            try:
                yield _unpacked(stream)
            except (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile) as error:
                raise FileError(f"Cannot unpack {self.name}: {error}.") from error

    @contextmanager
    def unpacked(self) -> Iterator[Path]:
        """The path of the file itself, or of an unpacked copy."""
        with self.open() as stream:
            if isinstance(stream, io.BufferedReader):
                yield self.path.absolute()
            else:
                with _copied(stream) as copy:
                    yield copy

    def start(self, n_bytes: int) -> bytes:
        with self.open() as stream:
            return stream.read(n_bytes)

    def pieces(self) -> Iterator[bytes]:
        """The text as UTF-8 without a byte order mark, cut anywhere."""
        decoder = self.encoding and _decoder(self.encoding)
        mark = codecs.BOM_UTF8
        with self.open() as stream:
            while piece := _read_whole_characters(stream):
                # ASCII is the same in every candidate, and so says nothing about the rest.
                if not decoder and not piece.isascii():
                    decoder = _decoder(self._encoding_of(piece))
                try:
                    text = decoder.decode(piece).encode() if decoder else piece
                except UnicodeError as error:
                    raise self._undecodable() from error
                yield text.removeprefix(mark)
                mark = b""

    def blocks(self, line_end: bytes = b"\n", n_columns: int = 1) -> Iterator[tuple[bytes, bool]]:
        """Runs of whole lines, each with whether it is the last. That one has room for a footer."""
        # Each block costs a little per column, so wide tables get larger ones.
        least_size = BLOCK_BYTES * min(1 + n_columns // 100, 32)
        held: list[bytes] = []
        size = line_size = 0
        for piece in self.pieces():
            if size >= least_size and len(piece) >= PIECE_BYTES // 2 and line_end in held[-1]:
                lines, _, rest = held.pop().rpartition(line_end)
                yield b"".join([*held, lines, line_end]), False
                held, size = [rest], len(rest)
            held.append(piece)
            size += len(piece)
            line_size = 0 if line_end in piece else line_size + len(piece)
            if line_size > MAX_ROW_BYTES:
                raise self.too_long("a line")
        yield b"".join(held), True

    def too_long(self, what: str) -> LimitError:
        return LimitError(
            f"{self.name} has {what} that is too long; the limits are {MAX_ROW_BYTES:,} bytes "
            f"for a row and {MAX_CELL_CHARACTERS:,} characters for a cell."
        )

    def _encoding_of(self, sample: bytes) -> str:
        if (encoding := encoding_of(sample)) is None:
            raise self._undecodable()
        # Nearly any bytes are valid in this one, so it is the only real guess.
        if encoding == "cp1252" and _GUESSED not in self.notes:
            self.notes.append(_GUESSED)
        return encoding

    def _undecodable(self) -> TableError:
        expected = self.encoding or "UTF-8, UTF-16 or Windows-1252"
        return TableError(
            f"{self.name} is not text in {expected} throughout. If it is CSV, give its --encoding. "
            "If not, save it as CSV, Parquet, JSON Lines or xlsx."
        )


@contextmanager
def table_file(source: str, encoding: str | None) -> Iterator[TableFile]:
    """The file at `source`, or a copy of it if it is a pipe. "-" is standard input."""
    path = Path(source)
    if source != "-" and not path.is_fifo() and not path.is_char_device():
        yield TableFile(path, source if source.isprintable() else repr(source), encoding)
        return
    name = "stdin" if source == "-" else source
    with ExitStack() as stack:
        with reporting_failure("read", name):
            pipe = sys.stdin.buffer if source == "-" else stack.enter_context(path.open("rb"))
            copy = stack.enter_context(_copied(pipe))
        yield TableFile(copy, name, encoding)


@contextmanager
def _copied(stream: IO[bytes]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="treegen-") as folder:
        path = Path(folder, "table")
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield path


def _unpacked(stream: IO[bytes]) -> IO[bytes]:
    magic = stream.read(4)
    stream.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=stream)  # type: ignore[return-value]
    if magic == b"PK\x03\x04":
        archive = zipfile.ZipFile(stream)
        members = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        if len(members) == 1:  # a workbook has several
            return archive.open(members[0])
        stream.seek(0)
    return stream


def _read_whole_characters(stream: IO[bytes]) -> bytes:
    piece = stream.read(PIECE_BYTES)
    # An even length and a low last byte are the end of a character in UTF-8 and in UTF-16.
    extra = b""
    while (extra or piece)[-1:] >= b"\x80" and len(extra) < PIECE_BYTES:
        if not (more := stream.read(2)):
            break
        extra += more
    return piece + extra


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)  # refuses codecs such as hex, which are not for text
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise OptionError(
            f"There is no encoding {encoding!r}. --encoding takes names such as latin-1, cp1251 "
            "or shift_jis."
        ) from None

"""The bytes of a table file: from a path or a pipe, unpacked, and as UTF-8."""

import codecs
import gzip
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from treegen.errors import FileError, LimitError, OptionError, TableError
from treegen.files import (
    NOT_UTF_8,
    SURELY_UTF_8,
    encoding_of,
    has_utf_8,
    reporting_failure,
    standard_stream,
)
from treegen.limits import (
    MAX_CELL_CHARACTERS,
    MAX_ROW_BYTES,
    MAX_UNPACKED_BYTES,
    MAX_UNPACKED_FACTOR,
)

PIECE_BYTES = 1 << 18
BLOCK_BYTES = 1 << 22


@dataclass
class TableFile:
    """A file that can be read any number of times."""

    path: Path
    name: str
    encoding: str | None = None
    notes: list[str] = field(default_factory=list)
    """What was decided in reading it, for the user."""
    is_workbook: bool = False
    is_held_in_memory: bool = False
    """If so, a compressed file may not grow without limit."""
    _line_end: bytes | None = None
    _found_encoding: str | None = None
    """If none is given, this stays open until a byte turns up that is not ASCII."""

    @property
    def line_end(self) -> bytes:
        """The last byte of a line, which is known once a line has been read."""
        return self._line_end or b"\n"

    @contextmanager
    def unpacked(self) -> Iterator[Path]:
        """The path of the file itself, or of an unpacked copy."""
        with self._open() as (stream, packed):
            is_packed = stream is not packed
        self.is_held_in_memory = True
        with (
            _copied(self._raw_pieces()) if is_packed else nullcontext(self.path.absolute()) as path
        ):
            yield path

    def start(self, n_bytes: int) -> bytes:
        with self._open() as (stream, _):
            return stream.read(n_bytes)

    def pieces(self) -> Iterator[bytes]:
        """The text as UTF-8 without a byte order mark, cut anywhere."""
        try:
            pieces = self._transcoded()
            yield next(pieces, b"").removeprefix(codecs.BOM_UTF8)
            yield from pieces
        except UnicodeError as error:
            raise self._undecodable() from error

    def blocks(self, size: int, n_skipped: int = 0) -> Iterator[tuple[bytes, bool]]:
        """Runs of whole lines, each with whether it is the last. That one has room for a footer."""
        held: list[bytes] = []
        n_held = line_size = 0
        for piece in self.pieces():
            self._line_end = self._line_end or _line_end_in(piece)
            line_size = 0 if self.line_end in piece else line_size + len(piece)
            if line_size > MAX_ROW_BYTES:
                raise self.too_long("a line")
            if n_skipped:
                *skipped, rest = piece.split(self.line_end, n_skipped)
                n_skipped -= len(skipped)
                piece = b"" if n_skipped else rest
            if n_held >= size and len(piece) >= PIECE_BYTES // 2 and not line_size:
                end, _, piece = piece.partition(self.line_end)
                yield b"".join([*held, end, self.line_end]), False
                held, n_held = [], 0
            held.append(piece)
            n_held += len(piece)
        yield b"".join(held), True

    def lines(self, n_skipped: int) -> Iterator[bytes]:
        for text, _ in self.blocks(1, n_skipped):
            for line in re.finditer(b"(?s)[^%b]*%b|.+" % (self.line_end, self.line_end), text):
                yield line[0]

    def too_long(self, what: str) -> LimitError:
        return LimitError(
            f"{self.name} has {what} that is too long; the limits are {MAX_ROW_BYTES:,} bytes "
            f"for a row and {MAX_CELL_CHARACTERS:,} characters for a cell."
        )

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The unpacked bytes, and the file that they come from."""
        with reporting_failure("read", self.name), self.path.open("rb") as packed:
            try:
                yield _unpacked(packed), packed
            except (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile) as error:
                raise FileError(f"Cannot unpack {self.name}: {error}.") from error

    def _raw_pieces(self) -> Iterator[bytes]:
        with self._open() as (stream, packed):
            while piece := _read_whole_characters(stream):
                if self.is_held_in_memory:
                    check_growth(packed.tell(), stream.tell(), self.name)
                yield piece

    def _transcoded(self) -> Iterator[bytes]:
        decoder = None
        for piece in self._raw_pieces():
            encoding = self.encoding or self._found_encoding
            if encoding is None and piece.isascii():
                yield piece
                continue
            if self._found_encoding == "cp1252" and has_utf_8(piece):
                raise self._undecodable()
            decoder = decoder or _decoder(encoding or self._settle_encoding(piece))
            text = decoder.decode(piece)
            yield piece if self._found_encoding == "utf_8" else text.encode()
        if decoder:
            decoder.decode(b"", final=True)

    def _settle_encoding(self, sample: bytes) -> str:
        self._found_encoding = found = encoding_of(sample)
        if found is None:
            raise self._undecodable()
        if found == "cp1252":  # nearly any bytes are valid in it, so it is a real guess
            self.notes.append("took the text as Windows-1252 (--encoding)")
        return found

    def _undecodable(self) -> TableError:
        if self.encoding is None and self._found_encoding != "utf_16":
            good, bad = self._first_line(SURELY_UTF_8), self._first_line(NOT_UTF_8)
            if good and bad:
                return TableError(
                    f"{self.name} is not text in one encoding: line {good} has UTF-8, but line "
                    f"{bad} has a byte that is not UTF-8. Save it all as UTF-8, or if it is all in "
                    "another encoding, such as cp1252, give that with --encoding."
                )
        expected = self.encoding or "UTF-8, UTF-16 or Windows-1252"
        return TableError(
            f"{self.name} is not text in {expected} throughout. If it is CSV, give its --encoding. "
            "If not, save it as CSV, Parquet, JSON Lines or xlsx."
        )

    def _first_line(self, pattern: re.Pattern[str]) -> int | None:
        line = 1
        for piece in self._raw_pieces():
            self._line_end = self._line_end or _line_end_in(piece)
            text, end = piece.decode(errors="surrogateescape"), self.line_end.decode()
            if match := pattern.search(text):
                return line + text.count(end, 0, match.start())
            line += text.count(end)
        return None


def check_growth(n_packed_bytes: int, n_bytes: int, source: str) -> None:
    if n_bytes > max(MAX_UNPACKED_BYTES, MAX_UNPACKED_FACTOR * n_packed_bytes):
        raise LimitError(
            f"{source} unpacks to over {MAX_UNPACKED_FACTOR} times its size, which is the limit "
            f"past {MAX_UNPACKED_BYTES:,} bytes. If that is expected, unpack it first."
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
            pipe = (
                standard_stream("stdin") if source == "-" else stack.enter_context(path.open("rb"))
            )
            copy = stack.enter_context(_copied(iter(lambda: pipe.read(PIECE_BYTES), b"")))
        yield TableFile(copy, name, encoding)


@contextmanager
def _copied(pieces: Iterable[bytes]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="treegen-") as folder:
        path = Path(folder, "table")
        with path.open("wb") as copy:
            copy.writelines(pieces)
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
    parts = [stream.read(PIECE_BYTES)]
    # An even length and a low last byte are the end of a character in UTF-8 and in UTF-16.
    while parts[-1][-1:] >= b"\x80" and len(parts) < PIECE_BYTES:
        parts.append(stream.read(2))
    return b"".join(parts)


def _line_end_in(text: bytes) -> bytes | None:
    text = text.removesuffix(b"\r")  # a last CR may be half of a CRLF
    if b"\r" not in text or b"\n" not in text:
        return next((mark for mark in (b"\n", b"\r") if mark in text), None)
    ends = re.findall(b'"[^"]*"|(\r*\n|\r)', text[:20_000])
    return b"\r" if 2 * ends.count(b"\r") > len(ends) - ends.count(b"") else b"\n"


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)  # refuses codecs such as hex, which are not for text
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise OptionError(
            f"There is no encoding {encoding!r}. --encoding takes names such as latin-1, cp1251 "
            "or shift_jis."
        ) from None

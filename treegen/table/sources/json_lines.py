"""JSON Lines, and a JSON array of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice

import polars as pl

from treegen.errors import TableError
from treegen.table.raw.names import check_width
from treegen.table.raw.rows import Rows, numbered, rows_of
from treegen.table.raw.sharing import map_parts
from treegen.table.text import bits, streams
from treegen.table.text.streams import TableFile

# Python writes these words, though JSON has none such.
_NOT_JSON = re.compile(rb'"(?:[^"\\]++|\\.)*+"|(NaN)|(-?Infinity)')


class JsonLinesFile:
    def __init__(self, file: TableFile, is_array: bool) -> None:
        self.file, self.is_array = file, is_array

    def whole(self) -> Rows:
        return rows_of(_joined(self._frames()), self.file.name)

    def batches(self) -> Iterator[Rows]:
        frames: Iterator[pl.DataFrame] = map(self._parse, self._blocks())
        first = list(islice(frames, 2))
        frames = chain(first, frames)
        if len(first) > 1:  # a key may first appear on the last line
            frames = (_joined([self._empty, frame]) for frame in frames)
        return numbered(rows_of(frame, self.file.name) for frame in frames)

    @cached_property
    def _empty(self) -> pl.DataFrame:
        """A frame with every key."""
        return _joined(frame.clear() for frame in self._frames())

    def _frames(self) -> Iterator[pl.DataFrame]:
        return map_parts(self._parse, self._blocks())

    def _blocks(self) -> Iterable[bytes]:
        if self.is_array:
            return [b"".join(self.file.pieces())]
        return (text for text, _ in self.file.blocks(streams.BLOCK_BYTES))

    def _parse(self, text: bytes) -> pl.DataFrame:
        frame = None if self.is_array else _parse_uniform(text)
        frame = self._parse_any(text) if frame is None else frame
        check_width(frame.width, self.file.name)
        return frame

    def _parse_any(self, text: bytes) -> pl.DataFrame:
        if b"NaN" in text or b"Infinity" in text:
            text = _NOT_JSON.sub(_as_json, text)
        read = pl.read_json if self.is_array else pl.read_ndjson
        try:
            return read(text, infer_schema_length=None) if text.strip() else pl.DataFrame()
        except pl.exceptions.PolarsError as error:
            raise TableError(f"{self.file.name}: {self._problem() or error}") from error

    def _problem(self) -> str | None:
        n_lines = 0
        for text in self._blocks():
            for line in [text] if self.is_array else text.splitlines():
                try:
                    if line.strip() and not isinstance(json.loads(line), dict) and line is not text:
                        return f"line {n_lines + 1} is not a JSON object."
                except (ValueError, RecursionError) as error:
                    number = n_lines + getattr(error, "lineno", 1)
                    return f"line {number} is not valid JSON. Each line needs one whole object."
                n_lines += 1
        return None


def _joined(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal_relaxed")


def _parse_uniform(text: bytes) -> pl.DataFrame | None:
    """Types from the first lines alone take a third of the time. None if that would lose a cell."""
    try:
        frame = pl.read_ndjson(text)
    except pl.exceptions.PolarsError:
        return None
    # Polars refuses a value of another type, but drops one under a key that it has not seen.
    n_cells = sum(cells.count() for cells in frame.iter_columns())
    colons = bits.find(text, b":") & bits.after(bits.find(text, b'"'))
    if n_cells != bits.count(colons):
        values = bits.after(colons)
        values |= bits.after(values & bits.find(text, b" "))
        n_cells += bits.count(values & bits.find(text, b"n"))  # only null starts so
    return frame if n_cells == bits.count(colons) else None


def _as_json(match: re.Match[bytes]) -> bytes:
    return b"null" if match[1] else b'"%s"' % match[2] if match[2] else match[0]

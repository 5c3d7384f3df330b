"""JSON Lines, and a JSON array of objects."""

import json
import re
from collections.abc import Iterator
from functools import cached_property

import polars as pl

from treegen.errors import TableError
from treegen.table.names import check_width
from treegen.table.rows import Rows, numbered, rows_of
from treegen.table.streams import TableFile

# Python writes these, though JSON has no such words. Whole numbers past 64 bits would be rounded.
_NOT_PORTABLE = re.compile(
    rb'"(?:[^"\\]++|\\.)*+"|(NaN)|(-?Infinity|(?<![\d.])-?\d{19,}(?![\d.eE]))'
)


class JsonLinesFile:
    def __init__(self, file: TableFile) -> None:
        self.file = file

    def whole(self) -> Rows:
        return rows_of(pl.concat(self._frames(), how="diagonal_relaxed"), self.file.name)

    def batches(self) -> Iterator[Rows]:
        def widened(frame: pl.DataFrame, is_only: bool) -> pl.DataFrame:
            return frame if is_only else pl.concat([self._empty, frame], how="diagonal_relaxed")

        frames = (
            widened(self._parse(text), is_last and index == 0)
            for index, (text, is_last) in enumerate(self._blocks())
        )
        return numbered(rows_of(frame, self.file.name) for frame in frames)

    @cached_property
    def _empty(self) -> pl.DataFrame:
        """A frame with every key, since one may first appear on the last line."""
        return pl.concat((frame.clear() for frame in self._frames()), how="diagonal_relaxed")

    def _frames(self) -> Iterator[pl.DataFrame]:
        return (self._parse(text) for text, _ in self._blocks())

    def _blocks(self) -> Iterator[tuple[bytes, bool]]:
        if _is_array(next(self.file.pieces())):
            return iter([(b"".join(self.file.pieces()), True)])
        return self.file.blocks()

    def _parse(self, text: bytes) -> pl.DataFrame:
        if b"NaN" in text or b"Infinity" in text or _has_long_digits(text):
            text = _NOT_PORTABLE.sub(_portable, text)
        read = pl.read_json if _is_array(text) else pl.read_ndjson
        try:
            frame = read(text, infer_schema_length=None) if text.strip() else pl.DataFrame()
        except pl.exceptions.PolarsError as error:
            raise TableError(f"{self.file.name}: {self._problem() or error}") from error
        check_width(frame.width, self.file.name)
        return frame

    def _problem(self) -> str | None:
        n_lines = 0
        for text, _ in self._blocks():
            for line in [text] if _is_array(text) else text.splitlines():
                try:
                    if line.strip() and not isinstance(json.loads(line), dict) and line is not text:
                        return f"line {n_lines + 1} is not a JSON object."
                except (ValueError, RecursionError) as error:
                    number = n_lines + getattr(error, "lineno", 1)
                    return f"line {number} is not valid JSON. Each line needs one whole object."
                n_lines += 1
        return None


def _is_array(text: bytes) -> bool:
    return re.match(rb"\s*\[", text) is not None


def _has_long_digits(text: bytes) -> bool:
    return b"0" * 19 in text.translate(bytes.maketrans(b"123456789", b"0" * 9))


def _portable(match: re.Match[bytes]) -> bytes:
    return b"null" if match[1] else b'"%s"' % match[2] if match[2] else match[0]

"""JSON Lines, and a JSON array of objects."""

import json
import re
from collections.abc import Iterator
from functools import cached_property

import polars as pl

from treegen.errors import TableError
from treegen.table.raw.names import check_width
from treegen.table.raw.rows import Rows, numbered, rows_of
from treegen.table.text.streams import TableFile

# Python writes these words, though JSON has none such.
_NOT_JSON = re.compile(rb'"(?:[^"\\]++|\\.)*+"|(NaN)|(-?Infinity)')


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
        frame = _parse_uniform(text)
        frame = self._parse_any(text) if frame is None else frame
        check_width(frame.width, self.file.name)
        return frame

    def _parse_any(self, text: bytes) -> pl.DataFrame:
        if b"NaN" in text or b"Infinity" in text:
            text = _NOT_JSON.sub(_as_json, text)
        read = pl.read_json if _is_array(text) else pl.read_ndjson
        try:
            return read(text, infer_schema_length=None) if text.strip() else pl.DataFrame()
        except pl.exceptions.PolarsError as error:
            raise TableError(f"{self.file.name}: {self._problem() or error}") from error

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


def _parse_uniform(text: bytes) -> pl.DataFrame | None:
    """Types from the first lines alone take a third of the time. None if that would lose a cell."""
    try:
        frame = pl.read_ndjson(text)
    except pl.exceptions.PolarsError:
        return None
    # Polars refuses a value of another type, but drops one under a key that it has not seen.
    n_cells, n_keys = sum(cells.count() for cells in frame.iter_columns()), text.count(b'":')
    n_nulls = 0 if n_cells == n_keys else text.count(b'":null') + text.count(b'": null')
    return frame if n_cells + n_nulls == n_keys else None


def _as_json(match: re.Match[bytes]) -> bytes:
    return b"null" if match[1] else b'"%s"' % match[2] if match[2] else match[0]

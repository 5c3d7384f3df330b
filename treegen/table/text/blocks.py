"""A run of whole rows of delimited text. Polars parses its cells."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from treegen.table.raw.column import Positions

_QUOTED_CELL = re.compile(rb'"(?:[^"]++|"")*+"')


@dataclass(frozen=True, eq=False)
class Block:
    text: bytes
    separator: bytes
    line_end: bytes
    first_line: int = 1
    is_last: bool = True

    def with_standard_quotes(self, multiline: bool = True) -> "Block":
        """The same cells, without the two things that people write and Polars refuses.

        Those are spaces around a quoted cell, and a quote inside a bare one (5" disk).
        Without `multiline`, a quote that its own line does not close is part of a bare cell.
        """
        if b'"' not in self.text or (multiline and self._has_standard_quotes()):
            return self
        ends = re.escape(self.separator + self.line_end).decode()
        pad = "" if self.separator == b" " else " *+"
        # Only before "\n" is "\r" part of the line end.
        returns = "(?:\r*+(?=\n|\\Z))?" if self.line_end == b"\n" else ""
        cell_end = f"{returns}(?=[{ends}]|\\Z)"
        quoted = f'"(?:[^"{"" if multiline else self.line_end.decode()}]++|"")*+'
        still_open = f"{quoted}\\Z" if multiline else "(?!)"
        choices = (
            f'{pad}({quoted}"){pad}{cell_end}',
            f"{pad}({still_open})",
            f'([^{ends}"]*+"[^{ends}]*?){cell_end}',
        )
        pattern = f"(?<![^{ends}])(?:{'|'.join(choices)})".encode()
        return replace(self, text=re.sub(pattern, _requoted, self.text))

    def split_at_open_row(self) -> tuple["Block", bytes]:
        """The rows that are complete, and the start of one that ends inside quotes."""
        cut, n_quotes = len(self.text), self.text.count(b'"')
        while n_quotes % 2:
            start = self.text.rfind(self.line_end, 0, self.text.rindex(b'"', 0, cut)) + 1
            cut, n_quotes = start, n_quotes - self.text.count(b'"', start, cut)
        return replace(self, text=self.text[:cut]), self.text[cut:]

    @cached_property
    def n_lines(self) -> int:
        return self.text.count(self.line_end) + (self.text[-1:] not in (b"", self.line_end))

    @cached_property
    def cell_counts(self) -> Positions:
        """How many cells each row has."""
        rows = _QUOTED_CELL.sub(b"x", self.text).split(self.line_end)
        return np.array(
            [row.count(self.separator) + 1 for row in rows[: len(rows) - (not rows[-1])]]
        )

    def parse(self, width: int, truncates: bool = False) -> pl.DataFrame:
        """The cells as text. A short row ends in nulls, and a long one fails unless `truncates`."""
        names = self.separator.join(b"c%d" % position for position in range(width))
        return pl.read_csv(
            names + self.line_end + self.text,
            infer_schema=False,
            separator=self.separator.decode(),
            eol_char=self.line_end.decode(),
            quote_char='"' if b'"' in self.text else None,
            truncate_ragged_lines=truncates,
        )

    def _has_standard_quotes(self) -> bool:
        """Polars' regular expressions check this many times as fast as Python's could mend it."""
        ends = "".join(f"\\x{mark:02x}" for mark in self.separator + self.line_end)
        quoted = '"(?:[^"]|"")*'
        cell = f'(?:{quoted}"|[^"{ends}]*)'
        pattern = rf"\A(?:{cell}(?:[{ends}]|\r\n))*(?:{cell}|{quoted})\z"
        return bool(pl.Series([self.text]).cast(pl.String).str.contains(pattern).item())


def _requoted(match: re.Match[bytes]) -> bytes:
    closed, still_open, bare = match.groups()
    return closed or still_open or b'"%s"' % bare.replace(b'"', b'""')

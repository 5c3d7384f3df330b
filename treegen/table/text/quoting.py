"""Where the rows of delimited text begin and end, given its quotes."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from treegen.table.raw.codes import Positions
from treegen.table.raw.column import Mask
from treegen.table.text import bits
from treegen.table.text.bits import Bits


@dataclass(frozen=True, eq=False)
class Block:
    """Delimited text that starts at the start of a row."""

    text: bytes
    separator: bytes
    line_end: bytes
    first_line: int = 1
    is_last: bool = True

    def with_standard_quotes(self) -> "Block":
        """The same cells, without the two things that people write and Polars refuses.

        Those are spaces around a quoted cell, and a quote inside a bare one (5" disk).
        """
        if not self.has_quotes or self._has_standard_quotes():
            return self
        ends = re.escape(self.separator + self.line_end).decode()
        pad = "" if self.separator == b" " else " *+"
        # Only before "\n" is "\r" part of the line end.
        cell_end = (
            f"(?:\r*+(?=\n|\\Z))?(?=[{ends}]|\\Z)"
            if self.line_end == b"\n"
            else f"(?=[{ends}]|\\Z)"
        )
        quoted = '"(?:[^"]++|"")*+'
        choices = (
            f'{pad}({quoted}"){pad}{cell_end}',
            f"{pad}({quoted}\\Z)",
            f'([^{ends}"]*+"[^{ends}]*?){cell_end}',
        )
        pattern = f"(?<![^{ends}])(?:{'|'.join(choices)})".encode()
        return replace(self, text=re.sub(pattern, _requoted, self.text))

    @cached_property
    def has_quotes(self) -> bool:
        return b'"' in self.text

    @property
    def ends_inside_quotes(self) -> bool:
        return self.has_quotes and bits.count(self._quotes) % 2 == 1

    def split_at_open_row(self) -> tuple["Block", bytes]:
        """The rows that are complete, and the start of the one that is not."""
        if not self.ends_inside_quotes:
            return self, b""
        cut = int(self._row_starts[-1])
        return replace(self, text=self.text[:cut]), self.text[cut:]

    def is_blank(self, row: int) -> bool:
        start, end, *_ = *self._row_starts[row : row + 2], len(self.text)
        return not self.text[start:end].translate(None, self.separator + b'"').decode().strip()

    @cached_property
    def n_lines(self) -> int:
        return bits.count(self._line_ends) + (self.text[-1:] not in (b"", self.line_end))

    def count_separators(self) -> int:
        return bits.count(self._outside_quotes(self._separators))

    def row_lines(self) -> Positions:
        """The line that each row starts on."""
        return self.first_line + bits.counts_before(self._line_ends, self._row_starts)

    @cached_property
    def cell_counts(self) -> Positions:
        """How many cells each row has."""
        return np.diff(self._separators_before(np.append(self._row_starts, len(self.text)))) + 1

    def columns_with_leading_zeros(self) -> set[int]:
        """The columns that may hold a code such as 007, which is lost in reading a number."""
        gaps = bits.where(self.text, self._precedes_leading_zero, n_ahead=2)
        columns = {0} if re.match(rb"0\d", self.text) else set()
        zeros = bits.listed(gaps) + 1
        # Dates and times are full of them.
        next_marks = np.frombuffer(self.text, np.uint8).take(zeros + 2, mode="clip")
        zeros = zeros[~np.isin(next_marks, list(b":/-."))]
        if not len(zeros):
            return columns
        starts = self._row_starts[np.searchsorted(self._row_starts, zeros, "right") - 1]
        found = self._separators_before(zeros) - self._separators_before(starts)
        return columns.union(np.flatnonzero(np.bincount(found)).tolist())

    def _precedes_leading_zero(self, codes: NDArray[np.uint8]) -> Mask:
        # Line ends, spaces, quotes and most separators all sort before the comma.
        is_found: Mask = codes[:-2] <= ord(",")
        if self.separator > b",":
            is_found |= codes[:-2] == ord(self.separator)
        is_found &= codes[1:-1] == ord("0")
        is_found &= codes[2:] - np.uint8(ord("0")) < 10
        return is_found

    @cached_property
    def _quotes(self) -> Bits:
        return bits.find(self.text, b'"')

    @cached_property
    def _separators(self) -> Bits:
        return bits.find(self.text, self.separator)

    @cached_property
    def _line_ends(self) -> Bits:
        return bits.find(self.text, self.line_end)

    @cached_property
    def _quoted(self) -> Bits:
        """From each opening quote up to its closing one. A doubled quote closes and opens."""
        return bits.between_pairs(self._quotes)

    @cached_property
    def _row_starts(self) -> Positions:
        starts = bits.listed(bits.including(bits.after(self._outside_quotes(self._line_ends)), 0))
        return starts[: np.searchsorted(starts, len(self.text))]

    def _outside_quotes(self, marks: Bits) -> Bits:
        return marks & ~self._quoted if self.has_quotes else marks

    def _separators_before(self, positions: Positions) -> Positions:
        return bits.counts_before(self._outside_quotes(self._separators), positions)

    def _has_standard_quotes(self) -> bool:
        edges = self._separators | self._line_ends | self._quotes
        may_open = bits.including(bits.after(edges), 0)
        if b"\r" in self.text:
            edges |= bits.find(self.text, b"\r") & bits.before(self._line_ends)
        may_close = bits.before(bits.including(edges, len(self.text)))
        is_in_place = (self._quoted & may_open) | (~self._quoted & may_close)
        return not (self._quotes & ~is_in_place).any()


def _requoted(match: re.Match[bytes]) -> bytes:
    closed, still_open, bare = match.groups()
    return closed or still_open or b'"%s"' % bare.replace(b'"', b'""')

"""Where the rows of delimited text begin and end, given its quotes."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treegen.table.raw.column import Positions

_QUOTE = ord('"')
_SLICE_BYTES = 1 << 17


@dataclass(frozen=True, eq=False)
class Block:
    """Delimited text that starts at the start of a row."""

    text: bytes
    separator: bytes
    line_end: bytes

    def with_standard_quotes(self) -> "Block":
        """The same cells, without the two things that people write and Polars refuses.

        Those are spaces around a quoted cell, and a quote inside a bare one (5" disk).
        """
        if self._has_standard_quotes():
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
        return Block(re.sub(pattern, _requoted, self.text), self.separator, self.line_end)

    @property
    def ends_inside_quotes(self) -> bool:
        return len(self._quotes) % 2 == 1

    @property
    def has_quotes(self) -> bool:
        return len(self._quotes) > 0

    def split_at_open_row(self) -> tuple["Block", bytes]:
        """The rows that are complete, and the start of the one that is not."""
        cut = int(self._row_starts[-1])
        return Block(self.text[:cut], self.separator, self.line_end), self.text[cut:]

    def line_of_open_quote(self) -> int:
        """Counted from 0."""
        return self.text.count(self.line_end, 0, int(self._row_starts[-1]))

    def count(self, mark: bytes) -> int:
        return sum(int(np.count_nonzero(part == ord(mark))) for part in self._slices())

    def row_lines(self) -> Positions:
        """The line that each row starts on, counted from 0."""
        return np.searchsorted(self._find(self.line_end), self._row_starts)

    @cached_property
    def cell_counts(self) -> Positions:
        """How many cells each row has."""
        before = np.searchsorted(self._separators, self._row_starts)
        return np.diff(before, append=len(self._separators)) + 1

    def columns_with_leading_zeros(self) -> set[int]:
        """The columns that may hold a code such as 007, which is lost in reading a number."""
        found = []
        for index, part in enumerate(self._slices(overlap=3)):
            before, after = part[:-2], part[2:]
            is_found = (part[1:-1] == ord("0")) & (after - np.uint8(ord("0")) < 10)
            # Line ends, spaces, quotes and most separators all sort before the comma.
            is_start = before <= ord(",")
            is_found &= (
                is_start if self.separator <= b"," else is_start | (before == ord(self.separator))
            )
            if is_found.any():
                found.append(np.flatnonzero(is_found) + (index * _SLICE_BYTES + 1))
        columns = {0} if re.match(rb"0\d", self.text) else set()
        zeros = np.concatenate(found) if found else np.empty(0, np.intp)
        # Dates and times are full of them.
        zeros = zeros[~np.isin(self._bytes.take(zeros + 2, mode="clip"), list(b":/-."))]
        if len(zeros):
            starts = self._row_starts[np.searchsorted(self._row_starts, zeros, "right") - 1]
            passed = np.searchsorted(self._separators, [starts, zeros])
            columns.update(np.flatnonzero(np.bincount(passed[1] - passed[0])).tolist())
        return columns

    @cached_property
    def _bytes(self) -> Positions:
        return np.frombuffer(self.text, np.uint8)

    @cached_property
    def _quotes(self) -> Positions:
        return self._find(b'"') if b'"' in self.text else np.empty(0, np.intp)

    @cached_property
    def _separators(self) -> Positions:
        return self._unquoted(self._find(self.separator))

    @cached_property
    def _row_starts(self) -> Positions:
        starts = np.append(0, self._unquoted(self._find(self.line_end)) + 1)
        return np.compress(starts < len(self.text), starts)

    def _slices(self, overlap: int = 0) -> list[Positions]:
        """Parts small enough for the processor's cache."""
        starts = range(0, len(self.text), _SLICE_BYTES)
        return [self._bytes[start : start + _SLICE_BYTES + overlap] for start in starts]

    def _find(self, mark: bytes) -> Positions:
        return np.flatnonzero(self._bytes == ord(mark))

    def _unquoted(self, positions: Positions) -> Positions:
        if not self.has_quotes:
            return positions
        return np.compress(np.searchsorted(self._quotes, positions) % 2 == 0, positions)

    def _has_standard_quotes(self) -> bool:
        is_boundary = np.zeros(256, np.bool_)
        is_boundary[[ord(self.separator), ord(self.line_end), _QUOTE]] = True
        # At either end of the text, clipping finds the quote itself.
        before = self._bytes.take(self._quotes[::2] - 1, mode="clip")
        after = self._quotes[1::2] + 1
        is_odd = ~is_boundary.take(self._bytes.take(after, mode="clip"))
        line_ends = self._bytes.take(np.add.outer(after[is_odd], [0, 1]), mode="clip")
        return bool(is_boundary.take(before).all() and (line_ends == list(b"\r\n")).all())


def _requoted(match: re.Match[bytes]) -> bytes:
    closed, still_open, bare = match.groups()
    return closed or still_open or b'"%s"' % bare.replace(b'"', b'""')

"""Two stray quotes, such as ditto marks, make one cell of all the rows between them."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain, compress

import polars as pl

_NUMBER = r"\W*[0-9][\W0-9]*"
"""Loose enough for amounts and dates."""
_INNER = pl.col("cell").str.strip_chars(" ")


def first_with_stray_quotes(frame: pl.DataFrame, separator: str) -> int | None:
    """A row with a cell that holds the rest of that row, any whole rows, and the start of one."""
    numeric = cache(lambda: [_is_numeric(column) for column in frame])
    for position, cells in enumerate(frame if frame.width > 1 else ()):
        if not (has_break := cells.str.contains("[\r\n]")).any():
            continue
        broken = pl.DataFrame({"row": has_break.arg_true(), "cell": cells.filter(has_break)})
        by_shape = _shaped_like_rows(broken, position, separator, frame.width - 1)
        # The shape of prose can mislead, but prose has no numbers just where the table has them.
        by_numbers = (
            row
            for row, cell in _ditto_like(broken, separator).iter_rows()
            if _has_numbers_in_place(cell, position, separator, numeric())
        )
        if (row := next(chain(by_shape, by_numbers), None)) is not None:
            return int(row)
    return None


def _shaped_like_rows(
    broken: pl.DataFrame, position: int, separator: str, n_separators: int
) -> Iterator[int]:
    """The rows of those cells that have their separators where rows would."""
    n_first, n_last = (
        pl.col("cell").str.extract(line, 0).str.count_matches(separator, literal=True)
        for line in (r"^[^\r\n]*", r"[^\r\n]*$")
    )
    ends_fit = (n_first == n_separators - position) & (n_last == position)
    has_outer_separator = _INNER.str.starts_with(separator) | _INNER.str.ends_with(separator)
    suspects = broken.filter(ends_fit | has_outer_separator).select("row", _INNER, fit=ends_fit)
    for row, cell, fit in suspects.iter_rows():
        if _holds_rows(cell, fit, separator, n_separators):
            yield row


def _ditto_like(broken: pl.DataFrame, separator: str) -> pl.DataFrame:
    """The cells that start or end as a ditto mark leaves one, and hold a separator and a digit."""
    edges = [separator, "\r", "\n"]
    return broken.filter(
        _INNER.str.head(1).is_in(edges) | _INNER.str.tail(1).is_in(edges),
        _INNER.str.contains(separator, literal=True),
        _INNER.str.contains("[0-9]"),
    ).select("row", _INNER)


def _is_numeric(column: pl.Series) -> bool:
    is_number = column.filter(column != "").str.contains(f"^{_NUMBER}$")
    return 2 * is_number.sum() >= len(is_number) > 0


def _has_numbers_in_place(cell: str, position: int, separator: str, numeric: list[bool]) -> bool:
    """Whether its lines, read as rows, have numbers in the table's `numeric` columns."""
    lines = [line.split(separator) for line in re.split(r"\r\n?|\n", separator * position + cell)]
    if any(len(fields) > len(numeric) for fields in lines):
        return False
    placed = [x for fields in lines for x in compress(fields, numeric) if x.strip()]
    return 2 * sum(re.fullmatch(_NUMBER, x) is not None for x in placed) > len(placed)


def _holds_rows(cell: str, ends_fit: bool, separator: str, n_separators: int) -> bool:
    """`ends_fit` says that its first line would complete a row, and its last would begin one.

    Prose or an address may do that by chance, so it does not settle the matter.
    """
    # A ditto mark is a cell of its own, so a separator or a line break stands beside it.
    is_bare = [end in (separator, "\r", "\n") for end in (cell[:1], cell[-1:])]
    whole = [line for line in re.split(r"\r\n?|\n", cell)[1:-1] if line]
    are_rows = all(line.count(separator) == n_separators for line in whole)
    if not ends_fit:  # as when the marks are in different columns, or one is in a short row
        return all(is_bare) and are_rows
    if not whole and n_separators > 1:
        return any(is_bare)
    return all(is_bare) or (n_separators > 1 and are_rows)

"""Two stray quotes, such as ditto marks, make one cell of all the rows between them."""

import re
from itertools import compress

import polars as pl

_NUMBER = r"\W*[0-9][\W0-9]*"
"""Loose enough for amounts and dates."""


def first_with_stray_quotes(frame: pl.DataFrame, separator: str) -> int | None:
    """A row with a cell that holds the rest of that row, any whole rows, and the start of one."""
    n_separators, edges = frame.width - 1, [separator, "\r", "\n"]
    for position, cells in enumerate(frame if n_separators else ()):
        has_break = cells.str.contains("[\r\n]")
        rows, cells = has_break.arg_true(), cells.filter(has_break)
        n_first, n_last = (
            cells.str.extract(line, 0).str.count_matches(separator, literal=True)
            for line in (r"^[^\r\n]*", r"[^\r\n]*$")
        )
        inner = cells.str.strip_chars(" ")
        suspects = pl.DataFrame({"row": rows, "cell": inner})
        ends_fit = (n_first == n_separators - position) & (n_last == position)
        has_outer_separator = inner.str.starts_with(separator) | inner.str.ends_with(separator)
        shaped = suspects.with_columns(fit=ends_fit).filter(ends_fit | has_outer_separator)
        for row, cell, fit in shaped.iter_rows():
            if _holds_rows(cell, fit, separator, n_separators):
                return int(row)

        # The shape of prose can mislead, but prose has no numbers just where the table has them.
        has_bare_end = inner.str.head(1).is_in(edges) | inner.str.tail(1).is_in(edges)
        bare = suspects.filter(has_bare_end & inner.str.contains(separator, literal=True))
        numeric = [_is_numeric(column) for column in frame] if len(bare) else []
        for row, cell in bare.filter(pl.col("cell").str.contains("[0-9]")).iter_rows():
            if _has_numbers_in_place(cell, position, separator, numeric):
                return int(row)
    return None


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

"""Two stray quotes, such as ditto marks, make one cell of all the rows between them."""

import re

import polars as pl


def first_with_stray_quotes(frame: pl.DataFrame, separator: str) -> int | None:
    """A row with a cell that holds the rest of that row, any whole rows, and the start of one."""
    n_gaps = frame.width - 1
    for position, cells in enumerate(frame if n_gaps else ()):
        has_break = cells.str.contains("[\r\n]")
        rows, cells = has_break.arg_true(), cells.filter(has_break)
        n_first, n_last = (
            cells.str.extract(line, 0).str.count_matches(separator, literal=True)
            for line in (r"^[^\r\n]*", r"[^\r\n]*$")
        )
        has_ends = (n_first == n_gaps - position) & (n_last == position)
        inner = cells.str.strip_chars(" ")
        has_gap = inner.str.starts_with(separator) | inner.str.ends_with(separator)
        suspects = pl.DataFrame({"row": rows, "cell": inner, "has_ends": has_ends})
        for row, cell, fits in suspects.filter(has_ends | has_gap).iter_rows():
            if _holds_rows(cell, fits, separator, n_gaps):
                return int(row)
    return None


def _holds_rows(cell: str, has_ends: bool, separator: str, n_gaps: int) -> bool:
    """`has_ends` if its first and last lines fit, as those of prose may do by chance."""
    # A ditto mark is a cell of its own, so a separator or a line break stands beside it.
    is_bare = [end in (separator, "\r", "\n") for end in (cell[:1], cell[-1:])]
    whole = [line for line in re.split(r"\r\n?|\n", cell)[1:-1] if line]
    are_rows = all(line.count(separator) == n_gaps for line in whole)
    if not has_ends:  # as when the marks are in different columns, or one is in a short row
        return all(is_bare) and are_rows
    if not whole and n_gaps > 1:
        return any(is_bare)
    return all(is_bare) or (n_gaps > 1 and are_rows)

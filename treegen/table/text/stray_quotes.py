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
        for row, cell in zip(rows.filter(has_ends), cells.filter(has_ends), strict=True):
            if _holds_rows(cell, separator, n_gaps):
                return int(row)
    return None


def _holds_rows(cell: str, separator: str, n_gaps: int) -> bool:
    """For a cell whose first and last lines fit. Prose or an address may do that by chance."""
    # A ditto mark is a cell of its own, so a separator or a line break stands beside it.
    is_bare = [end in (separator, "\r", "\n") for end in (cell[0], cell[-1])]
    whole = [line for line in re.split(r"\r\n?|\n", cell)[1:-1] if line]
    if not whole and n_gaps > 1:
        return any(is_bare)
    return all(is_bare) or (n_gaps > 1 and all(x.count(separator) == n_gaps for x in whole))

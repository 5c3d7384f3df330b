"""Two stray quotes, such as ditto marks, make one cell of all the rows between them."""

import re

import polars as pl


def first_with_stray_quotes(frame: pl.DataFrame, separator: str) -> int | None:
    """A row with a cell that holds the rest of that row, any whole rows, and the start of one."""
    n_separators = frame.width - 1
    for position, cells in enumerate(frame if n_separators else ()):
        has_break = cells.str.contains("[\r\n]")
        rows, cells = has_break.arg_true(), cells.filter(has_break)
        n_first, n_last = (
            cells.str.extract(line, 0).str.count_matches(separator, literal=True)
            for line in (r"^[^\r\n]*", r"[^\r\n]*$")
        )
        ends_fit = (n_first == n_separators - position) & (n_last == position)
        inner = cells.str.strip_chars(" ")
        has_outer_separator = inner.str.starts_with(separator) | inner.str.ends_with(separator)
        suspects = pl.DataFrame({"row": rows, "cell": inner, "ends_fit": ends_fit})
        for row, cell, fit in suspects.filter(ends_fit | has_outer_separator).iter_rows():
            if _holds_rows(cell, fit, separator, n_separators):
                return int(row)
    return None


def _holds_rows(cell: str, ends_fit: bool, separator: str, n_separators: int) -> bool:
    """`ends_fit` says that its first line would complete a row, and its last would begin one.

    Prose or an address may do that by chance, so it does not settle the matter.
    """
    # A ditto mark is a cell of its own, so a separator or a line break stands beside it.
    is_bare = [end in (separator, "\r", "\n") for end in (cell[:1], cell[-1:])]
    counts = [line.count(separator) for line in re.split(r"\r\n?|\n", cell)[1:-1] if line]
    if not ends_fit:  # as when the marks are in different columns, or one is in a short row
        return all(is_bare) and all(0 < count <= n_separators for count in counts)
    # A line with one separator is common in prose, so in two columns it counts for less.
    if n_separators == 1:
        return all(is_bare) or (any(is_bare) and set(counts) == {1})
    return all(is_bare) or set(counts) == {n_separators} or (any(is_bare) and not counts)

"""Two stray quotes, such as ditto marks, make one cell of all the rows between them.

Such a file is valid CSV. So each cell of several lines is tried as the rows that it may have been:
the rest of its own row, any whole rows, and the start of one.
"""

from collections.abc import Iterator
from itertools import islice

import polars as pl

from treegen.table.raw.missing import ANY_MISSING

_NUMBER = r"^\W*[0-9][\W0-9]*$"
"""Loose enough for amounts and dates."""
_MOST_TELLING_COLUMNS = 20


def first_with_stray_quotes(frame: pl.DataFrame, separator: str) -> int | None:
    """The first row with a cell that seems to have swallowed others."""
    return min(_rows_with_stray_quotes(frame, separator), default=None)


def _rows_with_stray_quotes(frame: pl.DataFrame, separator: str) -> Iterator[int]:
    for position, column in enumerate(frame):
        if not (has_break := column.str.contains("[\r\n]").fill_null(False)).any():
            continue
        is_short = frame.to_series(-1).is_null()
        cells = pl.DataFrame({"cell": column, "is_short": is_short}).with_row_index("row")
        lines = _lines(cells.filter(has_break), position, separator)
        # A stray quote that left its row short has moved the cells after it.
        numeric = _numeric_columns(frame, is_sure=~(has_break & is_short))
        telling = dict(islice(numeric, _MOST_TELLING_COLUMNS))
        yield from _suspects(_judged(lines, position, separator, frame.width, telling), frame.width)


def _lines(cells: pl.DataFrame, position: int, separator: str) -> pl.DataFrame:
    """A row for each line. The first is padded, so that its fields stand in their columns."""
    cell = pl.col("cell").str.strip_chars(" ").str.replace_all("[\r\n]+", "\n")
    # A ditto mark is a cell of its own, so a separator or a line break stands beside it.
    ends = (end.is_in([separator, "\n"]) for end in (cell.str.head(1), cell.str.tail(1)))
    line = (pl.lit(separator * position) + cell).str.split("\n")
    lines = cells.select("row", "is_short", is_dittos=pl.all_horizontal(ends), line=line)
    return lines.explode("line").with_columns(
        fields=pl.col("line").str.split(separator),
        is_first=pl.col("row").is_first_distinct(),
        is_last=pl.col("row").is_last_distinct(),
    )


def _judged(
    lines: pl.DataFrame, position: int, separator: str, width: int, numeric: dict[int, list[str]]
) -> pl.DataFrame:
    """With whether each line would be a row, and how many numbers it has where the table does."""
    is_first, is_last, n_fields = pl.col("is_first"), pl.col("is_last"), pl.col("fields").list.len()
    trimmed = pl.col("line").str.strip_chars_end(separator)
    n_filled = trimmed.str.count_matches(separator, literal=True).cast(pl.Int64) + 1
    n_spare = (n_filled - width).clip(0)
    # A second quote in a later column takes more cells in, and leaves the row short of them.
    takes_more = pl.col("is_short") & n_fields.is_between(position + 1, width)
    starts_row = (n_fields == position + 1) | takes_more
    fits = pl.when(is_last).then(starts_row).otherwise(n_fields >= width)
    n_numbers = pl.lit(0)
    for at, missing in numeric.items():
        is_inside = ~(is_first & (at <= position)) & (at < n_fields - is_last)
        field = pl.col("fields").list.get(at + n_spare, null_on_oob=True).str.strip_chars()
        is_number = field.str.contains(_NUMBER)
        n_numbers += (is_inside & is_number).fill_null(False)
        fits &= ~is_inside | is_number | field.is_in(missing)
    # A quoted cell that was cut off may hold separators of its own.
    fits &= (n_spare == 0) | (is_first & (n_numbers > 0))
    return lines.with_columns(is_row=fits, n_numbers=fits * n_numbers)


def _suspects(lines: pl.DataFrame, width: int) -> pl.Series:
    """The rows of the cells that are more like rows than like prose."""
    cells = lines.group_by("row").agg(
        pl.col("is_dittos").first(),
        ends_with_number=pl.col("n_numbers").last() > 0,
        n_lines=pl.len(),
        n_rows=pl.col("is_row").sum(),
        n_numbers=pl.col("n_numbers").sum(),
    )
    n_rows = pl.col("n_rows")
    # Most lines must be rows. Half will do with another sign.
    has_sign = pl.col("ends_with_number") | pl.col("is_dittos")
    is_like_rows = 2 * n_rows + has_sign > pl.col("n_lines")
    # In a column of prose, some cells have that shape by chance. These signs are beyond chance.
    is_sure = (pl.col("n_numbers") > 1) | ((n_rows > 3) & (width > 2))
    is_sure |= pl.col("is_dittos") & (n_rows == pl.col("n_lines"))
    return cells.filter(is_like_rows & (is_sure | (is_like_rows.mean() >= 0.5)))["row"]


def _numeric_columns(frame: pl.DataFrame, is_sure: pl.Series) -> Iterator[tuple[int, list[str]]]:
    """The position of each, with the texts that a row may have there besides numbers."""
    for at, column in enumerate(frame):
        is_filled = column.fill_null("") != ""
        is_number = column.filter(is_filled & is_sure).str.contains(_NUMBER)
        if 2 * is_number.sum() >= len(is_number) > 0:
            # "Dear Ann," is no row with a blank cell, where the table has none.
            yield at, list(ANY_MISSING - {""} if is_filled.all() else ANY_MISSING)

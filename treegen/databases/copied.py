"""Read what PostgreSQL's COPY writes as typed columns."""

from collections.abc import Sequence
from typing import Any

import polars as pl

ParseError = pl.exceptions.PolarsError

_NUMERIC, _MOST_DIGITS = 1700, 38


def statement(query: str) -> str:
    """A constant comes first, so that a row of one NULL is not an empty line."""
    return f"COPY (SELECT 0, * FROM ({query}\n) AS result) TO STDOUT (FORMAT csv)"


def readers_of(described: Sequence[Any]) -> list[pl.Expr]:
    """What makes each column of its text. Empty unless all give the values that the driver does."""
    readers = []
    for position, column in enumerate(described, 1):
        text = pl.nth(position)
        # These numbers are the fixed ids of PostgreSQL's built-in types.
        known = dict.fromkeys((20, 21, 23), text.cast(pl.Int64))
        known |= {700: text.cast(pl.Float32), 701: text.cast(pl.Float64)}
        known |= dict.fromkeys((25, 1042, 1043), text)
        known |= {16: text == "t", 1082: _dates(text, pl.Date(), "%Y-%m-%d")}
        known[1114] = _dates(text, pl.Datetime("us"), "%Y-%m-%d %H:%M:%S%.f")
        if column.type_code == _NUMERIC and column.precision is not None:
            digits, places = column.precision, column.scale
            if 0 <= places <= digits <= _MOST_DIGITS:
                known[_NUMERIC] = text.replace("NaN", None).cast(pl.Decimal(digits, places))
        if column.type_code not in known:
            return []
        readers.append(known[column.type_code])
    return readers


def _dates(text: pl.Expr, dtype: pl.Date | pl.Datetime, date_format: str) -> pl.Expr:
    """An infinite one becomes the largest number of its type, as DuckDB gives it."""
    largest = 2**31 - 1 if dtype == pl.Date else 2**63 - 1
    ends = {"infinity": largest, "-infinity": -largest}
    finite = pl.when(~text.is_in(list(ends))).then(text).str.strptime(dtype, date_format)
    return finite.fill_null(text.replace_strict(ends, default=None).cast(dtype))


def parse(text: bytes, readers: Sequence[pl.Expr], names: Sequence[str]) -> list[pl.Series]:
    schema = dict.fromkeys(map(str, range(len(readers) + 1)), pl.String)
    frame = (
        pl.read_csv(text, has_header=False, schema=schema) if text else pl.DataFrame(None, schema)
    )
    try:
        return frame.select(readers).get_columns()
    except ParseError:
        for name, reader in zip(names, readers, strict=True):
            try:
                frame.select(reader)
            except ParseError:
                raise ParseError(
                    f"column {name!r} has a value that cannot be read, such as a date BC. Leave it "
                    "out of the query, or cast it to text."
                ) from None
        raise

"""Rows in memory that carry the names of their cells, in each library's own way."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from treegen.errors import TableError
from treegen.table.raw.converting import is_instance
from treegen.table.raw.names import distinct_names


def as_record(row: Any) -> Mapping[Any, Any] | None:
    """The row's cells by name, or None if they have no names."""
    if isinstance(row, Mapping):
        return row
    if not (pairs := _named_cells(row)):
        return None
    if len(record := dict(pairs)) == len(pairs):
        return record
    names, cells = zip(*pairs, strict=True)
    return dict(zip(distinct_names(list(map(str, names))), cells, strict=True))


def _named_cells(row: Any) -> list[tuple[Any, Any]]:
    # The class is asked, since a row may have a column that is called "keys" or "items".
    kind = type(row)
    if is_instance(row, "pandas", "Series"):
        labels = row.index.tolist()
        names = () if labels == list(range(len(labels))) else labels
    elif hasattr(kind, "_fields"):  # named tuples and SQLAlchemy
        names = row._fields
        # pandas gives the name Index to the row's label, and renames a column that had it.
        if kind.__name__ == "Pandas" and names[0] == "Index" and any(x[0] == "_" for x in names):
            names = ("_0", *names[1:])
    elif hasattr(kind, "asDict"):
        names = _spark_names(row)
    elif hasattr(kind, "items"):  # asyncpg, psycopg2 and BigQuery
        return list(row.items())
    elif hasattr(kind, "keys"):  # sqlite3
        names = row.keys()
    elif hasattr(kind, "cursor_description"):  # pyodbc
        names = [column[0] for column in row.cursor_description]
    else:  # a NumPy record
        names = getattr(getattr(row, "dtype", None), "names", None)
    return list(zip(names, row, strict=True)) if names else []


def _spark_names(row: Any) -> list[str]:
    names = []
    with suppress(TypeError):  # which a row without names raises
        names = list(row.asDict())
    if 0 < len(names) < len(row):
        raise TableError("A Spark row has two columns of one name. Rename or drop one of them.")
    return names

"""What the connections of all drivers share."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from treegen.databases.urls import database_file
from treegen.errors import (
    FileError,
    TableError,
    UnavailableError,
    hide_passwords,
)

Batch = tuple[list[str], list[tuple[Any, ...]]]
Columns = tuple[list[str], list[Any]]

ROWS_PER_BATCH = 50_000
SECONDS_TO_CONNECT = 10
_LONGEST_MESSAGE = 600
QUERY_ENDS = "; \t\r\n"

T = TypeVar("T")


class QueryError(TableError):
    """The database refused a statement."""


class Connection:
    """`driver` is the library's own connection. Use it only inside `attempt`."""

    errors: tuple[type[Exception], ...] = ()
    float32_codes: tuple[int, ...] = ()
    """The types for which the server sends 1.1, while a query computes with 1.10000002."""

    def __init__(self, url: str) -> None:
        self.name = hide_passwords(url)
        self.driver: Any = None
        try:
            self.driver = self.attempt(lambda: self._open(url))
        except QueryError as error:
            raise UnavailableError(f"Cannot connect to {self.name}: {error}") from None

    def attempt(self, work: Callable[[], T]) -> T:
        """The result of `work`. A driver's error becomes a QueryError, with no link to it."""
        try:
            return work()
        except self.errors as error:
            message = hide_passwords(str(error.args[-1] if error.args else error)).strip()
        raise QueryError(message[:_LONGEST_MESSAGE])

    def batches(self, query: str) -> Iterator[Batch]:
        for names, columns in Connection.columns(self, query):
            yield names, list(zip(*columns, strict=True))

    def columns(self, query: str) -> Iterator[Columns]:
        """As `batches`, with each column as a Polars series where the driver allows that."""
        with self._explaining_failure():
            cursor = self.attempt(lambda: self._read(query))
            if not (described := cursor.description):
                raise QueryError("it gives no rows. Write a SELECT.")
            names = [column[0] for column in described]
            is_narrow = [column[1] in self.float32_codes for column in described]

            def typed(rows: list[Any]) -> list[Any]:
                columns = list(zip(*rows, strict=True)) or [()] * len(names)
                return [_as_float32(x) if is_narrow[at] else x for at, x in enumerate(columns)]

            yield names, typed(self.attempt(lambda: list(cursor.fetchmany(ROWS_PER_BATCH))))
            while rows := self.attempt(lambda: list(cursor.fetchmany(ROWS_PER_BATCH))):
                yield names, typed(rows)

    def close(self) -> None:
        self.driver.close()

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except QueryError as error:
            raise QueryError(f"The query failed on {self.name}: {error}") from None

    def _open(self, url: str) -> Any:
        raise NotImplementedError

    def _read(self, query: str) -> Any:
        """A cursor on the result of one statement, which the database lets change nothing."""
        raise NotImplementedError


def existing_file(url: str) -> Path | None:
    file = database_file(url)
    if file and not os.path.isfile(file):
        raise FileError(f"There is no database file {str(file)!r}.")
    return file


def _as_float32(cells: Sequence[float | None]) -> Any:
    import polars as pl

    return pl.Series(cells, dtype=pl.Float32)

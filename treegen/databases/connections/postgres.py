"""PostgreSQL, through psycopg."""

from collections.abc import Generator, Iterator
from contextlib import closing
from datetime import UTC, date, datetime
from itertools import islice
from typing import Any

from treegen.databases.connections.base import (
    QUERY_ENDS,
    ROWS_PER_BATCH,
    SECONDS_TO_CONNECT,
    Columns,
    Connection,
)
from treegen.databases.urls import server_url
from treegen.errors import (
    OptionError,
    import_extra,
)

_FIRST_AND_LAST = {
    "date": (date.min, date.max),
    "timestamp": (datetime.min, datetime.max),
    "timestamptz": (datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)),
}


class PostgresConnection(Connection):
    float32_codes = (700,)

    def columns(self, query: str) -> Iterator[Columns]:
        """COPY sends the rows as CSV, which Polars parses faster than the driver makes objects."""
        from treegen.databases import copied

        self.errors += (copied.ParseError,)
        with self._explaining_failure():
            # Declaring a cursor also shows that the query is one SELECT.
            cursor = self.attempt(lambda: self._read(query))
            described = cursor.description or []
            self.attempt(cursor.close)
        readers, bare = copied.readers_of(described), query.rstrip(QUERY_ENDS)
        if not readers or ";" in bare:  # which might end the statement before a comment
            self.attempt(self.driver.rollback)
            yield from super().columns(query)
            return
        names, lines = [each.name for each in described], self._copied(copied.statement(bare))

        def next_batch() -> list[Any]:
            return copied.parse(b"".join(islice(lines, ROWS_PER_BATCH)), readers, names)

        with self._explaining_failure(), closing(lines):
            yield names, self.attempt(next_batch)
            while len((batch := self.attempt(next_batch))[0]):
                yield names, batch

    def _copied(self, statement: str) -> Generator[bytes, None, None]:
        """A whole row at a time."""
        self.driver.execute("SET LOCAL DateStyle = ISO")
        with self.driver.cursor().copy(statement) as copy:
            yield from copy

    def _open(self, url: str) -> Any:
        psycopg = import_extra("psycopg", "postgres", "PostgreSQL")
        self.errors = (psycopg.Error, UnicodeError)
        parts = server_url(url)
        try:
            settings = psycopg.conninfo.conninfo_to_dict(
                f"postgresql://{parts.netloc}{parts.path}?{parts.query}"
            )
        except psycopg.Error:  # whose message quotes the faulty part, which may be the password
            raise OptionError(
                "libpq cannot read this URL. Check the names of its settings, and write a % as "
                "%25 and a space as %20."
            ) from None
        usual = {"connect_timeout": SECONDS_TO_CONNECT, "client_encoding": "utf8"}
        conninfo = psycopg.conninfo.make_conninfo("", **(usual | settings))
        driver = psycopg.connect(conninfo, prepare_threshold=None)
        for name, ends in _FIRST_AND_LAST.items():
            usual = driver.adapters.get_loader(
                driver.adapters.types[name].oid, psycopg.pq.Format.TEXT
            )
            driver.adapters.register_loader(name, _with_infinities(psycopg, usual, *ends))
        return driver

    def _read(self, query: str) -> Any:
        self.driver.read_only = True
        return self.driver.cursor("treegen").execute(query)  # a named cursor streams its rows


def _with_infinities(psycopg: Any, usual: Any, first: date, last: date) -> type:
    """A loader that gives Python's first and last date for them, as DuckDB's driver does."""
    ends = {b"-infinity": first, b"infinity": last}

    class Loader(psycopg.adapt.Loader):  # type: ignore[misc]
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self.finite = usual(oid, context)

        def load(self, data: bytes) -> Any:
            return ends.get(bytes(data)) or self.finite.load(data)

    return Loader

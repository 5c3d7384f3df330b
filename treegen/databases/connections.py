"""One class per driver, behind one small interface."""

import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

from treegen.databases.urls import database_file, engine_of, server_url
from treegen.errors import (
    FileError,
    OptionError,
    TableError,
    UnavailableError,
    hide_passwords,
    import_extra,
)

Batch = tuple[list[str], list[tuple[Any, ...]]]
Columns = tuple[list[str], list[Any]]

_ROWS_PER_BATCH = 50_000
_ROWS_PER_FRAME = 250_000
_SECONDS_TO_CONNECT = 10
_LONGEST_MESSAGE = 600
_QUERY_ENDS = "; \t\r\n"
_FIRST_AND_LAST = {
    "date": (date.min, date.max),
    "timestamp": (datetime.min, datetime.max),
    "timestamptz": (datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)),
}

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

            yield names, typed(self.attempt(lambda: list(cursor.fetchmany(_ROWS_PER_BATCH))))
            while rows := self.attempt(lambda: list(cursor.fetchmany(_ROWS_PER_BATCH))):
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


class SQLiteConnection(Connection):
    def _open(self, url: str) -> Any:
        import sqlite3

        self.errors = (sqlite3.Error, ValueError)
        file = _existing_file(url)
        target = f"{file.resolve().as_uri()}?mode=ro" if file else ":memory:"
        driver = sqlite3.connect(target, uri=True, isolation_level=None)
        driver.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO write files
        driver.execute("PRAGMA schema_version")  # fails now if the file is not a database
        return driver

    def _read(self, query: str) -> Any:
        return self.driver.execute(query)


class DuckDBConnection(Connection):
    # Polars holds the values of these types just as the driver gives them in rows.
    _PLAIN_TYPES = re.compile(
        r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)|BOOLEAN|VARCHAR|DATE"
        r"|TIMESTAMP"
    )

    def columns(self, query: str) -> Iterator[Columns]:
        import polars as pl

        self.errors += (pl.exceptions.PolarsError,)
        with self._explaining_failure():
            result = self.attempt(lambda: self.driver.sql(self._one_select(query)))
            if all(self._PLAIN_TYPES.fullmatch(str(each)) for each in result.types):
                # Polars takes no two columns of one name.
                numbered = ", ".join(f"#{at} AS c{at}" for at in range(1, len(result.types) + 1))
                scan = self.attempt(lambda: pl.scan_arrow_c_stream(result.project(numbered)))
                frames = iter(scan.collect_batches(chunk_size=_ROWS_PER_FRAME))
                frame = self.attempt(
                    lambda: next(frames, pl.DataFrame(schema=scan.collect_schema()))
                )
                yield result.columns, frame.get_columns()
                while (later := self.attempt(lambda: next(frames, None))) is not None:
                    yield result.columns, later.get_columns()
                return
        yield from super().columns(query)

    def _open(self, url: str) -> Any:
        duckdb = import_extra("duckdb", "duckdb", "DuckDB")
        self.errors = (duckdb.Error,)
        file = _existing_file(url)
        driver = duckdb.connect(str(file.resolve()), read_only=True) if file else duckdb.connect()
        driver.execute("SET enable_progress_bar = false")
        return driver

    def _read(self, query: str) -> Any:
        return self.driver.execute(self._one_select(query))

    def _one_select(self, query: str) -> str:
        # A read-only database does not stop COPY from writing a file.
        if [each.type.name for each in self.driver.extract_statements(query)] != ["SELECT"]:
            raise QueryError("it is not one SELECT.")
        return query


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
        readers, bare = copied.readers_of(described), query.rstrip(_QUERY_ENDS)
        if not readers or ";" in bare:  # which might end the statement before a comment
            self.attempt(self.driver.rollback)
            yield from super().columns(query)
            return
        names, lines = [each.name for each in described], self._copied(copied.statement(bare))

        def next_batch() -> list[Any]:
            return copied.parse(b"".join(islice(lines, _ROWS_PER_BATCH)), readers, names)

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
        usual = {"connect_timeout": _SECONDS_TO_CONNECT, "client_encoding": "utf8"}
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


class MySQLConnection(Connection):
    float32_codes = (4,)
    # A variable keeps its value from the first run, and a LIMIT would cancel a lone OFFSET.
    _NOT_REPEATABLE = re.compile(r"(?i):=|\bOFFSET\s+\w+\s+ROWS?\b(?!\s+FETCH)")
    _SETTINGS = frozenset(
        [
            "user",
            "password",
            "host",
            "unix_socket",
            "charset",
            "ssl_ca",
            "ssl_cert",
            "ssl_key",
            "ssl_verify_identity",
        ]
    )

    def _open(self, url: str) -> Any:
        pymysql = import_extra("pymysql", "mysql", "MySQL")
        self.errors = (pymysql.Error, OSError, RuntimeError, ValueError)
        parts = server_url(url)
        pairs = (pair.partition("=") for pair in parts.query.split("&") if pair)
        settings: dict[str, Any] = {
            "user": unquote(parts.username or "") or None,
            "password": unquote(parts.password or ""),
            "host": parts.hostname,
            "charset": "utf8mb4",
            **{key: unquote(value) for key, _, value in pairs},
        }
        if not settings.keys() <= self._SETTINGS:
            raise OptionError(f"A MySQL URL takes only {', '.join(sorted(self._SETTINGS))}.")
        settings["password"] = settings["password"].encode()
        checks_name = settings.pop("ssl_verify_identity", None)
        if "ssl_ca" in settings or checks_name == "true":  # PyMySQL checks nothing unless told
            settings |= {"ssl_verify_cert": True, "ssl_verify_identity": checks_name != "false"}
        self._streaming = pymysql.cursors.SSCursor
        conversions = dict(pymysql.converters.conversions)
        as_duration = conversions[pymysql.FIELD_TYPE.TIME]
        conversions[pymysql.FIELD_TYPE.TIME] = lambda text: _as_time(as_duration(text))
        return pymysql.connect(
            port=parts.port or 0,
            database=unquote(parts.path[1:]) or None,
            connect_timeout=_SECONDS_TO_CONNECT,
            autocommit=True,
            conv=conversions,
            **settings,
        )

    def _read(self, query: str) -> Any:
        cursor = self.driver.cursor(self._streaming)
        cursor.execute("SET SESSION TRANSACTION READ ONLY")
        cursor.execute(query)
        described = cursor.description or ()
        is_narrow = [column[1] in self.float32_codes for column in described]
        if any(is_narrow):
            cursor.close()
            cursor = self._with_whole_floats(query, is_narrow)
            cursor.description = described
        return cursor

    def _with_whole_floats(self, query: str, is_narrow: Sequence[bool]) -> Any:
        """Runs the query again, since the server sends only six digits of a FLOAT."""
        names = [f"c{at}" for at in range(len(is_narrow))]
        cells = [f"CAST({x} AS DOUBLE)" if is_narrow[at] else x for at, x in enumerate(names)]
        opening = f"WITH treegen_rows ({', '.join(names)}) AS (\n{query.rstrip(_QUERY_ENDS)}\n"
        # MariaDB ignores a subquery's ORDER BY unless it has a LIMIT, and refuses a second LIMIT.
        is_mariadb = "MariaDB" in self.driver.get_server_info()
        limits = [f"LIMIT {2**64 - 1}", ""] if is_mariadb else [""]
        for limit in [] if self._NOT_REPEATABLE.search(query) else limits:
            cursor = self.driver.cursor(self._streaming)
            with suppress(self.driver.ProgrammingError, self.driver.NotSupportedError):
                cursor.execute(f"{opening}{limit}) SELECT {', '.join(cells)} FROM treegen_rows")
                return cursor
        raise QueryError(
            "the server sends only six digits of a FLOAT, such as column "
            f"{is_narrow.index(True) + 1}. Select it as CAST(column AS DOUBLE)."
        )


_CONNECTIONS = {
    "sqlite": SQLiteConnection,
    "duckdb": DuckDBConnection,
    "postgres": PostgresConnection,
    "mysql": MySQLConnection,
}


def connect(url: str) -> Connection:
    """A file is opened read-only, which still allows temporary tables."""
    return _CONNECTIONS[engine_of(url)](url)


def _existing_file(url: str) -> Path | None:
    file = database_file(url)
    if file and not os.path.isfile(file):
        raise FileError(f"There is no database file {str(file)!r}.")
    return file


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


def _as_float32(cells: Sequence[float | None]) -> Any:
    import polars as pl

    return pl.Series(cells, dtype=pl.Float32)


def _as_time(duration: Any) -> time | Any:
    is_in_a_day = isinstance(duration, timedelta) and duration.days == 0
    return (datetime.min + duration).time() if is_in_a_day else duration

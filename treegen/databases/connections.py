"""One class per driver, behind one small interface."""

import os
from collections.abc import Callable, Iterator
from datetime import datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from treegen.databases.urls import Address, address_of, redact, without_secrets
from treegen.errors import FileError, OptionError, TableError, UnavailableError, import_extra

Batch = tuple[list[str], list[tuple[Any, ...]]]

_ROWS_PER_BATCH = 50_000
_SECONDS_TO_CONNECT = 10
_LONGEST_MESSAGE = 600

T = TypeVar("T")


class QueryError(TableError):
    """The database refused a statement."""


class Connection:
    """`driver` is the library's own connection. Use it only inside `attempt`."""

    errors: tuple[type[Exception], ...] = ()

    def __init__(self, url: str) -> None:
        self.name = redact(url)
        self._hidden = partial(without_secrets, url=url)
        address = address_of(url)
        self.driver: Any = None
        try:
            self.driver = self.attempt(lambda: self._open(address))
        except QueryError as error:
            raise UnavailableError(f"Cannot connect to {self.name}: {error}") from None

    def attempt(self, work: Callable[[], T]) -> T:
        """The result of `work`. A driver's error becomes a QueryError, with no link to it."""
        try:
            return work()
        except self.errors as error:
            message = self._hidden(str(error.args[-1] if error.args else error)).strip()
        raise QueryError(message[:_LONGEST_MESSAGE])

    def batches(self, query: str) -> Iterator[Batch]:
        try:
            cursor = self.attempt(lambda: self._read(query))
            if not cursor.description:
                raise QueryError("it gives no rows. Write a SELECT.")
            names = [column[0] for column in cursor.description]
            rows = self.attempt(lambda: list(cursor.fetchmany(_ROWS_PER_BATCH)))
            yield names, rows
            while rows := self.attempt(lambda: list(cursor.fetchmany(_ROWS_PER_BATCH))):
                yield names, rows
        except QueryError as error:
            raise QueryError(f"The query failed on {self.name}: {error}") from None

    def close(self) -> None:
        self.driver.close()

    def _open(self, address: Address) -> Any:
        raise NotImplementedError

    def _read(self, query: str) -> Any:
        """A cursor on the result of one statement, which the database lets change nothing."""
        raise NotImplementedError


class SQLiteConnection(Connection):
    def _open(self, address: Address) -> Any:
        import sqlite3

        self.errors = (sqlite3.Error, ValueError)
        file = _file_of(address)
        target = f"{file.resolve().as_uri()}?mode=ro" if file else ":memory:"
        driver = sqlite3.connect(target, uri=True, isolation_level=None)
        driver.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO write files
        driver.execute("PRAGMA schema_version")  # fails now if the file is not a database
        return driver

    def _read(self, query: str) -> Any:
        return self.driver.execute(query)


class DuckDBConnection(Connection):
    def _open(self, address: Address) -> Any:
        duckdb = import_extra("duckdb", "duckdb", "DuckDB")
        self.errors = (duckdb.Error,)
        file = _file_of(address)
        driver = duckdb.connect(str(file.resolve()), read_only=True) if file else duckdb.connect()
        driver.execute("SET enable_progress_bar = false")
        return driver

    def _read(self, query: str) -> Any:
        # A read-only database does not stop COPY from writing a file.
        if [each.type.name for each in self.driver.extract_statements(query)] != ["SELECT"]:
            raise QueryError("it is not one SELECT.")
        return self.driver.execute(query)


class PostgresConnection(Connection):
    def _open(self, address: Address) -> Any:
        psycopg = import_extra("psycopg", "postgres", "PostgreSQL")
        self.errors = (psycopg.Error, UnicodeError)
        login = {"user": address.user, "password": address.password, "dbname": address.database}
        given = {**login, "host": address.host, "port": address.port, **address.settings}
        settings = {key: value for key, value in given.items() if value}
        usual = {"connect_timeout": _SECONDS_TO_CONNECT, "client_encoding": "utf8"}
        conninfo = psycopg.conninfo.make_conninfo("", **{**usual, **settings})
        return psycopg.connect(conninfo, prepare_threshold=None)

    def _read(self, query: str) -> Any:
        self.driver.read_only = True
        return self.driver.cursor("treegen").execute(query)  # a named cursor streams its rows


class MySQLConnection(Connection):
    _SETTINGS = frozenset(("unix_socket", "charset", "ssl_ca", "ssl_cert", "ssl_key"))

    def _open(self, address: Address) -> Any:
        pymysql = import_extra("pymysql", "mysql", "MySQL")
        self.errors = (pymysql.Error, OSError, RuntimeError, UnicodeError)
        if not address.settings.keys() <= self._SETTINGS:
            raise OptionError(f"A MySQL URL takes only {', '.join(sorted(self._SETTINGS))}.")
        self._streaming = pymysql.cursors.SSCursor
        conversions = dict(pymysql.converters.conversions)
        as_duration = conversions[pymysql.FIELD_TYPE.TIME]
        conversions[pymysql.FIELD_TYPE.TIME] = lambda text: _as_time(as_duration(text))
        return pymysql.connect(
            user=address.user or None,
            password=address.password.encode(),
            host=address.host or None,
            port=address.port or 0,
            database=address.database or None,
            connect_timeout=_SECONDS_TO_CONNECT,
            autocommit=True,
            conv=conversions,
            **{"charset": "utf8mb4", **address.settings},
        )

    def _read(self, query: str) -> Any:
        cursor = self.driver.cursor(self._streaming)
        cursor.execute("SET SESSION TRANSACTION READ ONLY")
        cursor.execute(query)
        return cursor


_CONNECTIONS = {
    "sqlite": SQLiteConnection,
    "duckdb": DuckDBConnection,
    "postgres": PostgresConnection,
    "mysql": MySQLConnection,
}


def connect(url: str) -> Connection:
    """A file is opened read-only, which still allows temporary tables."""
    return _CONNECTIONS[address_of(url).engine](url)


def _file_of(address: Address) -> Path | None:
    """None for a database in memory."""
    if address.host or address.user:
        raise OptionError(
            f"Write {address.engine}:///FILE with three slashes, or four for a full path."
        )
    if address.database in ("", ":memory:"):
        return None
    if not os.path.isfile(address.database):
        raise FileError(f"There is no database file {address.database!r}.")
    return Path(address.database)


def _as_time(duration: Any) -> time | Any:
    is_in_a_day = isinstance(duration, timedelta) and duration.days == 0
    return (datetime.min + duration).time() if is_in_a_day else duration

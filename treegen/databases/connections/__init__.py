"""One class per driver, behind one small interface."""

from treegen.databases.connections.base import Batch, Columns, Connection, QueryError
from treegen.databases.connections.duckdb import DuckDBConnection
from treegen.databases.connections.mysql import MySQLConnection
from treegen.databases.connections.postgres import PostgresConnection
from treegen.databases.connections.sqlite import SQLiteConnection
from treegen.databases.urls import engine_of

__all__ = ["Batch", "Columns", "Connection", "QueryError", "connect"]

_CONNECTIONS = {
    "sqlite": SQLiteConnection,
    "duckdb": DuckDBConnection,
    "postgres": PostgresConnection,
    "mysql": MySQLConnection,
}


def connect(url: str) -> Connection:
    """A file is opened read-only, which still allows temporary tables."""
    return _CONNECTIONS[engine_of(url)](url)

"""SQLite, through the standard library."""

from typing import Any

from treegen.databases.connections.base import Connection, existing_file


class SQLiteConnection(Connection):
    def _open(self, url: str) -> Any:
        import sqlite3

        self.errors = (sqlite3.Error, ValueError)
        file = existing_file(url)
        target = f"{file.resolve().as_uri()}?mode=ro" if file else ":memory:"
        driver = sqlite3.connect(target, uri=True, isolation_level=None)
        driver.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO write files
        driver.execute("PRAGMA schema_version")  # fails now if the file is not a database
        return driver

    def _read(self, query: str) -> Any:
        return self.driver.execute(query)

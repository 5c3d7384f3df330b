"""MySQL and MariaDB, through PyMySQL."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import Any
from urllib.parse import unquote

from treegen.databases.connections.base import (
    QUERY_ENDS,
    SECONDS_TO_CONNECT,
    Connection,
    QueryError,
)
from treegen.databases.urls import server_url
from treegen.errors import (
    OptionError,
    import_extra,
)


class MySQLConnection(Connection):
    float32_codes = (4,)
    # A variable keeps its value from the first run, and a LIMIT would cancel an OFFSET.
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
            connect_timeout=SECONDS_TO_CONNECT,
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
        opening = f"WITH treegen_rows ({', '.join(names)}) AS (\n{query.rstrip(QUERY_ENDS)}\n"
        # MariaDB ignores a subquery's ORDER BY unless it has a LIMIT, and refuses a second LIMIT.
        is_mariadb = "MariaDB" in self.driver.get_server_info()
        limits = [f"LIMIT {2**64 - 1}", ""] if is_mariadb else [""]
        if not self._NOT_REPEATABLE.search(query):
            for limit in limits:
                cursor = self.driver.cursor(self._streaming)
                with suppress(self.driver.ProgrammingError, self.driver.NotSupportedError):
                    cursor.execute(f"{opening}{limit}) SELECT {', '.join(cells)} FROM treegen_rows")
                    return cursor
        raise QueryError(
            "the server sends only six digits of a FLOAT, such as column "
            f"{is_narrow.index(True) + 1}. Select it as CAST(column AS DOUBLE)."
        )


def _as_time(duration: Any) -> time | Any:
    is_in_a_day = isinstance(duration, timedelta) and duration.days == 0
    return (datetime.min + duration).time() if is_in_a_day else duration

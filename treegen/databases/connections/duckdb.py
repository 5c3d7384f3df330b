"""DuckDB, whose results Polars can mostly take as they are."""

import re
from collections.abc import Iterator
from typing import Any

from treegen.databases.connections.base import Columns, Connection, QueryError, existing_file
from treegen.errors import (
    import_extra,
)

_ROWS_PER_FRAME = 250_000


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
        file = existing_file(url)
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

"""The result of a query to a database."""

from collections.abc import Iterator

import polars as pl

from treegen.databases import read_query
from treegen.errors import OptionError
from treegen.table.raw.rows import Rows, numbered, rows_of
from treegen.table.sources.frames import column_rows


class Query:
    def __init__(self, url: str, query: str | None) -> None:
        if query is None:
            raise OptionError('To read a database, give --query, as in --query "SELECT * FROM t".')
        self.url, self.query = url, query

    def whole(self) -> Rows:
        batches = [(rows.header, rows.frame()) for rows in self.batches()]
        frame = pl.concat([frame for _, frame in batches], how="vertical_relaxed")
        return rows_of(frame, "The query", header=batches[0][0])

    def batches(self) -> Iterator[Rows]:
        return numbered(
            column_rows(names, list(zip(*records, strict=True)) or [()] * len(names), "The query")
            for names, records in read_query(self.url, self.query)
        )

"""Sources that give their rows in turn: JSON, and queries to a database."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import msgspec

from treegen.databases import read_columns
from treegen.errors import OptionError, TableError
from treegen.table.raw.names import check_sparsity, check_width
from treegen.table.raw.rows import Rows, numbered, rows_of
from treegen.table.sources.frames import record_rows
from treegen.table.sources.sampling import joined_cells
from treegen.table.text import streams
from treegen.table.text.streams import TableFile

Record = dict[str, Any]


class JsonFile:
    """JSON Lines, or one array of objects. A nested value stays one cell."""

    def __init__(self, file: TableFile, is_array: bool) -> None:
        self.file, self.is_array = file, is_array

    def whole(self) -> Rows:
        self.file.is_held_in_memory = True
        # Objects take many times the memory of their values, so few are kept at a time.
        columns: dict[str, list[Any]] = {}
        n_rows = 0
        for keys, records in self._keyed_blocks():
            for key in keys:
                if key not in columns:
                    columns[key] = [None] * n_rows
                columns[key] += map(dict.get, records, repeat(key))
            n_rows += len(records)
        rows = rows_of(columns, list(columns.values()), self.file.name, row_keys=self._records)
        return replace(rows, n_rows=n_rows)

    def batches(self) -> Iterator[Rows]:
        if self.is_array:
            return iter([self.whole()])
        return numbered(
            record_rows(each, self._keys, self.file.name, self._records) for each in self._blocks()
        )

    def _records(self) -> Iterator[Record]:
        return chain.from_iterable(self._blocks())

    @cached_property
    def _keys(self) -> list[str]:
        """A key may first appear on the last line."""
        return list({key: None for keys, _ in self._keyed_blocks() for key in keys})

    def _keyed_blocks(self) -> Iterator[tuple[list[str], list[Record]]]:
        """Each block, with all the keys so far."""
        keys: dict[str, None] = {}
        n_rows = n_filled = 0
        for records in self._blocks():
            # A set is quicker to make, and most blocks have no new key to put in order.
            if set().union(*records) - keys.keys():
                keys |= dict.fromkeys(chain.from_iterable(records))
            check_width(len(keys), self.file.name)
            n_rows, n_filled = n_rows + len(records), n_filled + sum(map(len, records))
            check_sparsity(n_rows, len(keys), n_filled, self.file.name, "Leave out its rare keys.")
            yield list(keys), records

    def _blocks(self) -> Iterator[list[Record]]:
        if self.is_array:
            records = self._parsed(b"".join(self.file.pieces()), 1)
            yield [self._object(each, f"item {at}") for at, each in enumerate(records, 1)]
            return
        first = 1
        # Each key takes a pass over the objects, so they should fit in the cache.
        for text, _ in self.file.blocks(streams.BLOCK_BYTES // 16 + 1):
            try:
                yield msgspec.json.Decoder(Record).decode_lines(text)
            except (msgspec.MsgspecError, RecursionError):
                lines = [each for each in enumerate(text.splitlines(), first) if each[1].strip()]
                yield [self._object(self._parsed(line, at), f"line {at}") for at, line in lines]
            first += text.count(self.file.line_end)

    def _parsed(self, text: bytes, line: int) -> Any:
        """Python's parser is slower, but finds the line, and takes the NaN that Python writes."""
        try:
            return json.loads(text)
        except RecursionError:
            raise TableError(f"{self.file.name}: line {line} is nested too deeply.") from None
        except ValueError as error:
            raise TableError(
                f"{self.file.name}: line {line + getattr(error, 'lineno', 1) - 1} is not valid "
                "JSON. Each row needs one whole object."
            ) from None

    def _object(self, value: object, place: str) -> Record:
        if not isinstance(value, dict):
            raise TableError(f"{self.file.name}: {place} is not a JSON object.")
        return value


class Query:
    def __init__(self, url: str, query: str | None) -> None:
        if query is None:
            raise OptionError('To read a database, give --query, as in --query "SELECT * FROM t".')
        self.url, self.query = url, query

    def whole(self) -> Rows:
        names, batches = zip(*read_columns(self.url, self.query), strict=True)
        return rows_of(names[0], list(map(joined_cells, zip(*batches, strict=True))), "The query")

    def batches(self) -> Iterator[Rows]:
        return numbered(rows_of(*each, "The query") for each in read_columns(self.url, self.query))

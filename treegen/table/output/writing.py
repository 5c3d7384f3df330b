"""Write a table's own columns with a model's outputs beside them."""

import gzip
import io
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import polars as pl

from treegen.display import counted
from treegen.errors import FileError, OptionError
from treegen.files import StrPath, replacing, reporting_failure
from treegen.table.dataset import Batch
from treegen.table.output.escaping import (
    json_without_controls,
    may_hold_controls,
    without_controls,
    without_formulas,
)

logger = logging.getLogger("treegen")

Part = tuple[list[str], pl.DataFrame]
"""Some rows, with the header for CSV, whose names need not be distinct."""

_UNWRITABLE = (".xlsx", ".xls", ".ods", ".zip", ".arrow", ".feather")


def write_table(
    batches: Iterable[tuple[Batch, Mapping[str, Any]]], output: StrPath | None, raw: bool
) -> None:
    path = None if output is None or os.fspath(output) == "-" else os.fspath(output)
    ending = Path((path or "").lower().removesuffix(".gz")).suffix
    if ending in _UNWRITABLE:
        raise OptionError(f"Cannot write {ending}. End -o in .csv, .tsv, .parquet or .jsonl.")
    parts = (_joined(*batch, is_first=index == 0) for index, batch in enumerate(batches))
    with _opened(path) as stream:
        if ending in (".parquet", ".pq"):
            _write_parquet(parts, stream)
        elif ending in (".jsonl", ".ndjson", ".json"):
            for _, frame in parts:
                stream.write(
                    json_without_controls(_flattened(frame, keeps_nesting=True).write_ndjson())
                )
        else:
            _write_delimited(parts, stream, "\t" if ending in (".tsv", ".tab") else ",", raw)


@contextmanager
def _opened(path: str | None) -> Iterator[IO[bytes]]:
    if path is None:
        with reporting_failure("write", "stdout"):
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        return
    with replacing(path) as stream:
        if not path.lower().endswith(".gz"):
            yield stream
            return
        # No name and no time, so that the same rows give the same bytes.
        with gzip.GzipFile("", "wb", 6, stream, mtime=0) as packed:
            yield packed  # type: ignore[misc]


def _joined(batch: Batch, added: Mapping[str, Any], is_first: bool) -> Part:
    """The new columns keep their names, since programs look for them."""
    cells, header = batch.cells, list(batch.header or batch.cells.columns)
    for position, name in enumerate(cells.columns):
        if name in added:
            renamed = f"{name}_input"
            while renamed in added or renamed in cells.columns:
                renamed += "_"
            cells, header[position] = cells.rename({name: renamed}), renamed
            if is_first:
                logger.warning(f"The table's own column {name!r} is written as {renamed!r}.")
    new = [pl.Series(name, values) for name, values in added.items()]
    return [*header, *added], pl.DataFrame([*cells.get_columns(), *new])


def _write_delimited(parts: Iterable[Part], stream: IO[bytes], separator: str, raw: bool) -> None:
    hides_controls = not raw or stream.isatty()
    n_escaped = 0
    for frame in _with_header(parts):
        cells = _flattened(frame, keeps_nesting=False)
        escaped = cells if raw else _each_text(without_formulas, cells)
        text = _as_csv(escaped, separator)
        if hides_controls and may_hold_controls(text):
            escaped = _each_text(without_controls, escaped)
            text = _as_csv(escaped, separator)
        for old, new in zip(cells.iter_columns(), escaped.iter_columns(), strict=True):
            n_escaped += int((old != new).sum()) if old.dtype == pl.String else 0
        stream.write(text)
    if n_escaped:
        logger.warning(
            f"Escaped {counted(n_escaped, 'cell')} that a spreadsheet or a terminal would act on. "
            "Parquet, JSON Lines and --raw keep cells exactly."
        )


def _with_header(parts: Iterable[Part]) -> Iterator[pl.DataFrame]:
    """The header as a row like any other, since its names need escaping too."""
    for index, (header, frame) in enumerate(parts):
        if index == 0:
            yield pl.DataFrame([[name or None for name in header]], orient="row")
        yield frame


def _each_text(change: Callable[[pl.Series], pl.Series], frame: pl.DataFrame) -> pl.DataFrame:
    columns = frame.iter_columns()
    return pl.DataFrame([change(cells) if cells.dtype == pl.String else cells for cells in columns])


def _as_csv(frame: pl.DataFrame, separator: str) -> bytes:
    text = io.BytesIO()
    frame.write_csv(text, include_header=False, separator=separator)
    return text.getvalue()


def _flattened(frame: pl.DataFrame, keeps_nesting: bool) -> pl.DataFrame:
    """With text in place of the types that the format has no way to write."""
    columns = frame.get_columns()
    for position, cells in enumerate(columns):
        if isinstance(cells.dtype, pl.Categorical | pl.Enum):
            columns[position] = cells.cast(pl.String)
        elif cells.dtype in (pl.Object, pl.Binary, pl.Duration) or (
            cells.dtype.is_nested() and not keeps_nesting
        ):
            columns[position] = _as_text(cells)
    return pl.DataFrame(columns)


def _as_text(cells: pl.Series) -> pl.Series:
    texts = [None if cell is None else str(cell) for cell in cells.to_list()]
    return pl.Series(cells.name, texts, dtype=pl.String)


def _write_parquet(parts: Iterable[Part], stream: IO[bytes]) -> None:
    """Polars cannot add to a Parquet file, so the batches wait on disk until all are there."""
    with tempfile.TemporaryDirectory(prefix="treegen-") as folder:
        try:
            scans = []
            for index, (_, frame) in enumerate(parts):
                path = Path(folder, f"{index}.arrow")
                objects = [cells for cells in frame.iter_columns() if cells.dtype == pl.Object]
                frame.with_columns(map(_as_text, objects)).write_ipc(path, compression="lz4")
                scans.append(pl.scan_ipc(path, glob=False))
            pl.concat(scans, how="vertical_relaxed").sink_parquet(stream)
        except pl.exceptions.PolarsError as error:
            raise FileError(f"Cannot write Parquet: {error}") from error

"""Write a table's own columns with a model's outputs beside them."""

import gzip
import io
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial, reduce
from pathlib import Path
from typing import IO, Any

import msgspec
import polars as pl

from treegen.display import counted
from treegen.errors import FileError, OptionError
from treegen.files import StrPath, replacing, reporting_failure, standard_stream
from treegen.table.dataset import Batch
from treegen.table.output.escaping import (
    is_plain_csv,
    json_without_controls,
    without_controls,
    without_formulas,
)
from treegen.table.raw.column import as_text
from treegen.table.raw.converting import column_of
from treegen.table.raw.rows import Rows
from treegen.threads import map_ahead

logger = logging.getLogger("treegen")

Escape = Callable[[pl.Series], pl.Series]
Part = tuple[list[str], pl.DataFrame]
"""Some rows, with the header for CSV, whose names need not be distinct."""

_UNWRITABLE = [
    ".xlsx",
    ".xls",
    ".ods",
    ".zip",
    ".zst",
    ".bz2",
    ".xz",
    ".arrow",
    ".feather",
    ".xml",
    ".html",
    ".db",
    ".sqlite",
    ".orc",
]
BYTES_TO_HOLD = 1 << 26
_CELLS_AT_A_TIME = 1 << 19


def write_predictions(
    batches: Iterable[tuple[Batch, Mapping[str, Any]]], output: StrPath | None, raw: bool
) -> None:
    """Write each batch with its new columns, as CSV to stdout or as the file's ending says."""
    path = None if output is None or os.fspath(output) == "-" else os.fspath(output)
    ending = Path((path or "").lower().removesuffix(".gz")).suffix
    if ending in _UNWRITABLE:
        raise OptionError(f"Cannot write {ending}. End -o in .csv, .tsv, .parquet or .jsonl.")
    parts = (_joined(*batch, is_first=index == 0) for index, batch in enumerate(batches))
    with _opened(path) as stream:
        if ending in (".parquet", ".pq"):
            _write_parquet((frame for _, frame in parts), stream)
        elif ending in (".jsonl", ".ndjson", ".json"):
            stream.writelines(map_ahead(_as_json_lines, _sliced(frame for _, frame in parts)))
        else:
            _write_delimited(parts, stream, "\t" if ending in (".tsv", ".tab") else ",", raw)


@contextmanager
def _opened(path: str | None) -> Iterator[IO[bytes]]:
    if path is None:
        with reporting_failure("write", "stdout"):
            stdout = standard_stream("stdout")
            yield stdout
            stdout.flush()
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
    rows = batch.rows
    cells = pl.DataFrame([_series(rows, position) for position in range(len(rows.names))])
    header = list(rows.header if rows.has_header else rows.names)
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


def _series(rows: Rows, position: int) -> pl.Series:
    """The table's own column. Python values keep the one type that they share, or become text."""
    name, cells = rows.names[position], rows.cells(position)
    if isinstance(cells, pl.Series):
        return cells.alias(name)
    cells = list(cells)
    types = set(map(type, cells)) - {type(None)}
    if types & {list, dict}:
        return pl.Series(name, cells, pl.Object)
    may_have_zones = any(hasattr(each, "tzinfo") for each in types)
    has_zones = may_have_zones and any(getattr(cell, "tzinfo", None) for cell in cells)
    if (len(types) < 2 and not has_zones) or types == {int, float}:
        with suppress(TypeError, OverflowError, RuntimeError):
            return pl.Series(name, cells, pl.Float64 if float in types else None)
    return pl.Series(name, [None if cell is None else as_text(cell) for cell in cells], pl.String)


def _write_delimited(parts: Iterable[Part], stream: IO[bytes], separator: str, raw: bool) -> None:
    escapes: list[Escape] = [] if raw else [without_formulas]
    if not raw or stream.isatty():
        escapes.append(without_controls)
    n_escaped = 0
    frames = _sliced(_with_header(parts))
    for text, n_changed in map_ahead(partial(_as_csv, separator, escapes), frames):
        stream.write(text)
        n_escaped += n_changed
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


def _sliced(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Threads hold the text of several at once, so each should be small."""
    for frame in frames:
        yield from frame.iter_slices(1 + _CELLS_AT_A_TIME // min(frame.width, 500))


def _as_csv(separator: str, escapes: list[Escape], frame: pl.DataFrame) -> tuple[bytes, int]:
    """The text, and how many cells had to be escaped."""
    frame = _flattened(frame, keeps_nesting=False)
    text = _written(partial(frame.write_csv, include_header=False, separator=separator))
    if not escapes or is_plain_csv(text, separator):
        return text, 0
    n_escaped = 0
    for cells in frame.select(pl.col(pl.String)):
        escaped = reduce(lambda texts, escape: escape(texts), escapes, cells)
        if escaped is not cells:
            frame = frame.with_columns(escaped)
            n_escaped += int((escaped != cells).sum())
    return (_as_csv(separator, [], frame)[0] if n_escaped else text), n_escaped


def _as_json_lines(frame: pl.DataFrame) -> bytes:
    if pl.Object in frame.dtypes:  # nested JSON, which goes back as it came
        encoder = msgspec.json.Encoder(enc_hook=str)
        return json_without_controls(encoder.encode_lines(frame.to_dicts()))
    return json_without_controls(_written(_flattened(frame, keeps_nesting=True).write_ndjson))


def _written(write: Callable[[io.BytesIO], object]) -> bytes:
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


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
        elif isinstance(cells.dtype, pl.Extension):  # such as a pandas period
            columns[position] = _as_text(pl.Series(cells.name, column_of(cells).cells(), pl.Object))
        elif cells.dtype in (pl.Date, pl.Datetime):
            columns[position] = _with_infinities(cells, keeps_nesting)
    return pl.DataFrame(columns)


def _with_infinities(dates: pl.Series, is_json: bool) -> pl.Series:
    """Databases mark an infinite date with the largest number, at which Polars's writers panic."""
    ticks = dates.to_physical()
    is_infinite = ticks.abs().eq_missing(2**31 - 1 if dates.dtype == pl.Date else 2**63 - 1)
    if not is_infinite.any():
        return dates
    # The writer spells the other cells, so that they look the same in every batch.
    finite = dates.set(is_infinite, None).to_frame("cell")
    if is_json:
        texts = pl.read_ndjson(_written(finite.write_ndjson), schema={"cell": pl.String})
    else:
        texts = pl.read_csv(_written(finite.write_csv), infer_schema=False)
    words = ticks.sign().replace_strict({-1: "-infinity"}, default="infinity")
    return words.zip_with(is_infinite, texts.to_series()).alias(dates.name)


def _as_text(cells: pl.Series) -> pl.Series:
    texts = [
        json.dumps(cell, default=str)
        if isinstance(cell, list | dict)
        else None
        if cell is None
        else str(cell)
        for cell in cells.to_list()
    ]
    return pl.Series(cells.name, texts, dtype=pl.String)


def _write_parquet(frames: Iterable[pl.DataFrame], stream: IO[bytes]) -> None:
    """Polars cannot add to a Parquet file, so batches wait for the last: on disk, if many."""
    with tempfile.TemporaryDirectory(prefix="treegen-") as folder:
        try:
            scans, size = [], 0.0
            for index, frame in enumerate(frames):
                objects = [cells for cells in frame.iter_columns() if cells.dtype == pl.Object]
                frame = frame.with_columns(map(_as_text, objects))
                size += frame.estimated_size() + 16 * frame.height * frame.width
                if size < BYTES_TO_HOLD:
                    scans.append(frame.lazy())
                else:
                    frame.write_ipc(path := Path(folder, f"{index}.arrow"), compression="lz4")
                    scans.append(pl.scan_ipc(path, glob=False))
            pl.concat(scans, how="vertical_relaxed").sink_parquet(path := Path(folder, "whole"))
            # Polars would panic at a Ctrl-C inside a Python stream's `write`.
            with open(path, "rb") as whole:
                shutil.copyfileobj(whole, stream)
        except pl.exceptions.PolarsError as error:
            raise FileError(f"Cannot write Parquet: {error}") from error

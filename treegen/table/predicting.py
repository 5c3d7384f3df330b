"""Read a table for a model, which says what type each column has."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from treegen.errors import TableError
from treegen.ir import Floats, Kind, Model
from treegen.options.tables import ReadOptions
from treegen.table.cells.conventions import Conventions
from treegen.table.cells.encoding import Encoder
from treegen.table.columns.labels import (
    labelled_rows,
    read_known_target,
    read_weights,
    require_rows,
)
from treegen.table.columns.matching import match_columns
from treegen.table.columns.roles import find_columns
from treegen.table.dataset import Batch, Dataset, RawRows
from treegen.table.raw.names import NameIndex
from treegen.table.raw.rows import Rows
from treegen.table.sources.opening import Table, open_table
from treegen.table.summary import tell_layout

logger = logging.getLogger("treegen")

_DEFAULTS = ReadOptions()
_STAND_IN_LABELS = ("target", "label")


def read_matrix(source: Any, model: Model, options: ReadOptions = _DEFAULTS) -> Floats:
    """(rows, inputs), in any layout. Only the inputs that the model uses are filled in.

    An array of floats for a model of numbers is returned as it is, even if it is float32.
    """
    is_floats = type(source) is np.ndarray and source.dtype in (np.float64, np.float32)
    if is_floats and source.shape[1:] == (len(model.inputs),) and _takes_plain_numbers(model):
        return source  # type: ignore[no-any-return]
    matrices = [batch.matrix for batch in read_batches(source, model, options)]
    return matrices[0] if len(matrices) == 1 else np.concatenate(matrices)


def read_batches(source: Any, model: Model, options: ReadOptions) -> Iterator[Batch]:
    """A part at a time. There is always a first batch, if only an empty one."""
    with _opened(source, model, options) as table:
        encoder = None
        for rows in table.batches():
            encoder = encoder or Encoder(model, match_columns(rows, model), options, table.batches)
            yield Batch(rows, encoder.matrix(rows))
        if encoder is not None:
            _tell(rows, encoder)


def read_raw(source: Any, model: Model, options: ReadOptions) -> RawRows:
    """The matrix, and the cells that it was read from."""
    with _opened(source, model, options) as table:
        rows = table.whole()
        encoder = Encoder(model, match_columns(rows, model), options, rows.batches)
        matrix = encoder.matrix(rows)
        _tell(rows, encoder)
        columns = {model.features[at]: encoder.spelled(at, rows) for at in encoder.positions}
    return RawRows(columns, matrix)


def read_labelled(
    source: Any,
    model: Model,
    options: ReadOptions,
    label: str | None = None,
    weight: str | None = None,
) -> Dataset:
    """Typed by the model. Classes that it does not know come after its own."""
    with open_table(source, options, {*_names(model), label or model.label}) as table:
        rows = table.whole()
        require_rows(rows)
        index, conventions = NameIndex(rows.names), Conventions(rows, options)
        name = _label_name(rows, index, model) if label is None else label
        positions = find_columns(rows, index, [name], "--label")
        positions += find_columns(rows, index, [] if weight is None else [weight], "--weight")
        is_text = bool(model.classes) and isinstance(model.classes[0], str)
        column = rows.spelled(positions[0]) if is_text else rows.column(positions[0])
        target = read_known_target(column, model.classes, conventions)
        is_kept = labelled_rows(rows, name, target)
        weights = None
        if weight is not None:
            weights = read_weights(rows.take(is_kept).column(positions[1]), conventions)
        encoder = Encoder(
            model, match_columns(rows, model, tuple(positions)), options, rows.batches
        )
        matrix = encoder.matrix(rows)
    _tell(rows, encoder)
    kept = slice(None) if is_kept is None else is_kept
    columns = tuple(column[kept] for column in matrix.T)
    return Dataset(model.inputs, columns, model.label, target.classes, target.y[kept], weights)


def _label_name(rows: Rows, index: NameIndex, model: Model) -> str:
    """A library's file, or a tree written by hand, may not know what its label was called."""
    if index.find(model.label) is not None:
        return model.label
    inputs = {index.find(name) for name in model.features}
    others = [heading for heading in index.headings if heading.position not in inputs]
    marked = [heading for heading in others if "!" in heading.sigils]
    if model.label not in _STAND_IN_LABELS or len(marked or others) != 1:
        raise TableError(
            f"{rows.source} has no column {model.label!r}, which the model predicts. "
            "Name the column of true values with --label."
        )
    name = (marked or others)[0].name
    logger.warning(
        f"There is no column {model.label!r}, so {name!r} is taken as the label (--label)."
    )
    return name


def _names(model: Model) -> set[str]:
    return {*model.features, *(feature.header for feature in model.inputs if feature.header)}


def _opened(source: Any, model: Model, options: ReadOptions) -> AbstractContextManager[Table]:
    if isinstance(source, Rows):
        return nullcontext(source)
    return open_table(
        source, options, _names(model), lambda rows: match_columns(rows, model).values()
    )


def _takes_plain_numbers(model: Model) -> bool:
    used = map(model.inputs.__getitem__, model.used_inputs)
    return all(f.kind is Kind.NUMBER and not f.number_format.is_percentage for f in used)


def _tell(rows: Rows, encoder: Encoder) -> None:
    if rows.notes:
        tell_layout(rows, f"Read {rows.source}")
    encoder.warn()

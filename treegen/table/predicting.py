"""Read a table for a model, which says what type each column has."""

import logging
from collections.abc import Iterator
from typing import Any

from treegen.errors import TableError
from treegen.ir import Floats, Model
from treegen.options.reading import ReadOptions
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
from treegen.table.dataset import Batch, Dataset
from treegen.table.raw.names import NameIndex
from treegen.table.raw.rows import Rows
from treegen.table.sources.opening import open_table

logger = logging.getLogger("treegen")

_STAND_IN_LABELS = ("target", "label")


def to_matrix(source: Any, model: Model, options: ReadOptions) -> Floats:
    with open_table(source, options, _names(model)) as table:
        rows = table.whole()
        encoder = Encoder(
            model, match_columns(rows, model), Conventions(rows, options, model.inputs)
        )
        matrix = encoder.matrix(rows)
    _tell(rows, encoder)
    return matrix


def to_batches(source: Any, model: Model, options: ReadOptions) -> Iterator[Batch]:
    with open_table(source, options, _names(model)) as table:
        encoder = None
        for rows in table.batches():
            if encoder is None:
                conventions = Conventions(rows, options, model.inputs, table.batches)
                encoder = Encoder(model, match_columns(rows, model), conventions)
            header = tuple(rows.header if rows.has_header else rows.names)
            yield Batch(rows.frame(), encoder.matrix(rows), header)
        if encoder is not None:
            _tell(rows, encoder)


def to_labelled(
    source: Any, model: Model, options: ReadOptions, label: str | None, weight: str | None
) -> Dataset:
    with open_table(source, options, {*_names(model), label or model.label}) as table:
        rows = table.whole()
        require_rows(rows)
        index, conventions = NameIndex(rows.names), Conventions(rows, options, model.inputs)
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
        encoder = Encoder(model, match_columns(rows, model, tuple(positions)), conventions)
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


def _tell(rows: Rows, encoder: Encoder) -> None:
    if rows.notes:
        # Python shows only warnings, and predictions may no longer line up with the file.
        has_skipped = any(note.startswith("skipped") for note in rows.notes)
        tell = logger.warning if has_skipped else logger.info
        tell(f"In {rows.source}, {'; '.join(rows.notes)}.")
    encoder.warn()

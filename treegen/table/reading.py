"""The ways to read a table. Polars takes a while to import, so each does that only if it must.

A source is a path, "-" for standard input, a database URL, a pandas, Polars or Arrow table, a
mapping of columns, a list of rows, or a 2-D array.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from treegen.errors import TableError
from treegen.files import StrPath
from treegen.ir import Feature, Floats, Model
from treegen.options.reading import ColumnOptions, ReadOptions
from treegen.table.dataset import Batch, Dataset
from treegen.table.plain import plain_matrix
from treegen.table.raw.names import check_width
from treegen.table.sources.arrays import array_names, holds_numbers, is_instance

_DEFAULTS = ReadOptions()


def read_dataset(source: Any, columns: ColumnOptions, options: ReadOptions) -> Dataset:
    """Choose the label and the features, and type them from their cells."""
    from treegen.table.sources.opening import open_table
    from treegen.table.training import to_dataset

    if is_instance(source, "pandas", "Series"):  # which would be read as one row
        raise TableError("A Series is one column. To learn, give a table of features and a label.")
    with open_table(source, options, [columns.label] if columns.label else []) as table:
        return to_dataset(table.whole(), columns, options)


def read_features(
    source: Any, options: ReadOptions
) -> tuple[tuple[Feature, ...], tuple[Floats, ...]]:
    """Type every column as a feature, without reading sigils or leaving any out."""
    if type(source) is np.ndarray and source.ndim == 2 and holds_numbers(source):
        check_width(source.shape[1], "The array")
        inputs = tuple(map(Feature, array_names(source.shape[1])))
        return inputs, tuple(np.asfortranarray(source, float).T)
    from treegen.table.sources.opening import open_table
    from treegen.table.training import to_features

    with open_table(source, options, []) as table:
        encoded = to_features(table.whole(), options)
    return tuple(feature for feature, _ in encoded), tuple(cells for _, cells in encoded)


def read_matrix(source: Any, model: Model, options: ReadOptions | None = None) -> Floats:
    """(rows, inputs), in any layout. Only the inputs that the model uses are filled in.

    An array of floats for a model of numbers is returned as it is, even if it is float32.
    """
    is_plain = options is None or options == _DEFAULTS
    if is_plain and (matrix := plain_matrix(source, model)) is not None:
        return matrix
    from treegen.table.predicting import to_matrix

    return to_matrix(source, model, options or _DEFAULTS)


def read_batches(source: Any, model: Model, options: ReadOptions) -> Iterator[Batch]:
    """As `read_matrix`, a part at a time. There is always a first batch, if only an empty one."""
    from treegen.table.predicting import to_batches

    return to_batches(source, model, options)


def read_labelled(
    source: Any,
    model: Model,
    options: ReadOptions,
    label: str | None = None,
    weight: str | None = None,
) -> Dataset:
    """Typed by the model. Classes that it does not know come after its own."""
    from treegen.table.predicting import to_labelled

    return to_labelled(source, model, options, label, weight)


def write_predictions(
    batches: Iterable[tuple[Batch, Mapping[str, Any]]], output: StrPath | None, raw: bool
) -> None:
    """Write each batch with its new columns, as CSV to stdout or as the file's ending says."""
    from treegen.table.output.writing import write_table

    write_table(batches, output, raw)

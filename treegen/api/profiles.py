"""Record what a model's training rows were like, so that drift can be measured later."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from treegen.api.model import Model
from treegen.options import ReadOptions

if TYPE_CHECKING:
    from treegen.table import Dataset

_MOST_EXAMPLE_CELLS = 5_000_000


def profiled(model: Model, dataset: "Dataset") -> Model:
    from treegen.showing.profile import measure

    return Model.of(model, profile=measure(model, dataset.columns, dataset.n_rows, "training"))


def profiled_by_examples(model: Model, data: object, reading: ReadOptions) -> Model:
    from treegen.api.assumptions import checked, settled
    from treegen.showing.profile import measure
    from treegen.table import read_matrix

    rows = _thinned(data)
    with without_notes():
        matrix = checked(model, read_matrix(rows, model, reading), rows)
    if not len(matrix):
        return model
    columns = list(matrix.T.astype(float, copy=False))
    profile = measure(model, columns, len(matrix), "example")
    return Model.of(model, profile=profile, assumed=settled(model, matrix))


def _thinned(table: Any) -> Any:
    """Rows from all through a large table in memory, which may be sorted, or sparse and wide."""
    from treegen.showing.profile import MOST_ROWS, sampled_rows

    shape: tuple[int, ...] = getattr(table, "shape", ())
    if len(shape) != 2:
        return table
    most = min(MOST_ROWS, _MOST_EXAMPLE_CELLS // max(shape[1], 1))
    if shape[0] <= most:
        return table
    rows = sampled_rows(shape[0], most)
    if hasattr(type(table), "num_rows"):
        return table.take(rows)
    return (table.tocsr() if hasattr(table, "toarray") else getattr(table, "iloc", table))[rows]


@contextmanager
def without_notes() -> Iterator[None]:
    """For the second reading of a table, on this thread, which would repeat what the first said."""
    logger, thread = logging.getLogger("treegen"), threading.get_ident()

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logger.addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        logger.removeFilter(is_from_elsewhere)

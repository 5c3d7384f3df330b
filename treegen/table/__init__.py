"""Read tables from files, databases and data frames, and write predictions."""

from treegen.table.dataset import Batch, Dataset
from treegen.table.reading import (
    read_batches,
    read_dataset,
    read_features,
    read_labelled,
    read_matrix,
    write_predictions,
)

__all__ = [
    "Batch",
    "Dataset",
    "read_batches",
    "read_dataset",
    "read_features",
    "read_labelled",
    "read_matrix",
    "write_predictions",
]

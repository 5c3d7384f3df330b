"""What each row counts for."""

from dataclasses import dataclass

import numpy as np

from treegen.errors import TableError
from treegen.ir import Floats
from treegen.table.dataset import Dataset

# Whole weights that start above this, as a survey's do, cannot be counts of repeated rows.
MAX_LEAST_COUNT = 10
_MAX_TOTAL_COUNT = 2**40


@dataclass(frozen=True, eq=False)
class RowWeights:
    counts: Floats
    """Whole numbers: the rows that each row stands for, in size limits and as evidence."""
    factors: Floats | None
    """How much each of those rows matters, averaging 1. None if all matter equally."""


def without_weightless_rows(dataset: Dataset) -> Dataset:
    weights = dataset.weights
    if not dataset.n_rows:
        raise TableError("There are no rows to learn from.")
    if not np.isfinite(dataset.y).all():
        raise TableError(f"The label {dataset.label!r} has a value that is not finite.")
    if weights is None:
        return dataset
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise TableError("Row weights must be finite and not negative.")
    if not weights.any():
        raise TableError("Every row weight is zero, so there are no rows to learn from.")
    return dataset if weights.all() else dataset.take(np.flatnonzero(weights))


def weigh_rows(dataset: Dataset, balance: bool) -> RowWeights:
    counts, factors = np.ones(dataset.n_rows), dataset.weights
    if factors is not None and _are_counts(factors):
        counts, factors = np.array(factors, np.float64), None
    if factors is not None:
        factors = factors / factors.max()
    if balance:
        classes = dataset.y.astype(np.intp)
        factors = np.ones(dataset.n_rows) if factors is None else factors
        factors = factors / np.bincount(classes, counts * factors)[classes]
    if factors is None or factors.min() == factors.max():
        return RowWeights(counts, None)
    return RowWeights(counts, factors * (counts.sum() / (counts * factors).sum()))


def _are_counts(weights: Floats) -> bool:
    is_small = weights.min() <= MAX_LEAST_COUNT and weights.max() < _MAX_TOTAL_COUNT / len(weights)
    return bool(is_small and (weights == np.rint(weights)).all())

"""Tables that are ready to learn from or to predict for."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Feature, Floats, Label

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows of a table that is being read for a model."""

    cells: "pl.DataFrame"
    """The table's own columns as they were, under distinct names."""
    matrix: Floats
    header: tuple[str, ...] = ()
    """The table's own spelling of those names."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows that have a label, with each cell encoded as `ir.cells.read_cell` would."""

    inputs: tuple[Feature, ...]
    columns: tuple[Floats, ...]
    """One array per input. NaN is missing; symbols are positions in the sorted known symbols."""
    label: str
    classes: tuple[Label, ...]
    """Sorted. Empty for a regression."""
    y: Floats
    """The number to predict, or the position in `classes`."""
    weights: Floats | None = None

    @property
    def n_rows(self) -> int:
        return len(self.y)

    def take(self, rows: NDArray[Any]) -> "Dataset":
        """These rows, with the same inputs and classes."""
        return replace(
            self,
            columns=tuple(column[rows] for column in self.columns),
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    def matrix(self) -> Floats:
        """The columns as (rows, inputs), for prediction."""
        return np.array(self.columns).reshape(len(self.columns), self.n_rows).T

"""A table that is ready to learn from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Feature, Floats, Label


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

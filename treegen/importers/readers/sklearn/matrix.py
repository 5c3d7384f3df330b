"""What one step of a pipeline hands to the next."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from treegen.importers.ensemble import unsupported
from treegen.importers.stages import DerivedColumn


class Matrix(NamedTuple):
    columns: list[DerivedColumn]
    dtypes: Sequence[Any]
    """Of each column, as a frame has them. None where it is not known."""
    is_sparse: bool = False
    stores_zeros: bool = False
    """Whether a sparse matrix may hold zeros that are written out."""
    untyped_steps: Sequence[tuple[Any, set[int]]] = ()
    """The steps so far whose input may be float32 or doubles, each with the inputs that it read."""
    dropped: Sequence[DerivedColumn] = ()
    """Encoded columns that a selector left out. Their encoder must still be given categories."""
    is_widened: bool = False
    """Whether to compute as if a column of doubles stood beside these, but for NumPy functions."""
    may_be_narrower: bool = False
    """Whether the rows may be of a narrower type than the steps were fitted on."""

    @property
    def dtype(self) -> Any:
        """Of the columns as one array, or None if that is not known."""
        known = {np.dtype(each) for each in self.dtypes if each is not None}
        if all(each is not None for each in self.dtypes):
            return np.result_type(bool, *known)
        widest = np.result_type(np.float32, *known)
        return None if widest == np.float32 else widest

    @property
    def float_type(self) -> Any:
        """The type that scikit-learn computes in."""
        if self.is_widened:
            return np.float64
        if self.dtype == np.dtype(np.float16):
            raise unsupported("a step that computes in float16", "Give it float32 or doubles.")
        return np.float32 if self.dtype == np.dtype(np.float32) else np.float64

    @property
    def untyped_arguments(self) -> set[int]:
        """The inputs of unknown type that a NumPy function reads, each in a type of its own."""
        return {at for step, own in self.untyped_steps if hasattr(step, "func") for at in own}

    def as_array(self, columns: list[DerivedColumn], dtype: Any, **changes: Any) -> "Matrix":
        """With other columns, all of one type."""
        return self._replace(columns=columns, dtypes=[dtype] * len(columns), **changes)

    def encoded(self, columns: list[DerivedColumn], dtype: Any, is_sparse: bool) -> "Matrix":
        return self.as_array(columns, dtype, is_sparse=is_sparse, stores_zeros=False)

    def taken(self, positions: Sequence[int]) -> "Matrix":
        return self._replace(
            columns=[self.columns[at] for at in positions],
            dtypes=[self.dtypes[at] for at in positions],
        )

    def computed_by(self, step: Any) -> "Matrix":
        """Note a step whose results depend on the type, if that is not known."""
        if self.dtype is not None:
            return self
        sources = {column.source for column in self.columns}
        return self._replace(untyped_steps=[*self.untyped_steps, (step, sources)])


StepReader = Callable[[Any, Matrix], Matrix]
"""From a fitted step and its input to its output."""


def side_by_side(given: Matrix, parts: Sequence[Matrix], is_sparse: bool = False) -> Matrix:
    """The parts that were made of `given`, with each column keeping its type."""
    untyped_steps = {
        (id(step), *sources): (step, sources)
        for part in (given, *parts)
        for step, sources in part.untyped_steps
    }
    return Matrix(
        columns=[column for part in parts for column in part.columns],
        dtypes=[dtype for part in parts for dtype in part.dtypes],
        is_sparse=is_sparse,
        stores_zeros=is_sparse and any(part.stores_zeros for part in parts),
        dropped=[column for part in (given, *parts) for column in part.dropped],
        untyped_steps=list(untyped_steps.values()),
        is_widened=given.is_widened,
        may_be_narrower=given.may_be_narrower,
    )

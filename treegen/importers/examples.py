"""Example rows, which show what a library's model does not record about its input."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from treegen.errors import TableError
from treegen.options.tables import ReadOptions
from treegen.table.raw.column import CellType, Column
from treegen.table.raw.converting import is_instance
from treegen.table.raw.names import NameIndex, array_names, listed
from treegen.table.raw.rows import Rows
from treegen.table.sources.opening import open_table

_MOST_CELLS = 5_000_000


@dataclass(frozen=True, eq=False)
class Examples:
    table: Any
    """A pandas frame, an array or a sparse matrix. None for a source that no library takes."""
    names: Sequence[str]
    """Empty if the columns have none."""
    columns: Sequence[Column]
    is_file: bool = False

    @classmethod
    def read(cls, source: Any, options: ReadOptions) -> "Examples":
        table = library_table(source)
        table = array_of_numbers(source) if table is None else table
        if hasattr(table, "toarray"):
            source = table.tocsr()[:1]  # a sparse matrix is needed only for its shape
        with open_table(source, options, ()) as opened:
            rows = opened.whole()
            columns = [rows.column(position) for position in range(len(rows.names))]
        return cls(
            table,
            rows.names if _has_names(rows) else (),
            columns,
            isinstance(source, str | os.PathLike),
        )

    @property
    def is_sparse(self) -> bool | None:
        """None for a file, which may have been written from a sparse or a dense matrix."""
        return None if self.table is None or self.is_file else hasattr(self.table, "toarray")

    @property
    def has_gaps(self) -> bool:
        numbers = (x.doubles() for x in self.columns if x.cell_type is CellType.NUMBER)
        return any(np.isnan(values).any() for values in numbers)

    @property
    def dtypes(self) -> list[np.dtype[Any] | None]:
        """Of each column. A text file does not say."""
        if not is_instance(self.table, "pandas", "DataFrame"):
            return [getattr(self.table, "dtype", None)] * len(self.columns)
        dtypes = (getattr(dtype, "numpy_dtype", dtype) for dtype in self.table.dtypes)
        return [
            x if isinstance(x, np.dtype) and x.kind in "biuf" else np.dtype(object) for x in dtypes
        ]

    @property
    def categories(self) -> dict[int, list[Any]]:
        """For each pandas category column, its categories in the order of their codes."""
        dtypes = self.table.dtypes if is_instance(self.table, "pandas", "DataFrame") else ()
        return {at: x.categories.tolist() for at, x in enumerate(dtypes) if x.name == "category"}

    def of_inputs(self, names: Sequence[str], n_inputs: int) -> "Examples":
        """Just the model's inputs, in its order. `names` is empty if the model has none."""
        index = NameIndex(self.names)
        found = [position for position in map(index.find, names) if position is not None]
        if len(set(found)) < n_inputs:
            if len(self.columns) == n_inputs and not found:
                return self
            raise TableError(
                f"--data has the columns {listed(self.names or array_names(len(self.columns)))}, "
                f"but the model takes {n_inputs}: {listed(names or array_names(n_inputs))}. "
                "Give the rows just as the library is given them."
            )
        return replace(
            self,
            table=None if self.table is None else self.table.iloc[:, found],
            names=[self.names[position] for position in found],
            columns=[self.columns[position] for position in found],
        )


def array_of_numbers(source: Any) -> Any:
    """Such an array, or the one that a library makes of a list of rows. Otherwise None."""
    if isinstance(source, list | tuple) and source and type(source[0]) in (list, tuple, np.ndarray):
        with suppress(ValueError):  # for rows of several lengths, which the reader explains
            source = np.array(source)
    if not isinstance(source, np.ndarray):
        return None
    if source.dtype == object:  # as a None among numbers makes it
        types = set(map(type, source.flat)) - {type(None)}
        return source if all(issubclass(each, Real) for each in types) else None
    return source if source.dtype.kind in "fiu" else None


def library_table(source: Any) -> Any:
    """A frame, array or sparse matrix as it is, or a Parquet file as a frame. Otherwise None."""
    if isinstance(source, str | os.PathLike):
        with suppress(ImportError, OSError, ValueError):
            if os.path.isfile(source) and os.fspath(source).endswith((".parquet", ".pq")):
                import pandas

                return pandas.read_parquet(source)
        return None
    is_typed = isinstance(source, np.ndarray) or is_instance(source, "pandas", "DataFrame")
    return source if is_typed or hasattr(source, "toarray") else None


def first_rows(source: Any) -> Any:
    """Enough rows of a table in memory to compare on. Any other source stays as it is."""
    if isinstance(source, str | os.PathLike) or library_table(source) is None:
        return source
    table = source.tocsr() if hasattr(source, "toarray") else getattr(source, "iloc", source)
    return table[: max(100, _MOST_CELLS // max(source.shape[-1], 1))]


def _has_names(rows: Rows) -> bool:
    """The labels of a pandas frame count as names, unless they are just 0, 1, 2 and so on."""
    is_counted = rows.names == list(map(str, range(len(rows.names))))
    return rows.has_header or (rows.is_frame and not is_counted)

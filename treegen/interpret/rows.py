"""A matrix as the kernels read it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Floats
from treegen.jit import kernel

Array = NDArray[Any]

# The inner functions of a kernel allocate nothing, and so need no reference counts.
inlined = kernel(_nrt=False, forceinline=True)
loop = kernel(_nrt=False)
"""Left as a function, a hot loop has the registers to itself."""


class Rows(NamedTuple):
    """Flat cells and strides, so that one compiled kernel reads C and Fortran order in place."""

    cells: Array
    row_stride: int
    column_stride: int


def as_rows(matrix: Array) -> Rows:
    """A contiguous matrix of doubles or floats is not copied."""
    n_rows, n_columns = matrix.shape
    is_native = matrix.dtype in (np.float64, np.float32) and matrix.flags.aligned
    if not (is_native and matrix.flags.forc):
        matrix = np.array(matrix, np.float64)
    cells = matrix.ravel("K")
    cells.flags.writeable = False  # Numba would compile again for a writeable array
    if matrix.flags.c_contiguous:
        return Rows(cells, n_columns, 1)
    return Rows(cells, 1, n_rows)


@loop
def read_column(rows: Rows, index: Any, first_row: int, xs: Floats) -> None:
    """Fill `xs` with a column's cells from `first_row` on."""
    start = first_row * rows.row_stride + np.int64(index) * rows.column_stride
    for row in range(len(xs)):
        xs[row] = rows.cells[np.uint64(start + row * rows.row_stride)]

"""What the kernels have in common."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.jit import kernel

Array = NDArray[Any]

inlined = kernel(forceinline=True)
loop = kernel(noinline=True)
"""Left as a function, a hot loop has the registers to itself."""


def clamped(x: Any, low: Any, high: Any) -> Any:
    """For arrays, and for scalars in `native`. NaN becomes `low`."""
    return np.fmin(np.fmax(x, low), high)

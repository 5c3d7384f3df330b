"""What the kernels have in common."""

from typing import Any

from numpy.typing import NDArray

from treegen.jit import kernel

Array = NDArray[Any]

inlined = kernel(forceinline=True)
loop = kernel(noinline=True)
"""Left as a function, a hot loop has the registers to itself."""

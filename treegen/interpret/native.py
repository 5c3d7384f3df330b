"""Machine code for the primitives in `kernels`. Importing this imports Numba."""

from typing import Any

from numba.extending import overload

from treegen.interpret.kernels import clamped


@overload(clamped, jit_options={"_nrt": False})  # type: ignore[untyped-decorator]
def _clamped(x: Any, low: Any, high: Any) -> Any:
    def one_instruction_each(x: Any, low: Any, high: Any) -> Any:
        raised = x if x > low else low
        return raised if raised < high else high

    return one_instruction_each

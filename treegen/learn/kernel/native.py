"""What Numba needs to compile the kernels. Importing this imports Numba."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from treegen import jit
from treegen.learn.kernel import entries, primitives

_PAIR = ir.VectorType(ir.DoubleType(), 2)
_INT32 = ir.IntType(32)
# LLVM takes three times as long if it may merge longer functions, and the code is no faster.
_MOST_LINES_TO_INLINE = 14


def _mark_kernels() -> None:
    """Compiled code may call any function of this package."""
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{__package__}.") and name not in (
            __name__,
            entries.__name__,
            primitives.__name__,
        ):
            for function in vars(module).values():
                if inspect.isfunction(function) and function.__module__ == name:
                    n_lines = len({line for _, _, line in function.__code__.co_lines()})
                    options = {"noinline": True} if n_lines > _MOST_LINES_TO_INLINE else {}
                    jit.kernel(no_rewrites=True, **options)(function)


def _lowers(primitive: Callable[..., Any], result: Any) -> Callable[[Any], Any]:
    """Register what follows as the machine code of `primitive`."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = primitive

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return result(*arguments)

    infer_global(primitive)(Template)
    register: Callable[[Any], Any] = lower_builtin(primitive, types.VarArg(types.Any))
    return register


@_lowers(primitives.add_pair, types.none)
def _add_pair(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    buffer, position, first, second = arguments
    address = builder.bitcast(builder.gep(buffer, [position]), _PAIR.as_pointer())
    pair = builder.insert_element(_PAIR(ir.Undefined), first, _INT32(0))
    pair = builder.insert_element(pair, second, _INT32(1))
    builder.store(builder.fadd(builder.load(address, align=8), pair), address, align=8)
    return context.get_dummy_value()


@_lowers(primitives.lowest_bit, types.int64)
def _lowest_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], cgutils.true_bit)


_mark_kernels()

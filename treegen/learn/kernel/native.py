"""Machine code for `primitives`. Importing this imports Numba."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, overload, type_callable

from treegen.learn.kernel import primitives

_PAIR = ir.VectorType(ir.DoubleType(), 2)
_INT32 = ir.IntType(32)
_BYTES = ir.IntType(8).as_pointer()


def _typed(primitive: Callable[..., Any], typer: Callable[..., Any]) -> None:
    type_callable(primitive)(lambda context: typer)


def _with_pointers(group: Any) -> Any:
    """Pointers need no reference counts and no test for a negative index."""
    items = [
        types.CPointer(item.dtype) if isinstance(item, types.Array) else item for item in group
    ]
    return types.BaseTuple.from_types(items, group.instance_class)


def _opened(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    items = [
        context.make_array(kind)(context, builder, item).data
        if isinstance(kind, types.Array)
        else item
        for kind, item in zip(
            signature.args[0], cgutils.unpack_tuple(builder, arguments[0]), strict=True
        )
    ]
    return context.make_tuple(builder, signature.return_type, items)


def _add_pair(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    buffer, position, first, second = arguments
    address = builder.bitcast(builder.gep(buffer, [position]), _PAIR.as_pointer())
    pair = builder.insert_element(_PAIR(ir.Undefined), first, _INT32(0))
    pair = builder.insert_element(pair, second, _INT32(1))
    builder.store(builder.fadd(builder.load(address, align=8), pair), address, align=8)
    return context.get_dummy_value()


def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = builder.bitcast(builder.gep(arguments[0], [arguments[1]]), _BYTES)
    kind = ir.FunctionType(ir.VoidType(), [_BYTES, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for_reading, into_every_cache, as_data = _INT32(0), _INT32(3), _INT32(1)
    builder.call(function, [address, for_reading, into_every_cache, as_data])
    return context.get_dummy_value()


def _lowest_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], cgutils.true_bit)


def _sort_distinct(codes: Any, n_codes: Any, marks: Any) -> Any:
    def sort(codes: Any, n_codes: Any, marks: Any) -> None:
        lowest = highest = codes[0]
        for position in range(n_codes):
            code = codes[position]
            marks[code >> 6] |= 1 << (code & 63)
            lowest = code if code < lowest else lowest
            highest = code if code > highest else highest
        position = 0
        for index in range(lowest >> 6, (highest >> 6) + 1):
            word = marks[index]
            marks[index] = 0
            while word:
                codes[position] = (index << 6) + primitives.lowest_bit(word)
                position += 1
                word &= word - 1

    return sort


overload(primitives.sort_distinct, jit_options={"_nrt": False})(_sort_distinct)

_typed(primitives.opened, _with_pointers)
_typed(primitives.add_pair, lambda buffer, position, first, second: types.none)
_typed(primitives.prefetch, lambda buffer, position: types.none)
_typed(primitives.lowest_bit, lambda word: types.int64)

lower_builtin(primitives.opened, types.BaseNamedTuple)(_opened)
lower_builtin(primitives.add_pair, types.CPointer, types.int64, types.float64, types.float64)(
    _add_pair
)
lower_builtin(primitives.prefetch, types.CPointer, types.Integer)(_prefetch)
lower_builtin(primitives.lowest_bit, types.int64)(_lowest_bit)

"""Read Python's tuples, arrays and numbers in compiled code, without Numba's runtime."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature
from numba.extending import intrinsic

from treegen.jit.lowering import Record

_POINTER, _INT64 = cgutils.voidptr_t, ir.IntType(64)
_SIZES = cgutils.intp_t.as_pointer()
_NUMPY_ARRAY = ir.LiteralStructType(
    [ir.ArrayType(cgutils.int8_t, object.__basicsize__), _POINTER, cgutils.int32_t, _SIZES, _SIZES]
)
"""The start of NumPy's PyArrayObject: Python's header, data, ndim, shape and strides."""


def unpacker(kinds: Any) -> Any:
    """A function from a Python tuple to a tuple of these types. It then releases the GIL."""

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        values = _value(python, kinds, arguments[0])
        python.save_thread()
        return values

    return intrinsic(lambda typing, given: (signature(kinds, given), lower))


def _items(python: Any, kinds: Any, items: Any) -> list[Any]:
    return [_value(python, kind, python.tuple_getitem(items, at)) for at, kind in enumerate(kinds)]


def _value(python: Any, kind: Any, item: Any) -> Any:
    """What compiled code sees of a Python object. The caller's tuple keeps that alive."""
    context, builder = python.context, python.builder
    if isinstance(kind, Record):
        return kind.pointer_to(context, builder, _items(python, kind.given, item))
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, _items(python, kind, item))
    if isinstance(kind, types.Array):
        return _array(context, builder, kind, item)
    if isinstance(kind, types.Float):
        return context.cast(builder, python.float_as_double(item), types.float64, kind)
    if isinstance(kind, types.Boolean):
        return cgutils.is_true(builder, python.object_istrue(item))
    signature = ir.FunctionType(_INT64, [_POINTER])
    read = cgutils.get_or_insert_function(
        builder.module, signature, "PyLong_AsUnsignedLongLongMask"
    )
    return context.cast(builder, builder.call(read, [item]), types.int64, kind)


def _array(context: Any, builder: Any, kind: Any, item: Any) -> Any:
    fields = builder.load(builder.bitcast(item, _NUMPY_ARRAY.as_pointer()))
    data, shape, strides = (builder.extract_value(fields, at) for at in (1, 3, 4))

    def per_axis(sizes: Any) -> list[Any]:
        return [builder.load(cgutils.gep(builder, sizes, axis)) for axis in range(kind.ndim)]

    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array,
        data=builder.bitcast(data, array.data.type),
        shape=per_axis(shape),
        strides=per_axis(strides),
        itemsize=context.get_abi_sizeof(context.get_data_type(kind.dtype)),
        meminfo=None,
    )
    return array._getvalue()

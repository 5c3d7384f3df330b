"""Compile an entry to an object file that needs only Python and the C library."""

import importlib
import importlib.util
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import register_jitable

from treegen import jit
from treegen.jit.lowering import Record
from treegen.jit.store import SYMBOL, Entry

_OPTIONS = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}
_POINTER, _INT64 = cgutils.voidptr_t, ir.IntType(64)
_SIZES = cgutils.intp_t.as_pointer()
_NUMPY_ARRAY = ir.LiteralStructType(
    [ir.ArrayType(cgutils.int8_t, object.__basicsize__), _POINTER, cgutils.int32_t, _SIZES, _SIZES]
)
"""The start of NumPy's PyArrayObject: Python's header, data, ndim, shape and strides."""


def object_code(entry: Entry, described: Any) -> bytes:
    """Code whose SYMBOL takes a Python tuple of these types, and calls `entry` with its items."""
    native = entry.__module__.rpartition(".")[0] + ".native"
    if "." in entry.__module__ and importlib.util.find_spec(native):
        importlib.import_module(native)
    for function in jit.marked_kernels:
        _register(function)
    signature = tuple(_numba_type(described))
    (result,) = numba.njit(signature, **_OPTIONS)(entry).overloads.values()

    module = llvm.parse_assembly(result.library.get_llvm_str())
    module.link_in(llvm.parse_assembly(str(_caller(result))))
    _optimise(module, machine := _machine(*result.library.codegen.magic_tuple()), entry)
    needed = [each.name for each in module.functions if each.is_declaration]
    if private := [name for name in needed if name.startswith(("numba_", "NRT_"))]:
        raise TypeError(f"{entry.__name__} needs {private[0]}, which only Numba's runtime has.")
    return bytes(machine.emit_object(module))


@cache
def _register(function: Entry) -> None:
    options = _OPTIONS | jit.marked_kernels[function]
    options.pop("noinline", None)
    register_jitable(**options)(function)


def _numba_type(described: Any) -> Any:
    """From what `jit` makes of an example."""
    if isinstance(described, type):
        return numba.typeof(described())
    kind, *details = described
    if isinstance(kind, np.dtype):
        n_axes, flags = details
        layout = "C" if flags & 1 else "F" if flags & 2 else "A"
        return types.Array(numba.from_dtype(kind), n_axes, layout, aligned=bool(flags & 0x100))
    items = list(map(_numba_type, details))
    if kind in jit.marked_records:
        return Record(kind.__name__, dict(zip(kind._fields, items, strict=True)))
    return types.BaseTuple.from_types(items, kind)


def _machine(triple: str, processor: str, features: str) -> Any:
    target = llvm.Target.from_triple(triple)
    relocation = "static" if target.name.startswith("x86") else "default"  # as MCJIT needs
    return target.create_target_machine(processor, features, opt=3, reloc=relocation, jit=True)


def _optimise(module: Any, machine: Any, entry: Entry) -> None:
    """With only SYMBOL in sight, LLVM may inline, change and drop the rest as it likes."""
    apart = [
        entry,
        *(each for each, options in jit.marked_kernels.items() if "noinline" in options),
    ]
    # A symbol holds each part of a function's name, after its length.
    prefixes = tuple(
        "_ZN"
        + "".join(f"{len(part)}{part}" for part in f"{f.__module__}.{f.__qualname__}".split("."))
        for f in apart
    )
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.name != SYMBOL:
            each.linkage = "internal"
            if each.name.startswith(prefixes):
                each.add_function_attribute("noinline")
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)


def _caller(result: Any) -> Any:
    context = result.target_context
    module = context.create_module(SYMBOL)
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [_POINTER]), SYMBOL)
    builder = ir.IRBuilder(function.append_basic_block())
    python = context.get_python_api(builder)
    arguments = _items(python, result.signature.args, function.args[0])
    thread = python.save_thread()
    status, _ = context.call_internal_no_propagate(
        builder, result.fndesc, result.signature, arguments
    )
    python.restore_thread(thread)
    with builder.if_then(status.is_error):
        python.err_set_string("PyExc_RuntimeError", f"{result.fndesc.qualname} failed.")
    builder.ret_void()
    return module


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

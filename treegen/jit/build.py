"""Compile an entry to an object file that needs only Python and the C library."""

import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import register_jitable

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


def object_code(
    entry: Entry,
    examples: tuple[Any, ...],
    unregistered: list[tuple[Callable[..., Any], dict[str, Any]]],
) -> bytes:
    """Code whose SYMBOL takes a Python tuple like `examples`, and calls `entry` with its items."""
    native = entry.__module__.rpartition(".")[0] + ".native"
    if "." in entry.__module__ and importlib.util.find_spec(native):
        importlib.import_module(native)
    while unregistered:
        function, options = unregistered.pop()
        register_jitable(**(_OPTIONS | options))(function)
    was_disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
    try:
        signature = tuple(map(numba.typeof, examples))
        (result,) = numba.njit(signature, **_OPTIONS)(entry).overloads.values()
    finally:
        numba.config.DISABLE_JIT = was_disabled

    module = llvm.parse_assembly(result.library.get_llvm_str())
    module.link_in(llvm.parse_assembly(str(_caller(result))))
    _drop_unused(module, machine := _machine(*result.library.codegen.magic_tuple()))
    needed = [each.name for each in module.functions if each.is_declaration]
    if private := [name for name in needed if name.startswith(("numba_", "NRT_"))]:
        raise TypeError(f"{entry.__name__} needs {private[0]}, which only Numba's runtime has.")
    return bytes(machine.emit_object(module))


def _machine(triple: str, processor: str, features: str) -> Any:
    target = llvm.Target.from_triple(triple)
    relocation = "static" if target.name.startswith("x86") else "default"  # as MCJIT needs
    return target.create_target_machine(processor, features, opt=3, reloc=relocation, jit=True)


def _drop_unused(module: Any, machine: Any) -> None:
    """Numba leaves a copy of each function that it has inlined."""
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.name != SYMBOL:
            each.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))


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

"""Compile an entry to an object file that needs only Python and the C library."""

import importlib
import importlib.util
import re
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba import types
from numba.extending import register_jitable

from treegen import jit
from treegen.jit.lowering import Record
from treegen.jit.store import SYMBOL, Entry
from treegen.jit.unpacking import unpacker

_OPTIONS = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}
_CALL = "_ZN7treegen3jit5build11object_code"
_SHIM = f"""
@message = constant [16 x i8] c"A kernel failed\\00"
@PyExc_RuntimeError = external global ptr
declare i32 @call(ptr, ptr, ptr)
declare ptr @PyThreadState_Get()
declare void @PyEval_RestoreThread(ptr)
declare void @PyErr_SetString(ptr, ptr)

define void @{SYMBOL}(ptr %given) {{
  %unused = alloca ptr
  %thread = call ptr @PyThreadState_Get()
  %status = call i32 @call(ptr %unused, ptr %unused, ptr %given)
  call void @PyEval_RestoreThread(ptr %thread)
  switch i32 %status, label %failed [i32 0, label %done  i32 -2, label %done]
failed:
  %kind = load ptr, ptr @PyExc_RuntimeError
  call void @PyErr_SetString(ptr %kind, ptr @message)
  br label %done
done:
  ret void
}}
"""
"""Takes the GIL back, and reports an error.

Numba's functions first take places for a result and an exception. They return 0 or -2 on success.
"""


def object_code(entry: Entry, described: Any) -> bytes:
    """Code whose SYMBOL takes a Python tuple of these types, and calls `entry` with its items."""
    native = entry.__module__.rpartition(".")[0] + ".native"
    if "." in entry.__module__ and importlib.util.find_spec(native):
        importlib.import_module(native)
    for function in jit.marked_kernels:
        _register(function)
    _register(entry)
    unpacked = unpacker(_numba_type(described))

    def call(given: Any) -> None:
        entry(*unpacked(given))

    signature = (types.voidptr,)
    text = numba.njit(signature, **_OPTIONS)(call).inspect_llvm(signature)
    module = llvm.parse_assembly(_kept_apart(text, entry))
    (own,) = (each for each in module.functions if each.name.startswith(_CALL))
    own.name = "call"
    module.link_in(llvm.parse_assembly(_SHIM))
    _optimise(module, machine := _machine())
    needed = [each.name for each in module.functions if each.is_declaration]
    if private := [name for name in needed if name.startswith(("numba_", "NRT_"))]:
        raise TypeError(f"{entry.__name__} needs {private[0]}, which only Numba's runtime has.")
    return bytes(machine.emit_object(module))


@cache
def _register(function: Entry) -> None:
    options = _OPTIONS | jit.marked_kernels.get(function, {})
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


def _machine() -> Any:
    target = llvm.Target.from_triple(llvm.get_process_triple())
    processor, features = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    return target.create_target_machine(
        processor or llvm.get_host_cpu_name(),
        llvm.get_host_cpu_features().flatten() if features is None else features,
        opt=3,
        reloc="static" if target.name.startswith("x86") else "default",  # as MCJIT needs
        jit=True,
    )


def _kept_apart(text: str, entry: Entry) -> str:
    """Mark the `noinline` kernels in LLVM's text, since llvmlite 0.46 misplaces the mark."""
    apart = [entry, *(each for each, given in jit.marked_kernels.items() if "noinline" in given)]
    # A symbol holds each part of a function's name, after its length.
    names = (f"{each.__module__}.{each.__qualname__}".split(".") for each in apart)
    symbols = "|".join("".join(f"{len(part)}{part}" for part in name) for name in names)
    return re.sub(
        rf'^(define [^@\n]*@"?_ZN(?:{symbols}).*) {{$', r"\1 noinline {", text, flags=re.M
    )


def _optimise(module: Any, machine: Any) -> None:
    """With only SYMBOL in sight, LLVM may inline, change and drop the rest as it likes."""
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.name != SYMBOL:
            each.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)

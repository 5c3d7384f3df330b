"""Run one kernel source either as plain Python or as machine code.

Numba compiles a kernel once, and `store` keeps the result. Later processes load that without
Numba, whose start takes ten times as long.

An entry, which is a kernel that Python calls, takes arrays, numbers and tuples of them. It returns
nothing and allocates nothing. A `native.py` beside it is imported before it is compiled, and may
give Numba its own versions of functions.
"""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np

from treegen.jit import store
from treegen.jit.store import Entry, MachineCode

__all__ = ["MachineCode", "compiled", "is_stored", "kernel", "specialised"]

Function = TypeVar("Function", bound=Callable[..., Any])

_LAYOUT_FLAGS = 0x103  # C order, Fortran order, aligned

_unregistered: list[tuple[Callable[..., Any], dict[str, Any]]] = []
_loaded: dict[object, MachineCode] = {}
_lock = threading.Lock()


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Mark a plain function that compiled code may call. `options` go to Numba."""

    def mark(function: Function) -> Function:
        _unregistered.append((function, options))
        return function

    return mark


@cache
def compiled(entry: Entry) -> Entry:
    """`entry` as machine code that releases the GIL, for whatever types it is given."""
    return lambda *arguments: specialised(entry, arguments)(arguments)


def specialised(entry: Entry, examples: tuple[Any, ...]) -> MachineCode:
    """As `compiled`, but it takes one tuple, whose types must be those of `examples`.

    Nothing checks them, which saves most of a call's cost. An example array that is in neither C
    nor Fortran order stands for any strides.
    """
    types = _type_of(examples)
    if code := _loaded.get((entry, types)):
        return code

    def build() -> bytes:
        from treegen.jit.build import object_code

        return object_code(entry, examples, _unregistered)

    with _lock:
        if (entry, types) not in _loaded:
            _loaded[entry, types] = store.load(entry, repr(types), build)
    return _loaded[entry, types]


def is_stored(entry: Entry, examples: tuple[Any, ...] | None = None) -> bool:
    """Whether `entry` seems to have been compiled before, for these types or else for any."""
    return store.has(entry, None if examples is None else repr(_type_of(examples)))


def _type_of(value: Any) -> object:
    if isinstance(value, np.ndarray):
        flags = value.flags.num & _LAYOUT_FLAGS
        return value.dtype, value.ndim, flags & ~2 if flags & 1 else flags  # C order comes first
    if isinstance(value, tuple):
        return type(value), *map(_type_of, value)
    return type(value)

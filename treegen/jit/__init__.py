"""Run one kernel source either as plain Python or as machine code.

Numba compiles a kernel once, and `store` keeps the result. Later processes load that without
Numba, whose start takes ten times as long.

An entry, which is a kernel that Python calls, takes arrays, numbers and tuples of them. It returns
nothing and allocates nothing. A `native.py` beside it is imported before it is compiled, and may
give Numba its own versions of functions.
"""

import threading
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from treegen.jit import store
from treegen.jit.store import Entry, MachineCode, was_missed

__all__ = [
    "MachineCode",
    "compiled",
    "is_stored",
    "kernel",
    "prefetch",
    "prepare",
    "record",
    "specialised",
    "was_missed",
]

Function = TypeVar("Function", bound=Callable[..., Any])
Group = TypeVar("Group", bound=type)

_LAYOUT_FLAGS = 0x103  # C order, Fortran order, aligned

marked_kernels: dict[Callable[..., Any], dict[str, Any]] = {}
marked_records: set[type] = set()
_loaded: dict[object, MachineCode] = {}
_lock = threading.Lock()


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Mark a plain function that compiled code may call. `options` go to Numba.

    With `noinline`, it stays a function of its own.
    """

    def mark(function: Function) -> Function:
        marked_kernels[function] = options
        return function

    return mark


def prefetch(array: Any, index: Any) -> None:
    """In machine code, start to fetch `array[index]`, which may lie beyond the array's end."""


def record(group: Group) -> Group:
    """Mark a named tuple that compiled code passes as one pointer, and not field by field.

    Its arrays must be flat and contiguous. They can only be indexed, from 0 up.
    """
    marked_records.add(group)
    return group


@cache
def compiled(entry: Entry) -> Entry:
    """`entry` as machine code that releases the GIL, for whatever types it is given."""
    return lambda *arguments: specialised(entry, arguments)(arguments)


def specialised(entry: Entry, examples: tuple[Any, ...]) -> MachineCode:
    """As `compiled`, but it takes one tuple, whose types must be those of `examples`.

    Nothing checks them, which saves most of a call's cost. An example array that is in neither C
    nor Fortran order stands for any strides.
    """
    key = entry, _type_of(examples)
    if key not in _loaded:
        prepare([(entry, examples)])
    return _loaded[key]


def prepare(calls: Iterable[tuple[Entry, tuple[Any, ...]]]) -> None:
    """Have entries ready for their examples. Compiling several together starts Numba only once."""
    requests = [(entry, _type_of(examples)) for entry, examples in calls]

    @cache
    def built() -> list[bytes]:
        from treegen.jit.apart import build_apart

        return build_apart(requests)

    with _lock:
        for index, (entry, types) in enumerate(requests):
            if (entry, types) not in _loaded:
                _loaded[entry, types] = store.load(
                    entry, repr(types), partial(lambda at: built()[at], index)
                )


def is_stored(entry: Entry, examples: tuple[Any, ...] | None = None) -> bool:
    """Whether `entry` seems to have been compiled before, for these types or else for any."""
    if examples is None:
        return store.has(entry, None)
    types = _type_of(examples)
    return (entry, types) in _loaded or store.has(entry, repr(types))


def _type_of(value: Any) -> object:
    if isinstance(value, np.ndarray):
        flags = value.flags.num & _LAYOUT_FLAGS
        return value.dtype, value.ndim, flags & ~2 if flags & 1 else flags  # C order comes first
    if isinstance(value, tuple):
        return type(value), *map(_type_of, value)
    return type(value)

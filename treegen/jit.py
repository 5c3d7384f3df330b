"""Run one kernel source either as plain Python or compiled by Numba.

Importing Numba costs more than a small job does, so nothing here imports it until `compiled`.
"""

import hashlib
import threading
import types
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_unregistered: list[tuple[Callable[..., Any], dict[str, Any]]] = []
_lock = threading.Lock()


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Mark a plain function that compiled code may call. `options` go to Numba."""

    def mark(function: Function) -> Function:
        _unregistered.append((function, options))
        return function

    return mark


def compiled(entry: Function) -> Function:
    """`entry` as machine code that releases the GIL, cached on disk where that is possible."""
    with _lock:
        return cast(Function, _compile(entry))


@cache
def _compile(entry: Callable[..., Any]) -> Any:
    import numba
    from numba.extending import register_jitable

    while _unregistered:
        function, options = _unregistered.pop()
        register_jitable(error_model="numpy", **options)(function)

    # Numba's cache watches only the entry's own file. The name covers the files beside it.
    folder = Path(entry.__code__.co_filename).parent
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    copy = types.FunctionType(entry.__code__, entry.__globals__, argdefs=entry.__defaults__)
    copy.__qualname__ = f"{entry.__name__}_{hashlib.sha256(sources).hexdigest()[:12]}"
    try:
        return numba.njit(copy, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # neither the install folder nor the user's cache folder is writable
        return numba.njit(copy, nogil=True, error_model="numpy")

"""Keep compiled kernels on disk, and load them into this process."""

import ctypes
import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from treegen.errors import FileError
from treegen.files import replacing

Entry = Callable[..., None]
MachineCode = Callable[[tuple[Any, ...]], None]

SYMBOL = "run"
_SETTINGS = ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_BOUNDSCHECK")

_engines: list[object] = []  # each owns the memory that its code is in


def has(entry: Entry, types: str | None) -> bool:
    """A guess that takes no account of the processor, since asking LLVM would mean loading it."""
    pattern = f"{_stem(entry)}-{'*' if types is None else _digest(types.encode())}-*.o"
    return any(any(folder.glob(pattern)) for folder in _folders(entry))


def was_missed(entry: Entry) -> bool:
    """Note that a job has had to do without `entry`, and say whether an earlier one did too."""
    paths = [folder / f"{_stem(entry)}.missed" for folder in _folders(entry)]
    if any(map(os.path.exists, paths)):
        return True
    _write(paths, b"")
    return False


def load(entry: Entry, types: str, build: Callable[[], bytes]) -> MachineCode:
    """The stored code of `entry` for these types on this processor, or else what `build` gives."""
    import llvmlite
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, features = llvm.get_process_triple(), llvm.get_host_cpu_features().flatten()
    setting = (triple, features, llvmlite.__version__, *map(os.environ.get, _SETTINGS))
    name = f"{_stem(entry)}-{_digest(types.encode())}-{_digest(repr(setting).encode())}.o"
    paths = [folder / name for folder in _folders(entry)]
    if not (code := _read(paths)):
        _write(paths, code := build())

    machine = llvm.Target.from_triple(triple).create_target_machine(jit=True)
    _engines.append(engine := llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return ctypes.PYFUNCTYPE(None, ctypes.py_object)(engine.get_function_address(SYMBOL))


def _read(paths: list[Path]) -> bytes | None:
    for path in paths:
        with suppress(OSError):
            checksum, _, code = path.read_bytes().partition(b"\n")
            if checksum == _digest(code).encode():  # a damaged file would crash the process
                return code
    return None


def _write(paths: list[Path], code: bytes) -> None:
    """To the first place that allows it. Where none does, each process compiles for itself."""
    for path in paths:
        with suppress(OSError, FileError):
            path.parent.mkdir(0o755, parents=True, exist_ok=True)
            with replacing(path) as stream:
                os.chmod(stream.name, 0o644)  # whatever the umask, no one else may change code
                stream.write(_digest(code).encode() + b"\n" + code)
            return


def _folders(entry: Entry) -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "treegen")]
    users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "treegen")
    own = Path(entry.__code__.co_filename).with_name("__pycache__")
    return [own, users] if users.is_absolute() else [own]


@cache
def _stem(entry: Entry) -> str:
    """A name that changes with any file beside the entry's, or beside this one."""
    folders = (Path(entry.__code__.co_filename).parent, Path(__file__).parent)
    paths = [path for folder in folders for path in sorted(folder.glob("*.py"))]
    sources = b"".join(path.read_bytes() for path in paths)
    return f"{entry.__name__}.{sys.implementation.cache_tag}-{_digest(sources)}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]

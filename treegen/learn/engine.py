"""Where the kernels run: as plain Python or compiled, and on how many threads."""

import importlib
import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np

from treegen import jit
from treegen.learn.kernel.primitives import Group

Item = TypeVar("Item")
Result = TypeVar("Result")

# A visit is one cell at one level of one tree. Python makes about this many in the time that it
# takes to import Numba and load the compiled kernels.
_VISITS_WORTH_COMPILING = 800_000
# Compiling them the first time takes much longer.
_FIRST_TIME_FACTOR = 6
_MAX_LIST = 100_000


class StoppedError(Exception):
    """Ends the work of a thread whose result is no longer wanted."""


@dataclass
class Engine:
    is_compiled: bool
    n_threads: int = 1
    is_stopped: bool = False

    n_visits_so_far: ClassVar[float] = 0
    """Many small jobs in one process, as in a grid search, also repay the compiler."""

    @classmethod
    def for_work(cls, n_visits: float, jobs: int | None) -> "Engine":
        cls.n_visits_so_far += n_visits
        factor = 1 if _seems_cached() else _FIRST_TIME_FACTOR
        if cls.n_visits_so_far < _VISITS_WORTH_COMPILING * factor:
            return cls(is_compiled=False)
        return cls(is_compiled=True, n_threads=jobs if jobs and jobs > 0 else _count_cores())

    def run(self, entry: Callable[..., None], *arguments: Any) -> None:
        if self.is_stopped:
            raise StoppedError
        (_compiled(entry) if self.is_compiled else entry)(*arguments)

    def adapted(self, group: Group) -> Group:
        """A named tuple of arrays as this engine reads them fastest: for Python, as new lists."""
        if self.is_compiled:
            return group
        return type(group)(*(item.tolist() if _is_short_array(item) else item for item in group))

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """For short jobs, which joblib's polling would slow. An error or Ctrl-C stops them all."""
        if self.n_threads == 1 or threading.current_thread().name.startswith(__name__):
            return list(map(function, items))
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(self.n_threads, thread_name_prefix=__name__) as pool:
            try:
                return list(pool.map(function, items))
            except BaseException:
                self.is_stopped = True
                raise


@cache
def _compiled(entry: Callable[..., None]) -> Callable[..., None]:
    importlib.import_module("treegen.learn.kernel.native")
    return jit.compiled(entry)


def _seems_cached() -> bool:
    """A guess from Numba's usual folder, since asking Numba would mean importing it."""
    return any(Path(__file__).with_name("kernel").glob("__pycache__/grow.*.nbi"))


def _is_short_array(item: object) -> bool:
    return isinstance(item, np.ndarray) and item.size <= _MAX_LIST


def _count_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1

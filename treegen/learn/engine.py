"""Where the kernels run: as plain Python or compiled, and on how many threads."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from treegen import jit
from treegen.learn.kernel.grow import grow
from treegen.learn.kernel.primitives import Group
from treegen.threads import map_on_threads, thread_count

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
        factor = 1 if jit.is_stored(grow) else _FIRST_TIME_FACTOR
        if cls.n_visits_so_far < _VISITS_WORTH_COMPILING * factor:
            return cls(is_compiled=False)
        return cls(is_compiled=True, n_threads=thread_count(jobs))

    def run(self, entry: Callable[..., None], *arguments: Any) -> None:
        if self.is_stopped:
            raise StoppedError
        (jit.compiled(entry) if self.is_compiled else entry)(*arguments)

    def adapted(self, group: Group) -> Group:
        """A named tuple of arrays as this engine reads them fastest: for Python, as new lists."""
        if self.is_compiled:
            return group
        return type(group)(*(item.tolist() if _is_short_array(item) else item for item in group))

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """An error or Ctrl-C stops every thread."""
        return map_on_threads(function, items, self.n_threads, self._stop)

    def _stop(self) -> None:
        self.is_stopped = True


def _is_short_array(item: object) -> bool:
    return isinstance(item, np.ndarray) and item.size <= _MAX_LIST

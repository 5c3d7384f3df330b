"""Where the kernels run: as plain Python or as machine code, and on how many threads."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from treegen import jit
from treegen.learn.kernel.entries import ENTRIES, examples_for
from treegen.progress import Progress
from treegen.threads import map_on_threads, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")
Group = TypeVar("Group", bound=tuple[Any, ...])

# A visit is one cell at one level of one tree. Python makes about this many in the time that it
# takes to load the machine code, and that many in half the time that it takes to build it.
_VISITS_WORTH_LOADING = 80_000
_VISITS_WORTH_BUILDING = 4_000_000
# One job of this size is done sooner in Python. A second suggests that more will follow.
_VISITS_WORTH_NOTING = 700_000
_MAX_LIST = 100_000


class StoppedError(Exception):
    """Ends the work of a thread whose result is no longer wanted."""


@dataclass
class Engine:
    is_compiled: bool
    code_type: str = "uint16"
    """The NumPy type that bins are numbered in."""
    n_threads: int = 1
    is_stopped: bool = False

    n_visits_so_far: ClassVar[float] = 0
    """Many small jobs in one process, as in a grid search, also repay the compiler."""
    ready_code_types: ClassVar[set[str]] = set()

    @classmethod
    def for_work(cls, n_visits: float, code_type: str, jobs: int | None) -> "Engine":
        cls.n_visits_so_far += n_visits
        if cls.n_visits_so_far < _VISITS_WORTH_LOADING:
            return cls(False, code_type)
        if code_type not in cls.ready_code_types:
            calls = [(entry, examples_for(entry, code_type)) for entry in ENTRIES]
            if not jit.is_stored(*calls[0]):
                is_worth_it = cls.n_visits_so_far >= _VISITS_WORTH_BUILDING or (
                    n_visits >= _VISITS_WORTH_NOTING and jit.was_missed(ENTRIES[0])
                )
                if not is_worth_it:
                    return cls(False, code_type)
                with Progress("Compiling the learner, only this once"):
                    jit.prepare(calls)
            cls.ready_code_types.add(code_type)
        return cls(True, code_type, thread_count(jobs))

    def adapted(self, group: Group) -> Group:
        """A named tuple as this engine reads it fastest: for Python, with copies in lists."""
        return group if self.is_compiled else _with_arrays_as(_listed, group)

    def bind(self, entry: Callable[..., None], examples: tuple[Any, ...]) -> Callable[..., None]:
        """`entry`, for many calls with arguments of the same types as these."""
        code = jit.specialised(entry, examples) if self.is_compiled else None

        def call(*arguments: Any) -> None:
            if self.is_stopped:
                raise StoppedError
            if code:
                code(arguments)
            else:
                entry(*(_with_arrays_as(memoryview, each) for each in arguments))

        return call

    def run(self, entry: Callable[..., None], *arguments: Any) -> None:
        self.bind(entry, arguments)(*arguments)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """An error or Ctrl-C stops every thread."""
        return map_on_threads(function, items, self.n_threads, self.stop)

    def stop(self) -> None:
        self.is_stopped = True


def _with_arrays_as(convert: Callable[[Any], Any], group: Any) -> Any:
    if not isinstance(group, tuple):
        return group
    return type(group)(*(convert(item) if isinstance(item, np.ndarray) else item for item in group))


def _listed(array: Any) -> Any:
    return array.tolist() if array.size <= _MAX_LIST else array

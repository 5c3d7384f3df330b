"""Share short jobs among threads, which are kept for the next call.

joblib takes longer to import than many of these jobs do, and looks for results only every 10 ms.
"""

import os
import threading
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 1024
_this_thread = threading.local()


def thread_count(jobs: int | None) -> int:
    """`jobs` if that is positive, and otherwise one for each core that this process may use."""
    if jobs is not None and jobs > 0:
        return jobs
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_on_threads(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_threads: int,
    stop: Callable[[], None] = lambda: None,
) -> list[Result]:
    """The results in order. The caller is one of the threads, and a nested call adds none.

    After an error or Ctrl-C no more items start, and `stop` may hurry those that have.
    """
    listed = list(items)
    if min(n_threads, len(listed)) < 2 or getattr(_this_thread, "is_working", False):
        return list(map(function, listed))
    waiting = iter(list(enumerate(listed)))
    results: dict[int, Result] = {}
    errors: list[BaseException] = []

    def attempt(action: Callable[[], object]) -> None:
        try:
            action()
        except BaseException as error:
            errors.append(error)
            stop()

    def work() -> None:
        _this_thread.is_working = True
        try:
            while not errors and (entry := next(waiting, None)):
                results[entry[0]] = function(entry[1])
        finally:
            _this_thread.is_working = False

    others = [_pool().submit(attempt, work) for _ in range(min(n_threads, len(listed)) - 1)]
    attempt(work)
    for other in others:
        if not other.cancel():  # one that has yet to wake is not worth waiting for
            attempt(other.result)
    if errors:
        raise errors[0]
    return [results[position] for position in range(len(listed))]


@cache
def _pool() -> "Executor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="treegen")


if hasattr(os, "register_at_fork"):  # a child process has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)

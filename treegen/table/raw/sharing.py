"""When reading is worth sharing among threads. It takes as many as Polars does."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import TypeVar

import polars as pl

from treegen.threads import map_ahead, map_on_threads

logger = logging.getLogger("treegen")

Item = TypeVar("Item")
Result = TypeVar("Result")

LONG_COLUMN = 20_000
"""With fewer rows, most of the time goes to Python and to starting each call to Polars."""

# Polars shares out each part too, so a few keep it busy. More would only take memory.
_MOST_PARTS = 4

_this_thread = threading.local()


def warn(message: str) -> None:
    """Within `map_columns` a warning waits its turn, so that threads cannot change the order."""
    getattr(_this_thread, "warn", logger.warning)(message)


def map_columns(
    function: Callable[[Item], Result], columns: Iterable[Item], n_rows: int
) -> list[Result]:
    if n_rows < LONG_COLUMN:
        return list(map(function, columns))
    jobs: list[tuple[Item, list[str]]] = [(column, []) for column in columns]

    def run(job: tuple[Item, list[str]]) -> Result:
        _this_thread.warn = job[1].append
        try:
            return function(job[0])
        finally:
            del _this_thread.warn

    try:
        return map_on_threads(run, jobs, pl.thread_pool_size())
    finally:
        for message in chain.from_iterable(messages for _, messages in jobs):
            warn(message)


def map_parts(function: Callable[[Item], Result], parts: Iterable[Item]) -> Iterator[Result]:
    """For the parts of a table that need not fit in memory."""
    return map_ahead(function, parts, min(pl.thread_pool_size(), _MOST_PARTS))


def shared_cache(function: Callable[..., Result]) -> Callable[..., Result]:
    """Keep the last two results. A thread waits for one that another is making."""
    cached, lock = lru_cache(2)(function), threading.Lock()

    def result(*arguments: object) -> Result:
        with lock:
            return cached(*arguments)

    return result

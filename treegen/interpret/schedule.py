"""When to load Numba, and how to share rows among threads."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from treegen.threads import map_on_threads, thread_count

_CHUNK_BYTES = 16_000_000
_SHORT_SECONDS = 0.002  # less work than this does not pay for a thread
_LONG_SECONDS = 0.5  # more would keep Ctrl-C waiting

_seconds_without_numba = 0.0


def is_numba_worthwhile(seconds: float) -> bool:
    """Whether work that would take `seconds` without Numba should load it.

    Small jobs do without until together they have taken about as long as loading it does.
    """
    global _seconds_without_numba
    if _seconds_without_numba + seconds > (0.01 if "numba" in sys.modules else 0.5):
        _seconds_without_numba = math.inf
    return _seconds_without_numba == math.inf


@contextmanager
def without_numba() -> Iterator[None]:
    """Count this work toward `is_numba_worthwhile`."""
    global _seconds_without_numba
    start = time.perf_counter()
    yield
    _seconds_without_numba += time.perf_counter() - start


def in_chunks(
    work: Callable[[int, int], None],
    n_rows: int,
    jobs: int | None,
    *,
    row_seconds: float,
    row_bytes: int,
    block_rows: int,
) -> None:
    """Call `work(first, last)` on ranges that cover the rows, on threads where that helps."""
    size = max(_CHUNK_BYTES // row_bytes, 1)
    n_threads = 1
    if n_rows * row_seconds > _SHORT_SECONDS:
        n_threads = thread_count(jobs)
        wanted = max(block_rows, int(_SHORT_SECONDS / row_seconds))
        size = min(size, wanted, math.ceil(_LONG_SECONDS / row_seconds))
        size = math.ceil(n_rows / (math.ceil(n_rows / size / n_threads) * n_threads))
    starts = range(0, n_rows, size)
    map_on_threads(lambda first: work(first, min(first + size, n_rows)), starts, n_threads)

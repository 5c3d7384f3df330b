"""When a cost is worth paying, and how to share rows among threads."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from treegen import jit
from treegen.threads import thread_count

SHORT_SECONDS = 0.0003
"""Less work than this does not pay for waking a thread."""

_LOAD_SECONDS, _FURTHER_LOAD_SECONDS = 0.03, 0.001
_COMPILE_SECONDS = {"walk": 1.5, "sweep": 1.5, "credit": 0.8, "decide": 0.4}
"""About half of what compiling takes, since later processes gain from it too."""
_MIDDLING_SHARE = 0.3
_CHUNKS_PER_THREAD = 4
_LONG_SECONDS = 0.1  # more would keep Ctrl-C waiting

_lost_seconds: defaultdict[object, float] = defaultdict(float)
_loaded: set[object] = set()


def machine_code(
    entry: Callable[..., None], examples: tuple[Any, ...], seconds_saved: float
) -> jit.MachineCode | None:
    """`entry` for arguments like these, once doing without has cost as much as getting it does."""
    before, cost = _lost_seconds[entry], _COMPILE_SECONDS[entry.__name__]
    lost = _lost_seconds[entry] = before + seconds_saved
    if lost < (_FURTHER_LOAD_SECONDS if _loaded else _LOAD_SECONDS):
        return None
    if lost < cost and not jit.is_stored(entry, examples):
        # A middling job that is run again and again would otherwise never be compiled.
        is_newly_middling = before < _MIDDLING_SHARE * cost <= lost
        if not (is_newly_middling and jit.was_missed(entry)):
            return None
    _loaded.add(entry)
    return jit.specialised(entry, examples)


def chunks(
    n_rows: int, jobs: int | None, row_seconds: float, block_rows: int, most_rows: int
) -> tuple[list[slice], int]:
    """Slices that cover the rows, and how many threads should share them.

    Fewer than `block_rows` at a time are run less efficiently, and `most_rows` bounds memory.
    """
    n_threads, size = 1, float(block_rows)
    if row_seconds:
        n_threads = min(thread_count(jobs), int(n_rows * row_seconds / SHORT_SECONDS) + 1)
        share = n_rows / (_CHUNKS_PER_THREAD * n_threads) if n_threads > 1 else n_rows
        size = min(max(share, size, SHORT_SECONDS / row_seconds), _LONG_SECONDS / row_seconds)
    n_chunks = math.ceil(n_rows / max(min(size, most_rows), 1) / n_threads) * n_threads
    parts = [slice(n_rows * n // n_chunks, n_rows * (n + 1) // n_chunks) for n in range(n_chunks)]
    return parts, n_threads

"""Compile in other processes, where Numba's optimiser can be off without harm to other code.

It would go over each function again for every caller above it. `build` optimises only once.
As a program, this reads pickled requests from stdin and writes their object files to stdout.
"""

import gc
import os
import pickle
import subprocess
import sys
from typing import Any

from treegen.jit.store import Entry
from treegen.threads import map_on_threads, thread_count

Request = tuple[Entry, Any]


def build_apart(requests: list[Request]) -> list[bytes]:
    """Put the largest entry first: given two cores, it gets one to itself."""
    if getattr(sys, "frozen", False):  # where sys.executable is the user's own program
        return _build(requests)
    shares = [requests[:1], requests[1:]] if requests[1:] and thread_count(None) > 1 else [requests]
    try:
        return [code for share in map_on_threads(_ask, shares, len(shares)) for code in share]
    except (OSError, subprocess.CalledProcessError, pickle.UnpicklingError):
        # An embedded Python may have no program to start. A kernel's own error shows here too.
        return _build(requests)


def _ask(requests: list[Request]) -> list[bytes]:
    path = os.pathsep.join(map(str, sys.path))
    environment = os.environ | {"NUMBA_OPT": "0", "NUMBA_DISABLE_JIT": "0", "PYTHONPATH": path}
    command, given = [sys.executable, "-P", "-m", __name__], pickle.dumps(requests)
    result = subprocess.run(command, input=given, env=environment, capture_output=True, check=True)
    return list(pickle.loads(result.stdout))


def _build(requests: list[Request]) -> list[bytes]:
    from treegen.jit.build import object_code

    return [object_code(*request) for request in requests]


if __name__ == "__main__":
    gc.disable()  # Numba makes millions of small objects, and this process is about to end
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    pickle.dump(_build(pickle.load(sys.stdin.buffer)), results)
    results.flush()
    os._exit(0)

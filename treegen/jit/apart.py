"""Compile in other processes, where Numba's optimiser can be off without harm to other code.

It would go over each function again for every caller above it. `build` optimises only once.
As a program, this reads pickled requests from stdin and writes their object files to stdout.
"""

import gc
import os
import pickle
import subprocess
import sys
from contextlib import ExitStack
from subprocess import DEVNULL, PIPE
from typing import IO, Any, cast

from treegen.jit.store import Entry
from treegen.threads import thread_count

Request = tuple[Entry, Any]

_MARK = b"\nObject files:\n"  # a site's own start-up code may print before it


def build_apart(requests: list[Request]) -> list[bytes]:
    """Put the largest entry first: given two cores, it gets one to itself."""
    if not sys.executable or getattr(sys, "frozen", False):  # there is no Python to start
        return _build(requests)
    shares = [requests[:1], requests[1:]] if requests[1:] and thread_count(None) > 1 else [requests]
    try:
        with ExitStack() as children:
            started = [_start(share, children) for share in shares]
            outputs = (child.communicate()[0].partition(_MARK)[2] for child in started)
            return [code for output in outputs for code in pickle.loads(output)]
    except (OSError, EOFError, pickle.UnpicklingError):
        # An embedded Python may have no program to start. A kernel's own error shows here too.
        return _build(requests)


def _start(requests: list[Request], children: ExitStack) -> "subprocess.Popen[bytes]":
    """The child ends with `children`, so Ctrl-C does not wait for it."""
    path = os.pathsep.join(map(str, sys.path))
    environment = os.environ | {"NUMBA_OPT": "0", "NUMBA_DISABLE_JIT": "0", "PYTHONPATH": path}
    command = [sys.executable, "-P", "-m", __name__]
    child = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment)
    children.enter_context(child)
    children.callback(child.kill)
    pickle.dump(requests, given := cast(IO[bytes], child.stdin))
    given.flush()
    return child


def _build(requests: list[Request]) -> list[bytes]:
    from treegen.jit.build import object_code

    return [object_code(*request) for request in requests]


if __name__ == "__main__":
    gc.disable()  # Numba makes millions of small objects, and this process is about to end
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    results.write(_MARK + pickle.dumps(_build(pickle.load(sys.stdin.buffer))))
    results.flush()
    os._exit(0)

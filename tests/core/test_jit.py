"""Compiled kernels are kept on disk, and later processes load them without Numba."""

import os
import subprocess
import sys

import pytest

from treegen import jit

KERNEL = """
from typing import NamedTuple
from treegen import jit

@jit.record
class Line(NamedTuple):
    slope: float
    start: int
    is_negated: bool

def draw(line, xs, ys):
    for at in range(len(xs)):
        ys[at] = (line.slope * xs[at, 1] + line.start) * (-1 if line.is_negated else 1)
"""
SCRIPT = """
import os, sys
import numpy as np
from lines import Line, draw
from treegen import jit

sys.executable = os.environ.get("EXECUTABLE", sys.executable)
ys = np.zeros(3)
was_stored = jit.is_stored(draw)
jit.compiled(draw)(Line(0.5, -4, True), np.arange(12.0).reshape(6, 2)[::-2], ys)
print(ys.tolist(), was_stored, "numba" in sys.modules)
"""
RESULT = "[-1.5, 0.5, 2.5]"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "lines.py").write_text(KERNEL)

    def run(**settings):
        environment = {**os.environ, "NUMBA_CACHE_DIR": "", **settings}
        command = [sys.executable, tmp_path / "script.py"]
        return subprocess.check_output(command, env=environment, text=True).strip()

    return run


def test_code_is_compiled_again_only_if_its_file_is_damaged(run, tmp_path):
    assert run(NUMBA_DISABLE_JIT="1") == f"{RESULT} False False"
    assert run() == f"{RESULT} True False"

    (stored,) = tmp_path.glob("__pycache__/*.o")
    assert not stored.stat().st_mode & 0o022
    stored.write_bytes(stored.read_bytes()[:-50])
    # With no program to start, it compiles in its own process.
    assert run(EXECUTABLE=str(tmp_path / "absent")) == f"{RESULT} True True"


def test_an_unwritable_folder_gives_way_to_the_users_own(run, tmp_path):
    (tmp_path / "__pycache__").touch()

    assert run(XDG_CACHE_HOME=str(tmp_path / "cache")) == f"{RESULT} False False"
    assert len(list(tmp_path.glob("cache/treegen/*.o"))) == 1


def test_a_python_that_prints_as_it_starts_can_still_compile(run, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('Signed in')")

    assert run(PYTHONPATH=str(tmp_path)) == f"Signed in\n{RESULT} False False"


def fail(flag):
    if flag:
        raise ValueError


def test_an_error_in_a_kernel_reaches_python():
    jit.compiled(fail)(False)
    with pytest.raises(RuntimeError, match="kernel failed"):
        jit.compiled(fail)(True)

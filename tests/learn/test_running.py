"""However the work is run, the model is the same, and it can be stopped."""

import gc
import io
import itertools
import os
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest

from tests.support.datasets import fit, mixed
from treegen import jit, progress
from treegen.errors import OptionError
from treegen.learn import branches, grower, problem, single, workers
from treegen.learn.engine import Engine
from treegen.learn.kernel.entries import ENTRIES, examples_for

OPTIONS = [
    {},
    {"preset": "classic"},
    {"max_leaves": 9, "max_features": 2},
    {"learner": "forest", "trees": 8},
    {"learner": "forest", "preset": "classic"},
    {"learner": "forest", "max_nodes": 30, "trees": 8},
]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("n_classes", "is_weighted"), [(0, False), (2, False), (4, True)])
def test_python_and_machine_code_grow_the_same_model(n_classes, is_weighted, options, run_as):
    data = mixed(5, 100, n_classes)
    if is_weighted:
        data = replace(data, weights=np.random.default_rng(0).random(100))
    compiled = fit(data, **options)
    run_as("python")
    assert fit(data, **options).fingerprint == compiled.fingerprint


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_they_also_agree_on_coarse_bins_and_subtracted_histograms(n_classes, run_as, monkeypatch):
    monkeypatch.setattr(problem, "MAX_EXACT_ROWS", 100)
    data = mixed(5, 1500, n_classes)
    compiled = fit(data, max_depth=6)
    run_as("python")
    assert fit(data, max_depth=6).fingerprint == compiled.fingerprint


@pytest.mark.parametrize("options", [*OPTIONS, {"prune": False}])
def test_threads_do_not_change_the_model(options):
    data = mixed(6, 3000)
    alone, together = (fit(data, jobs=jobs, **options) for jobs in (1, 3))
    assert (together.fingerprint, together.options) == (alone.fingerprint, alone.options)


@pytest.mark.parametrize("options", [{}, {"prune": False}, {"preset": "classic"}])
@pytest.mark.parametrize("n_classes", [0, 3])
def test_nor_does_sharing_the_branches_of_one_tree(n_classes, options, monkeypatch):
    monkeypatch.setattr(branches, "_MIN_CELLS_TO_SHARE", 100)
    monkeypatch.setattr(problem, "MAX_EXACT_ROWS", 100)
    monkeypatch.setattr(single, "count_folds", lambda problem: 1)
    data, grafted, sizes = mixed(6, 4000, n_classes), branches._grafted, []
    monkeypatch.setattr(branches, "_grafted", lambda b: sizes.append(len(b)) or grafted(b))

    alone, together = (fit(data, jobs=jobs, **options) for jobs in (1, 3))

    assert together.fingerprint == alone.fingerprint
    assert max(sizes) >= 6


def test_nor_does_joblib(monkeypatch):
    data = mixed(6, 300)
    alone = fit(data, learner="forest", jobs=1)
    monkeypatch.setattr(workers, "_CELLS_WORTH_JOBLIB", 0)
    assert fit(data, learner="forest", jobs=2).fingerprint == alone.fingerprint


def test_the_kernels_built_in_advance_are_the_ones_that_run(monkeypatch):
    jit.prepare((entry, examples_for(entry, "uint16")) for entry in ENTRIES)
    monkeypatch.setattr(jit, "prepare", lambda calls: pytest.fail(f"Compiling {calls[0][0]}"))
    for n_classes, options in itertools.product((0, 2, 3), OPTIONS):
        fit(mixed(0, 1100, n_classes), **options, min_leaf=50)


def test_growth_resumes_where_it_paused(monkeypatch):
    data = mixed(6, 3000)
    at_once = fit(data, prune=False)
    monkeypatch.setattr(grower, "_CELLS_PER_CALL", 5000)
    monkeypatch.setattr(grower, "_FIRST_VALUES", 2)
    assert fit(data, prune=False).fingerprint == at_once.fingerprint


def test_the_seed_changes_a_forest():
    models = [fit(mixed(0), learner="forest", trees=3, seed=seed) for seed in (0, 1, 2**80)]
    assert len({model.fingerprint for model in models}) == 3


def test_a_dask_cluster_grows_the_same_forest(run_as):
    distributed = pytest.importorskip("distributed")
    run_as("python")
    data, options = mixed(0, 60, 2), {"learner": "forest", "trees": 24}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        remote = fit(data, scheduler=cluster.scheduler_address, **options)
        assert cluster.scheduler.n_tasks > 1
    assert remote.fingerprint == fit(data, **options).fingerprint


def test_a_scheduler_that_is_not_an_address_is_refused():
    pytest.importorskip("distributed")
    with pytest.raises(OptionError, match="not a Dask address"):
        fit(mixed(0), learner="forest", scheduler="pigeon://loft")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("options", [{}, {"learner": "forest"}])
def test_ctrl_c_stops_every_thread_within_a_tree(options, jobs, monkeypatch):
    gc.collect()  # or the signal may land in the finaliser of an earlier test's object
    monkeypatch.setattr(grower, "_CELLS_PER_CALL", 5)
    monkeypatch.setattr(branches, "_MIN_CELLS_TO_SHARE", 100)
    advance, calls, engines = grower.Grower.advance, iter(range(10**9)), []

    def interrupting(grower, *arguments):
        if next(calls) == 50:
            engines.append(grower.problem.engine)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return advance(grower, *arguments)

    monkeypatch.setattr(grower.Grower, "advance", interrupting)
    with pytest.raises(KeyboardInterrupt):
        fit(mixed(0, 9000), jobs=jobs, **options)

    assert jobs == 1 or engines[0].is_stopped
    assert next(calls) < 9000


def test_a_small_table_needs_no_compiler(tmp_path):
    script = (
        "import sys; from tests.support.datasets import *; fit(mixed(0, 800));"
        "fit(mixed(0, 700, 2), learner='forest', preset='classic');"
        "assert not {'numba', 'llvmlite', 'joblib', 'rich'} & set(sys.modules)"
    )
    root = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], check=True, cwd=root, env=environment)


def test_a_middling_job_is_compiled_the_second_time(tmp_path, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(jit, "is_stored", lambda *call: False)
    monkeypatch.setattr(jit, "prepare", lambda calls: None)
    monkeypatch.setattr(Engine, "ready_code_types", set())

    def is_compiled_in_a_new_process(n_visits):
        monkeypatch.setattr(Engine, "n_visits_so_far", 0)
        return Engine.for_work(n_visits, "uint16", 1).is_compiled

    sizes = (2e5, 2e5, 1e6, 2e5, 1e6)
    assert list(map(is_compiled_in_a_new_process, sizes)) == [False] * 4 + [True]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(is_terminal, monkeypatch):
    stderr = io.StringIO()
    stderr.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    with progress.Progress("Outer", 2) as outer, progress.Progress("Inner"):
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.join()
        outer.advance()
    assert ("Outer" in stderr.getvalue()) == is_terminal
    assert "Inner" not in stderr.getvalue()

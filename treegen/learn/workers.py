"""Grow a forest's trees through joblib, on threads or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from treegen.errors import OptionError, UnavailableError, import_extra
from treegen.learn.problem import Problem
from treegen.progress import Progress

Result = TypeVar("Result")

_CONNECT_SECONDS = 10


def grow_all(
    grow: Callable[[Problem, int], Result], problem: Problem, n_trees: int, scheduler: str | None
) -> Iterator[Result]:
    """Yield `grow(problem, index)` for each tree in order, wherever it was run."""
    engine = problem.engine
    with ExitStack() as stack:
        progress = stack.enter_context(Progress("Growing trees", n_trees))
        if scheduler is None and engine.n_threads == 1:
            results = (grow(problem, index) for index in range(n_trees))
        else:
            import joblib

            where = {"backend": "threading", "n_jobs": engine.n_threads}
            if scheduler is not None:
                client = stack.enter_context(_connect(scheduler))
                where = {"backend": "dask", "n_jobs": -1, "client": client, "scatter": [problem]}
            with joblib.parallel_config(**where):
                parallel = joblib.Parallel(return_as="generator", pre_dispatch="all")
            results = parallel(joblib.delayed(grow)(problem, index) for index in range(n_trees))
        try:
            for result in results:
                yield result
                progress.advance()
        except BaseException:
            engine.is_stopped = True
            raise


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise UnavailableError(f"No Dask scheduler answers at {address!r}.") from error
    except (ValueError, RuntimeError) as error:
        raise OptionError(
            f"--scheduler {address!r} is not a Dask address such as tcp://HOST:8786 ({error})."
        ) from error
    with client:
        yield client

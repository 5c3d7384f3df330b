import math

import pytest

from treegen.learn import engine


@pytest.fixture
def run_as(monkeypatch):
    """Choose "python" or "compiled" for the kernels, whatever the size of the work."""

    def choose(way):
        visits = {"python": math.inf, "compiled": 0}[way]
        for name in ("_VISITS_WORTH_LOADING", "_VISITS_WORTH_BUILDING"):
            monkeypatch.setattr(engine, name, visits)

    return choose


@pytest.fixture(autouse=True)
def _compiled_unless_chosen(run_as):
    run_as("compiled")

"""Settings and fixtures for the whole suite."""

import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def run_treegen(tmp_path):
    """Run the real command in `tmp_path`."""

    def run(*arguments, **details):
        command = [sys.executable, "-m", "treegen", *map(str, arguments)]
        details = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **details}
        return subprocess.run(command, cwd=tmp_path, encoding="utf-8", timeout=120, **details)

    return run

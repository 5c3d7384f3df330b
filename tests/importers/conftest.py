import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """Small models train far slower when OpenMP threads spin on a busy machine."""
    with threadpool_limits(1):
        yield

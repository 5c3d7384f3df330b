"""`verify` has no engine for BigQuery, so the tests that name it lend one."""

import os

import pytest

from tests.support.engines import BIGQUERY
from treegen.verifier.runners.sql import embedded


@pytest.fixture(autouse=True)
def zetasql(request, monkeypatch):
    if "database" in request.fixturenames and request.getfixturevalue("database") is BIGQUERY:
        if not os.environ.get("TREEGEN_REQUIRE_ENGINES"):
            pytest.skip("ZetaSQL is slow, so it runs only with TREEGEN_REQUIRE_ENGINES=1")
        from tests.support.zetasql import ZetaSQL

        monkeypatch.setitem(embedded.BY_NAME, "bigquery", ZetaSQL)

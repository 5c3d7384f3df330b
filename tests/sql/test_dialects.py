"""A dialect is one module and one name in a list."""

import pkgutil
import sys
from types import SimpleNamespace

import treegen
from tests.support.engines import SQLITE
from tests.support.models import Split, model_of
from treegen.emit.sql import dialects
from treegen.emit.sql.dialects.sqlite import SQLite
from treegen.ir import Feature


def test_every_module_is_listed_under_its_own_name():
    shared = {"base", "casting", "sqlite_numbers", "traits"}
    modules = {module.name for module in pkgutil.iter_modules(dialects.__path__)} - shared
    assert {dialects.dialect_named(name).name for name in dialects.DIALECTS} == modules


def test_a_new_dialect_needs_nothing_else(monkeypatch):
    class Ticks(SQLite):
        name, quote = "ticks", "`"

    monkeypatch.setitem(sys.modules, f"{dialects.__name__}.ticks", SimpleNamespace(DIALECT=Ticks()))
    monkeypatch.setattr(dialects, "DIALECTS", (*dialects.DIALECTS, "ticks"))
    model = model_of([Feature("x")], Split("x", 2.0, 1.5, 2.5))

    sql = treegen.compile(model, "sql", dialect="ticks", table="data")

    assert "t.`x`" in sql
    assert SQLITE.query(sql, {"x": "REAL"}, [["3"]])[0]["prediction"] == 2.5

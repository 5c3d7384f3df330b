"""The dialects. To add one, write its differences from `Dialect` in a module and list it here."""

import importlib

from treegen.emit.sql.dialects.base import Dialect, Layout
from treegen.errors import OptionError, suggest

__all__ = ["DIALECTS", "Dialect", "Layout", "dialect_named"]

DIALECTS = {
    "ansi": "Ansi",
    "sqlite": "SQLite",
    "duckdb": "DuckDB",
    "postgres": "Postgres",
    "mysql": "MySQL",
    "clickhouse": "ClickHouse",
    "spark": "Spark",
    "bigquery": "BigQuery",
    "snowflake": "Snowflake",
    "tsql": "TransactSQL",
}
"""The class in the module of each name."""

_OTHER_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql", "sqlserver": "tsql"}


def dialect_named(name: str | None) -> Dialect:
    name = "ansi" if name is None else _OTHER_NAMES.get(name.lower(), name.lower())
    if name not in DIALECTS:
        raise OptionError(f"There is no dialect {name!r}. {suggest(name, DIALECTS)}")
    dialect: Dialect = getattr(importlib.import_module(f"{__name__}.{name}"), DIALECTS[name])()
    return dialect

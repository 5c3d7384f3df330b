"""The SQL engines that tests can run on. `.ci/engines` starts the servers."""

import importlib.util
import os
from contextlib import closing, contextmanager
from dataclasses import dataclass

import pytest

import treegen
from treegen.emit.sql.dialects import dialect_named
from treegen.verifier.runners.sql import open_engines


def unavailable(reason):
    if os.environ.get("TREEGEN_REQUIRE_ENGINES"):
        pytest.fail(reason)
    pytest.skip(reason)


@dataclass(frozen=True)
class Database:
    engine: str
    dialect: str

    def __str__(self):
        return f"ansi-on-{self.engine}" if self.dialect == "ansi" else self.engine

    @property
    def url(self):
        """Skips the test if the engine is not there."""
        if self.engine == "zetasql":
            return None
        package = {"duckdb": "duckdb", "clickhouse": "chdb", "spark": "pyspark"}.get(self.engine)
        if package and not importlib.util.find_spec(package):
            unavailable(f"{package} is not installed")
        if self.engine in ("sqlite", "duckdb"):
            return f"{self.engine}://"
        if package:
            if not os.environ.get("TREEGEN_REQUIRE_ENGINES"):
                pytest.skip(
                    f"{self.engine} is slow, so it runs only with TREEGEN_REQUIRE_ENGINES=1"
                )
            return None
        variable = f"TREEGEN_TEST_{self.engine.upper()}_URL"
        return os.environ.get(variable) or unavailable(f"{variable} is not set")

    def verify(self, model, **options):
        report = treegen.verify(model, "sql", dialect=self.dialect, url=self.url, **options)
        assert report, report

    def compile(self, model, **options):
        return treegen.compile(model, "sql", dialect=self.dialect, **{"table": "data", **options})

    @contextmanager
    def opened(self):
        with closing(next(open_engines(dialect_named(self.dialect), self.url))) as engine:
            yield engine

    def query(self, sql, types, rows):
        """Run `sql` on a table `data` with these column types, and rows of SQL literals.

        The result's rows come as dicts.
        """
        values = ", ".join(f"({n}, {', '.join(row)})" for n, row in enumerate(rows))
        with self.opened() as engine:
            columns = {"id": "INTEGER"} | {engine.quoted(name): t for name, t in types.items()}
            if self.engine == "trino":
                casts = (f"CAST(c{n} AS {t}) {c}" for n, (c, t) in enumerate(columns.items()))
                names = ", ".join(f"c{n}" for n in range(len(columns)))
                data = f"SELECT {', '.join(casts)} FROM (VALUES {values}) AS v ({names})"
                engine.store("data", data)
                sql = sql.replace('FROM "data"', f"FROM {engine.stand_in('data')}")
            elif self.engine == "zetasql":
                selects = (
                    f"SELECT {n} AS id, "
                    + ", ".join(
                        f"CAST({x} AS {types[c]}) `{c}`" for c, x in zip(types, row, strict=True)
                    )
                    for n, row in enumerate(rows)
                )
                engine.store("data", " UNION ALL ".join(selects))
                # Its Python binding cannot return a timestamp.
                sql = f"SELECT * EXCEPT (`{'`, `'.join(types)}`) FROM ({sql})"
            elif self.engine == "spark":
                casts = (f"CAST(col{n} AS {t}) {c}" for n, (c, t) in enumerate(columns.items(), 1))
                view = f"SELECT {', '.join(casts)} FROM VALUES {values}"
                engine.execute(f"CREATE TEMPORARY VIEW data AS {view}")
            else:
                kind = "Nullable({})" if self.engine == "clickhouse" else "{}"
                listed = ", ".join(f"{c} {kind.format(t)}" for c, t in columns.items())
                engine.execute(f"CREATE TEMPORARY TABLE data ({listed})")
                engine.execute(f"INSERT INTO data VALUES {values}")
            *settings, query = sql.split(";\n")
            for setting in settings:
                engine.execute(setting)
            names, result = engine.query(query)
        return sorted((dict(zip(names, row, strict=True)) for row in result), key=lambda r: r["id"])

    def predictions(self, model, kind, literals):
        """For a model of one input, whose column has this type and holds these literals."""
        rows = self.query(self.compile(model), {model.features[0]: kind}, [[x] for x in literals])
        return [row["prediction"] for row in rows]


SQLITE, DUCKDB = Database("sqlite", "sqlite"), Database("duckdb", "duckdb")
POSTGRES = Database("postgres", "postgres")
MARIADB, MYSQL = Database("mariadb", "mysql"), Database("mysql", "mysql")
CLICKHOUSE, SPARK = Database("clickhouse", "clickhouse"), Database("spark", "spark")
TRINO, BIGQUERY = Database("trino", "trino"), Database("zetasql", "bigquery")

SERVERS = (POSTGRES, MARIADB, MYSQL)
NAMED = (SQLITE, DUCKDB, *SERVERS, CLICKHOUSE, SPARK)
ANSI = tuple(Database(engine, "ansi") for engine in ("sqlite", "duckdb", "postgres"))
ALL = (*ANSI, *NAMED)
WAREHOUSES = (TRINO, BIGQUERY)


def on(*databases):
    return pytest.mark.parametrize("database", databases, ids=str)

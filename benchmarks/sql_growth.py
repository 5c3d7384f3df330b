"""Query time against the number of trees, on 1,000 rows, on each engine that is at hand.

Servers run if `.ci/engines` has started them. The last figure is 1 if time is in line with trees.
"""

import os
from contextlib import closing

import treegen
from benchmarks.common import best_seconds
from tests.support import large_models
from treegen.emit.sql.dialects import dialect_named
from treegen.errors import UnavailableError
from treegen.verifier.runners.sql import open_engines

TREE_COUNTS = (50, 200, 800)
SERVERS = {"postgres": "postgres", "mariadb": "mysql", "mysql": "mysql"}


def seconds_for(engine, model):
    sql = treegen.compile(model, "sql", dialect=engine.dialect.name, table="data")
    *settings, query = sql.split(";\n")
    for setting in settings:
        engine.execute(setting)
    return best_seconds(lambda: engine.query(query), repeats=2)


def main():
    models = [large_models.forest(count, depth=4, classes=()) for count in TREE_COUNTS]
    cells = [[None if x != x else x for x in c] for c in large_models.rows(1_000).T.tolist()]
    for name in ("sqlite", "duckdb", *SERVERS, "clickhouse", "spark"):
        url = os.environ.get(f"TREEGEN_TEST_{name.upper()}_URL")
        try:
            engine = next(open_engines(dialect_named(SERVERS.get(name, name)), url))
        except UnavailableError as error:
            print(f"Skipped {name}: {error}")
            continue
        with closing(engine):
            engine.load("data", dict(zip(models[0].features, cells, strict=True)))
            times = [seconds_for(engine, model) for model in models]
        each = ", ".join(f"{n} trees {t:.3g} s" for n, t in zip(TREE_COUNTS, times, strict=True))
        growth = times[-1] / times[0] * TREE_COUNTS[0] / TREE_COUNTS[-1]
        print(f"{name}: {each}; time per tree, largest over smallest: {growth:.2f}", flush=True)


if __name__ == "__main__":
    main()

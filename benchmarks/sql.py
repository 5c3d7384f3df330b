"""Generated SQL against orbital's, for the same scikit-learn models, planning time included.

PostgreSQL runs if TREEGEN_TEST_POSTGRES_URL is set, as `.ci/engines` sets it.
"""

import os
import re
import sqlite3
import time
from contextlib import closing, contextmanager
from functools import cache

import duckdb
import numpy as np
import orbital
import orbital.types
import polars as pl
import psycopg
from sklearn.ensemble import (
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treegen
from benchmarks.common import as_numbers, best_seconds, flights, geometric_mean, report

N_ROWS, N_TRAINING_ROWS = 100_000, 20_000

# With these, PostgreSQL takes many minutes to compile some of orbital's queries.
ORBITAL_SETTINGS = ["SET jit_optimize_above_cost = -1", "SET jit_inline_above_cost = -1"]


def fitted_models(table, delay):
    late, three = (delay > 15).astype(int), np.digitize(delay, [-10, 15])
    cases = {
        "regression tree, depth 4": (DecisionTreeRegressor(max_depth=4), delay),
        "regression tree, depth 8": (DecisionTreeRegressor(max_depth=8), delay),
        "three-class tree, depth 8": (DecisionTreeClassifier(max_depth=8), three),
        "regression forest, 30 x depth 6": (RandomForestRegressor(30, max_depth=6), delay),
        "two-class forest, 20 x depth 5": (RandomForestClassifier(20, max_depth=5), late),
        "three-class forest, 20 x depth 5": (RandomForestClassifier(20, max_depth=5), three),
        "boosting, 100 x depth 3": (GradientBoostingRegressor(max_features=0.5), delay),
    }
    rows = slice(N_TRAINING_ROWS)
    return {
        case: Pipeline([("model", model.set_params(random_state=0))]).fit(table[rows], label[rows])
        for case, (model, label) in cases.items()
    }


def our_sql(pipeline, dialect):
    return treegen.compile(treegen.convert(pipeline), "sql", dialect=dialect, table="flights")


@cache
def orbital_sql(pipeline, dialect, separate_trees):
    """And the time to write it. Its optimiser is off, which makes it write several times faster."""
    start = time.perf_counter()
    types = {name: orbital.types.DoubleColumnType() for name in pipeline.feature_names_in_}
    parsed = orbital.parse_pipeline(pipeline, types)
    query = orbital.export_sql(
        "flights", parsed, dialect=dialect, optimize=False, separate_trees=separate_trees
    )
    return query, time.perf_counter() - start


@contextmanager
def on_duckdb(table):
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        database.from_df(table).create("flights")
        yield lambda settings, query: database.execute(query).fetchone()[0]


@contextmanager
def on_sqlite(table):
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("flights", database, index=False)
        yield lambda settings, query: database.execute(query).fetchone()[0]


@contextmanager
def on_postgres(table):
    """In a schema of its own, since a temporary table is never scanned in parallel."""
    url, schema = os.environ["TREEGEN_TEST_POSTGRES_URL"], f"benchmark_{os.getpid()}"
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as database:

        def run(settings, query):
            with database.transaction(force_rollback=True):
                for setting in settings:
                    database.execute(setting)
                return database.execute(query).fetchone()[0]

        database.execute(f"CREATE SCHEMA {schema}; SET search_path = {schema}")
        try:
            columns = (f"{c} {'float8' if table[c].dtype.kind in 'if' else 'text'}" for c in table)
            database.execute(f"CREATE TABLE flights ({', '.join(columns)})")
            with database.cursor().copy("COPY flights FROM STDIN (FORMAT csv)") as copy:
                copy.write(pl.from_pandas(table).write_csv(include_header=False))
            database.execute("VACUUM ANALYZE flights")
            yield run
        finally:
            database.execute(f"DROP SCHEMA {schema} CASCADE")


def engines():
    """By the name of its dialect, what loads a table into each engine that is at hand."""
    if os.environ.get("TREEGEN_TEST_POSTGRES_URL"):
        return {"duckdb": on_duckdb, "postgres": on_postgres}
    print("Skipped PostgreSQL: TREEGEN_TEST_POSTGRES_URL is not set.")
    return {"duckdb": on_duckdb}


def seconds_for(run, settings, query, column, expected):
    """The time to add up the predictions, which must come to `expected` unless that is None."""

    def work():
        total = float(run(settings, f"SELECT SUM({column}) FROM ({query}) AS scored"))
        assert expected is None or np.isclose(total, expected, rtol=1e-3), (total, expected)

    first = best_seconds(work, repeats=1)
    return first if first > 1 else min(first, best_seconds(work, repeats=9 if first < 0.1 else 2))


def our_seconds(run, query, expected):
    """With the query's own settings. One that has none gets those that orbital gets."""
    settings = re.findall(r"(?m)^SET .*;", query) or ORBITAL_SETTINGS
    return seconds_for(run, settings, re.sub(r"(?m)^SET .*;", "", query), "prediction", expected)


def compare(case, dialect, run, pipeline, table):
    """The ratios for the engine's own dialect, for ansi, and for writing the SQL."""
    expected = pipeline.predict(table).sum()
    column = "output_label" if hasattr(pipeline, "classes_") else "variable"
    # orbital sends every missing value right, so then its answers differ.
    of_peer = None if table.isna().any(axis=None) else expected
    peers, written = {}, []
    for separate in [False, True][: 1 + hasattr(pipeline[-1], "estimators_")]:
        theirs, seconds = orbital_sql(pipeline, dialect, separate)
        written.append(seconds)
        name = "orbital with separate_trees" if separate else "orbital"
        peers[name] = seconds_for(run, ORBITAL_SETTINGS, theirs, column, of_peer)
    own, ansi = (our_seconds(run, our_sql(pipeline, name), expected) for name in (dialect, "ansi"))
    return (
        report(f"{dialect}, {case}", own, peers),
        report(f"ansi on {dialect}, {case}", ansi, peers),
        min(written) / best_seconds(lambda: our_sql(pipeline, dialect)),
    )


def main():
    table = as_numbers(flights().sample(N_ROWS, random_state=0)).reset_index(drop=True)
    models = fitted_models(table, table.pop("arr_delay"))
    for dialect, loaded in engines().items():
        with loaded(table) as run:
            ratios = [compare(case, dialect, run, model, table) for case, model in models.items()]
        own, ansi, writing = zip(*ratios, strict=True)
        print(f"{geometric_mean(own):7.2f}x  {dialect}: geometric mean")
        print(f"{geometric_mean(ansi):7.2f}x  ansi on {dialect}: geometric mean")
        least = f"least {min(writing):.1f}x"
        print(f"{geometric_mean(writing):7.2f}x  {dialect}: writing the SQL ({least})")


if __name__ == "__main__":
    main()

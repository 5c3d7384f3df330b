"""Generated SQL against orbital's, for the same scikit-learn models, planning time included.

PostgreSQL runs if TREEGEN_TEST_POSTGRES_URL is set, as `.ci/engines` sets it.
"""

import os
import re
import time
from contextlib import contextmanager

import duckdb
import numpy as np
import orbital
import orbital.types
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


def orbital_sql(pipeline, dialect, separate_trees):
    # Its optimiser is off, which makes it write several times faster.
    types = {name: orbital.types.DoubleColumnType() for name in pipeline.feature_names_in_}
    parsed = orbital.parse_pipeline(pipeline, types)
    return orbital.export_sql(
        "flights", parsed, dialect=dialect, optimize=False, separate_trees=separate_trees
    )


@contextmanager
def on_duckdb(table):
    with duckdb.connect() as database:
        database.from_df(table).create("flights")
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
            database.execute(f"CREATE TABLE flights ({', '.join(f'{c} float8' for c in table)})")
            with database.cursor().copy("COPY flights FROM STDIN") as copy:
                for row in table.to_numpy().tolist():
                    copy.write_row(row)
            database.execute("VACUUM ANALYZE flights")
            yield run
        finally:
            database.execute(f"DROP SCHEMA {schema} CASCADE")


def seconds_for(run, settings, query, column, expected):
    """The time to add up the predictions, which must come to what scikit-learn's do."""

    def work():
        total = run(settings, f"SELECT SUM({column}) FROM ({query}) AS scored")
        assert np.isclose(float(total), expected, rtol=1e-3), (total, expected)

    first = best_seconds(work, repeats=1)
    return first if first > 1 else min(first, best_seconds(work, repeats=9 if first < 0.1 else 2))


def compare(dialect, run, models, table):
    running, portable, writing = [], [], []
    for case, pipeline in models.items():
        expected = pipeline.predict(table).sum()
        ours = our_sql(pipeline, dialect)
        settings = re.findall(r"(?m)^SET .*;", ours)
        ours = re.sub(r"(?m)^SET .*;", "", ours)
        column = "output_label" if hasattr(pipeline, "classes_") else "variable"
        peers, written = {}, []
        for separate in [False, True][: 1 + hasattr(pipeline[-1], "estimators_")]:
            start = time.perf_counter()
            theirs = orbital_sql(pipeline, dialect, separate)
            written.append(time.perf_counter() - start)
            name = "orbital with separate_trees" if separate else "orbital"
            peers[name] = seconds_for(run, ORBITAL_SETTINGS, theirs, column, expected)
        seconds = seconds_for(run, settings, ours, "prediction", expected)
        running.append(report(f"{dialect}, {case}", seconds, peers))
        # The default dialect can send no setting of its own, so it gets those that orbital gets.
        seconds = seconds_for(
            run, ORBITAL_SETTINGS, our_sql(pipeline, "ansi"), "prediction", expected
        )
        portable.append(report(f"ansi on {dialect}, {case}", seconds, peers))
        writing.append(min(written) / best_seconds(lambda p=pipeline: our_sql(p, dialect)))
    print(f"{geometric_mean(running):7.2f}x  {dialect}: geometric mean")
    print(f"{geometric_mean(portable):7.2f}x  ansi on {dialect}: geometric mean")
    print(
        f"{geometric_mean(writing):7.2f}x  {dialect}: writing the SQL (least {min(writing):.1f}x)"
    )


def main():
    table = as_numbers(flights().sample(N_ROWS, random_state=0)).reset_index(drop=True)
    models = fitted_models(table, table.pop("arr_delay"))
    with on_duckdb(table) as run:
        compare("duckdb", run, models, table)
    if not os.environ.get("TREEGEN_TEST_POSTGRES_URL"):
        print("Skipped PostgreSQL: TREEGEN_TEST_POSTGRES_URL is not set.")
        return
    with on_postgres(table) as run:
        compare("postgres", run, models, table)


if __name__ == "__main__":
    main()

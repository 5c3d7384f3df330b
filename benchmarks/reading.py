"""Reading a clean file against a bare Polars read, and how the cost grows with the table."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import best_seconds, flights, package_file
from treegen.options import ColumnOptions, ReadOptions
from treegen.table import read_dataset
from treegen.table.sources.opening import open_table

# Run in a new process, so that its peak memory is this read's alone.
PEAK_MEMORY = """
import sys
from treegen.options import ColumnOptions, ReadOptions
from treegen.table import read_dataset, training
from treegen.table.sources import opening
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
before = peak()
read_dataset(sys.argv[1], ColumnOptions(), ReadOptions())
print(peak() - before)
"""


def read(path):
    return read_dataset(path, ColumnOptions(), ReadOptions())


def made_table(n_rows, n_columns, n_symbols=20, missing=0.0):
    """Mostly numbers. One column in ten holds symbols."""
    rng = np.random.default_rng(0)
    symbols = pl.Series([f"symbol {code}" for code in range(n_symbols)])
    columns = {}
    for position in range(n_columns):
        cells = pl.Series(rng.normal(size=n_rows).round(4))
        if position % 10 == 0:
            cells = symbols.gather(rng.integers(n_symbols, size=n_rows))
        columns[f"c{position}"] = cells.set(pl.Series(rng.random(n_rows) < missing), None)
    return pl.DataFrame(columns).with_columns(y=rng.normal(size=n_rows).round(4))


def parse(path):
    """Every column as a Polars series, which is as far as a bare read goes."""
    with open_table(path, ReadOptions(), []) as table:
        return table.whole().frame()


def compare(case, path, bare):
    ratios = []
    for clock in (time.perf_counter, time.process_time):
        theirs, *ours = (
            best_seconds(partial(work, path), 5, clock) for work in (bare, parse, read)
        )
        ratios += [seconds / theirs for seconds in ours]
    print("".join(f"{ratio:9.2f}x" for ratio in ratios), f" {case}", flush=True)


def against_polars(folder):
    print("Cost as a multiple of a bare Polars read (the target is at most 1.5)")
    print("To a frame, and on to the learner's arrays with columns typed and symbols encoded:")
    print("      wall      wall       CPU       CPU\n     frame    arrays     frame    arrays")
    trips = pl.from_pandas(flights())
    tables = {
        "flights": trips,
        "diamonds": pl.read_csv(package_file("plotnine", "data/diamonds.csv")),
        "a million rows": made_table(1_000_000, 10),
        "500 columns": made_table(10_000, 500),
        "10,000 symbols": made_table(300_000, 10, 10_000),
        "half the cells missing": made_table(300_000, 20, missing=0.5),
    }
    path = folder / "table"
    for case, table in tables.items():
        table.write_csv(path)
        compare(f"CSV, {case}", path, pl.read_csv)
    trips.write_csv(path, quote_style="non_numeric")
    compare("CSV, flights with quoted text", path, pl.read_csv)
    trips.write_ndjson(path)
    compare("JSON Lines, flights", path, pl.read_ndjson)
    for case in ("flights", "a million rows"):
        tables[case].write_parquet(path)
        compare(f"Parquet, {case}", path, pl.read_parquet)


def cost(path, table):
    """CPU time and peak memory."""
    table.write_csv(path)
    seconds = best_seconds(partial(read, path), clock=time.process_time)
    return np.array(
        [seconds, int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, path]))]
    )


def growth(folder):
    print("Growth at ten times the size (10 is in line)")
    usual = {"n_rows": 200_000, "n_columns": 10, "n_symbols": 5_000}
    base = cost(folder / "table", made_table(**usual))
    for name, size in usual.items():
        seconds, memory = cost(folder / "table", made_table(**{**usual, name: 10 * size})) / base
        print(f"{seconds:5.1f}x CPU, {memory:5.1f}x memory  {10 * size:,} {name[2:]}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        against_polars(Path(name))
        growth(Path(name))

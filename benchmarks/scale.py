"""Time and peak memory to train from Parquet on one and on ten million rows by 20 columns."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

N_COLUMNS = 20
CASES = {
    "default tree": [],
    "tree, depth 10": ["--max-depth", "10"],
    "10 trees, depth 10": ["--learner", "forest", "--trees", "10", "--max-depth", "10"],
}


def write_table(path, n_rows):
    random = np.random.default_rng(0)
    names = [*(f"x{index}" for index in range(N_COLUMNS)), "y"]
    schema = pa.schema([(name, pa.float64()) for name in names])
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for _ in range(n_rows // 250_000):
            X = random.normal(size=(N_COLUMNS, 250_000))
            y = 2 * X[0] + np.sin(3 * X[1]) + X[2] * X[3] + random.normal(size=250_000)
            writer.write_table(pa.table([*X, y], schema))


def train(path, options):
    """The seconds and gigabytes that the whole command takes."""
    command = [Path(sys.executable).with_name("treegen"), "train", path, *options]
    start = time.perf_counter()
    process = subprocess.Popen(
        [*command, "-o", path.with_suffix(".json")], stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * unit / 1e9


def main():
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.parquet"), Path(folder, "large.parquet")
        write_table(small, 1_000_000)
        write_table(large, 10_000_000)
        train(small, CASES["tree, depth 10"])  # compiles the kernels if they are not cached
        for case, options in CASES.items():
            (short, _), (long, memory) = train(small, options), train(large, options)
            print(
                f"{long / short:7.2f}x  {case}: {short:.3g} s for a million rows, "
                f"{long:.3g} s and {memory:.2f} GB for ten million",
                flush=True,
            )


if __name__ == "__main__":
    main()

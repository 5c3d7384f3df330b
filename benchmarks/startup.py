"""The whole command on auto.csv, beside a pandas + scikit-learn + m2cgen script."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import best_seconds, report

AUTO = str(Path(__file__).parents[1] / "data" / "auto.csv")

PEER = """
import sys, m2cgen, pandas
from sklearn.tree import DecisionTreeRegressor
table = pandas.read_csv(sys.argv[1], na_values="?")
label = table.pop("!$mpg")
tree = DecisionTreeRegressor(min_samples_leaf=10).fit(table.fillna(table.median()), label)
print(m2cgen.export_to_python(tree))
"""


def seconds(*arguments: str) -> float:
    def run() -> None:
        # An empty Numba cache makes each run like the first after an install.
        with tempfile.TemporaryDirectory() as cache:
            environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
            command = [sys.executable, *arguments]
            subprocess.run(command, env=environment, check=True, capture_output=True)

    return best_seconds(run, repeats=7)


if __name__ == "__main__":
    # pip leaves the peers with bytecode, but not an editable install.
    subprocess.run([sys.executable, "-m", "compileall", "-q", "treegen"], check=True)
    script = {"script": seconds("-c", PEER, AUTO)}
    for target in ("python", "sql", "text"):
        ours = seconds("-m", "treegen", "compile", AUTO, "--target", target)
        report(f"compile auto.csv --target {target}", ours, script)
    report("--help", seconds("-m", "treegen", "--help"), {"m2cgen": seconds("-m", "m2cgen", "-h")})

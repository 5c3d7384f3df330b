"""Generated JavaScript beside m2cgen's, in Node: time per row once it is warm."""

import json
import subprocess
import tempfile
from pathlib import Path

import m2cgen
import numpy as np

import treegen
from benchmarks.code_models import ROW_BY_ROW_CASES, fitted, problem
from benchmarks.common import geometric_mean, report

N_ROWS = 5_000

# Each has a process of its own, which waits for the optimiser, so that the last passes are warm.
NODE = ["node", "--no-concurrent-recompilation", "driver.mjs"]

DRIVER = """
import { readFileSync } from "node:fs";
import { predict, score } from "./ours.mjs";
import { score as theirs } from "./theirs.mjs";

const { names, lists } = JSON.parse(readFileSync("rows.json", "utf8"));
const rows = lists.map((list) => Object.fromEntries(names.map((name, at) => [name, list[at]])));
const results = new Array(lists.length);
const work = {
  m2cgen() {
    for (let at = 0; at < lists.length; at++) results[at] = theirs(lists[at]);
  },
  score() {
    for (let at = 0; at < lists.length; at++) {
      const x = lists[at];
      results[at] = score(ARGUMENTS);
    }
  },
  predict() {
    for (let at = 0; at < rows.length; at++) results[at] = predict(rows[at]);
  },
};
let seconds = Infinity;
for (let pass = 0; pass < 15; pass++) {
  const start = performance.now();
  work[process.argv[2]]();
  seconds = Math.min(seconds, (performance.now() - start) / 1000 / lists.length);
}
console.log(JSON.stringify({ seconds, results }));
"""


def compare(case: str, estimator, X: np.ndarray) -> tuple[float, float]:
    """m2cgen gives a classifier's probabilities, so treegen is asked for them too."""
    model = treegen.convert(estimator)
    # The libraries round cells to float32, which m2cgen leaves to its caller.
    rows = {"names": model.features, "lists": X[:N_ROWS].astype(np.float32).tolist()}
    files = {
        "ours.mjs": treegen.compile(model, target="javascript", proba=bool(model.classes)),
        "theirs.mjs": m2cgen.export_to_javascript(estimator) + "\nexport { score };\n",
        "driver.mjs": DRIVER.replace("ARGUMENTS", ", ".join(f"x[{i}]" for i in model.used_inputs)),
        "rows.json": json.dumps(rows),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        found = {
            name: json.loads(subprocess.check_output([*NODE, name], cwd=folder))
            for name in ("m2cgen", "score", "predict")
        }
    np.testing.assert_allclose(found["score"]["results"], found["m2cgen"]["results"], atol=1e-6)
    peer = {"m2cgen": found["m2cgen"]["seconds"]}
    cleaning = "predict(row), which also checks and cleans cells"
    return (
        report(f"score, {case}", found["score"]["seconds"], peer),
        report(f"{cleaning}, {case}", found["predict"]["seconds"], peer),
    )


def main() -> None:
    ratios = [
        compare(case, fitted(estimator, name), problem(name)[0])
        for case, estimator, name in ROW_BY_ROW_CASES
    ]
    for what, each in zip(("score", "predict(row)"), zip(*ratios, strict=True), strict=True):
        print(f"{geometric_mean(each):7.2f}x  {what}: geometric mean; least {min(each):.2f}x")


if __name__ == "__main__":
    main()

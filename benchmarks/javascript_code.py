"""Generated JavaScript beside m2cgen's, in Node: time per row once it is warm."""

import json
import subprocess
import tempfile
from pathlib import Path

import m2cgen
import numpy as np

import treegen
from benchmarks.code_models import ROW_BY_ROW_CASES, Case, Ratios, problem

N_ROWS = 5_000
MOST_CELLS = 400_000

# Each has a process of its own, which waits for the optimiser, so that the last passes are warm.
NODE = ["node", "--no-concurrent-recompilation", "driver.mjs"]

# JSON has no NaN, so the lists hold null for it.
DRIVER = """
import { readFileSync } from "node:fs";

const [module, work, file] = process.argv.slice(2);
const { predict, score } = await import(`./${module}.mjs`);
const { names, classes, codes } = JSON.parse(readFileSync("model.json", "utf8"));

// The plain code that does the work of predict(row) with m2cgen's function.
function glued(row) {
  const scores = score(names.map((name) => $CELL));
  return $RESULT;
}

const calls = {
  theirs: (x) => score(x),
  ours: (x) => score($ARGUMENTS),
  predict: (row) => predict(row),
  glued: (row) => glued(row),
};
const call = calls[work];
let rows = JSON.parse(readFileSync(`${file}.json`, "utf8"));
const withNaN = (x) => (x.includes(null) ? Array.from(x, (cell) => cell ?? NaN) : x);
if (Array.isArray(rows[0])) rows = rows.map(withNaN);
const results = new Array(rows.length);
function pass() {
  for (let at = 0; at < rows.length; at++) results[at] = call(rows[at]);
}
let seconds = Infinity;
for (let turn = 0; turn < 15 && (turn < 3 || seconds < 0.02); turn++) {
  const start = process.cpuUsage();
  pass();
  const { user, system } = process.cpuUsage(start);
  seconds = Math.min(seconds, (user + system) / 1e6);
}
console.log(JSON.stringify({ seconds: seconds / rows.length, results }));
"""


def driver(case: Case, has_gaps: bool) -> str:
    cell = "parseFloat(row[name])" if has_gaps else "Number(row[name])"
    if case.codes:
        cell = f"name in codes ? (codes[name][row[name]] ?? -1) : {cell}"
    result = "classes[scores.indexOf(Math.max(...scores))]" if case.model.classes else "scores"
    arguments = ", ".join(f"x[{at}]" for at in range(len(case.model.used_inputs)))
    return DRIVER.replace("$CELL", cell).replace("$RESULT", result).replace("$ARGUMENTS", arguments)


def files_of(case: Case) -> dict[str, str]:
    model, names = case.model, list(problem(case.problem)[0])
    n_rows = min(N_ROWS, MOST_CELLS // len(names))
    # The libraries round cells to float32, which m2cgen leaves to its caller.
    matrix, records = case.matrix(n_rows), case.records(n_rows)
    used = [model.features[at] for at in model.used_inputs]
    data = {
        "model": {"names": names, "classes": model.classes, "codes": case.codes},
        "lists": matrix.tolist(),
        "values": [[row[name] for name in used] for row in records],
        "numbers": records,
        "text": case.texts(n_rows),
    }
    return {
        "m2cgen.mjs": m2cgen.export_to_javascript(case.peer) + "\nexport { score };\n",
        "proba.mjs": treegen.compile(model, target="javascript", proba=bool(model.classes)),
        "plain.mjs": treegen.compile(model, target="javascript"),
        "driver.mjs": driver(case, bool(np.isnan(matrix).any())),
        **{f"{name}.json": json.dumps(data[name]).replace("NaN", "null") for name in data},
    }


def compare(case: Case, ratios: Ratios, folder: Path) -> None:
    """m2cgen gives a classifier's probabilities, so treegen is asked for them too."""
    for name, text in files_of(case).items():
        (folder / name).write_text(text)

    def run(arguments: str) -> dict:
        return json.loads(subprocess.check_output([*NODE, *arguments.split()], cwd=folder))

    def add(work: str, ours: dict, peer: str, theirs: dict, is_checked: bool) -> None:
        if is_checked and not case.has_stand_in:
            np.testing.assert_allclose(ours["results"], theirs["results"], atol=1e-6)
        ratios.add(work, case, ours["seconds"], {peer: theirs["seconds"]})

    bare = run("m2cgen theirs lists")
    add("score", run("proba ours values"), "m2cgen", bare, True)
    add("predict(row) beside m2cgen on a list", run("proba predict numbers"), "m2cgen", bare, False)
    for cells in ("numbers", "text"):
        ours, theirs = run(f"plain predict {cells}"), run(f"m2cgen glued {cells}")
        add(f"predict(row) on {cells}", ours, "m2cgen with glue", theirs, cells == "numbers")


def main() -> None:
    for title, cases in ROW_BY_ROW_CASES.items():
        ratios = Ratios()
        for case in cases:
            with tempfile.TemporaryDirectory() as folder:
                compare(case, ratios, Path(folder))
        ratios.sum_up(title)


if __name__ == "__main__":
    main()

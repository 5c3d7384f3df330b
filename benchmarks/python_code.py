"""Generated Python beside m2cgen's: time per row, time to generate, and a huge model's memory."""

import runpy
import subprocess
import sys
import tempfile
import time
from itertools import starmap
from pathlib import Path

import m2cgen
import numpy as np

import treegen
from benchmarks.code_models import ROW_BY_ROW_CASES, Case, Ratios, boosted, fitted, problem
from benchmarks.common import best_seconds

N_ROWS = 1_500
N_GLUED_ROWS = 300


def cpu_seconds(work, repeats: int = 7) -> float:
    return best_seconds(work, repeats, time.process_time)


def per_row(function, rows, apply=map) -> float:
    """Slow functions get fewer repeats, since theirs vary less."""
    first = cpu_seconds(lambda: list(apply(function, rows)), 1)
    return cpu_seconds(lambda: list(apply(function, rows)), 7 if first < 0.02 else 2) / len(rows)


def loaded(code: str) -> dict:
    namespace = {}
    exec(compile(code, "model.py", "exec"), namespace)
    return namespace


def glued(score, case: Case, has_blanks: bool):
    """The plain code that does the work of `predict(row)` with m2cgen's function."""
    names, classes, codes = list(problem(case.problem)[0]), case.model.classes, case.codes
    cell = 'float(row[name] or "nan")' if has_blanks else "float(row[name])"
    cell = f"codes[name].get(row[name], -1) if name in codes else {cell}" if codes else cell
    result = "classes[scores.index(max(scores))]" if classes else "scores"
    namespace = {"score": score, "names": names, "classes": classes, "codes": codes}
    exec(
        f"def predict(row):\n scores = score([{cell} for name in names])\n return {result}",
        namespace,
    )
    return namespace["predict"]


def compare(case: Case, ratios: Ratios) -> None:
    """m2cgen gives a classifier's probabilities, so treegen is asked for them too."""
    model = case.model

    def generate() -> str:
        source = model if case.estimator is None else treegen.convert(case.fitted)
        return treegen.compile(source, target="python", proba=bool(model.classes))

    exported = []
    exporting = cpu_seconds(lambda: exported.append(m2cgen.export_to_python(case.peer)), 2)
    ours, theirs = loaded(generate()), loaded(exported[0])["score"]
    lists, records = case.matrix(N_ROWS).tolist(), case.records(N_ROWS)
    values = [tuple(row[name] for name in ours["FEATURES"]) for row in records]
    if not case.has_stand_in:
        scores = list(starmap(ours["score"], values))
        np.testing.assert_allclose(scores, list(map(theirs, lists)), atol=1e-6)

    peer = {"m2cgen": per_row(theirs, lists)}
    ratios.add("score", case, per_row(ours["score"], values, starmap), peer)
    ratios.add(
        "predict(row) beside m2cgen on a list", case, per_row(ours["predict"], records), peer
    )
    predict = loaded(treegen.compile(model, target="python"))["predict"]
    for cells, rows in (("numbers", records[:N_GLUED_ROWS]), ("text", case.texts(N_GLUED_ROWS))):
        glue = glued(theirs, case, any("" in row.values() for row in rows))
        if not case.has_stand_in and cells == "numbers":
            np.testing.assert_allclose(list(map(predict, rows)), list(map(glue, rows)), atol=1e-6)
        peer = {"m2cgen with glue": per_row(glue, rows)}
        ratios.add(f"predict(row) on {cells}", case, per_row(predict, rows), peer)
    ratios.add("generating", case, cpu_seconds(generate, 3), {"m2cgen": exporting})


def measured(title: str, statement: str) -> None:
    # VmHWM starts afresh in a new program, unlike the peak that getrusage gives.
    peak = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    start = time.perf_counter()
    kilobytes = int(subprocess.check_output([sys.executable, "-c", f"{statement}\n{peak}"]))
    print(f"{title}: {time.perf_counter() - start:.1f} s, {kilobytes / 1024:.0f} MB at most")


def huge_model(folder: Path) -> None:
    estimator = fitted(boosted("Regressor", 1000, 255).set_params(min_child_samples=5), "delay")
    saved, module = str(folder / "model.txt"), str(folder / "model.py")
    estimator.booster_.save_model(saved)
    model = treegen.convert(estimator)
    measured(
        f"1,000 trees with {model.n_leaves:,} leaves, from the saved model to Python",
        f"import treegen; open({module!r}, 'w').write(treegen.compile({saved!r}, 'python'))",
    )
    measured("importing the result", f"import runpy; runpy.run_path({module!r})")
    X = problem("delay")[0][:200]
    predict, rows = runpy.run_path(module)["predict"], X.to_dict("records")
    np.testing.assert_allclose(list(map(predict, rows)), estimator.predict(X), atol=1e-6)
    print(f"predict(row): {per_row(predict, rows):.3g} s")


def main() -> None:
    for title, cases in ROW_BY_ROW_CASES.items():
        ratios = Ratios()
        for case in cases:
            compare(case, ratios)
        ratios.sum_up(title)
    with tempfile.TemporaryDirectory() as folder:
        huge_model(Path(folder))


if __name__ == "__main__":
    main()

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
from benchmarks.code_models import ROW_BY_ROW_CASES, boosted, fitted, problem
from benchmarks.common import best_seconds, geometric_mean, report

N_ROWS = 1_500


def cpu_seconds(work, repeats: int = 7) -> float:
    return best_seconds(work, repeats, time.process_time)


def loaded(code: str) -> dict:
    namespace = {}
    exec(compile(code, "model.py", "exec"), namespace)
    return namespace


def compare(case: str, estimator, X: np.ndarray) -> tuple[float, float, float]:
    """m2cgen gives a classifier's probabilities, so treegen is asked for them too."""
    proba = hasattr(estimator, "classes_")

    def generate() -> str:
        return treegen.compile(treegen.convert(estimator), target="python", proba=proba)

    ours, theirs = loaded(generate()), loaded(m2cgen.export_to_python(estimator))["score"]
    names = treegen.convert(estimator).features
    # The libraries round cells to float32, which m2cgen leaves to its caller.
    lists = X[:N_ROWS].astype(np.float32).tolist()
    mappings = [dict(zip(names, row, strict=True)) for row in lists]
    values = [tuple(row[name] for name in ours["FEATURES"]) for row in mappings]
    score, predict = ours["score"], ours["predict"]
    np.testing.assert_allclose(list(starmap(score, values)), list(map(theirs, lists)), atol=1e-6)

    peer = {"m2cgen": cpu_seconds(lambda: list(map(theirs, lists))) / len(lists)}
    per_score = cpu_seconds(lambda: list(starmap(score, values))) / len(lists)
    per_predict = cpu_seconds(lambda: list(map(predict, mappings))) / len(lists)
    exporting = {"m2cgen": cpu_seconds(lambda: m2cgen.export_to_python(estimator), 2)}
    return (
        report(f"score, {case}", per_score, peer),
        report(f"predict(row), which also checks and cleans cells, {case}", per_predict, peer),
        report(f"generating, {case}", cpu_seconds(generate, 3), exporting),
    )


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
    predict = runpy.run_path(module)["predict"]
    rows = [dict(zip(model.features, row, strict=True)) for row in X.tolist()]
    np.testing.assert_allclose(list(map(predict, rows)), estimator.booster_.predict(X), atol=1e-6)
    print(f"predict(row): {cpu_seconds(lambda: list(map(predict, rows))) / len(rows):.3g} s")


def main() -> None:
    ratios = [
        compare(case, fitted(estimator, name), problem(name)[0])
        for case, estimator, name in ROW_BY_ROW_CASES
    ]
    for position, what in enumerate(("score", "predict(row)", "generating")):
        each = [case[position] for case in ratios]
        print(f"{geometric_mean(each):7.2f}x  {what}: geometric mean; least {min(each):.2f}x")
    with tempfile.TemporaryDirectory() as folder:
        huge_model(Path(folder))


if __name__ == "__main__":
    main()

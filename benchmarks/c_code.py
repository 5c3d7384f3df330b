"""Generated C beside tl2cgen's, with the same compiler and flags: building and predicting."""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import tl2cgen
import treelite

import treegen
from benchmarks.code_models import boosted, fitted, forest, problem
from benchmarks.common import best_seconds, geometric_mean, report

# The flags with which tl2cgen builds its own libraries.
BUILD = ["gcc", "-O3", "-std=c99", "-fPIC", "-shared"]
N_ROWS = 200_000

CASES = (
    ("50 trees of depth 8", forest("Regressor", 50, 8), "delay"),
    ("20 trees of depth 8, 3 classes", forest("Classifier", 20, 8), "origin"),
    ("100 rounds of 16 leaves", boosted("Regressor", 100, 16).set_params(max_depth=4), "delay"),
    ("100 rounds of 31 leaves, 2 classes", boosted("Classifier", 100, 31), "late"),
    ("one tree of depth 10", forest("Regressor", 1, 10), "delay"),
)


def build(folder: Path) -> tuple[Path, float]:
    """The library made of a folder's C files, and the processor seconds that this took."""
    library, before = folder / "model.so", os.times()
    subprocess.run([*BUILD, *sorted(folder.glob("*.c")), "-o", library, "-lm"], check=True)
    after = os.times()
    return library, sum(after[2:4]) - sum(before[2:4])


def our_predictor(model, folder: Path, X: np.ndarray):
    """A function that predicts all rows, and the seconds that its library took to build."""
    proba = bool(model.classes)
    (folder / "model.c").write_text(treegen.compile(model, target="c", proba=proba))
    library, seconds = build(folder)
    batch = ctypes.CDLL(str(library)).model_predict_batch
    rows = np.ascontiguousarray(X[:, list(model.used_inputs)])

    def predict() -> np.ndarray:
        numbers, shares = np.empty(len(rows)), np.empty((len(rows), len(model.classes)))
        outputs = (numbers.ctypes, shares.ctypes) if proba else (numbers.ctypes,)
        batch(rows.ctypes, ctypes.c_size_t(len(rows)), *outputs)
        return shares[:, -1] if proba else numbers

    return predict, seconds


def their_predictor(estimator, folder: Path, X: np.ndarray):
    if hasattr(estimator, "booster_"):
        model = treelite.frontend.from_lightgbm(estimator.booster_)
    else:
        model = treelite.sklearn.import_model(estimator)
    tl2cgen.generate_c_code(model, folder, params={})
    library, seconds = build(folder)
    predictor, matrix = tl2cgen.Predictor(library, nthread=1), tl2cgen.DMatrix(X)
    return lambda: predictor.predict(matrix)[:, 0, -1], seconds


def compare(case: str, estimator, X: np.ndarray) -> float:
    X = X[:N_ROWS]
    with tempfile.TemporaryDirectory() as here, tempfile.TemporaryDirectory() as there:
        ours, our_build = our_predictor(treegen.convert(estimator), Path(here), X)
        theirs, their_build = their_predictor(estimator, Path(there), X)
        np.testing.assert_allclose(ours(), theirs(), atol=1e-6)
        report(f"building, {case}", our_build, {"tl2cgen": their_build})
        seconds = [best_seconds(each, 3, time.process_time) for each in (ours, theirs)]
    return report(f"{len(X):,} rows, {case}", seconds[0], {"tl2cgen": seconds[1]})


def large_model() -> None:
    X, y = problem("delay")
    table = {f"x{at}": column for at, column in enumerate(X[:N_ROWS].T)} | {"y": y[:N_ROWS]}
    model = treegen.train(
        pd.DataFrame(table), label="y", learner="forest", trees=500, max_depth=10, min_leaf=1
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.c").write_text(treegen.compile(model, target="c"))
        # A small process starts the compiler, whose peak would otherwise begin at this one's.
        measure = (
            f"import resource, subprocess; subprocess.run({[*BUILD, 'model.c']}, check=True); "
            "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
            "print(f'built in {sum(used[:2]):.1f} s and {used.ru_maxrss / 1024:.0f} MB')"
        )
        print(f"500 trees of depth 10, {model.n_nodes:,} nodes:", end=" ", flush=True)
        subprocess.run([sys.executable, "-c", measure], cwd=folder, check=True)


def main() -> None:
    large_model()
    ratios = [
        compare(case, fitted(estimator, name), problem(name)[0]) for case, estimator, name in CASES
    ]
    print(f"{geometric_mean(ratios):7.2f}x  predicting: geometric mean; least {min(ratios):.2f}x")


if __name__ == "__main__":
    main()

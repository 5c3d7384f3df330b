"""The other ways to predict: frames, rows, probabilities, reasons, estimators and the command.

Everyone starts from the same object, on one thread, so ONNX Runtime's time includes making its
array. The scripts that stand beside the command use every core, as it does.
"""

import logging
import subprocess
import sys
import tempfile
import time
import warnings
from operator import itemgetter

import lightgbm
import numpy as np
import onnxmltools
import onnxruntime
import polars as pl
import pyarrow as pa
import skl2onnx
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.ensemble import RandomForestClassifier

import treegen
from benchmarks.common import as_numbers, best_seconds, flights, report
from treegen.estimators import ForestClassifier

CLOCK = time.process_time if "--cpu-time" in sys.argv else time.perf_counter
TEXT = ["carrier", "origin", "dest"]
BOOSTED = {"n_estimators": 100, "max_depth": 6, "learning_rate": 0.1, "n_jobs": 1}
SIZES = (1, 100, 100_000)

SCRIPTS = {
    "pandas + XGBoost": """
import sys, pandas, xgboost
table = pandas.read_csv(sys.argv[2])
table["prediction"] = xgboost.Booster(model_file=sys.argv[1]).inplace_predict(table)
table.to_csv(sys.argv[3], index=False)
""",
    "Polars + XGBoost": """
import sys, polars, xgboost
table, model = polars.read_csv(sys.argv[2]), xgboost.Booster(model_file=sys.argv[1])
table.with_columns(prediction=model.inplace_predict(table.to_numpy())).write_csv(sys.argv[3])
""",
}


def seconds(predict, table):
    once = best_seconds(lambda: predict(table), 2, CLOCK)
    n_calls = int(0.002 / once) + 1
    calls = best_seconds(lambda: [predict(table) for _ in range(n_calls)], 7 * (once < 0.1), CLOCK)
    return min(once, calls / n_calls)


def compare(name, table, ours, peers):
    for _ in range(3):  # treegen prepares a model further once it has been called a few times
        ours(table)
    report(name, seconds(ours, table), {peer: seconds(peers[peer], table) for peer in peers})


def predictor(fitted, **options):
    model = treegen.convert(fitted)
    return lambda table: treegen.predict(model, table, jobs=1, **options)


def onnx_session(fitted, n_columns):
    if isinstance(fitted, xgboost.XGBModel):
        types = [("X", FloatTensorType([None, n_columns]))]
        graph = onnxmltools.convert_xgboost(fitted, initial_types=types)
    else:
        graph = skl2onnx.to_onnx(
            fitted, np.zeros((1, n_columns), np.float32), options={"zipmap": False}
        )
    options, content = onnxruntime.SessionOptions(), graph.SerializeToString()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return lambda: onnxruntime.InferenceSession(content, options)


def onnx_predictor(fitted, n_columns):
    session = onnx_session(fitted, n_columns)()
    return lambda cells: session.run(None, {"X": np.asarray(cells, np.float32)})


def frames_of_numbers(numbers, fitted):
    onnx, booster = onnx_predictor(fitted, numbers.shape[1]), fitted.get_booster()
    model, cells_of = treegen.convert(fitted, features=list(numbers)), itemgetter(*numbers)
    kinds = {
        "pandas": (lambda frame: frame, lambda frame: frame.to_numpy(np.float32)),
        "Polars": (pl.from_pandas, lambda frame: frame.to_numpy()),
        "Arrow": (pa.table, lambda table: np.array([c.to_numpy() for c in table.columns]).T),
        "dicts": (lambda frame: frame.to_dict("records"), lambda rows: list(map(cells_of, rows))),
    }
    for kind, (make, to_array) in kinds.items():
        peers = {
            "ONNX Runtime": lambda table, cells=to_array: onnx(cells(table)),
            "XGBoost": lambda table, cells=to_array: booster.inplace_predict(
                np.asarray(cells(table))
            ),
        }
        for size in SIZES:
            name, table = f"{kind}, numbers, {size:,} rows", make(numbers[:size])
            compare(name, table, lambda table: treegen.predict(model, table, jobs=1), peers)


def frames_with_symbols(frame, y):
    coded = frame.astype(dict.fromkeys(TEXT, "category"))
    fitted = lightgbm.LGBMRegressor(n_jobs=1, verbose=-1).fit(coded[::30], y[::30])
    types = coded.dtypes[TEXT].to_dict()
    kinds = {
        "pandas, categories": (lambda n: coded[:n], lambda table: table),
        "pandas, text": (lambda n: frame[:n], lambda table: table.astype(types)),
        "Polars, text": (
            lambda n: pl.from_pandas(frame[:n]),
            lambda t: t.to_pandas().astype(types),
        ),
        "Arrow, text": (lambda n: pa.table(frame[:n]), lambda t: t.to_pandas().astype(types)),
    }
    for kind, (make, to_coded) in kinds.items():
        peers = {"LightGBM": lambda t, f=to_coded: fitted.booster_.predict(f(t), num_threads=1)}
        for size in SIZES:
            compare(f"{kind}, {size:,} rows", make(size), predictor(fitted), peers)


def classes(X, y):
    for name, fitted, labels in (
        ("two boosted classes", xgboost.XGBClassifier(**BOOSTED), y > 15),
        ("three boosted classes", xgboost.XGBClassifier(**BOOSTED), np.digitize(y, [-10, 15])),
    ):
        fitted.fit(X[::30], labels[::30].astype(int))
        onnx = onnx_predictor(fitted, X.shape[1])  # which always gives both
        for proba, method in ((False, fitted.predict), (True, fitted.predict_proba)):
            ours, peers = predictor(fitted, proba=proba), {"ONNX Runtime": onnx, "XGBoost": method}
            for size in (1, 100, 30_000):
                compare(f"{name}, proba={proba}, {size:,} rows", X[:size], ours, peers)


def estimators(numbers, y):
    labels, cells = (y > 15).astype(int)[::30], numbers.to_numpy(np.float32)
    for kind, X in (("an array", np.ascontiguousarray(cells)), ("a frame", numbers)):
        ours = ForestClassifier(trees=30, max_depth=8, n_jobs=1).fit(X[::30], labels)
        theirs = RandomForestClassifier(30, max_depth=8, random_state=0).fit(X[::30], labels)
        onnx = onnx_predictor(theirs, X.shape[1])
        peers = {"scikit-learn": theirs.predict_proba, "ONNX Runtime": onnx}
        for size in (1, 100, 30_000):
            compare(f"estimator, {kind}, {size:,} rows", X[:size], ours.predict_proba, peers)


def reasons(X, fitted):
    def amounts(cells):
        matrix = xgboost.DMatrix(cells, nthread=1)
        return fitted.get_booster().predict(matrix, pred_contribs=True, approx_contribs=True)

    def worded(cells):
        found = amounts(cells)
        order = np.argsort(-np.abs(found[:, :-1]), axis=1)[:, :5]
        return [
            "; ".join([*(f"f{at} {row[at]:+.6g}" for at in largest), f"base {row[-1]:.6g}"])
            for row, largest in zip(found.tolist(), order.tolist(), strict=True)
        ]

    ours = predictor(fitted, reasons=True)
    compare("reasons, beside the amounts alone", X[:20_000], ours, {"XGBoost": amounts})
    compare("reasons, beside the amounts in words", X[:20_000], ours, {"XGBoost": worded})


def first_calls(X, fitted):
    """Each is given a new model, which XGBoost needs to do nothing more with."""
    start_session, booster = onnx_session(fitted, X.shape[1]), fitted.get_booster()
    for size in (1, 1000, 100_000):
        models, cells = [treegen.convert(fitted) for _ in range(3)], X[:size]
        copies = [booster.copy() for _ in range(3)]
        works = {
            "treegen": lambda m=models, x=cells: treegen.predict(m.pop(), x, jobs=1),
            "XGBoost": lambda m=copies, x=cells: m.pop().inplace_predict(x),
            "ONNX Runtime": lambda x=cells: start_session().run(None, {"X": x}),
        }
        times = {name: best_seconds(work, 3, CLOCK) for name, work in works.items()}
        report(f"first call on a model, {size:,} rows", times.pop("treegen"), times)


def commands(numbers, fitted):
    def run(*arguments):
        command = [sys.executable, *arguments]
        return best_seconds(lambda: subprocess.run(command, check=True, capture_output=True), 2)

    table = pl.concat([pl.from_pandas(numbers).cast(pl.Int64)] * 4)
    with tempfile.TemporaryDirectory() as folder:
        model, rows, out = (f"{folder}/{name}" for name in ("model.json", "rows.csv", "out.csv"))
        fitted.save_model(model)
        for size in (400, 1_000_000):
            table[:size].write_csv(rows)
            ours = run("-m", "treegen", "predict", model, rows, "-o", out)
            peers = {name: run("-c", script, model, rows, out) for name, script in SCRIPTS.items()}
            report(f"treegen predict, {size:,} rows", ours, peers)


def main():
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    frame = flights().sample(frac=1, random_state=0, ignore_index=True)
    y, numbers = frame.pop("arr_delay").to_numpy(), as_numbers(frame)
    X = np.ascontiguousarray(numbers, np.float32)
    fitted = xgboost.XGBRegressor(**BOOSTED).fit(X[::30], y[::30])
    frames_of_numbers(numbers, fitted)
    frames_with_symbols(frame, y)
    classes(X, y)
    estimators(numbers, y)
    reasons(X, fitted)
    first_calls(X, fitted)
    commands(numbers, fitted)


if __name__ == "__main__":
    main()

"""Time and peak memory for 1,000 trees of 255 leaves: load, compile to Python, import the result.

Each step runs in a process of its own, so that its peak is its own.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import lightgbm
import numpy as np
import xgboost

N_TREES, N_LEAVES, N_COLUMNS = 1_000, 255, 20
LIMIT_MB = 1_000

# Not ru_maxrss, which a child inherits from the process that started it.
MEASURED = """
import re, time
start = time.process_time()
{work}
seconds = time.process_time() - start
print(seconds, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
COMPILE = "open('big.py', 'w').write(treegen.compile(treegen.load({name!r}), target='python'))"
STEPS = {
    "load": "import treegen; treegen.load({name!r})",
    "load and compile": "import treegen; " + COMPILE,
    "import the result": "import big",
}
PEERS = {
    "model.txt": "import treelite; treelite.frontend.load_lightgbm_model('model.txt')",
    "model.json": "import treelite; treelite.frontend.load_xgboost_model('model.json')",
}


def save_models(folder: Path) -> None:
    random = np.random.default_rng(0)
    rows, noise = random.normal(size=(2_000, N_COLUMNS)), random.normal(size=2_000)
    shared = {"learning_rate": 0.001, "max_bin": 63, "nthread": 1}
    settings = {**shared, "num_leaves": N_LEAVES, "min_data_in_leaf": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, noise), N_TREES)
    booster.save_model(folder / "model.txt")
    settings = {**shared, "max_leaves": N_LEAVES, "max_depth": 0, "grow_policy": "lossguide"}
    xgboost.train(settings, xgboost.DMatrix(rows, noise), N_TREES).save_model(folder / "model.json")


def measure(work: str, folder: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    command = [sys.executable, "-B", "-c", MEASURED.format(work=work)]
    seconds, kibibytes = subprocess.check_output(command, cwd=folder, text=True).split()
    return float(seconds), int(kibibytes) * 1024 / 1e6


def main() -> None:
    import treegen

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        save_models(folder)
        for name, peer in PEERS.items():
            model = treegen.load(folder / name)
            print(f"{model.origin}: {len(model.trees):,} trees, {model.n_leaves:,} leaves")
            for step, work in STEPS.items():
                seconds, peak = measure(work.format(name=name), folder)
                share = f"{peak / LIMIT_MB:.2f} of the limit"
                print(f"  {step}: {seconds:.2f} s, {peak:.0f} MB ({share})", flush=True)
            seconds, peak = measure(peer, folder)
            print(f"  load with treelite: {seconds:.2f} s, {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()

"""Save a small model, and its predictions, with the XGBoost release that is installed.

Run as `python tests/importers/save_xgboost.py`. The files in saved/ were made this way.
"""

import json
from pathlib import Path

import numpy as np
import xgboost

if __name__ == "__main__":
    random = np.random.default_rng(0)
    rows = np.column_stack([random.normal(size=60).round(3), random.integers(0, 6, 60)])
    labels = (rows[:, 0] > 0.3) ^ np.isin(rows[:, 1], [1, 4])
    rows[random.random(rows.shape) < 0.1] = np.nan
    matrix = xgboost.DMatrix(rows, labels, feature_types=["q", "c"], enable_categorical=True)
    settings = {"objective": "binary:logistic", "booster": "dart", "rate_drop": 0.5, "max_depth": 2}
    booster = xgboost.train(settings, matrix, 3)
    stem = Path(__file__).parent / "saved" / f"xgboost-{xgboost.__version__}"
    booster.save_model(f"{stem}.json")
    booster.save_model(f"{stem}.ubj")
    recorded = {"rows": rows.tolist(), "probabilities": booster.predict(matrix).tolist()}
    Path(f"{stem}.predictions").write_text(json.dumps(recorded) + "\n")

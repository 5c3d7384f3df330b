"""How often an XGBoost model's own splits show whether it learned from a sparse matrix.

Each public table is fitted in several shapes and sizes, as a dense array and as a sparse matrix.
The booster is imported without example rows, and scored on its training rows as a dense array.
"""

import logging
from collections import Counter, defaultdict
from itertools import product

import numpy as np
import pandas as pd
import xgboost
from scipy import sparse

import treegen
from benchmarks.common import FRESH_TABLES, TABLES, as_numbers

N_ROWS = 2000
SIZES = ((5, 3), (30, 4), (100, 6))  # trees and depth
VERDICTS = ("right", "asks at import", "stops on its rows", "wrong")


def shapes(features):
    """The ways in which people make an array of a table."""
    numbers = features.select_dtypes("number")
    yield as_numbers(features)
    if numbers.shape[1] < features.shape[1]:
        yield pd.get_dummies(features)
        if numbers.shape[1]:
            yield numbers


def tables(values, random):
    """Each kind of training table, with the same rows as an array."""
    filled = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
    yield "dense, without gaps", filled, filled
    is_varied = np.array([len(np.unique(column)) > 2 for column in filled.T])
    shares = random.choice([0, 0.05, 0.25], values.shape[1]) * is_varied
    holed = np.where(random.random(values.shape) < shares, np.nan, values)
    yield "dense, with gaps", holed, holed
    yield "sparse", sparse.csr_matrix(filled), filled


def fits():
    random = np.random.default_rng(0)
    for table in (*TABLES, *FRESH_TABLES):
        frame = table.load().sample(frac=1, random_state=0).head(N_ROWS)
        labels = as_numbers(frame[[table.label]]).to_numpy().ravel()
        for shape in shapes(frame.drop(columns=table.label)):
            made = tables(shape.to_numpy(float), random)
            for (kind, given, rows), (n_trees, depth) in product(made, SIZES):
                matrix = xgboost.DMatrix(given, labels, nthread=1)
                booster = xgboost.train({"max_depth": depth, "nthread": 1}, matrix, n_trees)
                yield kind, booster, rows, booster.predict(matrix)


def verdict(booster, rows, expected):
    try:
        found = treegen.predict(treegen.convert(booster), rows)
    except treegen.ModelError:
        return "asks at import"
    except treegen.TableError:
        return "stops on its rows"
    return "right" if np.allclose(found, expected, 1e-4, 1e-4 * expected.std()) else "wrong"


def main():
    logging.disable()
    counts = defaultdict(Counter)
    for kind, *fit in fits():
        counts[kind][verdict(*fit)] += 1
    print(f"{'':20}{'models':>8}" + "".join(f"{name:>19}" for name in VERDICTS))
    for kind, own in counts.items():
        print(f"{kind:20}{own.total():8}" + "".join(f"{own[name]:19}" for name in VERDICTS))


if __name__ == "__main__":
    main()

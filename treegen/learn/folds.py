"""Deal a table's rows into folds, by their content and not by their order."""

from collections.abc import Iterator

import numpy as np

from treegen.ir import Floats
from treegen.learn.bins import MAX_EXACT_ROWS
from treegen.learn.kernel.threshold import SYMBOLIC
from treegen.learn.problem import Problem

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def held_counts(problem: Problem, n_folds: int, n_used: int, seed: int) -> Iterator[Floats]:
    """For the first `n_used` folds, how many copies of each row the fold holds out.

    Rows are dealt like cards, a row with a count of n as n cards. They are dealt in the order of
    their labels, so that each fold has its share of a rare class.
    """
    order = _dealing_order(problem, seed)
    dealt = np.concatenate([[0], np.cumsum(problem.counts[order].astype(np.int64))])
    for fold in range(n_used):
        held = np.empty(len(order))
        held[order] = np.diff((dealt + fold) // n_folds)
        yield held


def _dealing_order(problem: Problem, seed: int) -> np.ndarray:
    table = problem.table
    if table.n_rows > MAX_EXACT_ROWS:
        return np.random.default_rng(seed).permutation(table.n_rows)
    hashes = np.full(table.n_rows, seed % 2**64, np.uint64)
    for column, codes in enumerate(table.by_column.reshape(table.n_columns, table.n_rows)):
        if table.decimals[column] == SYMBOLIC:
            # Symbols of rows that were left out must not change the deal.
            codes = np.cumsum(np.bincount(codes) > 0)[codes]
        hashes = (hashes + codes.astype(np.uint64)) * _MIXER
        hashes ^= hashes >> np.uint64(29)
    return np.lexsort((hashes, table.labels))

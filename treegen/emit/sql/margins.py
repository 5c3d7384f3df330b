"""Decide between two classes with one sum of integers in place of two sums of doubles.

Each leaf gives a code: how much it favours the second class, scaled up and rounded, with the leaf's
own number in the lowest digits. The codes' total settles nearly every row. Only for a row that is
too close to call are the exact scores looked up, by those numbers.
"""

import math
from dataclasses import dataclass

import numpy as np

from treegen.emit.sql.cases import Cases
from treegen.ir import LEAF, Floats, Model, Tree

_LARGEST_TOTAL = 2**30  # engines add 32-bit integers, and fail on an overflow
_LEAST_LEAVES = 100
_MOST_TREES = 1_000  # two chains of sums must fit the stages
_WIDEST_CLOSE_SHARE = 0.02
_LEAST_SPREAD = 1e-3  # of the scores' size, so that their rounding is far below one code


@dataclass(frozen=True)
class Margin:
    """The second class wins if the codes add up to more than `high`, the first if below `low`."""

    codes: dict[Tree, str]
    """Each tree's helper column."""
    low: int
    high: int
    modulus: int

    def exact(self, cases: Cases, tree: Tree, values: Floats) -> str:
        """The entry of `values` at the row's leaf."""
        position = f"CAST({self.codes[tree]} AS INTEGER) % {self.modulus} + 1"
        return cases.dialect.look_up(values[tree.feature == LEAF].tolist(), position)


def margin_of(model: Model, cases: Cases) -> Margin | None:
    """None unless this is a two-class forest that gains by it."""
    trees = model.trees
    is_forest = len(set(trees)) == len(trees) > 1 and all(tree.width == 2 for tree in trees)
    if not is_forest or model.cutoff is not None or model.n_leaves < _LEAST_LEAVES:
        return None
    if len(trees) > _MOST_TREES:
        return None
    leans = [np.diff(tree.value[tree.feature == LEAF])[:, 0] for tree in trees]
    spread = sum(float(np.ptp(lean)) for lean in leans)
    size = sum(map(abs, model.start)) + sum(float(np.abs(tree.value).max()) for tree in trees)
    modulus = max(tree.n_leaves for tree in trees)
    error = (len(trees) + 1) * modulus
    is_scalable = 1 < size < 1e9 and spread > _LEAST_SPREAD * size
    if not is_scalable or 2 * error > _WIDEST_CLOSE_SHARE * _LARGEST_TOTAL:
        return None
    scale, codes = _LARGEST_TOTAL / spread, {}
    for tree, lean in zip(trees, leans, strict=True):
        by_node = np.zeros(tree.n_nodes, np.int64)
        rounded = (lean - lean.min()) * scale // modulus * modulus
        by_node[tree.feature == LEAF] = rounded + np.arange(len(lean))
        codes[tree] = cases.plan.add_tree("code", cases.integers(tree, by_node.tolist()))
    least = model.start[1] - model.start[0] + math.fsum(lean.min() for lean in leans)
    tie = round(-least * scale)
    return Margin(codes, tie - error, tie + error, modulus)

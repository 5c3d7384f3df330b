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
_EXACT_SCALE = 2**20  # sums below this, of multiples of its inverse, need only 40 bits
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


def score_bound(model: Model) -> float:
    """No sum of the model is further from 0."""
    return sum(map(abs, model.start)) + sum(float(np.abs(t.value).max()) for t in model.trees)


def exact_leans(model: Model) -> list[Floats] | None:
    """How much each node favours the second class, if no sum is ever rounded, as with votes."""
    if not _is_forest(model) or any(model.start) or score_bound(model) > _EXACT_SCALE:
        return None
    if any((tree.value[tree.feature == LEAF] * _EXACT_SCALE % 1).any() for tree in model.trees):
        return None
    return [tree.value[:, 1] - tree.value[:, 0] for tree in model.trees]


def _is_forest(model: Model) -> bool:
    return model.cutoff is None and all(tree.width == 2 for tree in model.trees)


def margin_of(model: Model, cases: Cases) -> Margin | None:
    """None unless this is a two-class forest that gains by it."""
    trees = model.trees
    if not _is_forest(model) or not len(set(trees)) == len(trees) > 1:
        return None
    if len(trees) > _MOST_TREES or model.n_leaves < _LEAST_LEAVES:
        return None
    leans = [np.diff(tree.value[tree.feature == LEAF])[:, 0] for tree in trees]
    spread = sum(float(np.ptp(lean)) for lean in leans)
    size = score_bound(model)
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

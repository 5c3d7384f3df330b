"""Make the rows that expose mistakes: every leaf, each at the edges of its region."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from treegen.interpret import batch
from treegen.ir import LEAF, Feature, Floats, Kind, Match, Model, Tree
from treegen.ir.cells import UNSEEN
from treegen.ir.regions import ANYTHING, Allowed, Region, codes_in, regions
from treegen.ir.validate import TEMPORAL_RANGE

# Rows beyond one per leaf are made only while rows times trees stays below this.
_MOST_TREE_VISITS = 8_000_000
_MOST_CROSSING_ROWS = 20_000
_MOST_CROSSING_CELLS = 1_000_000

# The corners of a leaf's region: on its upper thresholds, just above its lower ones, just below
# its upper ones, and missing wherever it may be. Between them, all leaves touch every threshold.
_TOP, _BOTTOM, _BELOW_TOP, _MISSING = _CORNERS = range(4)

Cells = dict[int, float]


@dataclass(frozen=True)
class Probes:
    matrix: Floats
    n_reachable_leaves: int
    n_covered_leaves: int
    has_every_threshold: bool
    """False where the model is so large that each leaf got one corner at most."""


def make_probes(model: Model) -> Probes:
    maker = _RowMaker(model)
    n_trees = len(model.trees)
    is_thorough = n_trees == 1 or model.n_leaves * len(_CORNERS) * n_trees <= _MOST_TREE_VISITS
    room = min(_MOST_CROSSING_ROWS, _MOST_CROSSING_CELLS // max(len(model.used_inputs), 1))
    crossings_per_leaf = min(room, _MOST_TREE_VISITS // n_trees // 4) / model.n_leaves
    firsts = np.cumsum([0, *(tree.n_nodes for tree in model.trees)])
    is_covered = np.zeros(firsts[-1], np.bool_)
    blocks, n_reachable = [], 0
    for tree, first in zip(model.trees, firsts.tolist(), strict=False):
        rows: list[Cells] = []
        for leaf, region in maker.leaf_regions(tree):
            n_reachable += 1
            if is_thorough:
                rows += (maker.corner(region, corner) for corner in _CORNERS)
            elif not is_covered[first + leaf]:
                rows.append(maker.corner(region, n_reachable % len(_CORNERS)))
            rows += maker.crossings(region, crossings_per_leaf)
        blocks.append(maker.filled(rows))
        is_covered[batch.leaves(model, blocks[-1]) + firsts[:-1]] = True
    return Probes(np.concatenate(blocks), n_reachable, int(is_covered.sum()), is_thorough)


class _RowMaker:
    def __init__(self, model: Model) -> None:
        self.inputs = model.inputs
        self.random = random.Random(0)
        self.generator = np.random.default_rng(0)
        tested = np.concatenate([tree.feature for tree in model.trees])
        threshold = np.concatenate([tree.threshold for tree in model.trees])
        self.pools = {
            index: _pool(self.inputs[index], threshold[tested == index])
            for index in model.used_inputs
        }
        self.is_narrow = {
            index: bool(feature.missing_range) or feature.match is Match.BOOLEAN
            for index, feature in enumerate(self.inputs)
        }

    def leaf_regions(self, tree: Tree) -> Iterator[tuple[int, Region]]:
        is_leaf = (tree.feature == LEAF).tolist()
        for node, region in regions(tree, self.inputs):
            if is_leaf[node] and all(
                allowed.missing or _values(self.inputs[index], allowed)
                for index, allowed in region.items()
                if self.is_narrow[index]
            ):
                yield node, region

    def corner(self, region: Region, corner: int) -> Cells:
        cells = {}
        for index, allowed in region.items():
            values = _values(self.inputs[index], allowed)
            if not values or (corner == _MISSING and allowed.missing):
                cells[index] = math.nan
            elif corner == _MISSING or self.inputs[index].is_symbolic:
                cells[index] = self.random.choice(values)
            else:
                cells[index] = values[min(corner, len(values) - 1)]
        return cells

    def crossings(self, region: Region, about: float) -> list[Cells]:
        """Up to about this many rows that are in the region but for one cell, on or past its edge.

        A row that a wrong test sends into this leaf may otherwise never be made.
        """
        most = int(about + self.random.random())
        if not most:
            return []
        changes = [
            (index, value)
            for index, allowed in region.items()
            for value in _edges(self.inputs[index], allowed)
        ]
        return [
            self.corner(region, self.random.choice(_CORNERS)) | {index: value}
            for index, value in self.random.sample(changes, min(most, len(changes)))
        ]

    def filled(self, rows: list[Cells]) -> Floats:
        """The rows as a matrix, with their free cells drawn from values that matter elsewhere."""
        matrix = np.full((len(rows), len(self.inputs)), np.nan)
        for index, pool in self.pools.items():
            drawn = pool[self.generator.integers(len(pool), size=len(rows))]
            matrix[:, index] = np.where(self.generator.random(len(rows)) < 0.1, np.nan, drawn)
        for position, cells in enumerate(rows):
            matrix[position, list(cells)] = list(cells.values())
        return matrix


def _step(feature: Feature, x: float, direction: int) -> float:
    """The next value that the column can hold, or `x` itself at the end of its range."""
    if feature.kind is Kind.NUMBER:
        beside = math.nextafter(x, direction * math.inf)
        return beside if math.isfinite(beside) else x
    return max(x + direction, TEMPORAL_RANGE[feature.kind][0])


def _pool(feature: Feature, thresholds: Floats) -> Floats:
    if feature.is_symbolic:
        return np.array(_values(feature, ANYTHING))
    cuts = np.unique(thresholds[np.isfinite(thresholds)]).tolist() or [0.0]
    return np.array(cuts + [_step(feature, cut, 1) for cut in cuts])


def _values(feature: Feature, allowed: Allowed) -> list[float]:
    """Allowed values that are not missing: every symbol, or else one for each corner in turn."""
    if not allowed.has_values:
        return []
    if feature.is_symbolic:
        known: list[float] = [*codes_in(allowed.mask & ((1 << len(feature.symbols)) - 1))]
        may_be_unseen = allowed.mask < 0 and feature.match is not Match.BOOLEAN
        return known + [UNSEEN] * may_be_unseen
    low, high = allowed.low, allowed.high
    bottom = _step(feature, low, 1) if low > -math.inf else None
    top = high if high < math.inf else 0.0 if bottom is None else bottom
    values = [top, top if bottom is None else bottom, _step(feature, top, -1)]
    if gap := feature.missing_range:
        values += [_step(feature, gap[0], -1), _step(feature, gap[1], 1)]
        values = [x for x in values if not gap[0] <= x <= gap[1]]
    return [x for x in values if low < x <= high]


def _edges(feature: Feature, allowed: Allowed) -> list[float]:
    if feature.is_symbolic:
        return [math.nan, *_values(feature, ANYTHING)]
    cuts = [cut for cut in (allowed.low, allowed.high) if math.isfinite(cut)]
    return [math.nan, *cuts, *(_step(feature, cut, 1) for cut in cuts)]

"""Choose how to run a model: with NumPy or Numba, by walk or sweep, and in what pieces.

Every choice gives the same bits. The costs here are rough, and only have to rank the choices.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary, proxy

import numpy as np

from treegen.interpret import schedule, sweep, walk
from treegen.interpret.packed import Packed, pack
from treegen.interpret.plan import BLOCK_ROWS, Sweep, plan_sweep
from treegen.interpret.rows import Array, as_rows
from treegen.ir import LEAF, Floats, Model, Tree
from treegen.jit import compiled

NO_TOTALS, NO_LEAVES = np.empty((0, 0)), np.empty((0, 0), np.int32)

_STEP_SECONDS, _NUMPY_STEP_SECONDS = 1.5e-9, 4e-8
_FEWEST_ROWS_TO_SWEEP, _FEWEST_ROWS_TO_PLAN = 32, 512
_KEYS_PER_STEP = 4
"""Making this many keys ahead costs as much as it saves a step."""
_CACHE_BYTES = 256_000


class Run(NamedTuple):
    """A way to run a model on one matrix."""

    fill: Callable[[int, Floats, Array], None]
    """For the rows from the one given, add to totals or fill leaves, as `walk.walk` does."""
    row_seconds: float
    """0 where threads would not help."""
    block_rows: int
    """Fewer rows than this at a time are run less efficiently."""


class Engine:
    """A model's packed forms, each built when it is first needed."""

    def __init__(self, model: Model) -> None:
        self.model = cast(Model, proxy(model))  # or `_engines` would keep every model alive
        self.start = np.array(model.start, np.float64)
        self.divisor = np.array(float(model.divisor))  # NumPy would convert a number on each call
        self.n_steps = max(sum(map(_mean_depth, model.trees)), 1.0)
        self.n_additions = sum(tree.width for tree in model.trees)

    @cached_property
    def packed(self) -> Packed:
        return pack(self.model)

    @cached_property
    def plan(self) -> Sweep | None:
        has_sets = any(self.model.inputs[index].is_symbolic for index in self.model.used_inputs)
        return plan_sweep(self.model, self.n_steps * (1 + has_sets))  # sets double a step's cost

    @cached_property
    def block_rows(self) -> int:
        """Enough rows to pay for fetching a tree, or as many as stay in the cache beside it."""
        tree_bytes = 24 * len(self.packed.nodes) // len(self.packed.trees)
        row_bytes = 8 * (len(self.packed.columns) + len(self.start))
        n_tiles = max(_CACHE_BYTES, 2 * tree_bytes) // row_bytes // walk.LANES
        return min(max(n_tiles, 1) * walk.LANES, walk.MAX_BLOCK_ROWS)

    @cached_property
    def keys_first(self) -> bool:
        return len(self.packed.columns) < _KEYS_PER_STEP * self.n_steps

    @cached_property
    def walker(self) -> Callable[..., None]:
        return compiled(walk.walk)

    def sums_of_few(self, matrix: Array) -> Floats | None:
        """The totals of a few rows, for which choosing a `run` would take longer than the trees."""
        n_rows = len(matrix)
        if not (0 < n_rows < _FEWEST_ROWS_TO_SWEEP and schedule.is_numba_worthwhile(0.0)):
            return None
        totals = self.start[None].repeat(n_rows, 0)
        self.walker(self.packed, as_rows(matrix), 0, n_rows, self.keys_first, totals, NO_LEAVES)
        return totals

    def run(self, matrix: Array, wants_leaves: bool = False) -> Run:
        numpy_seconds = len(matrix) * (self.n_steps + self.n_additions) * _NUMPY_STEP_SECONDS
        if not schedule.is_numba_worthwhile(numpy_seconds):
            return self._with_numpy(matrix)
        rows, row_seconds = as_rows(matrix), self.n_steps * _STEP_SECONDS
        fewest = _FEWEST_ROWS_TO_SWEEP if "plan" in vars(self) else _FEWEST_ROWS_TO_PLAN
        if not wants_leaves and len(matrix) >= fewest and (plan := self.plan):
            sweeper = compiled(sweep.sweep)
            return Run(
                lambda first, totals, _: sweeper(plan, rows, first, totals),
                row_seconds / 4,
                BLOCK_ROWS,
            )
        packed, block_rows, keys_first = self.packed, self.block_rows, self.keys_first
        return Run(
            lambda first, *out: self.walker(packed, rows, first, block_rows, keys_first, *out),
            row_seconds,
            block_rows,
        )

    def _with_numpy(self, matrix: Array) -> Run:
        packed = self.packed

        def fill(first: int, totals: Floats, leaves: Array) -> None:
            part = matrix[first : first + max(len(totals), len(leaves))]
            with schedule.without_numba():
                walk.walk_with_numpy(packed, part, totals, leaves)

        return Run(fill, 0.0, 1)


_engines: WeakKeyDictionary[Model, Engine] = WeakKeyDictionary()


def engine_of(model: Model) -> Engine:
    return _engines.get(model) or _engines.setdefault(model, Engine(model))


def _mean_depth(tree: Tree) -> float:
    if tree.weight[0] > 0:
        return min(float(tree.weight[tree.feature != LEAF].sum() / tree.weight[0]), tree.n_leaves)
    return math.log2(tree.n_leaves)

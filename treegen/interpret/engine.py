"""Choose how to run a model: with NumPy or machine code, and by walk or sweep.

Every choice gives the same bits. The costs here are rough, and only have to rank the choices.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast
from weakref import proxy

import numpy as np

from treegen import jit
from treegen.interpret import credit, decide, schedule, sweep, walk
from treegen.interpret.kernels import Array
from treegen.interpret.packed import Packed, pack
from treegen.interpret.plan import BLOCK_ROWS, Plan, plan_sweep, sweep_steps
from treegen.ir import LEAF, Floats, Link, Model
from treegen.ir.derived import per_model

CellType = np.dtype[Any]
Fill = Callable[[Array, Floats, Array], None]

NO_FLOATS, NO_LEAVES, NO_INDEXES = np.empty((0, 0)), np.empty((0, 0), np.uint32), np.empty(0, int)

_STEP_SECONDS, _NUMPY_STEP_SECONDS, _NUMPY_LEVEL_SECONDS = 1.5e-9, 1.5e-8, 2e-5
_PLAN_SECONDS, _PLAN_NODE_SECONDS = 1e-3, 1e-7
_SWEEP_CALL_ROWS = 100
"""Starting a sweep costs as much as this many rows of one."""
_CALLS_EXPECTED = 30
"""How many more calls each repeated one is taken to foretell."""
_CACHE_BYTES, _NUMPY_LANES = 256_000, 30_000


@dataclass(frozen=True, slots=True)
class Method:
    """A way to run a model on cells of one type."""

    fill: Fill
    """Takes a matrix, scores and leaves, as `walk.walk` does."""
    row_seconds: float
    """0 for NumPy, which is run on one thread and a block at a time."""
    block_rows: int
    """Fewer rows than this at a time are run less efficiently."""


class Engine:
    """A model's prepared forms, each made once it is worth making."""

    def __init__(self, model: Model) -> None:
        self.model = cast(Model, proxy(model))  # or `engine_of` would keep every model alive
        self.n_inputs, self.n_scores = len(model.inputs), model.n_scores
        self.n_outputs = len(model.classes) or 1
        self.gives_scores = model.link is Link.IDENTITY and not model.has_shared_score
        """Whether the scores are the outputs."""
        self.n_steps = _expected_steps(model)
        self.n_predictions = 0
        self._walks: dict[CellType, Method] = {}
        self._sweeps: dict[CellType, Method] = {}
        self._plans: dict[CellType, Plan] = {}
        self._decider: jit.MachineCode | None = None
        self._rows_unswept = 0

    @cached_property
    def packed(self) -> Packed:
        return pack(self.model)

    @cached_property
    def parents(self) -> Array:
        return credit.parents(self.packed)

    @cached_property
    def rule(self) -> decide.Rule:
        return decide.rule_of(self.model)

    @cached_property
    def labels(self) -> Array:
        return decide.labels(self.model)

    def method(self, matrix: Array, wants_leaves: bool = False) -> Method:
        n_rows, cell_type = len(matrix), matrix.dtype
        may_sweep = n_rows > 1 and not wants_leaves and n_rows >= self._fewest_rows_to_sweep
        return (
            (may_sweep and (self._sweeps.get(cell_type) or self._sweep(n_rows, cell_type)))
            or self._walks.get(cell_type)
            or self._walk(n_rows, cell_type)
        )

    def decider(self, n_rows: int) -> jit.MachineCode:
        """`decide.decide`, with its arguments in a tuple."""
        if self._decider is None:
            examples = (self.rule, _strided(float), NO_INDEXES, NO_FLOATS)
            seconds = n_rows * self.n_scores * decide.SCORE_SECONDS
            self._decider = self._code(decide.decide, examples, seconds)
        return self._decider or (lambda arguments: decide.decide(*arguments))

    @cached_property
    def _walk_steps(self) -> float:
        has_sets = any(self.model.inputs[index].is_symbolic for index in self.model.used_inputs)
        return self.n_steps * (1 + has_sets)

    @cached_property
    def _sweep_steps(self) -> float:
        return sweep_steps(self.model)

    @cached_property
    def _fewest_rows_to_sweep(self) -> float:
        gain = self._walk_steps - self._sweep_steps
        return _SWEEP_CALL_ROWS * self._sweep_steps / gain if gain > 0 else np.inf

    def _sweep(self, n_rows: int, cell_type: CellType) -> Method | None:
        is_walk_at_hand = self._walks or jit.is_stored(walk.walk)
        step_seconds = _STEP_SECONDS if is_walk_at_hand else _NUMPY_STEP_SECONDS
        row_gain = self._walk_steps * step_seconds - self._sweep_steps * _STEP_SECONDS
        if cell_type not in self._plans:
            self._rows_unswept += n_rows * self._weight()
            cost = _PLAN_SECONDS + self.model.n_nodes * _PLAN_NODE_SECONDS
            if self._rows_unswept * row_gain < cost:
                return None
            self._plans[cell_type] = plan_sweep(self.model, cell_type)
        plan = self._plans[cell_type]
        scratch = sweep.Scratch(plan)
        examples = (plan, scratch.arrays, _strided(cell_type), NO_FLOATS)
        if not (code := self._code(sweep.sweep, examples, n_rows * row_gain)):
            return None
        fill = self._minding_gaps(lambda rows, out, _: code((plan, scratch.arrays, rows, out)))
        self._sweeps[cell_type] = Method(fill, self._row_seconds(self._sweep_steps), BLOCK_ROWS)
        return self._sweeps[cell_type]

    def _walk(self, n_rows: int, cell_type: CellType) -> Method:
        packed, block_rows, scratch = self.packed, self._block_rows(), walk.scratch
        n_trees = len(packed.roots)
        row_seconds = (self._walk_steps + n_trees * packed.values.shape[1]) * _NUMPY_STEP_SECONDS
        seconds = n_rows * row_seconds + self._walk_steps / n_trees * _NUMPY_LEVEL_SECONDS
        examples = (packed, block_rows, scratch.lanes, _strided(cell_type), NO_FLOATS, NO_LEAVES)
        if not (code := self._code(walk.walk, examples, seconds)):
            fill = self._minding_gaps(lambda *arrays: walk.walk_with_numpy(packed, *arrays))
            return Method(fill, 0.0, _NUMPY_LANES // n_trees + 1)
        fill = self._minding_gaps(
            lambda rows, out, leaves: code((packed, block_rows, scratch.lanes, rows, out, leaves))
        )
        self._walks[cell_type] = Method(fill, self._row_seconds(self._walk_steps), block_rows)
        return self._walks[cell_type]

    def _block_rows(self) -> int:
        """Enough rows to pay for fetching a tree, or as many as stay in the cache beside it."""
        tree_bytes = 24 * len(self.packed.nodes) // len(self.packed.roots)
        row_bytes = 8 * (len(self.model.used_inputs) + self.n_scores)
        return max(max(_CACHE_BYTES, 2 * tree_bytes) // row_bytes // walk.LANES, 1) * walk.LANES

    def _row_seconds(self, n_steps: float) -> float:
        return (n_steps + len(self.model.trees) * self.model.nodes.width / 4) * _STEP_SECONDS

    def _weight(self) -> int:
        return 1 + _CALLS_EXPECTED * max(self.n_predictions - 1, 0)

    def _code(
        self, entry: Callable[..., None], examples: tuple[Any, ...], seconds_saved: float
    ) -> jit.MachineCode | None:
        return schedule.machine_code(entry, examples, seconds_saved * self._weight())

    def _minding_gaps(self, fill: Fill) -> Fill:
        """Few models take a range of numbers as missing, so the kernels know only NaN."""
        gaps = [feature.missing_range for feature in self.model.inputs]
        if not any(gaps):
            return fill
        low, high = np.array([gap or (np.nan, np.nan) for gap in gaps]).T
        return lambda rows, *out: fill(np.where((low <= rows) & (rows <= high), np.nan, rows), *out)


engine_of = per_model(Engine)


def _strided(cell_type: Any) -> Array:
    """An example that stands for a matrix in any layout."""
    return np.empty((2, 4), cell_type)[:, ::2]


def _expected_steps(model: Model) -> float:
    """The splits that a row meets in all trees: by the training rows where they are known."""
    trees = model.nodes
    n_leaves, n_rows = trees.sizes // 2 + 1, trees.weight[trees.roots]
    n_visits = np.add.reduceat(trees.weight * (trees.feature != LEAF), trees.roots)
    depths = np.divide(n_visits, n_rows, out=np.log2(n_leaves), where=n_rows > 0)
    return max(float(np.minimum(depths, n_leaves).sum()), 1.0)

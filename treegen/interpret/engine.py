"""Choose how to run a model: with NumPy or machine code, and by walk or sweep.

Every choice gives the same bits. The costs here are rough, and only have to rank the choices.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast
from weakref import proxy

import numpy as np

from treegen import jit
from treegen.errors import TableError
from treegen.interpret import credit, decide, schedule, sweep, walk
from treegen.interpret.kernels import Array
from treegen.interpret.packed import Packed, pack
from treegen.interpret.plan import BLOCK_ROWS, Plan, plan_sweep, sweep_steps
from treegen.ir import LEAF, Floats, Link, Model
from treegen.ir.derived import per_model

CellType = np.dtype[Any]
Fill = Callable[..., None]
Decider = Callable[[Floats, Array], None]

NO_FLOATS = np.empty((0, 0))
_NO_LEAVES, _NO_INDEXES = np.empty((0, 0), np.uint32), np.empty(0, int)
_DOUBLE, _SINGLE = np.dtype(np.float64), np.dtype(np.float32)

_STEP_SECONDS, _NUMPY_STEP_SECONDS, _NUMPY_LEVEL_SECONDS = 1.5e-9, 1.5e-8, 2e-5
_PLAN_SECONDS, _PLAN_NODE_SECONDS = 1e-3, 1e-7
_SWEEP_CALL_ROWS = 100
"""Starting a sweep costs as much as this many rows of one."""
_CALLS_AFTER_FIRST, _CALLS_AFTER_REPEAT = 7, 30
"""How many more calls of `predict` one is taken to foretell. The command never makes one."""
_CACHE_BYTES, _NUMPY_LANES = 256_000, 30_000


@dataclass(frozen=True, slots=True)
class Method:
    """A way to run a model on cells of one type."""

    fill: Fill
    """Takes a matrix and then scores, or empty scores and leaves, as `walk.walk` does."""
    row_seconds: float
    """0 for NumPy, which is run on one thread and a block at a time."""
    block_rows: int
    """Fewer rows than this at a time are run less efficiently."""
    few_rows: float
    """Fewer rows than this are not worth dividing."""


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
        self._decider: Decider | None = None
        self._rows_unswept = 0

    @cached_property
    def packed(self) -> Packed:
        return pack(self.model)

    @cached_property
    def _parents(self) -> Array:
        return credit.parents(self.packed)

    @cached_property
    def labels(self) -> Array:
        return decide.labels(self.model)

    def method(self, matrix: Array, wants_leaves: bool = False) -> Method:
        shape, cell_type = matrix.shape, matrix.dtype
        if len(shape) != 2 or shape[1] != self.n_inputs:  # the kernels check no index
            raise TableError(
                f"The model takes rows of {self.n_inputs} values, not an array of shape {shape}."
            )
        n_rows = shape[0]
        may_sweep = n_rows > 1 and not wants_leaves and n_rows >= self._fewest_rows_to_sweep
        return (
            (may_sweep and (self._sweeps.get(cell_type) or self._sweep(n_rows, cell_type)))
            or self._walks.get(cell_type)
            or self._walk(n_rows, cell_type)
        )

    def decider(self, n_rows: int) -> Decider:
        """What takes scores, and fills class indexes (rows) or outputs (rows, outputs)."""
        if self._decider is not None:
            return self._decider
        rule, seconds = decide.rule_of(self.model), n_rows * self.n_scores * decide.SCORE_SECONDS
        code = self._code(decide.decide, (rule, _strided(_DOUBLE), _NO_INDEXES, NO_FLOATS), seconds)
        run = code or (lambda arguments: decide.decide(*arguments))

        def decider(scores: Floats, result: Array) -> None:
            if result.ndim == 1:
                run((rule, scores, result, NO_FLOATS))
            else:
                run((rule, scores, _NO_INDEXES, result))

        self._decider = decider if code else None
        return decider

    def creditor(self, n_rows: int) -> Callable[..., None]:
        """`credit.credit`, for its arguments from `leaves` on."""
        trees, longest = (self.packed, self._parents), int(self.model.nodes.sizes.max()) // 2 + 1
        examples = (*trees, np.empty(0, np.uint32), _NO_LEAVES, _NO_INDEXES, np.empty(0), NO_FLOATS)
        code = self._code(credit.credit, examples, n_rows * self.n_steps * credit.STEP_SECONDS)
        run = code or (lambda arguments: credit.credit(*arguments))
        return lambda *own: run((*trees, np.empty(longest, np.uint32), *own))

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
        # Without the sweep, the rows would be walked in machine code if there is any.
        is_walk_at_hand = self._walks or jit.is_stored(walk.walk)
        walk_seconds = self._walk_steps * (
            _STEP_SECONDS if is_walk_at_hand else _NUMPY_STEP_SECONDS
        )
        row_gain = walk_seconds - self._sweep_steps * _STEP_SECONDS
        if cell_type not in self._plans:
            self._rows_unswept += n_rows * (self._weight() if self.n_predictions > 1 else 1)
            cost = _PLAN_SECONDS + self.model.n_nodes * _PLAN_NODE_SECONDS
            if self._rows_unswept * row_gain < cost:
                return None
            self._plans[cell_type] = plan_sweep(self.model, _read_as(cell_type))
        if self.n_predictions:  # or the wait would fall on a later call, where no one expects it
            row_gain = self._walk_steps * _NUMPY_STEP_SECONDS
        plan = self._plans[cell_type]
        scratch = sweep.Scratch(plan)
        examples = (plan, scratch.arrays, _strided(cell_type), NO_FLOATS)
        if not (code := self._code(sweep.sweep, examples, n_rows * row_gain)):
            return None

        def fill(rows: Array, scores: Floats) -> None:
            code((plan, scratch.arrays, rows, scores))

        self._sweeps[cell_type] = self._compiled(fill, cell_type, self._sweep_steps, BLOCK_ROWS)
        return self._sweeps[cell_type]

    def _walk(self, n_rows: int, cell_type: CellType) -> Method:
        packed, block_rows, scratch = self.packed, self._block_rows(), walk.scratch
        n_trees = len(packed.roots)
        row_seconds = (self._walk_steps + n_trees * packed.values.shape[1]) * _NUMPY_STEP_SECONDS
        seconds = n_rows * row_seconds + self._walk_steps / n_trees * _NUMPY_LEVEL_SECONDS
        examples = (packed, block_rows, scratch.lanes, _strided(cell_type), NO_FLOATS, _NO_LEAVES)
        if not (code := self._code(walk.walk, examples, seconds)):
            with_numpy = self._adapted(partial(walk.walk_with_numpy, packed), cell_type)
            return Method(with_numpy, 0.0, _NUMPY_LANES // n_trees + 1, 0)

        def fill(rows: Array, scores: Floats, leaves: Array = _NO_LEAVES) -> None:
            code((packed, block_rows, scratch.lanes, rows, scores, leaves))

        self._walks[cell_type] = self._compiled(fill, cell_type, self._walk_steps, block_rows)
        return self._walks[cell_type]

    def _compiled(self, fill: Fill, cell_type: CellType, n_steps: float, block_rows: int) -> Method:
        n_additions = len(self.model.trees) * self.model.nodes.width
        row_seconds = (n_steps + n_additions / 4) * _STEP_SECONDS
        few_rows = schedule.SHORT_SECONDS / row_seconds
        return Method(self._adapted(fill, cell_type), row_seconds, block_rows, few_rows)

    def _block_rows(self) -> int:
        """Enough rows to pay for fetching a tree, or as many as stay in the cache beside it."""
        tree_bytes = 24 * len(self.packed.nodes) // len(self.packed.roots)
        row_bytes = 8 * (len(self.model.used_inputs) + self.n_scores)
        return max(max(_CACHE_BYTES, 2 * tree_bytes) // row_bytes // walk.LANES, 1) * walk.LANES

    def _weight(self) -> int:
        n_repeats = max(self.n_predictions - 1, 0)
        return 1 + _CALLS_AFTER_FIRST * (self.n_predictions > 0) + _CALLS_AFTER_REPEAT * n_repeats

    def _code(
        self, entry: Callable[..., None], examples: tuple[Any, ...], seconds_saved: float
    ) -> jit.MachineCode | None:
        return schedule.machine_code(entry, examples, seconds_saved * self._weight())

    def _adapted(self, fill: Fill, cell_type: CellType) -> Fill:
        """The kernels know only floats and doubles, and no missing number but NaN."""
        gaps = [feature.missing_range for feature in self.model.inputs]
        if cell_type == _read_as(cell_type) and not any(gaps):
            return fill
        low, high = np.array([gap or (np.nan, np.nan) for gap in gaps]).reshape(-1, 2).T

        def adapted(rows: Array, *results: Array) -> None:
            cells = rows.astype(_read_as(cell_type))
            if any(gaps):
                cells[(low <= cells) & (cells <= high)] = np.nan
            fill(cells, *results)

        return adapted


engine_of = per_model(Engine)


def _read_as(cell_type: CellType) -> CellType:
    return _SINGLE if cell_type == _SINGLE else _DOUBLE


def _strided(cell_type: CellType) -> Array:
    """An example that stands for a matrix in any layout."""
    return np.empty((2, 4), _read_as(cell_type))[:, ::2]


def _expected_steps(model: Model) -> float:
    """The splits that a row meets in all trees: by the training rows where they are known."""
    trees = model.nodes
    n_leaves, n_rows = trees.sizes // 2 + 1, trees.weight[trees.roots]
    n_visits = np.add.reduceat(trees.weight * (trees.feature != LEAF), trees.roots)
    depths = np.divide(n_visits, n_rows, out=np.log2(n_leaves), where=n_rows > 0)
    return max(float(np.minimum(depths, n_leaves).sum()), 1.0)

"""Grow trees on bootstrap samples."""

import hashlib
from functools import lru_cache

import numpy as np

from treegen.ir import Floats, Ints
from treegen.learn.grower import Grower
from treegen.learn.grown import Grown
from treegen.learn.kernel.chance import SEEDS, Bag, draw_rows
from treegen.learn.problem import Problem
from treegen.learn.pruning import limit_leaves
from treegen.learn.settings import Settings

# The golden ratio's share of the states, which keeps the trees' random streams far apart.
_STREAM_GAP = 0x278DDE6E5FD29F05


@lru_cache(maxsize=1)
def _first_state(seed: int) -> int:
    return int.from_bytes(hashlib.sha256(hex(seed).encode()).digest()[:8])


def bootstrap(problem: Problem, settings: Settings, index: int) -> tuple[Floats, int]:
    """How often each row is drawn for the tree with this index, and the seed of its columns."""
    row_seed = (_first_state(settings.seed) + 2 * index * _STREAM_GAP) % SEEDS
    column_seed = (row_seed + _STREAM_GAP) % SEEDS
    counts = np.zeros(problem.table.n_rows)
    n_draws = max(round(settings.sample_size * len(counts)), 1)
    problem.engine.run(draw_rows, Bag(len(counts), counts), n_draws, row_seed)
    counts *= problem.counts
    return counts, column_seed


def grow_bagged(
    problem: Problem, batch: range, settings: Settings, judged: Ints, min_priority: float
) -> Grown:
    """The trees with these indexes. With a limit on leaves, a batch is one tree."""
    grower = Grower(problem, len(batch), settings.max_leaves)
    for index in batch:
        counts, seed = bootstrap(problem, settings, index)
        grower.plant(counts, judged.compress(counts.take(judged) == 0), seed)
        grower.grow(min_priority)
    return limit_leaves(problem.engine, grower.harvest(), settings.max_leaves)

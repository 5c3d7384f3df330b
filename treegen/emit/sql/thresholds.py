"""Spell a model's thresholds: plainly where people will read them, or else to plan quickly."""

from functools import cache

import numpy as np

from treegen.emit.sql.dialects import Dialect
from treegen.ir import Model

MOST_LEAVES_TO_READ = 100

_MANY_THRESHOLDS = 2_000


class Thresholds:
    def __init__(self, model: Model, dialect: Dialect) -> None:
        self.are_few = model.n_leaves <= MOST_LEAVES_TO_READ
        distinct = np.unique(model.nodes.threshold)
        self._dialect, self._is_crowded = dialect, len(distinct) > _MANY_THRESHOLDS
        is_plain = self.are_few or not dialect.plans_casts_slowly
        self._spelled = cache(dialect.threshold if is_plain else dialect.number)

    def literal(self, threshold: float, value: str) -> str:
        """The number to compare `value` with."""
        literal = self._spelled(threshold)
        return self._dialect.one_of_many(literal, value) if self._is_crowded else literal

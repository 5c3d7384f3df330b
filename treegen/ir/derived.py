"""Keep what has been worked out from a model for as long as the model lives."""

from collections.abc import Callable
from typing import TypeVar
from weakref import finalize

from treegen.ir.model import Model

Derived = TypeVar("Derived")


def per_model(derive: Callable[[Model], Derived]) -> Callable[[Model], Derived]:
    """`derive`, called once for each model. Its result must not hold on to the model."""
    # By id, since a WeakKeyDictionary is slow enough to show in a prediction of one row.
    results: dict[int, Derived] = {}

    def recall(model: Model) -> Derived:
        try:
            return results[id(model)]
        except KeyError:
            finalize(model, results.pop, id(model), None)
        return results.setdefault(id(model), derive(model))

    return recall

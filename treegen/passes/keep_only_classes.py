"""Forget probabilities that nobody asked for, so that more leaves are equal."""

from dataclasses import replace

import numpy as np

from treegen.ir import Ints, Model
from treegen.ir.mixes import winning_classes


def keep_only_classes(model: Model) -> Model:
    """Make each node of a plain classification tree 1 for its class and 0 for the rest."""
    if not (model.classes and model.is_plain_tree):
        return model
    value = node_classes(model)[:, None] == np.arange(len(model.classes))
    return replace(model, trees=replace(model.nodes, value=value), cutoff=None)


def node_classes(model: Model) -> Ints:
    """The position of the class that each node of a plain classification tree predicts."""
    return winning_classes(model.nodes.value, model.positive, model.cutoff)

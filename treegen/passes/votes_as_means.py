"""Spare the targets from knowing about votes."""

from dataclasses import replace

import numpy as np

from treegen.ir import LEAF, Combine, Model


def votes_as_means(model: Model) -> Model:
    """Make each leaf of a voting forest 1 for its class and 0 for the rest, and average those."""
    if model.combine is not Combine.VOTE:
        return model
    nodes = model.nodes
    ballots = nodes.value.argmax(axis=1)[:, None] == np.arange(nodes.width)
    value = np.where((nodes.feature == LEAF)[:, None], ballots, nodes.value)
    return replace(model, trees=replace(nodes, value=value), combine=Combine.MEAN)

"""Spare the targets from knowing about votes."""

from dataclasses import replace

import numpy as np

from treegen.ir import LEAF, Combine, Model, Tree


def votes_as_means(model: Model) -> Model:
    """Make each leaf of a voting forest 1 for its class and 0 for the rest, and average those."""
    if model.combine is not Combine.VOTE:
        return model
    return replace(model, trees=tuple(map(_with_ballots, model.trees)), combine=Combine.MEAN)


def _with_ballots(tree: Tree) -> Tree:
    ballots = tree.value.argmax(axis=1)[:, None] == np.arange(tree.width)
    return replace(tree, value=np.where((tree.feature == LEAF)[:, None], ballots, tree.value))

"""What follows the colon of a leaf: a number, scores, or a class and its mix."""

import math
from dataclasses import replace

import numpy as np

from treegen.ir import LEAF, Combine, Link, Model, Tree
from treegen.ir.mixes import holds_shares, leaf_classes
from treegen.ir.notation import number_text, weight_text
from treegen.ir.text_syntax import quoted

LEAST_DECIMALS = 2
_LEAST_DIGITS = 4


def with_rounded_means(model: Model) -> Model:
    """The model that text stands for without --exact. Scores are not means, and stay whole."""
    is_mean = model.combine is Combine.MEAN or model.is_single_tree
    if model.classes or model.link is not Link.IDENTITY or not is_mean:
        return model
    means = [tree.value[tree.feature == LEAF, 0].tolist() for tree in model.trees]
    # Labels such as 100.001 and 100.002 differ only in late digits.
    spread = max(map(max, means)) - min(map(min, means))
    decimals = max(LEAST_DECIMALS, _decimals_for(spread))
    trees = []
    for tree, exact in zip(model.trees, means, strict=True):
        value = tree.value.copy()
        value[tree.feature == LEAF, 0] = [round(x, max(decimals, _decimals_for(x))) for x in exact]
        trees.append(replace(tree, value=value))
    return model.with_trees(trees)


def _decimals_for(number: float) -> int:
    if not 0 < abs(number) < math.inf:
        return 0
    return _LEAST_DIGITS - 1 - math.floor(math.log10(abs(number)))


class LeafWriter:
    def __init__(self, model: Model, is_exact: bool) -> None:
        self.model, self.is_exact = model, is_exact
        self.names_classes = holds_shares(model)
        # One tree's class, or a vote, does not need the mix. A mean of probabilities does.
        is_class_enough = model.is_plain_tree or model.combine is Combine.VOTE
        self.shows_mix = self.names_classes and (is_exact or not is_class_enough)
        self._classes = [quoted(label) for label in model.classes]
        written = model if is_exact else with_rounded_means(model)
        self._written = dict(zip(model.trees, written.trees, strict=True))

    def texts(self, tree: Tree) -> dict[int, str]:
        """By node."""
        leaves = np.flatnonzero(tree.feature == LEAF)
        weights = tree.weight[leaves].tolist()
        rows = [""] * len(leaves)
        if any(weights):
            write = number_text if self.is_exact else weight_text
            rows = [f" ({write(weight)})" for weight in weights]
        if self.names_classes:
            winners = leaf_classes(self.model, tree.value[leaves]).tolist()
            texts = [self._classes[i] + n for i, n in zip(winners, rows, strict=True)]
        else:
            values = self._written[tree].value[leaves].tolist()
            texts = [", ".join(map(repr, v)) + n for v, n in zip(values, rows, strict=True)]
        if self.shows_mix:
            mixes = map(self._mix, tree.value[leaves].tolist(), weights)
            texts = [f"{text} [{mix}]" for text, mix in zip(texts, mixes, strict=True)]
        return dict(zip(leaves.tolist(), texts, strict=True))

    def _mix(self, shares: list[float], weight: float) -> str:
        """Counts if they give back the very same shares, or else the shares."""
        present = {name: share for name, share in zip(self._classes, shares, strict=True) if share}
        counts = {name: round(share * weight) for name, share in present.items()}
        total = sum(counts.values())
        are_counts = total and all(counts[name] / total == present[name] for name in present)
        amounts = counts if are_counts else present
        return ", ".join(f"{name} {amount!r}" for name, amount in amounts.items())

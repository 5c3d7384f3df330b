"""What follows the colon of a leaf: a number, scores, or a class and its mix."""

from dataclasses import replace
from functools import cache

import numpy as np

from treegen.ir import LEAF, Combine, Floats, Ints, Link, Model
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
    is_leaf, value = model.nodes.feature == LEAF, model.nodes.value.copy()
    means = value[is_leaf, 0]
    # Labels such as 100.001 and 100.002 differ only in late digits.
    spread = float(means.max()) - float(means.min())
    least = max(LEAST_DECIMALS, *_decimals_for(np.array([spread])))
    decimals = np.maximum(_decimals_for(means), least)
    value[is_leaf, 0] = list(map(round, means.tolist(), decimals.tolist()))
    return model.with_trees(replace(model.nodes, value=value))


def _decimals_for(numbers: Floats) -> Ints:
    has_digits = np.isfinite(numbers) & (numbers != 0)
    magnitude = np.floor(np.log10(np.abs(np.where(has_digits, numbers, 1.0))))
    return np.where(has_digits, _LEAST_DIGITS - 1 - magnitude, 0).astype(np.int32)


class LeafWriter:
    def __init__(self, model: Model, is_exact: bool) -> None:
        self.model, self.is_exact = model, is_exact
        self.names_classes = holds_shares(model)
        # One tree's class, or a vote, does not need the mix. A mean of probabilities does.
        is_class_enough = model.is_plain_tree or model.combine is Combine.VOTE
        self.shows_mix = self.names_classes and (is_exact or not is_class_enough)
        self._classes = [quoted(label) for label in model.classes]

    def texts(self) -> list[str]:
        """By node of `model.nodes`, and empty at a split."""
        nodes = (self.model if self.is_exact else with_rounded_means(self.model)).nodes
        leaves = np.flatnonzero(nodes.feature == LEAF)
        values, weights = nodes.value[leaves], nodes.weight[leaves].tolist()
        if self.names_classes:
            names = [self._classes[each] for each in leaf_classes(self.model, values).tolist()]
        else:
            columns = (map(repr, column) for column in values.T.tolist())
            names = list(map(", ".join, zip(*columns, strict=True)))
        write = number_text if self.is_exact else weight_text
        rows = {weight: f" ({write(weight)})" for weight in set(weights)}
        has_weights = np.logical_or.reduceat(
            (nodes.weight > 0) & (nodes.feature == LEAF), nodes.roots
        )
        are_counted = np.repeat(has_weights, nodes.sizes)[leaves].tolist()
        texts = [""] * nodes.n_nodes
        for leaf, name, weight, is_counted in zip(
            leaves.tolist(), names, weights, are_counted, strict=True
        ):
            texts[leaf] = name + rows[weight] if is_counted else name
        if self.shows_mix:
            mix = cache(self._mix)
            for leaf, shares, weight in zip(leaves.tolist(), values.tolist(), weights, strict=True):
                texts[leaf] += f" [{mix(tuple(shares), weight)}]"
        return texts

    def _mix(self, shares: tuple[float, ...], weight: float) -> str:
        """Counts if they give back the very same shares, or else the shares."""
        present = {name: share for name, share in zip(self._classes, shares, strict=True) if share}
        counts = {name: round(share * weight) for name, share in present.items()}
        total = sum(counts.values())
        are_counts = total and all(counts[name] / total == present[name] for name in present)
        amounts = counts if are_counts else present
        return ", ".join(f"{name} {amount!r}" for name, amount in amounts.items())

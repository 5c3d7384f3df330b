"""The text and the colour that stand for a node's value."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treegen.emit.svg.canvas import shortened_apart
from treegen.emit.svg.colours import (
    CLASS_COLOURS,
    DARK_GREY,
    GREY,
    LOW_TO_HIGH,
    NEGATIVE_TO_POSITIVE,
    along,
)
from treegen.emit.svg.layout import DrawnNode
from treegen.ir import Combine, Floats, Link, Model
from treegen.ir.mixes import holds_shares, leaf_classes
from treegen.ir.notation import brief_number, number_text, percent_text

_MOST_CLASSES_IN_TOOLTIP = 10


class Appearance(NamedTuple):
    text: str
    colour: str
    branch_colour: str
    tooltip: str
    mix: Sequence[tuple[str, float]] = ()
    """(colour, share) from left to right."""
    share: str = ""
    """Of the positive class if the model names one, and otherwise of the class in `text`."""


class NumberKey:
    """For means, and for the scores of a boosted tree, where 0 has no colour."""

    share_heading = ""

    def __init__(self, model: Model, ends: Sequence[DrawnNode]) -> None:
        is_mean = model.is_plain_tree or (model.combine is Combine.MEAN and not any(model.start))
        self.holds_scores = bool(model.classes) or model.link is not Link.IDENTITY or not is_mean
        numbers = [float(node.value[0]) for node in ends]
        self.low, self.high = min(numbers), max(numbers)
        self.scale: Sequence[str] = LOW_TO_HIGH
        if self.holds_scores and self.low < 0 < self.high:
            self.high = max(self.high, -self.low)
            self.low, self.scale = -self.high, NEGATIVE_TO_POSITIVE
        # Every leaf gets the same decimals, enough to tell a hundredth of the range.
        spread = self.high / 2 - self.low / 2
        self._decimals = max(0, 2 - math.floor(math.log10(spread) + 0.3)) if spread else None

    def text(self, number: float) -> str:
        sign = "+" * (self.holds_scores and number > 0)
        if self._decimals is None or self._decimals > 8 or abs(number) >= 1e15:
            return sign + brief_number(number)
        if 0 < abs(number) < 10.0 ** (1 - self._decimals) and not self.holds_scores:
            return brief_number(number, digits=2)
        return f"{sign}{number:z,.{self._decimals}f}"

    def appearance(self, value: Floats) -> Appearance:
        number, spread = float(value[0]), self.high / 2 - self.low / 2
        colour = along(self.scale, (number / 2 - self.low / 2) / spread if spread else 0.5)
        return Appearance(self.text(number), colour, colour, number_text(number))


class ClassKey:
    """For class mixes, and for a score per class. Only the commonest classes get a colour."""

    def __init__(self, model: Model, ends: Sequence[DrawnNode], name_room: float) -> None:
        self.model = model
        self.labels = list(map(str, model.classes))
        if model.formula is not None:  # which need not take the largest score, or one per class
            self.labels = [f"score {number + 1}" for number in range(model.nodes.width)]
        short = shortened_apart(self.labels, name_room)
        self.names = [short[label] for label in self.labels]
        self.holds_scores = not holds_shares(model)
        self.positive = None if self.holds_scores else model.positive
        self.share_heading = "score" if self.holds_scores else "class mix"
        if self.positive is not None:
            self.share_heading = f"rate of {self.names[self.positive]}"
        values = np.array([node.value for node in ends])
        n_leaves = np.bincount(self._winners(values), minlength=len(self.labels))
        commonest = np.lexsort((-values.mean(axis=0), -n_leaves))[: len(CLASS_COLOURS)]
        self.colours = dict(zip(sorted(commonest.tolist()), CLASS_COLOURS, strict=False))
        """By position in `labels`."""

    def appearance(self, value: Floats) -> Appearance:
        [winner] = self._winners(value[None])
        amounts: list[float] = value.tolist()
        name, colour = self.names[winner], self.colours.get(winner, DARK_GREY)
        write = brief_number if self.holds_scores else percent_text
        largest = np.argsort(-value, kind="stable")[:_MOST_CLASSES_IN_TOOLTIP].tolist()
        parts = [f"{self.labels[i]}: {write(amounts[i])}" for i in largest if amounts[i]]
        tooltip = ", ".join(parts)
        share = write(amounts[winner]) if self.positive is None else _rate(amounts[self.positive])
        if not self.model.has_probabilities:
            return Appearance(name, colour, colour, self.labels[winner])
        if self.holds_scores:
            return Appearance(name, colour, colour, tooltip, share=share)
        mix = [(colour, amounts[position]) for position, colour in self.colours.items()]
        if self.positive in self.colours:  # first, so that the leaves' rates start from one line
            mix.insert(0, mix.pop(list(self.colours).index(self.positive)))
        if winner not in self.colours:
            mix.insert(0, (colour, amounts[winner]))
        mix.append((GREY, 1 - sum(amount for _, amount in mix)))
        even = 1 / len(amounts)
        purity = (amounts[winner] - even) / (1 - even) if len(amounts) > 1 else 1.0
        return Appearance(name, colour, along((GREY, colour), 0.15 + purity), tooltip, mix, share)

    def _winners(self, values: Floats) -> list[int]:
        winners: list[int] = leaf_classes(self.model, values).tolist()
        return winners


def _rate(share: float) -> str:
    """The class of interest is often rare, and whole percents would then hide its differences."""
    return f"{100 * share:.2g}%" if 0.0001 <= share < 0.1 else percent_text(share)


Key = NumberKey | ClassKey

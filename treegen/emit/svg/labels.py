"""The condition on a branch, short enough to draw."""

import math
from typing import NamedTuple

from treegen.display import shown
from treegen.emit.siblings import Branch
from treegen.emit.svg.canvas import shortened, width_of
from treegen.ir import Feature, Kind
from treegen.ir.notation import threshold_text

_NAME_ROOM = 136
_TEST_ROOM = 150
_MOST_SYMBOLS_IN_TOOLTIP = 200


class Condition(NamedTuple):
    name: str = ""
    test: str = ""
    tooltip: str = ""
    """The whole condition, if what is drawn falls short of it."""

    def lines(self, *, is_stacked: bool) -> list[str]:
        return [self.name, self.test] if is_stacked else [f"{self.name} {self.test}"]


def condition_of(feature: Feature, branch: Branch) -> Condition:
    test, full = _symbols(branch) if feature.is_symbolic else _range(feature, branch)
    name = shortened(feature.name, _NAME_ROOM)
    is_whole = (name, test) == (feature.name, full)
    return Condition(name, test, "" if is_whole else f"{feature.name} {full}")


def _range(feature: Feature, branch: Branch) -> tuple[str, str]:
    if branch.low == math.inf:
        return "is missing", "is missing"
    sign, cut = ("≤", branch.high) if branch.low == -math.inf else (">", branch.low)
    if cut == math.inf:
        return "is not missing", "is not missing"
    full = short = threshold_text(feature, cut).replace("T", " ")
    if feature.kind is Kind.NUMBER and len(full) > 10:
        short = brief_number(cut, digits=6)
    return f"{sign} {short}", f"{sign} {full}"


def _symbols(branch: Branch) -> tuple[str, str]:
    if not branch.symbols:
        test = "is anything else" if branch.takes_others else "is missing"
        return test, test
    # Unseen symbols follow the ring that marks missing values, unless the label says otherwise.
    ending = " or other" * (branch.takes_others and not branch.takes_missing)
    texts = [
        shown(text) if "," in text or text != text.strip() or not text else text
        for text in map(str, branch.symbols[:_MOST_SYMBOLS_IN_TOOLTIP])
    ]

    def first(count: int) -> tuple[str, str]:
        n_more = len(branch.symbols) - count
        return f"= {', '.join(texts[:count])}", f" +{n_more}" * (n_more > 0) + ending

    count = 1
    while count < len(texts) and width_of("".join(first(count + 1))) <= _TEST_ROOM:
        count += 1
    listed, rest = first(count)
    return shortened(listed, _TEST_ROOM - width_of(rest)) + rest, "".join(first(len(texts)))


def brief_number(number: float, digits: int = 4) -> str:
    """To so many significant digits, but with all that come before the point."""
    if 10 ** (digits - 1) <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number + 0.0:.{digits}g}"

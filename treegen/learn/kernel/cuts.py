"""Find the best place to cut a column's bins, taken in the order of `work.present`."""

import math
from typing import NamedTuple

from treegen.learn.kernel.primitives import Buffer
from treegen.learn.kernel.state import (
    ENTROPY,
    MISSING,
    NONE,
    TIE,
    WEIGHT,
    Rules,
    Summary,
    Table,
    Work,
    inlined,
    step,
)
from treegen.learn.kernel.tallies import add_tally, clear_tally
from treegen.learn.kernel.variety import binary_entropy, wide_varieties


class Scan(NamedTuple):
    """The left side starts with bin `present[first]`. Bins before it stay on the right."""

    histogram: Buffer
    base: int
    first: int
    n_present: int
    min_side: float
    to_beat: float


@inlined
def cut_narrow(
    table: Table, rules: Rules, work: Work, node: Summary, scan: Scan
) -> tuple[float, int]:
    """The best gain and the position of the last bin on its left, or NONE if none is better."""
    histogram, base, first, n_present, min_side, best = scan
    present, known, is_entropy = work.present, table.n_log_n, rules.criterion == ENTROPY
    count, total, variety = node.n_rows, work.totals[1], node.variety
    margin, max_side = TIE * variety, count - min_side
    best_position, bar = NONE, best + margin
    left = left_total = 0.0
    for position in range(first, n_present - 1):
        tally = base + 2 * present[position]
        left += histogram[tally]
        left_total += histogram[tally + 1]
        if is_entropy:
            gain = variety - binary_entropy(known, left, left_total)
            gain -= binary_entropy(known, count - left, total - left_total)
            divisor = 1.0
        else:
            lean = left_total * count - total * left
            gain, divisor = lean * lean, left * (count - left) * count
        if gain > bar * divisor and min_side <= left <= max_side:
            best, best_position = gain / divisor, position
            bar = best + margin
    return best, best_position


@inlined
def wide_gain(rules: Rules, work: Work, node: Summary, remaining: float) -> float:
    """The gain of leaving this much variety in the rows of `work.scope`; -inf if it is trivial."""
    if work.scope[WEIGHT] <= 0:
        return -math.inf
    remaining *= work.totals[WEIGHT] / work.scope[WEIGHT]
    return (
        node.variety - remaining
        if remaining * rules.trivial < node.variety * (1 - TIE)
        else -math.inf
    )


@inlined
def _moments(
    table: Table, rules: Rules, work: Work, scan: Scan, bins: int
) -> tuple[float, float, float]:
    """The count, mean and standard deviation of a numeric column's own values."""
    count = mean = spread = 0.0
    for position in range(scan.n_present):
        code = work.present[position]
        value, rows = table.low[bins + code], scan.histogram[scan.base + code * rules.width]
        if code != MISSING and abs(value) < math.inf:
            count += rows
            shift = value - mean
            mean += shift * rows / count
            spread += rows * shift * (value - mean)
    return count, mean, math.sqrt(spread / (count - 1)) if count > 1 and spread > 0 else 0.0


@step
def cut_wide(
    table: Table, rules: Rules, work: Work, node: Summary, scan: Scan, bins: int
) -> tuple[float, int]:
    """As `cut_narrow`. `bins` is where the column's values start, or NONE to skip Cohen's rule."""
    histogram, base, first, n_present, min_side, best = scan
    side, scope, n_channels = work.side, work.scope, node.n_channels
    n_values = mean = deviation = n_left = lean = 0.0
    if bins != NONE:
        n_values, mean, deviation = _moments(table, rules, work, scan, bins)
    clear_tally(work, n_channels, side)
    best_position = NONE
    for position in range(first, n_present - 1):
        code = work.present[position]
        tally = base + code * rules.width
        add_tally(work, n_channels, side, histogram, tally, 1.0)
        if bins != NONE and code != MISSING and abs(table.low[bins + code]) < math.inf:
            n_left += histogram[tally]
            lean += histogram[tally] * (mean - table.low[bins + code])
        if not min_side <= side[0] <= scope[0] - min_side:
            continue
        if 0 < n_left < n_values:
            distance = lean / n_left + lean / (n_values - n_left)
            if distance <= rules.cohen * deviation * (1 + TIE):
                continue
        left, right = wide_varieties(table, rules, work, n_channels, side, scope)
        gain = wide_gain(rules, work, node, left + right)
        if gain > best + TIE * node.variety:
            best, best_position = gain, position
    return best, best_position

"""How mixed the labels of a tally are. Each measure is multiplied by the tally's weight."""

import math

from treegen.learn.kernel.primitives import Buffer
from treegen.learn.kernel.state import (
    DEVIATION,
    ENTROPY,
    GINI,
    SQUARES,
    SUM,
    WEIGHT,
    Rules,
    Table,
    Work,
    inlined,
    step,
)

N_LOGS = 4096

# A spread this small beside the sum of squares is what rounding leaves of equal labels.
_ROUNDING = 1e-13


@inlined
def n_log_n(known: Buffer, n: float) -> float:
    if n < N_LOGS and n == int(n) and n >= 0:
        product: float = known[int(n)]
        return product
    return n * math.log(n) if n > 0 else 0.0


@inlined
def binary_entropy(known: Buffer, count: float, ones: float) -> float:
    """For a narrow tally, whose counts are whole."""
    if count < N_LOGS:
        entropy: float = known[int(count)] - (known[int(ones)] + known[int(count - ones)])
        return entropy
    return n_log_n(known, count) - (n_log_n(known, ones) + n_log_n(known, count - ones))


@inlined
def _spread(criterion: int, count: float, weight: float, total: float, squares: float) -> float:
    spread = squares - total * total / weight
    if count <= 1 or spread <= _ROUNDING * squares:
        return 0.0
    return math.sqrt(spread * weight * count / (count - 1)) if criterion == DEVIATION else spread


@inlined
def wide_varieties(
    table: Table, rules: Rules, work: Work, n_channels: int, side: Buffer, whole: Buffer
) -> tuple[float, float]:
    """The variety of the tally `side`, and that of the rest of `whole`."""
    weight, other_weight = side[WEIGHT], whole[WEIGHT] - side[WEIGHT]
    criterion, channels = rules.criterion, work.channels
    first = second = 0.0
    if criterion == ENTROPY:
        known = table.n_log_n
        for position in range(n_channels):
            channel = channels[position]
            first += n_log_n(known, side[channel])
            second += n_log_n(known, whole[channel] - side[channel])
        return n_log_n(known, weight) - first, n_log_n(known, other_weight) - second
    if criterion == GINI:
        for position in range(n_channels):
            channel = channels[position]
            here, there = side[channel], whole[channel] - side[channel]
            first += here * here
            second += there * there
        first = weight - first / weight if weight > 0 else 0.0
        return first, other_weight - second / other_weight if other_weight > 0 else 0.0
    if weight > 0:
        first = _spread(criterion, side[0], weight, side[SUM], side[SQUARES])
    if other_weight > 0:
        total, squares = whole[SUM] - side[SUM], whole[SQUARES] - side[SQUARES]
        second = _spread(criterion, whole[0] - side[0], other_weight, total, squares)
    return first, second


@step
def varieties(
    table: Table, rules: Rules, work: Work, n_channels: int, side: Buffer, whole: Buffer
) -> tuple[float, float]:
    """`wide_varieties` as a call, for the places where it is not worth compiling again."""
    return wide_varieties(table, rules, work, n_channels, side, whole)

"""Go once up or down grown trees. A parent comes before its children, and a root is its own."""

from typing import NamedTuple

from treegen.jit import record
from treegen.learn.kernel.primitives import Doubles, Indexes


@record
class Sweep(NamedTuple):
    n_nodes: int
    parents: Indexes
    width: int
    rows: Doubles
    """`width` numbers for each node, which the sweep changes."""


def sum_upward(sweep: Sweep) -> None:
    """Add each node's row to its parent's, leaves first."""
    rows, width = sweep.rows, sweep.width
    for node in range(sweep.n_nodes - 1, -1, -1):
        first, above = node * width, sweep.parents[node] * width
        for offset in range(width if above != first else 0):
            rows[above + offset] += rows[first + offset]


def sum_downward(sweep: Sweep) -> None:
    """Add its parent's row to each node's, roots first."""
    rows, width = sweep.rows, sweep.width
    for node in range(sweep.n_nodes):
        first, above = node * width, sweep.parents[node] * width
        for offset in range(width if above != first else 0):
            rows[first + offset] += rows[above + offset]


@record
class Market(NamedTuple):
    prices: Doubles
    """`Sweep.width` prices for a leaf, ascending."""
    gain: Doubles
    strength: Indexes


def rate_splits(sweep: Sweep, market: Market) -> None:
    """Count the prices that each split is worth. No split is stronger than its parent.

    The nodes are splits alone. Their rows start as zeros, and gather their children's profits.
    """
    profits, width, prices, strength = sweep.rows, sweep.width, market.prices, market.strength
    for node in range(sweep.n_nodes - 1, -1, -1):
        first, above, gain = node * width, sweep.parents[node] * width, market.gain[node]
        n_paid = 0
        while n_paid < width and gain + profits[first + n_paid] > prices[n_paid]:
            profits[above + n_paid] += gain + profits[first + n_paid] - prices[n_paid]
            n_paid += 1
        strength[node] = n_paid
    for node in range(sweep.n_nodes):
        strength[node] = min(strength[node], strength[sweep.parents[node]])

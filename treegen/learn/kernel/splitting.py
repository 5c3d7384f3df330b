"""Carry out a chosen split: write it in the tree, and part the node's rows."""

import math

from treegen.learn.kernel.primitives import Buffer
from treegen.learn.kernel.state import MISSING, Nodes, Rules, Split, Table, Work, inlined, step
from treegen.learn.kernel.symbols import sort_codes
from treegen.learn.kernel.threshold import SYMBOLIC, threshold_between

# A chain over n symbols would list n^2 / 2 of them on its right sides.
_MAX_LISTED_IN_CHAIN = 256


@inlined
def write_cut(table: Table, nodes: Nodes, node: int, split: Split) -> tuple[int, int]:
    """Record a numeric split, and return the first and last bins that go left."""
    bins, below, above = table.first_bin[split.column], split.below, split.above
    if below == MISSING:
        nodes.threshold[node] = math.inf
        return 1, table.first_bin[split.column + 1] - bins
    low, high = table.high[bins + below], table.low[bins + above]
    decimals = table.decimals[split.column]
    if decimals and table.is_mostly_whole[split.column] and low % 1 == 0 and high % 1 == 0:
        decimals = 0
    threshold = threshold_between(low, high, decimals)
    nodes.threshold[node] = threshold
    nodes.missing_left[node] = split.missing_left
    # Held-out rows may lie in the bins between the two sides.
    while above - below > 1:
        middle = (below + above) >> 1
        if table.low[bins + middle] <= threshold:
            below = middle
        else:
            above = middle
    return 0 if split.missing_left else 1, below


@step
def _list_symbols(work: Work, start: int, end: int, codes: Buffer, first: int) -> int:
    """Copy `work.chosen[start:end]` to `codes[first:]` as sorted symbols; return their end."""
    for position in range(start, end):
        work.keys[position] = 0.0
    sort_codes(work.chosen, work.keys, start, end)
    for position in range(start, end):
        if work.chosen[position] != MISSING:
            codes[first] = work.chosen[position] - 1
            first += 1
    return first


@inlined
def write_groups(rules: Rules, work: Work, nodes: Nodes, node: int, split: Split) -> None:
    """Record a symbolic split. The side for missing values is the right, as unseen ones go."""
    left, right = (split.below - split.below, split.below), (split.below, split.above)
    if split.missing_left:
        left, right = right, left
    first = nodes.left_starts[node] + 0
    nodes.left_starts[node + 1] = _list_symbols(work, left[0], left[1], nodes.left_codes, first)
    is_long_chain = rules.branches_each_symbol and split.above > _MAX_LISTED_IN_CHAIN
    if rules.lists_right_symbols and not is_long_chain:
        first = nodes.right_starts[node] + 0
        end = _list_symbols(work, right[0], right[1], nodes.right_codes, first)
        nodes.right_starts[node + 1] = end


@inlined
def mark_left_symbols(work: Work, nodes: Nodes, node: int, mark: int) -> None:
    for position in range(nodes.left_starts[node], nodes.left_starts[node + 1]):
        work.goes_left[nodes.left_codes[position] + 1] = mark


@step
def partition(
    table: Table, work: Work, column: int, left_bins: tuple[int, int], start: int, end: int
) -> int:
    """Move the rows that go left to the front, keeping their order; return where they end."""
    rows, spare, cells, goes_left = work.rows, work.spare_rows, table.by_column, work.goes_left
    first, is_symbolic = column * table.n_rows, table.decimals[column] == SYMBOLIC
    lowest, span = left_bins[0], left_bins[1] - left_bins[0]
    middle = start
    # Both sides are written every time, because a branch here could not be predicted.
    for position in range(start, end):
        row = rows[position]
        code = cells[first + row]
        rows[middle] = spare[position - middle] = row
        # The mask turns a code below the lowest into a huge one, which saves a comparison.
        middle += goes_left[code] + 0 if is_symbolic else (code - lowest) & 0xFFFFFFFF <= span
    for position in range(end - middle):
        rows[middle + position] = spare[position]
    return middle

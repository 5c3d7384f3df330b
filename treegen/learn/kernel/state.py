"""What the grower's kernel reads and writes.

A *tally* sums the rows of one bin in `Rules.width` doubles, laid out in one of three ways:

    narrow           rows, sum of labels (numbers, or 0 and 1 for two classes)
    wide, numbers    rows, weight, sum of labels, sum of their squares
    wide, classes    rows, weight, then the weight of each class

A *histogram* is a tally for each bin of a column. Bin 0 holds the missing cells.
"""

from typing import NamedTuple

from treegen.jit import kernel
from treegen.learn.kernel.primitives import Buffer

step = kernel(_nrt=False, no_cfunc_wrapper=True)
inlined = kernel(_nrt=False, no_cfunc_wrapper=True, forceinline=True)

VARIANCE, GINI, ENTROPY, DEVIATION = range(4)

NARROW = 2
WEIGHT, SUM, SQUARES = 1, 2, 3
FIRST_CLASS = 2

MISSING = 0
NONE = -1

# Gains that differ by less than this share of the node's variety are ties, not rounding.
TIE = 1e-10

# The fields of a node that waits on the stack. Its rows are Work.rows[START:END], and the
# held-out rows that reach it are Work.rows[HELD_START:HELD_END].
START, END, HELD_START, HELD_END, DEPTH, PARENT, IS_RIGHT, CHAIN, HAS_HISTOGRAMS = range(9)
FRAME = 9

# The fields of Work.counters.
N_WAITING, N_NODES, RANDOM = range(3)


class Table(NamedTuple):
    """The training rows, with each cell as the number of its bin."""

    n_rows: int
    n_columns: int
    by_column: Buffer
    by_row: Buffer
    """The same cells row after row. Read only where `Rules.dense_rows` is within reach."""
    first_bin: Buffer
    """Where each column starts in `low` and `high`, then where the last one ends."""
    low: Buffer
    high: Buffer
    decimals: Buffer
    """Per column: its decimal places, or one of the kinds in `threshold`."""
    is_mostly_whole: Buffer
    labels: Buffer
    weights: Buffer
    """What each row's count is multiplied by. Read only if `Rules.is_weighted`."""
    n_log_n: Buffer
    """n log n for the whole numbers below `variety.N_LOGS`."""


class Rules(NamedTuple):
    criterion: int
    n_classes: int
    width: int
    is_weighted: bool
    centre: float
    """A typical label. Sums are taken around it, so that they keep their precision."""
    max_depth: int
    min_split: float
    min_leaf: float
    min_side: float
    cohen: float
    trivial: float
    """0 lets a split leave the variety as it is, which an exclusive-or needs."""
    n_draws: int
    branches_each_symbol: bool
    is_classic: bool
    lists_right_symbols: bool
    dense_rows: int
    """Nodes with this many rows keep histograms, which a child inherits by subtraction."""
    luck: float
    luck_per_symbol: float
    """Rows' worth of variety charged per log(cuts) tried, and per symbol grouped."""


class Work(NamedTuple):
    """One tree's rows, and room to work in."""

    counts: Buffer
    """How many times each row of the table is in the sample."""
    rows: Buffer
    spare_rows: Buffer
    leaves: Buffer
    """The leaf reached by the held-out row at each position of `rows`."""
    stack: Buffer
    counters: Buffer
    columns: Buffer
    records: Buffer
    """What each row of the node adds to a tally: two doubles if narrow, or else four."""
    histograms: Buffer
    """A slot per place on the stack: the node's totals, then a histogram per column."""
    histogram: Buffer
    """For one column of a node that has no slot. All zeros between uses."""
    totals: Buffer
    """The node's tally, then the sum of its squared labels."""
    scope: Buffer
    """The tally of the rows that a column is scored on."""
    side: Buffer
    channels: Buffer
    """The positions in a wide tally, past the weight, that are in use at this node."""
    present: Buffer
    """The bins of the current column that hold rows."""
    chosen: Buffer
    """The symbols of the best split so far: one side, then the other."""
    keys: Buffer
    marks: Buffer
    goes_left: Buffer


class Nodes(NamedTuple):
    """The tree so far, as in `ir.Tree`."""

    capacity: int
    symbol_capacity: int
    feature: Buffer
    threshold: Buffer
    left: Buffer
    right: Buffer
    missing_left: Buffer
    weight: Buffer
    value: Buffer
    gain: Buffer
    """The variety that the split removes, less what luck alone would. At a leaf, all of it."""
    priority: Buffer
    """The least gain on the way from the root: a best-first search splits in this order."""
    left_starts: Buffer
    left_codes: Buffer
    right_starts: Buffer
    right_codes: Buffer


class Summary(NamedTuple):
    """The node being split."""

    start: int
    end: int
    slot: int
    """Where its slot starts in `Work.histograms`, or NONE."""
    n_rows: float
    variety: float
    """Its variety times its weight."""
    n_channels: int


class Split(NamedTuple):
    column: int
    gain: float
    below: int
    """A number's last bin on the left, or how many of `Work.chosen` are on one side."""
    above: int
    """A number's first bin on the right, or the length of `Work.chosen`."""
    missing_left: bool

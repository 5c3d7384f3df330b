"""What XGBoost's splits show of the values that were missing in training.

A sparse matrix gives the same trees as a table with gaps in place of its zeros. The two can be told
apart only by where the gaps are, how many there are, and which numbers they resemble.
"""

from functools import cached_property

import numpy as np

from treegen.importers.raw_trees import Indexes, RawTrees
from treegen.ir import LEAF
from treegen.ir.tree import Flags

FEWEST_SPLITS = 10
"""Fewer may all send missing values one way by chance, and so hide that there were any."""
# A table seldom lacks over a third of each column, and a sparse matrix seldom less than half.
_MOST_GAP_SHARE = 0.38
# The estimate of that share is drawn towards none, as if by this many more splits.
_PRIOR_SPLITS = 3
_LOW_CUT_QUANTILE = 0.3
# XGBoost puts an outer cut at x + |x| + margin, or at x - |x| - margin.
_MARGIN, _EXACT_MARGIN = 1e-5, 1e-6


class Splits:
    """The numeric splits of all trees, with an entry in each array for each split."""

    def __init__(self, nodes: RawTrees) -> None:
        splits = nodes.splits[np.diff(nodes.sets.starts)[nodes.splits] == 0]
        weight = np.maximum(nodes.weight, 1e-300)
        children = nodes.children()
        default = np.where(nodes.missing_left, children[0], children[1])
        self.feature, self.missing_left = nodes.feature[splits], nodes.missing_left[splits]
        self.cut = np.nextafter(nodes.threshold[splits].astype(np.float32), np.float32(np.inf))
        """As XGBoost has it: a number below the cut goes left."""
        self.size = weight[splits] / weight[np.repeat(nodes.roots, nodes.sizes)[splits]]
        """The share of its tree's rows that reached the split."""
        self.default_share = weight[default[splits]] / weight[splits]
        """The share of those that took the side for missing values."""
        self.is_first, self.meets_gaps = _under_own_column(nodes, splits, children, default)
        self.margin = np.where(self.cut < 0, -self.cut, self.cut - 2)
        self.is_presence = (self.margin > 0) & (self.margin < 2 * _MARGIN)
        """Whether the cut is below a column of positive numbers, or above a column of ones."""
        rounded = self.cut.astype(np.float64).round(3)
        is_past_round = (self.cut != rounded.astype(np.float32)) & (
            self.cut == (rounded + _MARGIN).astype(np.float32)
        )
        highest = np.full(self.feature.max(initial=0) + 1, -np.inf)
        np.maximum.at(highest, self.feature[~is_past_round], self.cut[~is_past_round])
        self.is_outer = self.is_presence | (is_past_round & (self.cut > 2 * highest[self.feature]))
        """Whether the cut is past all of its column's values, and so parts them from gaps."""
        order = np.argsort(self.feature, kind="stable")
        starts = np.flatnonzero(np.diff(self.feature[order], prepend=-1))
        self.columns: list[Indexes] = np.split(order, starts)[1:]
        """The positions of each tested column's splits."""

    def features_of(self, columns: list[Indexes]) -> list[int]:
        return [self.feature.item(own[0]) for own in columns]

    @cached_property
    def is_exact(self) -> bool:
        """Whether tree_method was "exact", which sends a column without gaps left and not right."""
        return bool(
            self.missing_left.all()
            or self.missing_left[~self.meets_gaps].any()
            or (self.margin[self.is_presence] < 2 * _EXACT_MARGIN).any()
        )

    @cached_property
    def gap_columns(self) -> list[Indexes]:
        """Those of `columns` that are seen to have had missing values."""
        is_telling = self.is_outer | (self.missing_left != self.is_exact)
        return [own for own in self.columns if is_telling[own].any()]

    @property
    def zeros_go_with_gaps(self) -> bool:
        return bool(((self.cut > 0) == self.missing_left).all())

    @cached_property
    def n_flags(self) -> int:
        """The columns that are only ever split into present and absent, as one-hot ones are."""
        return sum(bool(self.is_presence[own].all()) for own in self.columns)

    @cached_property
    def n_columns_with_zeros(self) -> int:
        return sum(map(self._holds_zeros, self.columns))

    def seem_sparse(self) -> bool:
        """Whether the gaps are more like the zeros of a sparse matrix than like a table's."""
        # One or two columns of a table may well have gaps that are many, or that mean "none".
        n_columns = len(self.gap_columns)
        return (
            self._has_scaled_flags()
            or self._is_nearly_empty()
            or (n_columns >= min(2, len(self.columns)) and self._gap_share() > _MOST_GAP_SHARE)
            or (n_columns > 2 and self._low_share() > 0.5)
        )

    def _holds_zeros(self, own: Indexes) -> bool:
        """Whether a column is cut on 0, or is of whole numbers and is cut between 0 and 1."""
        cuts = self.cut[own[~self.is_outer[own]]]
        if not len(cuts):
            return False
        if self.is_exact:  # that method cuts halfway between two values
            return bool(cuts.min() == 0.5 and (cuts % 1 == 0.5).all())
        counts_from_zero = cuts.min() == 1 and not (cuts % 1).any()
        # A sparse column of -1 and 1 has that cut too, but most of its rows are missing.
        is_filled = (
            min([self._least_default_share(own), *self._paired_shares(own)]) < _MOST_GAP_SHARE
        )
        return bool((cuts == 0).any() or (counts_from_zero and is_filled))

    def _least_default_share(self, own: Indexes) -> float:
        """A bound on a column's share of gaps. Splits of few rows are too noisy to count."""
        first = own[self.is_first[own]]
        large = first[self.size[first] >= self.size[first].max() / 4]
        return float(self.default_share[large].min())

    def _is_nearly_empty(self) -> bool:
        """Whether every column sends most rows the way of missing values, seen to be so or not."""
        return len(self.cut) >= FEWEST_SPLITS and all(
            self._least_default_share(own) > 2 * _MOST_GAP_SHARE for own in self.columns
        )

    def _has_scaled_flags(self) -> bool:
        """Whether several columns have one odd cut, above which most rows lie.

        That is how a sparse one-hot column looks once it is scaled. A dense one has most rows
        below its cut, or if it was standardised, has its cut below 1.
        """
        pairs = [
            own
            for own in self.columns
            if len(own) > 1
            and not self.missing_left[own].any()
            and (self.cut[own] == self.cut[own[0]]).all()
            and self.cut[own[0]] % 0.5
        ]
        is_flag = [
            self.cut[own[0]] > 1 and np.average(self.default_share[own], None, self.size[own]) > 0.5
            for own in pairs
        ]
        return bool(sum(is_flag) > max(1, len(pairs) / 2))

    def _paired_shares(self, own: Indexes) -> list[float]:
        """An estimate of a column's share of gaps, if it has a pair of splits to give one.

        Take two splits at neighbouring cuts that send missing values opposite ways. Their sides for
        missing values hold each present row once between them, and each missing row twice.
        """
        first = own[self.is_first[own]]
        first = first[np.argsort(self.cut[first], kind="stable")]
        shares, sides = self.default_share[first], self.missing_left[first]
        twice = (shares[:-1] + shares[1:] - 1)[sides[:-1] != sides[1:]]
        return [float(np.median(twice))] if len(twice) else []

    def _gap_share(self) -> float:
        """An estimate of the share of missing values in the columns that have any."""
        total, n_splits = 0.0, _PRIOR_SPLITS
        for own in self.gap_columns:
            # Without a pair, take it that gaps join the larger part of the other rows.
            (share,) = self._paired_shares(own) or [2 * self._least_default_share(own) - 1]
            total += self.is_first[own].sum() * share
            n_splits += self.is_first[own].sum()
        return total / n_splits

    def _low_share(self) -> float:
        """How often missing values go with the lowest numbers, in the columns of positive numbers.

        A gap in a table usually stands for a typical value, so at a low cut it goes right.
        """
        is_low = np.zeros(len(self.cut), np.bool_)
        for own in self.gap_columns:
            own = own[self.meets_gaps[own] & ~self.is_outer[own]]
            if len(own) and (cuts := self.cut[own]).min() > 0:
                is_low[own] = cuts <= np.quantile(cuts, _LOW_CUT_QUANTILE, method="lower")
        return float(self.size[is_low & self.missing_left].sum() / (self.size[is_low].sum() + 1))


def _under_own_column(
    nodes: RawTrees, splits: Indexes, children: Indexes, default: Indexes
) -> tuple[Flags, Flags]:
    """Whether each split is the first on its column, and whether that column's gaps reach it."""
    parent = np.full(len(nodes.left), LEAF)
    parent[children[:, nodes.splits]] = nodes.splits
    is_first, meets_gaps = np.ones((2, len(splits)), np.bool_)
    climbing, at = np.arange(len(splits)), splits
    while len(climbing):
        has_parent = parent[at] != LEAF
        climbing, below = climbing[has_parent], at[has_parent]
        at = parent[below]
        is_own = nodes.feature[at] == nodes.feature[splits[climbing]]
        is_first[climbing[is_own]] = False
        meets_gaps[climbing[is_own & (default[at] != below)]] = False
    return is_first, meets_gaps

"""Fold each column's stages into the splits, so that the trees test the raw inputs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import ModelError
from treegen.importers.ensemble import Ensemble
from treegen.importers.inputs import Input, describe_input
from treegen.importers.nodes import Nodes
from treegen.importers.ranges import raw_thresholds, special_ranges
from treegen.importers.stages import Column, Monotone, Stage, Values, apply_stages
from treegen.importers.stretches import Stretches, spell_out, stretches_of
from treegen.ir import LEAF, Floats, SymbolSets, Tree

Indexes = NDArray[np.intp]
Sides = NDArray[np.bool_]

_LOWEST = float(np.finfo(np.float64).min)


def fold(ensemble: Ensemble, names: Sequence[str]) -> tuple[list[Input], list[Tree]]:
    splits = _Splits(ensemble.nodes.in_order())
    if not ensemble.has_split_values:
        splits.average_leaves()
    columns_of: list[list[Column]] = [[] for _ in names]
    tested_of: list[list[tuple[Column, Indexes]]] = [[] for _ in names]
    for column in ensemble.columns:
        columns_of[column.source].append(column)
    set_sizes = np.diff(splits.library_sets.starts)
    for index, nodes in splits.by_column(len(ensemble.columns)):
        column = ensemble.columns[index]
        if not column.has_sets and set_sizes[nodes].any():
            raise ModelError(f"A split lists categories of {names[column.source]!r}, a number.")
        tested_of[column.source].append((column, nodes))
        splits.feature[nodes] = column.source
    inputs = []
    # Plain numbers that pass through the same stages are folded together, which is far quicker.
    alike: dict[Column, list[Indexes]] = {}
    for name, columns, tested in zip(names, columns_of, tested_of, strict=True):
        raw = describe_input(name, columns, [column for column, _ in tested])
        if raw.feature.is_symbolic:
            splits.fold_symbols(raw, tested)
        elif all(isinstance(stage, Monotone) for column, _ in tested for stage in column.stages):
            for column, nodes in tested:
                alike.setdefault(Column(0, column.stages), []).append(nodes)
        elif gap := splits.fold_numbers(name, tested):
            raw = replace(raw, feature=replace(raw.feature, missing_range=gap))
        inputs.append(raw)
    for column, groups in alike.items():
        splits.fold_numbers("", [(column, np.concatenate(groups))])
    return inputs, spell_out(splits.trees(), splits.stretches, names)


class _Splits:
    """The nodes of all trees end to end, as the library has them and as they become."""

    def __init__(self, nodes: Nodes) -> None:
        n_nodes = len(nodes.left)
        self.library = nodes
        self.library_sets = _symbol_sets({n: sorted(s) for n, s in nodes.sets.items()}, n_nodes)
        self.feature = np.full(n_nodes, LEAF, np.int32)
        self.threshold = np.zeros(n_nodes)
        self.missing_left = np.zeros(n_nodes, np.bool_)
        self.is_swapped = np.zeros(n_nodes, np.bool_)
        self.weight = np.maximum(nodes.weight, 0.0)  # a custom objective's Hessians can be negative
        self.value = nodes.value
        self.sets: dict[int, Indexes] = {}
        self.stretches: dict[int, Stretches] = {}

    def average_leaves(self) -> None:
        """Give splits their weights and values, for all trees in one pass over the depths."""
        left, right = self.library.children
        no_sets = SymbolSets.empty(len(left))
        joined = self._tree(slice(None), left, right, no_sets, no_sets)
        averaged = joined.with_split_values(self.library.roots)
        self.weight, self.value = averaged.weight, averaged.value

    def by_column(self, n_columns: int) -> list[tuple[int, Indexes]]:
        nodes = np.flatnonzero(self.library.left != LEAF)
        tested = self.library.feature[nodes].astype(np.int64)
        if len(strays := tested[(tested < 0) | (tested >= n_columns)]):
            raise ModelError(f"A split tests column {strays[0]}, but there are {n_columns}.")
        nodes = nodes[np.argsort(tested.astype(np.min_scalar_type(n_columns)), kind="stable")]
        ends = pairwise([0, *np.cumsum(np.bincount(tested)).tolist()])
        return [(index, nodes[low:high]) for index, (low, high) in enumerate(ends) if high > low]

    def goes_left(self, column: Column, nodes: Indexes, values: Values) -> Sides:
        """(nodes, values): the library's side for values that have passed all stages."""
        values = values.astype(np.float64, copy=False)
        if column.has_sets:
            sets = self.library_sets.take(nodes, np.ones(len(nodes), np.bool_))
            codes, position = np.unique(values, return_inverse=True)
            owner = np.repeat(np.arange(len(nodes)), np.diff(sets.starts))
            place = np.searchsorted(codes, sets.codes).clip(max=len(codes) - 1)
            is_among = codes[place] == sets.codes
            is_listed = np.zeros((len(nodes), len(codes)), np.bool_)
            is_listed[owner[is_among], place[is_among]] = True
            passes = is_listed[:, position]
        else:
            passes = values <= self.library.threshold[nodes, None]
        missing_left = self.library.missing_left[nodes, None] != 0
        return np.where(np.isnan(values), missing_left, passes)

    def fold_symbols(self, raw: Input, tested: Sequence[tuple[Column, Indexes]]) -> None:
        every_case = np.array([*raw.categories, object(), math.nan], object)
        # The columns of a one-hot encoder share their first stages, which are the slow ones.
        read: dict[tuple[Stage, ...], Values] = {}
        for column, all_nodes in tested:
            n_first = column.n_leading_fills + 1
            first, rest = column.stages[:n_first], column.stages[n_first:]
            if first not in read:
                read[first] = apply_stages(first, every_case)
            values = apply_stages(rest, read[first])
            for nodes in np.array_split(all_nodes, 1 + len(all_nodes) * len(values) // 10**7):
                sides = self.goes_left(column, nodes, values)
                # The IR sends an unseen symbol right.
                self.is_swapped[nodes] = sides[:, -2]
                sides = sides != sides[:, [-2]]
                self.missing_left[nodes] = sides[:, -1]
                self.sets.update(
                    zip(nodes.tolist(), map(np.flatnonzero, sides[:, :-2]), strict=True)
                )

    def fold_numbers(
        self, name: str, tested: Sequence[tuple[Column, Indexes]]
    ) -> tuple[float, float] | None:
        """Returns the range of numbers that must count as missing, if that is all it takes."""
        ranges = special_ranges(name, [column for column, _ in tested])
        probes = np.append(ranges.ravel(), math.nan)
        nodes = np.concatenate([each for _, each in tested])
        threshold = np.concatenate([self._raw_thresholds(*pair) for pair in tested])
        sides = np.concatenate(
            [self.goes_left(c, each, apply_stages(c.stages, probes)) for c, each in tested]
        )
        missing_left, at_ends = sides[:, -1], sides[:, :-1].reshape(len(nodes), len(ranges), 2)
        is_odd = (at_ends != (ranges <= threshold[:, None, None])).any(axis=2)
        odd_ranges = np.flatnonzero(is_odd.any(axis=0))

        # A test that no number passes is the reverse of one that all do.
        is_swapped = self.is_swapped[nodes] = np.isnan(threshold)
        self.threshold[nodes] = np.where(is_swapped, np.inf, np.maximum(threshold, _LOWEST))
        self.missing_left[nodes] = missing_left != is_swapped

        if len(odd_ranges) == 1 and (at_ends[:, odd_ranges[0]] == missing_left[:, None]).all():
            low, high = ranges[odd_ranges[0]].tolist()
            return low, high
        for at in np.flatnonzero(is_odd.any(axis=1)).tolist():
            odd_sides = at_ends[at, is_odd[at], 0] != is_swapped[at]
            node = nodes.item(at)
            self.stretches[node] = stretches_of(self.threshold[node], ranges[is_odd[at]], odd_sides)
        return None

    def _raw_thresholds(self, column: Column, nodes: Indexes) -> Floats:
        def passes(constant: Values) -> Sides:
            return self.goes_left(column, nodes, constant)[:, 0]

        return raw_thresholds(column, self.library.threshold[nodes], passes)

    def trees(self) -> list[Tree]:
        nodes = self.library
        left = np.where(self.is_swapped, nodes.right, nodes.left).astype(np.int32)
        right = np.where(self.is_swapped, nodes.left, nodes.right).astype(np.int32)
        every = _symbol_sets(self.sets, len(left))
        no_sets = {size: SymbolSets.empty(size) for size in set(nodes.sizes)}
        trees = []
        for root, size, output in zip(
            nodes.roots.tolist(), nodes.sizes, nodes.outputs, strict=True
        ):
            sets = empty = no_sets[size]
            if self.sets:
                starts = every.starts[root : root + size + 1]
                sets = SymbolSets(starts - starts[0], every.codes[starts[0] : starts[-1]])
            trees.append(self._tree(slice(root, root + size), left, right, sets, empty, output))
        return trees

    def _tree(
        self,
        span: slice,
        left: NDArray[Any],
        right: NDArray[Any],
        left_symbols: SymbolSets,
        right_symbols: SymbolSets,
        output: int = 0,
    ) -> Tree:
        return Tree(
            feature=self.feature[span],
            threshold=self.threshold[span],
            left=left[span],
            right=right[span],
            missing_left=self.missing_left[span],
            left_symbols=left_symbols,
            right_symbols=right_symbols,
            weight=self.weight[span],
            value=self.value[span],
            output=output,
        )


def _symbol_sets(sets: Mapping[int, Any], n_nodes: int) -> SymbolSets:
    """From ascending codes by node."""
    nodes = sorted(sets)
    sizes = np.zeros(n_nodes + 1, np.int64)
    sizes[1:][nodes] = [len(sets[node]) for node in nodes]
    return SymbolSets(np.cumsum(sizes), np.concatenate([[], *(sets[node] for node in nodes)]))

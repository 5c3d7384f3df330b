"""Fold each column's stages into the splits, so that the trees test the raw inputs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import ModelError
from treegen.importers.ensemble import Ensemble
from treegen.importers.inputs import Input, describe_input
from treegen.importers.ranges import raw_thresholds, special_ranges
from treegen.importers.stages import Column, Monotone, Stage, Values, apply_stages
from treegen.importers.stretches import Stretches, spell_out, stretches_of
from treegen.ir import LEAF, Floats, SymbolSets, Tree

Nodes = NDArray[np.intp]
Sides = NDArray[np.bool_]

_LOWEST = float(np.finfo(np.float64).min)


def fold(ensemble: Ensemble, names: Sequence[str]) -> tuple[list[Input], list[Tree]]:
    splits = _Splits(ensemble.trees)
    if not ensemble.has_split_values:
        splits.average_leaves()
    columns_of: list[list[Column]] = [[] for _ in names]
    tested_of: list[list[tuple[Column, Nodes]]] = [[] for _ in names]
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
    alike: dict[Column, list[Nodes]] = {}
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

    def __init__(self, trees: Sequence[Tree]) -> None:
        self.library_trees = trees
        self.library_threshold = np.concatenate([tree.threshold for tree in trees])
        self.library_missing_left = np.concatenate([tree.missing_left for tree in trees])
        self.library_sets = SymbolSets(
            np.cumsum(np.concatenate([[0], *(np.diff(t.left_symbols.starts) for t in trees)])),
            np.concatenate([tree.left_symbols.codes for tree in trees]),
        )
        self.feature = np.concatenate([tree.feature for tree in trees])
        self.threshold = np.zeros(len(self.feature))
        self.missing_left = np.zeros(len(self.feature), np.bool_)
        self.is_swapped = np.zeros(len(self.feature), np.bool_)
        self.weight = [tree.weight for tree in trees]
        self.value = [tree.value for tree in trees]
        self.sets: dict[int, Nodes] = {}
        self.stretches: dict[int, Stretches] = {}

    def average_leaves(self) -> None:
        """Give splits their weights and values, for all trees in one pass over the depths."""
        trees = self.library_trees
        sizes = np.array([tree.n_nodes for tree in trees])
        roots = np.cumsum(sizes) - sizes
        children = np.concatenate([(tree.left, tree.right) for tree in trees], axis=1)
        left, right = np.where(children == LEAF, LEAF, children + np.repeat(roots, sizes))
        joined = replace(
            trees[0],
            left=left,
            right=right,
            weight=np.concatenate(self.weight),
            value=np.concatenate(self.value),
        ).with_split_values(roots)
        spans = list(map(slice, roots.tolist(), (roots + sizes).tolist()))
        self.weight = [joined.weight[span] for span in spans]
        self.value = [joined.value[span] for span in spans]

    def by_column(self, n_columns: int) -> list[tuple[int, Nodes]]:
        is_split = np.concatenate([tree.left != LEAF for tree in self.library_trees])
        nodes = np.flatnonzero(is_split)
        tested = self.feature[nodes]
        if len(strays := tested[(tested < 0) | (tested >= n_columns)]):
            raise ModelError(f"A split tests column {strays[0]}, but there are {n_columns}.")
        nodes = nodes[np.argsort(tested.astype(np.min_scalar_type(n_columns)), kind="stable")]
        ends = pairwise([0, *np.cumsum(np.bincount(tested)).tolist()])
        return [(index, nodes[low:high]) for index, (low, high) in enumerate(ends) if high > low]

    def goes_left(self, column: Column, nodes: Nodes, values: Values) -> Sides:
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
            passes = values <= self.library_threshold[nodes, None]
        return np.where(np.isnan(values), self.library_missing_left[nodes, None], passes)

    def fold_symbols(self, raw: Input, tested: Sequence[tuple[Column, Nodes]]) -> None:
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
        self, name: str, tested: Sequence[tuple[Column, Nodes]]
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

    def _raw_thresholds(self, column: Column, nodes: Nodes) -> Floats:
        def passes(constant: Values) -> Sides:
            return self.goes_left(column, nodes, constant)[:, 0]

        return raw_thresholds(column, self.library_threshold[nodes], passes)

    def trees(self) -> list[Tree]:
        sizes = np.zeros(len(self.feature) + 1, np.int64)
        ordered = sorted(self.sets)
        sets: list[NDArray[Any]] = [self.sets[node] for node in ordered]
        sizes[1:][ordered] = list(map(len, sets))
        starts, codes = np.cumsum(sizes), np.concatenate([np.zeros(0, np.intp), *sets])
        ends = pairwise([0, *np.cumsum([tree.n_nodes for tree in self.library_trees]).tolist()])
        return [
            replace(
                tree,
                weight=weight,
                value=value,
                feature=self.feature[low:high],
                threshold=self.threshold[low:high],
                left=np.where(self.is_swapped[low:high], tree.right, tree.left),
                right=np.where(self.is_swapped[low:high], tree.left, tree.right),
                missing_left=self.missing_left[low:high],
                left_symbols=SymbolSets(
                    starts[low : high + 1] - starts[low], codes[starts[low] : starts[high]]
                ),
            )
            for tree, weight, value, (low, high) in zip(
                self.library_trees, self.weight, self.value, ends, strict=True
            )
        ]

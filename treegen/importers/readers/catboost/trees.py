"""Read CatBoost's symmetric or nested trees. Each field is taken from all trees at once."""

from typing import Any, NamedTuple

import numpy as np

from treegen.errors import ModelError
from treegen.importers.raw_trees import Indexes, RawTrees
from treegen.importers.readers.catboost.features import Features
from treegen.importers.readers.fields import Field
from treegen.ir import Floats

_MAX_SYMMETRIC_DEPTH = 16


class _Layout(NamedTuple):
    """The splits of all trees. Each tree numbers its splits first, and then its leaves."""

    n_splits: Indexes
    tests: Field
    test_of: Indexes
    if_false: Indexes
    if_true: Indexes
    values: Floats
    weights: Floats


def read_trees(
    trees: Field, is_symmetric: bool, features: Features, n_scores: int, scale: float
) -> RawTrees:
    if not len(trees):
        raise ModelError("The model has no trees.")
    layout = (_symmetric if is_symmetric else _nested)(trees, n_scores)
    column, threshold, missing_left, code = (
        each[layout.test_of] for each in features.tests(layout.tests)
    )
    # A set goes left, and CatBoost sends the category that a test picks out to the true side.
    with_sets = np.flatnonzero(code >= 0)
    left, right = layout.if_false, layout.if_true
    left[with_sets], right[with_sets] = right[with_sets], left[with_sets]
    return RawTrees.of_splits_and_leaves(
        layout.n_splits,
        splits={
            "feature": column,
            "threshold": threshold,
            "left": left,
            "right": right,
            "missing_left": missing_left,
        },
        leaves={"weight": layout.weights, "value": layout.values.reshape(-1, n_scores) * scale},
        sets=(with_sets, code[with_sets]),
        outputs=np.zeros(len(trees), np.intp),
    )


def _symmetric(trees: Field, n_scores: int) -> _Layout:
    tests = trees.each("splits", None)
    tests.value = [each or [] for each in tests.value]  # a lone leaf has null
    depths = tests.lengths()
    if depths.max() > _MAX_SYMMETRIC_DEPTH:
        raise tests.wrong("is deeper than CatBoost allows")
    values = trees.each("leaf_values").joined(n_scores << depths).numbers()
    weights = trees.each("leaf_weights").joined(1 << depths).numbers()
    # Test d sets bit d of the leaf's number, so the last test is the root of a heap.
    n_splits, ends = (1 << depths) - 1, depths.cumsum()
    levels = np.repeat(ends, depths) - 1 - np.arange(ends[-1])
    top_down = np.repeat(ends - depths, depths) + levels
    test_of = np.repeat(top_down, 1 << levels[top_down])
    own = np.arange(len(test_of)) - np.repeat(n_splits.cumsum() - n_splits, n_splits)
    if_false = (2 * own + 1).astype(np.int32)
    return _Layout(n_splits, tests.flattened(), test_of, if_false, if_false + 1, values, weights)


def _nested(trees: Field, n_scores: int) -> _Layout:
    tests, leaves, children, n_splits = [], [], [], []
    for root in trees:
        try:
            own_splits, own_leaves, own_children = _walk(root.value)
        except (KeyError, TypeError):
            raise root.wrong("has a split without two children") from None
        tests += [node["split"] for node in own_splits]
        leaves += own_leaves
        children += own_children
        n_splits.append(len(own_splits))
    counts, listed = np.array(n_splits), Field(leaves, "The leaves")
    pairs = np.array(children, np.intp).reshape(-1, 2).T
    if_false, if_true = np.where(pairs < 0, np.repeat(counts, counts) + ~pairs, pairs)
    values = listed.each("value")
    if n_scores > 1:
        values = values.joined(np.full(len(leaves), n_scores))
    return _Layout(
        counts,
        Field(tests, "The splits"),
        np.arange(len(tests)),
        if_false,
        if_true,
        values.numbers(),
        listed.each("weight").numbers(),
    )


def _walk(root: Any) -> tuple[list[Any], list[Any], list[int]]:
    """A tree's splits and leaves, and each split's two children, with leaf `n` as `~n`."""
    splits, leaves = ([root], []) if "split" in root else ([], [root])
    children = []
    for node in splits:
        for child in (node["left"], node["right"]):
            children.append(len(splits) if "split" in child else ~len(leaves))
            (splits if "split" in child else leaves).append(child)
    return splits, leaves, children

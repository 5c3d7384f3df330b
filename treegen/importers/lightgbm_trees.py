"""Read the Tree= blocks of a LightGBM model. Each field is parsed for all trees at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.importers.document import Field
from treegen.importers.ensemble import unsupported
from treegen.importers.nodes import Nodes, set_bits
from treegen.ir import LEAF, Floats

# The parts of a split's decision_type.
_IS_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8


def read_trees(blocks: Sequence[Field], n_inputs: int, n_scores: int, slope: float) -> Nodes:
    """A split tests column `i`, `n_inputs + i` if zero is missing, or `2 * n_inputs + i` by set."""
    if any(block.value.get("is_linear", "0") != "0" for block in blocks):
        raise unsupported("LightGBM's linear trees (linear_tree=True)")
    n_leaves = _joined(blocks, "num_leaves", np.ones(len(blocks), np.int64)).integers(least=1)
    n_splits = n_leaves - 1
    value = _joined(blocks, "leaf_value", n_leaves).numbers() * slope
    # A lone leaf may have no count.
    has_counts = np.array([bool(block.value.get("leaf_count")) for block in blocks], np.bool_)
    weight = np.zeros(len(value))
    weight[np.repeat(has_counts, n_leaves)] = _joined(
        blocks, "leaf_count", n_leaves * has_counts
    ).numbers()
    column, threshold, missing_left = _tests(blocks, n_splits, n_inputs)

    # Each tree's splits come first, and then its leaves.
    sizes = np.column_stack([n_splits, n_leaves]).ravel()
    is_split = np.repeat(np.resize([True, False], len(sizes)), sizes)

    def per_node(of_splits: Any, of_leaves: Any) -> NDArray[Any]:
        array = np.empty(len(is_split), np.result_type(of_splits, of_leaves))
        array[is_split], array[~is_split] = of_splits, of_leaves
        return array

    sets, ends = {}, np.cumsum(n_splits)
    has_set = column >= 2 * n_inputs
    for index in np.unique(np.searchsorted(ends, np.flatnonzero(has_set), "right")).tolist():
        own = slice(ends[index] - n_splits[index], ends[index])
        root = 2 * int(own.start) + index
        for node, codes in _sets(blocks[index], threshold[own], has_set[own]).items():
            sets[root + node] = codes
    return Nodes(
        feature=per_node(column, LEAF),
        threshold=per_node(threshold, 0.0),
        left=per_node(_children(blocks, "left_child", n_splits), LEAF),
        right=per_node(_children(blocks, "right_child", n_splits), LEAF),
        missing_left=per_node(missing_left, False),
        weight=per_node(0.0, weight),
        value=per_node(0.0, value)[:, None],
        sets=sets,
        sizes=(n_splits + n_leaves).tolist(),
        outputs=[index % n_scores for index in range(len(blocks))],
    )


def _joined(blocks: Sequence[Field], key: str, counts: NDArray[np.int64]) -> Field:
    """The numbers under `key` in all trees, of which each must have its count."""
    lines = [block.value.get(key, "").strip() for block in blocks]
    for block, line, count in zip(blocks, lines, counts.tolist(), strict=True):
        if (found := line.count(" ") + bool(line)) != count:
            raise block.get(key, "").wrong(f"has {found:,} entries where {count:,} belong")
    numbers = Field(" ".join(filter(None, lines)), f"A tree's {key}").words()
    return Field(numbers.array(int(counts.sum())), numbers.path)


def _tests(
    blocks: Sequence[Field], n_splits: NDArray[np.int64], n_inputs: int
) -> tuple[NDArray[np.int64], Floats, NDArray[np.bool_]]:
    """Each split's column, threshold and side for NaN."""
    feature = _joined(blocks, "split_feature", n_splits).integers(most=n_inputs - 1)
    decision = _joined(blocks, "decision_type", n_splits).integers(most=11)
    thresholds = _joined(blocks, "threshold", n_splits)
    threshold = thresholds.numbers(finite=False)
    if np.isnan(threshold).any():
        raise thresholds.wrong("holds NaN")
    has_set = decision & _IS_CATEGORICAL > 0
    # A split that knows of no missing values reads NaN as zero.
    has_default = decision & (_ZERO_IS_MISSING | _NAN_IS_MISSING) > 0
    missing_left = np.where(has_default, decision & _DEFAULT_LEFT > 0, threshold >= 0) & ~has_set
    column = feature + n_inputs * np.where(has_set, 2, decision & _ZERO_IS_MISSING > 0)
    return column, threshold, missing_left


def _children(blocks: Sequence[Field], key: str, n_splits: NDArray[np.int64]) -> NDArray[np.int64]:
    """As node numbers. The file writes leaf `n` as `~n`."""
    child = _joined(blocks, key, n_splits).integers(least=-(2**31))
    own_splits = np.repeat(n_splits, n_splits)
    if len(strays := np.flatnonzero((child >= own_splits) | (~child > own_splits))):
        block = blocks[int(np.searchsorted(np.cumsum(n_splits), strays[0], "right"))]
        raise block[key].wrong(f"holds {child[strays[0]]}, which is out of range")
    return np.where(child < 0, own_splits + ~child, child)


def _sets(fields: Field, threshold: Floats, has_set: NDArray[np.bool_]) -> dict[int, list[int]]:
    words = fields["cat_threshold"].words().integers(most=2**32 - 1)
    n_sets = int(has_set.sum())
    ends = fields["cat_boundaries"].words().integers(n_sets + 1, most=len(words))
    numbers = Field(threshold[has_set], fields["threshold"].path).integers(most=n_sets - 1)
    if (np.diff(ends) <= 0).any() or len(set(numbers.tolist())) < n_sets:
        raise fields["cat_boundaries"].wrong("does not match the categorical splits")
    nodes = np.flatnonzero(has_set).tolist()
    return {n: set_bits(words[ends[j] : ends[j + 1]]) for n, j in zip(nodes, numbers, strict=True)}

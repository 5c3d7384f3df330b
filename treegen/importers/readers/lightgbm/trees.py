"""Read the Tree= blocks of a LightGBM model. Each field is parsed for all trees at once."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.importers.ensemble import unsupported
from treegen.importers.raw_trees import Indexes, RawTrees, bitset_members
from treegen.importers.readers.fields import Field, damaged, parse_json
from treegen.ir import Floats
from treegen.ir.tree import Flags

# The parts of a split's decision_type.
_IS_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8
AS_NUMBER, AS_NUMBER_BUT_ZERO, AS_CODE = READINGS = range(3)
"""How a split reads its input `i`. It tests column `len(READINGS) * i + reading`."""

_SPACES_TO_COMMAS = bytes.maketrans(b" ", b",")


class Blocks:
    """The `key=value` lines of the header, and of each tree."""

    def __init__(self, lines: Sequence[bytes]) -> None:
        self._values: dict[bytes, dict[int, bytes]] = defaultdict(dict)
        values, tree = self._values, -1
        for line in lines:
            key, _, value = line.partition(b"=")
            if key == b"Tree":
                tree += 1
            values[key][tree] = value
        self.n_trees = tree + 1

    def header(self) -> Field:
        found = {key: values[-1] for key, values in self._values.items() if -1 in values}
        try:
            return Field({key.decode(): value.decode() for key, value in found.items()}, "header")
        except UnicodeDecodeError:
            raise damaged("The header is not UTF-8") from None

    def first(self, key: str) -> bytes:
        """The first tree's first number for this key, as it is written."""
        return self._values[key.encode()].get(0, b"").partition(b" ")[0]

    def each(self, key: str) -> Field:
        """A list of numbers for each tree, which is empty if the tree lacks the key."""
        line_of = self._values[key.encode()].get
        lines = b"],[".join([line_of(tree, b"").strip() for tree in range(self.n_trees)])
        lines = lines.translate(_SPACES_TO_COMMAS)
        if b"i" in lines:
            lines = lines.replace(b"inf", b"Infinity")
        lists = parse_json(b"[[%s]]" % lines, f"Tree[].{key}")
        if len(lists) != self.n_trees:
            raise lists.wrong("holds something that is not a number")
        return lists


def read_trees(blocks: Blocks, n_inputs: int, n_scores: int, slope: float) -> RawTrees:
    if not blocks.n_trees:
        raise damaged("The model has no trees")
    if blocks.each("is_linear").joined().flags().any():
        raise unsupported("LightGBM's linear trees (linear_tree=True)")
    n_leaves = blocks.each("num_leaves").joined(np.ones(blocks.n_trees, np.intp)).integers(least=1)
    n_splits = n_leaves - 1
    value = blocks.each("leaf_value").joined(n_leaves).numbers() * slope
    counts, weight = blocks.each("leaf_count"), np.zeros(len(value))
    has_counts = counts.lengths() > 0  # a lone leaf may have none
    weight[np.repeat(has_counts, n_leaves)] = counts.joined(n_leaves * has_counts).numbers()

    feature = blocks.each("split_feature").joined(n_splits).integers(most=n_inputs - 1)
    decision = blocks.each("decision_type").joined(n_splits).integers(most=11).astype(np.uint8)
    thresholds = blocks.each("threshold").joined(n_splits)
    threshold = thresholds.numbers(finite=False)
    if np.isnan(threshold).any():
        raise thresholds.wrong("holds NaN")
    has_set = decision & _IS_CATEGORICAL > 0
    # A split that knows of no missing values reads NaN as zero.
    has_default = decision & (_ZERO_IS_MISSING | _NAN_IS_MISSING) > 0
    missing_left = np.where(has_default, decision & _DEFAULT_LEFT > 0, threshold >= 0) & ~has_set
    reading = np.where(has_set, AS_CODE, decision & _ZERO_IS_MISSING > 0)
    return RawTrees.of_splits_and_leaves(
        n_splits,
        splits={
            "feature": len(READINGS) * feature + reading,
            "threshold": threshold,
            "left": _children(blocks.each("left_child"), n_splits),
            "right": _children(blocks.each("right_child"), n_splits),
            "missing_left": missing_left,
        },
        leaves={"weight": weight, "value": value[:, None]},
        sets=_sets(blocks, n_splits, threshold, has_set),
        outputs=np.arange(blocks.n_trees) % n_scores,
    )


def _children(lists: Field, n_splits: Indexes) -> NDArray[Any]:
    """As node numbers. The file writes leaf `n` as `~n`."""
    child = lists.joined(n_splits).integers(least=-(2**31))
    own_splits = np.repeat(n_splits, n_splits)
    if (is_stray := (child >= own_splits) | (~child > own_splits)).any():
        raise lists.wrong(f"holds {child[is_stray][0]}, which is out of range")
    numbers: NDArray[Any] = child + (child < 0) * (own_splits + ~child - child)
    return numbers.astype(np.int32)


def _sets(
    blocks: Blocks, n_splits: Indexes, threshold: Floats, has_set: Flags
) -> tuple[Indexes, Indexes]:
    """The threshold of such a split is the number of a bit set among those of its tree."""
    splits = np.flatnonzero(has_set)
    if not len(splits):
        return splits, splits
    tree = np.searchsorted(n_splits.cumsum(), splits, "right")
    n_sets = np.bincount(tree, minlength=len(n_splits))
    words, bounds = blocks.each("cat_threshold"), blocks.each("cat_boundaries")
    n_words, n_bounds = words.lengths(), n_sets + (n_sets > 0)
    ends = bounds.joined(n_bounds).integers() + np.repeat(n_words.cumsum() - n_words, n_bounds)
    is_last = np.diff(np.repeat(np.arange(len(n_sets)), n_bounds), append=-1) != 0
    numbers = Field(threshold[splits], "Tree[].threshold").integers()
    set_of = numbers + (n_sets.cumsum() - n_sets)[tree]
    is_filled = np.array_equal(ends[is_last], n_words.cumsum()[n_sets > 0])
    is_one_each = (numbers < n_sets[tree]).all() and len(np.unique(set_of)) == len(splits)
    if ends[0] or (np.diff(ends) < ~is_last[:-1]).any() or not is_filled or not is_one_each:
        raise bounds.wrong("does not match the categorical splits")
    owners, codes = bitset_members(words.joined().integers(most=2**32 - 1), ends[~is_last])
    owners = splits[np.argsort(set_of)][owners]
    order = np.argsort(owners, kind="stable")
    return owners[order], codes[order]

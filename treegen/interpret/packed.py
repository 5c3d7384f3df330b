"""All of a model's trees in a few flat arrays, laid out so that a step needs no branch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.ir import LEAF, Combine, Floats, Model, Tree

Array = NDArray[Any]

NODE = np.dtype([("bound", "f8"), ("child", "u4"), ("column", "u2"), ("sign", "i2")])
"""A row goes to `child + 1` if `x * sign >= bound`, and otherwise to `child`.

NaN fails every comparison, so `child` is the side that missing values take. A leaf is its own
child, with a bound of NaN. At a symbolic split, a listed symbol reverses the outcome.
"""

SYMBOL_SET = np.dtype([("start", "i8"), ("below", "i4"), ("size", "i4")])
"""The symbols that a node lists. If `size` is positive, bit `start + code - below` says whether
a code is listed, and bits `start` and `start + size` are clear. If it is negative, the set is
the `-size` codes from `start`."""

TREE = np.dtype([("root", "i8"), ("values", "i8"), ("output", "i8"), ("width", "i8")])
"""Node n adds the `width` values from `values + n * width` to the scores from `output`."""

# A set whose codes lie further apart than this is searched, since its bits would be too many.
_FREE_BITS, _BITS_PER_CODE = 1024, 64


class Packed(NamedTuple):
    trees: Array
    nodes: Array
    sets: Array
    """One per node, or none at all if no split lists a symbol."""
    bits: Array
    codes: Array
    values: Floats
    original: Array
    """Each node's number in its own tree."""


def pack(model: Model) -> Packed:
    """Each tree keeps its range of positions, with the two children of a split side by side."""
    sizes = np.array([tree.n_nodes for tree in model.trees])
    roots = np.cumsum(sizes) - sizes
    nodes, original = np.empty(sizes.sum(), NODE), np.empty(sizes.sum(), np.int32)
    is_symbolic = np.array([feature.is_symbolic for feature in model.inputs] + [False])
    for batch in _batches(roots):
        first, last = roots[batch][0], roots[batch][-1] + sizes[batch][-1]
        nodes[first:last], original[first:last] = _nodes(model.trees[batch], first, is_symbolic)
    orders = np.split(original, roots[1:])
    trees = np.empty(len(sizes), TREE)
    trees["root"] = roots
    trees["output"] = [tree.output for tree in model.trees]
    trees["width"] = widths = np.array([tree.width for tree in model.trees])
    trees["values"] = np.cumsum(sizes * widths) - (sizes + roots) * widths
    values = np.empty(sizes @ widths)
    parts = np.split(values, np.cumsum(sizes * widths)[:-1])
    for tree, order, part in zip(model.trees, orders, parts, strict=True):
        node_values(model, tree).take(order, 0, part.reshape(-1, tree.width), "clip")
    return Packed(trees, nodes, *_symbol_sets(model.trees, orders), values, original)


def node_values(model: Model, tree: Tree) -> Floats:
    """What each node adds to the scores. In a vote, a leaf gives 1 to its first largest class."""
    if model.combine is not Combine.VOTE:
        return tree.value
    votes = np.arange(tree.width) == tree.value.argmax(axis=1)[:, None]
    return np.where((tree.feature == LEAF)[:, None], votes, tree.value)


def joined(trees: Sequence[Tree], name: str) -> Array:
    return np.concatenate([getattr(tree, name) for tree in trees])


def _batches(roots: Array, n_nodes: int = 50_000) -> list[slice]:
    """Many small trees are packed as one array, and large ones singly to stay in the cache."""
    starts = np.unique(roots // n_nodes, return_index=True)[1].tolist()
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], None], strict=True)]


def _nodes(trees: Sequence[Tree], first: int, is_symbolic: Array) -> tuple[Array, Array]:
    sizes = np.array([tree.n_nodes for tree in trees])
    roots = np.cumsum(sizes) - sizes
    root, tree_index = np.repeat(roots, sizes), np.repeat(np.arange(len(trees)), sizes)
    feature = joined(trees, "feature")
    splits = np.flatnonzero(feature != LEAF)
    missing_left = joined(trees, "missing_left")[splits]
    child = 2 * np.arange(len(splits)) + tree_index[splits] + 1
    position = np.arange(len(feature))
    position[joined(trees, "left")[splits] + root[splits]] = child + ~missing_left
    position[joined(trees, "right")[splits] + root[splits]] = child + missing_left

    threshold = joined(trees, "threshold")[splits]
    with np.errstate(over="ignore"):
        above = np.where(threshold == np.inf, np.nan, np.nextafter(threshold, np.inf))
    numeric_bound = np.where(missing_left, above, -threshold)
    symbolic_bound = np.where(missing_left, -np.inf, np.nan)

    nodes, at = np.zeros(len(feature), NODE), position[splits]
    nodes["bound"], nodes["child"] = np.nan, np.arange(first, first + len(feature))
    nodes["bound"][at] = np.where(is_symbolic[feature[splits]], symbolic_bound, numeric_bound)
    nodes["child"][at] = child + first
    nodes["column"][at] = feature[splits]
    nodes["sign"][at] = np.where(missing_left, 1, -1)
    original = np.empty(len(feature), np.int32)
    original[position] = np.arange(len(feature)) - root
    return nodes, original


def _symbol_sets(trees: Sequence[Tree], orders: Sequence[Array]) -> tuple[Array, Array, Array]:
    codes = np.concatenate([tree.left_symbols.codes for tree in trees])
    if not len(codes):
        return np.zeros(0, SYMBOL_SET), np.zeros(1, np.uint8), codes
    counts = np.concatenate([np.diff(tree.left_symbols.starts) for tree in trees])
    owners = np.flatnonzero(counts)
    sets, counts = np.zeros(len(counts), SYMBOL_SET), counts[owners]
    starts = np.cumsum(counts) - counts
    below = codes[starts] - 1
    size = codes[starts + counts - 1] + 1 - below
    has_bits = size <= _FREE_BITS + _BITS_PER_CODE * counts
    n_bits = size * has_bits  # the clear bit that ends a set also starts the next
    first_bits = np.cumsum(n_bits) - n_bits
    sets["start"][owners] = np.where(has_bits, first_bits, starts)
    sets["below"][owners] = below
    sets["size"][owners] = np.where(has_bits, size, -counts)

    is_listed = np.zeros(n_bits.sum() + 1, np.bool_)
    is_listed[(np.repeat(first_bits - below, counts) + codes)[np.repeat(has_bits, counts)]] = True
    roots = np.cumsum([0] + [len(order) for order in orders[:-1]])
    order = np.concatenate([order + root for order, root in zip(orders, roots, strict=True)])
    return sets.take(order), np.packbits(is_listed, bitorder="little"), codes

"""All of a model's trees in a few flat arrays, laid out so that a step needs no branch."""

from typing import Any, NamedTuple

import numpy as np

from treegen.interpret.keys import COLUMN, FIRST_SYMBOL, HIGHEST, describe_column, ordered
from treegen.interpret.rows import Array, inlined
from treegen.interpret.splits import Splits, node_values
from treegen.ir import Floats, Model

NODE = np.dtype(
    [("bound", "i8"), ("child", "u4"), ("column", "u2"), ("wraps", "u1"), ("n_words", "u1")]
)
"""A row goes to `child + 1` if `key - wraps > bound` or the node's set has its key, else `child`.

`wraps` is 1 where a missing number goes right. A leaf is its own child. A symbolic split has its
right child first, and a set at word `bound - SETS`: `n_words` words of bits and a clear word, or
if `n_words` is SPARSE, a count and that many ascending keys.
"""
SETS = 2**32
SPARSE = 255

TREE = np.dtype([("root", "i8"), ("values", "i8"), ("output", "i8"), ("width", "i8")])
"""Node n adds the `width` values from `values + n * width` to the scores from `output`."""

# Bits are quicker than a search, but a large forest on thousands of symbols would need too many.
_FREE_WORDS, _FREE_WORDS_PER_SET, _WORDS_PER_KEY = 8_000_000, 16, 2
_NODES_PER_BATCH = 50_000


class Packed(NamedTuple):
    columns: Array
    trees: Array
    nodes: Array
    words: Array
    """The symbol sets, after one clear word. Only that word, if there are none."""
    values: Floats
    original: Array
    """Each node's number in its own tree."""


@inlined
def next_node(split: Any, key: Any, words: Array, has_sets: bool) -> Any:
    """Where a key goes from a NODE. For scalars under Numba and whole arrays under NumPy."""
    turns = np.int64(np.uint64(key) - split["wraps"]) > split["bound"]
    if has_sets:
        n_words = np.uint64(split["n_words"])
        start = np.uint64(np.uint32(split["bound"])) * np.uint64(n_words > 0)
        word = words[start + np.minimum(np.uint64(key >> 6), n_words)]
        is_listed = (word >> (key & 63)) & 1 != 0
        is_sparse = n_words == SPARSE
        if np.any(is_sparse):
            is_among = _is_among(words, np.int64(start) * is_sparse, key)
            is_listed ^= is_sparse & (is_listed ^ is_among)
        turns |= is_listed
    return np.uint32(split["child"] + np.uint32(turns))


@inlined
def _is_among(words: Array, start: Any, key: Any) -> Any:
    count, start = words[start], start + 1
    while np.any(count > 1):
        half = count >> 1
        start = start + half * (words[start + half] <= key)
        count = count - half
    return words[start] == key


def pack(model: Model) -> Packed:
    """Each tree keeps its range of positions, with the two children of a split side by side."""
    columns = np.array([describe_column(model, index) for index in model.used_inputs], COLUMN)
    trees = _outline(model)
    nodes, original = np.zeros(model.n_nodes, NODE), np.empty(model.n_nodes, np.int32)
    words, n_words = [np.zeros(1, np.int64)], 1
    free_words = max(_FREE_WORDS // len(nodes), _FREE_WORDS_PER_SET)
    # Many small trees are packed as one array, and large ones singly to stay in the cache.
    firsts = np.flatnonzero(np.diff(trees["root"] // _NODES_PER_BATCH, prepend=-1)).tolist()
    for first, last in zip(firsts, [*firsts[1:], len(trees)], strict=True):
        splits, root = Splits(model.trees[first:last]), trees["root"][first]
        span = slice(root, root + splits.n_nodes)
        own = nodes[span]
        words.append(_write_nodes(splits, columns, own, original[span], free_words))
        own["child"] += np.uint32(root)
        own["bound"] += (own["n_words"] > 0) * n_words
        n_words += len(words[-1])
    if n_words > 1:  # a step reads a sparse set as bits before it knows better
        words.append(np.zeros(SPARSE, np.int64))
    values = _values(model, trees, original)
    return Packed(columns, trees, nodes, np.concatenate(words), values, original)


def _values(model: Model, trees: Array, original: Array) -> Floats:
    values = np.empty(sum(tree.value.size for tree in model.trees))
    for tree, (root, first_value, _, width) in zip(model.trees, trees.tolist(), strict=True):
        own = values[first_value + root * width :][: tree.value.size].reshape(-1, width)
        node_values(model, tree).take(original[root:][: tree.n_nodes], 0, own, "clip")
    return values


def _outline(model: Model) -> Array:
    sizes = np.array([tree.n_nodes for tree in model.trees])
    trees = np.empty(len(sizes), TREE)
    trees["root"] = np.cumsum(sizes) - sizes
    trees["output"] = [tree.output for tree in model.trees]
    trees["width"] = widths = np.array([tree.width for tree in model.trees])
    trees["values"] = np.cumsum(sizes * widths) - np.cumsum(sizes) * widths
    return trees


def _write_nodes(
    splits: Splits, columns: Array, nodes: Array, original: Array, free_words: int
) -> Array:
    """Fill `nodes` and `original`, and return the words of their sets."""
    column_of = np.zeros(columns["index"].max(initial=0) + 1, np.intp)
    column_of[columns["index"]] = np.arange(len(columns))
    column = column_of[splits.feature]
    is_symbolic = (columns["n_symbols"] >= 0)[column]
    child = 2 * np.arange(len(splits)) + splits.tree + 1
    position = np.arange(splits.n_nodes)
    position[splits.left], position[splits.right] = child + is_symbolic, child + ~is_symbolic
    original[position] = np.arange(splits.n_nodes) - np.repeat(splits.roots, splits.sizes)

    at, wraps = position[splits.node], ~splits.missing_left
    nodes["bound"], nodes["child"] = HIGHEST, np.arange(splits.n_nodes)
    nodes["bound"][at], nodes["wraps"][at] = ordered(splits.threshold) - wraps, wraps
    nodes["child"][at], nodes["column"][at] = child, column
    if not is_symbolic.any():
        return np.zeros(0, np.int64)
    codes, counts = splits.left_symbols()
    words, starts, n_words = _sets(codes, counts[is_symbolic], ~wraps[is_symbolic], free_words)
    nodes["bound"][at[is_symbolic]] = SETS + starts
    nodes["n_words"][at[is_symbolic]] = n_words
    return words


def _sets(
    codes: Array, counts: Array, takes_missing: Array, free_words: int
) -> tuple[Array, Array, Array]:
    """The words of these sets, where each starts, and its `n_words`."""
    firsts = np.cumsum(counts) - counts
    keys = np.insert(codes.astype(np.int64) + FIRST_SYMBOL, firsts[takes_missing], 0)
    counts = counts + takes_missing
    ends = np.cumsum(counts)
    n_words = np.append(0, keys)[ends] * (counts > 0) // 64 + 1
    is_sparse = n_words >= np.minimum(free_words + _WORDS_PER_KEY * counts, SPARSE)
    sizes = np.where(is_sparse, counts, n_words) + 1
    starts = np.cumsum(sizes) - sizes

    words, is_searched = np.zeros(sizes.sum(), np.int64), np.repeat(is_sparse, counts)
    words[starts[is_sparse]] = counts[is_sparse]
    places = np.repeat(starts + 1 - (ends - counts), counts) + np.arange(len(keys))
    words[places[is_searched]] = keys[is_searched]
    places = np.repeat(starts, counts) + (keys >> 6)
    np.add.at(words, places[~is_searched], 1 << (keys[~is_searched] & 63))
    return words, starts, np.where(is_sparse, SPARSE, n_words)

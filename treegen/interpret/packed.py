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
SETS = 2**40
SPARSE = 255

TREE = np.dtype([("root", "i8"), ("values", "i8"), ("output", "i8"), ("width", "i8")])
"""Node n adds the `width` values from `values + n * width` to the scores from `output`."""

# Bits are quicker than a search, but a few symbols among thousands would need too many.
_FREE_WORDS, _WORDS_PER_KEY = 16, 2
_NODES_PER_BATCH = 50_000


class Packed(NamedTuple):
    columns: Array
    trees: Array
    nodes: Array
    words: Array
    """The symbol sets, after one clear word."""
    values: Floats
    original: Array
    """Each node's number in its own tree."""


@inlined
def next_node(split: Any, key: Any, words: Array, has_sets: bool) -> Any:
    """Where a key goes from a NODE. For scalars under Numba and whole arrays under NumPy."""
    turns = np.int64(np.uint64(key) - split["wraps"]) > split["bound"]
    if has_sets:
        n_words = np.int64(split["n_words"])
        start, is_sparse = (split["bound"] - SETS) * (n_words > 0), n_words == SPARSE
        word = np.minimum(np.uint64(key >> 6), np.uint64(n_words * (1 - is_sparse)))
        found = words[np.uint64(start) + word]
        is_listed = (found >> (key & 63)) & 1 != 0
        if np.any(is_sparse):
            is_among = _is_among(words, (start + 1) * is_sparse, found * is_sparse, key)
            is_listed ^= is_sparse & (is_listed ^ is_among)
        turns |= is_listed
    return np.uint32(split["child"] + np.uint32(turns))


@inlined
def _is_among(words: Array, start: Any, count: Any, key: Any) -> Any:
    while np.any(count > 1):
        half = count >> 1
        start = start + half * (words[start + half] <= key)
        count = count - half
    return words[start] == key


def pack(model: Model) -> Packed:
    """Each tree keeps its range of positions, with the two children of a split side by side."""
    columns = np.array([describe_column(model, index) for index in model.used_inputs], COLUMN)
    trees, sizes = _outline(model), np.array([tree.n_nodes for tree in model.trees])
    nodes, original = np.zeros(sizes.sum(), NODE), np.empty(sizes.sum(), np.int32)
    words, n_words = [np.zeros(1, np.int64)], 1
    # Many small trees are packed as one array, and large ones singly to stay in the cache.
    firsts = np.flatnonzero(np.diff(trees["root"] // _NODES_PER_BATCH, prepend=-1)).tolist()
    for first, last in zip(firsts, [*firsts[1:], len(trees)], strict=True):
        splits, root = Splits(model.trees[first:last]), trees["root"][first]
        span = slice(root, root + splits.n_nodes)
        words.append(_write_nodes(splits, columns, nodes[span], original[span], n_words))
        nodes["child"][span] += np.uint32(root)
        n_words += len(words[-1])

    values = np.empty(sizes @ trees["width"])
    for tree, (root, first_value, _, width) in zip(model.trees, trees.tolist(), strict=True):
        own = values[first_value + root * width :][: tree.value.size].reshape(-1, width)
        node_values(model, tree).take(original[root:][: tree.n_nodes], 0, own, "clip")
    return Packed(columns, trees, nodes, np.concatenate(words), values, original)


def _outline(model: Model) -> Array:
    sizes = np.array([tree.n_nodes for tree in model.trees])
    trees = np.empty(len(sizes), TREE)
    trees["root"] = np.cumsum(sizes) - sizes
    trees["output"] = [tree.output for tree in model.trees]
    trees["width"] = widths = np.array([tree.width for tree in model.trees])
    trees["values"] = np.cumsum(sizes * widths) - np.cumsum(sizes) * widths
    return trees


def _write_nodes(
    splits: Splits, columns: Array, nodes: Array, original: Array, first_word: int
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
    words, starts, n_words = _sets(codes, counts[is_symbolic], splits.missing_left[is_symbolic])
    nodes["bound"][at[is_symbolic]] = SETS + first_word + starts
    nodes["n_words"][at[is_symbolic]] = n_words
    return words


def _sets(codes: Array, counts: Array, takes_missing: Array) -> tuple[Array, Array, Array]:
    """The words of these sets, where each starts, and its `n_words`."""
    firsts = np.cumsum(counts) - counts
    keys = np.insert(codes.astype(np.int64) + FIRST_SYMBOL, firsts[takes_missing], 0)
    counts = counts + takes_missing
    ends = np.cumsum(counts)
    n_words = np.append(0, keys)[ends] * (counts > 0) // 64 + 1
    is_sparse = n_words >= np.minimum(_FREE_WORDS + _WORDS_PER_KEY * counts, SPARSE)
    sizes = np.where(is_sparse, counts, n_words) + 1
    starts = np.cumsum(sizes) - sizes

    words, is_searched = np.zeros(sizes.sum(), np.int64), np.repeat(is_sparse, counts)
    words[starts[is_sparse]] = counts[is_sparse]
    places = np.repeat(starts + 1 - (ends - counts), counts) + np.arange(len(keys))
    words[places[is_searched]] = keys[is_searched]
    places = np.repeat(starts, counts) + (keys >> 6)
    np.add.at(words, places[~is_searched], 1 << (keys[~is_searched] & 63))
    return words, starts, np.where(is_sparse, SPARSE, n_words)

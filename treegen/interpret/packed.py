"""All of a model's trees in a few flat arrays, laid out so that a step needs no branch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treegen.interpret.keys import FIRST_SYMBOL, HIGHEST, KEY_COLUMN, ordered
from treegen.interpret.rows import Array, inlined
from treegen.ir import LEAF, Combine, Feature, Floats, Model, Tree

NODE = np.dtype([("bound", "i8"), ("child", "u4"), ("column", "u2"), ("n_words", "u2")])
"""A row goes to `child + 1` if its key is above `bound` or in the node's set, else to `child`.

A leaf is its own child. A symbolic split has a set at word `bound - SETS`: `n_words` words of
bits and a clear word, or if `n_words` is SPARSE, a count and that many ascending keys.
"""
SETS = 2**40
SPARSE = 2**16 - 1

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
    turns = key > split["bound"]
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
    sizes = np.array([tree.n_nodes for tree in model.trees])
    roots = np.cumsum(sizes) - sizes
    nodes, original = np.zeros(sizes.sum(), NODE), np.empty(sizes.sum(), np.int32)
    is_symbolic = np.array([feature.is_symbolic for feature in model.inputs], np.bool_)
    words, is_used = [np.zeros(1, np.int64)], np.zeros(2 * len(model.inputs), np.bool_)
    # Many small trees are packed as one array, and large ones singly to stay in the cache.
    firsts = np.flatnonzero(np.diff(roots // _NODES_PER_BATCH, prepend=-1)).tolist()
    n_words = 1
    for first, last in zip(firsts, [*firsts[1:], len(sizes)], strict=True):
        batch = _Batch(model.trees[first:last], is_symbolic)
        span = slice(roots[first], roots[first] + batch.n_nodes)
        original[span] = batch.original()
        words.append(batch.write(nodes[span], span.start, n_words))
        n_words += len(words[-1])
        is_used[batch.column] = True
    # Leaves read column 0, so one is kept even where nothing is split.
    nodes["column"] = np.append((np.cumsum(is_used) - 1).clip(0), 0)[nodes["column"]]
    columns = [_key_column(model.inputs, number) for number in np.flatnonzero(is_used).tolist()]
    trees, values = _values(model, sizes, np.split(original, roots[1:]))
    return Packed(
        np.array(columns, KEY_COLUMN), trees, nodes, np.concatenate(words), values, original
    )


def node_values(model: Model, tree: Tree) -> Floats:
    """What each node adds to the scores. In a vote, a leaf gives 1 to its first largest class."""
    if model.combine is not Combine.VOTE:
        return tree.value
    votes = np.arange(tree.width) == tree.value.argmax(axis=1)[:, None]
    return np.where((tree.feature == LEAF)[:, None], votes, tree.value)


def joined(trees: Sequence[Tree], name: str) -> Array:
    return np.concatenate([getattr(tree, name) for tree in trees])


def joined_symbols(trees: Sequence[Tree]) -> tuple[Array, Array]:
    """The codes that go left at all nodes, end to end, and how many each node has."""
    sets = [tree.left_symbols for tree in trees]
    counts = np.concatenate([each.starts[1:] - each.starts[:-1] for each in sets])
    return np.concatenate([each.codes for each in sets]), counts


def missing_gap(feature: Feature) -> tuple[float, float]:
    return feature.missing_range or (np.nan, np.nan)


def _key_column(inputs: Sequence[Feature], number: int) -> tuple[float, ...]:
    index, is_flipped = divmod(number, 2)
    n_symbols = len(inputs[index].symbols) if inputs[index].is_symbolic else -1
    return (index, -is_flipped, n_symbols, *missing_gap(inputs[index]))


def _values(model: Model, sizes: Array, orders: Sequence[Array]) -> tuple[Array, Floats]:
    trees = np.empty(len(sizes), TREE)
    trees["root"] = np.cumsum(sizes) - sizes
    trees["output"] = [tree.output for tree in model.trees]
    trees["width"] = widths = np.array([tree.width for tree in model.trees])
    ends = np.cumsum(sizes * widths)
    trees["values"] = ends - np.cumsum(sizes) * widths
    values = np.empty(ends[-1])
    for tree, order, part in zip(model.trees, orders, np.split(values, ends[:-1]), strict=True):
        node_values(model, tree).take(order, 0, part.reshape(-1, tree.width), "clip")
    return trees, values


class _Batch:
    """The splits of several trees, end to end."""

    def __init__(self, trees: Sequence[Tree], is_symbolic: Array) -> None:
        sizes = np.array([tree.n_nodes for tree in trees])
        feature = joined(trees, "feature")
        self.trees, self.n_nodes = trees, len(feature)
        self.root = np.repeat(np.cumsum(sizes) - sizes, sizes)
        self.splits = splits = np.flatnonzero(feature != LEAF)
        self.missing_left = joined(trees, "missing_left")[splits]
        self.is_symbolic = is_symbolic[feature[splits]]
        # A missing number never turns, so its side comes first. A listed symbol turns left.
        self.left_first = left_first = self.missing_left & ~self.is_symbolic
        self.column = 2 * feature[splits] + (~left_first & ~self.is_symbolic)
        self.child = 2 * np.arange(len(splits)) + np.repeat(np.arange(len(trees)), sizes // 2) + 1
        self.position = np.arange(self.n_nodes)
        root = self.root[splits]
        self.position[joined(trees, "left")[splits] + root] = self.child + ~left_first
        self.position[joined(trees, "right")[splits] + root] = self.child + left_first

    def original(self) -> Array:
        original = np.empty(self.n_nodes, np.int32)
        original[self.position] = np.arange(self.n_nodes) - self.root
        return original

    def write(self, nodes: Array, first_node: int, first_word: int) -> Array:
        """Fill `nodes`, and return the words of their sets."""
        at = self.position[self.splits]
        threshold = ordered(joined(self.trees, "threshold")[self.splits])
        nodes["bound"], nodes["child"] = HIGHEST, np.arange(first_node, first_node + self.n_nodes)
        nodes["bound"][at] = np.where(self.left_first, threshold, ~threshold - 1)
        nodes["child"][at], nodes["column"][at] = self.child + first_node, self.column
        if not self.is_symbolic.any():
            return np.zeros(0, np.int64)
        codes, counts = joined_symbols(self.trees)
        counts = counts[self.splits[self.is_symbolic]]
        words, starts, n_words = _sets(codes, counts, self.missing_left[self.is_symbolic])
        nodes["bound"][at[self.is_symbolic]] = SETS + first_word + starts
        nodes["n_words"][at[self.is_symbolic]] = n_words
        return words


def _sets(codes: Array, counts: Array, takes_missing: Array) -> tuple[Array, Array, Array]:
    """The words of these sets, where each starts, and its `n_words`."""
    firsts = np.cumsum(counts) - counts
    keys = np.insert(codes.astype(np.int64) + FIRST_SYMBOL, firsts[takes_missing], 0)
    counts = counts + takes_missing
    ends = np.cumsum(counts)
    n_words = np.append(0, keys)[ends] * (counts > 0) // 64 + 1
    is_sparse = n_words > _FREE_WORDS + _WORDS_PER_KEY * counts
    sizes = np.where(is_sparse, counts, n_words) + 1
    starts = np.cumsum(sizes) - sizes

    words, is_searched = np.zeros(sizes.sum(), np.int64), np.repeat(is_sparse, counts)
    words[starts[is_sparse]] = counts[is_sparse]
    places = np.repeat(starts + 1 - (ends - counts), counts) + np.arange(len(keys))
    words[places[is_searched]] = keys[is_searched]
    places = np.repeat(starts, counts) + (keys >> 6)
    np.add.at(words, places[~is_searched], 1 << (keys[~is_searched] & 63))
    return words, starts, np.where(is_sparse, SPARSE, n_words)

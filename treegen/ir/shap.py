"""What a target needs to know of a model to give its exact path-dependent SHAP values.

Take the tests on the path to a leaf column by column. Let m_j be 1 if a row passes all those on
column j and 0 if not, and cover_j the share of the training rows that passed them. The leaf adds

    value * (m_i - cover_i) * integral from 0 to 1 of the product over the other columns j of
                                                              (cover_j * (1 - t) + m_j * t) dt

to the SHAP value of column i. That is a polynomial in t, so a short quadrature is exact.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from treegen.errors import OptionError
from treegen.ir.derived import per_model
from treegen.ir.model import Combine, Model
from treegen.ir.regions import ANYTHING, Allowed
from treegen.ir.tree import LEAF, Floats, Ints

NOWHERE = -1


class Covers(NamedTuple):
    """Arrays with an entry for each of `Model.nodes`."""

    share: Floats
    """Of its parent's training rows. Half, where none reached the parent, and 1 at a root."""
    earlier: Ints
    """For a split: the child, on its path, of the last split on the same column, or NOWHERE."""
    cover: Floats
    """The product of the shares down to here, at the splits on the column that its parent tests."""
    reach: Floats
    """The product of all the shares down to here."""
    n_columns: Ints
    """The distinct columns that are tested on the way here."""
    depth: Ints


class Condition(NamedTuple):
    """The tests of one column on a path, taken together. They may contradict each other."""

    feature: int
    allowed: Allowed
    cover: float


class LeafPath(NamedTuple):
    tree: int
    node: int
    """Its place in `Model.nodes`."""
    conditions: tuple[Condition, ...]
    """In the order in which their columns are first tested."""
    value: float


def require_shap(model: Model) -> None:
    model.require_probabilities("--shap")
    if model.n_scores > 1 and model.formula is not None:
        raise OptionError(
            f"SHAP values add up to one sum of trees, but this model combines {model.n_scores} "
            "sums through a formula. Ask for those of one of the models inside it."
        )
    nodes = model.nodes
    is_counted = np.add.reduceat(nodes.weight * (nodes.feature == LEAF), nodes.roots) > 0
    if len(uncounted := np.flatnonzero(~is_counted & (nodes.sizes > 1))):
        raise OptionError(
            f"SHAP values need the number of training rows in each leaf, and tree "
            f"{uncounted[0] + 1} has none. --reasons works without them."
        )


def explained_scores(model: Model) -> tuple[int, ...]:
    """The scores that have SHAP values: one, or one per class where there are more than two."""
    only = model.explained_score
    return tuple(range(model.n_scores)) if only is None else (only,)


def least_push(model: Model) -> float:
    """The largest amount that --top takes for zero, since rounding can leave this much."""
    return 1e-13 * model.largest_score


@per_model
def covers(model: Model) -> Covers:
    nodes, (left, right) = model.nodes, model.nodes.children()
    levels = nodes.split_levels()
    weight, share = nodes.weight.copy(), np.ones(nodes.n_nodes)
    for splits in reversed(levels):
        total = weight[splits] = weight[left[splits]] + weight[right[splits]]
        for child in (left[splits], right[splits]):
            half = np.full(len(splits), 0.5)
            share[child] = np.divide(weight[child], total, out=half, where=total > 0)

    earlier = _earlier_tests(nodes.feature, nodes.parents())
    cover, reach = np.ones(nodes.n_nodes), np.ones(nodes.n_nodes)
    n_columns, depth = np.zeros((2, nodes.n_nodes), np.int32)
    for splits in levels:
        is_first = earlier[splits] == NOWHERE
        for child in (left[splits], right[splits]):
            cover[child] = share[child] * np.where(is_first, 1, cover[earlier[splits]])
            reach[child] = share[child] * reach[splits]
            n_columns[child] = n_columns[splits] + is_first
            depth[child] = depth[splits] + 1
    return Covers(share, earlier, cover, reach, n_columns, depth)


def _earlier_tests(feature: Ints, parent: Ints) -> Ints:
    earlier = np.full(len(feature), NOWHERE, np.int32)
    splits = child = np.flatnonzero((feature != LEAF) & (parent != NOWHERE))
    while len(splits):
        above = parent[child]
        is_found = feature[above] == feature[splits]
        earlier[splits[is_found]] = child[is_found]
        climbs = ~is_found & (parent[above] != NOWHERE)
        splits, child = splits[climbs], above[climbs]
    return earlier


def leaf_values(model: Model, score: int) -> Floats:
    """For each node: what it adds to this score, after any vote or mean. 0 at a split."""
    nodes = model.nodes
    slot = score - np.repeat(nodes.outputs, nodes.sizes)
    if model.combine is Combine.VOTE:
        values = (nodes.value.argmax(axis=1) == slot).astype(np.float64)
    else:
        values = nodes.value[np.arange(len(slot)), slot.clip(0, nodes.width - 1)]
    counts = (nodes.feature == LEAF) & (slot >= 0) & (slot < nodes.width)
    return np.where(counts, values / model.divisor, 0.0)


def base_value(model: Model, score: int) -> float:
    """The mean of this score over the training rows. SHAP values add up to the rest of it."""
    mean = (covers(model).reach * leaf_values(model, score)).sum()
    return model.start[score] / model.divisor + float(mean)


def leaf_paths(model: Model, score: int) -> Iterator[LeafPath]:
    """Each leaf that adds to the SHAP values of this score, tree by tree, from left to right.

    A leaf that no row can reach counts too, if training rows are recorded in it.
    """
    nodes, values = model.nodes, leaf_values(model, score).tolist()
    left, right = (side.tolist() for side in nodes.children())
    feature, cover = nodes.feature.tolist(), covers(model).cover.tolist()
    for tree, root in enumerate(nodes.roots.tolist()):
        stack: list[tuple[int, dict[int, Condition]]] = [(root, {})]
        while stack:
            node, path = stack.pop()
            if (index := feature[node]) == LEAF:
                if path and values[node]:
                    yield LeafPath(tree, node, tuple(path.values()), values[node])
                continue
            allowed = path[index].allowed if index in path else ANYTHING
            if model.inputs[index].is_categorical:
                sides = allowed.part(nodes.left_categories[node], nodes.missing_left.item(node))
            else:
                sides = allowed.cut(nodes.threshold.item(node), nodes.missing_left.item(node))
            for child, side in ((right[node], sides[1]), (left[node], sides[0])):
                if cover[child] or not side.is_empty:
                    stack.append((child, {**path, index: Condition(index, side, cover[child])}))


@cache
def quadrature(n_columns: int) -> tuple[Floats, Floats]:
    """Gauss-Legendre points in (0, 1) and their weights, exact for paths of so many columns."""
    points, weights = np.polynomial.legendre.leggauss(max((n_columns + 1) // 2, 1))
    return (points + 1) / 2, weights / 2


def path_table(conditions: Sequence[Condition]) -> Floats:
    """(2 ** d, d): what a leaf of value 1 adds to the SHAP value of each of its d columns.

    A row reads the line whose number has bit j set just if it meets condition j.
    """
    size, cover = len(conditions), np.array([each.cover for each in conditions])
    is_met = np.arange(2**size)[:, None] >> np.arange(size) & 1
    table = np.zeros(is_met.shape)
    for point, weight in zip(*quadrature(size), strict=True):
        factors = cover * (1 - point) + is_met * point
        for column in range(size):
            table[:, column] += weight * np.delete(factors, column, axis=1).prod(axis=1)
    return np.asarray(table * (is_met - cover))


def count_table_entries(model: Model) -> float:
    """The size of all leaves' `path_table`s. It is quick, so that a target can refuse at once."""
    n_columns = covers(model).n_columns
    sizes = np.concatenate([n_columns[leaf_values(model, x) != 0] for x in explained_scores(model)])
    return float((sizes * 2.0 ** sizes.clip(max=500)).sum())

"""A model in its library's own terms, as each reader gives it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import LimitError, ModelError
from treegen.importers.stages import Column
from treegen.ir import LEAF, Combine, Cutoff, Floats, Label, Link, SymbolSets, Tree

Predict = Callable[[Any], tuple[Any, Any]]
"""Asks the real library: its input gives its outputs, and its class positions or None."""

FLOAT32_ROUNDOFF = 2.0**-24
FLOAT64_ROUNDOFF = 2.0**-53


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Its trees test `columns`. Their sets hold the library's codes, and any other goes right.

    A threshold may be NaN, which no present value passes.
    """

    library: str
    estimator: str
    n_inputs: int
    names: Sequence[str]
    """Of the inputs. Empty if the library has none."""
    columns: Sequence[Column]
    trees: Sequence[Tree]
    predict: Predict
    start: Sequence[float] = (0.0,)
    classes: Sequence[Label] = ()
    combine: Combine = Combine.SUM
    link: Link = Link.IDENTITY
    cutoff: Cutoff | None = None
    """Where two classes share a score. By default, the second wins above an output of 0.5."""
    positive: int | None = None
    """The class that `cutoff` is for, where classes have a score each."""
    has_split_values: bool = False
    """Whether splits have their own weights and values. If not, their leaves' are averaged."""
    roundoff: float = FLOAT64_ROUNDOFF
    is_sparse_zero_missing: bool = False
    needs_frame: bool = False
    """Whether `predict` finds its columns by name."""


def build_tree(
    *,
    feature: NDArray[Any],
    threshold: NDArray[Any],
    left: NDArray[Any],
    right: NDArray[Any],
    missing_left: NDArray[Any],
    weight: NDArray[Any],
    value: Floats,
    sets: Mapping[int, Iterable[int]],
    output: int = 0,
) -> Tree:
    """The tree that node 0 reaches, from arrays of one length and in any order."""
    n_nodes, lefts, rights = len(left), left.tolist(), right.tolist()
    splits = [node for node, child in enumerate(lefts) if child != LEAF]
    if n_nodes == 0:
        raise ModelError("It has no nodes.")
    if rights.count(LEAF) != n_nodes - len(splits):
        raise ModelError("A node has only one child.")
    # Most libraries' nodes are in a valid order already, and relinking is the slow part.
    is_in_order = sorted(lefts + rights) == [LEAF] * (n_nodes + 1) + list(range(1, n_nodes))
    is_in_order &= all(lefts[node] > node < rights[node] for node in splits)
    weight = np.maximum(weight, 0)  # a custom objective can give negative Hessians
    value = value.reshape(n_nodes, -1)
    no_sets = SymbolSets.empty(n_nodes)
    tree = Tree(
        feature=np.where(left == LEAF, LEAF, feature),
        threshold=threshold,
        left=left,
        right=right,
        missing_left=missing_left,
        left_symbols=SymbolSets.of(sets.get(n, ()) for n in range(n_nodes)) if sets else no_sets,
        right_symbols=no_sets,
        weight=weight,
        value=value,
        output=output,
    )
    return tree if is_in_order else tree.relinked(lefts, rights)


def scaled(tree: Tree, factor: float) -> Tree:
    return tree if factor == 1 else replace(tree, value=tree.value * factor)


def set_bits(words: NDArray[Any]) -> list[int]:
    """The positions of the bits that are set in 32-bit words, lowest first."""
    bits = np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little")
    positions: list[int] = np.flatnonzero(bits).tolist()
    return positions


def codes_by_column(trees: Sequence[Tree]) -> dict[int, list[int]]:
    """The codes that occur in some set, for each column that has any."""
    found: dict[int, set[int]] = {}
    for tree in (tree for tree in trees if len(tree.left_symbols.codes)):
        for node in np.flatnonzero(np.diff(tree.left_symbols.starts)).tolist():
            found.setdefault(tree.feature.item(node), set()).update(tree.left_symbols[node])
    return {column: sorted(codes) for column, codes in found.items()}


def check_count(count: int, what: str, limit: int) -> int:
    if count > limit:
        raise LimitError(f"The model has {count:,} {what}; the limit is {limit:,}.")
    return count


def unsupported(what: str, advice: str = "") -> ModelError:
    return ModelError(f"treegen cannot express {what} exactly. {advice}".rstrip())


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of the message of a ModelError."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"{place}: {error}") from error.__cause__

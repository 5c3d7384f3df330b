"""Remove tests whose answer the tests above them have already given."""

from collections.abc import Sequence

from treegen.ir import LEAF, Feature, Model, Tree
from treegen.ir.regions import regions


def drop_decided_tests(model: Model) -> Model:
    """Replace each split that rows can leave by only one side with that side."""
    return model.with_trees(_without_decided(tree, model.inputs) for tree in model.trees)


def _without_decided(tree: Tree, inputs: Sequence[Feature]) -> Tree:
    reachable = {node for node, _ in regions(tree, inputs)}
    if len(reachable) == tree.n_nodes:
        return tree
    left, right = tree.left.tolist(), tree.right.tolist()
    stand_in = list(range(tree.n_nodes))
    for node in sorted(reachable, reverse=True):
        if left[node] == LEAF:
            continue
        open_sides = [stand_in[child] for child in (left[node], right[node]) if child in reachable]
        if len(open_sides) == 2:
            left[node], right[node] = open_sides
        else:
            stand_in[node] = open_sides[0]
    return tree.relinked(left, right, root=stand_in[0])

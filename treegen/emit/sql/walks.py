"""Trees as arrays and a loop, for engines that compile a query to Java and choke on large ones.

A row's state in a tree is one integer: a numeric split from 0, a categorical one after those, and
below 0 a leaf. The row's inputs are an array of doubles with two entries for each ordered input: as
it is, so that a missing value goes right, and with the missing value below every threshold.
"""

from collections.abc import Sequence

import numpy as np

from treegen.emit.sql.dialects import Dialect
from treegen.emit.sql.formatting import indented
from treegen.emit.sql.inputs import CategoryInput, Input, OrderedInput
from treegen.emit.sql.plan import Plan, Role
from treegen.ir import LEAF, Floats, Match, Model, Tree


class Walks:
    def __init__(self, model: Model, inputs: Sequence[Input], dialect: Dialect, plan: Plan) -> None:
        assert dialect.loops is not None
        self._loops, self._dialect, self._plan = dialect.loops, dialect, plan
        self._walked: dict[tuple[Tree, ...], str] = {}
        self._slots: list[int] = []
        self._ranks: list[Floats | None] = []
        """For a date or a time, the thresholds. The row then holds how many it is above."""
        self._n_codes = [len(feature.categories) for feature in model.inputs]
        self._is_categorical = np.array([*(f.is_categorical for f in model.inputs), False])
        entries: list[str] = []
        for index, each in enumerate(inputs):
            self._slots.append(len(entries))
            thresholds = None
            if isinstance(each, CategoryInput):
                entries.append(self._code(each))
            else:
                value = each.value
                if each.cell.feature.kind.is_temporal:
                    thresholds = np.unique(model.thresholds_of(index))
                    value = self._rank(each, thresholds)
                entries += [value, f"COALESCE({value}, {dialect.as_double(repr('-Infinity'))})"]
            self._ranks.append(thresholds)
        self._row = plan.add("features", dialect.array(entries), Role.TREE)

    def total(self, start: str, terms: Sequence[tuple[Tree, Floats]]) -> str:
        """`start`, plus each tree's value at the row's leaf, in order."""
        loops, trees = self._loops, tuple(tree for tree, _ in terms)
        if trees not in self._walked:
            self._walked[trees] = self._plan.add("leaves", self._leaves(trees), Role.TREE)
        values = np.concatenate([values[tree.feature == LEAF] for tree, values in terms])
        value = loops.item(loops.constants(values.tolist(), "DOUBLE"), "-1 - tg_node")
        return loops.fold(self._walked[trees], start, "tg_total, tg_node", f"tg_total + {value}")

    def _leaves(self, trees: Sequence[Tree]) -> str:
        loops = self._loops
        feature = np.concatenate([tree.feature for tree in trees])
        is_leaf = feature == LEAF
        is_categorical = self._is_categorical
        is_set = is_categorical[feature]
        splits = np.concatenate([np.flatnonzero(~is_leaf & ~is_set), np.flatnonzero(is_set)])
        state = -np.cumsum(is_leaf)
        state[splits] = np.arange(len(splits))
        n_ordered = len(splits) - int(is_set.sum())

        roots = np.cumsum([0, *(tree.n_nodes for tree in trees)])[:-1]
        pairs = list(zip(trees, roots, strict=True))
        left = state[np.concatenate([tree.left + root for tree, root in pairs])[splits]]
        right = state[np.concatenate([tree.right + root for tree, root in pairs])[splits]]
        missing_left = np.concatenate([tree.missing_left for tree in trees])
        slots = (np.array([*self._slots, 0])[feature] + (missing_left & ~is_set))[splits]
        thresholds = np.concatenate([tree.threshold for tree in trees])
        for index, ranks in enumerate(self._ranks):
            if ranks is not None:
                thresholds[feature == index] = np.searchsorted(ranks, thresholds[feature == index])

        # Each categorical split has a run of flags: for missing, for unseen, then for each code.
        flags, starts = list[int](), []
        for tree in trees:
            for node in np.flatnonzero(is_categorical[tree.feature]).tolist():
                starts.append(len(flags))
                run = np.zeros(self._n_codes[tree.feature[node]] + 2, np.uint8)
                run[0] = tree.missing_left[node]
                run[np.array(tree.left_categories[node], int) + 2] = 1
                flags += run.tolist()

        def of_node(numbers: Sequence[float], kind: str = "INTEGER", at: str = "tg_node") -> str:
            return loops.item(loops.constants(numbers, kind), at)

        value = loops.item(self._row, of_node(slots[:n_ordered].tolist()))
        test = f"{value}\n<= {of_node(thresholds[splits[:n_ordered]].tolist(), 'DOUBLE')}"
        if starts:
            at = f"tg_node - {n_ordered}"
            code = loops.item(self._row, of_node(slots[n_ordered:].tolist(), at=at))
            is_in = loops.flag(flags, f"{of_node(starts, at=at)}\n+ CAST({code} AS INTEGER)")
            test = f"IF(tg_node < {n_ordered},\n{test},\n{is_in})" if n_ordered else is_in
        step = f"IF(tg_node < 0, tg_node, IF(\n{test},\n"
        step += f"{of_node(left.tolist())},\n{of_node(right.tolist())}))"
        depths = [len(tree.split_levels()) for tree in trees]
        steps = loops.repeat(of_node(depths, at="tg_tree"))
        root = of_node(state[roots].tolist(), at="tg_tree")
        walk = loops.fold(steps, root, "tg_node, tg_level", step) if len(splits) else root
        return f"transform(sequence(0, {len(trees) - 1}), tg_tree ->\n  {indented(walk)})"

    def _code(self, each: CategoryInput) -> str:
        """0 for a missing value, 1 for an unseen one, and from 2 the known categories."""
        dialect, feature = self._dialect, each.cell.feature
        spellings = each.spellings(range(len(feature.categories)))
        if feature.match is Match.TEXT:
            known = [dialect.string(text) for text in spellings]
        else:
            known = [f"{text}e0" for text in spellings]
        if not known:
            return dialect.as_double(f"IF({each.value} IS NULL, 0, 1)")
        position = f"array_position({dialect.array(known)}, {each.value})"
        return dialect.as_double(f"COALESCE({position} + 1, 0)")

    def _rank(self, each: OrderedInput, thresholds: Floats) -> str:
        literals = [each.literal(x) for x in thresholds.tolist() if x < np.inf]
        below = f"filter({self._dialect.array(literals)}, tg_x -> tg_x < {each.value})"
        count = f"cardinality({below})" if literals else "0"
        rank = f"IF({each.value} IS NULL, NULL, {self._dialect.as_double(count)})"
        return self._plan.add("rank", rank, Role.TREE)

"""A single tree as a list of rules, one for each leaf that a row can reach."""

from collections import defaultdict
from functools import cache, partial
from typing import Any

import numpy as np

from treegen.evaluation.predictions import weights_of
from treegen.interpret import batch
from treegen.ir import LEAF, Floats, Model
from treegen.ir.regions import Allowed, regions
from treegen.ir.rules import condition_text
from treegen.ir.shap import leaf_values
from treegen.showing.profile import Profile
from treegen.table import Dataset


def positive_class(model: Model) -> int | None:
    """The class whose rate is shown. None for a number, or where it is the predicted class's."""
    return 1 if model.positive is None and len(model.classes) == 2 else model.positive


def list_rules(model: Model, profile: Profile | None, labelled: Dataset | None) -> dict[str, Any]:
    """`rules`, from the highest rate or number, and `unexpected`, for the values they leave out.

    A rule does not mention missing or unseen values of a column in which the profile has none.
    """
    tree, known = model.trees[0], profile.inputs if profile else {}
    reachable = {node: x for node, x in regions(tree, model.inputs) if tree.feature[node] == LEAF}
    outcomes = _outcomes(model, list(reachable), labelled)

    @cache
    def condition(index: int, allowed: Allowed) -> tuple[str, list[str]]:
        """The condition, and which of "missing" and "unseen" meet it but are left out of it."""
        feature, left_out = model.inputs[index], []
        write = partial(condition_text, feature, is_rounded=model.origin != "treegen")
        if (histogram := known.get(feature.name)) is None or not allowed.has_values:
            return write(allowed), []
        if allowed.missing and not histogram.missing and write(allowed):
            allowed, left_out = allowed._replace(missing=False), ["missing"]
        is_complete = feature.is_categorical and feature.knows_all_categories
        if is_complete and not histogram.unseen and allowed.mask < 0:
            return write(allowed, names_unseen=False), [*left_out, "unseen"]
        return write(allowed), left_out

    rules, taken = [], defaultdict(list)
    for number, (leaf, outcome) in enumerate(outcomes.items(), 1):
        conditions = {
            index: condition(index, allowed) for index, allowed in reachable[leaf].items()
        }
        texts = [text for text, _ in conditions.values() if text]
        rules.append({"number": number, "rule": " and ".join(texts) or "always", **outcome})
        for index, (_, left_out) in conditions.items():
            for kind in left_out:
                taken[index, kind].append(number)
    unexpected = [
        {"name": model.inputs[index].name, "value": kind, "rules": numbers}
        for (index, kind), numbers in sorted(taken.items())
    ]
    return {"rules": rules, "unexpected": unexpected}


def _outcomes(model: Model, leaves: list[int], labelled: Dataset | None) -> dict[int, Any]:
    added = np.array([leaf_values(model, score)[leaves] for score in range(model.n_scores)]).T
    scores, weight = added + model.start, model.nodes.weight[leaves]
    outputs, positive = batch.outputs(model, scores), positive_class(model)
    figures: dict[str, Any] = {"rows": [x if x % 1 else int(x) for x in weight.tolist()]}
    if model.classes:
        winners = batch.class_indexes(model, scores)
        counted = winners if positive is None else np.full(len(leaves), positive)
        rates = outputs[np.arange(len(leaves)), counted]
        figures["prediction"] = [model.classes[at] for at in winners.tolist()]
        figures["rate"], order = rates.tolist(), np.lexsort((-weight, -rates, counted))
        if not model.has_probabilities:
            figures["rate"] = [None] * len(leaves)
    else:
        counted, order = None, np.lexsort((-weight, -outputs[:, 0]))
        figures["prediction"] = outputs[:, 0].tolist()
    if labelled is not None:
        figures |= _on_rows(model, leaves, counted, labelled)
    return {leaves[at]: {name: x[at] for name, x in figures.items()} for at in order.tolist()}


def _on_rows(model: Model, leaves: list[int], counted: Any, rows: Dataset) -> dict[str, Any]:
    """For each leaf: its labelled rows, and their rate of its `counted` class, or their mean."""
    place = np.zeros(model.n_nodes, np.intp)
    place[leaves] = np.arange(len(leaves))
    reached, weights = place[batch.leaves(model, rows.matrix())[:, 0]], weights_of(rows)
    actual: Floats = rows.y if counted is None else 1.0 * (rows.y == counted[reached])
    sums, totals = (
        np.bincount(reached, x, len(leaves)).tolist() for x in (weights * actual, weights)
    )
    return {
        "data_rows": np.bincount(reached, minlength=len(leaves)).tolist(),
        "data_actual": [a / b if b else None for a, b in zip(sums, totals, strict=True)],
    }

"""Ask callers only for the columns that matter."""

from dataclasses import replace

import numpy as np

from treegen.ir import LEAF, Model


def drop_unused_columns(model: Model) -> Model:
    """Keep the inputs that some split tests, in their order."""
    used = model.used_inputs
    if len(used) == len(model.inputs):
        return model
    position = np.full(len(model.inputs) + 1, LEAF)  # LEAF indexes the extra last entry
    position[list(used)] = np.arange(len(used))
    return replace(
        model,
        inputs=tuple(model.inputs[index] for index in used),
        trees=replace(model.nodes, feature=position[model.nodes.feature]),
    )

"""What an import keeps of the original model, so that `verify` can ask it for predictions."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from treegen.ir import Model

Predict = Callable[[Any], tuple[Any, Any]]
"""Runs the library on a table. Gives its outputs, and its class positions or None."""

PANDAS_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None")
"""What pandas.read_csv makes missing. It leaves "-" and "?", so those are categories."""

FLOAT32_ROUNDOFF = 2.0**-24
FLOAT64_ROUNDOFF = 2.0**-53


class Input(NamedTuple):
    """How the library takes one of the model's inputs."""

    categories: Sequence[Any] = ()
    """The values that some stage knows, in the library's own types. One per category, if any."""
    missing: float | None = math.nan
    pandas_dtype: str | None = None
    """The dtype of the categories, if it wants a pandas category."""
    float_type: Any = float
    """The type to give its numbers, since a step may compute in it."""
    is_transformed: bool = False
    """Whether a pipeline's step gets the pandas category first. It must see an unseen value."""
    hands_on_unseen: bool = False
    """Whether such a step leaves an unseen value as a category that the library does not know."""


class Library(NamedTuple):
    name: str
    roundoff: float
    """The largest relative error of one of the library's additions."""
    inputs: Sequence[Input]
    frame_names: Sequence[str]
    """The names to give a data frame's columns. Empty if an array will do."""
    predict: Predict
    is_sparse: bool = False


class Imported(NamedTuple):
    model: Model
    library: Library | None

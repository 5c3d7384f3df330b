"""A model in its library's own terms, as each reader gives it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from treegen.errors import LimitError, ModelError
from treegen.importers.nodes import Nodes
from treegen.importers.stages import Column
from treegen.ir import Combine, Cutoff, Label, Link

Predict = Callable[[Any], tuple[Any, Any]]
"""Asks the real library: its input gives its outputs, and its class positions or None."""

FLOAT32_ROUNDOFF = 2.0**-24
FLOAT64_ROUNDOFF = 2.0**-53


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Its nodes test `columns`."""

    library: str
    estimator: str
    n_inputs: int
    names: Sequence[str]
    """Of the inputs. Empty if the library has none."""
    columns: Sequence[Column]
    nodes: Nodes
    predict: Predict | None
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
    has_lost_spaces: bool = False
    """Whether an underscore in a name may have been a space."""


def check_count(count: int, what: str, limit: int) -> int:
    if count > limit:
        raise LimitError(f"The model has {count:,} {what}; the limit is {limit:,}.")
    return count


def unsupported(what: str, advice: str = "") -> ModelError:
    return ModelError(f"treegen cannot express {what} exactly. {advice}".rstrip())

"""A model in its library's own terms, as each reader gives it."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from treegen.errors import LimitError, ModelError, OptionError
from treegen.importers.assumptions import Assumption
from treegen.importers.examples import Examples
from treegen.importers.library import FLOAT64_ROUNDOFF, Predict
from treegen.importers.raw_trees import RawTrees
from treegen.importers.stages import DerivedColumn
from treegen.ir import Combine, Cutoff, Label, Link
from treegen.ir.formula import Expression, Formula
from treegen.options import ImportOptions, ReadOptions


class Signature(NamedTuple):
    """What an MLflow folder records of the model's input."""

    names: Sequence[str]
    dtypes: Sequence[Any]
    """Of each column, or one for them all."""


class InputHints(NamedTuple):
    """What the user says of the model's input: in options, and by example rows."""

    options: ImportOptions
    examples: Examples | None
    signature: Signature | None = None
    is_trusted: bool = True
    """Whether the library's native code may walk trees that treegen has not checked."""

    @classmethod
    def of(cls, options: ImportOptions, reading: ReadOptions) -> "InputHints":
        return cls(options, None if options.data is None else Examples.read(options.data, reading))

    @property
    def is_sparse(self) -> bool | None:
        """None if neither the options nor the example rows say."""
        if self.options.sparse is None and self.examples:
            return self.examples.is_sparse
        return self.options.sparse

    def examples_of(self, names: Sequence[str], n_inputs: int) -> Examples | None:
        return self.examples and self.examples.of_inputs(self.options.features or names, n_inputs)

    def dtypes_of(self, names: Sequence[str], n_inputs: int) -> list[Any]:
        """Of each input, with None for each that is not known."""
        examples = self.examples_of(names, n_inputs)
        if self.options.dtype or not (self.signature or examples):
            return [self.options.dtype] * n_inputs
        if examples and (examples.table is not None or not self.signature):
            return list(examples.dtypes)
        assert self.signature is not None
        own_names, dtypes = self.signature
        if names and own_names:
            return list(map(dict(zip(own_names, dtypes, strict=True)).get, names))
        repeats = {n_inputs: 1, 1: n_inputs}.get(len(dtypes), 0)
        return list(dtypes) * repeats or [None] * n_inputs

    def n_rounds(self, n_available: int) -> int:
        """How many of a boosted model's rounds to use."""
        if (self.options.first_rounds or 0) > n_available:
            raise OptionError(
                f"--first-rounds is {self.options.first_rounds:,}, but the model has only "
                f"{n_available:,}."
            )
        return self.options.first_rounds or n_available

    def behind_steps(self, may_be_sparse: bool = False) -> "InputHints":
        """For the final estimator of a pipeline, which does not get the example rows.

        The steps show whether it gets a sparse matrix, unless they just hand on the user's own.
        """
        sparse = None if may_be_sparse and self.is_sparse is None else False
        return InputHints(replace(self.options, sparse=sparse), None, None, self.is_trusted)


class Ensemble(NamedTuple):
    """The `feature` of each node is a position in `columns`, and each column reads one input."""

    library: str
    estimator: str
    n_inputs: int
    names: Sequence[str]
    """Of the inputs. Empty if the library has none."""
    columns: Sequence[DerivedColumn]
    nodes: RawTrees
    predict: Predict | None = None
    start: Sequence[float] = (0.0,)
    classes: Sequence[Label] = ()
    combine: Combine = Combine.SUM
    link: Link = Link.IDENTITY
    cutoff: Cutoff | None = None
    """Where two classes share a score. By default, the second wins above an output of 0.5."""
    positive: int | None = None
    """The class that `cutoff` is for, where classes have a score each."""
    threshold: tuple[int, float] | None = None
    """A class, and the least probability at which it is predicted. This overrides `cutoff`."""
    formula: Formula | None = None
    margins: Sequence[Expression] = ()
    """The library's `decision_function`, from the scores."""
    is_boosted: bool = False
    is_weighted: bool = False
    """Whether the nodes' weights are known to be other than counts of rows."""
    roundoff: float = FLOAT64_ROUNDOFF
    is_sparse_zero_missing: bool = False
    is_sparse: bool = False
    """Whether `predict` must be given a sparse matrix."""
    needs_frame: bool = False
    """Whether `predict` finds its columns by name."""
    float32_inputs: Collection[int] = ()
    """The inputs that `predict` must be given as float32, since it computes in their type."""
    seems_rounded: bool = False
    """Whether LightGBM's thresholds suggest that it was given an array of large integers."""
    has_lost_spaces: bool = False
    """Whether an underscore in a name may have been a space."""
    assumed: Mapping[Assumption, Collection[int]] = {}
    """What the reader had to assume, each with the inputs that it concerns."""

    @property
    def divisor(self) -> int:
        return 1 if self.combine is Combine.SUM else int((self.nodes.outputs == 0).sum())

    @property
    def decision(self) -> tuple[int | None, Cutoff | None]:
        """The positive class and the cut-off, as a model has them."""
        if len(self.classes) == 2 and len(self.start) == 1 and self.formula is None:
            return 1 if self.positive is None else self.positive, self.cutoff or self._even_cutoff()
        return self.positive, None if self.positive is None else self.cutoff

    def _even_cutoff(self) -> Cutoff:
        """The last score whose output the library does not see as above one half."""
        match self.link:
            case Link.SIGMOID:
                # Up to here, 1 + exp(-score) rounds to 2 in the library's precision.
                return Cutoff(1.5 * self.roundoff, inclusive=False)
            case Link.STEP:
                return Cutoff(0.0, inclusive=False)
            case Link.IDENTITY:
                return Cutoff(0.5, inclusive=False)
            case _:
                raise unsupported(f"a classifier whose objective has the {self.link} link")


class UnsupportedError(ModelError):
    """The model is sound, but treegen cannot express it."""


def check_count(count: int, what: str, limit: int) -> int:
    if count > limit:
        raise LimitError(f"The model has {count:,} {what}; the limit is {limit:,}.")
    return count


def warn_of_offset(name: str) -> None:
    logging.getLogger("treegen").warning(
        f"The model seems to have been trained with {name}, which it does not record. treegen "
        "predicts as its library does without one, so add any offset to the raw score yourself."
    )


def unsupported(what: str, advice: str = "") -> ModelError:
    return UnsupportedError(f"treegen cannot express {what} exactly. {advice}".rstrip())

"""Read a model file. The structs are its layout, against which msgspec checks it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import asdict

from treegen import ir
from treegen.errors import ModelError
from treegen.ir import formula
from treegen.ir.feature import USUAL_SHORT_YEARS
from treegen.ir.formula import Op
from treegen.modelfile.json import VERSION
from treegen.modelfile.json.arrays import Doubles, Packed, Whole, Wholes, unpacked


class NumberFormat(Struct):
    decimal: str
    thousands: str
    units: tuple[str, ...]
    lenient: bool = False
    largest_fraction: float | None = None


class Input(Struct, rename={"categories": "symbols"}):
    name: str
    kind: ir.Kind
    categories: tuple[ir.Category, ...]
    match: ir.Match
    missing: tuple[str, ...]
    padding: str
    number_format: NumberFormat
    missing_range: tuple[float | None, float | None] | None
    """JSON has no infinity, so an endless side is null."""
    header: str
    date_formats: tuple[str, ...] = ()
    date_format: str = ""
    """Versions 1 and 2 have this in place of `date_formats`."""
    short_years: tuple[int, int] = USUAL_SHORT_YEARS
    knows_all_categories: bool = True


class Cutoff(Struct):
    score: float
    inclusive: bool


class CategorySets(Struct):
    starts: Wholes
    codes: Wholes


class Nodes(
    Struct, rename={"left_categories": "left_symbols", "right_categories": "right_symbols"}
):
    width: Annotated[int, Meta(ge=1, lt=2**31)]
    feature: Wholes
    threshold: list[float | None] | Packed
    left: Wholes
    right: Wholes
    missing_left: Wholes
    left_categories: CategorySets | None
    right_categories: CategorySets | None
    weight: Doubles
    value: Doubles


class Tree(Nodes):
    output: Whole


class Trees(Nodes):
    sizes: Wholes
    outputs: Wholes


Position = Annotated[int, Meta(ge=0)]


class Formula(Struct):
    parts: list[tuple[Op, list[Position], float, str]]
    outputs: list[Position]
    decision_values: list[Position]


class Heading(Struct):
    format: object = None
    version: object = None


class File(Struct):
    format: Literal["treegen"]
    version: Annotated[int, Meta(ge=1, le=VERSION)]
    label: str
    classes: tuple[ir.Label, ...]
    start: tuple[float, ...]
    combine: ir.Combine
    link: ir.Link
    positive: int | None
    cutoff: Cutoff | None
    origin: str
    options: dict[str, ir.Label]
    inputs: list[Input]
    trees: list[Tree] | Trees
    formula: Formula | None = None
    held_out: dict[str, float] = {}
    profile: dict[str, Any] = {}
    is_weighted: bool = False
    assumed: dict[str, tuple[str, ...]] = {}
    has_probabilities: bool = True


def parse(content: str) -> ir.Model:
    try:
        saved = _decoded(content)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ModelError(
            f"The JSON is cut short or damaged ({error}). Save or copy the model again."
        ) from None
    return ir.Model(
        inputs=tuple(map(_feature, saved.inputs)),
        trees=_trees(saved.trees),
        label=saved.label,
        classes=saved.classes,
        start=saved.start,
        combine=saved.combine,
        link=saved.link,
        positive=saved.positive,
        cutoff=ir.Cutoff(**asdict(saved.cutoff)) if saved.cutoff else None,
        origin=saved.origin,
        options=saved.options,
        held_out=saved.held_out,
        profile=saved.profile,
        is_weighted=saved.is_weighted,
        assumed=saved.assumed,
        has_probabilities=saved.has_probabilities,
        formula=_formula(saved.formula) if saved.formula else None,
    )


def _decoded(content: str) -> File:
    try:
        return msgspec.json.decode(content, type=File)
    except msgspec.ValidationError as error:
        heading, problem = msgspec.json.decode(content, type=Heading), error
    if heading.format != "treegen":
        raise ModelError(
            'It is JSON, but neither a treegen model (with "format": "treegen") nor one saved by '
            "XGBoost or CatBoost."
        )
    if isinstance(heading.version, int) and heading.version > VERSION:
        raise ModelError(
            f"It has format version {heading.version}, from a newer treegen. To open it, upgrade."
        )
    raise _damaged(problem)


def _damaged(problem: object) -> ModelError:
    return ModelError(f"The model is damaged: {problem}. Save or copy it again.")


def _formula(saved: Formula) -> formula.Formula:
    parts: list[formula.Expression] = []

    def at(positions: list[int]) -> tuple[formula.Expression, ...]:
        if max(positions, default=-1) >= len(parts):
            raise _damaged("A part is used before it is defined - at `$.formula`")
        return tuple(parts[position] for position in positions)

    for op, operands, number, name in saved.parts:
        parts.append(formula.Expression(op, at(operands), number, name))
    return formula.Formula(at(saved.outputs), at(saved.decision_values))


def _feature(saved: Input) -> ir.Feature:
    fields = asdict(saved)
    form = asdict(saved.number_format)
    largest_fraction = form.pop("largest_fraction")
    fields["number_format"] = ir.NumberFormat(**form).with_largest_fraction(largest_fraction)
    if date_format := fields.pop("date_format"):
        fields["date_formats"] = (date_format,)
    if saved.missing_range:
        ends = zip(saved.missing_range, (-np.inf, np.inf), strict=True)
        fields["missing_range"] = tuple(far if end is None else end for end, far in ends)
    return ir.Feature(**fields)


def _trees(saved: list[Tree] | Trees) -> list[ir.Tree] | ir.Trees:
    if isinstance(saved, Trees):
        with _within("$.trees"):
            sizes, outputs = unpacked(saved.sizes, np.int32), unpacked(saved.outputs, np.int32)
            return ir.Trees(**_arrays(saved), sizes=sizes, outputs=outputs)
    trees = []
    for position, tree in enumerate(saved):
        with _within(f"$.trees[{position}]"):
            trees.append(ir.Tree(**_arrays(tree), output=tree.output))
    return trees


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, msgspec.DecodeError) as error:
        raise _damaged(f"{error} - at `{place}`") from None


def _arrays(saved: Nodes) -> dict[str, Any]:
    feature, value = unpacked(saved.feature, np.int32), unpacked(saved.value, np.float64)
    if len(value) != len(feature) * saved.width:
        raise ValueError("Expected `value` to hold `width` numbers for each node")
    missing_left = unpacked(saved.missing_left, np.int32)
    if (missing_left >> 1).any():
        raise ValueError("Expected `missing_left` to hold only 0 and 1")
    threshold = unpacked(saved.threshold, np.float64)
    if isinstance(saved.threshold, list):
        threshold[np.isnan(threshold)] = np.inf  # JSON has no infinity, so it was written as null

    def sets(stored: CategorySets | None) -> ir.CategorySets:
        if stored is None:
            return ir.CategorySets.empty(len(feature))
        return ir.CategorySets(unpacked(stored.starts, np.int32), unpacked(stored.codes, np.int32))

    return {
        "feature": feature,
        "threshold": threshold,
        "left": unpacked(saved.left, np.int32),
        "right": unpacked(saved.right, np.int32),
        "missing_left": missing_left,
        "left_categories": sets(saved.left_categories),
        "right_categories": sets(saved.right_categories),
        "weight": unpacked(saved.weight, np.float64),
        "value": value.reshape(-1, saved.width),
    }

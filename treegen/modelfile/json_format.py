"""The JSON model file. docs/model-file.md describes it; tests keep a sample of each version."""

import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import asdict
from enum import StrEnum
from typing import Any, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray

from treegen.errors import ModelError
from treegen.ir import (
    Combine,
    Cutoff,
    Feature,
    Kind,
    Link,
    Match,
    Model,
    NumberFormat,
    SymbolSets,
    Tree,
)

VERSION = 1

Choice = TypeVar("Choice", bound=StrEnum)

_NUMBER = (int, float)
_LABEL = (str, int, float, bool)
_NOTHING = type(None)
_TYPE_NAMES = {str: "text", int: "a whole number", dict: "an object", list: "a list"}


def recognise(head: str) -> bool:
    """Whether a file starts as one JSON object, which a JSON Lines table does not.

    That takes in damaged and foreign files, so that `parse` can say what is wrong with them.
    """
    return bool(re.match(r'\s*\{\s*("|$)', head) and not re.match(r"\s*\{.*\}\s*\n\s*\{", head))


def dump(model: Model) -> Iterator[bytes]:
    """The file in pieces: a line for each field, input and tree. Doubles read back exactly."""
    outline = {
        "label": model.label,
        "classes": model.classes,
        "start": model.start,
        "combine": model.combine,
        "link": model.link,
        "positive": model.positive,
        "cutoff": model.cutoff,
        "origin": model.origin,
        "options": dict(model.options),
    }
    yield b'{"format":"treegen","version":%d,\n' % VERSION
    for key, value in outline.items():
        yield b"%b:%b,\n" % (_encode(key), _encode(value))
    yield b'"inputs":[\n%b\n],\n' % b",\n".join(_encode(asdict(each)) for each in model.inputs)
    for position, tree in enumerate(model.trees):
        yield b",\n" if position else b'"trees":[\n'
        yield _encode(_tree_fields(tree))
    yield b"\n]}\n"


def _encode(value: object) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError as error:
        raise ModelError(f"The model cannot be written as JSON: {error}.") from None


def _tree_fields(tree: Tree) -> dict[str, object]:
    def sets(symbols: SymbolSets) -> object:
        return {"starts": symbols.starts, "codes": symbols.codes} if len(symbols.codes) else None

    return {
        "output": int(tree.output),
        "width": tree.width,
        "feature": tree.feature,
        "threshold": tree.threshold,  # JSON has no infinity, so that is written as null
        "left": tree.left,
        "right": tree.right,
        "missing_left": tree.missing_left.view(np.uint8),
        "left_symbols": sets(tree.left_symbols),
        "right_symbols": sets(tree.right_symbols),
        "weight": tree.weight,
        "value": tree.value.reshape(-1),
    }


def parse(content: str) -> Model:
    try:
        top = _Fields(orjson.loads(content), "The model")
    except orjson.JSONDecodeError as error:
        raise ModelError(
            f"The JSON is cut short or damaged at line {error.lineno}, column {error.colno}. "
            "Save or copy the model again."
        ) from None
    if top.fields.get("format") != "treegen":
        raise ModelError(
            'It is JSON, but neither a treegen model (with "format": "treegen") nor one saved by '
            "XGBoost or CatBoost."
        )
    if (version := top.one("version", int)) != VERSION:
        raise ModelError(
            f"It has format version {version}, and this treegen reads version {VERSION}. "
            "If a newer treegen saved it, upgrade."
        )
    options = _Fields(top.one("options", dict), "The options")
    return Model(
        inputs=tuple(map(_feature, top.parts("inputs", "Input"))),
        trees=tuple(map(_tree, top.parts("trees", "Tree"))),
        label=top.one("label", str),
        classes=top.many("classes", *_LABEL),
        start=tuple(map(float, top.many("start", *_NUMBER))),
        combine=top.choice("combine", Combine),
        link=top.choice("link", Link),
        positive=top.one("positive", int, _NOTHING),
        cutoff=_cutoff(top.part("cutoff")),
        origin=top.one("origin", str),
        options={name: options.one(name, *_LABEL) for name in options.fields},
    )


def _feature(fields: "_Fields") -> Feature:
    numbers = _Fields(fields.one("number_format", dict), fields.where)
    missing_range = None
    if fields.one("missing_range", list, _NOTHING) is not None:
        if len(ends := fields.many("missing_range", *_NUMBER)) != 2:
            raise fields.error("missing_range", "two numbers")
        missing_range = (float(ends[0]), float(ends[1]))
    return Feature(
        name=fields.one("name", str),
        kind=fields.choice("kind", Kind),
        symbols=fields.many("symbols", str, int, bool),
        match=fields.choice("match", Match),
        missing=fields.many("missing", str),
        padding=fields.one("padding", str),
        number_format=NumberFormat(
            numbers.one("decimal", str), numbers.one("thousands", str), numbers.many("units", str)
        ),
        date_format=fields.one("date_format", str),
        missing_range=missing_range,
        header=fields.one("header", str),
    )


def _cutoff(fields: "_Fields | None") -> Cutoff | None:
    if fields is None:
        return None
    return Cutoff(float(fields.one("score", *_NUMBER)), fields.one("inclusive", bool))


def _tree(fields: "_Fields") -> Tree:
    feature, value = fields.wholes("feature"), fields.doubles("value")
    width = fields.one("width", int)
    if width < 1 or len(value) != len(feature) * width or not len(feature):
        raise fields.error("value", "`width` numbers for each node")
    if ((missing_left := fields.wholes("missing_left")) >> 1).any():
        raise fields.error("missing_left", "a list of 0 and 1")
    threshold = fields.doubles("threshold")
    threshold[np.isnan(threshold)] = math.inf

    def sets(key: str) -> SymbolSets:
        if (part := fields.part(key)) is None:
            return SymbolSets.empty(len(feature))
        return SymbolSets(part.wholes("starts"), part.wholes("codes"))

    return Tree(
        feature=feature,
        threshold=threshold,
        left=fields.wholes("left"),
        right=fields.wholes("right"),
        missing_left=missing_left,
        left_symbols=sets("left_symbols"),
        right_symbols=sets("right_symbols"),
        weight=fields.doubles("weight"),
        value=value.reshape(-1, width),
        output=fields.one("output", int),
    )


class _Fields:
    """A JSON object whose fields are checked as they are read."""

    def __init__(self, fields: object, where: str) -> None:
        if not isinstance(fields, dict):
            raise ModelError(f"{where} is not a JSON object.")
        self.fields: dict[str, Any] = fields
        self.where = where

    def error(self, key: str, wanted: str) -> ModelError:
        return ModelError(f"{self.where} is damaged: {key!r} should be {wanted}.")

    def one(self, key: str, *types: type) -> Any:
        if key not in self.fields:
            raise ModelError(f"{self.where} is damaged: it has no {key!r}.")
        if type(self.fields[key]) not in types:
            raise self.error(key, _TYPE_NAMES.get(types[0], "true or false"))
        return self.fields[key]

    def many(self, key: str, *types: type) -> tuple[Any, ...]:
        items = tuple(self.one(key, list))
        if not set(map(type, items)) <= set(types):
            raise self.error(key, "a list of values of the right type")
        return items

    def choice(self, key: str, choices: type[Choice]) -> Choice:
        try:
            return choices(self.one(key, str))
        except ValueError:
            raise self.error(key, f"one of {', '.join(choices)}") from None

    def part(self, key: str) -> "_Fields | None":
        fields = self.one(key, dict, _NOTHING)
        return None if fields is None else _Fields(fields, self.where)

    def parts(self, key: str, name: str) -> Iterator["_Fields"]:
        return (_Fields(item, f"{name} {n}") for n, item in enumerate(self.one(key, list), 1))

    def wholes(self, key: str) -> NDArray[Any]:
        items = self.one(key, list)
        try:
            return np.asarray(array("i", items))  # NumPy alone would round 1.5 down
        except (TypeError, OverflowError):
            raise self.error(key, "a list of whole numbers") from None

    def doubles(self, key: str) -> NDArray[np.float64]:
        """A flat list of numbers, with NaN for each null."""
        items = self.one(key, list)
        try:
            return np.fromiter(items, np.float64, len(items))
        except (TypeError, ValueError):
            raise self.error(key, "a list of numbers") from None

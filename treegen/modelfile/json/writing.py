"""Write a model file."""

from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from treegen.errors import ModelError
from treegen.ir import CategorySets, Feature, Model, Tree, Trees
from treegen.modelfile.json import SIGNATURE, VERSION
from treegen.modelfile.json.arrays import packed

MOST_NODES_LISTED = 1_000
"""The arrays of a larger model are packed as base64, which loads far faster."""

_OUTLINE = ("label", "classes", "start", "combine", "link", "positive", "cutoff", "origin")
_INPUT_KEYS = {each.name: each.name for each in fields(Feature)} | {"categories": "symbols"}
_ENCODER = msgspec.json.Encoder(enc_hook=lambda numpy_value: numpy_value.tolist())

Store = Callable[[NDArray[Any]], object]


def dump(model: Model) -> Iterator[bytes]:
    """The file in pieces: a line for each field, input and tree. Doubles read back exactly."""
    yield b'%b"version":%d,\n' % (SIGNATURE, VERSION)
    for name in _OUTLINE:
        yield _member(name, getattr(model, name)) + b",\n"
    if model.is_weighted:
        yield _member("is_weighted", True) + b",\n"
    if model.assumed:
        yield _member("assumed", dict(model.assumed)) + b",\n"
    if not model.has_probabilities:
        yield _member("has_probabilities", False) + b",\n"
    if model.formula is not None:
        rows = dict(
            zip(("parts", "outputs", "decision_values"), model.formula.as_rows(), strict=True)
        )
        yield _member("formula", rows) + b",\n"
    for name in ("options", "held_out", "profile"):
        yield _member(name, dict(getattr(model, name))) + b",\n"
    inputs = (
        {key: getattr(each, name) for name, key in _INPUT_KEYS.items()}
        for each in model.without_unused_values().inputs
    )
    yield b'"inputs":[\n%b\n],\n' % b",\n".join(map(_encoded, inputs))
    if model.n_nodes <= MOST_NODES_LISTED:
        trees = (
            {"output": tree.output, **dict(_arrays(tree, np.ndarray.tolist))}
            for tree in model.trees
        )
        yield b'"trees":[\n%b\n]}\n' % b",\n".join(map(_encoded, trees))
        return
    nodes = model.nodes
    yield b'"trees":{\n%b' % _member("sizes", packed(nodes.sizes))
    for name, stored in _arrays(nodes, packed):
        yield b",\n"
        yield _member(name, stored)
    yield b",\n%b\n}}\n" % _member("outputs", packed(nodes.outputs))


def _arrays(nodes: Tree | Trees, store: Store) -> Iterator[tuple[str, object]]:
    def sets(categories: CategorySets) -> object:
        if not len(categories.codes):
            return None
        return {"starts": store(categories.starts), "codes": store(categories.codes)}

    yield "width", nodes.width
    for name in ("feature", "threshold", "left", "right"):
        yield name, store(getattr(nodes, name))
    yield "missing_left", store(nodes.missing_left.view(np.int8))
    yield "left_symbols", sets(nodes.left_categories)
    yield "right_symbols", sets(nodes.right_categories)
    yield "weight", store(nodes.weight)
    yield "value", store(nodes.value.reshape(-1))


def _member(name: str, value: object) -> bytes:
    return b'"%b":%b' % (name.encode(), _encoded(value))


def _encoded(value: object) -> bytes:
    try:
        return _ENCODER.encode(value)
    except UnicodeEncodeError as error:
        raise ModelError(f"The model cannot be written as JSON: {error}.") from None

"""XGBoost's columns, and the names that it keeps of their categories."""

import math
from itertools import pairwise

import numpy as np

from treegen.errors import ModelError
from treegen.importers.ensemble import unsupported
from treegen.importers.raw_trees import RawTrees
from treegen.importers.readers.fields import Field
from treegen.importers.stages import FLOAT32, DerivedColumn, Fill, Lookup, Stage
from treegen.ir import Match

# By XGBoost's own numbering of value types.
_CATEGORY_DTYPES = dict(
    enumerate(["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"], 9)
)


def read_columns(
    types: list[str], nodes: RawTrees, named: dict[int, Lookup], n_inputs: int, missing: list[float]
) -> list[DerivedColumn]:
    """`missing` has the numbers that XGBoost takes for missing."""
    blank = tuple(Fill(number, math.nan) for number in set(missing) if not math.isnan(number))
    numeric: tuple[Stage, ...] = (FLOAT32, *blank)
    columns = [DerivedColumn(index, numeric) for index in range(n_inputs)]
    categorical = {index for index, kind in enumerate(types) if kind == "c"}
    for index in categorical.union(named, nodes.set_columns).intersection(range(n_inputs)):
        if index in named:
            columns[index] = DerivedColumn(index, (named[index], *blank), has_sets=True)
        else:
            lookup = Lookup.bare_codes(nodes.codes_in(index), Match.FLOORED)
            columns[index] = DerivedColumn(index, (*blank, lookup), has_sets=True)
    return columns


def check_categories_are_named(nodes: RawTrees, named: dict[int, Lookup], names: list[str]) -> None:
    """For a model of a data frame. It keeps no names before XGBoost 3.1, or once it is sliced."""
    sizes = {at: len(lookup.categories) for at, lookup in named.items()}
    unnamed = [names[at] for at in nodes.set_columns if nodes.codes_in(at)[-1] >= sizes.get(at, 0)]
    if unnamed:
        raise ModelError(
            f"XGBoost did not keep the names of the categories of {', '.join(map(repr, unnamed))}. "
            "Give a pandas frame with all the categories of training as data=, or if they are "
            "text, its Parquet file as --data. Or give --category-codes if rows will hold their "
            "codes: 0, 1, ..."
        )


def category_names(model: Field, version: tuple[int, ...]) -> dict[int, Lookup]:
    """An unseen name is missing, which is what pandas makes of it under the training dtype."""
    lookups = {}
    for index, encoding in enumerate(model.get("cats", {}).get("enc", [])):
        if not len(encoding["values"]):
            continue
        if "offsets" in encoding:
            lookups[index] = Lookup.positions(_texts(encoding, version), pandas_dtype="object")
        elif dtype := _CATEGORY_DTYPES.get(encoding["type"].integer()):
            # Unsigned values are stored in signed arrays of the same width.
            values = encoding["values"].integers(None, -(2**63), 2**63 - 1).astype(dtype)
            lookups[index] = Lookup.positions(values.tolist(), pandas_dtype=dtype)
        else:
            raise unsupported("XGBoost categories that are neither text nor whole numbers")
    return lookups


def _texts(encoding: Field, version: tuple[int, ...]) -> list[str]:
    content = encoding["values"].integers(None, -128, 255).astype(np.uint8).tobytes()
    if not content.isascii() and version < (3, 4):
        raise ModelError(
            "XGBoost before 3.4 garbles category names that are not ASCII, and this model has "
            "some. Train it with XGBoost 3.4 or later, or behind an OrdinalEncoder."
        )
    offsets = encoding["offsets"].integers(most=len(content)).tolist()
    if offsets != sorted(offsets) or offsets[:1] != [0] or offsets[-1] != len(content):
        raise encoding["offsets"].wrong("does not match the category names")
    try:
        return [content[start:end].decode() for start, end in pairwise(offsets)]
    except UnicodeDecodeError:
        raise encoding["values"].wrong("is not UTF-8") from None

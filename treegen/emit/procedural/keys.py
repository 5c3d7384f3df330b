"""The keys under which a row may hold a column, besides the column's name."""

import re
from collections.abc import Sequence

from treegen.ir import Feature, Model

Key = str | int

_NUMBERED = re.compile(r"(?P<label>0|-?[1-9][0-9]{0,14})|column (?P<count>[1-9][0-9]{0,8})")


def other_keys(model: Model, used: Sequence[Feature]) -> dict[str, list[Key]]:
    """For those of the model's inputs that have any, in the order to try them.

    No column takes another's name.
    """
    names = model.features
    is_array = all(name == f"x{position}" for position, name in enumerate(names))
    taken, keys = set(names), {}
    for feature in used:
        numbered = [int(feature.name[1:])] if is_array else _numbered(feature.name)
        if found := [key for key in (*_headers(feature), *numbered) if key not in taken]:
            keys[feature.name] = found
    return keys


def _headers(feature: Feature) -> list[Key]:
    """The table's own spelling. A space also stands for its only empty heading."""
    if feature.header.isspace():
        return [feature.header, ""]
    return [feature.header] if feature.header else []


def _numbered(name: str) -> list[Key]:
    """What pandas calls a column that has a number for a name, or that had no name."""
    if not (match := _NUMBERED.fullmatch(name)):
        return []
    if match["label"]:
        return [int(name)]
    position = int(match["count"]) - 1
    return [position, f"Unnamed: {position}"]

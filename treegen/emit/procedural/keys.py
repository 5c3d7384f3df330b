"""The keys under which a row may hold a column, besides the column's name."""

import re

from treegen.ir import Feature, Model

Key = str | int


def other_keys(model: Model) -> dict[str, list[Key]]:
    """By name, in the order to try them. No column takes another's name."""
    names = set(model.features)
    is_array = all(name == f"x{position}" for position, name in enumerate(model.features))
    keys: dict[str, list[Key]] = {}
    for position, feature in enumerate(model.inputs):
        found = [position] if is_array else _numbered(feature.name)
        keys[feature.name] = [key for key in (*_headers(feature), *found) if key not in names]
    return keys


def _headers(feature: Feature) -> list[Key]:
    """The table's own spelling. A space also stands for its only empty heading."""
    if feature.header.isspace():
        return [feature.header, ""]
    return [feature.header] if feature.header else []


def _numbered(name: str) -> list[Key]:
    """What pandas calls a column that has a number for a name, or that had no name."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", name):
        return [int(name)]
    if match := re.fullmatch(r"column ([1-9][0-9]{0,8})", name):
        position = int(match[1]) - 1
        return [position, f"Unnamed: {position}"]
    return []

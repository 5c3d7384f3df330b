"""Groups of options: frozen dataclasses that check their own values."""

import math
import os
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args, get_origin

from treegen.errors import OptionError, suggest

Names = tuple[str, ...]
"""Several names. The command line takes them comma-separated or by repeating the option."""


def option(
    help: str,
    metavar: str | None = None,
    *,
    default: Any = None,
    least: float = -math.inf,
    most: float = math.inf,
    section: str | None = None,
) -> Any:
    """A field of an OptionGroup.

    Its type is bool, int, float, str, Names or a Literal, or `object` for a table. --help lists
    it under `section`, or else under the title of its group.
    """
    details = {"help": help, "metavar": metavar, "least": least, "most": most, "section": section}
    return field(default=default, metadata=details)


def flag(name: str) -> str:
    """How the command line spells a keyword."""
    return "--" + name.replace("_", "-")


def value_type(declared: Field[Any]) -> Any:
    """The type of a field without its `| None`."""
    choices = get_args(declared.type)
    return choices[0] if type(None) in choices else declared.type


@dataclass(frozen=True)
class OptionGroup:
    title = ""

    def __post_init__(self) -> None:
        for name, declared in self.__dataclass_fields__.items():
            if (value := getattr(self, name)) is not declared.default:
                checked = declared.default if value is None else _checked(declared, value)
                object.__setattr__(self, name, checked)

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> Self:
        """This group's share of `options`."""
        return cls(**{name: options[name] for name in options if name in cls.__dataclass_fields__})

    def given(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        return {
            name: value
            for name, declared in self.__dataclass_fields__.items()
            if (value := getattr(self, name)) is not None
            and (declared.default is None or value != declared.default)
        }


def sort_options(options: Mapping[str, Any], *groups: type[OptionGroup]) -> list[Any]:
    """One instance of each group. An option that belongs to none of them is an error."""
    known = [name for group in groups for name in group.__dataclass_fields__]
    for name in options:
        if name not in known:
            raise OptionError(f"There is no option {name!r} here. {suggest(name, known)}")
    return [group.among(options) for group in groups]


def _checked(declared: Field[Any], value: Any) -> Any:
    expected, name = value_type(declared), flag(declared.name)
    if expected is object:
        return value
    if type(value).__module__ == "numpy":
        value = value.tolist()
    if expected == Names:
        if isinstance(value, Mapping):
            return tuple(f"{old}={new}" for old, new in value.items())
        is_several = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(map(str, value if is_several else [value]))
    if get_origin(expected) is Literal:
        if value not in get_args(expected):
            raise OptionError(
                f"{name} cannot be {value!r}. {suggest(str(value), get_args(expected))}"
            )
        return value
    if expected is str and isinstance(value, str | Real | os.PathLike):
        return str(value)
    if expected is bool and isinstance(value, bool):
        return value
    if expected in (int, float) and isinstance(value, Integral if expected is int else Real):
        return _in_range(name, expected(value), declared.metadata)
    wanted = {int: "a whole number", float: "a number", bool: "True or False", str: "text"}
    raise OptionError(f"{name} takes {wanted[expected]}, not {reprlib.repr(value)}.")


def _in_range(name: str, number: float, bounds: Mapping[str, float]) -> float:
    least, most = bounds["least"], bounds["most"]
    if least <= number <= most and abs(number) != math.inf:
        return number
    if math.isnan(number) and (least, most) == (-math.inf, math.inf):  # as in --missing-value nan
        return number
    wanted = f"at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
    raise OptionError(f"{name} must be {wanted}, not {number}.")

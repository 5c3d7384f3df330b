"""Typed access to a parsed model file, with errors that say which field is wrong."""

import json
import math
from array import array as packed
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from treegen.errors import ModelError

_LARGEST_INT = 2**31 - 1


def damaged(problem: str) -> ModelError:
    return ModelError(f"{problem}. The file is cut short or damaged; save the model again.")


def parse_json(content: bytes | str, path: str = "") -> "Field":
    with suppress(orjson.JSONDecodeError):
        return Field(orjson.loads(content), path)
    try:
        # Slower, but it takes the bare NaN and Infinity that XGBoost can write.
        return Field(json.loads(content), path)
    except (ValueError, RecursionError) as error:
        raise damaged(f"{path or 'It'} is not valid JSON ({error})") from None


class Field:
    """A value, and where in the file it is."""

    __slots__ = ("path", "value")

    def __init__(self, value: Any, path: str = "") -> None:
        self.value = value
        self.path = path

    def wrong(self, problem: str) -> ModelError:
        return damaged(f"{self.path or 'The top level'} {problem}")

    def __contains__(self, key: str) -> bool:
        return key in self._of_type(dict, "an object")

    def __getitem__(self, key: str) -> "Field":
        if key not in self:
            raise self.wrong(f"lacks {key!r}")
        return self.get(key, None)

    def get(self, key: str, default: Any) -> "Field":
        """The member `key`, or `default` if that is absent or null."""
        value = self._of_type(dict, "an object").get(key)
        return Field(
            default if value is None else value, f"{self.path}.{key}" if self.path else key
        )

    def __len__(self) -> int:
        return len(self._of_type((list, np.ndarray), "a list"))

    def __iter__(self) -> Iterator["Field"]:
        return (Field(self.value[at], f"{self.path}[{at}]") for at in range(len(self)))

    def text(self) -> str:
        text: str = self._of_type(str, "text")
        if not text.isascii() and any("\ud800" <= character <= "\udfff" for character in text):
            raise self.wrong("is not Unicode text")
        return text

    def words(self) -> "Field":
        """The numbers in a text that parts them with spaces."""
        with suppress(orjson.JSONDecodeError):  # far quicker, but it does not know "inf"
            return Field(orjson.loads(f"[{self.text().replace(' ', ',')}]"), self.path)
        try:
            return Field(np.array(self.text().split(), np.float64), self.path)
        except ValueError:
            raise self.wrong("holds something that is not a number") from None

    def number(self) -> float:
        """A finite number, which may be written as text."""
        with suppress(TypeError, ValueError, OverflowError):
            if math.isfinite(number := float(self._of_type(str | int | float, "a number"))):
                return number
        raise self.wrong("is not a finite number")

    def integer(self, least: int = 0, most: int = _LARGEST_INT) -> int:
        number = self.number()
        if not (least <= number <= most and number.is_integer()):
            raise self.wrong(f"is {number:g}, not a whole number from {least} to {most}")
        return int(number)

    def numbers(self, count: int | None = None, *, finite: bool = True) -> NDArray[np.float64]:
        numbers = self.array(count).astype(np.float64)
        if finite and not np.isfinite(numbers).all():
            raise self.wrong("holds a number that is not finite")
        return numbers

    def integers(
        self, count: int | None = None, least: int = 0, most: int = _LARGEST_INT
    ) -> NDArray[np.int64]:
        array = self.array(count)
        is_whole = array.dtype.kind != "f" or (array == np.floor(array)).all()
        if len(array) and not (
            is_whole and least <= array.min().item() <= array.max().item() <= most
        ):
            stray = next(x for x in array.tolist() if not least <= x <= most or x != int(x))
            raise self.wrong(f"holds {stray:g}, not a whole number from {least} to {most}")
        return array.astype(np.int64)

    def array(self, count: int | None = None) -> NDArray[Any]:
        if len(self) != count and count is not None:
            raise self.wrong(f"has {len(self):,} entries where {count:,} belong")
        if isinstance(self.value, np.ndarray):
            return self.value
        for whole_or_real in "qd":
            with suppress(TypeError, OverflowError):
                return np.asarray(packed(whole_or_real, self.value))
        raise self.wrong("holds something that is not a number")

    def _of_type(self, expected: Any, name: str) -> Any:
        if not isinstance(self.value, expected):
            raise self.wrong(f"is not {name}")
        return self.value

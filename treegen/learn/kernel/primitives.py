"""Operations that Python and machine code each do in their own way. `native` has the other."""

from typing import Any, TypeVar

import numpy as np

Buffer = Any
"""A flat array, or what `opened` makes of it."""

Group = TypeVar("Group", bound=tuple[Any, ...])


def opened(group: Group) -> Group:
    """A named tuple with its arrays in the form that is quickest to index."""
    return type(group)(*(item.data if isinstance(item, np.ndarray) else item for item in group))


def add_pair(buffer: Buffer, position: int, first: float, second: float) -> None:
    buffer[position] += first
    buffer[position + 1] += second


def prefetch(buffer: Buffer, position: int) -> None:
    """Hint that an element will be read soon."""


def lowest_bit(word: int) -> int:
    return (word & -word).bit_length() - 1


def sort_distinct(codes: Buffer, n_codes: int, marks: Buffer) -> None:
    """Sort `codes[:n_codes]`, which all differ. `marks` is a zero bit for each possible code."""
    for position, code in enumerate(sorted(codes[:n_codes])):
        codes[position] = code

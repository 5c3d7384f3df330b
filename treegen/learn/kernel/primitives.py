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

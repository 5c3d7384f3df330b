"""Arrays, and the operations that machine code does in its own way (see `native`)."""

from typing import Annotated, Any

# Flat arrays. A kernel sees each as a list, a memory view or a pointer.
Doubles = Annotated[Any, "float64"]
Longs = Annotated[Any, "int64"]
Indexes = Annotated[Any, "int32"]
Flags = Annotated[Any, "int8"]
Codes = Annotated[Any, "code"]
"""Numbers of bins, in the engine's `code_type`."""


def add_pair(buffer: Doubles, position: int, first: float, second: float) -> None:
    buffer[position] += first
    buffer[position + 1] += second


def lowest_bit(word: int) -> int:
    return (word & -word).bit_length() - 1

"""Sets of positions in a text, as a bit for each byte. NumPy then searches 64 bytes at a step."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from treegen.table.raw.codes import Positions
from treegen.table.raw.column import Mask

Bits = NDArray[np.uint64]
"""Position 0 is the lowest bit of the first word. There is room for one past the text's end."""

_SLICE_BYTES = 1 << 20  # small enough for the processor's cache


def where(text: bytes, test: Callable[[NDArray[np.uint8]], Mask], n_ahead: int = 0) -> Bits:
    """`test` gets the bytes to judge, and `n_ahead` more if the text has them."""
    codes = np.frombuffer(text, np.uint8)
    bits = np.zeros(len(text) // 64 + 1, "<u8")
    for start in range(0, len(text), _SLICE_BYTES):
        packed = np.packbits(test(codes[start : start + _SLICE_BYTES + n_ahead]), bitorder="little")
        bits.view(np.uint8)[start // 8 :][: len(packed)] = packed
    return bits


def find(text: bytes, mark: bytes) -> Bits:
    return where(text, lambda codes: codes == ord(mark))


def including(bits: Bits, position: int) -> Bits:
    more = bits.copy()
    more[position // 64] |= np.uint64(1 << position % 64)
    return more


def after(bits: Bits) -> Bits:
    """The position after each."""
    moved = bits << np.uint64(1)
    moved[1:] |= bits[:-1] >> 63
    return moved


def before(bits: Bits) -> Bits:
    moved = bits >> np.uint64(1)
    moved[:-1] |= bits[1:] << 63
    return moved


def between_pairs(bits: Bits) -> Bits:
    """From the first position up to the second, from the third up to the fourth, and so on."""
    is_odd = bits.copy()
    for distance in (1, 2, 4, 8, 16, 32):
        is_odd ^= is_odd << distance
    # A word is inverted if those before it hold an odd number. Minus one is all ones.
    is_odd[1:] ^= -np.bitwise_xor.accumulate(is_odd[:-1] >> 63)
    return is_odd


def count(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum())


def counts_before(bits: Bits, positions: Positions) -> Positions:
    in_word = np.bitwise_count(bits)
    words, places = positions >> 6, (positions & 63).astype(np.uint64)
    through_word = np.cumsum(in_word, dtype=np.intp).take(words)
    counts: Positions = through_word - np.bitwise_count(bits.take(words) >> places)
    return counts


def listed(bits: Bits) -> Positions:
    if not bits.any():
        return np.empty(0, np.intp)
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little").view(np.bool_))

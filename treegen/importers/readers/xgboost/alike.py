"""Read a UBJSON array of objects that have the same members, such as XGBoost's trees.

Thousands of small trees take too long one by one. So a cursor is put at the start of each, and
all cursors step over each member together.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.importers.readers.fields import Alike, Joined

NUMBER_CODES = dict(zip(b"iUIlLdD", "bBhiqfd", strict=True))
"""The `struct` code of each marker of a number."""

_SIZES = np.zeros(256, np.intp)
_SIZES[list(NUMBER_CODES)] = [np.dtype(code).itemsize for code in NUMBER_CODES.values()]
_MARKERS = {np.dtype(f">{code}"): marker for marker, code in NUMBER_CODES.items()}


class Unlike(Exception):
    """The objects are not all laid out like the first, or not as XGBoost lays them out."""


def read_alike(content: bytes, at: int, count: int, first: dict[str, Any]) -> tuple[Alike, int]:
    """The `count` objects from `at` on, of which `first` has been read, and where they end."""
    opening, starts = b"{" + _key(next(iter(first), "")), [at]
    for _ in range(count - 1):
        starts.append(at := content.find(opening, at + 1))
        if at < 0:
            raise Unlike
    cursors = _Cursors(content, np.array(starts))
    objects = cursors.object(b"", first)
    # A number's bytes could look like an opening, but no object would end there.
    if cursors.at[:-1].tolist() != starts[1:]:
        raise Unlike
    return objects, cursors.at.item(-1)


def _key(key: str) -> bytes:
    return b"L" + len(key.encode()).to_bytes(8) + key.encode()


class _Cursors:
    """Each method steps over the bytes `before` a value, and then the value."""

    def __init__(self, content: bytes, starts: NDArray[np.intp]) -> None:
        self.content, self.at = content, starts

    def object(self, before: bytes, like: dict[str, Any]) -> Alike:
        self._take(before + b"{", "V0")
        members = {key: self._member(_key(key), value) for key, value in like.items()}
        self._take(b"}", "V0")
        return Alike(len(self.at), members)

    def _member(self, before: bytes, like: Any) -> Callable[[], Any]:
        """What gives the member of all objects, which for most members nobody asks."""
        content = self.content
        if isinstance(like, dict):
            objects = self.object(before, like)
            return lambda: objects
        if isinstance(like, np.ndarray):
            head = before + b"[$%c#L" % _MARKERS[like.dtype]
            return partial(_arrays, content, like.dtype, *self._spans(head, like.itemsize))
        if isinstance(like, str):
            return partial(_texts, content, *self._spans(before + b"SL", 1))
        sizes = _SIZES[self._take(before, "u1")]
        if not sizes.all():
            raise Unlike
        self.at = self.at + sizes
        return lambda: None  # a tree's only bare number is its id

    def _spans(self, before: bytes, item_size: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        lengths = self._take(before, ">u8")
        if lengths.max() > len(self.content):
            raise Unlike
        starts, self.at = self.at, self.at + lengths.astype(np.intp) * item_size
        return starts, self.at

    def _take(self, before: bytes, dtype: str) -> NDArray[Any]:
        layout = np.dtype([("before", f"S{len(before)}"), ("value", dtype)])
        n_places = len(self.content) - layout.itemsize + 1
        if self.at.max() >= n_places:
            raise Unlike
        # Gathered as raw bytes, which NumPy copies far faster than it does fields.
        places = np.ndarray(n_places, f"V{layout.itemsize}", self.content, strides=(1,))
        found = places[self.at].view(layout)
        if found["before"].tobytes() != before * len(found):
            raise Unlike
        self.at = self.at + layout.itemsize
        return found["value"]


def _pieces(content: Any, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> list[bytes]:
    return [content[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def _arrays(content: bytes, dtype: Any, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> Joined:
    values = np.frombuffer(b"".join(_pieces(content, starts, ends)), dtype)
    return Joined(values.astype(dtype.newbyteorder("=")), (ends - starts) // dtype.itemsize)


def _texts(content: bytes, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> list[str]:
    return [piece.decode(errors="replace") for piece in _pieces(content, starts, ends)]

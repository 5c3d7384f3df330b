"""An array in the file: a list of numbers, or its bytes in base64, which loads far faster."""

from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pybase64
from numpy.typing import NDArray


class Packed(msgspec.Struct):
    type: Literal["int8", "int16", "int32", "float32", "float64"]
    base64: msgspec.Raw
    """Little-endian. Raw keeps the JSON string, quotes and all, and saves copying it."""


Whole = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]
Wholes = list[Whole] | Packed
Doubles = list[float] | Packed

_NARROWER_TYPES = {"i": ("int8", "int16"), "f": ("float32",)}


def packed(array: NDArray[Any]) -> dict[str, Any]:
    """In the narrowest type that keeps every number."""
    with np.errstate(over="ignore"):
        narrower = (array.astype(name) for name in _NARROWER_TYPES[array.dtype.kind])
        array = next((each for each in narrower if np.array_equal(each, array)), array)
    content = array.astype(array.dtype.newbyteorder("<"), copy=False).data
    return {"type": array.dtype.name, "base64": msgspec.Raw(b'"%b"' % pybase64.b64encode(content))}


def unpacked(stored: list[Any] | Packed, dtype: type) -> NDArray[Any]:
    """Raises ValueError if the bytes are not numbers that `dtype` can hold."""
    if isinstance(stored, list):
        return np.array(stored, dtype)
    if not np.can_cast(stored.type, dtype):
        raise ValueError(f"Expected whole numbers, got `{stored.type}`")
    return np.frombuffer(_bytes(stored.base64), np.dtype(stored.type).newbyteorder("<"))


def _bytes(raw: msgspec.Raw) -> bytes:
    text = memoryview(raw)
    if text[0] == ord('"'):
        with suppress(ValueError):
            return pybase64.b64decode(text[1:-1], validate=True)
    # Slower, but it names any damage, and reads the escapes (\/) that some JSON tools write.
    return msgspec.json.decode(raw, type=bytes)

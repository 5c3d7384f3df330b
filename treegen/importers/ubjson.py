"""Read UBJSON (https://ubjson.org), the binary form of XGBoost's JSON."""

import struct
from typing import Any

import numpy as np

from treegen.importers.document import Field, damaged

_NUMBERS = {
    ord(marker): struct.Struct(f">{code}")
    for marker, code in zip("iUIlLdD", "bBhiqfd", strict=True)
}
_CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}
# A model nests 8 deep. The limit keeps a damaged file from exhausting the stack.
_MAX_DEPTH = 32


def parse_ubjson(content: bytes) -> Field:
    reader = _Reader(content)
    value = reader.value(0)
    if reader.position < len(content):
        raise reader.wrong("has more after its end")
    return Field(value)


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.position = 0

    def wrong(self, problem: str) -> Exception:
        return damaged(f"The UBJSON {problem}, at byte {self.position:,}")

    def skip(self, n_bytes: int) -> int:
        """Move past some bytes, and return where they start."""
        start = self.position
        if start + n_bytes > len(self.content):
            raise self.wrong("ends early")
        self.position += n_bytes
        return start

    def marker(self) -> int:
        return self.content[self.skip(1)]

    def takes(self, marker: bytes) -> bool:
        is_next = self.content.startswith(marker, self.position)
        self.position += is_next
        return is_next

    def number(self, marker: int) -> Any:
        if marker not in _NUMBERS:
            raise self.wrong(f"has the unknown marker {chr(marker)!r}")
        layout = _NUMBERS[marker]
        return layout.unpack_from(self.content, self.skip(layout.size))[0]

    def length(self) -> int:
        start = self.position
        if self.content.startswith(b"L\0", start):  # as XGBoost writes every length
            return int.from_bytes(self.content[self.skip(9) + 1 : start + 9])
        length = self.number(self.marker())
        if not isinstance(length, int) or length < 0:
            raise self.wrong("has an impossible length")
        return length

    def text(self) -> str:
        start = self.skip(self.length())
        try:
            return self.content[start : self.position].decode()
        except UnicodeDecodeError:
            raise self.wrong("has text that is not UTF-8") from None

    def value(self, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise self.wrong("nests too deeply")
        marker = self.marker()
        if marker == ord("{"):
            members = {}
            while not self.takes(b"}"):
                key = self.text()
                members[key] = self.value(depth + 1)
            return members
        if marker == ord("["):
            return self.typed_array() if self.takes(b"$") else self.array(depth + 1)
        if marker == ord("S"):
            return self.text()
        return _CONSTANTS[marker] if marker in _CONSTANTS else self.number(marker)

    def array(self, depth: int) -> list[Any]:
        if self.takes(b"#"):
            return [self.value(depth) for _ in range(self.length())]
        items = []
        while not self.takes(b"]"):
            items.append(self.value(depth))
        return items

    def typed_array(self) -> Any:
        layout = _NUMBERS.get(self.marker())
        if layout is None or not self.takes(b"#"):
            raise self.wrong("has an array of an unknown type")
        count = self.length()
        return np.frombuffer(self.content, layout.format, count, self.skip(count * layout.size))

"""Group texts that differ only in their digits, so that a long column is read a group at a time.

`read_cell` reads one text of a group, and the others follow from their digits. For half a million
timestamps or prices, that takes a tenth of the time.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TableError
from treegen.ir import Feature, Floats, Kind
from treegen.ir.cells import read_cell
from treegen.table.raw.column import Positions

_ONES = bytes.maketrans(b"023456789", b"1" * 9)
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
_MOST_PATTERNS = 1000
_EXACT_DIGITS = 15  # a double holds every whole number of this length
_CLOCK = re.compile(r"(?<!1)(11?):11(:11(?:\.1+)?)?")


class Pattern(NamedTuple):
    shape: str
    """The text that they share, with 1 for each digit."""
    positions: Positions
    digits: NDArray[np.uint8]
    """(texts, digits of each)"""


def patterns_of(texts: Sequence[str]) -> Iterator[Pattern]:
    """The commonest groups. 0,123 is not grouped with 1,123, since it cannot be over a thousand."""
    if not texts:
        return
    joined = "\0".join(texts).encode(errors="surrogatepass")
    if joined.count(0) >= len(texts):  # a NUL is no part of a number or a date, and nor is \1
        yield from patterns_of([text.replace("\0", "\1") for text in texts])
        return
    shapes = joined.translate(_ONES).split(b"\0")
    distinct = {shape: code for code, shape in enumerate(dict.fromkeys(shapes))}
    codes = np.fromiter(map(distinct.__getitem__, shapes), np.int32, len(shapes))
    lengths = np.array([shape.count(b"1") for shape in distinct])[codes]
    digits = np.frombuffer(joined.translate(None, _NOT_DIGITS) + b"1", np.uint8) - np.uint8(48)
    starts = lengths.cumsum() - lengths
    groups = 2 * codes + ((digits[starts] == 0) & (lengths > 0))
    order, counts = groups.argsort(kind="stable"), np.bincount(groups)
    ends = counts.cumsum()
    for group in np.argsort(-counts, kind="stable")[: min(_MOST_PATTERNS, (counts > 0).sum())]:
        positions = order[ends[group] - counts[group] : ends[group]]
        shape = shapes[positions[0]].decode(errors="surrogatepass")
        windows = np.lib.stride_tricks.sliding_window_view(digits, shape.count("1"))
        yield Pattern(shape, positions, windows[starts[positions]])


def read_by_pattern(feature: Feature, texts: Sequence[str]) -> Floats:
    """What `read_cell` gives for each text, or NaN where the text must be read on its own."""
    values = np.full(len(texts), np.nan)
    read = _numbers if feature.kind is Kind.NUMBER else _datetimes
    missing = {text.strip().encode(errors="replace").translate(_ONES) for text in feature.missing}
    for pattern in patterns_of(texts):
        if pattern.shape.strip().encode(errors="replace") not in missing:
            with suppress(TableError):
                values[pattern.positions] = read(feature, texts, pattern)
    return values


def _numbers(feature: Feature, texts: Sequence[str], pattern: Pattern) -> Floats | float:
    n_digits = pattern.digits.shape[1]
    has_other_digits = re.search(r"[eE][-+]?1", pattern.shape) or any(
        character.isdigit() for unit in feature.number_format.units for character in unit
    )
    if has_other_digits or not 0 < n_digits <= _EXACT_DIGITS:
        return np.nan
    read_cell(feature, texts[pattern.positions[0]])  # which refuses 0,123 and its like
    ones, whole = read_cell(feature, pattern.shape), int("1" * n_digits)
    # Both sides of the division are exact, so it rounds just as reading the text would.
    for divisor in (sign * 10.0**power for power in range(n_digits + 1) for sign in (1, -1)):
        if whole / divisor == ones:
            return _whole(pattern.digits) / divisor
    return np.nan


def _datetimes(feature: Feature, texts: Sequence[str], pattern: Pattern) -> Floats | float:
    """Each day is read once, and the clock is added to it."""
    clock = _CLOCK.search(pattern.shape)
    is_usual = all(re.match("[^:]*(%[HI]:%M(:%S|(?!:))|$)", each) for each in feature.date_formats)
    if clock is None or not is_usual or feature.kind is not Kind.DATETIME:
        return np.nan
    hour, minute, end = (pattern.shape.count("1", 0, at) for at in (*clock.span(1), clock.end()))
    if any("%I" in each for each in feature.date_formats):
        hour = minute  # 12:30 AM comes before 1:30 AM, so the hour is read with the day
    fields = np.split(pattern.digits[:, :end], [hour, minute, minute + 2, minute + 4], axis=1)
    hours, minutes, seconds = map(_whole, fields[1:4])
    others = np.delete(pattern.digits, slice(hour, end), axis=1)
    if others.shape[1] > _EXACT_DIGITS:
        return np.nan
    is_valid = (hours < 24) & (minutes < 60) & (seconds < 60)
    clocks = np.where(is_valid, 3600 * hours + 60 * minutes + seconds, np.nan)
    _, firsts, days = np.unique(_whole(others), return_index=True, return_inverse=True)
    midnights = np.full(len(firsts), np.nan)
    for day, first in enumerate(firsts.tolist()):
        with suppress(TableError):
            midnights[day] = read_cell(feature, texts[pattern.positions[first]]) - clocks[first]
    values: Floats = midnights[days] + clocks
    return values


def _whole(digits: NDArray[np.uint8]) -> Floats:
    """The number that each row of digits spells."""
    whole = np.zeros(len(digits))
    for column in digits.T:
        whole = 10 * whole + column
    return whole

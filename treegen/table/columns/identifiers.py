"""Columns that name or describe each row, from which a tree could only learn by rote."""

import re

import numpy as np

from treegen.ir import Kind
from treegen.table.cells.ordered import Ordered
from treegen.table.raw.column import Column
from treegen.table.raw.names import is_id_name

ROW_ID = "a row id"

# What may well go up by one in each row. X is R's name for an index that was read back.
_SCALE_NAME = re.compile(
    r"(?!X$).{0,2}|(?i:.*(?:time|year|month|week|day|hour|minute|second|step|period|age|epoch"
    r"|dose|rank|depth|distance|size|temp|angle).*)"
)
_MOSTLY = 0.8
_FEW_FEATURES = 4
_ENOUGH_TO_JUDGE = 20


def is_numeric_id(found: Ordered, header: str, is_first: bool, n_features: int) -> bool:
    """Numbers that are all different may be measurements, so this also goes by the name."""
    if found.feature.kind is not Kind.NUMBER or (
        len(found.values) and float(found.values[0]) % 1 > 0
    ):
        return False
    is_index = is_first and not header.strip()  # as pandas and R write theirs
    if is_index or is_id_name(header):
        numbers = found.per_row()
        numbers = numbers[np.isfinite(numbers)]
        is_whole = len(numbers) > 2 and bool((numbers == np.floor(numbers)).all())
        # Frames that were joined end to end each count their rows anew.
        n_own = max(len(np.unique(numbers)), int((np.diff(numbers) == 1).sum()) if is_index else 0)
        return is_whole and n_own >= _MOSTLY * len(numbers)
    if not is_first or n_features <= _FEW_FEATURES or _SCALE_NAME.fullmatch(header):
        return False
    counter = found.per_row()
    is_started = len(counter) >= _ENOUGH_TO_JUDGE and counter[0] in (0, 1)
    return (
        is_started
        and counter[-1] == counter[0] + len(counter) - 1
        and bool((np.diff(counter) == 1).all())
    )


def is_repeating_id(found: Ordered, header: str) -> bool:
    """For a column that is no row id: whether it names something that has several rows."""
    if found.feature.kind is not Kind.NUMBER or not is_id_name(header):
        return False
    distinct = np.unique(found.values[np.isfinite(found.values)])
    return len(distinct) >= _ENOUGH_TO_JUDGE and not (distinct % 1).any()


def why_not_categories(column: Column, header: str) -> str | None:
    """What a column is, if nearly every row has a category of its own."""
    if column.is_categorical and not is_id_name(header):
        return None
    column = column.distinct()
    n_categories = sum(cell is not None and cell == cell for cell in column.values.tolist())
    if n_categories < _ENOUGH_TO_JUDGE:
        is_unique = n_categories == len(column) >= (3 if is_id_name(header) else 8)
        return _what(column) if is_unique else None
    if 50 * n_categories < len(column):  # too few to matter, even if the rest are blank
        return None
    # The commonest value is set aside, since it is often a blank or some other default.
    share = (len(column.values) - 1) / max(1, len(column) - int(column.counts.max()))
    if share >= _MOSTLY or (share >= 0.5 and _what(column) != ROW_ID):
        return _what(column)
    return None


def _what(column: Column) -> str:
    n_spaces = [text.count(" ") for text in column.sample() if text] or [0]
    return "free text" if np.mean(n_spaces) >= 4 else ROW_ID

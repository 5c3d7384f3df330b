"""Columns that name or describe each row, from which a tree could only learn by rote."""

import re

import numpy as np

from treegen.ir import Kind
from treegen.table.column import Column
from treegen.table.ordered import Ordered

ROW_ID = "a row id"

_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "pk", "no", "nr", "serial", "identifier"}
_COUNTER_NAME = re.compile(
    r"|#|index|idx|row|row.?(?:names?|num(?:ber)?|index)|record|obs|case|level_0|unnamed: \d+"
    r"|\.\.\.1|__index_level_\d+__|(?:[a-z]{3,}(?<![aeiou]l|[aeiou]c|[aeiou]p|.[au]|lu|qu|.m))id",
    re.IGNORECASE,
)
_NUMBERED_THING = re.compile(r".*[a-z].?(?:number|num|code)", re.IGNORECASE)
_TIME_NAME = re.compile(r".{0,2}|.*(?:time|year|month|week|day|hour|step|period|age|epoch).*", re.I)
_MOSTLY = 0.8
_ENOUGH_TO_JUDGE = 20


def is_numeric_id(found: Ordered, header: str, is_first_of_many: bool) -> bool:
    """Numbers that are all different may be measurements, so this also goes by the name."""
    is_named = _is_id_name(header)
    if found.kind is not Kind.NUMBER or not (is_named or is_first_of_many):
        return False
    numbers = found.per_row()
    if is_named:
        numbers = numbers[~np.isnan(numbers)]
        is_whole = len(numbers) > 2 and (numbers == np.floor(numbers)).all()
        return bool(is_whole and len(np.unique(numbers)) >= _MOSTLY * len(numbers))
    if len(numbers) < _ENOUGH_TO_JUDGE or _TIME_NAME.fullmatch(header):
        return False
    return bool(numbers[0] in (0, 1) and numbers[1] > numbers[0] and (np.diff(numbers) == 1).all())


def why_not_symbols(column: Column, header: str) -> str | None:
    """What a column is, if nearly every row has a symbol of its own."""
    if column.is_categorical and not _is_id_name(header):
        return None
    column = column.distinct()
    n_symbols = len(column.values) - column.values.null_count()
    if n_symbols < _ENOUGH_TO_JUDGE:
        is_unique = n_symbols == len(column) >= (3 if _is_id_name(header) else 8)
        return _what(column) if is_unique else None
    if 50 * n_symbols < len(column):
        return None
    # The commonest value is set aside, since it is often a blank or some other default.
    share = (len(column.values) - 1) / max(1, len(column) - int(column.counts.max()))
    if share >= _MOSTLY or (share >= 0.5 and _what(column) != ROW_ID):
        return _what(column)
    return None


def _what(column: Column) -> str:
    n_spaces = [str(cell).strip().count(" ") for cell in column.probe]
    return "free text" if np.mean(n_spaces) >= 4 else ROW_ID


def _is_id_name(header: str) -> bool:
    header = header.strip()
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", header) or [""]
    if words[-1].lower() in _ID_WORDS or words[0].lower() == "id":
        return True
    return bool(_COUNTER_NAME.fullmatch(header) or _NUMBERED_THING.fullmatch(header))

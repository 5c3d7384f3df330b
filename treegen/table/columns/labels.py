"""Read the label and the row weights."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from treegen.errors import LimitError, TableError
from treegen.ir import Floats, Kind, Label
from treegen.ir.feature import FALSE_WORDS, LARGEST_WHOLE_SYMBOL, TRUE_WORDS
from treegen.limits import MAX_CLASSES
from treegen.table.cells.conventions import Conventions
from treegen.table.cells.inference import force_numbers, infer_ordered, is_readable
from treegen.table.cells.ordered import holds_moments, read_numbers
from treegen.table.cells.symbols import symbolic_feature
from treegen.table.raw.column import Column
from treegen.table.raw.names import words_of

_FEW_CODES = 10
_MANY_CODES = 100
_CLASS_NAME = re.compile(
    r"(?:.* )?(?:class|label|category|type|code|cluster|species|group|stage|id)"
)
_QUANTITY_NAME = re.compile(
    r"(?:n|nb|num|number|no of|count|total) .+|(?:.* )?(?:counts?|cnt|qty|quantity|amount|total"
    r"|price|cost|sales|sold|age|(?:minute|hour|day|night|week|month|year)s"
    r"|children|(?:visit|claim|goal|order|purchase|call|defect|accident|room|bedroom|unit)s)"
)


@dataclass(frozen=True, eq=False)
class Target:
    classes: tuple[Label, ...]
    y: Floats
    """NaN where a row has no label."""


def read_target(column: Column, task: str | None, conventions: Conventions) -> Target:
    if not is_readable(column):
        raise TableError(f"The label {column.name!r} holds {column.values.dtype} cells.")
    if task == "regression":
        return _quantity(column, _numbers(column, conventions, "the task is regression"))
    is_typed_text = column.is_text and not column.is_saved_as_text
    if task == "classification" and (is_typed_text or holds_moments(column)):
        return _symbols(column, conventions)
    found = infer_ordered(column, conventions, is_label=True)
    if found is None or (task and (found.strays or found.kind is not Kind.NUMBER)):
        return _symbols(column, conventions)
    if found.kind is not Kind.NUMBER:
        raise _temporal(column)
    target = _quantity(column, found.per_row())
    if task is None and (found.number_format.units or not _looks_like_codes(column.name, target.y)):
        return target
    return _symbols(column, conventions) if is_typed_text else _numeric_classes(column, target.y)


def read_known_target(
    column: Column, classes: tuple[Label, ...], conventions: Conventions
) -> Target:
    """Typed as a model's label. Classes that it does not know come after those that it does."""
    if not classes:
        return read_target(column, "regression", conventions)
    if isinstance(classes[0], str | bool):
        column = column.distinct()
        spellings = _spellings(classes)
        labels = [_known_text(cell, spellings, conventions) for cell in column.values]
        codes = column.spread(np.arange(len(labels)))
    else:
        found = read_target(column, "classification", conventions)
        labels = [*map(_as_number, found.classes), None]
        codes = np.nan_to_num(found.y, nan=len(found.classes)).astype(int)
    unknown = {label for label in labels if label is not None}.difference(classes)
    classes = (*classes, *sorted(unknown, key=str))
    _check_count(column, len(classes))
    positions: dict[Label | None, float] = {label: at for at, label in enumerate(classes)}
    return Target(classes, np.array([positions.get(each, np.nan) for each in labels], float)[codes])


def read_weights(column: Column, conventions: Conventions) -> Floats:
    if holds_moments(column) or not is_readable(column):
        raise TableError(f"The weights in {column.name!r} are not numbers.")
    found = read_numbers(column, conventions)
    is_bad = ~(found.values >= 0) | np.isinf(found.values)
    if is_bad.any():
        raise TableError(
            f"Column {column.name!r}: {found.column.first(is_bad)} is not a weight. "
            "Each row needs a number of 0 or more."
        )
    if not found.values.any():
        raise TableError(f"Every weight in column {column.name!r} is 0.")
    return found.per_row()


def _spellings(classes: tuple[Label, ...]) -> dict[str, Label]:
    spellings = {str(label): label for label in classes}
    words = {text.lower(): label for text, label in spellings.items()}
    for family in (FALSE_WORDS, TRUE_WORDS):
        members = [label for word, label in words.items() if word in family]
        if len(members) == 1 and words.keys() <= {*FALSE_WORDS, *TRUE_WORDS}:
            spellings = dict.fromkeys(family, members[0]) | spellings
    return spellings


def _known_text(
    cell: object, spellings: dict[str, Label], conventions: Conventions
) -> Label | None:
    text = "" if cell is None or cell != cell else str(cell)
    for spelling in (text, text.strip(), text.strip().lower(), str(_as_number(text))):
        if spelling in spellings:
            return spellings[spelling]
    return None if text.strip() in conventions.missing else text.strip()


def _as_number(label: Label) -> Label:
    word = str(label).lower()
    if word in TRUE_WORDS + FALSE_WORDS:
        return int(word in TRUE_WORDS)
    try:
        number = float(label)
    except ValueError:
        return label
    if not number.is_integer():
        return number if number == number else label
    return int(label if word.lstrip("-").isdecimal() else number)


def _numbers(column: Column, conventions: Conventions, why: str) -> Floats:
    found = force_numbers(column, conventions, why)
    if found.kind is not Kind.NUMBER:
        raise _temporal(column)
    return found.per_row()


def _temporal(column: Column) -> TableError:
    return TableError(
        f"The label {column.name!r} holds dates or times. Choose another with --label, "
        "or treat each as a class with --task classification."
    )


def _quantity(column: Column, y: Floats) -> Target:
    if np.isinf(y).any():
        place = column.place(int(np.isinf(y).argmax()))
        raise TableError(f"The label {column.name!r} is infinite {place}. Correct it or blank it.")
    return Target((), y)


def _looks_like_codes(name: str, y: Floats) -> bool:
    words = " ".join(words_of(name))
    most = 2 if _QUANTITY_NAME.fullmatch(words) else _FEW_CODES
    most = _MANY_CODES if _CLASS_NAME.fullmatch(words) else most
    for numbers in (y[:1000], y):
        codes = pl.Series(numbers).drop_nans().unique()
        if len(codes) > most or (codes % 1 != 0).any():
            return False
    return len(codes) <= 2 or 2 * len(codes) <= int(np.count_nonzero(y == y))


def _numeric_classes(column: Column, y: Floats) -> Target:
    numbers = np.sort(pl.Series(y + 0.0).drop_nans().unique().to_numpy())
    _check_count(column, len(numbers))
    is_whole = (numbers % 1 == 0).all() and (np.abs(numbers) <= LARGEST_WHOLE_SYMBOL).all()
    classes = numbers.astype(np.int64) if is_whole else numbers
    return Target(tuple(classes.tolist()), np.where(y == y, np.searchsorted(numbers, y), np.nan))


def _symbols(column: Column, conventions: Conventions) -> Target:
    if len(column.distinct().values) > 20 * MAX_CLASSES:
        _check_count(column, len(column.distinct().values))
    feature, y = symbolic_feature(column, conventions.added_missing, is_label=True)
    _check_count(column, len(feature.symbols))
    return Target(feature.symbols, y)


def _check_count(column: Column, n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise LimitError(
            f"The label {column.name!r} has {n_classes:,} classes; the limit is {MAX_CLASSES:,}. "
            "Choose another with --label, or give --task regression if it holds numbers."
        )

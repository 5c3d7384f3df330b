"""Read the label and the row weights."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.display import counted
from treegen.errors import LimitError, TableError
from treegen.ir import Floats, Kind, Label
from treegen.ir.feature import FALSE_WORDS, LARGEST_WHOLE_CATEGORY, TRUE_WORDS
from treegen.limits import MAX_CLASSES
from treegen.table.cells.categories import categorical_feature
from treegen.table.cells.conventions import Conventions
from treegen.table.cells.doubts import merges_whole_numbers
from treegen.table.cells.inference import force_numbers, infer_ordered
from treegen.table.cells.ordered import Ordered, read_numbers
from treegen.table.raw.column import CellType, Column, Mask
from treegen.table.raw.names import words_of
from treegen.table.raw.rows import Rows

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
class Labels:
    classes: tuple[Label, ...]
    y: Floats
    """NaN where a row has no label."""


def read_target(column: Column, task: str | None, conventions: Conventions) -> Labels:
    if column.cell_type is CellType.OTHER:
        raise TableError(f"The label {column.name!r} holds {column.cell_type.value}.")
    if task == "regression":
        return _quantity(column, _numbers(column, conventions, "the task is regression"))
    is_typed_text = column.is_text and not column.is_saved_as_text
    if task == "classification" and (is_typed_text or column.cell_type is CellType.DATETIME):
        return _categories(column, conventions)
    found = infer_ordered(column, conventions, is_label=True)
    if found is None or (task and (found.is_stray.any() or found.feature.kind is not Kind.NUMBER)):
        return _categories(column, conventions)
    if found.feature.kind is not Kind.NUMBER:
        raise _temporal(column)
    target = _quantity(column, found.per_row())
    numbers = _exact_numbers(found, target.y)
    if numbers.dtype.kind == "f" and merges_whole_numbers(found, "its classes are text"):
        return _categories(column, conventions)
    if task is None and (
        found.feature.number_format.units or not _looks_like_codes(column.name, numbers)
    ):
        merges_whole_numbers(found, "some are now equal. --task classification keeps them apart")
        return target
    return _categories(column, conventions) if is_typed_text else _numeric_classes(column, numbers)


def read_known_target(
    column: Column, classes: tuple[Label, ...], conventions: Conventions
) -> Labels:
    """Typed as a model's label. Classes that it does not know come after those that it does."""
    if not classes:
        return read_target(column, "regression", conventions)
    if isinstance(classes[0], str | bool):
        column = column.distinct()
        spellings = _spellings(classes)
        labels = [_known_text(cell, spellings, conventions) for cell in column.values.tolist()]
    else:
        found = read_target(column, "classification", conventions)
        column = Column(found.y, name=column.name).distinct()
        labels = [
            _as_number(found.classes[int(at)]) if at == at else None
            for at in column.values.tolist()
        ]
    unknown = {label for label in labels if label is not None}.difference(classes)
    classes = (*classes, *sorted(unknown, key=str))
    _check_count(column, len(classes))
    return _target(column, classes, labels)


def require_rows(rows: Rows) -> None:
    if not rows.n_rows or not rows.header:
        raise TableError(f"{rows.source} {'has no rows' if rows.header else 'is empty'}.")


def labelled_rows(rows: Rows, label: str, target: Labels) -> Mask | None:
    """The rows that have a label, or None if all do."""
    is_kept = ~np.isnan(target.y)
    if not is_kept.any():
        raise TableError(f"{rows.source} has no value in the label {label!r}. See --label.")
    n_dropped = len(is_kept) - np.count_nonzero(is_kept)
    if n_dropped:
        dropped = counted(int(n_dropped), "row")
        rows.notes.append(f"left out {dropped} without a label, keeping {is_kept.sum():,}")
    return is_kept if n_dropped else None


def read_weights(column: Column, conventions: Conventions) -> Floats:
    if column.cell_type in (CellType.DATETIME, CellType.OTHER):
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
    if found.feature.kind is not Kind.NUMBER:
        raise _temporal(column)
    return found.per_row()


def _temporal(column: Column) -> TableError:
    return TableError(
        f"The label {column.name!r} holds dates or times. Choose another with --label, "
        "or treat each as a class with --task classification."
    )


def _quantity(column: Column, y: Floats) -> Labels:
    if np.isinf(y).any():
        place = column.place(int(np.isinf(y).argmax()))
        raise TableError(f"The label {column.name!r} is infinite {place}. Correct it or blank it.")
    return Labels((), y)


def _exact_numbers(found: Ordered, y: Floats) -> NDArray[Any]:
    """`y`, but as Python's integers if the cells are such, of 64 bits, and doubles would round."""
    column = found.column
    if column.values.dtype.kind == "f" or not (np.abs(y) > LARGEST_WHOLE_CATEGORY).any():
        return y
    pairs = zip(column.texts, found.values.tolist(), strict=True)
    try:
        whole = [int(text) if value == value else None for text, value in pairs]
    except ValueError:
        return y
    fits = all(-(2**63) <= each < 2**63 for each in whole if each is not None)
    return column.spread(np.array(whole, object)) if fits else y


def _looks_like_codes(name: str, numbers: NDArray[Any]) -> bool:
    words = " ".join(words_of(name))
    most = 2 if _QUANTITY_NAME.fullmatch(words) else _FEW_CODES
    most = _MANY_CODES if _CLASS_NAME.fullmatch(words) else most
    present = numbers[_is_present(numbers)]
    for sample in (present[:1000], present):
        codes = np.unique(sample)
        if len(codes) > most or any(code % 1 for code in codes.tolist()):
            return False
    return len(codes) <= 2 or 2 * len(codes) <= len(present)


def _numeric_classes(column: Column, numbers: NDArray[Any]) -> Labels:
    is_present = _is_present(numbers)
    distinct = np.unique(numbers[is_present] + 0)  # adding 0 turns -0.0 into 0.0
    _check_count(column, len(distinct))
    classes, y = distinct.tolist(), np.full(len(numbers), np.nan)
    y[is_present] = distinct.searchsorted(numbers[is_present])
    if all(each % 1 == 0 and abs(each) <= LARGEST_WHOLE_CATEGORY for each in classes):
        classes = list(map(int, classes))
    return Labels(tuple(classes), y)


def _is_present(numbers: NDArray[Any]) -> Mask:
    return ~np.isnan(np.asarray(numbers, np.float64))


def _target(column: Column, classes: tuple[Label, ...], labels: list[Label | None]) -> Labels:
    """`labels` has the label that each of the column's values stands for."""
    positions: dict[Label | None, float] = {label: at for at, label in enumerate(classes)}
    y = np.array([positions.get(label, np.nan) for label in labels], float)
    return Labels(classes, column.spread(y))


def _categories(column: Column, conventions: Conventions) -> Labels:
    column = column.distinct()
    if len(column.values) > 20 * MAX_CLASSES:
        _check_count(column, len(column.values))
    feature, y = categorical_feature(column, conventions.added_missing, is_label=True)
    _check_count(column, len(feature.categories))
    return Labels(feature.categories, y)


def _check_count(column: Column, n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise LimitError(
            f"The label {column.name!r} has {n_classes:,} classes; the limit is {MAX_CLASSES:,}. "
            "Choose another with --label, or give --task regression if it holds numbers."
        )

"""Stop at a training column whose numbers may not mean what they seem to."""

import logging
import math
import re

import numpy as np

from treegen.errors import TableError
from treegen.ir import Kind, NumberFormat
from treegen.ir.feature import LARGEST_WHOLE_CATEGORY
from treegen.table.cells.conventions import Conventions
from treegen.table.cells.numbers import number_or_nan, shapes_of, units_in
from treegen.table.cells.ordered import Ordered, lacks_percent_sign

logger = logging.getLogger("treegen")

_MEASURED = r"[^\w\s]{0,2}\d[\d.,]*\s?(?:[^\W\d_]{1,9}|‰)"


def check_consistent(found: Ordered, conventions: Conventions) -> None:
    """Refuse a column whose numbers are in several units, or have both decimal marks."""
    column, form, options = found.column, found.feature.number_format, conventions.options
    if found.feature.kind is not Kind.NUMBER or not column.is_text:
        return
    other_mark = NumberFormat(*((",", ".") if form.decimal == "." else (".", ",")), form.units)
    for text in sorted(found.strays) if not options.decimal else ():
        if not math.isnan(number_or_nan(other_mark, text)):
            raise TableError(
                f"Column {column.name!r}: {column.first_of(text)} has another decimal mark than "
                "the other cells. Write them all one way, or give --decimal to read it as missing."
            )
    for text in sorted(found.strays) if form.units else ():
        if re.fullmatch(_MEASURED, text):
            raise TableError(
                f"Column {column.name!r} mixes units: {column.first_of(text)} is not in "
                f"{form.units[0]}. Convert it, or name it with --missing."
            )
    kinds = {"" if x in options.units else _unit_name(x): x for x in form.units}
    if len(kinds) > 1:
        examples = units_in(shapes_of(column.texts), form.units)
        first, second = (column.first_of(examples[unit]) for unit in list(kinds.values())[:2])
        raise TableError(
            f"Column {column.name!r} mixes units: {first} and {second}. Convert them to one. If "
            f"they mean the same, give --units {','.join(form.units)}, or else --symbolic."
        )
    if form.is_percentage and len(form.units) == 1 and options.percent != "points":
        is_bare = lacks_percent_sign(found)
        if is_bare.any():
            raise TableError(
                f"Column {column.name!r}: {column.first(is_bare)} has no % sign, unlike others. "
                "Add it, or give --percent points if 45 means 45%."
            )


def _unit_name(unit: str) -> str:
    """The same for day and DAYS, but not for m and ms, or for Mb and MB."""
    if len(unit) <= 2:
        return unit
    return (unit.lower() if unit.istitle() or unit.isupper() else unit).removesuffix("s")


def check_not_lists(found: Ordered, conventions: Conventions) -> None:
    """A survey writes the options that were ticked as 1,3. Those ascend, and also stand alone."""
    column, form = found.column, found.feature.number_format
    if form not in (NumberFormat(","), NumberFormat(".", ",")) or conventions.options.decimal:
        return
    parts = [text.split(",") for text in conventions.present(column.texts)]
    if not all(part.isdecimal() and len(part) <= 3 for each in parts for part in each):
        return
    if any(len(part) == 3 and part[0] == "0" for each in parts for part in each):
        return
    lists = [list(map(int, each)) for each in parts if each[1:]]
    options = {int(each[0]) for each in parts}
    is_ascending = all(each == sorted(set(each)) for each in lists)
    lasts = {each[-1] for each in lists}
    if any(len(part) == 3 for each in parts for part in each):
        # Thousands ascend too, so codes of three digits must all stand alone as well.
        alone = {int(each[0]) for each in parts if not each[1:]}
        is_ascending &= all(map(alone.issuperset, lists))
    # Half marks, such as 3,5, ascend too.
    if is_ascending and len(lists) < len(parts) and lasts != {5} and len(lasts & options) > 0:
        text = next(text for text in column.texts if "," in text)
        raise TableError(
            f"Column {column.name!r}: {column.first_of(text)} could be a number or a list of "
            f"options. Give --decimal {form.decimal} or --symbolic {column.name!r}."
        )


def merges_whole_numbers(found: Ordered, outcome: str) -> bool:
    """Whether doubles make equal numbers of different ones. If so, warn of that `outcome`."""
    column = found.column
    if column.values.dtype.kind == "f" or not (np.abs(found.values) > LARGEST_WHOLE_CATEGORY).any():
        return False
    is_huge = np.abs(found.values) > LARGEST_WHOLE_CATEGORY
    is_huge &= np.array([text.lstrip("-+").isdecimal() for text in column.texts])
    if len(set(np.array(column.texts, object)[is_huge])) == len(np.unique(found.values[is_huge])):
        return False
    logger.warning(
        f"Column {column.name!r} has whole numbers that are too large to tell apart as "
        f"doubles, such as {column.first(is_huge)}, so {outcome}."
    )
    return True

"""Settle what a training column leaves open: is 1,234 over a thousand, and is 01/02 in January?

The options come first, then the rest of the column, then the table's other columns. Where none of
those tells, the user is asked.
"""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from treegen.errors import OptionError, TableError
from treegen.ir import NumberFormat
from treegen.ir.cells import is_finite_number
from treegen.options.tables import ReadOptions
from treegen.table.cells.datetimes import (
    ORDERS,
    Readings,
    has_open_order,
    likeliest_orders,
    opposite,
    order_readings,
)
from treegen.table.cells.numbers import (
    Shapes,
    first_difference,
    number_formats,
    number_or_nan,
    shapes_of,
    units_in,
)
from treegen.table.raw.column import Column
from treegen.table.raw.missing import ANY_MISSING
from treegen.table.raw.rows import Rows

logger = logging.getLogger("treegen")

_SAMPLE_VALUES = 2000
# Trimmed decimals are seldom three digits long, so this many of those beside whole numbers tell.
_TELLING_COUNT = 4


class Conventions:
    def __init__(self, rows: Rows, options: ReadOptions) -> None:
        self.rows, self.options = rows, options
        self.added_missing = added_missing(options)
        self.missing = ANY_MISSING.union(self.added_missing)
        self._has_told_of_thousands = False

    def present(self, texts: Sequence[str]) -> list[str]:
        """Without those that are missing among numbers or dates."""
        return [text for text in texts if text not in self.missing]

    def number_format(self, column: Column, shapes: Shapes, units: Sequence[str]) -> NumberFormat:
        formats = number_formats(shapes, units, self.options.decimal or ".,")
        if len(formats) == 1:
            return formats[0]
        open_texts = [text for text in shapes if first_difference([text], *formats)]
        # The columns of a data frame need not come from one file.
        decimal = self._table_decimal if self.rows.separator else None
        if decimal is None and self._is_dot_by_custom(shapes, open_texts, units):
            decimal = "."
            if "," in open_texts[0]:
                self._tell_of_thousands(column, open_texts[0], formats[0])
        if decimal is None:
            raise open_decimal(column.name, column.first_of(open_texts[0]), open_texts[0], formats)
        return formats[decimal == ","]

    def date_order(self, column: Column, shapes: Shapes) -> str:
        readings = order_readings(column.texts if any(map(has_open_order, shapes)) else ())
        orders = (
            [self.options.date_order] if self.options.date_order else likeliest_orders(readings)
        )
        order = next(
            (each for each in orders if orders[1:] and each == self._table_order), orders[0]
        )
        if text := other_order(readings, order):
            why = "--date-order says" if self.options.date_order else "its other cells are"
            raise mixed_orders(column.name, column.first_of(text), order, why)
        if orders[1:] and self._table_order not in orders:
            raise open_order(column.name, column.first_of(open_date(readings, orders)), orders)
        return order

    def _is_dot_by_custom(
        self, shapes: Shapes, open_texts: list[str], units: Sequence[str]
    ) -> bool:
        separator = self.rows.separator
        if separator in ("", ",") or {"$", "£"}.intersection(units):
            return True
        is_mixed = _TELLING_COUNT <= sum(map(shapes.__getitem__, open_texts)) < sum(shapes.values())
        return separator != ";" and not is_mixed if "." in open_texts[0] else is_mixed

    def _tell_of_thousands(self, column: Column, text: str, form: NumberFormat) -> None:
        if not self._has_told_of_thousands:
            self._has_told_of_thousands = True
            logger.info(
                f"Column {column.name!r}: {column.first_of(text)} is read as "
                f"{number_or_nan(form, text):g}. Give --decimal , if its comma is a decimal mark."
            )

    @cached_property
    def _table_decimal(self) -> str | None:
        marks = {_decimal_in(texts) for texts in self._samples()} - {None}
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def _table_order(self) -> str | None:
        orders = {_order_in(texts) for texts in self._samples()} - {None}
        return orders.pop() if len(orders) == 1 else None

    def _samples(self) -> Iterator[list[str]]:
        for position in range(len(self.rows.header)):
            column = self.rows.column(position)
            if column.is_text:
                yield self.present(column.texts[:_SAMPLE_VALUES])
            elif column.values.dtype.kind == "f" and (column.values[:_SAMPLE_VALUES] % 1 > 0).any():
                yield ["0.5"]  # a text file's plain numbers have a dot that is beyond doubt


def added_missing(options: ReadOptions) -> tuple[str, ...]:
    words = tuple(word.strip() for word in options.missing)
    if any(map(is_finite_number, words)):
        raise OptionError(
            "--missing takes words, not numbers. A tree can set a code such as -999 apart."
        )
    return words


def other_order(readings: Readings, order: str) -> str | None:
    """A text that is a date only with its day and its month the other way round."""
    texts = (x for x, dates in readings.items() if order not in dates and opposite(order) in dates)
    return next(texts, None)


def open_date(readings: Readings, orders: Sequence[str]) -> str:
    """A text that is another date in one of these orders than in the rest."""
    return next(x for x, dates in readings.items() if len(set(map(dates.get, orders))) > 1)


def open_decimal(name: str, cell: str, text: str, formats: Sequence[NumberFormat]) -> TableError:
    either, other = (number_or_nan(each, text) for each in formats)
    return TableError(
        f"Column {name!r}: {cell} could be {either:g} or {other:g}. "
        "Give the decimal mark with --decimal . or --decimal ,"
    )


def open_order(name: str, cell: str, orders: Sequence[str]) -> TableError:
    return TableError(
        f"Column {name!r}: {cell} could be {' or '.join(map(ORDERS.__getitem__, orders))}, and no "
        f"cell settles which. Give {' or '.join(f'--date-order {order}' for order in orders)}."
    )


def mixed_orders(name: str, cell: str, order: str, why: str) -> TableError:
    return TableError(
        f"Column {name!r}: {cell} is in the order {opposite(order)}, but {why} {order}. "
        "Write all its dates one way, and see --date-order."
    )


def _decimal_in(texts: list[str]) -> str | None:
    """The decimal mark that these texts show beyond doubt, if they are numbers."""
    if not any(re.search(r"\d[.,]\d", text) for text in texts):
        return None
    shapes = shapes_of(texts)
    found, *rivals = number_formats(shapes, units_in(shapes))
    n_unread = sum(n for text, n in shapes.items() if math.isnan(number_or_nan(found, text)))
    return None if rivals or n_unread > len(texts) / 10 else found.decimal


def _order_in(texts: list[str]) -> str | None:
    """The order that these texts show beyond doubt, if they are dates."""
    readings = order_readings(texts)
    order, *rivals = likeliest_orders(readings)
    return order if not rivals and other_order(readings, opposite(order)) else None

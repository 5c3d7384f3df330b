"""Settle what a column's cells leave open: is 1,234 over a thousand, and is 01/02 in January?

The options come first, then the rest of the column, the table's other columns, and the model.
Where none of those tells, the user is asked.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from treegen.errors import OptionError, TableError
from treegen.ir import Feature
from treegen.ir.cells import is_finite_number
from treegen.options.reading import ReadOptions
from treegen.table.cells.moments import (
    ORDERS,
    MomentReading,
    likeliest_orders,
    moment_readings,
    order_of,
)
from treegen.table.cells.numbers import NumberReading, number_readings
from treegen.table.raw.column import Column, to_mask
from treegen.table.raw.missing import ANY_MISSING
from treegen.table.raw.rows import Rows

_SAMPLE_ROWS = 2000
# Trimmed decimals are seldom three digits long, so this many of those beside whole numbers tell.
_TELLING_COUNT = 4


class Conventions:
    def __init__(
        self,
        rows: Rows,
        options: ReadOptions,
        inputs: Sequence[Feature] = (),
        reread: Callable[[], Iterable[Rows]] = tuple,
    ) -> None:
        """`inputs` are the model's. If `rows` is only the first batch, `reread` gives them all."""
        self.rows, self.options, self.inputs, self.reread = rows, options, inputs, reread
        self.added_missing = tuple(word.strip() for word in options.missing)
        self.missing = ANY_MISSING.union(self.added_missing)
        self._decimals: dict[str, str | None] = {}
        self._orders: dict[str, str] = {}
        if any(map(is_finite_number, self.added_missing)):
            raise OptionError(
                "--missing takes words, not numbers. A tree can set a code such as -999 apart."
            )

    def trimmed(self, texts: pl.Series) -> pl.Series:
        """Without padding, and with null for each cell that is missing among numbers or dates."""
        texts = texts.str.strip_chars()
        return texts.set(texts.is_in(list(self.missing)).fill_null(False), None)

    def number_reading(
        self, column: Column, known: Feature | None, units: tuple[str, ...]
    ) -> NumberReading:
        texts = self.trimmed(column.values)
        readings = number_readings(texts, self.options.decimal or ".,", units)
        if len(readings) == 1:
            return next(iter(readings.values()))
        is_open = to_mask(readings["."].numbers != readings[","].numbers)
        is_dotted = "." in texts[int(is_open.argmax())] if is_open.any() else True
        is_mixed = _TELLING_COUNT <= is_open.sum() < texts.count()
        decimal, known_decimal = self._decimal(column), _decimal_of(known) if known else None
        # Generated code reads 1.500 as over a thousand only if training met such marks.
        if decimal is None and known and (known.number_format.thousands or not is_dotted):
            decimal = known_decimal
        if decimal is None and known and not known_decimal and is_dotted and not is_mixed:
            decimal = "."  # as a model of plain numbers reads it
        if decimal is None and self._is_dot_by_custom(readings["."], is_dotted, is_mixed):
            decimal = "."
        if decimal is None:
            row = int(is_open.argmax())
            either, other = (readings[mark].numbers[row] for mark in ".,")
            raise TableError(
                f"Column {column.name!r}: {column.first(is_open)} could be {either:g} or "
                f"{other:g}. Give the decimal mark with --decimal . or --decimal ,"
            )
        return readings[decimal]

    def moment_reading(self, column: Column, known: Feature | None) -> MomentReading:
        settled = self.options.date_order or self._orders.get(column.name)
        texts, kind = self.trimmed(column.values), known.kind if known else None
        readings = moment_readings(texts, (settled,) if settled else ORDERS, kind)
        orders = likeliest_orders(readings)
        order = orders[0]
        if len(orders) > 1:
            order = self._order(column, orders, known) or self._ask_order(column, readings, orders)
        chosen = readings[order]
        if len(readings) > 1:
            self._refuse_mixed_orders(column, readings, order)
            if len(orders) > 1 or chosen.n_read > readings[_opposite(order)].n_read:
                self._orders[column.name] = order
        if settled and chosen.depends_on_order and chosen.n_read < texts.count():
            self._refuse_mixed_orders(column, moment_readings(texts, ORDERS, kind), settled)
        return chosen

    def _decimal(self, column: Column) -> str | None:
        if column.name not in self._decimals:
            found = (_decimal_in(texts) for texts in self._whole_column(column))
            self._decimals[column.name] = next(filter(None, found), None)
        # The columns of a data frame need not come from one file.
        return self._decimals[column.name] or (self._table_decimal if self.rows.separator else None)

    def _is_dot_by_custom(self, reading: NumberReading, is_dotted: bool, is_mixed: bool) -> bool:
        separator = self.rows.separator
        if separator in ("", ",") or {"$", "£"}.intersection(reading.format.units):
            return True
        return separator != ";" and not is_mixed if is_dotted else is_mixed

    @cached_property
    def _table_decimal(self) -> str | None:
        if _are_mixed(_decimal_of(each) for each in self.inputs):
            return None
        marks = set()
        for cells in self._samples():
            if cells.dtype.is_float() and (cells % 1 > 0).any():
                marks.add(".")
            elif cells.dtype == pl.String and cells.str.contains(r"\d[.,]\d").any():
                marks.update(_decimal_in(self.trimmed(cells)) or "")
        return marks.pop() if len(marks) == 1 else None

    def _order(self, column: Column, orders: list[str], known: Feature | None) -> str | None:
        for texts in self._whole_column(column):
            if (order := _order_in(texts)) in orders:
                return order
        if self._table_order in orders:
            return self._table_order
        order = order_of(known.date_format) if known else None
        return order if order in orders else None

    @cached_property
    def _table_order(self) -> str | None:
        if _are_mixed(order_of(each.date_format) for each in self.inputs):
            return None
        texts = (cells for cells in self._samples() if cells.dtype == pl.String)
        dated = (cells for cells in texts if cells.str.contains(r"^\s*\d\d?[-/.]\d\d?[-/.]").any())
        orders = {_order_in(self.trimmed(cells)) for cells in dated} - {None}
        return orders.pop() if len(orders) == 1 else None

    def _ask_order(
        self, column: Column, readings: dict[str, MomentReading], orders: list[str]
    ) -> str:
        first, second = (readings[order].seconds for order in (orders[0], orders[-1]))
        is_open = np.nan_to_num(first) != np.nan_to_num(second)
        if np.isnan(first[is_open]).any() or np.isnan(second[is_open]).any():
            self._refuse_mixed_orders(column, readings, orders[0])
        meanings = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
        raise TableError(
            f"Column {column.name!r}: {column.first(is_open)} could be "
            f"{' or '.join(meanings[order] for order in orders)}, and no cell settles which. "
            f"Give {' or '.join(f'--date-order {order}' for order in orders)}."
        )

    def _refuse_mixed_orders(
        self, column: Column, readings: dict[str, MomentReading], order: str
    ) -> None:
        other = _opposite(order)
        is_other = np.isnan(readings[order].seconds) & ~np.isnan(readings[other].seconds)
        if is_other.any():
            why = "--date-order says" if self.options.date_order else "its other cells are"
            raise TableError(
                f"Column {column.name!r}: {column.first(is_other)} is in the order {other}, but "
                f"{why} {order}. Write all its dates one way, and see --date-order."
            )

    def _samples(self) -> Iterator[pl.Series]:
        for position in range(len(self.rows.header)):
            yield self.rows.column(position).values.head(_SAMPLE_ROWS)

    def _whole_column(self, column: Column) -> Iterator[pl.Series]:
        for rows in self.reread():
            values = rows.column(rows.names.index(column.name)).values
            if values.dtype == pl.String:
                yield self.trimmed(values.unique())


def _are_mixed(choices: Iterable[str | None]) -> bool:
    """Where the training table's columns disagreed, one column says nothing about another."""
    return len(set(choices) - {None}) > 1


def _decimal_of(feature: Feature) -> str | None:
    """None for plain numbers, which a table of either kind may hold."""
    number_format = feature.number_format
    return (
        number_format.decimal if "," in (number_format.decimal, number_format.thousands) else None
    )


def _decimal_in(texts: pl.Series) -> str | None:
    """The decimal mark that these texts show beyond doubt, if they are numbers."""
    texts = texts.drop_nulls()
    marked = texts.filter(texts.str.contains("[.,]"))
    readings = number_readings(marked) if len(marked) else {}
    if len(readings) != 1:
        return None
    ((decimal, reading),) = readings.items()
    start = texts.head(200)
    others = number_readings(start, decimal)[decimal].numbers
    is_numeric = all(each.null_count() <= len(each) / 10 for each in (reading.numbers, others))
    return decimal if is_numeric else None


def _order_in(texts: pl.Series) -> str | None:
    """The order that these texts show beyond doubt, if they are dates."""
    readings = moment_readings(texts, ORDERS, None)
    order, *rivals = likeliest_orders(readings)
    if rivals or len(readings) == 1 or readings[order].n_read <= texts.count() / 2:
        return None
    return order if readings[order].n_read > readings[_opposite(order)].n_read else None


def _opposite(order: str) -> str:
    return "mdy" if order == "dmy" else "dmy"

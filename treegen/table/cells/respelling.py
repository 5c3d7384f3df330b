"""Read a column that was saved in another way than the model's training column.

The other format is judged from that column alone. It never changes a cell that fits the model:
where it would, the user is asked. A cell such as 1,500 that does not fit, and that has two
readings, is an error alone. It takes the format that the rest of its column shows, with a warning.
"""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from treegen.errors import TableError
from treegen.ir import Feature, Floats, Kind, NumberFormat
from treegen.ir.feature import PERCENT_SIGNS
from treegen.options.tables import ReadOptions
from treegen.table.cells import conventions
from treegen.table.cells.datetimes import (
    date_formats,
    likeliest_orders,
    order_of,
    order_readings,
)
from treegen.table.cells.numbers import (
    first_difference,
    number_formats,
    number_or_nan,
    shapes_of,
    units_in,
)
from treegen.table.raw.column import Column, quoted
from treegen.table.raw.missing import ANY_MISSING

logger = logging.getLogger("treegen")

_CENTS = ("¢", "￠")


@dataclass
class _Examples:
    """Enough of a column to judge it by, however many batches it comes in."""

    name: str = ""
    places: dict[str, str] = field(default_factory=dict)
    """Some texts, each with words for the first cell that has it."""

    def add(self, column: Column, texts: list[str]) -> None:
        position = {text: at for at, text in enumerate(column.texts)}
        _, first_rows = np.unique(column.spread(np.arange(len(column.values))), return_index=True)
        for text in texts:
            if text not in self.places:
                self.places[text] = f"{quoted(text)} {column.place(first_rows[position[text]])}"

    @property
    def texts(self) -> list[str]:
        return list(self.places)


def with_options(feature: Feature, options: ReadOptions) -> Feature:
    """The feature without those of its formats that the options overrule."""
    missing = feature.missing + conventions.added_missing(options)
    form, formats = feature.number_format, feature.date_formats
    if options.decimal not in (None, form.decimal):
        form = replace(form, decimal=options.decimal or ".", thousands="")
    if options.date_order:
        formats = tuple(x for x in formats if order_of([x]) in (None, options.date_order))
    if options.first_year:
        feature = replace(feature, short_years=(options.first_year, options.first_year + 99))
    return replace(feature, missing=missing, number_format=form, date_formats=formats)


def respelled(
    feature: Feature, batches: Iterable[Column], options: ReadOptions, years: Floats
) -> Feature:
    """The feature in the format of this whole column. `years` are those of its thresholds."""
    examples = _Examples()
    for column in batches:
        texts = [text for text in column.texts if text not in ANY_MISSING] if column.is_text else []
        days = order_readings(texts) if feature.kind.is_temporal else {}
        examples.name = column.name
        examples.add(column, [*shapes_of(texts), *days])
    feature = replace(feature, missing=(*feature.missing, *ANY_MISSING))
    if feature.kind is Kind.NUMBER:
        return replace(feature, number_format=_number_format(feature, examples, options))
    order = _date_order(feature, examples, options)
    if len(years) and not options.date_order and order != order_of(feature.date_formats):
        _check_year_is_last(examples, order, float(np.median(years)))
    return replace(
        feature, date_formats=date_formats(shapes_of(examples.texts), order, feature.kind)
    )


def _number_format(feature: Feature, examples: _Examples, options: ReadOptions) -> NumberFormat:
    own, shapes = feature.number_format, shapes_of(examples.texts)
    units = units_in(shapes, own.units + options.units)
    _check_units(own.units, units, examples, options)
    formats = number_formats(shapes, units, options.decimal or ".,")
    if options.decimal:
        return formats[0]
    # Cells that fit the model keep their value, and a dot is the decimal mark beside $ or £.
    settled = replace(own, lenient=True)
    if {"$", "£"}.intersection(units) and own.decimal == ".":
        settled = replace(settled, units=formats[0].units, thousands=own.thousands or ",")
    unsettled = [text for text in shapes if math.isnan(number_or_nan(settled, text))]
    pair = formats[0], formats[-1]
    text = first_difference(unsettled, *pair)
    if text is None:
        changed = [first_difference(shapes, settled, each) for each in formats]
        if changed[0] is None or None in changed:
            form = formats[changed.index(None)]
            _check_evidence(form, unsettled, examples)
            return form
        pair, text = (settled, formats[0]), changed[0]
    raise conventions.open_decimal(examples.name, examples.places[text], text, pair)


def _check_evidence(form: NumberFormat, unsettled: list[str], examples: _Examples) -> None:
    """If other cells decide what a cell such as 1,500 means, they must agree, and that is told."""
    shapes = shapes_of(examples.texts)
    pair = [number_formats(shapes, form.units, mark)[0] for mark in ".,"]
    if (text := first_difference(unsettled, *pair)) is None:
        return
    witnesses: dict[str, str] = {}
    for other in (each for each in shapes if "." in each or "," in each):
        found, *rivals = number_formats({other: 1}, form.units)
        if not rivals and not math.isnan(number_or_nan(found, other)):
            witnesses.setdefault(found.decimal, other)
    if set(witnesses) != {form.decimal}:
        raise conventions.open_decimal(examples.name, examples.places[text], text, pair)
    logger.warning(
        f"Column {examples.name!r}: {examples.places[text]} is read as "
        f"{number_or_nan(form, text):g}, to agree with {examples.places[witnesses[form.decimal]]}. "
        "--decimal fixes the decimal mark, whatever the other rows hold."
    )


def _check_units(
    own: tuple[str, ...], found: dict[str, str], examples: _Examples, options: ReadOptions
) -> None:
    """A model of bare numbers takes any one currency. Otherwise the unit must be the model's."""
    currencies = tuple(unit for unit in found if unit not in (*PERCENT_SIGNS, *_CENTS))
    name, allowed = examples.name, own or currencies[:1]
    for unit, text in found.items():
        if unit in PERCENT_SIGNS and not own and len(found) == 1:
            if options.percent is None:
                raise TableError(
                    f"Column {name!r}: {examples.places[text]} is a percentage, but the model "
                    "learned bare numbers. Give --percent fraction if 45% means 0.45, or "
                    "--percent points if it means 45."
                )
        elif unit not in allowed + options.units:
            other = "other cells are in" if allowed and not own else "the model learned"
            raise TableError(
                f"Column {name!r}: {examples.places[text]} is in {unit}, but {other} "
                f"{allowed[0] if allowed else 'bare numbers'}. Convert it, or "
                f"give --units {unit} if the two mean the same."
            )


def _date_order(feature: Feature, examples: _Examples, options: ReadOptions) -> str:
    readings, own = order_readings(examples.texts), order_of(feature.date_formats)
    orders = [options.date_order] if options.date_order else likeliest_orders(readings)
    order = own if own and own in orders else orders[0]
    name, why = examples.name, "--date-order says" if options.date_order else "its other cells are"
    if text := conventions.other_order(readings, order):
        if own and order != own and not options.date_order:
            order, why = own, "the model's dates are"
            text = conventions.other_order(readings, own) or text
        raise conventions.mixed_orders(name, examples.places[text], order, why)
    if options.date_order or order == own:
        return order
    # A year that comes first reads most dates too, so it is never taken unasked.
    rivals = [each for each in (*orders, own, "dmy" * (order == "ymd")) if each]
    for text, dates in readings.items():
        if len({dates[each] for each in rivals if each in dates}) > 1:
            if own is None:
                raise conventions.open_order(name, examples.places[text], sorted(set(rivals)))
            raise TableError(
                f"Column {name!r}: {examples.places[text]} is in the order {own} to the model, but "
                f"other cells are {order}. Give --date-order {order} if all of them are."
            )
    both = {x: dates for x, dates in readings.items() if "dmy" in dates and "mdy" in dates}
    if text := next((x for x, dates in both.items() if dates["dmy"] != dates["mdy"]), None):
        logger.warning(
            f"Column {name!r}: {examples.places[text]} is read in the order {order}, to agree with "
            "other cells. --date-order fixes the order, whatever the other rows hold."
        )
    return order


def _check_year_is_last(examples: _Examples, order: str, year: float) -> None:
    """24-11-02 reads as a day of 2002, but a model of dates around 2024 casts doubt on that."""
    readings = {x: dates for x, dates in order_readings(examples.texts).items() if order in dates}
    if not readings or not all("ymd" in dates for dates in readings.values()):
        return
    distances = {
        each: sum(abs((dates[each].year - year + 50) % 100 - 50) for dates in readings.values())
        for each in (order, "ymd")
    }
    if distances["ymd"] < distances[order]:
        text = conventions.open_date(readings, list(distances))
        raise conventions.open_order(examples.name, examples.places[text], list(distances))

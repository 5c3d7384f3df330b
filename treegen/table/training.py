"""Type a table's columns for learning."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from treegen.errors import OptionError, TableError
from treegen.ir import Feature, Floats
from treegen.options.tables import ColumnOptions, ReadOptions
from treegen.table import summary
from treegen.table.cells.categories import categorical_feature
from treegen.table.cells.conventions import Conventions
from treegen.table.cells.inference import force_numbers, infer_ordered
from treegen.table.columns.holding_out import read_groups, read_times
from treegen.table.columns.identifiers import (
    ROW_ID,
    is_numeric_id,
    is_repeating_id,
    why_not_categories,
)
from treegen.table.columns.labels import (
    Labels,
    labelled_rows,
    read_target,
    read_weights,
    require_rows,
)
from treegen.table.columns.roles import KEEP_INDEX, Roles, assign_roles, delimiter_advice
from treegen.table.dataset import Dataset
from treegen.table.raw.column import CellType, Column
from treegen.table.raw.converting import is_instance
from treegen.table.raw.names import Heading, array_names, is_unnamed_index, listed
from treegen.table.raw.rows import Rows
from treegen.table.sources.opening import open_table
from treegen.table.sources.sampling import sampled

logger = logging.getLogger("treegen")

Encoded = tuple[Feature, Floats]

_KEEP_OTHER = "To keep such a column, turn its cells into numbers or text."


def read_dataset(
    source: Any,
    columns: ColumnOptions,
    options: ReadOptions,
    keeps_cells: bool = False,
    seed: int = 0,
) -> Dataset:
    """Choose the label and the features, and type them from their cells."""
    with training_rows(source, columns, options, seed) as rows:
        return dataset_of(rows, columns, options, keeps_cells)


@contextmanager
def training_rows(
    source: Any, columns: ColumnOptions, options: ReadOptions, seed: int
) -> Iterator[Rows]:
    """All the rows, or a sample of `max_rows`."""
    if is_instance(source, "pandas", "Series"):  # which would be read as one row
        raise TableError("A Series is one column. To learn, give a table of features and a label.")
    with open_table(source, options, [columns.label] if columns.label else []) as table:
        if columns.max_rows is None:
            yield table.whole()
        else:
            yield sampled(table.batches(), columns.max_rows, seed, options.decimal == ",")


def read_features(
    source: Any, options: ReadOptions
) -> tuple[tuple[Feature, ...], tuple[Floats, ...]]:
    """Type every column as a feature, without reading sigils or leaving any out."""
    if type(source) is np.ndarray:
        source = np.asfortranarray(source)  # one transposition is quicker than one per column
    with open_table(source, options, []) as table:
        encoded = _all_features(table.whole(), options)
    return tuple(feature for feature, _ in encoded), tuple(cells for _, cells in encoded)


def dataset_of(
    rows: Rows, columns: ColumnOptions, options: ReadOptions, keeps_cells: bool
) -> Dataset:
    require_rows(rows)
    roles = assign_roles(rows, columns)
    conventions = Conventions(rows, options)
    target = _read_label(rows, roles, columns.task, conventions)
    is_kept = labelled_rows(rows, roles.label.name, target)
    labelled = rows.take(is_kept)
    kept, left_out = _read_features(labelled, roles, conventions)
    inputs, arrays = zip(*kept, strict=True)
    weights = None
    if roles.weight is not None:
        weights = read_weights(labelled.column(roles.weight.position), conventions)
    y = target.y if is_kept is None else target.y[is_kept]
    given, names = columns.given() | options.given(), {feature.name for feature in inputs}
    kept_cells = [each for each in roles.features if keeps_cells and each.name in names]
    raw = {each.name: labelled.spelled(each.position, each.name) for each in kept_cells}
    dataset = Dataset(inputs, arrays, roles.label.name, target.classes, y, weights, given, raw)
    if roles.groups is not None:
        dataset = replace(dataset, groups=read_groups(labelled.spelled(roles.groups.position)))
    if roles.time is not None:
        times = read_times(labelled.column(roles.time.position), conventions)
        dataset = replace(dataset, times=times)
    others = [name for name, why in left_out.items() if why == CellType.OTHER.value]
    choosable = {name: why for name, why in left_out.items() if name not in others}
    summary.tell(rows, roles, columns, dataset, choosable)
    if others:
        logger.warning(f"Left out {listed(others)} as {CellType.OTHER.value}. {_KEEP_OTHER}")
    levels = [name for name in rows.index_names if name not in rows.header]
    if levels and columns.mimic is None:
        logger.warning(f"Left out the index {listed(levels)}. {KEEP_INDEX}")
    return dataset


def _all_features(rows: Rows, options: ReadOptions) -> list[Encoded]:
    conventions = Conventions(rows, options)
    names = rows.names if rows.has_header or rows.separator else array_names(len(rows.names))

    def read(position: int) -> Encoded:
        column = rows.column(position, names[position])
        if column.cell_type is CellType.OTHER:
            raise TableError(
                f"Column {column.name!r} holds neither numbers, text, booleans nor dates."
            )
        if found := infer_ordered(column, conventions):
            return found.feature, found.per_row()
        return categorical_feature(column, conventions.added_missing)

    return list(map(read, range(len(names))))


def _read_label(rows: Rows, roles: Roles, task: str | None, conventions: Conventions) -> Labels:
    heading = roles.label
    if heading in roles.numeric | roles.categorical:
        implied = "regression" if heading in roles.numeric else "classification"
        if task not in (None, implied):
            option = "--numeric" if heading in roles.numeric else "--symbolic"
            raise OptionError(f"--task {task} does not go with {option} {heading.name!r}.")
        task = implied
    elif task is None and roles.has_sigils:
        task = "regression" if heading.is_numeric else "classification"
    column = rows.column(heading.position, heading.name)
    return read_target(column, task, conventions)


def _read_features(
    rows: Rows, roles: Roles, conventions: Conventions
) -> tuple[list[Encoded], dict[str, str]]:
    """The features, and why each other column is none."""
    results = {each: _read_feature(rows, roles, conventions, each) for each in roles.features}
    left_out = {each.name: why for each, why in results.items() if isinstance(why, str)}
    if kept := [result for result in results.values() if not isinstance(result, str)]:
        return kept, left_out
    texts = {each for each in roles.features if rows.column(each.position).is_text}
    if not texts:
        raise _no_features(rows, roles, left_out)
    logger.warning("Every column looks like a row id or free text, so expect a poor model.")
    return _read_features(rows, replace(roles, categorical=texts), conventions)


def _read_feature(
    rows: Rows, roles: Roles, conventions: Conventions, heading: Heading
) -> Encoded | str:
    """The feature, or else why the column is none."""
    is_chosen = heading in roles.numeric or heading in roles.categorical
    is_numeric = heading in roles.numeric or (heading.is_numeric and not is_chosen)
    is_categorical = not is_numeric and (is_chosen or roles.has_sigils)
    column = (rows.spelled if is_categorical else rows.column)(heading.position, heading.name)
    header = rows.header[heading.position]
    if column.cell_type is CellType.OTHER:
        return str(column.cell_type.value)
    if is_unnamed_index(header) and not is_chosen:
        return ROW_ID
    if rows.has_header and not header.strip() and not is_chosen and _is_empty(column):
        return "empty"
    if is_numeric:
        why = "--numeric says so" if is_chosen else "its header has $"
        forced = force_numbers(column, conventions, why)
        feature, cells = forced.feature, forced.per_row()
    elif not is_categorical and (found := infer_ordered(column, conventions)):
        name = header if rows.has_header else heading.name
        first = next((each for each in rows.index_names if each in rows.header), None)
        is_first = header == first if first else heading.position == 0
        if is_numeric_id(found, name, is_first, len(roles.features)):
            return ROW_ID
        if heading != roles.time and is_repeating_id(found, name):
            logger.warning(
                f"Column {heading.name!r} looks like an id that repeats, but is used as a number, "
                "so the model may learn its rows by rote. Give it to --groups to hold them out "
                "together, or else to --ignore, --symbolic or --numeric."
            )
        feature, cells = found.feature, found.per_row()
    elif not is_chosen and (reason := why_not_categories(column, header)):
        return reason
    else:
        feature, cells = categorical_feature(column, conventions.added_missing)
    spelling = "" if header == heading.name else _own_spelling(rows, heading.position)
    return (replace(feature, header=spelling) if spelling else feature), cells


def _own_spelling(rows: Rows, position: int) -> str:
    """The header's text for a column, or a space for a blank. Empty if other columns share it."""
    header = rows.header[position]
    if header.strip():
        return header if rows.names[position] in (header, header.strip()) else ""
    is_only_blank = rows.has_header and sum(not name.strip() for name in rows.header) == 1
    return (header or " ") if is_only_blank else ""


def _is_empty(column: Column) -> bool:
    return not any(column.texts)


def _no_features(rows: Rows, roles: Roles, left_out: dict[str, str]) -> TableError:
    advice = delimiter_advice(rows) if rows.separator and len(rows.header) == 1 else ""
    if left_out:
        advice = f"Left out {summary.reasons(left_out)}; --numeric or --symbolic keeps a column."
    if set(left_out.values()) == {CellType.OTHER.value}:
        advice = f"Left out {summary.reasons(left_out)}. {_KEEP_OTHER}"
    problem = f"{rows.source} has no column to learn {roles.label.name!r} from."
    return TableError(f"{problem} {advice}".strip())

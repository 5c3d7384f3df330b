"""Type a table's columns for learning, and say what was decided."""

import logging
from dataclasses import replace

import numpy as np

from treegen.display import counted
from treegen.errors import OptionError, TableError
from treegen.ir import Feature, Floats, Kind
from treegen.options.reading import ColumnOptions, ReadOptions
from treegen.table.cells.conventions import Conventions
from treegen.table.cells.inference import force_numbers, infer_ordered, is_readable, ordered_feature
from treegen.table.cells.moments import order_of
from treegen.table.cells.symbols import symbolic_feature
from treegen.table.columns.identifiers import ROW_ID, is_numeric_id, why_not_symbols
from treegen.table.columns.labels import Target, read_target, read_weights
from treegen.table.columns.roles import Roles, assign_roles, delimiter_advice
from treegen.table.dataset import Dataset
from treegen.table.raw.column import Column, Mask
from treegen.table.raw.names import Heading, listed
from treegen.table.raw.rows import Rows
from treegen.table.sources.arrays import array_names

logger = logging.getLogger("treegen")

Encoded = tuple[Feature, Floats]


def to_dataset(rows: Rows, columns: ColumnOptions, options: ReadOptions) -> Dataset:
    require_rows(rows)
    roles = assign_roles(rows, columns)
    conventions = Conventions(rows, options)
    target = _read_label(rows, roles, columns.task, conventions)
    is_kept = labelled_rows(rows, roles.label.name, target)
    kept, left_out = _read_features(rows, roles, is_kept, conventions)
    inputs, arrays = zip(*kept, strict=True)
    weights = None
    if roles.weight is not None:
        weights = read_weights(kept_part(rows.column(roles.weight.position), is_kept), conventions)
    y = target.y if is_kept is None else target.y[is_kept]
    dataset = Dataset(inputs, arrays, roles.label.name, target.classes, y, weights)
    _tell(rows, roles, columns, dataset, left_out)
    return dataset


def to_features(rows: Rows, options: ReadOptions) -> list[Encoded]:
    conventions = Conventions(rows, options)
    names = rows.names if rows.has_header or rows.separator else array_names(len(rows.names))
    encoded = []
    for position, name in enumerate(names):
        column = rows.column(position)
        if not is_readable(column):
            raise TableError(f"Column {name!r} holds neither numbers, text, booleans nor dates.")
        if found := infer_ordered(column, conventions):
            feature, cells = ordered_feature(found, conventions)
        else:
            feature, cells = symbolic_feature(column, conventions.added_missing)
        encoded.append((replace(feature, name=name), cells))
    return encoded


def require_rows(rows: Rows) -> None:
    if not rows.n_rows or not rows.header:
        raise TableError(f"{rows.source} {'has no rows' if rows.header else 'is empty'}.")


def labelled_rows(rows: Rows, label: str, target: Target) -> Mask | None:
    """The rows that have a label, or None if all do."""
    is_kept = ~np.isnan(target.y)
    if not is_kept.any():
        raise TableError(f"{rows.source} has no value in the label {label!r}. See --label.")
    n_dropped = len(is_kept) - np.count_nonzero(is_kept)
    if n_dropped:
        dropped = counted(int(n_dropped), "row")
        rows.notes.append(f"left out {dropped} without a label, keeping {is_kept.sum():,}")
    return is_kept if n_dropped else None


def kept_part(column: Column, is_kept: Mask | None) -> Column:
    return column if is_kept is None else column.take(is_kept)


def _read_label(rows: Rows, roles: Roles, task: str | None, conventions: Conventions) -> Target:
    heading = roles.label
    if heading in roles.numeric | roles.symbolic:
        implied = "regression" if heading in roles.numeric else "classification"
        if task not in (None, implied):
            option = "--numeric" if heading in roles.numeric else "--symbolic"
            raise OptionError(f"--task {task} does not go with {option} {heading.name!r}.")
        task = implied
    elif task is None and roles.has_sigils:
        task = "regression" if heading.is_numeric else "classification"
    column = replace(rows.column(heading.position), name=heading.name)
    return read_target(column, task, conventions)


def _read_features(
    rows: Rows, roles: Roles, is_kept: Mask | None, conventions: Conventions
) -> tuple[list[Encoded], dict[str, str]]:
    kept, left_out = [], {}
    for heading in roles.features:
        result = _read_feature(rows, heading, roles, is_kept, conventions)
        if isinstance(result, str):
            left_out[heading] = result
        else:
            kept.append(result)
    if kept:
        return kept, {heading.name: reason for heading, reason in left_out.items()}
    texts = {each for each in left_out if rows.column(each.position).is_text}
    if not texts:
        raise _no_features(rows, roles, {each.name: why for each, why in left_out.items()})
    logger.warning("Every column looks like a row id or free text, so expect a poor model.")
    return _read_features(rows, replace(roles, symbolic=texts), is_kept, conventions)


def _read_feature(
    rows: Rows, heading: Heading, roles: Roles, is_kept: Mask | None, conventions: Conventions
) -> Encoded | str:
    """The feature, or else why the column is none."""
    is_chosen = heading in roles.numeric or heading in roles.symbolic
    is_numeric = heading in roles.numeric or (heading.is_numeric and not is_chosen)
    is_symbolic = not is_numeric and (is_chosen or roles.has_sigils)
    column = rows.spelled(heading.position) if is_symbolic else rows.column(heading.position)
    column = replace(kept_part(column, is_kept), name=heading.name)
    header = rows.header[heading.position]
    if not is_readable(column):
        return f"of type {column.values.dtype.base_type()}"
    if rows.has_header and not header.strip() and not is_chosen and _is_empty(column):
        return "empty"
    if is_numeric:
        why = "--numeric says so" if is_chosen else "its header has $"
        feature, cells = ordered_feature(force_numbers(column, conventions, why), conventions)
    elif not is_symbolic and (found := infer_ordered(column, conventions)):
        name = header if rows.has_header else heading.name
        if is_numeric_id(found, name, heading.position == 0, len(roles.features)):
            return ROW_ID
        feature, cells = ordered_feature(found, conventions)
    elif not is_chosen and (reason := why_not_symbols(column, header)):
        return reason
    else:
        feature, cells = symbolic_feature(column, conventions.added_missing)
    is_respelled = header != heading.name and rows.names[heading.position] in (
        header,
        header.strip(),
    )
    return (replace(feature, header=header) if is_respelled else feature), cells


def _is_empty(column: Column) -> bool:
    return column.values.null_count() == len(column.values)


def _no_features(rows: Rows, roles: Roles, left_out: dict[str, str]) -> TableError:
    advice = delimiter_advice(rows) if rows.separator and len(rows.header) == 1 else ""
    if left_out:
        advice = f"Left out {_reasons(left_out)}; --numeric or --symbolic keeps a column."
    problem = f"{rows.source} has no column to learn {roles.label.name!r} from."
    return TableError(f"{problem} {advice}".strip())


def _reasons(left_out: dict[str, str]) -> str:
    groups: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        groups.setdefault(reason, []).append(name)
    return " and ".join(f"{listed(names)} as {reason}" for reason, names in groups.items())


def _tell(
    rows: Rows, roles: Roles, columns: ColumnOptions, dataset: Dataset, left_out: dict[str, str]
) -> None:
    if not logger.isEnabledFor(logging.INFO):
        return
    notes = "".join(f"; {note}" for note in rows.notes)
    logger.info(f"Read {counted(rows.n_rows, 'row')}{notes}.")
    why = roles.why_label and f", {roles.why_label} (--label),"
    n_classes = len(dataset.classes)
    what = f"one of {counted(n_classes, 'class', 'classes')}" if n_classes else "a number"
    logger.info(
        f"Predicting {dataset.label!r}{why} as {what}{'' if columns.task else ' (--task)'}."
    )
    groups: dict[str, list[str]] = {}
    for feature in dataset.inputs:
        groups.setdefault(_described(feature), []).append(feature.name)
    parts = [
        f"{len(names):,} {kind}" + ("" if kind == "numeric" else f" ({listed(names)})")
        for kind, names in groups.items()
    ]
    logger.info(f"Features: {', '.join(parts)}. To change: --numeric, --symbolic, --ignore.")
    if roles.skipped:
        logger.info(f"Left out {listed([each.name for each in roles.skipped])}, as sigils ask.")
    if left_out:
        logger.info(f"Left out {_reasons(left_out)}. To keep: --numeric or --symbolic.")


def _described(feature: Feature) -> str:
    if feature.kind is Kind.NUMBER:
        if feature.number_format.decimal == ",":
            return "numeric with decimal commas"
        return "numeric with thousands marks" if feature.number_format.thousands else "numeric"
    if feature.is_symbolic:
        return "symbolic"
    order = order_of(feature.date_format)
    return f"{feature.kind} in the order {order}" if order else str(feature.kind)

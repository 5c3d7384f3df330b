"""Leave out of the samples what an engine cannot hold, and what a dialect is known to refuse."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time
from typing import Any

import numpy as np

from treegen.emit.sql.date_texts import sql_format
from treegen.emit.sql.dialects import Dialect
from treegen.errors import TableError
from treegen.ir import Feature, Kind, Match
from treegen.ir.cells import read_cell
from treegen.table.raw.column import as_text
from treegen.table.raw.names import listed
from treegen.verifier.runners import Trial
from treegen.verifier.runners.sql.engines import Engine
from treegen.verifier.samples import Sample, Spelling, clean_cells


def readable(trial: Trial, dialect: Dialect, engine: Engine) -> Iterator[Sample]:
    model, function = trial.job.original, dialect.function
    is_typed = trial.job.options.form == "function" and function is not None and function.is_typed
    features = {feature.name: feature for feature in model.inputs}
    for sample in trial.samples:
        if sample.spelling is Spelling.SPECIAL and not engine.holds_infinity:
            continue
        if sample.spelling in (Spelling.RETYPED, Spelling.TEXT) and is_typed:
            continue
        if sample.spelling is Spelling.GIVEN:
            cells = {
                name: _loaded(features[name], column, is_typed, dialect, engine)
                for name, column in sample.cells.items()
            }
            if retyped := [x for x in cells if _has_lost_words(sample.cells[x], cells[x])]:
                trial.notes.append(
                    f"On {engine.name}, this SQL cannot read {listed(retyped)} as text, so words "
                    "for a missing cell were loaded as NULL. Your table needs the same."
                )
            sample = replace(sample, cells=cells)
            if not engine.holds_infinity:
                sample = sample.part(np.isinf(sample.matrix).sum(axis=1) == 0)
        elif sample.spelling is Spelling.TEXT:
            cells = {
                name: _texts(features[name], column, dialect, engine)
                for name, column in sample.cells.items()
            }
            sample = Sample.of_cells(model, sample.spelling, cells, sample.n_rows)
        yield sample


def _has_lost_words(given: list[Any], loaded: list[Any]) -> bool:
    pairs = zip(given, loaded, strict=True)
    return any(new is None and isinstance(old, str) and old.strip() for old, new in pairs)


def _loaded(
    feature: Feature, cells: list[Any], is_typed: bool, dialect: Dialect, engine: Engine
) -> list[Any]:
    """The user's column in one type. Text stays text, unless the dialect needs it typed."""
    cells = [None if cell != cell else cell for cell in cells]
    types = set(map(type, cells)) - {type(None)}
    if len(types) < 2 and types <= {float, int, bool} and not is_typed:
        is_whole = feature.is_categorical and all(x is None or x % 1 == 0 for x in cells)
        return (
            [x if x is None else int(x) for x in cells] if types == {float} and is_whole else cells
        )
    texts = [None if cell is None else as_text(cell) for cell in cells]
    is_numeric = feature.kind is Kind.NUMBER or (
        feature.is_categorical and feature.match.is_numeric
    )
    if is_typed and (feature.kind.is_temporal or feature.match is Match.BOOLEAN or is_numeric):
        # A function's arguments have the engine's own types, which its caller makes.
        with suppress(TableError):
            return clean_cells(feature, np.array([read_cell(feature, x) for x in cells]))
    if is_numeric and _texts(feature, ["0", ""], dialect, engine) != ["0", ""]:
        with suppress(ValueError):
            return [None if x is None or x.strip() in feature.missing else float(x) for x in texts]
    return texts


def _texts(feature: Feature, texts: list[Any], dialect: Dialect, engine: Engine) -> list[Any]:
    if feature.kind.is_temporal and not sql_format(feature):
        return [text if _is_iso(feature, text) else None for text in texts]
    if feature.kind is not Kind.NUMBER and not (
        feature.is_categorical and feature.match.is_numeric
    ):
        return texts
    is_plain = feature.number_format.is_plain
    if dialect.name == "ansi" and engine.dialect.name == "postgres":
        return [None] * len(texts)  # which does not compare text with a number
    if dialect.name == "ansi" and engine.dialect.name == "duckdb" and is_plain:
        return [None] * len(texts)  # nor does this, and only formatted numbers are cast to text
    return texts


def _is_iso(feature: Feature, text: str | None) -> bool:
    try:
        timestamp = (time if feature.kind is Kind.TIME else datetime).fromisoformat(text or "")
    except ValueError:
        return False
    return text is not None and timestamp.isoformat().startswith(text.replace(" ", "T"))

"""Prepare the tables of a model that is too large for if/else, or that gives contributions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.emit.javascript.syntax import JAVASCRIPT
from treegen.emit.procedural.bits import set_bits
from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.language import filled, in_rows
from treegen.emit.procedural.program import Program
from treegen.emit.procedural.tables import FIRST_SYMBOL, MISSING, UNSEEN, node_values


def table_parts(program: Program) -> dict[str, object]:
    tables, columns, model = program.tables, program.columns, program.model
    numbers = tables.number
    words: list[str] = []
    if tables.sets:
        first_bits, words = set_bits(tables, columns)
        numbers = np.where(tables.slot >= tables.first_symbolic_slot, first_bits, numbers)
    arrays = {
        "START": _array(np.array(model.start, np.float64)),
        "ROOTS": _array(np.array(tables.roots)),
        "SLOT": _array(tables.slot),
        "RIGHT": _array(tables.right),
        "NUMBER": _array(numbers),
    }
    if words:
        arrays["SETS"] = ("Int32Array", in_rows(words, 8))
    if model.n_scores > 1 and not tables.is_wide:
        arrays["OUTPUTS"] = _array(np.array([tree.output for tree in model.trees]))
    if tables.is_wide and not program.has_statements:
        arrays["LEAVES"] = _array(tables.vectors)
    if program.has_contributions:
        arrays["VALUES"] = _array(node_values(model, tables))
        arrays["COLUMN_OF_SLOT"] = _array(np.array([0, *(at for at, _ in tables.slots)]))
    symbolic = [columns[at] for at, _ in tables.slots if columns[at].is_symbolic]
    return {
        "arrays": arrays,
        "slots": _slot_values(program),
        "codes": [_codes(column) for column in symbolic],
        "rules": _rules(program) if program.has_rules else [],
    }


def _array(values: NDArray[Any]) -> tuple[str, list[str]]:
    if values.dtype.kind == "f":
        return "Float64Array", in_rows(list(map(JAVASCRIPT.number, values.ravel().tolist())), 6)
    return "Int32Array", in_rows(list(map(str, values.tolist())), 16)


def _slot_values(program: Program) -> list[str]:
    values = []
    for slot, (position, missing_is_low) in enumerate(program.tables.slots, 1):
        name = program.columns[position].variable
        if slot >= program.tables.first_symbolic_slot:
            name = f"CODES[{slot - program.tables.first_symbolic_slot}].get({name}) ?? {UNSEEN}"
        values.append(f"Number.isNaN({name}) ? -Infinity : {name}" if missing_is_low else name)
    return values


def _codes(column: Column) -> list[str]:
    symbols = enumerate(map(JAVASCRIPT.literal, column.tested_symbols), FIRST_SYMBOL)
    return filled([f"[NaN, {MISSING}]", *(f"[{symbol}, {code}]" for code, symbol in symbols)])


def _rules(program: Program) -> list[tuple[int, str]]:
    nodes = enumerate(program.tables.source.tolist())
    return [(position, program.rules[node]) for position, node in nodes if node in program.rules]

"""Prepare the tables of a model that is too large for if/else."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treegen.emit.c.syntax import c_number, symbol_number
from treegen.emit.procedural.bits import set_bits
from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.language import in_rows
from treegen.emit.procedural.program import Program
from treegen.emit.procedural.tables import FIRST_SYMBOL, Indexes
from treegen.ir import Floats, Tree

_MOST_LANES = 8  # as many as fit in registers
_LARGEST_BLOCK = 128
_MOST_STACK_BYTES = 64 * 1024
_MOST_SLOTS_BY_STATEMENT = 64  # optimising a long run of assignments takes quadratic time


class Array(NamedTuple):
    type: str
    name: str
    comment: str
    lines: list[str]


def table_parts(program: Program, values: Sequence[str], prefix: str) -> dict[str, object]:
    """`values` has the expression for each column's clean value."""
    tables, columns = program.tables, program.columns
    n_slots = len(tables.slots) + 1
    bytes_per_row = (12 if tables.sets else 8) * n_slots + 8 * program.model.n_scores
    room = max(1, min(_LARGEST_BLOCK, _MOST_STACK_BYTES // bytes_per_row))
    n_lanes = min(_MOST_LANES, room)
    block = room - room % n_lanes
    return {
        "block": block,
        "n_lanes": n_lanes,
        "n_slots": n_slots,
        "has_sets": bool(tables.sets),
        "arrays": _arrays(program, prefix, n_lanes),
        **_filling(program, values, prefix),
        "code_columns": {c.variable: _codes(c) for c in columns if _has_codes(c)},
    }


def _arrays(program: Program, prefix: str, n_lanes: int) -> list[Array]:
    tables, model = program.tables, program.model
    trees = [
        f"{{{root}, {_full_steps(tree, n_lanes)}, {0 if tables.is_wide else tree.output}}}"
        for root, tree in zip(tables.roots, model.trees, strict=True)
    ]
    numbers = np.where(tables.slot >= tables.first_symbolic_slot, 0.0, tables.number)
    held = f"position in {prefix}_leaves" if tables.is_wide else "value"
    arrays = [
        Array("double", "start", "Where each sum starts.", in_rows(program.starts, 6)),
        Array(f"{prefix}_tree", "trees", "In the order that they are added.", in_rows(trees, 5)),
        _whole(
            "slot", "What each node reads, times the lanes. A leaf reads 0.", tables.slot * n_lanes
        ),
        _whole(
            "right", "Each node's right child, after its left one. A leaf has itself.", tables.right
        ),
        _doubles("number", f"Each node's threshold, or a leaf's {held}.", numbers),
        _doubles("leaves", "What each distinct leaf adds to the sums.", tables.vectors.ravel()),
    ]
    if tables.sets:
        first_bits, words = set_bits(tables, program.columns)
        arrays += [
            _whole("first_bit", "Where each node's set of symbols starts.", first_bits),
            Array(
                "uint32_t", "sets", "A bit for each code, set if it goes left.", in_rows(words, 8)
            ),
        ]
    return arrays


def _whole(name: str, comment: str, values: Indexes) -> Array:
    bits = next(bits for bits in (16, 32, 64) if values.max() < 2**bits)
    return Array(f"uint{bits}_t", name, comment, in_rows(list(map(str, values.tolist())), 14))


def _doubles(name: str, comment: str, values: Floats) -> Array:
    return Array("double", name, comment, in_rows(list(map(c_number, values.tolist())), 4))


def _full_steps(tree: Tree, n_lanes: int) -> int:
    """The levels that one of so many rows is likely to pass, going by the training rows."""
    weight = tree.weight
    shares = (
        weight[splits].sum() / weight[0] if weight[0] else len(splits) / 2**depth
        for depth, splits in enumerate(tree.split_levels())
    )
    return int(sum(share * n_lanes >= 0.5 for share in shares))


def _has_codes(column: Column) -> bool:
    return column.is_symbolic and not column.has_text


def _codes(column: Column) -> list[str]:
    codes = enumerate(column.tested_codes, FIRST_SYMBOL)
    pairs = sorted((symbol_number(column, code), value) for value, code in codes)
    # A last entry that is above all others ends the search, and keeps the array from being empty.
    return in_rows([*(f"{{{number}.0, {value}}}" for number, value in pairs), "{HUGE_VAL, 0}"], 6)


def _filling(program: Program, values: Sequence[str], prefix: str) -> dict[str, object]:
    """How slots are filled: by statements, and by loops over the fields that are plain copies."""
    is_long = len(program.tables.slots) > _MOST_SLOTS_BY_STATEMENT
    fills: list[tuple[int, str, bool]] = []
    copies: dict[bool, list[str]] = {}
    for slot, (position, missing_is_low) in enumerate(program.tables.slots, 1):
        column, value = program.columns[position], values[position]
        if _has_codes(column):
            array, n_codes = f"{prefix}_codes_{column.variable}", len(column.tested_codes) + 1
            value = f"{prefix}_find_code({value}, {array}, {n_codes})"
        elif is_long and value == f"row->{column.variable}":
            copy = f"{{offsetof({prefix}_row, {column.variable}), {slot}}}"
            copies.setdefault(missing_is_low, []).append(copy)
            continue
        elif missing_is_low:
            value = f"{prefix}_low_if_missing({value})"
        fills.append((slot, value, column.is_symbolic))
    return {"fills": fills, "copies": copies}

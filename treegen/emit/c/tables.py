"""Prepare the tables of a model that is too large for if/else."""

from collections.abc import Sequence

import numpy as np

from treegen.emit.c.syntax import c_number, symbol_number
from treegen.emit.procedural.bits import set_bits
from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.language import in_rows
from treegen.emit.procedural.program import Program
from treegen.emit.procedural.tables import FIRST_SYMBOL
from treegen.ir import Tree

_LARGEST_BLOCK = 64
_MOST_STACK_BYTES = 64 * 1024

# Following only the rows that are not at a leaf costs more per step than stepping them all.
_SHARE_WORTH_A_FULL_STEP = 0.6


def table_parts(program: Program, values: Sequence[str], prefix: str) -> dict[str, object]:
    """`values` has the expression for each column's clean value."""
    tables, columns, model = program.tables, program.columns, program.model
    n_slots = len(tables.slots) + 1
    block = _block_size((12 if tables.sets else 8) * n_slots + 8 * model.n_scores)
    is_symbolic = tables.slot >= tables.first_symbolic_slot
    fields = [
        map(c_number, np.where(is_symbolic, 0.0, tables.number).tolist()),
        map(str, (tables.slot * block).tolist()),
        map(str, tables.right.tolist()),
    ]
    words: list[str] = []
    if tables.sets:
        first_bits, words = set_bits(tables, columns)
        fields.append(map(str, first_bits.tolist()))
    trees = [
        f"{{{root}, {_full_steps(tree)}, {0 if tables.is_wide else tree.output}}}"
        for root, tree in zip(tables.roots, model.trees, strict=True)
    ]
    return {
        "block": block,
        "n_slots": n_slots,
        "nodes": in_rows([f"{{{', '.join(node)}}}" for node in zip(*fields, strict=True)], 3),
        "trees": in_rows(trees, 5),
        "sets": in_rows(words, 8),
        "leaves": in_rows(list(map(c_number, tables.vectors.ravel().tolist())), 6),
        "fills": _fills(program, values, prefix),
        "code_columns": {c.variable: _codes(c) for c in columns if _has_codes(c)},
    }


def _block_size(bytes_per_row: int) -> int:
    return max(1, min(_LARGEST_BLOCK, _MOST_STACK_BYTES // bytes_per_row))


def _full_steps(tree: Tree) -> int:
    """The levels that most rows pass through, going by the training rows if they are known."""
    weight = tree.weight
    shares = (
        weight[splits].sum() / weight[0] if weight[0] else len(splits) / 2**depth
        for depth, splits in enumerate(tree.split_levels())
    )
    return int(sum(share >= _SHARE_WORTH_A_FULL_STEP for share in shares))


def _has_codes(column: Column) -> bool:
    return column.feature.is_symbolic and not column.has_text


def _codes(column: Column) -> list[str]:
    codes = enumerate(column.tested_codes, FIRST_SYMBOL)
    pairs = sorted((symbol_number(column, code), value) for value, code in codes)
    # A last entry that is above all others ends the search, and keeps the array from being empty.
    return in_rows([*(f"{{{number}.0, {value}}}" for number, value in pairs), "{HUGE_VAL, 0}"], 6)


def _fills(program: Program, values: Sequence[str], prefix: str) -> list[tuple[int, str, bool]]:
    """(slot, its value, whether it is symbolic)."""
    fills = []
    for slot, (position, missing_is_low) in enumerate(program.tables.slots, 1):
        column, value = program.columns[position], values[position]
        if _has_codes(column):
            array, n_codes = f"{prefix}_codes_{column.variable}", len(column.tested_codes) + 1
            value = f"{prefix}_find_code({value}, {array}, {n_codes})"
        elif missing_is_low:
            value = f"{prefix}_low_if_missing({value})"
        fills.append((slot, value, column.feature.is_symbolic))
    return fills

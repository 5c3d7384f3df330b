"""The sets of symbols in tables, as one array of bits."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from treegen.emit.procedural.columns import Column
from treegen.emit.procedural.tables import FIRST_SYMBOL, Indexes, Tables


def set_bits(tables: Tables, columns: Sequence[Column]) -> tuple[Indexes, list[str]]:
    """The bit at which each node's set starts, and the literals of the bits as 32-bit words.

    A slot value goes left if the bit that far along is set. Other nodes get bit 0, which is clear.
    """
    is_symbolic = tables.slot >= tables.first_symbolic_slot
    n_values = [0, *(FIRST_SYMBOL + len(columns[at].tested_codes) for at, _ in tables.slots)]
    positions = tables.number[is_symbolic].astype(np.intp)
    # Columns may share a set, which must then be long enough for each of them.
    lengths = np.zeros(len(tables.sets), np.intp)
    np.maximum.at(lengths, positions, np.array(n_values)[tables.slot[is_symbolic]])
    starts = 1 + np.cumsum(lengths) - lengths
    members = np.fromiter(chain.from_iterable(tables.sets), np.intp)
    ones = np.repeat(starts, list(map(len, tables.sets))) + members
    words = np.zeros(int(lengths.sum()) // 32 + 1, np.int64)
    np.bitwise_or.at(words, ones // 32, 1 << (ones % 32))
    first_bits = np.zeros_like(tables.slot)
    first_bits[is_symbolic] = starts[positions]
    return first_bits, [hex(word) if word else "0" for word in words.tolist()]

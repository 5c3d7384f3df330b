"""Turn a large column's cells into the numbers of their bins."""

from typing import NamedTuple

from treegen.learn.kernel.primitives import Buffer, opened
from treegen.learn.kernel.state import MISSING


class Encoding(NamedTuple):
    cells: Buffer
    codes: Buffer
    edges: Buffer
    """Bin b takes the values above edges[b - 1], up to edges[b]."""
    guide: Buffer
    """The first bin that each step of an even grid can hold, then the last bin."""
    low: Buffer
    high: Buffer


def encode(encoding: Encoding, origin: float, scale: float) -> None:
    """Fill `codes`, and widen each bin's `low` and `high` to the values that it takes."""
    n_rows, last_step = len(encoding.cells), len(encoding.guide) - 2.0
    cells, codes, edges, guide, low, high = opened(encoding)
    for row in range(n_rows):
        value = cells[row]
        if value != value:
            codes[row] = MISSING
            continue
        grid_step = int(min(max((value - origin) * scale, 0.0), last_step))
        code, last = guide[grid_step] + 0, guide[grid_step + 1] + 0
        while last - code > 1:
            middle = (code + last) >> 1
            if value > edges[middle]:
                code = middle + 1
            else:
                last = middle
        code += value > edges[code]
        codes[row] = code
        if value < low[code]:
            low[code] = value
        if value > high[code]:
            high[code] = value


def encode_symbols(cells: Buffer, codes: Buffer) -> None:
    for row in range(len(cells)):
        codes[row] = int(cells[row]) + 1 if cells[row] >= 0 else MISSING

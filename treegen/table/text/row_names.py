"""R's write.table starts each row with its name, and writes no heading for that column.

Rows are also one cell longer than the header if they end in a separator, have a last column without
a name, or have a comma without quotes. A wrong choice among these would move every column.
"""

from collections.abc import Callable, Sequence

from treegen.errors import TableError
from treegen.ir.cells import is_finite_number
from treegen.table.raw.names import is_id_name
from treegen.table.text.records import Record

_FEWEST_TO_COUNT = 3


def has_row_names(
    header: Record, records: Sequence[Record], line_of: Callable[[Record], str], source: str
) -> bool:
    rows = [record for record in records if record.n_filled > 1]
    if {len(row.cells) for row in rows} != {len(header.cells) + 1}:
        return False
    names = [row.cells[0] for row in rows]
    # R quotes the numbers of its rows but no others, unless it is told to quote nothing.
    has_quotes = (
        all(line_of(record).startswith('"') for record in (header, *rows))
        and len(set(names)) == len(names)
        and not all(_quotes_every_number(row, line_of(row)) for row in rows)
    )
    if not has_quotes and (not _are_counted(names) or is_id_name(header.cells[0])):
        return False
    if not any(row.cells[-1].strip() for row in rows):
        raise TableError(
            f"{source}: line {rows[0].line + 1} has one cell more than the header, and the last is "
            "empty. Give --row-names if each row starts with its name, as R writes it, or else "
            "--no-row-names."
        )
    return True


def _quotes_every_number(row: Record, line: str) -> bool:
    return line.count('"') >= 2 * len(row.cells) and any(map(is_finite_number, row.cells[1:]))


def _are_counted(names: list[str]) -> bool:
    counts = (list(map(str, range(first, first + len(names)))) for first in (0, 1))
    return len(names) >= _FEWEST_TO_COUNT and names in counts

"""A sheet saves a merged range's value in its first cell only, but shows it across them all."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from treegen.errors import TableError
from treegen.table.sources.sheet_xml import Merge
from treegen.table.text.records import is_figure


def with_merges_filled(
    frame: pl.DataFrame, merges: Sequence[Merge], first_column: int, source: str
) -> pl.DataFrame:
    """The sheet's texts, with each range that lies in the table filled with its value."""
    if not merges:
        return frame
    is_filled = frame.select(pl.all().is_not_null()).to_numpy()
    cells, n_in_row = frame.to_numpy(writable=True), is_filled.sum(axis=1)
    in_table = is_filled & (n_in_row >= min(2, frame.width))[:, None]  # unlike a title
    first_rows = np.where(in_table.any(axis=0), in_table.argmax(axis=0), frame.height)
    room = cells.size
    for merge in merges:
        top, left = merge.rows.start, merge.columns.start - first_column
        if top >= frame.height or not 0 <= left < frame.width or not is_filled[top, left]:
            continue
        rows = np.arange(top, min(merge.rows.stop, frame.height))
        columns = np.arange(left, min(left + len(merge.columns), frame.width))
        if (room := room - len(rows) * len(columns)) < 0:
            raise TableError(f"{source} has merged cells that overlap. Unmerge them.")
        value = cells[top, left]
        if len(columns) > 1 and n_in_row[top] == 1 and not is_figure(value):
            continue  # a title, the name of a section, or a note
        # A name spans columns that have nothing above it, where a value lies under their names.
        is_under_name = first_rows[columns] < top
        has_own_cells = (n_in_row[rows] > 0) | (frame.width == 1)
        if is_under_name[0] and not has_own_cells.all():
            raise TableError(
                f"{source}: the merged cells {merge.name} take in a row that has no value of its "
                "own, so they may be one row or several. Unmerge them."
            )
        is_under_name[0] = True
        cells[np.ix_(rows[has_own_cells], columns[is_under_name])] = value
    return pl.DataFrame(cells.T.tolist(), dict.fromkeys(frame.columns, pl.String), orient="col")

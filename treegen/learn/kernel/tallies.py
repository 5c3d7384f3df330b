"""Sum the rows of a node into tallies and histograms."""

from treegen.learn.kernel.primitives import Buffer, add_pair, prefetch, sort_distinct
from treegen.learn.kernel.state import (
    FIRST_CLASS,
    NARROW,
    SUM,
    Rules,
    Summary,
    Table,
    Work,
    inlined,
    step,
)

BLOCK_ROWS = 1024
"""Rows gathered at a time, so that their records stay in the first cache."""


@inlined
def slot_size(table: Table, rules: Rules) -> int:
    size: int = (table.first_bin[table.n_columns] + 2) * rules.width
    return size


@inlined
def histogram_start(table: Table, rules: Rules, slot: int, column: int) -> int:
    """The room of two tallies comes first, for the totals."""
    start: int = slot + (table.first_bin[column] + 2) * rules.width
    return start


@step
def gather(
    table: Table, rules: Rules, work: Work, start: int, end: int, centre: float, sign: float
) -> None:
    """Write the records of these rows, times `sign`, and add them to `work.totals`."""
    rows, counts, labels = work.rows, work.counts, table.labels
    records, totals = work.records, work.totals
    n = first = squares = 0.0
    at = 0
    for position in range(start, end):
        row = rows[position]
        count, label = counts[row] * sign, labels[row] - centre
        records[at] = count
        n += count
        if rules.width == NARROW:
            records[at + 1] = count * label
            first += count * label
            squares += count * label * label
            at += 2
            continue
        weight = count * table.weights[row] if rules.is_weighted else count
        records[at + 1] = weight
        first += weight
        if rules.n_classes:
            records[at + 2] = label
            totals[FIRST_CLASS + int(label)] += weight
        else:
            records[at + 2] = weight * label
            records[at + 3] = weight * label * label
            add_pair(totals, SUM, weight * label, weight * label * label)
        at += 4
    add_pair(totals, 0, n, first)
    totals[rules.width] += squares


@inlined
def _add_wide(histogram: Buffer, tally: int, records: Buffer, at: int, n_classes: int) -> None:
    add_pair(histogram, tally, records[at], records[at + 1])
    if n_classes:
        histogram[tally + FIRST_CLASS + int(records[at + 2])] += records[at + 1]
    else:
        add_pair(histogram, tally + SUM, records[at + 2], records[at + 3])


@step
def add_to_slot(
    table: Table, rules: Rules, work: Work, slot: int, start: int, end: int, sign: float
) -> None:
    """Add these rows, times `sign`, to the totals and to every histogram of a slot."""
    cells, first_bin, n_columns = table.by_row, table.first_bin, table.n_columns
    rows, records, histograms, width = work.rows, work.records, work.histograms, rules.width
    base = slot + 2 * width
    for channel in range(width + 1):
        work.totals[channel] = histograms[slot + channel]
    for block in range(start, end, BLOCK_ROWS):
        block_end = min(block + BLOCK_ROWS, end)
        gather(table, rules, work, block, block_end, rules.centre, sign)
        for position in range(block, block_end):
            prefetch(cells, rows[min(position + 16, end - 1)] * n_columns)
            cell, at = rows[position] * n_columns, 2 * (position - block)
            if width == NARROW:
                count, amount = records[at], records[at + 1]
                for column in range(n_columns):
                    tally = base + 2 * (first_bin[column] + cells[cell + column])
                    add_pair(histograms, tally, count, amount)
            else:
                for column in range(n_columns):
                    tally = base + width * (first_bin[column] + cells[cell + column])
                    _add_wide(histograms, tally, records, 2 * at, rules.n_classes)
    for channel in range(width + 1):
        histograms[slot + channel] = work.totals[channel]


@inlined
def list_bins(histogram: Buffer, base: int, width: int, n_bins: int, present: Buffer) -> int:
    """List the bins that hold rows, in order, and return how many there are."""
    n_present = 0
    for code in range(n_bins):
        present[n_present] = code
        n_present += histogram[base + code * width] > 0
    return n_present


@inlined
def fill_histogram(table: Table, rules: Rules, work: Work, node: Summary, column: int) -> int:
    """Add the node's records to `work.histogram`, and list its bins as `list_bins` does."""
    rows, records, histogram, present = work.rows, work.records, work.histogram, work.present
    cells, first, stride = table.by_column, column * table.n_rows, 1
    if rules.dense_rows <= table.n_rows:
        cells, first, stride = table.by_row, column, table.n_columns
    width = rules.width
    at = n_present = 0
    for position in range(node.start, node.end):
        present[n_present] = code = cells[first + rows[position] * stride]
        tally = width * code
        n_present += histogram[tally] == 0
        if width == NARROW:
            histogram[tally] += records[at]
            histogram[tally + 1] += records[at + 1]
            at += 2
        else:
            _add_wide(histogram, tally, records, at, rules.n_classes)
            at += 4
    sort_distinct(present, n_present, work.marks)
    return n_present


@inlined
def clear_histogram(rules: Rules, work: Work, node: Summary, n_present: int) -> None:
    histogram, present, width = work.histogram, work.present, rules.width
    for position in range(n_present):
        tally = present[position] * width
        histogram[tally] = histogram[tally + 1] = 0.0
    for index in range(node.n_channels):
        channel = work.channels[index]
        for position in range(n_present):
            histogram[present[position] * width + channel] = 0.0


@inlined
def add_tally(
    work: Work, n_channels: int, target: Buffer, histogram: Buffer, tally: int, sign: float
) -> None:
    add_pair(target, 0, sign * histogram[tally], sign * histogram[tally + 1])
    for index in range(n_channels):
        channel = work.channels[index]
        target[channel] += sign * histogram[tally + channel]


@inlined
def clear_tally(work: Work, n_channels: int, target: Buffer) -> None:
    target[0] = target[1] = 0.0
    for index in range(n_channels):
        target[work.channels[index]] = 0.0

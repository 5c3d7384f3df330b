"""Totals among a table's rows, as a spreadsheet puts one under each group."""

from typing import NamedTuple

import numpy as np
import polars as pl

from treegen.table.raw.column import Mask
from treegen.table.text.blocks import Block
from treegen.table.text.layout import Layout
from treegen.table.text.non_data import FEWEST_TERMS, rough_numbers, to_mask

_NAME = r"(?i)(?:^\s*(?:sub-? ?)?totals?(?:\s|:|$)|\s(?:sub-? ?)?total:?\s*$)"
# A row may close several groups at once, as a region's total follows that of its last town.
_MOST_GROUPS = 100


class Subtotals(NamedTuple):
    is_sure: Mask
    """The rows that are called totals, and whose numbers bear that out."""
    is_doubtful: Mask
    """Other rows that are called so."""


def find_subtotals(
    frame: pl.DataFrame, is_data: Mask, block: Block, layout: Layout, word: str | None
) -> Subtotals:
    """`word` is what this table calls its totals, if that is known."""
    is_named, is_sure = np.zeros((2, frame.height), np.bool_)
    figures, is_first = layout.figures, layout.starts_with(block)
    text = pl.Series([block.text]).bin  # which Polars searches several times as fast as Python
    if figures and (word or text.contains(b"otal").item() or text.contains(b"OTAL").item()):
        pattern = rf"{_NAME}|\b{word}\b" if word else _NAME
        for cells in frame.iter_columns():
            is_found = to_mask(cells.str.contains(pattern)) & is_data
            # Where most rows have the word, it is part of what they measure.
            if 2 * is_found.sum() <= is_data.sum():
                is_named |= is_found
    if is_named.any():
        is_sure[is_named] = _add_up(frame[:, figures], is_named, is_data & ~is_named, is_first)
    return Subtotals(is_sure, is_named & ~is_sure)


def _add_up(figures: pl.DataFrame, is_named: Mask, is_term: Mask, is_first: bool) -> Mask:
    """Whether the numbers of each named row are the sums of the rows since an earlier one."""
    numbers = np.column_stack([rough_numbers(cells).to_numpy() for cells in figures.iter_columns()])
    terms = np.where(is_term[:, None], np.nan_to_num(numbers), 0)
    totals, running = numbers[is_named], terms.cumsum(axis=0)[is_named]
    n_terms, is_filled = is_term.cumsum()[is_named], np.abs(totals) > 0

    # Totals may have a year or a price beside their sums, but it takes several to show that.
    n_needed = np.maximum(is_filled.sum(axis=1) * (0.5 if len(totals) > 2 else 1), 1)

    def fits(is_match: Mask) -> Mask:
        is_fit: Mask = (is_match & is_filled).sum(axis=1) >= n_needed
        return is_fit

    adds_up, is_telling = np.zeros((2, len(totals)), np.bool_)
    at_starts, n_at_starts = np.vstack([np.zeros(figures.width), running]), np.append(0, n_terms)
    for n_groups in (*range(min(_MOST_GROUPS, len(totals))), len(totals)):
        starts = np.maximum(np.arange(len(totals)) - n_groups, 0)
        is_sum = fits(np.isclose(running - at_starts[starts], totals, rtol=1e-3))
        adds_up |= is_sum
        # A row often equals the one above it, and some long run of rows may fit by chance.
        is_telling |= is_sum & (n_terms - n_at_starts[starts] > 1) & (n_groups == 0)
    if not is_first:
        # A group may have begun in an earlier block, and its total then outweighs all that is here.
        outweighs = fits(np.abs(totals) > np.abs(terms).cumsum(axis=0)[is_named])
        adds_up |= outweighs
        is_telling |= outweighs & (n_terms >= FEWEST_TERMS)
    # Among many rows of a product called Total, a few may equal a sum by chance.
    is_sure: Mask = adds_up & (3 * is_telling.sum() >= len(totals))
    return is_sure

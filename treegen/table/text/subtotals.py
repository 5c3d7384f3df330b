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
    """Other rows that are called so, as few are."""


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
    return Subtotals(is_sure, is_named & ~is_sure & (4 * is_named.sum() <= frame.height))


def _add_up(figures: pl.DataFrame, is_named: Mask, is_term: Mask, is_first: bool) -> Mask:
    """Whether the numbers of each named row are the sums of the rows since an earlier one."""
    numbers = np.column_stack([rough_numbers(cells).to_numpy() for cells in figures.iter_columns()])
    running = np.where(is_term[:, None], np.nan_to_num(numbers), 0).cumsum(axis=0)[is_named]
    totals, at_starts = numbers[is_named], np.vstack([np.zeros(figures.width), running])
    is_blank = np.isnan(totals)

    def fits(is_match: Mask) -> Mask:
        is_fit: Mask = (is_match | is_blank).all(axis=1) & (np.abs(totals) > 0).any(axis=1)
        return is_fit

    adds_up = np.zeros(len(totals), np.bool_)
    for n_groups in (*range(min(_MOST_GROUPS, len(totals))), len(totals)):
        starts = np.maximum(np.arange(len(totals)) - n_groups, 0)
        adds_up |= fits(np.isclose(running - at_starts[starts], totals, rtol=1e-3))
    # A group may have begun in an earlier block, and its total then outweighs all that is here.
    outweighs = fits(np.abs(totals) > np.abs(running)) & (not is_first)
    is_telling = adds_up | (outweighs & (is_term.cumsum()[is_named] >= FEWEST_TERMS))
    # Among many rows of a product called Total, one may equal a sum by chance.
    is_sure: Mask = (adds_up | outweighs) & (2 * is_telling.sum() >= len(totals))
    return is_sure

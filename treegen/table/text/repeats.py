"""The headers that joining files end to end leaves among the rows."""

from typing import NamedTuple

import numpy as np
import polars as pl

from treegen.table.raw.column import Mask
from treegen.table.text.headers import FEWEST_ROWS_PER_HEADER
from treegen.table.text.layout import Layout
from treegen.table.text.non_data import to_mask
from treegen.table.text.records import AROUND_A_NAME, COLUMNS_TO_JUDGE_BY, is_word

_LETTERS_TO_JUDGE_BY = 20


class Repeats(NamedTuple):
    is_sure: Mask
    is_likely: Mask
    """In another case, in a table of words, where it could be a row."""
    is_reordered: Mask


def repeated_headers(frame: pl.DataFrame, layout: Layout) -> Repeats:
    found, header = Repeats(*np.zeros((3, frame.height), np.bool_)), layout.header
    if not layout.has_header or len(header) == 1 or not _may_have_name(frame.to_series(0), header):
        return found
    names, rows, is_alone = _plain(pl.Series(header)).to_list(), np.arange(frame.height), True
    for name, cells in zip(header, frame.iter_columns(), strict=False):
        is_name = to_mask(_plain(cells).is_in(names))
        if not len(rows := rows[is_name[rows]]):
            return found
        # Under the names Male and Smoker, the row male,smoker is data: other rows have its words.
        is_alone &= not is_word(name) or is_name.sum() == len(rows)
    is_odd = is_alone and FEWEST_ROWS_PER_HEADER * len(rows) <= frame.height
    is_odd = is_odd and any(map(is_word, header))
    is_misfit = any(is_word(header[at]) for at in layout.figures)
    for row, copy in zip(rows.tolist(), frame[rows, : len(header)].rows(), strict=True):
        if [(cell or "").removeprefix("\ufeff") for cell in copy] == header:
            found.is_sure[row] = True
        elif is_odd and (words := _plain(pl.Series(copy)).to_list()) == names:
            (found.is_sure if is_misfit else found.is_likely)[row] = True
        elif is_odd:
            found.is_reordered[row] = sorted(words) == sorted(names)
    return found


def _may_have_name(cells: pl.Series, header: list[str]) -> bool:
    """A quick search, which spares most files the work of `_plain`."""

    def start(name: str) -> str:
        letters = pl.escape_regex(name[:_LETTERS_TO_JUDGE_BY].replace("_", " "))
        end = "" if name[_LETTERS_TO_JUDGE_BY:] else f"[{AROUND_A_NAME}]*$"
        return letters.replace(" ", "[ _]") + end

    names = "|".join(start(name.strip(AROUND_A_NAME)) for name in header[:COLUMNS_TO_JUDGE_BY])
    is_blank = not header[0] and cells.has_nulls()
    return is_blank or cells.str.contains(f"(?i)^[{AROUND_A_NAME}]*(?:{names})").any()


def _plain(cells: pl.Series) -> pl.Series:
    texts = cells.cast(pl.String).fill_null("").str.strip_chars(AROUND_A_NAME)
    return texts.str.to_lowercase().str.replace_all("_", " ", literal=True)

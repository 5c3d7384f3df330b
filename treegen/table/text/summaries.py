"""Tell by arithmetic which rows sum up the others, whatever they are called.

Each row that fits is given odds: roughly, one real row in so many would fit as well by chance.
"""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from treegen.ir import Floats
from treegen.table.raw.column import Positions
from treegen.table.text.non_data import ROWS_TO_SEARCH, cells_of, rough_numbers, shares_a_word
from treegen.table.text.records import is_word

_MOST_ROWS = 10
_FEWEST_TERMS = 3
_SURE = 10_000.0
_WORTH_OF_A_NAME = 100.0
_WORD = re.compile(r"\b[^\W\d_]{2,40}\b")
_NAME = re.compile(
    r"(?i)(?:(?P<sum>sum|total|all)|(?P<mean>mean|average|avg)|(?P<count>count|n)"
    r"|(?P<min>min|minimum)|(?P<max>max|maximum)|(?P<quantile>median|(?:25|50|75)%)"
    r"|(?P<std>std|sd|stdev|std\.? dev|standard deviation))[.:]?"
)


class Summaries(NamedTuple):
    """The lines that the rows start on."""

    first: list[int]
    last: list[int]
    doubtful: list[int]
    """Their numbers fit, but are so few or so small that this may be chance."""


class _Row(NamedTuple):
    line: int
    numbers: Floats
    statistic: str | None
    """The one that it is called, if any."""


@np.errstate(all="ignore")
def may_sum_up(rows: pl.DataFrame, figures: list[int]) -> bool:
    """Whether the last of these rows is worth a look at the whole table, as few are."""
    if not figures or rows.width == 1 or rows.height <= _FEWEST_TERMS or not _stands_apart(rows):
        return False
    if _statistic(cells_of(rows, -1)):
        return True
    numbers = _numbers(rows, figures)
    last = numbers[-1]
    count, _, total, *_ = _moments(numbers[:-1])
    is_mean = np.abs(last - total / count) <= list(map(_last_place, last.tolist()))
    *_, total, _, low, high = _moments(numbers[1:-1])  # since the other end may be a total too
    is_sum = np.abs(last) > np.fmax.reduce([0.99 * np.abs(total), -low, high])
    return bool(is_sum.any() or (rows.height < ROWS_TO_SEARCH and is_mean[np.isfinite(last)].all()))


@np.errstate(all="ignore")
def find_summaries(
    parts: Iterable[tuple[pl.DataFrame, Positions]], figures: list[int]
) -> Summaries:
    """`parts` has all the rows, with their lines. Only the last of them are held in memory."""
    first, core = None, _moments(np.empty((0, len(figures))))
    rows = pl.DataFrame()
    lines: Positions = np.empty(0, np.intp)
    for part, own_lines in parts:
        if first is None and part.height:
            is_apart = _stands_apart(part.head(ROWS_TO_SEARCH).reverse())
            first = _Row(int(own_lines[0]), _numbers(part.head(ROWS_TO_SEARCH), figures)[0], None)
            part, own_lines = part[1:], own_lines[1:]
        rows, lines = pl.concat([rows, part]), np.append(lines, own_lines)[-ROWS_TO_SEARCH:]
        core = _joined(core, _moments(_numbers(rows.head(-ROWS_TO_SEARCH), figures)))
        rows = rows.tail(ROWS_TO_SEARCH)
    assert first is not None
    numbers, doubtful = _numbers(rows, figures), []
    last: list[_Row] = []
    for at in reversed(range(rows.height)[_FEWEST_TERMS - 1 :][-_MOST_ROWS:]):
        if not _stands_apart(rows.head(at + 1)):
            break
        last.insert(0, _Row(int(lines[at]), numbers[at], _statistic(cells_of(rows, at))))
    while True:
        terms = numbers[: rows.height - len(last)]
        body = _joined(core, _moments(terms))
        first_odds = _odds(first, "sum", body, terms) if is_apart else 0
        if first_odds < _SURE:
            body = _joined(body, _moments(first.numbers[None]))
        odds = [_best_odds(row, body, terms) for row in last]
        # A row with no telling name must prove itself, or it could be the last of the data.
        if not last or (math.prod(odds) >= _SURE and (last[0].statistic or odds[0] >= _SURE)):
            break
        if odds and all(odds) and (last[0].statistic or _odds(last[0], "sum", body, terms)):
            doubtful.append(last[0].line)
        del last[0]
    doubtful += [first.line] * (0 < first_odds < _SURE)
    return Summaries([first.line] * (first_odds >= _SURE), [row.line for row in last], doubtful)


@np.errstate(all="ignore")
def word_for_total(rows: pl.DataFrame, figures: list[int]) -> str | None:
    """A word that is new in the row that sums up the first group, and that later rows have too."""
    if not figures:
        return None
    numbers = _numbers(rows, figures)
    is_sum = np.isclose(np.nancumsum(numbers, axis=0)[:-1], numbers[1:], rtol=1e-3)
    is_sum &= numbers[1:] > np.fmax.accumulate(numbers, axis=0)[:-1]
    for at in (np.flatnonzero(is_sum.any(axis=1))[:_MOST_ROWS] + 1).tolist():
        if _odds(_Row(0, numbers[at], None), "sum", _moments(numbers[:at]), numbers[:at]) >= _SURE:
            new = _words(rows[at]) - _words(rows[:at])
            repeated = new & _words(rows[at + 1 :])
            # In a long table the first group may be the only one in sight.
            return min(repeated or (new if rows.height == ROWS_TO_SEARCH else ()), default=None)
    return None


def _words(rows: pl.DataFrame) -> set[str]:
    return {word for row in rows.rows() for word in _WORD.findall(" ".join(filter(None, row)))}


def _stands_apart(rows: pl.DataFrame) -> bool:
    """Whether the last row has none of the categories that tell the others apart."""
    is_varied = rows.head(-1).select(pl.all().n_unique() > 1).row(0)
    cells = [cell * varies for cell, varies in zip(cells_of(rows, -1), is_varied, strict=True)]
    return not shares_a_word(cells, rows.head(-1))


def _statistic(cells: list[str]) -> str | None:
    match = _NAME.fullmatch(next(filter(is_word, cells), cells[0]))
    return match.lastgroup if match else None


def _numbers(rows: pl.DataFrame, figures: list[int]) -> Floats:
    return np.column_stack([rough_numbers(rows.to_series(at)).to_numpy() for at in figures])


def _moments(numbers: Floats) -> Floats:
    """For each column: how many numbers and how many but zeros, two sums, and the extremes."""
    added = ~np.isnan(numbers), np.abs(numbers) > 0, numbers, numbers**2
    extremes = (pick.reduce(numbers, axis=0, initial=np.nan) for pick in (np.fmin, np.fmax))
    return np.array([*(np.nansum(each, axis=0) for each in added), *extremes])


def _joined(one: Floats, other: Floats) -> Floats:
    return np.vstack([one[:4] + other[:4], np.fmin(one[4], other[4]), np.fmax(one[5], other[5])])


def _best_odds(row: _Row, body: Floats, terms: Floats) -> float:
    """A real row often ties with a minimum or a count, so those must be called by their names."""
    named = _WORTH_OF_A_NAME * _odds(row, row.statistic, body, terms) if row.statistic else 0
    return max(named, _odds(row, "sum", body, terms), _odds(row, "mean", body, terms))


def _odds(row: _Row, statistic: str, body: Floats, terms: Floats) -> float:
    """Zero unless the row holds this statistic of the `body`, of which `terms` are some rows."""
    count, n_terms, total, squares, low, high = body
    spread = np.sqrt(np.maximum(squares - total**2 / count, 0) / (count - 1))
    expected = {"sum": total, "mean": total / count, "count": count, "std": spread}
    expected |= {"min": low, "max": high, "quantile": row.numbers.clip(low, high)}
    gaps, is_filled = np.abs(row.numbers - expected[statistic]), np.isfinite(row.numbers)
    places = np.array([_last_place(number) for number in row.numbers.tolist()])
    is_fit = gaps <= 0.501 * places
    if statistic == "sum":
        # The terms may have been rounded, and a total may have a rate or a year beside its sums.
        is_fit = (is_fit | (gaps <= np.abs(total) / 1000)) & (n_terms >= _FEWEST_TERMS)
        is_enough = 2 * is_fit.sum() >= (is_filled & (n_terms >= _FEWEST_TERMS)).sum()
        # Gains and losses may cancel out, and then their sum looks like any other cell.
        is_fit &= (row.numbers > high) | (row.numbers < low)
        # In a doubling series, each number is about the sum of those before it.
        is_fit &= ~np.isclose(2 * high, total, rtol=0.01)
        spread = n_terms * np.abs(row.numbers)
    else:
        is_enough = is_fit[is_filled].all()
        spread = np.fmin(spread, np.abs(row.numbers))  # since 0 is the mean of any centred column
    if not is_enough or not is_fit.any():
        return 0.0
    # Round numbers, such as hundreds, meet by chance as often as small ones do.
    steps = np.diff(np.sort(np.vstack([terms, row.numbers]), axis=0), axis=0)
    step = np.where(steps > 0, steps, np.inf).min(axis=0)
    odds = np.fmax(spread / np.maximum.reduce([step, places, 2 * gaps]), 1)
    # Columns that are multiples of each other are one piece of evidence.
    return 1.0 if statistic == "quantile" else math.prod(set(odds[is_fit].round(1).tolist()))


def _last_place(number: float) -> float:
    """What a step in its last digit is worth, such as 0.01 for 3.25."""
    return 10.0 ** -next((n for n in range(6) if round(number, n) == number), 6)

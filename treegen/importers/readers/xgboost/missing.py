"""Find what XGBoost took for missing, which its files do not record."""

import logging
import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from treegen.errors import ModelError
from treegen.importers.assumptions import USUAL_CODES, Assumption
from treegen.importers.ensemble import InputHints
from treegen.importers.examples import Examples
from treegen.importers.raw_trees import RawTrees
from treegen.importers.readers.xgboost.gaps import FEWEST_SPLITS, Splits
from treegen.table.raw.column import CellType

logger = logging.getLogger("treegen")


class Missing(NamedTuple):
    code: float
    """The number that stands for a missing value."""
    is_sparse: bool
    assumed: dict[Assumption, Collection[int]]


def find_missing(
    nodes: RawTrees,
    hints: InputHints,
    examples: Examples | None,
    recorded: float | None,
    is_from_frame: bool,
) -> Missing:
    """`recorded` is the scikit-learn wrapper's `missing`, if that is known."""
    code = recorded if hints.options.missing_value is None else hints.options.missing_value
    is_sparse, splits = hints.is_sparse, Splits(nodes)
    has_gaps = examples is not None and examples.has_gaps
    assumed: dict[Assumption, Collection[int]] = {}
    if code is None and examples and not has_gaps:
        may_be_zero = hints.options.sparse is None and not splits.n_columns_with_zeros
        code = _missing_code(examples, splits, may_be_zero)
    if code is None:
        suspects = splits.columns if len(splits.cut) < FEWEST_SPLITS else splits.gap_columns
        assumed[Assumption.NO_CODE] = splits.features_of(suspects)
    # A frame is never sparse, but it may be given with missing=0.
    if is_sparse is None and not (has_gaps or code == 0 or (is_from_frame and code is not None)):
        is_sparse = _judge_zeros(splits, is_from_frame)
        if is_sparse is None:
            assumed[Assumption.REAL_ZEROS] = splits.features_of(splits.gap_columns)
    if code != 0 and is_sparse:
        assumed[Assumption.NO_STORED_ZEROS] = ()
    elif code != 0 and hints.options.sparse is None:
        assumed[Assumption.DENSE] = ()
    return Missing(math.nan if code is None else float(np.float32(code)), bool(is_sparse), assumed)


def _judge_zeros(splits: Splits, is_from_frame: bool) -> bool | None:
    """Whether a zero was missing. None if nothing suggests so, but nothing rules it out.

    Raises ModelError where it may well have been.
    """
    if splits.zeros_go_with_gaps:
        return False
    if splits.is_presence.all() and not is_from_frame:
        logger.info("The splits only part present from absent, so a zero is missing (--no-sparse).")
        return True
    # A frame may well have one column that is 1 or blank.
    if splits.n_flags > splits.n_columns_with_zeros + is_from_frame:
        raise _ask_about_zeros("splits some columns only into present and absent")
    if splits.n_columns_with_zeros:
        return False
    if not is_from_frame and splits.seem_sparse():
        raise _ask_about_zeros(
            "seems to have learned from a sparse matrix or from a table of many gaps"
        )
    return None


def _missing_code(examples: Examples, splits: Splits, may_be_zero: bool) -> float | None:
    """The code, such as -999, that rows without gaps have where training had missing values."""
    columns = [examples.columns[index] for index in splits.features_of(splits.gap_columns)]
    with_gaps = [x.doubles() for x in columns if x.cell_type is CellType.NUMBER and len(x)]
    if examples.is_sparse:
        return None
    for code in (*USUAL_CODES, *[0] * may_be_zero):
        holders = [values for values in with_gaps if code in values]
        if 2 * len(holders) <= len(with_gaps):
            continue
        if code == 0:
            raise _ask_about_zeros(
                "had missing values in training, but --data has only zeros in their place"
            )
        # A code lies far outside its column. A cap, such as 999 for any more, has values near it.
        others = [values[values != code] for values in holders]
        if all(np.abs(x - code).min() > np.ptp(x) for x in others if len(x)) and abs(code) >= 99:
            logger.warning(f"Taking {code} in --data for XGBoost's missing= (--missing-value).")
            return float(code)
        raise ModelError(
            f"The model had missing values in training, but --data has none, and has {code} in "
            f"the same columns. Give --missing-value {code} if XGBoost is given missing={code}, or "
            "else --missing-value nan."
        )
    return None


def _ask_about_zeros(evidence: str) -> ModelError:
    return ModelError(
        f"The model {evidence}. Give --sparse if a zero is missing to it, as in a sparse matrix or "
        "with missing=0, or else --no-sparse. In Python, data= also takes the matrix itself, which "
        "a file of --data cannot stand for."
    )

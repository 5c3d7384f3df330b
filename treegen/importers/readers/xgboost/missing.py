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
from treegen.ir import Floats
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
    if code is None and examples:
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
    elif not (is_sparse or has_gaps or code == 0 or is_from_frame) and hints.options.sparse is None:
        _warn_of_dense_examples(splits)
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


def _warn_of_dense_examples(splits: Splits) -> None:
    if splits.is_presence.all() and not splits.zeros_go_with_gaps:
        logger.warning(
            "The splits only part present from absent, as after training on a sparse matrix, but "
            "--data is dense. XGBoost then gives every row one prediction. Give the sparse matrix, "
            "or --sparse."
        )


def _missing_code(examples: Examples, splits: Splits, may_be_zero: bool) -> float | None:
    """The code, such as -999, that columns without gaps have where training had gaps."""
    if examples.is_sparse:
        return None
    filled = {
        at: values
        for at in splits.features_of(splits.gap_columns)
        if (column := examples.columns[at]).cell_type is CellType.NUMBER
        and len(values := column.doubles())
        and not np.isnan(values).any()
    }
    # A cut at or below zero shows that a column's negative numbers are real.
    signed = set(splits.feature[~splits.is_outer & (splits.cut <= 0)].tolist())
    negatives = _unusual_negatives([x for at, x in filled.items() if at not in signed])
    # Beside real gaps no code is taken unasked. The check on scored rows asks about the usual ones.
    usual = () if examples.has_gaps else USUAL_CODES
    for code in (*usual, *negatives, *[0] * may_be_zero):
        holders = [x for x in filled.values() if code in ((x.min(), x.max()) if code else x)]
        if 2 * len(holders) <= len(filled):
            continue
        if code == 0:
            raise _ask_about_zeros(
                "had missing values in training, but --data has only zeros in their place"
            )
        # A code lies far outside its column. A cap, such as 999 for any more, has values near it.
        others = [values[values != code] for values in holders]
        is_far = all(np.abs(x - code).min() > np.ptp(x) for x in others if len(x))
        if is_far and abs(code) >= 99 and code in USUAL_CODES:
            logger.warning(f"Taking {code} in --data for XGBoost's missing= (--missing-value).")
            return float(code)
        raise ModelError(
            f"The model had missing values in training, but --data has {code} and no gaps in "
            f"the same columns. Give --missing-value {code} if XGBoost is given missing={code}, or "
            "else --missing-value nan."
        )
    return None


def _unusual_negatives(columns: list[Floats]) -> list[int]:
    """The whole numbers that some column repeats, as its only negative one."""
    negatives = (values[values < 0] for values in columns)
    lone = {x[0] for x in negatives if len(x) > 2 and x.min() == x.max()}
    return sorted(int(number) for number in lone.difference(USUAL_CODES) if number.is_integer())


def _ask_about_zeros(evidence: str) -> ModelError:
    return ModelError(
        f"The model {evidence}. Give --sparse if a zero is missing to it, as in a sparse matrix or "
        "with missing=0, or else --no-sparse. In Python, data= also takes the matrix itself, which "
        "a file of --data cannot stand for."
    )

"""What an import of XGBoost may have to assume, since no model records it."""

from enum import StrEnum

USUAL_CODES = (-999999, -99999, -9999, -999, -99, 999, 9999, 99999, 999999, -1)
"""Numbers that often stand for a missing value."""


class Assumption(StrEnum):
    """The keys of `Model.assumed`. Two of them list the columns that had gaps in training."""

    NO_CODE = "no_code"  # no number stands for those gaps
    REAL_ZEROS = "real_zeros"  # those gaps were not zeros
    DENSE = "dense"  # rows do not come as a sparse matrix
    NO_STORED_ZEROS = "no_stored_zeros"  # a sparse matrix leaves out all its zeros

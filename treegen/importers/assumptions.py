"""What an import may have to assume, since no model records it."""

from collections.abc import Sequence
from enum import StrEnum

TELLING_CODES = (-999999, -99999, -9999, -999, -99)
"""Numbers that stand for a missing value more often than for themselves."""
USUAL_CODES = (*TELLING_CODES, 999, 9999, 99999, 999999, 99, -9, -1)
"""With those that may well be real, as a price of 999 is."""
NARROW_TYPES = {"float16", "float32", "bool", "int8", "uint8", "int16", "uint16"}
"""Those that a float32 can hold, so that a step may compute in less than doubles."""


class Assumption(StrEnum):
    """The keys of `Model.assumed`. Each lists the columns that could speak against it."""

    NO_CODE = "no_code"  # no number stands for the gaps that these columns had
    REAL_ZEROS = "real_zeros"  # nor were those gaps zeros
    DENSE = "dense"  # rows do not come as a sparse matrix
    NO_STORED_ZEROS = "no_stored_zeros"  # a sparse matrix leaves out all its zeros
    DOUBLES = "doubles"  # a step that scales these columns is not given float32
    WIDE_COLUMNS = "wide_columns"  # nor is a NumPy function given one such column, or int8
    # An array holds floats, which LightGBM does not round. Rows are checked in every column, and
    # the list has just those that test integers past 2^24, so it may be empty.
    FLOAT_ARRAY = "float_array"
    NO_CATEGORY_CODES = "no_category_codes"  # these categories come by name, not by position


def are_codes(categories: Sequence[object]) -> bool:
    """Whether each category is its own position, so that names and codes are the same."""
    return list(categories) == list(range(len(categories)))

"""A percentage is 45 to one table and 0.45 to another."""

from decimal import Decimal

import numpy as np

from treegen.errors import TableError
from treegen.ir import Floats, Model
from treegen.table.cells.ordered import Ordered

_ENOUGH_TO_JUDGE = 10


def check_scale(model: Model, index: int, found: Ordered) -> None:
    """Refuse a column whose numbers are on another scale than the cuts that test it."""
    has_sign = "%" in found.number_format.units
    cuts = model.nodes.threshold[model.nodes.feature == index]
    sizes = np.abs(found.values[~np.isnan(found.values)])
    cuts = np.abs(cuts[np.isfinite(cuts)])
    if not len(cuts) or not len(sizes):
        return
    if has_sign:
        is_off = cuts.max() <= 1 < np.median(sizes)
    else:
        is_off = len(found.column) >= _ENOUGH_TO_JUDGE and 0 < sizes.max() <= 1 < np.median(cuts)
    if is_off:
        here, there = ("percentages", "fractions") if has_sign else ("fractions", "percentages")
        raise TableError(
            f"Column {found.column.name!r} seems to hold {here}, such as "
            f"{found.column.first(found.values == found.values)}, and the model {there}. Give "
            "--percent fraction if 45% means 0.45, or --percent points if it means 45."
        )


def shifted(numbers: Floats, n_places: int) -> Floats:
    """Moving the decimal point, where dividing would not, makes 7% the same double as 0.07."""
    distinct, codes = np.unique(numbers, return_inverse=True)
    moved = [float(Decimal(repr(number)).scaleb(n_places)) for number in distinct.tolist()]
    return np.array(moved).take(codes)

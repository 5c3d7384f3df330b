"""The class that a mix of classes stands for."""

import numpy as np

from treegen.ir.model import Cutoff
from treegen.ir.tree import Floats, Ints


def winning_classes(shares: Floats, positive: int | None, cutoff: Cutoff | None) -> Ints:
    """For each row of (rows, classes): by the cut-off if there is one, then the first largest."""
    if cutoff is not None:
        shares, share = shares.copy(), shares[:, positive]
        wins = share >= cutoff.score if cutoff.inclusive else share > cutoff.score
        shares[:, positive] = np.where(wins, np.inf, -np.inf)
    classes: Ints = shares.argmax(axis=1).astype(np.int32)
    return classes

"""The kernels that Python calls."""

from collections.abc import Callable
from typing import Any

import numpy as np

from treegen.learn.kernel.chance import draw_rows
from treegen.learn.kernel.encode import encode, encode_symbols, turn
from treegen.learn.kernel.grow import grow
from treegen.learn.kernel.sweeps import rate_splits, sum_downward, sum_upward
from treegen.learn.kernel.verdicts import add_verdicts

ENTRIES: tuple[Callable[..., None], ...] = (
    grow,
    draw_rows,
    encode,
    encode_symbols,
    turn,
    add_verdicts,
    rate_splits,
    sum_upward,
    sum_downward,
)


def examples_for(entry: Callable[..., None], code_type: str) -> tuple[Any, ...]:
    """Arguments of the types that `entry` is annotated with, to compile it before it is needed."""

    def example(kind: Any) -> Any:
        if hasattr(kind, "__metadata__"):
            return np.zeros(0, kind.__metadata__[0].replace("code", code_type))
        return kind(*map(example, getattr(kind, "__annotations__", {}).values()))

    return tuple(example(kind) for name, kind in entry.__annotations__.items() if name != "return")

"""Thresholds traced back through one stage, against the stage itself."""

import numpy as np
import pytest

from treegen.importers import stages

ENDS = [0.0, 5e-324, 1e-45, 1e-38, 0.5, 1.0, 3.0, 2.0**24, 3.4028235e38, 1e39, 1.79e308, np.inf]
DRAWN = np.random.default_rng(0).normal(size=(3, 200)) * [[1e-9], [1], [1e9]]
LIMITS = np.concatenate([ENDS, np.negative(ENDS), DRAWN.ravel(), DRAWN.astype(np.float32).ravel()])


@pytest.mark.parametrize(
    "stage",
    [
        stages.FLOAT32,
        *map(stages.ADD.of, [0.0, -0.5, 1e9, -3.0, 1e300]),
        *map(stages.MULTIPLY.of, [1e-300, 0.1, 3.0, 1e300]),
        *map(stages.DIVIDE.of, [1e-300, 0.1, 3.0, 1e300]),
        stages.AT_MOST.of(1.0),
        stages.AT_LEAST.of(-1.0),
    ],
)
@np.errstate(all="ignore")
def test_a_threshold_becomes_the_last_double_that_passes(stage):
    last = stage.pull_back(LIMITS)
    assert (np.isnan(last) == (stage.apply(np.array([-np.inf])) > LIMITS)).all()
    assert not (stage.apply(last) > LIMITS).any()
    assert not ((stage.apply(np.nextafter(last, np.inf)) <= LIMITS) & (last < np.inf)).any()

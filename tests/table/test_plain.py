"""What is read without Polars is what Polars would have given."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from tests.support.models import Split, model_of, symbolic
from tests.table.helpers import model_using
from treegen.ir import Feature, Kind
from treegen.options import ReadOptions
from treegen.table.plain import plain_matrix
from treegen.table.predicting import to_matrix

COLUMNS = {
    "spare": ["a", "b", None],
    "town": ["Oslo", None, "Rome"],
    "count": [2**53 + 2, -1, None],
    "size": [0.1, None, np.inf],
    "code": [4, 8, 4],
    "day": [date(2024, 2, 29), None, date(1969, 1, 1)],
}
NUMBERS = (Feature("size"), Feature("count"))
SYMBOLS = (symbolic("town", "Oslo", "Rome"), symbolic("code", 4, 8))
MODELS = {
    "numbers": model_using(*NUMBERS),
    "one of them": model_of(NUMBERS, Split("count", 0.5, 1.0, 2.0)),
    "symbols": model_using(*NUMBERS, *SYMBOLS),
    "dates": model_using(*NUMBERS, Feature("day", Kind.DATE)),
}
SOURCES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "dicts": lambda columns: pl.DataFrame(columns).to_dicts(),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("kind", "n_copies"),
    [*((kind, 1) for kind in MODELS), ("symbols", 20), ("numbers", 900), ("one of them", 900)],
)
def test_it_agrees_with_the_full_reader(source, kind, n_copies):
    model, used = MODELS[kind], list(MODELS[kind].used_inputs)

    for names in (list(COLUMNS), model.features):
        table = SOURCES[source]({name: COLUMNS[name] * n_copies for name in names})
        expected = to_matrix(table, model, ReadOptions())

        assert plain_matrix(table, model).shape == expected.shape
        assert_array_equal(plain_matrix(table, model)[:, used], expected[:, used])


@pytest.mark.parametrize(
    "rows",
    [
        [{"size": 1, "count": 1, "code": 4, "town": "Paris"}],
        [{"size": "big", "count": 1, "code": 4, "town": "Oslo"}],
        [{"size": "1.500", "count": 1, "code": 4, "town": "Oslo"}] * 40,
        [{"size": 1, "count": 1, "code": 4, "town": "Oslo"}, {"size": 1}],
        [[1, 1, "Oslo", 4], [1, 1, "Oslo", 4, 5]],
        [[1, 10**400, "Oslo", 4]],
        [[1, 1, ["Oslo"], 4]],
    ],
)
def test_what_needs_a_judgement_or_a_message_is_left_to_the_full_reader(rows):
    assert plain_matrix(rows, MODELS["symbols"]) is None

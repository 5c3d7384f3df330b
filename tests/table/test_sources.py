"""Every kind of source gives the same data."""

import gzip
import json
import os
import sqlite3
import subprocess
import sys
import zipfile
from collections import namedtuple
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

import treegen
from tests.support.engines import Database
from tests.support.models import categorical
from tests.table.helpers import as_text, assert_same_data, dataset, matrix, model_using, saved
from treegen.errors import TreegenError
from treegen.ir import Feature, Kind
from treegen.ir.cells import read_cell
from treegen.options import ReadOptions
from treegen.table import read_features

LONG_COLUMN = 20_000

COLUMNS = {
    "count": [3, None, 5, 8] * 10,
    "ratio": [0.1234567890123, 1e-12, None, 1.234] * 10,
    "town": ["Zürich", None, "NA", "Oslo"] * 10,
    "code": ["007", "12", "007", None] * 10,
    "is_new": [True, False, None, True] * 10,
    "day": [date(2024, 2, 1), None, date(1960, 1, 5), date(2024, 3, 1)] * 10,
    "at": [datetime(2024, 2, 1, 3, 4, 5), datetime(1960, 1, 1), None, datetime(2001, 1, 1)] * 10,
    "clock": [time(1, 2, 3), time(23, 0), time(0), None] * 10,
    "y": ["a", "b", "a", "b"] * 10,
}
ROWS = list(zip(*COLUMNS.values(), strict=True))
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]


def parquet(folder):
    pl.DataFrame(COLUMNS).write_parquet(folder / "t[1].bin")
    return folder / "t[1].bin"


def json_lines(folder):
    present = ({k: v for k, v in row.items() if v is not None} for row in RECORDS)
    return saved(folder, "".join(json.dumps(row, default=str) + "\n" for row in present))


def workbook(folder):
    with xlsxwriter.Workbook(folder / "t.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "See the next sheet")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "A title")
        styles = {date: "dd/mm/yy", datetime: "dd/mm/yy hh:mm", time: "hh:mm:ss"}
        formats = {kind: book.add_format({"num_format": style}) for kind, style in styles.items()}
        for at, row in enumerate([list(COLUMNS), *ROWS], 3):
            for position, cell in enumerate(row, 1):
                sheet.write(at, position, cell, formats.get(type(cell)))
    return folder / "t.xlsx"


def database(folder):
    with closing(sqlite3.connect(folder / "t.db")) as connection, connection:
        connection.execute(f"CREATE TABLE t ({', '.join(COLUMNS)})")
        rows = [[c if type(c) in (int, float, type(None)) else str(c) for c in row] for row in ROWS]
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(COLUMNS))})", rows)
    return f"sqlite:///{folder / 't.db'}"


def zipped(folder):
    with zipfile.ZipFile(folder / "t.zip", "w") as archive:
        archive.writestr("t.csv", as_text([COLUMNS, *ROWS]))
    return folder / "t.zip"


SOURCES = {
    "Parquet": parquet,
    "gzipped Parquet": lambda folder: saved(folder, gzip.compress(parquet(folder).read_bytes())),
    "JSON Lines": json_lines,
    "JSON Lines with NaN": lambda folder: saved(
        folder, "\n".join(json.dumps(row, default=str) for row in RECORDS).replace("null", "NaN")
    ),
    "JSON array": lambda folder: saved(folder, json.dumps(RECORDS, default=str, indent=1)),
    "workbook": workbook,
    "database": database,
    "zip": zipped,
    "Polars": lambda _: pl.DataFrame(COLUMNS),
    "lazy Polars": lambda _: pl.LazyFrame(COLUMNS),
    "Arrow": lambda _: pa.table(COLUMNS),
    "pandas": lambda _: pd.DataFrame(COLUMNS),
    "pandas objects": lambda _: pd.DataFrame(COLUMNS).astype(object),
    "pandas nullable": lambda _: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas on Arrow": lambda _: pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categories": lambda _: pd.DataFrame(COLUMNS).astype({"town": "category"}),
    "mapping": lambda _: COLUMNS,
    "rows": lambda _: RECORDS,
    "named tuples": lambda _: list(pd.DataFrame(COLUMNS).itertuples(index=False)),
    "Series": lambda _: [row for _, row in pd.DataFrame(COLUMNS).iterrows()],
    "mapping of Series": lambda _: pd.DataFrame(COLUMNS).to_dict("series"),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_each_source_reads_as_the_csv_does(kind, tmp_path, small_batches):
    expected = dataset(saved(tmp_path, as_text([COLUMNS, *ROWS]), "expected.csv"))
    source = SOURCES[kind](tmp_path)
    options = {"query": "SELECT * FROM t"} if kind == "database" else {}

    actual = dataset(source, **options)

    assert_same_data(actual, expected)
    assert actual.inputs == expected.inputs
    assert_array_equal(matrix(source, model_using(*actual.inputs), **options), actual.matrix())


def test_a_late_key_or_type_in_json_lines_is_not_lost(tmp_path):
    lines = '{"a": 1, "y": 1.5}\n' * 200
    assert dataset(saved(tmp_path, lines + '{"a": 1.5, "y": 2}')).columns[0][-1] == 1.5
    assert dataset(saved(tmp_path, lines + '{"b": 7, "y": 2}'), label="y").columns[1][-1] == 7


def test_a_sheet_tells_its_numbers_from_its_text(tmp_path):
    cells = {"number": [1.234, 2.345], "text": ["1.234", "950"], "other": ["1,5", "2"]}
    pl.DataFrame({**cells, "y": [1, 2]}).write_excel(tmp_path / "t.xlsx")
    assert dataset(tmp_path / "t.xlsx", decimal=",").matrix()[0].tolist() == [1.234, 1234, 1.5]


def test_standard_input(run_treegen, tmp_path):
    result = run_treegen("train", "-", "-o", "model.json", input=as_text([COLUMNS, *ROWS]))
    assert result.returncode == 0 and "Read 40 rows" in result.stderr


def test_a_sheet_is_chosen_by_name(tmp_path):
    assert dataset(workbook(tmp_path), sheet="Data").n_rows == 40
    with pytest.raises(TreegenError, match="Did you mean 'Data'"):
        dataset(workbook(tmp_path), sheet="Date")


def test_typed_sources_keep_categories_apart_that_differ_by_padding():
    (both, one), _ = read_features({"a": ["x", "x "], "b": ["x ", "y"]}, ReadOptions())
    assert (both.categories, both.padding) == (("x", "x "), "")
    assert (one.categories, one.padding) == (("x", "y"), " ")


@pytest.mark.parametrize(
    "cells",
    [
        [Decimal("0.1"), Decimal("123456.789012345678"), None],
        [1, "2.5", None, np.float32(0.5), np.nan],
        ["a", 4, 4.0, None],
        [2**70, 2**70 + 1],
        [datetime(2024, 1, 1, 1, tzinfo=UTC), datetime(2024, 6, 1, tzinfo=UTC)],
        [datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=5.5)))],
        [datetime(1969, 12, 31, 23, 59, 59, 500_000)],
    ],
)
def test_typed_cells_read_as_defined(cells):
    sources = [{"x": cells}, pd.DataFrame({"x": cells})]
    if len(set(map(type, cells)) - {type(None)}) == 1:
        sources.append(pl.DataFrame({"x": cells}))
    for source in sources:
        (feature,), (values,) = read_features(source, ReadOptions())
        assert_array_equal(values, [read_cell(feature, cell) for cell in cells])


def test_declared_categories_are_categories_even_if_numbers():
    frame = pd.DataFrame({"x": pd.Categorical([4, 6, None], categories=[4, 6, 8])})
    (feature,), (values,) = read_features(frame, ReadOptions())
    assert feature.categories == (4, 6)
    assert_array_equal(values, [0, 1, np.nan])


def test_read_features_keeps_every_column_under_its_own_name():
    inputs, _ = read_features({"id": range(50), "$a": [f"r{i}" for i in range(50)]}, ReadOptions())
    assert [(each.name, each.kind) for each in inputs] == [
        ("id", Kind.NUMBER),
        ("$a", Kind.CATEGORY),
    ]
    for array in (np.eye(2), np.eye(2, dtype=bool), [[1, "a"], [2, "b"]], pd.DataFrame(np.eye(2))):
        assert [each.name for each in read_features(array, ReadOptions())[0]] == ["x0", "x1"]


def test_lists_and_bytes_are_left_out(notes):
    columns = {"tags": [[1], [2]], "blob": [b"a", b"b"], "x": [1, 2], "y": [1.5, 2.5]}
    for source in (pl.DataFrame(columns), pd.DataFrame(columns)):
        assert [each.name for each in dataset(source).inputs] == ["x"]
    assert "Left out 'tags'" in notes.text


def test_arrays_need_no_polars_and_pandas_needs_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import numpy as np
from tests.support.models import Feature, Split, model_of
from treegen.options import ColumnOptions, ReadOptions
from treegen.table import read_dataset, read_features, read_matrix
array = np.ones((3, 1), np.float32)
read_features(array, ReadOptions())
assert read_matrix(array, model_of([Feature("a")], Split("a", 1, 1, 2)), ReadOptions()) is array
assert "polars" not in sys.modules
import pandas as pd
frame = pd.DataFrame({"a": ["u", None], "t": pd.to_datetime(["2024-01-01"] * 2), "y": [1.5, 2]})
assert read_dataset(frame, ColumnOptions(), ReadOptions()).inputs[0].categories == ("u",)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda folder: saved(folder, parquet(folder).read_bytes()[:300]), "damaged"),
        (lambda folder: saved(folder, workbook(folder).read_bytes()[:300]), "Cannot unpack"),
        (lambda folder: saved(folder, '{"a": 1}\n{"a": \n'), "line 2 is not valid JSON"),
        (database, "give --query"),
        (lambda folder: database(folder).removeprefix("sqlite:///"), "sqlite:///PATH"),
        (lambda _: {"a": [1, 2], "b": [1]}, "'b' has 1 cell"),
        (lambda _: [[1, 2], [1]], "same number of cells"),
        (lambda _: np.ones(3), "two dimensions"),
        (lambda _: pd.Series([1.5, 2.5]), "one column"),
        (lambda _: 3, "Cannot read a"),
        (lambda _: [], "is empty"),
    ],
)
def test_bad_sources_are_explained(make, message, tmp_path):
    with pytest.raises(TreegenError, match=message):
        dataset(make(tmp_path))


@pytest.mark.parametrize("kind", ["CSV", "Parquet", "pandas"])
def test_long_columns_read_as_short_ones_do_and_warn_in_order(kind, tmp_path, notes):
    strays = {name: [*map(str, range(39)), "oops"] for name in "abcdef"}
    short = pl.DataFrame({**strays, **COLUMNS})
    short = short.with_columns(level=pl.col("code").cast(pl.Enum(["unused", "12", "007"])))
    long = pl.concat([short] * (LONG_COLUMN // 40))
    long = long.with_columns(ref=pl.format("r{}", pl.int_range(LONG_COLUMN)))
    source = tmp_path / "table"
    if kind == "pandas":
        source = long.to_pandas()
    else:
        (long.write_csv if kind == "CSV" else long.write_parquet)(source)

    actual = dataset(source, label="y")

    assert "'ref' as a row id" in notes.text
    assert [text[8] for text in notes.messages if "oops" in text] == list(strays)
    assert_same_data(actual.take(np.arange(LONG_COLUMN)[-40:]), dataset(short, label="y"))
    assert_array_equal(matrix(source, model_using(*actual.inputs)), actual.matrix())


def test_the_categories_of_a_long_column_stay_apart():
    cells = [None, "", *(f"a category called s{at}" for at in range(48))] * (LONG_COLUMN // 50)
    (feature,), (values,) = read_features(pl.DataFrame({"x": cells}), ReadOptions())
    assert len(feature.categories) == 48
    assert_array_equal(values, [read_cell(feature, cell) for cell in cells])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_process_reads_what_is_in_memory_and_refuses_where_it_would_hang(tmp_path):
    script = """
import os, signal, numpy, pandas, polars
polars.read_csv("table.csv")
if os.fork():
    os.wait()
else:
    signal.alarm(30)
    import treegen
    frame = pandas.DataFrame({"x": ["1,5", "2,5"] * 20, "c": ["u", "v"] * 20, "y": ["a", "b"] * 20})
    model = treegen.train(frame)
    for rows in (frame, [{"x": "2.5", "c": "new"}], [[2.5, "v"]], numpy.array([[2.5, None]])):
        print(treegen.predict(model, rows)[-1], flush=True)
    treegen.predict(model, "table.csv")
"""
    saved(tmp_path, "x,c\n1,u\n")
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["b"] * 4
    assert "UnavailableError: This process was forked" in done.stderr


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("% sizes\n@RELATION t\n@attribute v numeric\n@data\n1,a\n2,b\n", "ARFF"),
        ('<?xml version="1.0"?>\n<rows>\n<r a="1,2"/>\n</rows>\n', "XML"),
        ("<rows>\n<r>1,2</r>\n<r>3,4</r>\n</rows>\n".encode("utf-16"), "XML"),
        ('<?xml version="1.0"?>\n<PMML version="4.4">\n</PMML>\n', "PMML"),
        (b"\x08\x08\x12\x08skl2onnx\x1a\x061.17.0,a,b\n1,2,3\n", "ONNX"),
        ("1 1:0.5 3:2\n0 2:1\n1 1:3\n", "LIBSVM"),
    ],
)
def test_what_is_not_a_table_is_refused_by_name(content, name, tmp_path):
    with pytest.raises(TreegenError, match=name):
        dataset(saved(tmp_path, content))


def test_a_late_text_cell_in_a_query_does_not_respell_earlier_numbers(tmp_path):
    model = model_using(categorical("v", "1", "2.5", "x"))
    query = (
        "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 50000) "
        "SELECT CASE WHEN i = 50000 THEN 'x' WHEN i % 2 THEN 2.5 ELSE 1 END AS v FROM n"
    )
    assert matrix("sqlite://", model, query=query)[:, 0].tolist() == [0, 1] * 25_000 + [2]


AGE_AND_PAY = model_using(Feature("age"), Feature("pay"))
SWAPPED = pd.DataFrame({"pay": [100, 10], "age": [20, 70]})


def sqlite_rows(query="SELECT 100 AS pay, 20 AS age UNION ALL SELECT 10, 70"):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.row_factory = sqlite3.Row
        return connection.execute(query).fetchall()


def spark_rows():
    row = pytest.importorskip("pyspark.sql").Row
    return [row(pay=100, age=20, keys=0), row(age=70, pay=10)]


NAMED_ROWS = {
    "Series": lambda: [SWAPPED.iloc[0], SWAPPED.iloc[1][::-1]],
    "named tuples": lambda: list(SWAPPED.assign(keys=0, items=1).itertuples()),
    "sqlite3": sqlite_rows,
    "Spark": spark_rows,
    "NumPy records": lambda: list(SWAPPED.to_records(index=False)),
    "several kinds": lambda: ({"pay": 100, "age": 20}, SWAPPED.iloc[1]),
}


@pytest.mark.parametrize("kind", NAMED_ROWS)
def test_rows_that_have_names_are_read_by_name(kind):
    rows = NAMED_ROWS[kind]()
    assert matrix(rows, AGE_AND_PAY).tolist() == [[20, 100], [70, 10]]
    assert matrix(rows[1:], AGE_AND_PAY).tolist() == [[70, 10]]
    assert_array_equal(treegen.predict(AGE_AND_PAY, iter(rows)), treegen.predict(AGE_AND_PAY, rows))


def test_a_named_tuple_is_one_row_or_holds_columns():
    pair = namedtuple("Pair", "pay age")
    assert matrix(pair(100, 20), AGE_AND_PAY).tolist() == [[20, 100]]
    assert matrix(pair([100, 10], [20, 70]), AGE_AND_PAY).tolist() == [[20, 100], [70, 10]]


def test_rows_without_names_are_read_by_position():
    rows = [pd.Series([20, 100]), np.array([70, 10]), (1, 2)]
    assert matrix(rows, AGE_AND_PAY).tolist() == [[20, 100], [70, 10], [1, 2]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[20, 100], SWAPPED.iloc[1]], "Row 2 names its cells, but row 1 does not"),
        (sqlite_rows("SELECT 1 AS age, 2 AS age, 3 AS pay"), "no column 'age'"),
        (pd.Series([1, 2, 3], ["age", "age", "pay"]), "no column 'age'"),
        (SWAPPED.to_dict(), "'pay' is a dict, but should be a list"),
        (SWAPPED.to_dict("index"), "0 is a dict, but should be a list"),
        ({"age": SWAPPED.age, "pay": SWAPPED.pay[::-1]}, "'age' and 'pay' have different indexes"),
        ({"age": [20, 70], "pay": {100, 10}}, "'pay' is a set"),
        (set(SWAPPED.itertuples()), "Cannot read a set"),
        ({"age": b"20", "pay": b"10"}, "'age' holds lists, bytes"),
    ],
)
def test_cells_whose_row_or_column_is_in_doubt_are_refused(table, message):
    with pytest.raises(TreegenError, match=message):
        matrix(table, AGE_AND_PAY)


@pytest.fixture(params=["dicts", "JSON Lines", "JSON array"])
def keyed(request, tmp_path, small_batches):
    return {
        "dicts": list,
        "JSON Lines": lambda rows: saved(tmp_path, "\n".join(map(json.dumps, rows))),
        "JSON array": lambda rows: saved(tmp_path, json.dumps(rows)),
    }[request.param]


@pytest.mark.parametrize("key", ["Age", " age", "$age"])
def test_another_row_does_not_make_a_respelled_key_missing(key, keyed):
    row, others = {key: 20, "pay": 1}, [{"age": 70, "pay": 2}] * 99
    assert matrix(keyed([row]), AGE_AND_PAY).tolist() == [[20, 1]]
    with pytest.raises(TreegenError, match=r"row 100 has the key .* where other rows have 'age'"):
        matrix(keyed([*others, row]), AGE_AND_PAY)


def test_keys_that_look_alike_are_read_where_no_row_is_in_doubt(keyed):
    rows = [{"age": 20, "Age": 0, "pay": 1, "Note": 0}, {"pay": 2, "note": 0}]
    assert_array_equal(matrix(keyed(rows), AGE_AND_PAY), [[20, 1], [np.nan, 2]])
    both = model_using(Feature("a"), Feature("A"))
    assert_array_equal(
        matrix(keyed([{"a": 1}, {"A": 2, "b": 0}]), both), [[1, np.nan], [np.nan, 2]]
    )


def test_a_model_without_names_needs_keys_in_one_order(keyed):
    model = model_using(Feature("x0"), Feature("x1"))
    assert matrix(keyed([{"a": 1, "b": 2}] * 2), model).tolist() == [[1, 2]] * 2
    with pytest.raises(TreegenError, match="row 2 has its keys in another order"):
        matrix(keyed([{"a": 1, "b": 2}, {"b": 2, "a": 1}]), model)


def sheet(folder, rows, merges=(), corner=(0, 0)):
    """Each merge is a range, and the value in it."""
    with xlsxwriter.Workbook(folder / "t.xlsx") as book:
        page = book.add_worksheet()
        for at, row in enumerate(rows, corner[0]):
            page.write_row(at, corner[1], row)
        for cells, value in merges:
            page.merge_range(cells, value)
    return folder / "t.xlsx"


@pytest.mark.parametrize("place", [{}, {"startrow": 2, "startcol": 27}])
def test_the_merged_cells_of_a_two_level_index_are_filled(place, tmp_path):
    frame = pd.DataFrame({"age": [20.5] * 3 + [70] * 2, "k": list("abcab"), "pay": range(5)})
    frame.set_index(["age", "k"]).to_excel(tmp_path / "t.xlsx", **place)
    assert (
        matrix(tmp_path / "t.xlsx", AGE_AND_PAY).tolist() == frame[["age", "pay"]].values.tolist()
    )


def test_merged_values_are_filled_but_titles_names_and_totals_stay_what_they_are(tmp_path):
    rows = [["who", None, "age", "pay", "y"], ["u", "p", 1, 2, 3], ["u", "q", None, None, 4]]
    rows += [["v", "p", None, None, 5], ["v", "q", 3, 4, 6], [None, None, 18, 20, 18]]
    merges = [("B1:F2", "Pay by age"), ("B3:C3", "who"), ("D5:E6", 7), ("B8:C8", "Total")]
    path = sheet(tmp_path, rows, [*merges, ("B10:F10", "Source: a survey")], corner=(2, 1))

    read = dataset(path)

    assert [each.name for each in read.inputs] == ["who", "column 2", "age", "pay"]
    assert read.matrix()[:, 2:].tolist() == [[1, 2], [7, 7], [7, 7], [3, 4]]


def test_a_merge_over_a_row_with_nothing_else_is_refused(tmp_path):
    path = sheet(
        tmp_path, [["age", "pay"], [1, 2], [], [], [3, 4]], [("A3:A4", 20), ("B3:B4", 100)]
    )
    with pytest.raises(TreegenError, match="A3:A4 take in a row"):
        matrix(path, AGE_AND_PAY)


@pytest.mark.parametrize("engine", ["xlsxwriter", "openpyxl"])
def test_a_formula_that_was_never_calculated_is_refused(engine, tmp_path):
    frame = pd.DataFrame({"pay": [1, 2], "age": [20, "=B2+1"]})
    frame.to_excel(tmp_path / "t.xlsx", index=False, engine=engine)
    with pytest.raises(TreegenError, match="formula in B3 has no saved value"):
        matrix(tmp_path / "t.xlsx", AGE_AND_PAY)


def test_a_formula_gives_its_saved_value(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        page = book.add_worksheet()
        page.write_row(0, 0, ["age", "pay"])
        page.write_formula("A2", "=20+1", None, 21)
        page.write_formula("B2", "=A2-21", None, 0)
    assert matrix(tmp_path / "t.xlsx", AGE_AND_PAY).tolist() == [[21, 0]]


def test_the_named_index_of_a_frame_is_left_out_aloud(notes):
    frame = pd.DataFrame({"age": [20.5, 70.5] * 5, "pay": [1, 2] * 5, "y": ["a", "b"] * 5})
    dataset(frame), dataset(frame.set_index("age", drop=False))
    assert [each.name for each in read_features(frame.set_index("age"), ReadOptions())[0]] == [
        "pay",
        "y",
    ]
    assert "index" not in notes.text

    assert [each.name for each in dataset(frame.set_index("age")).inputs] == ["pay"]

    assert "Left out the index 'age'. To make a column of it, call reset_index()" in notes.text
    with pytest.raises(TreegenError, match=r"no column 'age'.*That is its index"):
        matrix(frame.set_index("age"), AGE_AND_PAY)


def saved_with_index(frame, kind, folder):
    if kind == "Arrow table":
        return pa.table(frame)
    (frame.to_parquet if kind == "Parquet" else frame.to_feather)(folder / "t.bin")
    return folder / "t.bin"


@pytest.mark.parametrize("kind", ["Arrow table", "Parquet", "Arrow file"])
def test_a_saved_index_reads_as_it_does_in_csv(kind, tmp_path, notes):
    frame = pd.DataFrame(COLUMNS).drop(columns="code")
    indexed = frame.set_index(["ratio", "town"])
    indexed.to_csv(tmp_path / "t.csv")
    assert_same_data(
        dataset(saved_with_index(indexed, kind, tmp_path)), dataset(tmp_path / "t.csv")
    )
    assert "the index" not in notes.text

    assert_same_data(
        dataset(saved_with_index(frame.rename_axis("n"), kind, tmp_path)), dataset(frame)
    )
    assert "Left out the index 'n'" in notes.text


@pytest.mark.parametrize("kind", ["Arrow table", "Parquet", "Arrow file"])
def test_a_saved_index_without_a_name_is_no_feature(kind, tmp_path):
    frame = pd.DataFrame(COLUMNS, index=[0.5, 1.5] * 20)
    assert_same_data(dataset(saved_with_index(frame, kind, tmp_path)), dataset(frame))


def test_intervals_and_periods_read_as_they_do_in_csv(tmp_path):
    months = pd.period_range("2024-01", periods=3, freq="M").repeat(4)
    frame = pd.DataFrame(
        {
            "band": pd.cut([*range(11), np.nan], 3),
            "span": pd.interval_range(0, 3).repeat(4),
            "month": months.where(months.month != 2),
            "quarter": months.asfreq("Q"),
            "y": pd.cut(range(12), 2),
        }
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    expected = dataset(tmp_path / "t.csv")
    assert len(expected.inputs) == 4
    for source in (frame, frame.to_dict("records")):
        assert_same_data(dataset(source), expected)
        assert_array_equal(matrix(source, model_using(*expected.inputs)), expected.matrix())


def test_periods_in_parquet_read_as_they_do_in_the_frame(tmp_path):
    quarters = pd.PeriodIndex(["2024Q1", None, "2024Q3"] * 4, freq="Q")
    frame = pd.DataFrame({"quarter": quarters, "month": quarters.asfreq("M"), "y": ["a", "b"] * 6})
    frame.to_parquet(tmp_path / "t.parquet")
    assert dataset(frame).inputs[0].categories == ("2024Q1", "2024Q3")
    assert_same_data(dataset(tmp_path / "t.parquet"), dataset(frame))


def test_the_advice_for_lists_is_to_convert_them(notes):
    dataset({"tags": [[1], [2]], "x": [1, 2], "y": [1.5, 2.5]}, symbolic=["tags"])
    assert "turn its cells into numbers or text" in notes.text and "To keep:" not in notes.text
    with pytest.raises(TreegenError, match="turn its cells into numbers or text"):
        dataset({"tags": [[1], [2]], "y": [1.5, 2.5]})


@pytest.mark.filterwarnings("ignore:The DataFrame has column names of mixed type")
def test_columns_with_two_levels_or_no_name_are_found_as_xgboost_names_them():
    model = model_using(Feature("a sum"), Feature("a 2"), Feature("b "))
    frame = pd.DataFrame({("b", ""): [3], ("a", 2): [2], ("a", "sum"): [1]})
    assert matrix(frame, model).tolist() == matrix(pa.table(frame), model).tolist() == [[1, 2, 3]]
    model = model_using(Feature(""), Feature("b"))
    assert matrix(pd.DataFrame({"b": [2], "": [1]}), model).tolist() == [[1, 2]]
    with pytest.raises(TreegenError, match="no column ''"):
        matrix(pd.DataFrame([[0, 1, 2]], columns=["", "", "b"]), model)


INFINITE = """
SELECT CAST(v AS {}) AS d FROM (VALUES ('-infinity'), ('2024-01-02'), ('infinity'), (NULL)) t(v)
"""
FIRST_DAY, SOME_DAY, LAST_DAY = -719_162, 19_724, 2_932_896


@pytest.mark.parametrize("reader", [str, pl.read_parquet, pd.read_parquet, pq.read_table])
@pytest.mark.parametrize(
    "kind", ["DATE", "TIMESTAMP", "TIMESTAMP_MS", "TIMESTAMP_NS", "TIMESTAMPTZ"]
)
def test_infinite_dates_come_before_and_after_all_others(kind, reader, tmp_path):
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        connection.sql(INFINITE.format(kind)).write_parquet(str(tmp_path / "t.parquet"))
    if (kind, reader) == ("DATE", pd.read_parquet):
        reader = partial(pd.read_parquet, dtype_backend="pyarrow")
    days = matrix(reader(tmp_path / "t.parquet"), model_using(Feature("d", Kind.DATE)))
    assert_array_equal(days[:, 0], [FIRST_DAY, SOME_DAY, LAST_DAY, np.nan])


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Lima"])
def test_infinite_times_in_a_zone_stay_in_order(zone):
    frame = pl.DataFrame({"d": [1 - 2**63, 5_000_000, 2**63 - 1]}).cast(pl.Datetime("us", zone))
    for source in (frame, frame.to_pandas(), frame.to_pandas(use_pyarrow_extension_array=True)):
        first, some, last = matrix(source, model_using(Feature("d", Kind.DATETIME)))[:, 0]
        assert (first, some, last) == ((FIRST_DAY + 1) * 86_400, 5, LAST_DAY * 86_400 - 1)


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
@pytest.mark.parametrize("beside", ["1", "INTERVAL '1 day'"])
def test_a_query_gives_infinite_dates_beside_any_column(engine, kind, beside):
    query = f"SELECT d, {beside} AS other FROM ({INFINITE.format(kind)}) AS q"
    days = matrix(Database(engine, engine).url, model_using(Feature("d", Kind.DATE)), query=query)
    assert_array_equal(days[:, 0], [FIRST_DAY, SOME_DAY, LAST_DAY, np.nan])


@pytest.mark.filterwarnings("error")
def test_infinite_numbers_raise_no_warning_from_numpy():
    read = dataset({"x": ["Inf", "1", "2", "∞"] * 3, "y": ["a", "b"] * 6})
    assert read.inputs[0].categories == ("1", "2", "Inf", "∞")
    read = dataset({"id": ["Inf", "Inf", "-inf", "2"], "y": [1, 2, 1, 2]})
    assert read.columns[0].tolist() == [np.inf, np.inf, -np.inf, 2]
    with pytest.raises(TreegenError, match="'y' is infinite in row 1"):
        dataset({"x": [1, 2, 3], "y": [np.inf, 1, 2]})


def test_an_unsaved_formula_matters_only_in_a_column_that_is_read(tmp_path):
    frame = pd.DataFrame({"x": range(9), "link": '=HYPERLINK("#A1")', "y": list("aab") * 3})
    frame.to_excel(path := tmp_path / "t.xlsx", index=False, engine="xlsxwriter")
    assert dataset(path, ignore=["link"]).n_rows == 9
    assert matrix(path, model_using(Feature("x")))[:, 0].tolist() == list(range(9))
    with pytest.raises(TreegenError, match="formula in B2 has no saved value"):
        dataset(path)


@pytest.mark.parametrize(
    ("names", "first", "cell"), [(['="x"', "y"], [1, 2], "A1"), (["x", "y"], ["=1", "=2"], "A2")]
)
def test_an_unsaved_formula_is_neither_a_name_nor_a_unit(names, first, cell, tmp_path):
    frame = pd.DataFrame([first, *([at * 7 % 13, at % 5] for at in range(20))], columns=names)
    frame.to_excel(path := tmp_path / "t.xlsx", index=False, engine="xlsxwriter")
    with pytest.raises(TreegenError, match=f"formula in {cell} has no saved value"):
        dataset(path)


def test_names_may_be_merged_over_two_rows_under_a_title(tmp_path):
    merges = [("A1:B1", "Report"), ("A3:A4", "x"), ("B3:B4", "y")]
    rows = [[at * 7 % 13, at % 5 + 0.5] for at in range(20)]
    assert dataset(sheet(tmp_path, rows, merges, corner=(4, 0))).n_rows == 20


def test_the_label_of_a_row_is_not_taken_for_a_column_called_index():
    rows = list(pd.DataFrame({"Index": [7, 8]}).itertuples())
    with pytest.raises(TreegenError, match="no column 'Index'"):
        matrix(rows, model_using(Feature("Index")))


def test_a_float32_matches_the_category_that_it_is_written_as():
    model = model_using(Feature("x", Kind.CATEGORY, ("1.1", "2.2")))
    assert matrix({"x": np.float32([2.2, 1.1, 3.3])}, model)[:, 0].tolist() == [1, 0, -1]

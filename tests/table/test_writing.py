"""Writing predictions."""

import csv
import gzip
import io
import json
import os
from datetime import timedelta

import pandas as pd
import polars as pl
import pytest

from tests.table.helpers import as_text, model_using, saved
from treegen.errors import TreegenError
from treegen.ir import Feature
from treegen.options import ReadOptions
from treegen.table import read_batches
from treegen.table.output.writing import write_predictions

MODEL = model_using(Feature("x"))
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@x", " =x", "\tx", "-1 -cmd"]
HARMLESS = ["-5", "+3%", "-1.234,5", "-1e-3", "-$5", "-", "007", "a=b", "two\r\nlines"]


def write(source, output, raw=False):
    batches = read_batches(source, MODEL, ReadOptions())
    scored = ((batch, {"prediction": -batch.matrix[:, 0] / 3}) for batch in batches)
    write_predictions(scored, output, raw)
    return output


def with_notes(folder, cells, name="note"):
    return saved(folder, as_text([["x", name], *([1, cell] for cell in cells)]))


def rows_of(path):
    return list(csv.reader(io.StringIO(path.read_bytes().decode(), newline="")))


def test_cells_and_names_are_written_as_they_came_and_numbers_in_full(tmp_path, capfd):
    write(saved(tmp_path, "Title\n,$x,a,a\n0, 1.0,NA,\n"), None)
    assert capfd.readouterr().out == f",$x,a,a,prediction\n0, 1.0,NA,,{-1 / 3!r}\n"


def test_no_rows_still_give_a_header(tmp_path):
    empty = saved(tmp_path, "x,a\n")
    assert rows_of(write(empty, tmp_path / "out.csv")) == [["x", "a", "prediction"]]
    assert pl.read_parquet(write(empty, tmp_path / "out.parquet")).shape == (0, 3)


def test_formulas_are_escaped_and_numbers_are_not(tmp_path, notes):
    rows = rows_of(write(with_notes(tmp_path, FORMULAS + HARMLESS, "=name"), tmp_path / "out.csv"))
    assert [row[1] for row in rows] == ["'=name", *(f"'{each}" for each in FORMULAS), *HARMLESS]
    assert f"Escaped {len(FORMULAS) + 1} cells" in notes.text


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_a_cell_is_escaped_even_among_plain_ones(name, tmp_path):
    for cell in [*FORMULAS, "-1e", "-.", "\n=x", "\u3000＝x", '=",",1', "a,\x1b", "a\x85", "a\r"]:
        write({"x": [1, -1], "note": ["a,b", cell]}, tmp_path / name)
        written = pl.read_csv(tmp_path / name, separator=",\t"["tsv" in name])["note"]
        assert written[0] == "a,b" and written[1] != cell


def test_control_characters_are_escaped(tmp_path):
    source = with_notes(tmp_path, ["a\x1b[2J", "b\x9b\x07", "c\rd", "e\u202ef"])
    cells = [row[1] for row in rows_of(write(source, tmp_path / "out.csv"))[1:]]
    assert cells == ["a\\x1b[2J", "b\\x9b\\x07", "c\\rd", "e\\u202ef"]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_not_even_raw_cells_reach_a_terminal(name, tmp_path):
    reader, terminal = os.openpty()
    (tmp_path / name).symlink_to(os.ttyname(terminal))
    write(with_notes(tmp_path, ["a\x1b[2J\x9b"]), tmp_path / name, raw=True)
    shown = os.read(reader, 1000).decode()
    os.close(reader)
    os.close(terminal)
    assert "[2J" in shown and "\x1b" not in shown and "\x9b" not in shown


READERS = {
    "out.parquet": lambda path: pl.read_parquet(path)["note"].to_list(),
    "out.jsonl": lambda path: [json.loads(line)["note"] for line in path.read_bytes().splitlines()],
    "out.csv": lambda path: [row[1] for row in rows_of(path)[1:]],
    "out.tsv.gz": lambda path: list(pl.read_csv(gzip.open(path).read(), separator="\t")["note"]),  # noqa: SIM115
}


@pytest.mark.parametrize("name", READERS)
def test_other_formats_and_raw_keep_cells_exactly(name, tmp_path, small_batches):
    cells = [*FORMULAS, *HARMLESS, "a\x1b\x9b"] * 20
    output = write(with_notes(tmp_path, cells), tmp_path / name, raw="sv" in name)
    assert READERS[name](output) == cells


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_any_type_of_cell_can_be_written(name, tmp_path):
    cells = {"x": [1], "list": [[1, 2]], "bytes": [b"\xff"], "span": [timedelta(1)], "no": [None]}
    for source in (cells, pl.DataFrame(cells)):
        assert b"prediction" in write(source, tmp_path / name).read_bytes()


def test_an_earlier_prediction_is_kept_under_another_name(tmp_path, notes):
    rows = rows_of(write(with_notes(tmp_path, ["old"], "prediction"), tmp_path / "out.csv"))
    assert rows[0] == ["x", "prediction_input", "prediction"] and "prediction_input" in notes.text


def test_a_late_error_leaves_the_old_file(tmp_path, small_batches):
    output = saved(tmp_path, "old", "out.csv")
    with pytest.raises(TreegenError, match="'oops' on line 902"):
        write(saved(tmp_path, "x,a\n" + "1,b\n" * 900 + "oops,b\n"), output)
    assert output.read_text() == "old" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_a_full_disk_is_a_plain_error(name, tmp_path):
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(TreegenError, match="No space left"):
        write(with_notes(tmp_path, map(str, range(5000))), tmp_path / name)


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("ms"), pl.Datetime("ns", "Asia/Tokyo")])
def test_infinite_dates_are_written_as_words_and_the_others_as_usual(dtype, tmp_path):
    largest = 2**31 - 1 if dtype == pl.Date else 2**63 - 1
    frame = pl.DataFrame({"x": 1, "d": [-largest, largest, 19_724, None]}).cast({"d": dtype})
    for name, read in (("out.csv", pl.read_csv), ("out.jsonl", pl.read_ndjson)):
        usual = read(write(frame[2:], tmp_path / name))["d"].to_list()
        assert read(write(frame, tmp_path / name))["d"].to_list() == [
            "-infinity",
            "infinity",
            *usual,
        ]
    assert pl.read_parquet(write(frame, tmp_path / "out.parquet"))["d"].equals(frame["d"])


def test_pandas_periods_and_intervals_in_parquet_are_written_as_text(tmp_path):
    months = pd.period_range("2024-01", periods=1, freq="M")
    frame = pd.DataFrame({"x": [3], "month": months, "span": pd.interval_range(0, 1)})
    frame.to_parquet(tmp_path / "t.parquet")
    written = rows_of(write(tmp_path / "t.parquet", tmp_path / "out.csv"))
    assert written[1] == ["3", "2024-01", '{"left": 0, "right": 1}', "-1.0"]
    lines = write(tmp_path / "t.parquet", tmp_path / "out.jsonl").read_text()
    assert json.loads(lines)["month"] == "2024-01"

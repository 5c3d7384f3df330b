"""A cell that could mean two things has one reading, or is refused, in `predict` and in code."""

import json
import os
import subprocess
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

import treegen
from tests.support.code import (
    EXCEL,
    GO,
    JAVA,
    TARGETS,
    TYPESCRIPT,
    assert_verifies,
    needs,
    python_module,
    thorough,
)
from tests.support.models import Split, model_of
from treegen import TableError
from treegen.emit.job import Job
from treegen.ir import Feature, Kind, Match
from treegen.options import CompileOptions
from treegen.table import RawRows
from treegen.table.raw.converting import column_of
from treegen.verifier.check import check

SHARES = [f"{n / 4}%" for n in range(8)] + [f"{n}%" for n in range(10, 131, 10)]
BIRTHS = [f"31/01/{year}" for year in range(70, 100)]
ANSWERS = ["Yes", "No", "maybe"]
CODES = ["007", "010", "123"]
SLOW = thorough(JAVA, GO, TYPESCRIPT)


def learned(cells, **options):
    """A model that predicts each cell's position."""
    table = {"x": cells * 3, "y": [at + 0.5 for at in range(len(cells))] * 3}
    return treegen.train(table, prune=False, min_leaf=1, **options)


def readers(model):
    in_code = python_module(model)["predict"]
    return (lambda x: treegen.predict(model, [{"x": x}])[0]), (lambda x: in_code({"x": x}))


@pytest.mark.parametrize("target", [*TARGETS, *SLOW, *thorough(EXCEL), "text"])
def test_every_target_reads_the_training_cells_and_retyped_ones(target):
    rows = [
        {"share": SHARES[n % 21], "born": BIRTHS[n % 29], "answer": ANSWERS[n % 3]}
        | {"seen": f"2024-01-{n % 11 + 1:02}", "code": CODES[n // 70]}
        | {"y": n % 21 + n % 29 + 9 * (n % 3) + n % 11 + 20 * (n // 70) + 0.5}
        for n in range(200)
    ]
    model = treegen.train(rows, prune=False, min_leaf=1)
    assert len(model.used_inputs) == 5
    retyped = [
        row | {"answer": n % 2 == 0, "born": "31/01/55", "code": 123} for n, row in enumerate(rows)
    ]
    assert_verifies(model, target, data=rows + retyped)


@pytest.mark.parametrize("target", [*TARGETS[:2], *SLOW])
@pytest.mark.parametrize(
    ("cells", "cell", "words"),
    [
        (SHARES, 0.45, "sign"),
        (SHARES, "1.3", "sign"),
        (BIRTHS, "31/01/35", "cannot hold"),
        (CODES, 7, "spelling"),
    ],
)
def test_code_refuses_what_predict_refuses(target, cells, cell, words):
    model = learned(cells)
    with pytest.raises(TableError, match=r"in row 1.*--(percent|first-year|tidy)"):
        treegen.predict(model, [{"x": cell}])
    job = Job(model, CompileOptions(target=target), "data")
    given = RawRows({"x": column_of([cell])}, np.zeros((1, 1)))
    assert words in check(job, treegen.compile(model, target), given=given).failure


@pytest.mark.parametrize("target", [*TARGETS[:2], *SLOW])
@pytest.mark.parametrize("match", [Match.TRUNCATED, Match.FLOORED])
def test_a_name_is_an_error_for_a_model_that_knows_only_codes(target, match):
    model = model_of([Feature("x", Kind.CATEGORY, (1, 2), match)], Split("x", [1], 1.0, 2.0))
    with pytest.raises(TableError, match="'red' in row 1 is not a number"):
        treegen.predict(model, [{"x": "red"}])
    job = Job(model, CompileOptions(target=target), "data")
    given = RawRows({"x": column_of(["red"])}, np.zeros((1, 1)))
    assert "cannot hold" in check(job, treegen.compile(model, target), given=given).failure
    assert_verifies(model, target, data={"x": ["1", "1.5", "7", "inf", "1e300", "NAN", ""]})
    imported = replace(model, origin="lightgbm")
    assert_verifies(imported, target, data={"x": ["True", "false", "2"]})


@pytest.mark.parametrize("cells", [["red", 2], [1.0, "n.a."], [date(2020, 1, 2)]])
def test_a_name_among_numeric_codes_is_named_in_the_error(cells):
    model = model_of([Feature("x", Kind.CATEGORY, (1, 2), Match.TRUNCATED)], Split("x", [1], 1, 2))
    with pytest.raises(TableError, match="only by their codes"):
        treegen.predict(model, [{"x": cell} for cell in cells])


@pytest.mark.parametrize("target", thorough(EXCEL))
@pytest.mark.parametrize(("cells", "cell"), [(SHARES, "4500%"), (CODES, 7)])
def test_a_workbook_refuses_what_pasting_may_have_changed(target, cells, cell):
    report = treegen.verify(learned(cells), target, data={"x": [cell, cells[0]]}, tidy=True)
    assert report.n_differences == 1 and np.isnan(report.differences[0].got)


def test_a_bare_number_is_a_percentage_if_it_cannot_be_a_fraction():
    for read in readers(learned(SHARES)):
        assert read(40) == read("40") == read("40%") == 11.5
        assert (read(0), read("0.5%")) == (0.5, 2.5)


def test_percent_points_lets_small_numbers_come_bare():
    for read in readers(learned(SHARES, percent="points")):
        assert read(0.5) == 2.5


def test_two_digit_years_are_those_near_the_training_dates():
    for read in readers(learned(BIRTHS)):
        assert (read("31/01/55"), read("31/01/05")) == (0.5, 29.5)
    in_full = learned([f"{year}-01-31" for year in range(1950, 2000)])
    assert treegen.predict(in_full, [{"x": "31/01/55"}], date_order="dmy")[0] == 5.5
    with pytest.raises(TableError, match="--first-year"):
        treegen.predict(in_full, [{"x": "31/01/25"}], date_order="dmy")
    assert treegen.predict(in_full, [{"x": "31/01/25"}], date_order="dmy", first_year=1920) == 0.5


def test_training_asks_for_a_century_that_tools_disagree_on():
    cells = [f"31/01/{year}" for year in range(40, 66)]
    for table, first in ((cells[10:], 50), (cells[:9], 40), (["31/01/29", "31/01/30"], 30)):
        with pytest.raises(TableError, match=rf"'31/01/{first}' in row .*--first-year"):
            learned(table, date_order="dmy")
    for read in readers(learned(cells, first_year=1930)):
        assert read("31/01/55") == read("1955-01-31") == 15.5


def test_a_file_that_states_no_largest_fraction_refuses_small_bare_numbers(tmp_path):
    model = learned(SHARES)
    treegen.save(model, tmp_path / "m.json")
    saved = json.loads((tmp_path / "m.json").read_text()) | {"version": 2}
    del saved["inputs"][0]["number_format"]["largest_fraction"]
    (tmp_path / "m.json").write_text(json.dumps(saved))
    text = treegen.compile(model, "text")
    (tmp_path / "m.txt").write_text(text.replace("# largest fraction of x: 2\n", ""))
    for name in ("m.json", "m.txt"):
        for read in readers(treegen.load(tmp_path / name)):
            assert (read("0.5%"), read(0), read(1.5), read(40)) == (2.5, 0.5, 6.5, 11.5)
            with pytest.raises((TableError, ValueError), match="fraction"):
                read(0.5)


@pytest.mark.parametrize(
    ("cells", "options"), [(SHARES, {}), (SHARES, {"percent": "points"}), (BIRTHS, {})]
)
def test_the_rules_are_saved(cells, options, tmp_path):
    model = learned(cells, **options)
    treegen.save(model, tmp_path / "m.json")
    (tmp_path / "m.txt").write_text(treegen.compile(model, "text"))
    for name in ("m.json", "m.txt"):
        saved, own = treegen.load(tmp_path / name).inputs[0], model.inputs[0]
        assert (saved.number_format, saved.short_years) == (own.number_format, own.short_years)


@pytest.mark.parametrize("cells", [ANSWERS, ["true", "false", "unknown"]])
def test_a_boolean_matches_the_word_for_it(cells):
    for read in readers(learned(cells)):
        assert (read(True), read(False)) == (0.5, 1.5)


def test_digits_of_other_scripts_are_no_number():
    for read in readers(learned(list(range(20)))):
        assert read("\u00a07") == 7.5
        with pytest.raises(ValueError, match="'x'"):
            read("\u0667")


@needs("node")
def test_javascript_refuses_a_date_whose_day_depends_on_the_zone(tmp_path):
    model = learned([f"2024-03-{day:02}" for day in range(1, 10)])
    (tmp_path / "m.mjs").write_text(treegen.compile(model, "javascript"))
    script = """import { predict } from "./m.mjs";
    const cells = [new Date("2024-03-05"), new Date(2024, 2, 5, 12), new Date(2024, 2, 5)];
    console.log(JSON.stringify(cells.map((x) => { try { return predict({ x }); } catch {} })));"""
    command, zone = ["node", "--input-type=module", "-e", script], {"TZ": "Asia/Tokyo"}
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | zone)
    assert json.loads(printed) == [4.5, 4.5, None]


@pytest.mark.parametrize("cell", [7, 7.0, "7", "7.0"])
def test_a_code_that_lost_its_zeros_is_matched_or_unseen_only_on_request(cell, tmp_path):
    model, table = learned(CODES), [{"x": cell}]
    if isinstance(cell, str):
        (table := tmp_path / "t.csv").write_text(f"x,note\n{cell},a\n")
    with pytest.raises(TableError, match=r"unlike '007'.*--tidy"):
        treegen.predict(model, table)
    assert treegen.predict(model, table, tidy=True) == 0.5
    assert treegen.predict(model, table, tidy=False) == treegen.predict(model, [{"x": "new"}])


@pytest.mark.parametrize(
    ("cells", "cell", "option"),
    [
        (range(20), "€1.500", "--decimal"),
        (range(20), "5¢", "--units"),
        (range(20), "5\uff05", "--percent"),
        (range(20), "N", "--missing"),
        ([f"{n}000 kg" for n in range(1, 20)], "3.504 kg", "--decimal"),
        ([f"2024-{month:02}-01" for month in range(1, 13)], "24-11-02", "--date-order ymd"),
    ],
)
def test_predict_asks_about_a_new_spelling_with_two_meanings(cells, cell, option):
    with pytest.raises(TableError, match=f"'x'.* in row 1 .*{option}"):
        treegen.predict(learned(list(cells)), [{"x": cell}])


@pytest.mark.parametrize(
    ("usual", "odd"), [("{} MB", "5 Mb"), ("{} m", "5 ms"), ("${}", "$5k"), ("{}%", "5‰")]
)
def test_units_that_look_alike_do_not_mix_in_training(usual, odd):
    with pytest.raises(TableError, match="mixes units"):
        learned([*map(usual.format, range(30)), odd])


@pytest.mark.parametrize(("usual", "odd"), [("{} DAYS", "1 DAY"), ("{} kg", "55\u00a0kg")])
def test_one_unit_may_be_spelled_two_ways_in_training(usual, odd):
    assert not learned([*map(usual.format, range(30)), odd]).inputs[0].is_categorical


def test_ticked_codes_of_three_digits_are_not_thousands():
    with pytest.raises(TableError, match="list of options"):
        learned(["101", "102", "103", "101,102", "101,103"])
    assert learned(["101", "102", "1,102", "2,103"]).inputs[0].number_format.thousands == ","


def test_a_finished_model_can_be_compiled_to_take_small_percentages_bare():
    model = learned(SHARES)
    in_code = python_module(model, percent="points")["predict"]
    assert in_code({"x": 0.5}) == in_code({"x": "0.5%"}) == 2.5
    assert "--percent points" in treegen.compile(model, percent="points")
    assert treegen.verify(model, percent="points")

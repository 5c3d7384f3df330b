"""Reading a table for a model."""

import re
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import treegen
from tests.support.models import Split, categorical, model_of
from tests.table.helpers import as_text, column, matrix, model_using, saved
from treegen.errors import TableError
from treegen.ir import Feature, Kind, Match, NumberFormat
from treegen.ir.cells import UNSEEN, read_cell
from treegen.options import ReadOptions
from treegen.table import read_batches, read_labelled, read_matrix

SIZE, TOWN = Feature("size", header="$size"), categorical("town", "NA", "Oslo", padding=" ")
MODEL = model_using(SIZE, TOWN)
GERMAN = Feature("x", number_format=NumberFormat(",", ".", ("€",)))
DAY_FIRST = Feature("x", Kind.DATE, date_formats=("%d/%m/%Y",))


def read(folder, feature, cells, delimiter=",", **options):
    text = as_text([["x", "other"], *([cell, "o"] for cell in cells)], delimiter)
    return matrix(saved(folder, text), model_using(feature), **options)[:, 0].tolist()


def days(*dates):
    return [(date(*each) - date(1970, 1, 1)).days for each in dates]


@pytest.mark.parametrize(
    "text",
    [
        "size,town\n3,Oslo\n?,NA\n",
        "town,extra,$size\nOslo,x,3\nNA,y,\n",
        " TOWN ;Size\n Oslo ;3,0\nNA;n.a.\n",
        "Towns, by size\n\nsize,town\n3,Oslo\n\n#N/A,NA\n",
        "3,Oslo\n?,NA\n4,Oslo\n",
    ],
)
def test_columns_match_by_name_in_any_order_or_else_by_position(text, tmp_path):
    assert_array_equal(matrix(saved(tmp_path, text), MODEL)[:2], [[3, 1], [np.nan, 0]])


def test_only_the_columns_that_the_model_uses_are_needed(tmp_path):
    model = model_of([SIZE, TOWN], Split("size", 1.0, 1.0, 2.0))
    assert matrix(saved(tmp_path, "size\n1,5\n2\n"), model)[:, 0].tolist() == [1.5, 2]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"sise": [1], "town": ["Oslo"]}, "no column 'size'.* Did you mean 'sise'"),
        (np.ones((2, 3)), "3 columns without names, but the model has 2"),
        ({"size": [1, "big"], "town": ["Oslo"] * 2}, "'big' in row 2 is not a number"),
        ({"size": [date(2024, 1, 1)], "town": ["Oslo"]}, "2024-01-01 in row 1 is not a number"),
        (pd.DataFrame([[1, 2, "a"]], columns=["size", "size", "town"]), r"'size \(2\)'"),
    ],
)
def test_a_table_that_does_not_fit_is_explained(source, message):
    with pytest.raises(TableError, match=message):
        read_matrix(source, MODEL, ReadOptions())


def test_a_name_is_not_matched_loosely_to_the_column_of_another():
    with pytest.raises(TableError, match="no column 'Size'"):
        matrix({"size": [1]}, model_using(Feature("size"), Feature("Size")))


@pytest.mark.parametrize("n_rows", [1, 40])
def test_tables_without_names_go_by_position(n_rows):
    rows = [[3, "Oslo"]] * n_rows
    for source in (rows, np.array(rows), np.array(rows, object), pd.DataFrame(rows)):
        assert matrix(source, MODEL).tolist() == [[3, 1]] * n_rows
    nameless = model_using(Feature("x0"), Feature("x1"))
    for names, expected in ((["a", "b"], [1, 2]), ([0, 1], [1, 2]), (["x1", "x0"], [2, 1])):
        assert (
            matrix(pd.DataFrame([[1, 2]] * n_rows, columns=names), nameless)[0].tolist() == expected
        )


def test_numbers_as_labels_out_of_order_could_mean_two_things():
    with pytest.raises(TableError, match="out of order"):
        matrix(pd.DataFrame([[1, 2]], columns=[1, 0]), model_using(Feature("x0"), Feature("x1")))


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("n_rows", [1, 40])
def test_frames_of_numbers_keep_every_digit(library, n_rows):
    cells = {"b": np.full(n_rows, 2**24 + 1, np.int32), "a": np.full(n_rows, 0.1, np.float32)}
    for names in ("ab", "ba"):
        read = matrix(library.DataFrame(cells), model_using(*map(Feature, names)))
        assert read[0].tolist() == [cells[name][0].item() for name in names]


def test_an_array_holds_categories_and_not_their_codes():
    model = model_using(categorical("cylinders", 4, 6))
    assert_array_equal(matrix(np.array([[6.0], [np.nan], [1]] * 9), model)[:3, 0], [1, np.nan, -1])


def test_types_come_from_the_model(tmp_path):
    flag = model_using(Feature("x"), threshold=0.5)
    assert matrix(saved(tmp_path, "x\n007\ntrue\nNo\n"), flag)[:, 0].tolist() == [7, 1, 0]
    assert read(tmp_path, categorical("x", "1.5", "1.50"), ["1.50", "1.5", "2.25"]) == [
        1,
        0,
        UNSEEN,
    ]
    assert read(tmp_path, categorical("x", "No", "Yes", match=Match.BOOLEAN), ["TRUE", "0"]) == [
        1,
        0,
    ]


def test_a_file_has_its_own_formats_and_the_model_breaks_ties(tmp_path):
    assert read(tmp_path, GERMAN, ["1.234"]) == [1234]
    assert read(tmp_path, GERMAN, ["1.234", "2.5"], decimal=".") == [1.234, 2.5]
    assert read(tmp_path, GERMAN, ["1,234.5", "2.5"]) == [1234.5, 2.5]
    assert read(tmp_path, Feature("x"), ["1,234", "2,5"]) == [1.234, 2.5]
    assert read(tmp_path, Feature("x"), ["1.234"], ";") == [1.234]
    assert read(tmp_path, Feature("x"), ["$1,234"]) == [1234]
    assert read(tmp_path, DAY_FIRST, ["01/02/2024"]) == days((2024, 2, 1))
    american = ["01/02/2024", "12/25/2024"]
    assert read(tmp_path, DAY_FIRST, american, date_order="mdy")[:1] == days((2024, 1, 2))
    assert read(tmp_path, Feature("x", Kind.DATE), american)[:1] == days((2024, 1, 2))
    recent = model_using(DAY_FIRST, threshold=float(*days((2020, 1, 1))))
    found = matrix(saved(tmp_path, "x\n01.02.24\n3 May 2024\n"), recent)
    assert found[:, 0].tolist() == days((2024, 2, 1), (2024, 5, 3))
    assert (
        read(tmp_path, DAY_FIRST, ["2024-01-02T23:00-05:00", "20240102"]) == days((2024, 1, 2)) * 2
    )


@pytest.mark.parametrize(
    ("feature", "cell", "option"),
    [(Feature("x"), "1,234", "--decimal"), (Feature("x", Kind.DATE), "1/2/2024", "--date-order")],
)
def test_what_the_model_cannot_settle_is_asked_for(feature, cell, option, tmp_path):
    with pytest.raises(TableError, match=option):
        read(tmp_path, feature, [cell], ";")


def test_columns_that_disagreed_in_training_say_nothing_about_each_other(tmp_path):
    model = model_using(DAY_FIRST, Feature("z", Kind.DATE, date_formats=("%m/%d/%Y",)))
    read = matrix(saved(tmp_path, "x,z\n25/12/2024,01/02/2024\n"), model)
    assert read[0].tolist() == days((2024, 12, 25), (2024, 1, 2))


def test_a_label_of_unknown_name_is_the_marked_column_or_the_only_one_left(notes):
    model = model_using(SIZE, label="target")
    cells = {"size": [1], "cost": [2.5]}
    assert read_labelled(cells, model, ReadOptions()).y.tolist() == [2.5]
    assert "'cost' is taken as the label" in notes.text
    assert read_labelled({**cells, "!tax": [3]}, model, ReadOptions()).y.tolist() == [3]
    for table, other in (({**cells, "tax": [3]}, model), (cells, model_using(SIZE))):
        with pytest.raises(TableError, match="--label"):
            read_labelled(table, other, ReadOptions())


def test_the_last_batch_can_settle_the_first(tmp_path, small_batches):
    cells = ["01/02/2024"] * 200 + ["12/25/2024"]
    assert read(tmp_path, Feature("x", Kind.DATE), cells)[:1] == days((2024, 1, 2))
    assert read(tmp_path, Feature("x"), ["1,234"] * 400 + ["2,5"])[0] == 1.234


@pytest.mark.parametrize(
    ("feature", "fitting", "other", "message"),
    [
        (DAY_FIRST, "01/02/2024", "12/25/2024", "'01/02/2024' on line 2.*--date-order mdy"),
        (DAY_FIRST, "01.02.2024", "12.25.2024", "'01.02.2024' on line 2.*--date-order mdy"),
        (GERMAN, "1.234", "2.5", "'1.234' on line 2.*--decimal"),
        (Feature("x"), "1.234", "2,5", "'1.234' on line 2.*--decimal"),
        (Feature("x"), "$1,234", "$2,5", "'.1,234' on line 2.*--decimal"),
        (Feature("x"), "$1", "€2", "'€2' on line 402 is in €.*--units"),
        (GERMAN, "1 €", "$2", "'.2' on line 402 is in ., but the model learned €.*--units"),
    ],
)
def test_another_row_gives_an_error_and_never_another_value(
    feature, fitting, other, message, tmp_path, small_batches
):
    assert len(read(tmp_path, feature, [fitting])) == 1
    with pytest.raises(TableError, match=f"Column 'x': {message}"):
        read(tmp_path, feature, [fitting] * 400 + [other])


def test_an_unused_column_settles_nothing(tmp_path):
    path = saved(tmp_path, "x,sent\n" + "02/11/2024,11/25/2024\n" * 40)
    assert matrix(path, model_using(DAY_FIRST))[0].tolist() == days((2024, 11, 2))
    with pytest.raises(TableError, match="--date-order"):
        matrix(path, model_using(Feature("x", Kind.DATE)))


def test_a_workbook_s_bare_numbers_may_be_shown_as_percentages(tmp_path):
    model = model_using(Feature("x", number_format=NumberFormat(units=("%",))))
    pl.DataFrame({"x": [1.3], "note": ["a"]}).write_excel(tmp_path / "t.xlsx")
    with pytest.raises(TableError, match="--percent"):
        matrix(tmp_path / "t.xlsx", model)
    assert matrix(tmp_path / "t.xlsx", model, percent="fraction").tolist() == [[130]]


def test_batches_that_disagree_on_the_order_are_refused(tmp_path, small_batches):
    path = saved(tmp_path, "x\n" + "25/12/2024\n" * 200 + "12/25/2024\n" * 200)
    with pytest.raises(TableError, match="'12/25/2024' on line 202"):
        list(read_batches(path, model_using(DAY_FIRST), ReadOptions()))


def test_percentages_are_not_mistaken_for_fractions(tmp_path):
    fractions = model_using(Feature("x"), threshold=0.5)
    points = model_using(Feature("x", number_format=NumberFormat(units=("%",))))
    for model, cell, expected in ((fractions, "7%", 0.07), (points, "0.07", 7)):
        path = saved(tmp_path, "x\n" + f"{cell}\n" * 12)
        with pytest.raises(TableError, match="--percent"):
            matrix(path, model)
        assert matrix(path, model, percent="fraction")[0, 0] == expected
    assert matrix([{"x": 0.07}], points, percent="points")[0, 0] == 0.07
    for in_memory in ([{"x": 0.07}], [{"x": 0.07}] * 12, pl.DataFrame({"x": [0.07] * 12})):
        with pytest.raises(TableError, match="--percent"):
            matrix(in_memory, points)


def test_thousands_with_a_dot_are_not_mistaken_for_decimals(tmp_path):
    heavy, light = (model_using(Feature("x"), threshold=x) for x in (2800.0, 2.8))
    path = saved(tmp_path, "x;note\n3.504;a\n980;b\n")
    with pytest.raises(TableError, match=r"'3.504' on line 2 .* --decimal ,"):
        matrix(path, heavy)
    assert matrix(path, heavy, decimal=",")[:, 0].tolist() == [3504, 980]
    assert matrix(path, heavy, decimal=".")[0, 0] == matrix(path, light)[0, 0] == 3.504


def test_unseen_categories_are_counted_over_all_batches(tmp_path, notes, small_batches):
    path = saved(tmp_path, "size,town\n" + "1,Oslo\n2,Rome\n" * 200)
    assert len(list(read_batches(path, MODEL, ReadOptions()))) > 2
    assert len(notes.messages) == 1
    assert "200 cells" in notes.text and "'Rome' on line 3" in notes.text


@pytest.mark.parametrize("padding", ["\t", "\u00a0"])
def test_padding_that_generated_code_would_not_trim_is_matched_only_on_request(padding, tmp_path):
    path = saved(tmp_path, f"size,town\n1,Oslo{padding}\n")
    with pytest.raises(TableError, match=r"on line 2 is padded.*--tidy"):
        matrix(path, MODEL)
    assert matrix(path, MODEL, tidy=True)[0, 1] == 1


@pytest.mark.parametrize("cells", [["1", "2"], ["no", "yes"]])
def test_codes_and_booleans_take_only_the_padding_of_training(cells, tmp_path):
    padded = [f"{cell}\t" for cell in cells]
    assert read(tmp_path, column(tmp_path, padded, symbolic=["x"])[0], padded) == [0, 1]
    plain, _ = column(tmp_path, cells, symbolic=["x"])
    assert read(tmp_path, plain, cells) == [0, 1]
    with pytest.raises(TableError, match="--tidy"):
        read(tmp_path, plain, padded)


def test_a_skipped_row_is_a_warning(tmp_path, caplog):
    path = saved(tmp_path, "size,town\n1,Oslo\n#2,Oslo\n3,Oslo\n")
    assert len(matrix(path, MODEL, comments=True)) == 2
    assert caplog.records[0].levelname == "WARNING" and "line 3" in caplog.text
    with pytest.raises(TableError, match=r"'#2' on line 3.*--comments"):
        matrix(path, MODEL)


@pytest.mark.parametrize(
    ("last", "is_scored"),
    [
        ("#31,7,1", True),
        ("#31,,", True),
        ("Total Recall,1990,", True),
        ("Total,465,465", True),
        ("The Lord of the Rings,,", True),
        ("# the end", False),
        ("\nMade by us", False),
        ("Source: a survey,,", False),
    ],
)
def test_only_a_sure_note_without_a_cell_for_the_model_is_skipped(last, is_scored, tmp_path):
    rows = "".join(f"{n},{n},{n}\n" for n in range(1, 31))
    path = saved(tmp_path, f"id,size,gross\n{rows}{last}\n")
    assert len(matrix(path, model_using(SIZE))) == 30 + is_scored


def test_an_empty_list_has_no_rows():
    assert read_matrix([], MODEL, ReadOptions()).shape == (0, 2)


def test_a_model_that_never_met_thousands_marks_does_not_settle_them(tmp_path):
    feature = Feature("x", number_format=NumberFormat(","))
    with pytest.raises(TableError, match="--decimal"):
        read(tmp_path, feature, ["1.500"], ";")


def test_only_the_unit_of_training_is_dropped(tmp_path):
    feature = Feature("x", number_format=NumberFormat(units=("g",)))
    assert read(tmp_path, feature, ["5 g", "6"]) == [5, 6]
    with pytest.raises(TableError, match="'5 kg' on line 2 is not a number"):
        read(tmp_path, feature, ["5 kg"])


def test_a_row_of_missing_cells_is_a_row_where_the_table_has_only_inputs(tmp_path):
    assert len(matrix(saved(tmp_path, "size,town\n1,Oslo\n,\n\n2,NA\n"), MODEL)) == 3
    assert len(matrix(saved(tmp_path, "size\n1\n\n2\n\n"), model_using(SIZE))) == 3
    assert len(matrix(saved(tmp_path, "size,town,y\n1,Oslo,1\n,,\n2,NA,1\n"), MODEL)) == 2


@pytest.mark.parametrize(
    ("classes", "cells", "expected", "y"),
    [
        (("b", "None"), ["None", " b", "", "a"], ("b", "None", "a"), [1, 0, 2]),
        ((2, 4), ["4.0", "3", "?", "2"], (2, 4, 3), [1, 2, 0]),
        (("1", "2"), ["2", "1"], ("1", "2"), [1, 0]),
        ((False, True), ["yes", "0", "TRUE"], (False, True), [1, 0, 1]),
        ((0, 1), ["true", "false"], (0, 1), [1, 0]),
        ((), ["$1,200.5", "NA", "3"], (), [1200.5, 3]),
    ],
)
def test_a_label_is_read_as_the_model_has_it(classes, cells, expected, y, tmp_path):
    leaves = ([1, 0], [0, 1]) if classes else (1, 2)
    details = {"classes": classes, "start": (0.0,) * (len(classes) or 1)}
    model = model_of([SIZE], Split("size", 1.0, *leaves), **details)
    path = saved(tmp_path, as_text([["y", "size"], *([cell, 1] for cell in cells)]))

    labelled = read_labelled(path, model, ReadOptions())

    assert (labelled.classes, labelled.y.tolist()) == (expected, y)
    assert len(labelled.columns[0]) == len(y)


def written(number, number_format, is_grouped):
    text = f"{number:,}" if is_grouped and number_format.thousands else str(number)
    marks = {ord(","): number_format.thousands, ord("."): number_format.decimal}
    return text.translate(marks) + "".join(number_format.units)


@st.composite
def features_with_cells(draw):
    kind = draw(st.sampled_from(Kind))
    if kind is Kind.NUMBER:
        marks = draw(st.sampled_from([".", ",", ".,", ",.", ", ", ".'", ",\u00a0"]))
        units = draw(st.sampled_from([(), ("%",), ("€",)]))
        feature = Feature("x", number_format=NumberFormat(marks[0], marks[1:], units))
        numbers = st.floats() | st.integers(-(10**7), 10**7) | st.decimals(-999, 999, places=3)
        cells = st.builds(written, numbers, st.just(feature.number_format), st.booleans())
    elif kind is Kind.CATEGORY:
        feature = draw(st.sampled_from(CATEGORICAL))
        cells = st.sampled_from(["a", "NA", "4", "4.0", "-0.5", "4.7", "Y", "false", "1", "é"])
    else:
        feature = Feature("x", kind, date_formats=(draw(st.sampled_from(FORMATS[kind])),))
        moments = st.datetimes(datetime(1000, 1, 1))
        cells = moments.map(lambda moment: moment.strftime(feature.date_formats[0]))
    cells = st.tuples(st.sampled_from(["", " "]), cells | st.sampled_from(feature.missing))
    return feature, draw(st.lists(cells.map("".join), min_size=1, max_size=6))


CATEGORICAL = [
    categorical("x", "4", "NA", "a", padding=" "),
    categorical("x", False, True),
    *(categorical("x", -1, 0, 4, match=match) for match in Match if match.is_numeric),
]
FORMATS = {
    Kind.DATE: ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%y/%m/%d", "%d.%m.%y", "%d %b %y", "%B %Y"],
    Kind.DATETIME: ["%Y-%m-%dT%H:%M:%S.%f", "%m/%d/%Y %I:%M %p", "%Y-%m-%d %H:%M+05:30"],
    Kind.TIME: ["%H:%M:%S", "%I:%M %p"],
}


@settings(max_examples=150)
@given(features_with_cells())
def test_cells_in_the_model_s_own_format_read_as_defined(tmp_path_factory, example):
    feature, cells = example
    if "+05:30" in "".join(feature.date_formats):
        feature = Feature("x", feature.kind)
    expected = [read_cell(feature, cell) for cell in cells]
    assert_array_equal(read(tmp_path_factory.getbasetemp(), feature, cells), expected)
    assert_array_equal(matrix({"x": cells}, model_using(feature))[:, 0], expected)


def test_a_first_row_that_may_be_a_header_is_asked_about_if_training_had_none(tmp_path):
    lines = "".join(f"{at % 9},{at % 4}.5,{at % 9}.25\n" for at in range(60))
    (tmp_path / "old.csv").write_text(lines)
    (tmp_path / "new.csv").write_text("unknown,other,none\n" + lines)
    model = treegen.train(tmp_path / "old.csv", max_depth=2)
    with pytest.raises(TableError, match="line 1 looks like a header"):
        treegen.predict(model, tmp_path / "new.csv")
    assert len(treegen.predict(model, tmp_path / "old.csv")) == 60


def predicted_from_x(text, tmp_path):
    model = treegen.train({"x": range(9), "y": [1.5 * n for n in range(9)]}, numeric=["x"])
    (tmp_path / "new.csv").write_bytes(text.encode())
    return treegen.predict(model, tmp_path / "new.csv")


@pytest.mark.parametrize(
    "text",
    [
        'x,note,z\n1,a,b\n2,",b\n3,",b\n4,a,b\n',
        'x,note,z\n1,a,b\n2,",b\n\n3,a,b\n4,",b\n',
        'x,note,z\n1,a,b\n2,",b\n3,a\n3,a,b,c\n4,",b\n',
        'x,note,z\r\n1,a,b\r\n2,"so,b\r\n\r\n3,a,b\r\n4,5",b\r\n',
        'note,x\na,1\n",2\nb,3\n",4\n',
        'x,note\n1,a\n2,"\n3,"\n',
        'x,note\n1,a\n2," \n3,b\n4," \n5,c\n',
        'x,note,z\n1,a,b\n2,"\n3,a,b\n4,",b\n5,a,b\n',
        'x,note,z\n1,a,b\n2,",b\n3,a,b\n4,a,"\n5,a,b\n',
        'x,item\n0,pipe\n1,"\n2,rod\n3,pipe 12"\n4,rod\n',
        'x,item,note\n0,rod,a\n1,",a\n2,rod\n3,rod,"\n4,rod,a',
        'x,item\n0,pipe\n1,"\n2,pipe 12"\n3,rod\n',
        'x,item,note\n0,a,b\n1,",b\n2,rod,b\n3,pipe,12"\n4,a,b\n',
        'x,item\n0,a\n1,"big pipe\n2,rod\n3,pipe 12"\n4,a\n',
        'x,item,note\n0,a,b\n1,"big,b\n2,a,pipe 12"\n4,a,b\n',
        'id,name,x,\n1,Acme,1,\n2,",2,\n3,",3,\n4,Pipe,5,\n',
        'id,x,note\n1,2,a\n2,5,"Great\n3,1,needs 5"\n4,2,"So\ngood"\n5,3,"Too\nsmall"\n',
        'name,x\nAcme,1\n"Lee, Ray and,2\nPipe 12",3\nCog,5\n',
        'id,name,x\n1,Acme,1\n2,"Lee,2\n# checked\n3,Bolt,3\n4,Pipe 12",5\n',
    ],
)
def test_ditto_marks_do_not_merge_rows(text, tmp_path):
    with pytest.raises(TableError, match="line 3 opens a quote"):
        predicted_from_x(text, tmp_path)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_option_says_whether_quotes_span_lines(end, tmp_path):
    text = 'size,note,y\n1,"a, b",1\n2,"big,1\n3,"",1\n4,12",1\n5,",1\n6,",1\n'
    path = saved(tmp_path, text.replace("\n", end))
    assert matrix(path, model_using(SIZE), multiline=False)[:, 0].tolist() == [1, 2, 3, 4, 5, 6]
    assert matrix(path, model_using(SIZE), multiline=True)[:, 0].tolist() == [1, 2, 5]


@pytest.mark.parametrize(
    "text",
    [
        '"size","y"\n"1",20,2\n"5",30,2\n',
        '"size"\t"y"\n"a"\t20\t\n"b"\t30\t4\n',
        "size,y\n1,20,2\n2,30,2\n3,40,2\n",
    ],
)
def test_row_names_are_known_by_r_s_quotes_or_numbers(text, tmp_path):
    assert matrix(saved(tmp_path, text), model_using(SIZE))[:2, 0].tolist() == [20, 30]


@pytest.mark.parametrize(
    "text",
    [
        '"size","y"\n"1",20,\n"2",30,\n',
        "size,y\n1,20,\n2,30,\n3,40,\n",
        "size,y\n7,20,4\n",
        '"size","y"\n"7","20","a"\n"9","30","b"\n',
    ],
)
def test_a_spare_cell_that_may_be_first_or_last_moves_no_column_unasked(text, tmp_path):
    with pytest.raises(TableError, match=r"line 2 has .*--row-names"):
        matrix(path := saved(tmp_path, text), model_using(SIZE))
    assert matrix(path, model_using(SIZE), row_names=True)[0, 0] == 20
    if text.endswith(",\n"):
        assert matrix(path, model_using(SIZE), row_names=False)[0, 0] == 1


@pytest.mark.parametrize(
    "text",
    [
        'town\nOslo\n"\nBergen\n"\nOslo\n',
        'town\nOslo\n"big\nsmall"\nOslo\n',
        'town,item\nOslo,a\nOslo,"big\nBergen,pipe 12"\nOslo,b\n',
        'item,town\na,Oslo\n",Bergen\nb,Oslo\npipe 12",Oslo\n',
    ],
)
def test_stray_quotes_are_found_in_a_table_without_numbers(text, tmp_path):
    with pytest.raises(TableError, match="line 3 opens a quote"):
        matrix(saved(tmp_path, text), model_using(TOWN))


def test_a_cell_shaped_like_rows_is_text_if_most_in_its_column_are_not(tmp_path):
    text = 'town,note\nOslo,"Hello\nyes, thanks"\n' + 'Bergen,"Hello\nthanks"\n' * 2
    assert len(matrix(saved(tmp_path, text), model_using(TOWN))) == 3


@pytest.mark.parametrize(
    "text",
    [
        'text,x\na,0\n"Hi team,\n\nIt is late.\n\nThanks,\nAnn",1\n',
        'x,address\n0,a\n1,"12 Main St\nSpringfield, IL"\n',
        'x,address\n0,a\n1,"\n12 Main St,\nSpringfield, IL"\n',
        'x,address\n0,a\n1,"\nулица 12, Москва\nдом 5\n"\n',
        'code,x\na,0\n"def f(a, b):\n    return a, b\n",1\n',
        'x\tcode\tz\n0\ta\tb\n1\t"\tfoo(1)\n\tbar(2)\n"\tb\n',
    ],
)
def test_a_cell_of_several_lines_is_no_ditto_mark(text, tmp_path):
    assert len(predicted_from_x(text, tmp_path)) == 2


@pytest.mark.parametrize(
    ("ending", "footer", "n_missing", "warning"),
    [
        ("", None, 0, ""),
        ("\n", None, 0, "line 3 is blank.*--no-footer"),
        ("\n", False, 1, ""),
        ("\n\n", None, 2, "line 3 and those after it are blank.*--footer"),
        ("\n\n", True, 0, ""),
        ('""\n', None, 1, ""),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_blank_lines_that_end_a_single_column_are_never_lost_in_silence(
    ending, footer, n_missing, warning, end, tmp_path, caplog
):
    path = saved(tmp_path, f"size\n20\n{ending}".replace("\n", end))
    found = matrix(path, model_using(SIZE), footer=footer)
    assert_array_equal(found[:, 0], [20, *[np.nan] * n_missing])
    assert re.search(warning, caplog.text) and bool(warning) == bool(caplog.text)


def test_a_single_column_without_a_header_keeps_its_missing_cells(tmp_path):
    found = matrix(saved(tmp_path, "1\n\n2\n3\n"), model_using(SIZE))
    assert_array_equal(found[:, 0], [1, np.nan, 2, 3])


def test_a_last_row_of_empty_cells_is_mentioned(tmp_path, caplog):
    assert len(matrix(saved(tmp_path, "size,town,y\n1,Oslo,1\n,,\n"), MODEL)) == 1
    assert "skipped blank rows (--no-footer) from line 3" in caplog.text


def test_rows_of_empty_cells_can_be_scored(tmp_path):
    path = saved(tmp_path, "size,town,y\n1,Oslo,1\n,,\n\n2,Oslo,1\n,,\n")
    assert_array_equal(matrix(path, MODEL, footer=False)[:, 0], [1, np.nan, 2, np.nan])


def test_prose_with_as_many_commas_as_rows_would_have_is_one_cell(tmp_path):
    text = 'size,note,y\n1,"Rye, oats, and\nmaize\nbut not rice, nor soy, ever",1\n2,none,1\n'
    assert matrix(saved(tmp_path, text), model_using(SIZE))[:, 0].tolist() == [1, 2]
    with pytest.raises(TableError, match="line 2 opens a quote that takes whole rows"):
        matrix(saved(tmp_path, 'size,note,y\n1,",1\n2,x,1\n3,",1\n'), model_using(SIZE))


def test_a_column_without_a_name_is_found_as_pandas_reads_it(tmp_path):
    frame = pd.read_csv(saved(tmp_path, ",y\n7,1\n8,2\n"))
    assert matrix(frame, model_using(Feature("column 1")))[:, 0].tolist() == [7, 8]
    path = saved(tmp_path, ",y\n7,1\n8,2\n")
    assert matrix(path, model_using(Feature("Unnamed: 0")))[:, 0].tolist() == [7, 8]


@pytest.mark.parametrize(("other", "expected"), [("1.5", [1500, 1.5]), ("2,25", [1.5, 2.25])])
def test_a_cell_that_its_column_settles_is_mentioned(other, expected, tmp_path, caplog):
    assert read(tmp_path, Feature("x"), ["1,500", other]) == expected
    assert f"'1,500' on line 2 is read as {expected[0]}, to agree with '{other}'" in caplog.text


def test_a_date_that_its_column_settles_is_mentioned(tmp_path, caplog):
    read(tmp_path, Feature("x", Kind.DATE), ["01/02/2024", "12/25/2024"])
    assert "'01/02/2024' on line 2 is read in the order mdy" in caplog.text


def test_a_column_with_both_decimal_marks_settles_nothing(tmp_path):
    with pytest.raises(TableError, match=r"'1,500' on line 2 could be 1500 or 1\.5.*--decimal"):
        read(tmp_path, Feature("x"), ["1,500", "1.5", "2,25", "3,25"])


def test_a_total_under_any_name_is_scored_unless_asked(tmp_path, caplog):
    rows = "".join(f"p{n},{n}\n" for n in range(1, 41))
    path = saved(tmp_path, f"name,size\n{rows}All,820\n")
    assert matrix(path, model_using(SIZE))[-1, 0] == 820
    assert "line 42 looks like a summary" in caplog.text
    assert matrix(path, model_using(SIZE), footer=True)[-1, 0] == 40


def test_a_row_of_words_that_resembles_the_header_is_scored(tmp_path, caplog):
    path = saved(tmp_path, "town,note\n" + "Oslo,a\n" * 9 + "Town,Note\n")
    assert len(matrix(path, model_using(TOWN))) == 10
    assert "line 11 looks like a repeated header" in caplog.text


def test_numbers_that_the_model_has_for_names_are_a_header(tmp_path):
    model = model_using(Feature("0"), Feature("1"))
    assert matrix(saved(tmp_path, "0,1\n2.5,3.5\n"), model).tolist() == [[2.5, 3.5]]

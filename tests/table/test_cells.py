"""How the cells of a column decide its type."""

import math
from datetime import date, datetime

import pytest
from numpy.testing import assert_array_equal

from tests.table.helpers import as_text, column, dataset, saved
from treegen.errors import TableError
from treegen.ir import Kind, Match
from treegen.ir.cells import clean_value, read_cell

NAN = math.nan


def assert_read_as_defined(feature, cells, values):
    assert_array_equal([read_cell(feature, cell) for cell in cells], values)


@pytest.mark.parametrize(
    ("cells", "delimiter", "expected"),
    [
        (["1e3", "+2", ".5", "-inf"], ",", [1000, 2, 0.5, -math.inf]),
        (["1,5", "2", "1,234"], ";", [1.5, 2, 1.234]),
        (["1,5", "2.25", "3"], ";", [1.5, 2.25, 3]),
        (["1.234,5", "2.000", "7"], ";", [1234.5, 2000, 7]),
        (["1,234.5", "2,000", "7"], "\t", [1234.5, 2000, 7]),
        (["1,234", "950"], ",", [1234, 950]),
        (["1.234", "2.500"], ",", [1.234, 2.5]),
        (["1.234.567", "1.234"], ";", [1234567, 1234]),
        (["1 234,5", "12"], ";", [1234.5, 12]),
        (["1\u202f234", "12"], ";", [1234, 12]),
        (["1'234.50", "12"], ";", [1234.5, 12]),
        (["12,34,567", "12"], ",", [1234567, 12]),
        ([" $1,200.50 ", "-$3", "$ 4"], ",", [1200.5, -3, 4]),
        (["3,50 €", "1.200,00 €"], ";", [3.5, 1200]),
        (["R$ 3,50", "R$ 4"], ";", [3.5, 4]),
        (["3.50 EUR", "4 EUR"], ",", [3.5, 4]),
        (["45%", "7.5 %"], ",", [45, 7.5]),
        (["1", "", "?", "NA", "n.a.", "#DIV/0!", " - ", "None"], ",", [1, *[NAN] * 7]),
    ],
)
def test_numbers(cells, delimiter, expected, tmp_path):
    feature, values = column(tmp_path, cells, delimiter)
    assert feature.kind is Kind.NUMBER
    assert_array_equal(values, expected)
    assert_read_as_defined(feature, cells, expected)


def test_other_ways_to_write_a_minus(tmp_path):
    _, values = column(tmp_path, ["(1,200.50)", "−3", "4-", "- $5", "$6"])
    assert_array_equal(values, [-1200.5, -3, -4, -5, 6])


@pytest.mark.parametrize(("mark", "comma", "dot"), [(",", 1.234, 1234), (".", 1234, 1.234)])
def test_a_mark_that_could_be_either_is_asked_for(mark, comma, dot, tmp_path):
    for cell, expected in (("1,234", comma), ("1.234", dot)):
        with pytest.raises(TableError, match=f"'{cell}' on line 2 could be .*--decimal"):
            column(tmp_path, [cell, cell], ";")
        assert column(tmp_path, [cell, cell], ";", decimal=mark)[1][0] == expected


def test_another_column_settles_the_decimal_mark(tmp_path):
    rows = [["a", "b", "y"], *[["950", "2,5", "u"]] * 400, ["1.234", "3", "v"]]
    assert dataset(saved(tmp_path, as_text(rows, ";"))).columns[0][-1] == 1234


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["DE", "NA", "FR", ""], ("DE", "FR", "NA")),
        (["EMEA", "NA", "APAC"], ("APAC", "EMEA", "NA")),
        (["red", "NA", "blue", "N/A", "?", "-"], ("blue", "red")),
        (["Mild", "None", "Severe"], ("Mild", "None", "Severe")),
        (["+", "-"], ("+", "-")),
        (["007", "12", "130"], ("007", "12", "130")),
        ([" a", "a\t", "b"], ("a", "b")),
        (["TRUE", "false", "True", "None"], (False, True)),
        (["Yes", "No", "yes", "N"], ("No", "Yes")),
        (["t", "f"], ("f", "t")),
        (["F", "M"], ("F", "M")),
        (["1", "2", "3+", "3+", "3+"], ("1", "2", "3+")),
        (["9007199254740992", "9007199254740993"], ("9007199254740992", "9007199254740993")),
        (["12-34-56", "40-47-84"], ("12-34-56", "40-47-84")),
        (["1.2.10", "1.3.11"], ("1.2.10", "1.3.11")),
    ],
)
def test_categories(cells, categories, tmp_path):
    feature, values = column(tmp_path, cells * 3)
    assert feature.categories == categories
    assert_read_as_defined(feature, cells * 3, values)


def test_what_comes_after_the_first_lines_still_counts(tmp_path):
    start = ["12", "13"] * 400
    assert column(tmp_path, [*start, "012"])[0].categories == ("012", "12", "13")
    assert column(tmp_path, [*start, "1.5"])[1][-1] == 1.5
    assert column(tmp_path, [*start, "1,200"])[1][-1] == 1200
    assert math.isnan(column(tmp_path, [*start, "?"])[1][-1])
    assert column(tmp_path, [*start, "1.5", str(2**53), str(2**53 + 1)])[0].is_categorical


def test_merging_large_whole_numbers_is_never_silent(tmp_path, notes):
    column(tmp_path, [str(2**53), str(2**53 + 1)], numeric=["x"])
    assert "too large to tell apart" in notes.text


def test_a_stray_word_is_named_and_read_as_missing(tmp_path, notes):
    cells = [*map(str, range(5, 30)), "oops", "7"]
    feature, values = column(tmp_path, cells)
    assert "'oops' on line 27 is not a number" in notes.text
    assert feature.kind is Kind.NUMBER and math.isnan(values[-2])
    assert_read_as_defined(feature, cells, values)


def test_many_stray_words_make_a_column_categorical_but_not_in_silence(tmp_path, notes):
    cells = ["1", "2", "3", "some", "many"] * 8
    assert column(tmp_path, cells)[0].is_categorical
    assert "'some' on line 5" in notes.text and "--numeric" in notes.text
    assert_array_equal(column(tmp_path, cells, numeric=["x"])[1][:5], [1, 2, 3, NAN, NAN])


def test_options_overrule_the_type(tmp_path):
    assert column(tmp_path, ["4", "6.0"], symbolic=["x"])[0].match is Match.WHOLE
    assert column(tmp_path, ["1.50", "2.5"], symbolic=["x"])[0].categories == ("1.50", "2.5")
    assert_array_equal(column(tmp_path, ["007", "12"], numeric=["x"])[1], [7, 12])
    assert column(tmp_path, ["a", "unk", "b"], missing=["unk"])[0].categories == ("a", "b")
    with pytest.raises(TableError, match="'a' on line 2 is not one"):
        column(tmp_path, ["a", "b"], numeric=["x"])


DAYS = [date(2024, 2, 1), date(2023, 12, 25), date(1969, 5, 3), date(2024, 6, 30)]
MOMENTS = [datetime(2024, 2, 1, 0, 5), datetime(2023, 12, 25, 13, 30)]


@pytest.mark.parametrize(
    ("date_format", "expected"),
    [
        *((each, DAYS) for each in ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")),
        *((each, DAYS) for each in ("%m/%d/%y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y")),
        ("%Y-%m-%d 00:00:00", DAYS),
        ("%Y-%m", [day.replace(day=1) for day in DAYS]),
        ("%b %Y", [day.replace(day=1) for day in DAYS]),
        *((each, MOMENTS) for each in ("%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S UTC")),
        *((each, MOMENTS) for each in ("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p")),
        *((each, [moment.time() for moment in MOMENTS]) for each in ("%H:%M", "%I:%M %p")),
    ],
)
def test_dates_and_times(date_format, expected, tmp_path):
    cells = [*(each.strftime(date_format) for each in expected), "NA"]
    feature, values = column(tmp_path, cells)
    assert [clean_value(feature, value) for value in values] == [*expected, None]
    assert_read_as_defined(feature, cells, values)


def test_two_digit_years_that_wrap_around_are_refused(tmp_path):
    with pytest.raises(TableError, match=r"'31/01/55' on line 2 .* century .*--first-year"):
        column(tmp_path, ["31/01/55", "31/01/68", "31/01/69", "31/01/84"])


def test_zones_count_and_formats_may_mix(tmp_path):
    cells = ["2024-01-01T12:00:00+02:00", "2024-01-01 10:00", "2024-01-01"]
    feature, values = column(tmp_path, cells)
    assert [clean_value(feature, value).hour for value in values] == [10, 10, 0]


def test_an_order_that_no_cell_settles_is_asked_for(tmp_path):
    cells = ["01/01/2024", "01/02/2024", "03/04/2024"]
    with pytest.raises(TableError, match=r"'01/02/2024' on line 3 could be .* --date-order dmy"):
        column(tmp_path, cells)
    for order, expected in (("dmy", date(2024, 2, 1)), ("mdy", date(2024, 1, 2))):
        feature, values = column(tmp_path, cells, date_order=order)
        assert clean_value(feature, values[1]) == expected


def test_a_year_that_may_come_first_is_asked_for(tmp_path):
    cells = ["24-01-05", "24-02-28", "24-03-17"]
    with pytest.raises(TableError, match="--date-order ymd"):
        column(tmp_path, cells)
    feature, values = column(tmp_path, cells, date_order="ymd")
    assert clean_value(feature, values[0]) == date(2024, 1, 5)


def test_another_column_settles_the_order(tmp_path):
    read = dataset(saved(tmp_path, "a,b,y\n01/02/2024,12/25/2024,u\n03/04/2024,01/01/2024,v\n"))
    assert read.inputs[0].date_formats[0] == "%m/%d/%Y"


@pytest.mark.parametrize("options", [{}, {"date_order": "dmy"}])
def test_mixed_orders_are_refused(options, tmp_path):
    with pytest.raises(TableError, match="'12/25/2024' on line 32 is in the order mdy"):
        column(tmp_path, ["25/12/2024"] * 30 + ["12/25/2024"], **options)


def test_an_accountants_dash_is_zero(tmp_path):
    assert column(tmp_path, [" $5.00 ", " $-   ", " $(2.00)"])[1].tolist() == [5, 0, -2]


@pytest.mark.parametrize(
    ("cell", "iso"),
    [
        ("13jan2020", "2020-01-13"),
        ("13JAN2020:10:11:12", "2020-01-13 10:11:12"),
        ("Jan-20", "2020-01-01"),
        ("1/13/2020 3:04\u202fPM", "2020-01-13 15:04"),
    ],
)
def test_dates_as_statistics_packages_and_spreadsheets_write_them(cell, iso, tmp_path):
    feature, values = column(tmp_path, [cell] * 4)
    assert feature.kind.is_temporal
    assert values[0] == read_cell(feature, cell) == read_cell(feature, iso)


@pytest.mark.parametrize(
    ("cells", "isos"),
    [
        (["5 Sept 2024", "6 Oct 2024"], ["2024-09-05", "2024-10-06"]),
        (["SEPT. 5, 2024", "Aug. 6, 2024"], ["2024-09-05", "2024-08-06"]),
        (["2024/01/05 3:04:05 PM GMT+1"], ["2024-01-05 14:04:05"]),
        (
            ["2024-01-05 10:00 UTC-3:30", "2024-01-05 10:00 UTC"],
            ["2024-01-05 13:30", "2024-01-05 10:00"],
        ),
    ],
)
def test_dates_that_strptime_alone_would_not_read(cells, isos, tmp_path):
    feature, values = column(tmp_path, cells * 2)
    assert values.tolist() == [read_cell(feature, iso) for iso in isos * 2]
    assert_read_as_defined(feature, cells * 2, values)


def test_a_full_offset_after_gmt_is_read_as_defined(tmp_path, notes):
    cells = ["Fri Jan 05 2024 10:00:00 GMT+0100", "Sat Jul 06 2024 10:00:00 GMT+0200"]
    feature, values = column(tmp_path, cells)
    assert [clean_value(feature, value).hour for value in values] == [9, 8]
    assert_read_as_defined(feature, cells, values)
    assert "cannot read" not in notes.text


@pytest.mark.parametrize(
    ("cells", "option", "settled"),
    [
        (["$5", "$6", "€7"], "--units", {"units": ["$", "€"]}),
        ([f"{n} kg" for n in range(20)] + ["3 lb"], "--units", {"units": ["kg", "lb"]}),
        (["5%", "6%", "0.07"], "--percent points", {"percent": "points"}),
        (["1", "2", "3", "1,2", "1,3", "2,3"], "--symbolic", {"decimal": ","}),
        (["1,5", "3,5"] * 20 + ["2.5", "1.500"], "--decimal", {"decimal": ","}),
    ],
)
def test_a_column_with_two_meanings_is_refused_until_an_option_settles_it(
    cells, option, settled, tmp_path
):
    with pytest.raises(TableError, match=f"Column 'x'.* on line .*{option}"):
        column(tmp_path, cells)
    assert column(tmp_path, cells, **settled)[0].kind is Kind.NUMBER


def test_a_unit_and_its_plural_are_one_and_half_marks_are_no_lists(tmp_path):
    days = ["1 day", *(f"{n} days" for n in range(2, 20))]
    assert column(tmp_path, days)[1].tolist() == list(range(1, 20))
    assert column(tmp_path, ["1", "1,5", "2,5", "5"], ";")[1].tolist() == [1, 1.5, 2.5, 5]


def test_thousands_that_only_custom_settles_are_mentioned(tmp_path, notes):
    column(tmp_path, ["1,234.5", "2,000"])
    assert "--decimal" not in notes.text
    column(tmp_path, ["950", "1,234"])
    assert "'1,234' on line 3 is read as 1234. Give --decimal ," in notes.text


def test_thousands_whose_groups_start_with_zero_are_no_lists(tmp_path):
    assert column(tmp_path, ["1", "39", "250", "1,039", "1,250"])[1].tolist()[3:] == [1039, 1250]

"""A file as people save it gives the same data as the clean one."""

import csv
import gzip

import pytest

from tests.table.helpers import CLEAN, HEADER, ROWS, as_text, assert_same_data, dataset, saved
from treegen.errors import TreegenError

TABLE = [HEADER, *ROWS]
LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES[1:])
TEXT_FIRST = [[row[1], row[0], *row[2:]] for row in TABLE]

SAVED_OTHERWISE = {
    "semicolons": as_text(TABLE, ";"),
    "semicolons and decimal commas": as_text(TABLE, ";").replace(".", ","),
    "tabs": as_text(TABLE, "\t"),
    "pipes": as_text(TABLE, "|"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": as_text(TABLE, "\t", "\r\n").encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": as_text(TABLE, end="\r\n"),
    "CR": as_text(TABLE, end="\r"),
    "CR CR LF": as_text(TABLE, end="\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode("cp1252")),
    "all quoted": as_text(TABLE, quoting=csv.QUOTE_ALL),
    "title": "Sales report\nMade on 3 May, by hand\n\n" + CLEAN,
    "padded title": "Sales report,,,\n,,,\n" + CLEAN,
    "title of pairs": "Year,2024,by,me\n\n" + CLEAN,
    "title with a stray quote": 'Disks of 5" and more\n' + CLEAN,
    "sep line": "sep=;\n" + as_text(TABLE, ";"),
    "comments": "# a, b, c, d\n#more\n"
    + "".join([*LINES[:5], "# it's 5\", a,b,c,d,e\n", *LINES[5:]]),
    "many comments": "# one of many\n" * 400 + CLEAN,
    "title with as many commas": "Our sales, by town, in May, in full\n" + CLEAN,
    "footer with more commas": CLEAN + "\nGenerated today, by me, by hand, in haste, again\n",
    "blank rows": "\n" + "".join([*LINES[:5], "\n,,,\n  \n", *LINES[5:], "\n,,,\n"]),
    "footer": CLEAN + "\nSource: a survey, and more\nAll rights reserved\n",
    "row count": CLEAN + "(24 rows)\n",
    "total": CLEAN + "Total,,345,\n",
    "units": LINES[0] + "m,,EUR,\n" + BODY,
    "a rule under the header": LINES[0]
    + "----,----,-----,----\n"
    + BODY
    + "\n(24 rows affected)\n",
    "a box": "+--+\n"
    + as_text([["", *HEADER, ""], ["+------+"], *(["", *row, ""] for row in ROWS)], "|")
    + "+------+\n",
    "two rows of questions": LINES[0] + "How big?,Where?,How much?,Which?\nQ1,Q2,Q3,Q4\n" + BODY,
    "a total without a name": CLEAN + f"{sum(int(row[0]) for row in ROWS)},,345,\n",
    "repeated header": "".join([*LINES[:9], LINES[0], *LINES[9:]]),
    "trailing delimiters": as_text(TABLE).replace("\n", ",,\n"),
    "trailing delimiters in rows": LINES[0] + as_text(ROWS).replace("\n", ",\n"),
    "trailing delimiter in header": as_text([HEADER]).replace("\n", ",\n") + BODY,
    "pandas index": as_text([["", *HEADER], *([at, *row] for at, row in enumerate(ROWS))]),
    "R row names": as_text([HEADER, *([at, *row] for at, row in enumerate(ROWS, 1))]),
    "padding": as_text([[f" {cell}\u00a0" for cell in row] for row in TABLE]),
    "padding around quotes": "".join(" , ".join(f'"{c}"' for c in row) + "\n" for row in TABLE),
}


@pytest.mark.parametrize("how", SAVED_OTHERWISE)
def test_a_file_saved_another_way_gives_the_same_data(how, clean, tmp_path):
    assert_same_data(dataset(saved(tmp_path, SAVED_OTHERWISE[how], "data.txt")), clean)


@pytest.mark.parametrize("how", SAVED_OTHERWISE)
def test_and_so_it_does_when_cut_into_blocks(how, clean, tmp_path, small_batches):
    assert_same_data(dataset(saved(tmp_path, SAVED_OTHERWISE[how])), clean)


@pytest.mark.parametrize(
    "ending",
    [
        "\nSource: a survey,,,\n",
        "Made by the office of statistics\n",
        "All towns total,140,345,b\n".replace("All towns total", "Grand Total"),
        "Average,5.8,14.4,\n",
        "# the end, really, it, is\n",
    ],
)
def test_a_footer_under_a_text_column_is_no_row(ending, tmp_path):
    expected = dataset(saved(tmp_path, as_text(TEXT_FIRST)), label="price")
    assert_same_data(
        dataset(saved(tmp_path, as_text(TEXT_FIRST) + ending), label="price"), expected
    )


@pytest.mark.parametrize(
    "last",
    [
        "Total,4,2.5,a\n",
        "#ff0000,4,2.5,a\n",
        "\nNew York,4,2.5,a\n",
        "Source Bay,NA,NA,a\n",
        "Total Bay,6,14.4,a\n",
        "Saint Vincent and the Grenadines,,,a\n",
    ],
)
def test_a_last_row_that_only_resembles_a_footer_is_kept(last, tmp_path):
    assert dataset(saved(tmp_path, as_text(TEXT_FIRST) + last)).n_rows == len(ROWS) + 1


@pytest.mark.parametrize("cell", ["########", "#ERROR!", "#WERT!", "#N/A"])
def test_a_spreadsheet_error_does_not_start_a_comment(cell, tmp_path):
    row = f"{cell},Oslo,2,a\n"
    assert dataset(saved(tmp_path, LINES[0] + row + BODY + row)).n_rows == len(ROWS) + 2


def test_a_first_row_with_gaps_is_no_title(tmp_path):
    assert dataset(saved(tmp_path, "4,,,a\n" + BODY)).n_rows == len(ROWS) + 1
    assert dataset(saved(tmp_path, "size,,,kind\n" + BODY)).label == "kind"


def with_subtotals(rows, size, name="Group {} Total"):
    """Each group's sums under it, and then those of all the groups."""

    def total(label, terms):
        return [sum(int(row[0]) for row in terms), label, sum(float(row[2]) for row in terms), ""]

    for start in range(0, len(rows), size):
        yield from rows[start : start + size]
        yield total(name.format(start), rows[start : start + size])
    yield total("Grand Total", rows)


@pytest.mark.parametrize("name", ["Group {} Total", "Subtotal", "Total for {}", "SUB-TOTAL:"])
@pytest.mark.parametrize("size", [2, 8, 24])
def test_subtotals_are_not_learned_from(name, size, tmp_path, notes):
    found = dataset(saved(tmp_path, as_text([HEADER, *with_subtotals(ROWS, size, name)])))
    assert "skipped a" in notes.text and "is read as a row" not in notes.text
    assert_same_data(found, dataset(saved(tmp_path, CLEAN)))


@pytest.mark.parametrize("size", [3, 7, 11])
def test_subtotals_are_found_all_through_a_long_file(size, tmp_path, small_batches):
    rows = ROWS * 20
    found = dataset(saved(tmp_path, as_text([HEADER, *with_subtotals(rows, size)])))
    assert_same_data(found, dataset(saved(tmp_path, as_text([HEADER, *rows]))))


@pytest.mark.parametrize("step", [1, 2, 5, 24])
def test_rows_of_a_product_called_total_are_data(step, tmp_path):
    rows = [row.copy() for row in ROWS]
    for row in rows[3::step]:
        row[1] = "Colgate Total"
    assert dataset(saved(tmp_path, as_text([HEADER, *rows]))).n_rows == len(ROWS)


def test_a_subtotal_that_is_kept_is_mentioned(tmp_path, notes):
    dataset(
        saved(tmp_path, as_text([*TEXT_FIRST[:4], ["Oslo Total", 12, 4, "a"], *TEXT_FIRST[4:]]))
    )
    assert "line 5 is called a total" in notes.text


def test_rows_between_two_stray_quotes_are_not_lost_in_silence(tmp_path, notes):
    rows = '1\t"\ta\n' + "2\tu\tb\n" * 3
    dataset(saved(tmp_path, "x\tnote\ty\n" + rows * 2))
    assert "line 2 opens a quote that takes whole rows" in notes.text


@pytest.mark.parametrize("names", [["400", "410", "420", "430"], [f"2020-0{n}" for n in "1234"]])
def test_steps_or_dates_over_measurements_are_names(names, tmp_path):
    rows = [names, *([row[2]] * 4 for row in ROWS)]
    assert dataset(saved(tmp_path, as_text(rows))).label == names[-1]


def test_no_footer_keeps_a_total(tmp_path):
    path = saved(tmp_path, as_text(TEXT_FIRST) + "Total,140,345,a\n")
    assert dataset(path, footer=False).n_rows == len(ROWS) + 1


def test_columns_without_a_header_are_numbered(tmp_path, notes):
    read = dataset(saved(tmp_path, BODY), label="2")
    assert (read.label, read.n_rows) == ("column 2", len(ROWS))
    assert "no header" in notes.text and "--header" in notes.text


def test_a_table_of_words_has_a_header_only_if_its_first_row_is_new(tmp_path):
    rows = [[row[1], row[3]] for row in TABLE]
    assert dataset(saved(tmp_path, as_text(rows))).label == "kind"
    assert dataset(saved(tmp_path, as_text(rows[1:]))).label == "column 2"


@pytest.mark.parametrize("names", [["2019", "2020", "2021"], ["0", "1", "2"]])
def test_numbers_can_be_names(names, tmp_path):
    rows = [names, *([row[0], row[2], row[0]] for row in ROWS)]
    assert dataset(saved(tmp_path, as_text(rows))).label == names[-1]


def test_options_overrule_the_guesses(tmp_path, clean):
    path = saved(tmp_path, ("a:b:c:d\n" + as_text(TABLE, ":")).encode("cp850"))
    assert_same_data(dataset(path, delimiter=":", skip_lines=1, encoding="cp850"), clean)
    assert dataset(saved(tmp_path, BODY), header=True).n_rows == len(ROWS) - 1


def test_a_header_or_a_category_may_start_like_a_comment(tmp_path):
    read = dataset(saved(tmp_path, "# tag,y\n" + "# one,a\ntwo,b\n" * 5))
    assert (read.inputs[0].name, read.inputs[0].categories) == ("# tag", ("# one", "two"))


def test_stray_words_in_the_first_row_are_not_units(tmp_path):
    assert dataset(saved(tmp_path, LINES[0] + "some,Niño,many,a\n" + BODY)).n_rows == len(ROWS) + 1


def test_a_guessed_encoding_is_mentioned(tmp_path, notes):
    dataset(saved(tmp_path, CLEAN.encode("cp1252")))
    assert "Windows-1252 (--encoding)" in notes.text


def test_empty_and_repeated_names_become_distinct(tmp_path):
    read = dataset(saved(tmp_path, "x,,x,y\n" + BODY))
    assert [each.name for each in read.inputs] == ["x (1)", "column 2", "x (2)"]


def test_quotes_and_line_breaks_stay_in_cells(tmp_path, small_batches):
    lines = ['1,5" disk,a\n', '2,"two\nlines, ""quoted""",b\n', '3,say "hi" twice,a\n'] * 40
    read = dataset(saved(tmp_path, "n,what,y\n" + "".join(lines)))
    assert read.inputs[1].categories == ('5" disk', 'say "hi" twice', 'two\nlines, "quoted"')
    assert read.n_rows == 120


def test_an_accent_far_down_the_file_decides_the_encoding(tmp_path, small_batches):
    text = "a,y\n" + "x,1\nz,2\n" * 400 + "Müller,1\n"
    for encoding in ("utf-8", "cp1252"):
        assert "Müller" in dataset(saved(tmp_path, text.encode(encoding))).inputs[0].categories


def test_short_rows_are_mentioned(tmp_path, notes):
    dataset(saved(tmp_path, CLEAN + "4,Oslo,2\n" + LINES[1]))
    assert "line 26 has fewer than 4 cells" in notes.text


def test_line_numbers_count_titles_blanks_and_quoted_breaks(tmp_path, notes, small_batches):
    text = "Title\n\nx,note,y\n" + '1,"a\nb",a\n\n2,c,b\n' * 100 + "oops,c,b\n"
    dataset(saved(tmp_path, text))
    assert f"'oops' on line {text.count(chr(10))} " in notes.text


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n \n", {}, "is empty"),
        (LINES[0], {}, "has no rows"),
        (CLEAN + "1,Oslo, NO,2,a\n" + BODY, {}, "line 26 has 5 cells"),
        (CLEAN + '1,"Bergen,2,a\n4,Oslo,2,a\n', {}, "quote on line 26 is never closed"),
        (as_text(TABLE, ":").replace(",", ""), {}, "--delimiter"),
        ("x y\n1 a\n2 b\n", {}, "--delimiter space"),
        ("x   y\n1   a\n22  b\n", {}, "runs of spaces"),
        ("x   y\n1   a\n22  b\n", {"delimiter": "space"}, "runs of spaces"),
        ("t,x,y\n" + "one, two,1,a\n" * 5, {}, "line 2 has 4 cells"),
        (CLEAN.encode("utf-16-le"), {}, "--encoding"),
        (CLEAN.encode() + b"\x81\x8d,a,1,b\n", {}, "--encoding"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not text in utf-8"),
        (CLEAN, {"encoding": "hex"}, "no encoding 'hex'"),
        (CLEAN, {"delimiter": "::"}, "one ASCII character"),
        (gzip.compress(CLEAN.encode())[:-20], {}, "Cannot unpack"),
        (CLEAN, {"label": "prize"}, "Did you mean 'price'"),
        (CLEAN, {"ignore": ["twon"]}, "'twon' for --ignore"),
        (CLEAN, {"sheet": "one"}, "--sheet applies only"),
    ],
)
def test_bad_input_says_what_is_wrong(content, options, message, tmp_path):
    with pytest.raises(TreegenError, match=message):
        dataset(saved(tmp_path, content), **options)


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "none.csv", tmp_path):
        with pytest.raises(TreegenError, match=f"Cannot read .*{path.name}"):
            dataset(path)


def test_a_total_without_a_name_is_found_under_many_blocks(tmp_path, small_batches):
    assert dataset(saved(tmp_path, "x,y\n" + "3,1.5\n5,2.5\n" * 400 + "3200,1600\n")).n_rows == 800


def test_a_row_of_missing_numbers_is_no_blank_row(tmp_path, notes):
    dataset(saved(tmp_path, "x,y\n1,2.5\nNA,NA\n,\n2,3.5\n\n"))
    assert "Read 3 rows; skipped blank rows from line 4" in notes.text


def test_a_file_that_ends_inside_a_character_is_refused(tmp_path, small_batches):
    with pytest.raises(TreegenError, match="not text in"):
        dataset(saved(tmp_path, (CLEAN + "4,Oslo,2,é").encode()[:-1]))

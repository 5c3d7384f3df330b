"""A file as people save it gives the same data as the clean one."""

import csv
import gzip
import json

import numpy as np
import pandas as pd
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
    "repeated header in capitals": "".join([*LINES[:9], "\n", LINES[0].upper(), *LINES[9:]]),
    "repeated header after a byte order mark": "".join(
        [*LINES[:9], "\ufeff", as_text([HEADER], quoting=csv.QUOTE_ALL), *LINES[9:]]
    ),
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


def test_a_film_called_mean_girls_is_no_average(tmp_path):
    rows = [[f"Film {at}", 1995 + at, 90 + at * 7 % 60] for at in range(19)]
    table = [["film", "year", "minutes"], *rows, ["Mean Girls", 2004, 97]]
    assert dataset(saved(tmp_path, as_text(table))).n_rows == 20


def test_a_subtotal_that_is_kept_is_mentioned(tmp_path, notes):
    dataset(
        saved(tmp_path, as_text([*TEXT_FIRST[:4], ["Oslo Total", 12, 4, "a"], *TEXT_FIRST[4:]]))
    )
    assert "line 5 is called a total" in notes.text


def test_rows_between_two_stray_quotes_are_not_lost(tmp_path):
    path = saved(tmp_path, "x\tnote\ty\n" + ('1\t"\ta\n' + "2\tu\tb\n" * 3) * 2)
    with pytest.raises(TreegenError, match="line 2 opens a quote that takes whole rows"):
        dataset(path)
    assert dataset(path, multiline=False).n_rows == 8
    assert dataset(path, multiline=True).n_rows == 4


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
        ("id,name,y\n1,Lee, Ann,a\n2,Ray, Bo,b\n3,Orr, Cy,a\n", {}, "line 2 has 4 cells"),
        ("id,price,y\n1,1,200,a\n2,950,b\n3,2,400,a\n4,3,100,b\n", {}, "line 2 has 4 cells"),
        ("id,price,y\n1,1,200,a\n", {}, "line 2 has 4 cells"),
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


def sales(n_rows):
    random = np.random.default_rng(0)
    cells = {
        "region": random.choice(["East", "North", "South"], n_rows),
        "visits": random.integers(1, 50, n_rows),
        "sales": random.integers(1000, 50_000, n_rows) / 100,
    }
    return pd.DataFrame(cells)


def summary(table, **names):
    """A row for each name, with the statistic that is given for it."""
    numbers = table.iloc[:, 1:]
    rows = [[name, *numbers.agg(how).round(2)] for name, how in names.items()]
    return pd.DataFrame(rows, columns=table.columns)


def joined(folder, *tables, **options):
    text = pd.concat(tables).to_csv(index=False, float_format="%.10g")
    return dataset(saved(folder, text), **options)


@pytest.mark.parametrize("n_rows", [20, 1500])
@pytest.mark.parametrize(
    ("above", "below"),
    [
        ({}, {"All": "sum"}),
        ({}, {"Sum of sales": "sum"}),
        ({}, {"合計": "sum"}),
        ({}, {"Mean": "mean", "Min": "min", "Max": "max"}),
        ({}, {"Min": "min", "Max": "max", "Average": "mean"}),
        ({}, {"Total": "sum", "count": "count", "std": "std", "50%": "median"}),
        ({}, {"Somme": "sum", "Moyenne": "mean", "Maximum": "max"}),
        ({"All regions": "sum"}, {}),
        ({"World": "sum"}, {"Total": "sum"}),
        ({"World": "sum"}, {"Monde": "sum"}),
    ],
)
def test_rows_that_sum_up_the_others_are_not_learned_from(
    above, below, n_rows, tmp_path, caplog, small_batches
):
    table = sales(n_rows)
    parts = [summary(table, **above), table, summary(table, **below)]
    parts = [part for part in parts if len(part)]
    assert_same_data(joined(tmp_path, *parts), joined(tmp_path, table))
    assert "skipped a" in caplog.text and "read as a row" not in caplog.text
    assert joined(tmp_path, *parts, footer=False).n_rows == sum(map(len, parts))


def test_a_long_table_in_one_block_loses_its_totals_and_so_does_a_sample(tmp_path):
    table = sales(3000)
    parts = summary(table, World="sum"), table, summary(table, All="sum", Max="max")
    assert_same_data(joined(tmp_path, *parts), joined(tmp_path, table))
    assert_same_data(joined(tmp_path, *parts, max_rows=4000), joined(tmp_path, table))


def test_one_column_of_large_numbers_proves_a_total(tmp_path):
    table = sales(20).drop(columns="visits")
    assert joined(tmp_path, table, summary(table, Tous="sum")).n_rows == 20


@pytest.mark.parametrize("name", ["{} Ergebnis", "{} 集計", "Summe {}", "All"])
@pytest.mark.parametrize("n_rows", [30, 2000])
def test_subtotals_need_not_be_in_english(name, n_rows, tmp_path):
    table = sales(n_rows).sort_values("region", kind="stable")
    parts = [
        part
        for key, group in table.groupby("region")
        for part in (group, summary(group, **{name.format(key): "sum"}))
    ]
    found = joined(tmp_path, *parts, summary(table, Gesamtergebnis="sum"))
    assert_same_data(found, joined(tmp_path, table))


@pytest.mark.parametrize(
    ("numbers", "last"),
    [
        ([1, 0, 2, 1, 1, 0, 5], "Zoe"),
        ([1000, 3000, 1000, 2000, 7000], "Zoe"),
        ([1, 5, 2, 5], "Max"),
    ],
)
def test_a_row_that_may_fit_by_chance_is_kept_and_mentioned(numbers, last, tmp_path, caplog):
    rows = [[f"P{chr(97 + at)}", number] for at, number in enumerate(numbers)]
    rows[-1][0] = last
    path = saved(tmp_path, as_text([["name", "goals"], *rows]))
    assert dataset(path, symbolic=["name"]).y.size == len(numbers)
    assert f"line {len(numbers) + 1} may sum up the other rows" in caplog.text


def test_a_real_row_above_a_total_or_with_a_known_category_is_kept(tmp_path):
    table = sales(20)
    both = pd.concat([table, summary(table, West="max")])
    assert joined(tmp_path, both, summary(both, All="sum")).n_rows == 21
    assert joined(tmp_path, table, summary(table, East="mean")).n_rows == 21


def test_zeros_at_either_end_of_centred_columns_are_data(tmp_path, caplog):
    half = np.random.default_rng(0).normal(0, 500, (20, 3)).round(2).tolist()
    rows = [[0, 0, 0], *half, *np.negative(half).tolist(), [0, 0, 0]]
    assert dataset(saved(tmp_path, as_text(["abc", *rows]))).n_rows == 42
    assert not caplog.text


def test_a_frame_keeps_its_totals():
    table = sales(20)
    assert dataset(pd.concat([table, summary(table, All="sum")], ignore_index=True)).n_rows == 21


WORDS = as_text(
    [[("red", "blue", "green")[n % 3], "SL"[n % 2], "ab"[n % 3 > 0]] for n in range(12)]
)


@pytest.mark.parametrize("again", ["hue,top_size,y", "Hue,Top Size,Y", "\ufeffhue,top_size,y"])
def test_tables_of_words_can_be_joined_end_to_end(again, tmp_path):
    first = "hue,top_size,y\n" + WORDS
    found = dataset(saved(tmp_path, first + f"{again}\n{WORDS}" * 2))
    assert_same_data(found, dataset(saved(tmp_path, first + WORDS * 2)))
    assert (found.label, found.n_rows) == ("y", 36)


def test_a_header_repeated_in_another_order_is_refused(tmp_path):
    with pytest.raises(TreegenError, match="line 14 repeats the header in another order"):
        dataset(saved(tmp_path, f"hue,size,y\n{WORDS}size,hue,y\n{WORDS}"))


def test_categories_may_be_called_as_their_columns_are(tmp_path):
    text = "Male,Smoker\nfemale,no\nmale,smoker\n" + "male,no\nfemale,smoker\n" * 6
    assert dataset(saved(tmp_path, text), header=True).n_rows == 14


@pytest.mark.parametrize("has_index", [False, True])
@pytest.mark.parametrize("columns", [[2, 3], [0, 2, 3], [3, 0, 2, 1]])
def test_the_numbers_of_a_frame_s_columns_are_names_above_words(columns, has_index, tmp_path):
    frame = pd.DataFrame([[row[at] for at in columns] for row in ROWS])
    found = dataset(saved(tmp_path, frame.to_csv(index=has_index)))
    assert (found.label, found.n_rows) == (str(len(columns) - 1), len(ROWS))


@pytest.mark.parametrize("n_between", [0, 400])
@pytest.mark.parametrize("word", ["Malmö", "Łódź", "Москва", "5 €"])
def test_a_mix_of_encodings_is_refused_by_line(word, n_between, tmp_path, small_batches):
    good, bad = f"{word},a\n".encode(), "café,a\n".encode("cp1252")
    for rows, lines in (((good, bad), (2, n_between + 3)), ((bad, good), (n_between + 3, 2))):
        content = b"town,y\n" + (b"Oslo,a\n" * n_between).join(rows)
        with pytest.raises(TreegenError, match="line {} has UTF-8, but line {} ".format(*lines)):
            dataset(saved(tmp_path, content))


@pytest.mark.parametrize("word", ["NESCAFÉ®", "JOSÉ’S", "„Fuß“", "«\u00a0café\u00a0»"])
def test_windows_1252_that_happens_to_be_valid_utf_8_is_read(word, tmp_path):
    content = ("name,y\n" + f"Müller,a\n{word},b\n" * 5).encode("cp1252")
    assert word in dataset(saved(tmp_path, content)).inputs[0].categories


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (lambda n: f"2024-01-01 10:00:{n:02},{n:03} INFO started job {n}", "a log"),
        (lambda n: f"[10:00:{n:02}] [ERROR] no rows, so job {n} ends", "a log"),
        (lambda n: json.dumps([n, "a], b", [n, 1]]), "JSON arrays"),
        (lambda n: f"{'[' * (n == 0)}[{n},{n % 2}]{',' if n < 19 else ']'}", "JSON arrays"),
        (lambda n: str({"a": n, "y": n % 2}), "dicts"),
        (lambda n: f"- [{n}, {n % 2}]", "a YAML list"),
        (lambda n: f"INSERT INTO t VALUES ({n}, {n % 2});", "values in brackets"),
    ],
)
def test_text_that_is_no_table_is_refused_by_name(line, name, tmp_path):
    with pytest.raises(TreegenError, match=f"{name}, and not a table.*--delimiter"):
        dataset(saved(tmp_path, "\n".join(map(line, range(20)))))


@pytest.mark.parametrize(
    "row",
    [
        "[{0}],x,[{1}]",
        '"[{0}, 2]","{{1, {1}}}"',
        "(0, {0}];[{1}, 4)",
        ":({0},{1}",
        "2024-01-01 10:00:0{0},INFO,started {1}",
        "2024-01-01 10:00:0{0},123,INFO {1}",
    ],
)
def test_cells_may_hold_brackets_and_log_levels(row, tmp_path):
    text = "".join(row.format(n % 3, n % 2) + "\n" for n in range(20))
    assert dataset(saved(tmp_path, text), header=False).n_rows == 20


def test_a_given_delimiter_makes_any_text_a_table(tmp_path):
    assert dataset(saved(tmp_path, "[1,a]\n[2,b]\n" * 5), delimiter=",").n_rows == 10


def test_subtotals_of_short_groups_may_have_a_year_beside_their_sums(tmp_path):
    rows = [["town", "year", "sales"]]
    for at in range(1, 13):
        rows += [[at, 2024, 37 * at], [at, 2024, 500 - at], [f"{at} Total", 2024, 500 + 36 * at]]
    assert dataset(saved(tmp_path, as_text(rows))).n_rows == 24


def test_a_total_may_have_the_value_of_a_constant_column(tmp_path):
    rows = [[f"shop {at % 8}", "EUR", at * at, 1000 + 37 * at] for at in range(40)]
    total = ["All", "EUR", *(sum(row[at] for row in rows) for at in (2, 3))]
    text = as_text([["shop", "currency", "units", "sales"], *rows, total])
    assert dataset(saved(tmp_path, text)).n_rows == 40


def test_a_payee_called_total_stays_in_a_journal_that_balances(tmp_path, small_batches):
    payees = ["Shell", "Total Energies", "Tesco", "Aldi", "Boots"]
    rows = [[payees[at % 5], sign * (at * 37 % 91 + 1)] for at in range(300) for sign in (1, -1)]
    assert dataset(saved(tmp_path, as_text([["payee", "amount"], *rows]))).n_rows == 600


def test_a_row_is_no_subtotal_for_equalling_the_one_above(tmp_path):
    text = "product,price\nColgate Max,3.99\nColgate Total,3.99\nCrest,4.49\nAim,1.29\n"
    assert dataset(saved(tmp_path, text), symbolic=["product"]).n_rows == 4


@pytest.mark.parametrize("step", [1, -1])
def test_a_doubling_series_keeps_its_largest_row(step, tmp_path):
    rows = [[2**power, 0.37 * 2**power] for power in range(8, 24)][::step]
    assert dataset(saved(tmp_path, as_text([["size", "seconds"], *rows]))).n_rows == 16


def test_a_first_row_of_words_that_comes_again_is_not_lost(tmp_path):
    lines = [f"{town},{land}\n" for town, land in zip("ABCDEFGH", "abcdefgh", strict=True)]
    with pytest.raises(TreegenError, match=r"line 1 comes again.*--no-header"):
        dataset(saved(tmp_path, "".join(lines) * 10))
    assert dataset(saved(tmp_path, "".join([*lines, "I,a\n"]) * 10)).n_rows == 90


def test_timestamps_in_a_first_column_are_not_libsvm(tmp_path):
    text = "".join(f"2024-01-01 10:{at:02}:00,{at / 2},{at % 7}\n" for at in range(30))
    assert dataset(saved(tmp_path, text)).n_rows == 30

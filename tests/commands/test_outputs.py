"""No output replaces an input, and none holds what it should not."""

import os
import shlex
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import treegen

AUTO = Path(__file__).parents[2] / "data" / "auto.csv"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs pipes, links and signals")


@pytest.fixture(autouse=True)
def files(tmp_path):
    shutil.copy(AUTO, tmp_path)
    treegen.save(treegen.train(AUTO, max_depth=3), tmp_path / "model.json")


def test_an_output_does_not_replace_the_database_that_is_read(run_treegen, tmp_path):
    with closing(sqlite3.connect(tmp_path / "cars.db")) as connection:
        pd.read_csv(AUTO).to_sql("cars", connection, index=False)
    before = (tmp_path / "cars.db").read_bytes()
    done = run_treegen(
        "train", "sqlite:///cars.db", "--query", "SELECT * FROM cars", "-o", "cars.db"
    )
    assert (done.returncode, (tmp_path / "cars.db").read_bytes()) == (2, before)


@posix_only
@pytest.mark.parametrize("way", ["dot", "link", "stdin", "stdout", "model"])
def test_an_output_does_not_replace_an_input_under_another_name(run_treegen, tmp_path, way):
    table, model = tmp_path / "auto.csv", tmp_path / "model.json"
    before = table.read_bytes(), model.read_bytes()
    (tmp_path / "link.csv").symlink_to(table)
    with open(table, "a+") as file:
        file.seek(0)
        arguments, streams = {
            "dot": ("auto.csv -o ./auto.csv", {}),
            "link": ("auto.csv -o link.csv", {}),
            "stdin": ("- -o auto.csv", {"stdin": file}),
            "stdout": ("auto.csv", {"stdout": file}),
            "model": ("auto.csv -o model.json", {}),
        }[way]
        done = run_treegen("predict", "model.json", *arguments.split(), **streams)
    assert (done.returncode, table.read_bytes(), model.read_bytes()) == (2, *before)


@posix_only
def test_a_named_pipe_is_written_to_and_stays_a_pipe(run_treegen, tmp_path):
    os.mkfifo(tmp_path / "code.py")
    reader = os.open(tmp_path / "code.py", os.O_RDONLY | os.O_NONBLOCK)
    run_treegen("compile", "model.json", "-o", "code.py", check=True)
    assert b"def predict" in os.read(reader, 60_000)
    assert stat.S_ISFIFO((tmp_path / "code.py").stat().st_mode)
    os.close(reader)


def test_an_output_does_not_replace_the_model_that_is_mimicked(run_treegen):
    done = run_treegen("train", "auto.csv", "--mimic", "model.json", "-o", "model.json")
    assert "would overwrite" in done.stderr


def test_an_unknown_ending_needs_a_target(run_treegen, tmp_path):
    done = run_treegen("compile", "model.json", "-o", "model.rb")
    assert done.returncode == 2
    assert "--target" in done.stderr
    assert not (tmp_path / "model.rb").exists()


@pytest.mark.parametrize("owner", ["private-{}", "{}.5 private"])
def test_no_output_holds_the_values_of_a_column_that_no_split_tests(owner, tmp_path):
    rows = [{"x": at % 9, "owner": owner.format(at % 2), "y": at % 9 * 1.5} for at in range(180)]
    model = treegen.train(rows, label="y")
    treegen.save(model, tmp_path / "m.json")
    assert model.features == ("x", "owner")
    assert "private" not in (tmp_path / "m.json").read_text()
    assert "private" not in treegen.compile(model, target="text", exact=True)


def test_the_options_in_the_opening_comment_learn_the_same_model(run_treegen):
    options = "--ignore origin --missing none --label cylinders --task regression --max-depth 3"
    code = run_treegen("compile", "auto.csv", *options.split(), check=True).stdout
    listed = code.partition("# Options:")[2].partition("\n\n")[0].replace("#", "")
    assert run_treegen("compile", "auto.csv", *shlex.split(listed), check=True).stdout == code


@posix_only
def test_an_interrupt_leaves_no_traceback_and_no_file(tmp_path):
    header, _, body = AUTO.read_text().partition("\n")
    command = [sys.executable, "-m", "treegen", "predict", "model.json", "-", "-o", "out.csv"]
    before = set(tmp_path.iterdir())
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        # More than a pipe holds, so the command is reading by the time that this returns.
        process.stdin.write(header + "\n" + body * 50)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode in (130, -signal.SIGINT)
    assert "Traceback" not in errors
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("table", ["'*.csv'", "cars"])
def test_an_output_does_not_replace_a_file_that_duckdb_reads(run_treegen, tmp_path, table):
    with pytest.importorskip("duckdb").connect(tmp_path / "views.duckdb") as connection:
        connection.sql(f"CREATE VIEW cars AS FROM '{tmp_path / 'auto.csv'}'")
    source = ["duckdb:///views.duckdb", "--query", f"SELECT * FROM {table}"]
    done = run_treegen("predict", "model.json", *source, "-o", "auto.csv")
    assert "would overwrite" in done.stderr
    assert (tmp_path / "auto.csv").read_bytes() == AUTO.read_bytes()


@pytest.mark.parametrize(
    "source", ["postgresql//me:SEC1@h/db", "me:SEC1@h/db", "host=h password='a SEC1'"]
)
def test_a_mistyped_url_keeps_its_password(run_treegen, source):
    assert "SEC1" not in run_treegen("train", source).stderr


@pytest.mark.skipif(os.name != "posix" or not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    "rest",
    ["-- most\nWHERE x > 2", "WHERE 'a$b' > ''", "WHERE \"x\" > '\\'=0", "-- no\xa0data \\xa0"],
)
def test_bash_takes_a_query_back_from_the_opening_comment(rest, tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as database, database:
        database.execute("CREATE TABLE t (x, y)")
        database.executemany("INSERT INTO t VALUES (?, ?)", [(n, n * 1.5) for n in range(30)])
    query = f"SELECT * FROM t {rest}"
    code = treegen.compile(treegen.train(f"sqlite:///{tmp_path / 't.db'}", query=query))
    listed = code.partition("# Options: --query ")[2].partition("\n")[0]
    command, locale = ["bash", "-c", f"printf %s {listed}"], os.environ | {"LC_ALL": "C"}
    assert subprocess.check_output(command, env=locale) == query.encode()


@pytest.mark.skipif(os.name != "posix" or not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("target", ["python", "c", "java", "go", "javascript"])
@pytest.mark.parametrize("word", ["größe", "a*/b??/", "+build", "\\u0041", "</script>"])
def test_no_language_changes_an_option_in_its_comment(target, word):
    model = treegen.train({"x": range(9), "y": [1.5 * n for n in range(9)]}, missing=[word])
    listed = treegen.compile(model, target).partition("Options: --missing ")[2].partition("\n")[0]
    assert subprocess.check_output(["bash", "-c", f"printf %s {listed}"]) == word.encode()


def test_a_picture_holds_its_options_as_they_are_typed():
    picture = ElementTree.fromstring(treegen.compile(AUTO, "svg", max_depth=2, missing=["a--b"]))
    options = picture.findtext("{*}metadata").split()
    assert {"--max-depth", "--missing", "a--b"} <= set(options)
